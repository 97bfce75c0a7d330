"""The words and pairs of words in some texts, and those that tell a set of them from the rest."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice, pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from fenlei.features.hashing import read_all_words
from fenlei.text.codes import Codes
from fenlei.text.scripts import Scripts, is_word, respeller
from fenlei.text.segment import BUILT_IN, PLAIN
from fenlei.text.texts import Texts

_CHARACTERS_A_TEXT, _FEWEST_CHARACTERS_A_TEXT, _MOST_CHARACTERS = 400, 60, 8_000_000
_PHRASES, _CANDIDATES, _TEXTS_READ = 6, 40, 50
_USUALLY, _MOST_CHARACTERS_ADDED, _MOST_WORDS_ADDED = 0.75, 6, 3
_TEXTS_CUT, _CONTEXT = 9, 12
_EMPTY_WORDS = frozenset([*BUILT_IN, "可以", "可是", "但是", "还是", "就是", "之间"])
# As words, these lean on the one before them or after them: 衣服上 | 有 | 划痕.
_LEAN_BACK, _LEAN_FORWARD = (
    frozenset("上下里中内外前后时"),
    frozenset("有不没未无已很太挺更最要想能会去"),
)
_is_unspaced = Scripts.FOLDED.has_unspaced


def openings(texts: Sequence[str]) -> Texts:
    """A text says early what it is about. The more texts there are, the less of each is read."""
    lengths, most = np.fromiter(map(len, texts), np.int64, len(texts)), _CHARACTERS_A_TEXT
    while most > _FEWEST_CHARACTERS_A_TEXT and np.minimum(lengths, most).sum() > _MOST_CHARACTERS:
        most -= 20
    # Masked first, or the cut could leave the start of a telephone number.
    whole = Texts([text[: 2 * most] for text in texts]).as_written()
    return Texts([text[:most] for text in whole])


class Phrases:
    """`has` says which of the texts has which of the `terms`, each of which is in at least two."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts.normalised()
        self.has, self.terms = _terms(texts)
        self._totals = self.has.sum(axis=0)
        self.respelt = respeller(texts.raw)

    def describing(self, rows: np.ndarray, fewest: int = 2) -> list[str]:
        """Those that many of these rows have and few others, found in at least `fewest` of them."""
        columns, inside = np.unique(self.has[rows].indices, return_counts=True)
        totals, rest = self._totals[columns], len(self._texts) - len(rows)
        lift = inside / len(rows) / ((totals - inside + 1) / (rest + 2))
        scores = inside * np.sqrt(inside / totals) * np.log1p(lift) * (inside >= fewest)
        best = np.argsort(-scores, kind="stable")[: min(_CANDIDATES, np.count_nonzero(scores))]
        read = [self._texts[row] for row in rows[:_TEXTS_READ].tolist()]
        found: list[str] = []
        for term in self.terms[columns[best]].tolist():
            if len(found) < _PHRASES and not _is_empty(term) and not _overlaps(term, found):
                whole = _in_whole_words(*_extended(term, read, fewest), fewest)
                found += [whole] if len(whole) > 1 and not _overlaps(whole, found) else []
        return list(map(self.respelt, found))


def _terms(texts: Texts) -> tuple[csr_array, np.ndarray]:
    """Words and pairs of them, without signs or numbers. Python sees each word only once."""
    rows, numbers, words = _words(texts)

    def are(kind: Callable[[str], object]) -> np.ndarray:
        return np.fromiter((bool(kind(word)) for word in words), bool, len(words))

    is_plain, is_unspaced = are(is_word)[numbers], are(_is_unspaced)
    is_long = are(lambda word: len(word) > 1)[numbers]
    is_unit = np.roll(are(str.isdigit)[numbers], 1) & ~is_long  # Such as the 岁 of 18岁以上.
    opens = is_plain & ~is_unit & ~are(_LEAN_BACK.__contains__)[numbers]
    closes = is_plain & ~are(_LEAN_FORWARD.__contains__)[numbers]
    starts = np.flatnonzero(opens[:-1] & closes[1:] & (rows[:-1] == rows[1:]))
    alone, spellings = np.flatnonzero(is_plain & is_long), pl.Series(words, dtype=pl.String)
    first, second = numbers[starts], numbers[starts + 1]
    gaps = pl.Series([" ", ""])[(is_unspaced[first] | is_unspaced[second]).astype(np.uint8)]
    found = pl.concat([spellings[numbers[alone]], spellings[first] + gaps + spellings[second]])
    _, places, columns = np.unique(found.hash().to_numpy(), return_index=True, return_inverse=True)
    cells = np.ones(len(found), bool), (rows[np.append(alone, starts)], columns)
    has = csr_array(cells, (len(texts), len(places)))
    kept = np.flatnonzero(np.bincount(has.indices, minlength=len(places)) >= 2)
    kept = kept[found[places[kept]].arg_sort().to_numpy()]
    return has[:, kept].astype(np.int32), found[places[kept]].to_numpy()


