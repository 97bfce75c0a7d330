"""A column of texts that stays in UTF-8, as Polars and Arrow hold it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from fenlei.runtime.kernels import light_kernel


class Utf8Texts(Sequence[str]):
    """Text `i` is `octets[offsets[i]:offsets[i + 1]]`. It is decoded only when asked for."""

    def __init__(self, octets: np.ndarray, offsets: np.ndarray) -> None:
        self.octets, self.offsets = octets, offsets

    @classmethod
    def of(cls, strings: Any) -> "Utf8Texts":
        """From a Polars series of strings, in which a null is an empty text."""
        offsets = np.zeros(len(strings) + 1, np.int64)
        sizes = strings.str.len_bytes()
        np.cumsum((sizes.fill_null(0) if sizes.has_nulls() else sizes).to_numpy(), out=offsets[1:])
        return cls(np.frombuffer(strings.str.join("").cast(bytes).item(), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Any) -> Any:
        chosen = range(len(self))[rows]
        if isinstance(chosen, int):
            return self.octets[self.offsets[chosen] : self.offsets[chosen + 1]].tobytes().decode()
        if chosen.step != 1 or not chosen:
            return [self[row] for row in chosen]
        return Utf8Texts(self.octets, self.offsets[chosen.start : chosen.stop + 1])

    def __iter__(self) -> Iterator[str]:
        own, offsets = self._own.tobytes(), (self.offsets - self.offsets[0]).tolist()
        return (own[start:end].decode() for start, end in pairwise(offsets))

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, np.ndarray]]:
        return Utf8Texts, (self._own, self.offsets - self.offsets[0])

    def code_points(self) -> tuple[np.ndarray, np.ndarray]:
        """All the texts' end to end, in bytes if they are ASCII; and how many each has."""
        if self._own.max(initial=0) < 0x80:
            return self._own, np.diff(self.offsets)
        points, lengths = decode(self.octets, self.offsets)
        points.flags.writeable = False  # Like a `str`'s, so that one compiled kernel reads both.
        return points, lengths

    @property
    def _own(self) -> np.ndarray:
        return self.octets[self.offsets[0] : self.offsets[-1]]


@light_kernel
def decode(octets: Any, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The code points of well-formed UTF-8, and how many each text has."""
    points, count = np.empty(offsets[-1] - offsets[0], np.uint32), np.int64(0)
    lengths = np.empty(len(offsets) - 1, np.int64)
    for row in range(len(lengths)):
        at, end, first = offsets[row], offsets[row + 1], count
        while at < end:
            point = np.int64(octets[np.uint64(at)])
            if point < 0x80:
                at += 1
            elif point >> 4 == 0xE:  # Chinese.
                point = (point & 0xF) << 6 | np.int64(octets[np.uint64(at + 1)]) & 0x3F
                point = point << 6 | np.int64(octets[np.uint64(at + 2)]) & 0x3F
                at += 3
            else:
                size = 2 if point < 0xE0 else 4
                point &= 0x7F >> size
                for following in range(at + 1, at + size):
                    point = point << 6 | np.int64(octets[following]) & 0x3F
                at += size
            points[np.uint64(count)] = point
            count += 1
        lengths[row] = count - first
    return points[:count], lengths
