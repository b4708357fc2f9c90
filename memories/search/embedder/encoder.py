"""Runs a sentence-embedding model on the processor."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memories.search.embedder.files import Model
from memories.search.scoring.vectors import Baseline, Floats, unit

Inputs = dict[str, NDArray[np.int64]]

# Time grows with it.
MOST_TOKENS = 128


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
        self._model, self._stamp = model, model.stamp()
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
        cores = min(max(os.cpu_count() or 1, 2), 8)
        self._cores, self._runners = threading.Semaphore(cores), ThreadPoolExecutor(cores, "model")
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        _, *ordinary = (files(__package__) / "ordinary.txt").read_text(encoding="utf-8").split("\n\n")
        self.baseline = Baseline.of(*(self.encode(texts.splitlines()) for texts in ordinary))

    @property
    def outdated(self) -> bool:
        """The weights are mapped from their file, so a change to it changes every answer."""
        return self._model.stamp() != self._stamp

    def encode(self, texts: Sequence[str]) -> list[Floats]:
        return [self._pooled(self._run(self._given(text))) for text in texts]

    def begin(self, texts: Sequence[str]) -> Callable[[], list[Floats]]:
        """Reads the texts side by side, on other threads. The function returned waits for them."""
        running = threading.Event()

        def run(given: Inputs) -> Floats:
            running.set()
            return self._run(given)

        runs = [self._runners.submit(run, self._given(text)) for text in texts]
        # Were this thread to go on at once, it would keep the interpreter's lock and delay the start.
        if runs:
            running.wait()
        return lambda: [self._pooled(each.result()) for each in runs]

    def _tokens(self, text: str) -> list[int]:
        tokens = self._tokenize(text[: MOST_TOKENS * 12])
        return tokens if len(tokens) <= MOST_TOKENS else [*tokens[: MOST_TOKENS - 1], tokens[-1]]

    def _given(self, text: str) -> Inputs:
        ids = np.array([self._tokens(text)], np.int64)
        fills = {"attention_mask": 1, "token_type_ids": 0}
        return {name: ids if name == "input_ids" else np.full_like(ids, fills[name]) for name in self._inputs}

    def _run(self, given: Inputs) -> Floats:
        with self._cores:
            return np.asarray(self._session.run(None, given)[0][0])

    def _pooled(self, states: Floats) -> Floats:
        return unit(states[0] if self._first_token_only else states.mean(axis=0))
