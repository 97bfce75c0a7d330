"""The graph reads any text into the very codes and keys that fenlei does."""

import random
import sys
import unicodedata

import numpy as np
import pytest
from graphs import ODD_TEXTS, run, session_of
from onnx import helper

from fenlei.export.characters import RARE_HAN
from fenlei.export.graph import OPSETS, Graph
from fenlei.export.ngrams import gram_keys
from fenlei.export.reading import NOTHING, read
from fenlei.features.hashing import CHAR, SUBWORD, WORD
from fenlei.features.vocabulary import Grams, count
from fenlei.text.texts import Texts

RECIPES = [
    Grams(unit, low, high, edges, lead)
    for unit, low, high, edges, lead in [
        *((CHAR, 1, 2, 2, 0), (CHAR, 2, 4, 0, 5), (CHAR, 3, 4, 1, 0), (CHAR, 2, 2, 4, 0)),
        *((WORD, 1, 2, 3, 0), (WORD, 2, 3, 0, 12), (SUBWORD, 3, 4, 0, 0), (SUBWORD, 1, 6, 0, 0)),
    ]
]
TRICKY = (
    "未见癌後 \n\r\t\u3000\xa0\u200b\ufeff\u200dAaＡéßİΐᾳ…℃Ⅱ⁹①½₂12_-+(（，。ｶﾞ\x00𠀀😀ㅋㅠ가เก่ำुि़्क"
)
TRICKY += "\u0301\u0323\u0302\u0327\u0345\u0651\u064e\u1100\u1161\u11a8\u0b47\u0b3e"
NUMBERS = [
    *("138", "1234", "5678", "0", "010", "0551", "415", "555", "86", "44", "20", "6222", "3782"),
    *("110101", "19900307", "123", "78901", "１３８", "****", "********", "x", "X", "电话", "Tel:"),
    *"  --..()+@@",
    *("li", "lei_a%", "example.com", ".cn", "，", "\u200b"),
]
IDENTIFIERS = [
    *("13812345678", "+86 138-1234-5678", "138****5678", "(0551)6291234", "(415) 555-0132"),
    *("+44 20 7946 0958", "11010119900307123X", "110101********1234", "078-05-1120"),
    *("6222 0212 3456 7890", "3782 822463 10005", "li.lei+a@mail.example.cn", "电话：62912345"),
]


@pytest.fixture(scope="module")
def reader():
    graph = Graph()
    (codes,) = read(graph.input("text", object, [1]), "𠀀𠀁𠮷", with_unmasked=False)
    outputs = {str(grams): gram_keys(codes, grams) for grams in RECIPES} | {"codes": codes}
    made = graph.finished({name: (value, [name]) for name, value in outputs.items()})
    opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
    return session_of(
        helper.make_model(made, opset_imports=opsets, ir_version=9).SerializeToString()
    )


def check_codes(reader, texts):
    expected = Texts(texts).codes
    for text, (start, end) in zip(texts, expected.spans, strict=True):
        (codes,) = reader.run(["codes"], {"text": np.array([text], object)})
        assert codes.tolist() == (expected.points[start:end].tolist() or [NOTHING]), ascii(text)


def strings_of(pieces, number, most):
    rng = random.Random(0)
    return ["".join(rng.choices(pieces, k=rng.randint(0, most))) for _ in range(number)]


def test_every_character_is_read_alike_however_it_is_composed(reader):
    every = [
        each
        for each in map(chr, range(sys.maxunicode // 8))
        if unicodedata.category(each) not in ("Cn", "Cs")
        and ord(unicodedata.normalize("NFD", each)[0]) not in RARE_HAN
    ]
    texts = ["".join(every[at : at + 500]) for at in range(0, len(every), 500)]
    check_codes(reader, texts + [unicodedata.normalize("NFD", text) for text in texts])


def test_characters_that_depend_on_their_neighbours_are_read_alike(reader):
    check_codes(reader, ODD_TEXTS + strings_of(TRICKY, 800, 12))


def test_the_same_identifiers_are_masked(reader):
    texts = IDENTIFIERS + strings_of(NUMBERS, 600, 12) + strings_of(NUMBERS + IDENTIFIERS, 300, 5)
    assert sum("☎" in each for each in Texts(texts).normalised()) > 50
    check_codes(reader, texts)


def test_every_kind_of_n_gram_gets_the_same_keys(reader):
    pieces = [*"未见癌 ab1，-é", "international", "  "]
    texts = [text for text in strings_of(pieces, 120, 14) if text.strip()]
    answers, codes = [run(reader, text) for text in texts], Texts(texts).codes
    for grams in RECIPES:
        counts = count(codes, grams)
        for answer, (start, end) in zip(answers, counts.spans, strict=True):
            own = counts.keys[counts.columns[start:end]].repeat(counts.repeats[start:end]).tolist()
            keys = answer[str(grams)]
            # A short text gives a key of no feature for each edge that it lacks.
            assert sorted(key for key in keys if key in own) == sorted(own)
            assert len(keys) - len(own) <= 2 * max(grams.edges - 1, 0)
