"""From a string to its codes: the normaliser, and the masking of identifiers.

Most texts are folded a character at a time. One pattern sends the others the long way round.
"""

import re
import string
from collections.abc import Iterable
from functools import cache
from itertools import chain

import numpy as np

from fenlei.export.characters import BREAK, HANGUL_FINALS, PAIR, Characters, codes_of
from fenlei.export.graph import Value, joined
from fenlei.export.patterns import Search
from fenlei.text.codes import HAN_LETTER, HAN_SIGN, KIND_SHIFT, LETTER, POINT_MASK, SIGN, SPACE
from fenlei.text.identifiers import IDENTIFIER, SIGNS

NOTHING = SIGN << KIND_SHIFT | 0x10FFFE
"""The one code of an empty text, so that no later step need allow for none."""

_UNLISTED = HAN_LETTER << KIND_SHIFT | 0x10FFFF
_LENGTHS = 32  # No character becomes so many.
_CLASSES = 256  # Of combining marks.
_FEWEST_DIGITS = 7
# Every identifier has this in it, and few other numbers do.
_SUSPECT = re.compile(r"[@]|[\d]{7}|[\d]{3}[^\d][\d]{4}|[-][\d]{2}[-][\d]{4}|[+][\d]|[*]{2}")

_tables = cache(Characters)


def read(text: Value, known: Iterable[str], with_unmasked: bool) -> list[Value]:
    """The text's codes, and perhaps those from before its identifiers were masked.

    `known` has the rare Han characters that the model knows. Any other is read as `_UNLISTED`.
    """
    graph, tables = text.graph, _tables()
    characters = text.op(
        "com.microsoft.Tokenizer", mark=0, mincharnum=1, pad_value="", separators=[""]
    )
    listed = tables.codes | {each: HAN_LETTER << KIND_SHIFT | ord(each) for each in known}
    raw = characters.reshape(-1).mapped(listed, _UNLISTED)

    def matches(*patterns: str) -> Value:
        return text.op("RegexFullMatch", dtype=bool, pattern="|".join(patterns))

    def one_by_one() -> list[Value]:
        return [raw + raw.mapped(tables.changes)]

    def with_care() -> list[Value]:
        (folded,) = graph.branch(matches(tables.odd_character), lambda: [_folded(raw)], one_by_one)
        codes = _blanks_folded(joined(folded, [SPACE]))
        codes = joined(codes, graph.constant([NOTHING])[codes.size() < 1])
        return [_masked(codes), codes][: 1 + with_unmasked]

    suspect = f".*(?:{tables.unfolded(_SUSPECT.pattern)}).*"
    is_unusual = matches(tables.odd_character, tables.odd_blank, suspect)
    return graph.branch(is_unusual, with_care, lambda: one_by_one() * (1 + with_unmasked))


def _folded(raw: Value) -> Value:
    graph, tables = raw.graph, _tables()
    apart = _expanded(joined(raw, [SPACE]), tables.decomposed)
    composed = graph.changed_if(apart.among(tables.joiners).max() > 0, apart, _composed)
    return _expanded(composed, tables.folded)


def _masked(codes: Value) -> Value:
    """With a sign for each identifier. Each test is a tenth of the work of the next."""
    graph, signs = codes.graph, {kind: codes_of(sign)[0] for kind, sign in SIGNS.items()}
    worth = dict.fromkeys(codes_of(string.digits), 1) | {codes_of("@")[0]: _FEWEST_DIGITS}

    def searched(codes: Value) -> Value:
        is_suspect = Search(codes).finds(_SUSPECT)
        return graph.changed_if(is_suspect, codes, lambda _: Search(codes).sub(IDENTIFIER, signs))

    return graph.changed_if(codes.mapped(worth).sum() >= _FEWEST_DIGITS, codes, searched)


def _expanded(codes: Value, table: dict[int, list[int]]) -> Value:
    """Each code that the table has is replaced by those that it lists."""
    pieces = np.fromiter(chain.from_iterable(table.values()), np.int32)
    lengths = np.array(list(map(len, table.values())))
    entries = (np.cumsum(lengths) - lengths) * _LENGTHS + lengths
    # Any other code is its own piece, and the text follows the table's pieces.
    own = (codes.places() + len(pieces)) * _LENGTHS + 1
    found = codes.looked_up(np.array(list(table)), entries, -1)
    found = (found < 0).where(own, found).reshape(-1, 1)
    offsets = codes.like(np.arange(lengths.max()))
    places = (found / _LENGTHS + offsets)[(offsets < found % _LENGTHS).reshape(-1)]
    return joined(codes.graph.constant(pieces).astype(np.int64), codes)[places]


def _composed(codes: Value) -> Value:
    """Unicode's canonical ordering and composition, of codes that end with a space."""
    graph, tables = codes.graph, _tables()
    classes = codes.mapped(tables.combining_classes)
    order = classes.equals(0).running_count() * _CLASSES + classes
    codes = codes[graph.ops("TopK", [order, order.size()], [None, np.int64], largest=0)[1]]

    def join_one_each(codes: Value) -> list[Value]:
        classes, places = codes.mapped(tables.combining_classes), codes.places()
        base, before = classes.equals(0).latest()[places - 1], classes[places - 1]
        base = (places > 0).where(base, -1)  # The last code, which joins nothing.
        made = (codes[base] * PAIR + codes).mapped(tables.pairs)
        is_final = codes[base].among(tables.open_syllables) * codes.among(tables.finals)
        made += is_final * (codes[base] + (codes & POINT_MASK) - (HANGUL_FINALS.start - 1))
        joins = (made > 0) & (before.equals(0) | (before < classes))
        joins &= joined([-1], joins.latest())[:-1] <= base  # A letter takes its first mark first.
        codes = codes.scattered(base[joins], made[joins])
        return [joins.astype(np.int64).max() > 0, codes[~joins]]

    return graph.repeat(graph.constant([True]), join_one_each, codes)[0]


def _blanks_folded(codes: Value) -> Value:
    """Of a run of blanks the last stays, unless it is at an end or breaks a line beside Chinese."""
    is_solid, following = codes >= LETTER << KIND_SHIFT, joined(codes[1:], [SPACE])
    before = is_solid.latest()
    is_between = (following >= LETTER << KIND_SHIFT) & (before >= 0)
    is_beside_chinese = codes[before].at_least(following) >= HAN_SIGN << KIND_SHIFT
    is_wrapped = is_beside_chinese & (codes.equals(BREAK).latest() > before)
    return is_solid.where(codes, SPACE)[is_solid | is_between & ~is_wrapped]
