"""Builds an 8-bit ONNX graph from a BERT or XLM-R checkpoint, which spares users a PyTorch install."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches numpy bfloat16, in which weights may come)
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from memories.search.scoring.vectors import quantized

CONTRIB = "com.microsoft"
# Processors without VNNI add pairs of products in 16 bits, which full 8-bit weights would overflow.
WEIGHT_RANGE = 63


class Graph:
    def __init__(self, weights: Any, config: dict[str, Any]) -> None:
        self.weights = weights
        self.config = config
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self.weights.get_tensor(name), np.float32)

    def node(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def dense(self, value: str, name: str) -> str:
        matrix, scales = quantized(self.weight(f"{name}.weight"), WEIGHT_RANGE)
        bias = self.weight(f"{name}.bias")
        return self.node("DynamicQuantizeMatMul", value, matrix.T, scales.ravel(), "", bias, domain=CONTRIB)

    def add_and_normalize(self, first: str, second: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.LayerNorm.weight"), self.weight(f"{name}.LayerNorm.bias")
        total = self.node("Add", first, second)
        return self.node("LayerNormalization", total, scale, bias, epsilon=self.config["layer_norm_eps"])

    def words(self) -> str:
        table = self.weights.get_slice("embeddings.word_embeddings.weight")
        size = table.get_shape()[0]
        starts = range(0, size, 8192)
        blocks = [quantized(table[start : min(start + 8192, size)].astype(np.float32)) for start in starts]
        rows, scales = (np.concatenate(part) for part in zip(*blocks, strict=True))
        chosen = self.node("Cast", self.node("Gather", rows, "input_ids"), to=TensorProto.FLOAT)
        return self.node("Mul", chosen, self.node("Gather", scales, "input_ids"))

    def positions(self) -> str:
        table = self.weight("embeddings.position_embeddings.weight")
        if self.config["model_type"] == "xlm-roberta":
            # It counts positions from the number after its padding token's.
            table = table[self.config["pad_token_id"] + 1 :]
        table = table + self.weight("embeddings.token_type_embeddings.weight")[0]
        return self.node("Slice", table, np.zeros(1, np.int64), self.node("Shape", "input_ids", start=1))

    def layer(self, value: str, name: str) -> str:
        heads = [self.dense(value, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        count = self.config["num_attention_heads"]
        attended = self.node("MultiHeadAttention", *heads, num_heads=count, domain=CONTRIB)
        attended = self.dense(attended, f"{name}.attention.output.dense")
        value = self.add_and_normalize(value, attended, f"{name}.attention.output")
        wide = self.node("Gelu", self.dense(value, f"{name}.intermediate.dense"), domain=CONTRIB)
        return self.add_and_normalize(value, self.dense(wide, f"{name}.output.dense"), f"{name}.output")

    def model(self) -> onnx.ModelProto:
        value = self.add_and_normalize(self.words(), self.positions(), "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            value = self.layer(value, f"encoder.layer.{number}")
        graph = helper.make_graph(
            self.nodes,
            "encoder",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info(value, TensorProto.FLOAT, ["texts", "tokens", "width"])],
            self.constants,
        )
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)


def convert(source: Path, target: Path) -> None:
    """Writes model.onnx and its weights into `target`. The graph takes texts of equal length, unpadded."""
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") not in ("bert", "xlm-roberta") or config.get("hidden_act") != "gelu":
        raise ValueError(f"{source} holds no BERT or XLM-R model. Put a model.onnx exported from it there.")
    with safe_open(source / "model.safetensors", "numpy") as weights:
        model = Graph(weights, config).model()
    # onnxruntime maps a separate weights file instead of reading it, so unused words take no memory.
    onnx.save(model, target / "model.onnx", save_as_external_data=True, location="model.weights")
