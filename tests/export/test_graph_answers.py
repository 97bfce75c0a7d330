"""ONNX Runtime and fenlei give the same answers from one file."""

import json
import random
from dataclasses import replace
from functools import partial
from pathlib import Path

import made_up
import numpy as np
import onnx
import polars as pl
import pytest
import samples
from graphs import check_alike, in_node, mixed, run, session_of

import fenlei
from fenlei.models.blend import Blend, Remapped

RULES = pl.DataFrame(
    {
        "contains": ["火鍋|甜点", "股票", "今天我们|13812345678"],
        "unless": ["比赛", None, None],
        "class": ["美食", "体育", None],
    }
)
NOISY = partial(samples.noisy, 300, wrong=0.3)
PATHS = {"体育": "生活/体育", "美食": "生活/美食", "财经": "财经"}


def english():
    rng, (texts, labels) = random.Random(0), made_up.rows(150, chinese=False)
    extras = ["", "", "", " (北京 office)", "!", " ref 42", " call 415-555-0132", " Thanks."]
    return [text.capitalize() + rng.choice(extras) for text in texts], labels


def many_classes():
    letters = iter(map(chr, range(0x5000, 0x6000)))
    topics = {n: [next(letters) + next(letters) for _ in range(5)] for n in range(22)}
    return samples.separable(330, topics=topics)


def with_levels():
    texts, labels = NOISY()
    return texts, list(map(PATHS.get, labels))


def with_rare_han():
    texts, labels = NOISY()
    return [
        text + "𠮷😀"[: len(label)] * (label == "美食")
        for text, label in zip(texts, labels, strict=True)
    ], labels


def remap(classifier):
    """As a machine's labels can leave it: a blend, with a model whose answers are mended."""
    model, ones = classifier.predictor.model, np.ones(3, np.float32)
    confusion = np.float32([[0.1, 0.8, 0.1], [0.7, 0.2, 0.1], [0.2, 0.2, 0.6]])
    mended = Remapped([model], ones[:1] / 4, ones / 2, confusion, slope=0.5, share=0.3)
    both = Blend([model, mended], np.array([0.6, 0.9]), np.arange(3))
    classifier.become(replace(classifier.predictor, model=both), classifier.settings_)


CASES = {
    "auto": (with_rare_han, "auto", {}, {}),
    "english": (english, "auto", {}, {}),
    "profiles": (many_classes, "linear", {}, {}),
    "counts": (NOISY, "bayes", {"weighting": "counts", "ngrams": "2-3"}, {}),
    "uncalibrated": (NOISY, "linear", {"calibrate": False, "lead": 6}, {}),
    "levels": (with_levels, "linear", {}, {"levels": "/", "catch": {"生活": 0.9}}),
    "policy": (NOISY, "linear", {}, {"rules": RULES, "catch": {"财经": 0.999}}),
    "multi-label": (samples.multilabel, "linear", {}, {}),
    "multi-label policy": (
        samples.multilabel,
        "linear",
        {},
        {"rules": RULES, "catch": {"财经": 0.999}},
    ),
    "remapped": (NOISY, "linear", {}, {}),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Each case's file, and texts to try on it."""
    folder, made = tmp_path_factory.mktemp("onnx"), {}
    for name, (data, model, settings, options) in CASES.items():
        texts, labels = data()
        fitted = fenlei.Classifier(model, settings | {"onnx": True}).fit(texts, labels, **options)
        if name == "remapped":
            remap(fitted)
        fitted.save(path := folder / f"{name}.onnx")
        made[name] = path, mixed(texts)
        assert fenlei.load(path).classify(made[name][1]) == fitted.classify(made[name][1])
    return made


@pytest.mark.parametrize("case", CASES)
def test_onnx_runtime_answers_as_fenlei_does(saved, case, capfd):
    path, texts = saved[case]
    onnx.checker.check_model(path)
    session, classifier = session_of(path), fenlei.load(path)
    answers = [run(session, text) for text in texts]
    check_alike(classifier, texts, answers)
    assert list(answers[0]) == ["label", "confidence", "review", "probabilities"]
    assert len({each["review"][0] for each in answers}) == 2 - (case == "uncalibrated")
    assert capfd.readouterr().err == ""


def test_the_cases_reach_what_they_are_for(saved):
    predictors = {name: fenlei.load(path).predictor for name, (path, _) in saved.items()}
    assert predictors["profiles"].decisions.profiles
    answers = fenlei.load(saved["policy"][0]).classify(saved["policy"][1])
    assert {"may be", "rule 2", "rule 3"} <= {str(each["reason"])[:6] for each in answers}


def test_onnxruntime_web_answers_as_fenlei_does(saved):
    chosen = ("auto", "english", "profiles", "multi-label policy")
    jobs = {str(saved[name][0]): saved[name][1][:80] for name in chosen}
    printed = in_node(Path(__file__).with_name("web.mjs").read_text("utf-8"), json.dumps(jobs))
    for (path, texts), answers in zip(jobs.items(), json.loads(printed), strict=True):
        check_alike(fenlei.load(path), texts, answers)
