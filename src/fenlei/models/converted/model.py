"""A fastText model, which reads texts as they are written and not normalised."""

from functools import cached_property
from typing import Self

import numpy as np

from fenlei.features.hash_table import build_table
from fenlei.messages import Message
from fenlei.models import huffman
from fenlei.models.base import Description, Model
from fenlei.models.converted.file import FastTextFile, decoded
from fenlei.models.converted.kernels import (
    joined_bytes,
    mean_rows,
    to_table_steps,
    word_keys,
    word_slots,
)
from fenlei.models.fasttext_kernels import output_logits
from fenlei.runtime import checks
from fenlei.runtime.lanes import LANES, padded
from fenlei.text.texts import Texts

HIERARCHICAL, SAMPLED, SOFTMAX, ONE_VS_ALL = range(1, 5)

_LONGEST_NGRAM = 32
_MOST_CELLS, _MOST_CELLS_A_CODE = 2**26, 16
_ROWS_AT_ONCE = 50_000


class Converted(Model):
    name = "converted"

    @classmethod
    def of(cls, file: FastTextFile) -> Self:
        given, is_tree = file.arguments, file.arguments.loss == HIERARCHICAL
        sizes = len(file.words), given.buckets, given.word_ngrams, given.shortest, given.longest
        state = {
            "reading": [max(each, 0) for each in sizes],
            "keys": word_keys(*joined_bytes(file.words + file.labels)),
            "kept_buckets": file.kept_buckets,
            "inputs": file.inputs,
            "outputs": file.outputs,
            "loss": given.loss,
            "tree": huffman.of_falling_counts(file.label_counts) if is_tree else None,
        }
        return cls.restore(state, len(file.labels))

    @property
    def is_multilabel(self) -> bool:
        return self.loss in (SAMPLED, ONE_VS_ALL)

    def fit(self, data: object, seed: int) -> None:
        raise TypeError("Only fastText itself can train it again.")

    def scores(self, texts: Texts) -> np.ndarray:
        logits = np.zeros((len(texts), self.width), np.float32)
        octets = joined_bytes([text.encode(errors="replace") for text in texts.raw])
        mean_rows(*octets, self.reading, self._dictionary, self.table, logits)
        if self.outputs is not None:
            logits = output_logits(logits, self.outputs)
        if self.tree is not None:
            return huffman.log_probabilities(self.tree, logits)
        if self.is_multilabel:
            to_table_steps(logits)
        return logits

    @cached_property
    def _dictionary(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        keys, kept = self.stored["keys"], self.stored["kept_buckets"]
        buckets = np.empty(0, np.int64) if kept is None else build_table(kept)
        return word_slots(keys), keys, buckets

    def describe(self) -> Description:
        rows = (len(self.table) - LANES) // self.width
        first = Message("fastText's mean of {rows:,} words and n-grams", rows=rows)
        last = Message("linear map to the classes")
        layers: list[str] = [first, last if self.tree is None else Message("hierarchical softmax")]
        return Description(layers, rows, rows * self.width)

    def state(self) -> checks.State:
        return self.stored

    @classmethod
    def restore(cls, state: checks.State, classes: int) -> Self:
        model = cls()
        model._restore({key: value for key, value in state.items() if key != "name"}, classes)
        return model

    def _restore(self, state: checks.State, classes: int) -> None:
        words, buckets = (checks.integer(each, 0, 2**31 - 1) for each in state["reading"][:2])
        lengths = (checks.integer(each, 0, _LONGEST_NGRAM) for each in state["reading"][2:])
        self.stored, self.reading = state, (words, buckets, *lengths)
        checks.require(len(self.reading) == 5, "an array has the wrong shape")
        checks.array(state["keys"], np.uint64, words + classes)
        if state["kept_buckets"] is not None:
            buckets = len(checks.array(state["kept_buckets"], np.uint32, None))
        self.loss = checks.integer(state["loss"], HIERARCHICAL, ONE_VS_ALL)
        self.tree = huffman.restore(state["tree"], classes) if self.loss == HIERARCHICAL else None
        outputs = state["outputs"]
        dim = (
            classes
            if outputs is None
            else checks.array(outputs, np.float32, classes, None).shape[1]
        )
        folds = outputs is not None and classes <= dim
        self.width = classes if folds or outputs is None else padded(dim)
        self.table = self._table(state["inputs"], words + buckets, dim, outputs if folds else None)
        is_left = not (folds or outputs is None)
        self.outputs = np.pad(outputs, [(0, 0), (0, self.width - dim)]) if is_left else None

    def _table(
        self, inputs: checks.State, rows: int, dim: int, outputs: np.ndarray | None
    ) -> np.ndarray:
        """Every row, times any `outputs`, end to end and with lanes to spare."""
        is_dense = "table" in inputs
        if is_dense:
            checks.array(inputs["table"], np.float32, rows, dim)
        else:
            most = max(
                _MOST_CELLS,
                _MOST_CELLS_A_CODE * checks.array(inputs["codes"], np.uint8, rows, None).size,
            )
            checks.require(
                max(rows * self.width, min(rows, _ROWS_AT_ONCE) * dim) <= most,
                "a number is out of range",
            )
        flat = np.zeros(rows * self.width + LANES, np.float32)
        table = flat[:-LANES].reshape(rows, self.width)
        for own in (slice(first, first + _ROWS_AT_ONCE) for first in range(0, rows, _ROWS_AT_ONCE)):
            part = inputs["table"][own] if is_dense else decoded(inputs, own)
            part = part if outputs is None else part @ outputs.T
            table[own, : part.shape[1]] = part
        if is_dense and outputs is None:  # One copy in memory is enough.
            inputs["table"] = table[:, :dim]
        return checks.array(flat, np.float32, None)
