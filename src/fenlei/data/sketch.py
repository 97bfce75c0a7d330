"""A sketch of the training texts: it shows when a file overlaps them, but confirms no one text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fenlei.data.copies import number_copies
from fenlei.data.values import distinct_values
from fenlei.data.wording import shared_affixes, text_hashes, without_boilerplate, wordings
from fenlei.runtime import checks
from fenlei.runtime.imports import late
from fenlei.text.codes import Codes

_FALSE_HITS = 0.25
_SIGNIFICANCE = 0.002
_MOST_MERGED_BY_MASKING = 0.02
_MOST_NATURAL_HITS = 0.45
# Fewer texts than this could all hit by chance, among the many affixes that are tried.
_FEWEST_WITH_AN_AFFIX = 8


class Overlap(NamedTuple):
    """`hits` marks each text that may be a training text, and `misses` has each text's chance of
    not being marked if it is new. `is_certain` says whether more hit than chance explains."""

    hits: np.ndarray
    misses: np.ndarray
    is_certain: bool


@dataclass(frozen=True, eq=False)
class Sketch:
    """A Bloom filter with one hash, so small that a quarter of all other texts hit it too."""

    bits: np.ndarray
    masks_numbers: bool

    @classmethod
    def of(cls, codes: Codes) -> "Sketch":
        distinct = codes[np.unique(number_copies(codes), return_index=True)[1]]
        # Where many texts differ only in their numbers, so will new ones, and those are no copies.
        plain, masked = (
            len(distinct_values(text_hashes(wordings(distinct, each)))) for each in (False, True)
        )
        masks = masked >= (1 - _MOST_MERGED_BY_MASKING) * plain
        keys = distinct_values(text_hashes(wordings(without_boilerplate(distinct), masks)))
        size = 8 * int(np.ceil(len(keys) / -np.log(1 - _FALSE_HITS) / 8))
        return cls(np.packbits(np.bincount(_places(keys, size), minlength=size) > 0), masks)

    @property
    def false_hits(self) -> float:
        return float(np.unpackbits(self.bits).mean())

    def keys(self, codes: Codes) -> np.ndarray:
        return text_hashes(wordings(codes, self.masks_numbers))

    def overlap(self, codes: Codes) -> Overlap:
        """Texts are looked up as they are, and without each start or end that some of them share.

        Such an affix counts if removing it makes more texts hit than chance explains, and more
        than hit as they are, since some texts recur by nature.
        """
        _, firsts, texts = np.unique(number_copies(codes), return_index=True, return_inverse=True)
        codes = codes[firsts]
        whole = self.keys(codes)
        rows, affixes, rests = shared_affixes(codes, _FEWEST_WITH_AN_AFFIX)
        keys = self.keys(rests)
        rows, affixes, keys = (each[keys != whole[rows]] for each in (rows, affixes, keys))
        usual = np.clip(
            self._has(distinct_values(whole)).mean(), self.false_hits, _MOST_NATURAL_HITS
        )
        chances = self._chances(affixes, keys, usual)
        counted = (chances * len(chances) < _SIGNIFICANCE)[affixes]
        is_certain = counted.any() or self.chance_of(whole) < _SIGNIFICANCE
        rows, keys = _distinct_pairs(
            np.append(rows[counted], np.arange(len(codes))), np.append(keys[counted], whole)
        )
        hits, tries = np.bincount(rows, self._has(keys)) > 0, np.bincount(rows)
        return Overlap(hits[texts], (1 - self.false_hits) ** tries[texts], bool(is_certain))

    def chance_of(self, keys: np.ndarray) -> float:
        """The chance that as many of these would hit if all their texts were new."""
        return float(
            self._chances(np.zeros(len(keys), np.int64), keys, self.false_hits).min(initial=1)
        )

    def _chances(self, sets: np.ndarray, keys: np.ndarray, usual: float) -> np.ndarray:
        sets, keys = _distinct_pairs(sets, keys)
        hits, sizes = np.bincount(sets, self._has(keys)), np.bincount(sets)
        return late("scipy.special").bdtrc(hits - 1, sizes, usual)

    def _has(self, keys: np.ndarray) -> np.ndarray:
        return np.unpackbits(self.bits)[_places(keys, 8 * len(self.bits))] > 0

    def state(self) -> checks.State:
        return dict(vars(self))

    @classmethod
    def restore(cls, state: checks.State) -> "Sketch":
        made = cls(checks.array(state["bits"], np.uint8, None), bool(state["masks_numbers"]))
        checks.require(len(made.bits) and made.false_hits < 1, "a number is out of range")
        return made


def _distinct_pairs(numbers: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = np.unique(keys + numbers.astype(np.uint64), return_index=True)[1]
    return numbers[kept], keys[kept]


def _places(keys: np.ndarray, size: int) -> np.ndarray:
    # By the leading bits, so that a false hit tends to stay one in next month's model too.
    return ((keys >> np.uint64(32)) * np.uint64(size) >> np.uint64(32)).astype(np.int64)
