"""Every way to an answer gives the same one: a batch, one text, a frame, and with no compiling."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import polars as pl
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import any_text

import fenlei
from fenlei.inference import predictor as predictors
from fenlei.inference.frames import column_texts
from fenlei.text.utf8 import Utf8Texts

GOLDEN = Path(__file__).parent / "golden"
PLAIN = ("v1-linear", "v3-found-words", "v3-profiles", "v3-blend", "v3-bayes", "english")
TEXTS = [
    *samples.noisy(6)[0],
    *made_up.rows(4, chinese=False)[0],
    *("", " ", "Hello ＡＢＣ é 𠀀 ①", "火锅\n好吃，电话13812345678", "bananas banana a@b.cn 股票"),
]


@cache
def model(name):
    if name == "english":
        return fenlei.Classifier("linear").fit(*made_up.rows(90, chinese=False))
    return fenlei.load(GOLDEN / f"{name}.fenlei")


@pytest.mark.parametrize("name", PLAIN)
@settings(max_examples=20)
@given(st.lists(any_text, max_size=4), st.sampled_from([None, 0.5, 0.999]))
def test_the_quick_ways_equal_the_general_one(name, others, target):
    classifier, texts = model(name), [*others, *TEXTS]
    general = classifier.predictor.worded(classifier.predictor.answer(texts, target))
    assert classifier.classify(texts, target) == general
    assert [classifier.classify([text], target)[0] for text in texts] == general


@pytest.mark.parametrize("name", ["v3-found-words", "v3-multilabel", "v3-policy", "v3-fasttext"])
def test_a_frame_has_what_classify_gives(name, monkeypatch):
    classifier = model(name)
    first, last = classifier.classes_[[0, -1]]
    monkeypatch.setattr(predictors, "_MOST_PROBABILITIES", 7 * len(classifier.classes_))
    for asked in (
        {},
        {"top": 2, "explain": True, "probability": first},
        {"only": last, "threshold": {last: 0.2}},
    ):
        frame = classifier.classify_frame(pl.Series([*TEXTS, None]), **asked)
        assert frame.to_dicts() == classifier.classify([*TEXTS, None], **asked)
        assert classifier.classify_frame(pl.Series([], dtype=str), **asked).schema == frame.schema


def test_any_column_of_texts_gives_the_same_frame():
    classifier, texts = model("v3-found-words"), [*TEXTS, None] * 400
    expected = classifier.classify_frame(texts)
    assert expected.to_dicts() == classifier.classify(texts)
    column = pl.Series(texts)
    in_parts = pl.concat([pl.Series(["before", *texts[:9]]), column[9:]], rechunk=False)[1:]
    others = pd.Series(texts), pd.DataFrame({"a": texts}), np.array(texts, object)
    for each in (column, in_parts, column.cast(pl.Categorical), column.to_frame(), *others):
        assert classifier.classify_frame(each).equals(expected)
    assert isinstance(column_texts(column), Utf8Texts)
    assert classifier.classify_frame(pl.Series([7, None])).to_dicts() == classifier.classify(
        [7, None]
    )
    for wrong in ("one text", pl.DataFrame({"a": TEXTS, "b": TEXTS}), pl.Series([["a"]])):
        with pytest.raises(fenlei.FenleiError):
            classifier.classify_frame(wrong)


def test_a_frame_keeps_classes_that_are_numbers():
    texts, labels = samples.separable()
    classifier = fenlei.Classifier("bayes").fit(texts, np.unique(labels, return_inverse=True)[1])
    assert classifier.classify_frame(TEXTS).to_dicts() == classifier.classify(TEXTS)


@given(st.lists(st.text() | st.none(), max_size=6), st.slices(6))
def test_texts_in_utf8_read_as_their_strings_do(cells, rows):
    texts, strings = Utf8Texts.of(pl.Series(cells, dtype=str)), [each or "" for each in cells]
    assert list(texts[rows]) == strings[rows]
    points, lengths = texts.code_points()
    assert points.tolist() == list(map(ord, "".join(strings)))
    assert lengths.tolist() == list(map(len, strings))


INTERPRETING = """
import json, sys, fenlei, polars as pl
from fenlei.runtime.interpreter import interpreting_for
with interpreting_for(1000):
    texts = pl.Series(json.load(sys.stdin))
    models = list(map(fenlei.load, sys.argv[1:]))
    frames = [each.classify_frame(texts, top=top) for each in models for top in (None, 9)]
json.dump([frame.to_dicts() for frame in frames], sys.stdout)
"""


def test_interpreted_kernels_give_exactly_what_compiled_ones_do(tmp_path):
    names = *PLAIN[1:], "v3-multilabel", "v3-policy"
    for name in names:
        model(name).save(tmp_path / name)
    ran = subprocess.run(
        [sys.executable, "-c", INTERPRETING, *(tmp_path / name for name in names)],
        input=json.dumps(TEXTS).encode(),
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        stdout=subprocess.PIPE,
        check=True,
    )
    expected = [model(name).classify(TEXTS, top=top) for name in names for top in (None, 9)]
    assert json.loads(ran.stdout) == expected
    assert not list(tmp_path.rglob("*.kernel"))
