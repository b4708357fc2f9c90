"""Runs a sentence-embedding model on the processor."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memories.embedder.files import Model
from memories.ranking.vectors import Encoding, unit

# The default model was trained on texts of this length, and time grows with it.
MOST_TOKENS = 128
BATCH_TOKENS = 256


def _sentencepiece(path: Path) -> Callable[[str], list[int]]:
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(model_proto=path.read_bytes())
    # XLM-R's numbering: 0 starts a text, 2 ends it, 3 is unknown, and every piece moves up by one.
    return lambda text: [0, *(piece + 1 if piece else 3 for piece in pieces.encode(text)), 2]


def _tokenizer_json(path: Path) -> Callable[[str], list[int]]:
    from tokenizers import Tokenizer

    description = json.loads(path.read_bytes()) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(json.dumps(description)).compile()
    return lambda text: list(tokenizer.encode(text).ids)


class Encoder:
    """Safe to share between threads."""

    def __init__(self, model: Model) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        self.identity = model.identity
        self._first_token_only = model.first_token_only
        read = _tokenizer_json if model.tokenizer.suffix == ".json" else _sentencepiece
        self._tokenize = read(model.tokenizer)
        options = onnxruntime.SessionOptions()
        # Requests already run side by side, and a pool's threads would spin while the hub is idle.
        options.intra_op_num_threads = 1
        # It would keep a plan of its memory for every length of text.
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model.graph, options, ["CPUExecutionProvider"])
        # More runs than cores would be no faster, and each takes working memory that is never given back.
        self._cores = threading.Semaphore(min(max(os.cpu_count() or 1, 2), 8))
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        self.width: int = self._run([self._tokens("hello")]).shape[2]

    def _tokens(self, text: str) -> list[int]:
        tokens = self._tokenize(text[: MOST_TOKENS * 12])
        return tokens if len(tokens) <= MOST_TOKENS else [*tokens[: MOST_TOKENS - 1], tokens[-1]]

    def _run(self, batch: list[list[int]]) -> NDArray[np.float32]:
        ids = np.array(batch, np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        with self._cores:
            return np.asarray(self._session.run(None, {name: given[name] for name in self._inputs})[0])

    def _encoding(self, states: NDArray[np.float32]) -> Encoding:
        mean = states.mean(axis=0)
        return Encoding(unit(states[0] if self._first_token_only else mean), unit(states[1:-1] - mean))

    def encode(self, texts: Sequence[str]) -> list[Encoding]:
        # Texts of one length share a batch. Padding the others would cost more than it saves.
        by_length = defaultdict(list)
        for position, text in enumerate(texts):
            ids = self._tokens(text)
            by_length[len(ids)].append((position, ids))
        encodings: dict[int, Encoding] = {}
        for length, alike in by_length.items():
            step = BATCH_TOKENS // length
            for start in range(0, len(alike), step):
                positions, batch = zip(*alike[start : start + step], strict=True)
                encodings.update(zip(positions, map(self._encoding, self._run(list(batch))), strict=True))
        return [encodings[position] for position in range(len(texts))]
