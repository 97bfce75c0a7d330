"""A sketch of the training texts: it shows when a file overlaps them, but confirms no one text."""

from dataclasses import dataclass

import numpy as np

from fenlei.data.wording import text_hashes, wordings
from fenlei.runtime import checks
from fenlei.runtime.late import late
from fenlei.text.codes import Codes

_FALSE_HITS = 0.25
_SIGNIFICANCE = 0.002


def fingerprints(codes: Codes) -> np.ndarray:
    """Equal for texts that differ only in signs and spaces."""
    return text_hashes(wordings(codes, masks_numbers=False))


@dataclass(frozen=True, eq=False)
class Sketch:
    """A Bloom filter with one hash, so small that a quarter of all other texts hit it too."""

    bits: np.ndarray

    @classmethod
    def of(cls, codes: Codes) -> "Sketch":
        keys = np.unique(fingerprints(codes))
        size = 8 * int(np.ceil(len(keys) / -np.log(1 - _FALSE_HITS) / 8))
        return cls(np.packbits(np.bincount(_places(keys, size), minlength=size) > 0))

    @property
    def false_hits(self) -> float:
        return float(np.unpackbits(self.bits).mean())

    def overlap(self, codes: Codes) -> np.ndarray | None:
        """Which texts may be training texts; None unless more hit than chance explains."""
        keys, texts = np.unique(fingerprints(codes), return_inverse=True)
        hits = np.unpackbits(self.bits)[_places(keys, 8 * len(self.bits))] > 0
        by_chance = late("scipy.special").bdtrc(hits.sum() - 1, len(keys), self.false_hits)
        return hits[texts] if by_chance < _SIGNIFICANCE else None

    @classmethod
    def restore(cls, bits: object) -> "Sketch":
        made = cls(checks.array(bits, np.uint8, None))
        checks.require(len(made.bits) and made.false_hits < 1, "a number is out of range")
        return made


def _places(keys: np.ndarray, size: int) -> np.ndarray:
    # By the leading bits, so that a false hit tends to stay one in next month's model too.
    return ((keys >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)).astype(np.int64)
