"""Word vectors as a vocabulary, so that a linear model over them is a weight for each word."""

from dataclasses import dataclass, field

import numpy as np

from fenlei.features.counts import LONGEST_NGRAM, Grams, count
from fenlei.features.featuriser import Featuriser
from fenlei.features.hashing import CHAR, WORD
from fenlei.features.vectors.table import VectorTable
from fenlei.features.vocabulary import TFIDF, Vocabulary
from fenlei.runtime import checks
from fenlei.text.codes import HAN_LETTER, Codes, count_kind, encode
from fenlei.text.segment import Segmenter
from fenlei.text.texts import Texts

MOST_WORDS = 150_000
"""With 20 classes, their weights take under 5 MB."""
_LONE_CHARACTER = 0.4  # Most are found inside longer words, and so count for less.
_TEXTS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class WordVectors:
    """The vocabulary's word `i` has the unit vector `vectors[rows[i]]`.

    Chinese words are found as runs of characters, which is several times faster than segmenting
    and about as accurate. A word's weight comes from its rank, so nothing here knows the texts.
    """

    vocabulary: Vocabulary
    rows: np.ndarray
    vectors: np.ndarray
    _featurisers: dict[Segmenter, Featuriser] = field(default_factory=dict)

    @classmethod
    def of(cls, table: VectorTable, chinese: bool, most: int) -> "WordVectors | None":
        """None if the table has no word that such texts can have."""
        places = np.flatnonzero(findable(table.words, chinese)) if table.words else np.arange(0)
        if not len(places):
            return None
        codes = encode(table.words)[places]
        # Each further length costs a look-up for every character of every text.
        longest = int(np.quantile(codes.lengths, 0.9, method="higher")) if chinese else 1
        keys = _run_keys(codes, longest) if chinese else _only_keys(codes, Grams(WORD, 1, 1))
        kept = np.sort(np.unique(keys, return_index=True)[1])
        kept = kept[keys[kept] >= 0][:most]
        lone = codes.lengths[kept] == 1
        weights = np.log(2 + np.cumsum(~lone) / 10) * np.where(lone & chinese, _LONE_CHARACTER, 1)
        grams = Grams(CHAR, 1, longest) if chinese else Grams(WORD, 1, 1)
        used, rows = np.unique(table.rows[places][kept], return_inverse=True)
        vectors = table.vectors[used].astype(np.float32)
        checks.require(vectors.ndim == 2 and np.isfinite(vectors).all(), "a vector is not numbers")
        vocabulary = Vocabulary(grams, keys[kept].astype(np.uint32), weights.astype(np.float32))
        return cls(vocabulary, rows, unit_rows(vectors))

    def featuriser(self, segmenter: Segmenter) -> Featuriser:
        """Always the same one, so that models over these words fold into one."""
        made = Featuriser([self.vocabulary], TFIDF, segmenter)
        return self._featurisers.setdefault(segmenter, made)

    def sums(self, texts: Texts, segmenter: Segmenter) -> np.ndarray:
        """Each text's weighted sum of vectors, and in a last column the sum of the weights."""

        def work_out(every: Texts) -> np.ndarray:
            featuriser, raw = self.featuriser(segmenter), every.raw
            parts = []
            for first in range(0, max(len(raw), 1), _TEXTS_AT_ONCE):
                words = featuriser.matrix(Texts(raw[first : first + _TEXTS_AT_ONCE]))
                shape = words.shape[0], len(self.vectors)
                shared = type(words)((words.data, self.rows[words.indices], words.indptr), shape)
                parts.append(np.column_stack([shared @ self.vectors, words.sum(axis=1)]))
            return np.concatenate(parts, dtype=np.float32)

        return texts.shared((self, segmenter), work_out)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + np.float32(1e-6))


def findable(words: list[str], chinese: bool) -> np.ndarray:
    """Whether each is a word of Han for Chinese texts, or else just one word without Han."""
    codes = encode(words)
    han = count_kind(codes.points, codes.spans, HAN_LETTER)
    if chinese:
        return (han == codes.lengths) & (han > 0) & (han <= LONGEST_NGRAM)
    return (han == 0) & (_only_keys(codes, Grams(WORD, 1, 1)) >= 0)


def _run_keys(codes: Codes, longest: int) -> np.ndarray:
    keys = np.full(len(codes), -1)
    for length in range(1, longest + 1):
        rows = np.flatnonzero(codes.lengths == length)
        if len(rows):
            keys[rows] = _only_keys(codes[rows], Grams(CHAR, length, length))
    return keys


def _only_keys(codes: Codes, grams: Grams) -> np.ndarray:
    """The key of each text that is exactly one such n-gram, and -1 for any other."""
    counts = count(codes, grams)
    starts, ends = counts.spans.T
    rows = np.flatnonzero(ends - starts == 1)
    rows = rows[counts.repeats[starts[rows]] == 1]
    keys = np.full(len(codes), -1)
    keys[rows] = counts.keys[counts.columns[starts[rows]]]
    return keys