def _words(texts: Texts) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The row of each word in turn, and its number among the different words; and those."""
    cut = texts.stream(PLAIN, words=True)
    hashes, lasts, firsts = read_all_words(cut.points, cut.spans)
    rows = np.repeat(np.arange(len(texts)), np.diff(firsts))
    _, places, numbers = np.unique(hashes[: len(rows)], return_index=True, return_inverse=True)
    ends = lasts[: len(rows)].astype(np.int64) + 1
    starts = np.where(places == firsts[rows[places]], 0, ends[places - 1])
    spans = np.stack([starts, ends[places]], axis=1) + cut.spans[rows[places], :1]
    return rows, numbers, [word.lstrip() for word in Codes(cut.points, spans).texts()]


def _is_empty(term: str) -> bool:
    return not _EMPTY_WORDS.isdisjoint([term, *PLAIN.words(term)])


def _overlaps(phrase: str, others: list[str]) -> bool:
    def parts(text: str) -> set[str]:
        words = text.split()
        pairs = {a + b for word in filter(_is_unspaced, words) for a, b in pairwise(word)}
        return {word.removesuffix("s") for word in words} | pairs

    return any(parts(phrase) & parts(other) for other in others)


def _extended(term: str, texts: list[str], fewest: int) -> tuple[str, list[str]]:
    """With what nearly always stands beside it, since a name is often cut into several words;
    and the texts that have it."""
    unspaced = _is_unspaced(term)
    for _ in range(_MOST_CHARACTERS_ADDED if unspaced else _MOST_WORDS_ADDED):
        core = re.escape(term) if unspaced else rf"\b{re.escape(term)}\b"
        texts = list(filter(re.compile(core).search, texts))
        left, right = (r"\w", r"\w") if unspaced else (r"\b\w+ ", r" \w+")
        sides = re.compile(left + core).search, re.compile(core + right).search
        wider = Counter(found[0] for side in sides for text in texts if (found := side(text)))
        longer, count = max(wider.items(), key=lambda item: item[1], default=("", 0))
        if count < max(fewest, 3, _USUALLY * len(texts)):
            break
        term = longer
    return term, texts


def _in_whole_words(phrase: str, texts: list[str], fewest: int) -> str:
    """A word that it has only part of is completed if most texts agree on it, and else dropped."""
    wider, narrower = Counter[str](), Counter[str]()
    core = re.escape(phrase) if _is_unspaced(phrase) else rf"\b{re.escape(phrase)}\b"
    for found in islice(filter(None, map(re.compile(core).search, texts)), _TEXTS_CUT):
        start = min(found.start(), _CONTEXT)
        near, end = (
            found.string[found.start() - start : found.end() + _CONTEXT],
            start + len(phrase),
        )
        touched = [(a, b) for a, b in PLAIN.spans(near) if a < end and b > start]
        wider[_trimmed(near, touched)] += 1
        narrower[_trimmed(near, [(a, b) for a, b in touched if a >= start and b <= end])] += 1
    if not wider:
        return phrase
    whole, count = wider.most_common(1)[0]
    return whole if 2 * count > wider.total() and count >= fewest else narrower.most_common(1)[0][0]


def _trimmed(text: str, spans: list[tuple[int, int]]) -> str:
    """From the first of these words that can open a phrase to the last that can close one."""
    full = [(a, b) for a, b in spans if text[a:b] not in _EMPTY_WORDS]
    start = next((a for a, b in full if text[a:b] not in _LEAN_BACK), len(text))
    return text[start : next((b for a, b in full[::-1] if text[a:b] not in _LEAN_FORWARD), 0)]
