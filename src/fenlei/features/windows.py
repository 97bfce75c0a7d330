"""Reading a long text in windows of equal length."""

import numpy as np

from fenlei.features.sequences import Sequences

Frame = tuple[list[int], list[int]]
"""The tokens that go before and after every window."""

_MOST_WINDOWS_TRAINED = 2


def padded(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A row for each run of `values`, filled up with zeros; at least one column wide."""
    columns = np.arange(max(1, lengths.max()))
    inside = columns < lengths[:, None]
    rows = np.zeros(inside.shape, values.dtype)
    rows[inside] = values[(starts[:, None] + columns)[inside]]
    return rows


class Windows:
    """Sequences cut into windows of at most `length` tokens, the frame included."""

    def __init__(
        self, sequences: Sequences, length: int, room: int, frame: Frame = ([], [])
    ) -> None:
        self.sequences, self.length, self.room, self.frame = sequences, length, room, frame
        framing = len(frame[0]) + len(frame[1])
        self.counts = np.maximum(1, -(-sequences.lengths // (length - framing)))
        self.sizes = np.maximum(1, sequences.lengths + framing * self.counts)
        self.most_trained = int(np.clip(room // length, 1, _MOST_WINDOWS_TRAINED))

    def shortened(self, most: int) -> "Windows":
        """Only the first `most` windows of each text."""
        spans, framing = self.sequences.spans.copy(), len(self.frame[0] + self.frame[1])
        spans[:, 1] = np.minimum(spans[:, 1], spans[:, 0] + most * (self.length - framing))
        return Windows(Sequences(self.sequences.tokens, spans), self.length, self.room, self.frame)

    def batch(
        self, rows: np.ndarray, random: np.random.Generator | None = None
    ) -> tuple[np.ndarray, ...]:
        """Every window's tokens, every window's length, and how many windows each text has."""
        counts = self.counts[rows]
        texts = np.repeat(np.arange(len(rows)), counts)
        places = np.arange(len(texts)) - np.repeat(np.cumsum(counts) - counts, counts)
        if random is not None and counts.max() > self.most_trained:
            drawn = np.lexsort([random.random(len(texts)), texts])[places < self.most_trained]
            texts, places = texts[drawn], places[drawn]
        first, last = self.sequences.spans[rows[texts]].T
        starts = first + (last - first) * places // counts[texts]
        lengths = first + (last - first) * (places + 1) // counts[texts] - starts
        tokens, lengths = self._framed(padded(self.sequences.tokens, starts, lengths), lengths)
        return tokens, np.maximum(lengths, 1), np.bincount(texts)

    def _framed(self, tokens: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, after = self.frame
        framed = np.pad(tokens.astype(np.int64), ((0, 0), (len(before), len(after))))
        framed[:, : len(before)] = before
        ends = len(before) + lengths
        framed[np.arange(len(ends))[:, None], ends[:, None] + np.arange(len(after))] = after
        return framed, ends + len(after)
