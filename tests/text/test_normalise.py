import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import any_text

from fenlei.text.codes import encode
from fenlei.text.normalise import normalise
from fenlei.text.scripts import Scripts


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("ＨＰ（＋）", "hp(+)"),
        ("  Straße \t\u3000 X ", "strasse x"),
        ("e\u0301", "é"),
        ("10⁹/L", "10⁹/l"),
        ("①2cm", "①2cm"),
        ("1½", "1½"),
        ("⒈2", "⒈2"),
        ("未见\r\n  癌组织", "未见癌组织"),
        ("约\n2cm", "约2cm"),
        ("no\ncancer", "no cancer"),
        ("\ufeff未\u200b见", "未见"),
        ("未见 癌", "未见 癌"),
    ],
)
def test_what_is_folded_and_what_is_kept(written, read):
    assert normalise(written) == read


@settings(max_examples=400)
@given(st.lists(any_text, max_size=4))
def test_kernels_normalise_as_the_normaliser_does(texts):
    assert encode(texts, Scripts.AS_WRITTEN).texts() == list(map(normalise, texts))
    assert encode(texts).texts() == list(map(Scripts.FOLDED.normalise, texts))


@pytest.mark.parametrize("scripts", Scripts)
def test_kernels_agree_on_every_character_after_a_letter_and_a_line_break(scripts):
    assigned = [*range(0x32400), *range(0xE0000, 0xE0200), sys.maxunicode]
    texts = [f"e{chr(point)}\n{chr(point)}" for point in assigned]
    pairs = zip(texts, encode(texts, scripts).texts(), strict=True)
    assert [text for text, normalised in pairs if normalised != scripts.normalise(text)] == []


@pytest.mark.parametrize("scripts", Scripts)
def test_characters_that_become_several_have_room_however_many_they_are(scripts):
    texts = ["等等……\nⅢ期 37℃ ", "…" * 500, "ﬁne\n㈱", "a", "…", "ß" * 90, "末"]
    assert encode(texts, scripts).texts() == list(map(scripts.normalise, texts))
