"""Training to an .onnx file, and what the other commands do with one."""

import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import samples
from graphs import run, session_of
from samples import ROOT, TICKETS

import fenlei
from fenlei.search import fit
from fenlei.server.served import Served

TEST = ROOT / "examples" / "test-tickets.csv"
FOR_GRAPH = {"onnx": True}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("onnx") / "tickets.onnx"
    fenlei.train(TICKETS, "linear", FOR_GRAPH, test=TEST).classifier.save(path)
    return path


def test_the_score_is_that_of_the_very_file(cli):
    trained = cli("train", TICKETS, "-o", "M.ONNX", "--test", TEST, "--no-report", "--json").json
    session, test = session_of("M.ONNX"), fenlei.read(TEST)
    labels = [run(session, text)["label"][0] for text in test.texts]
    assert trained["scores"]["accuracy"] == pytest.approx(np.mean(np.equal(labels, test.labels)))
    assert "random forest" not in [each["label"] for each in trained["candidates"]]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == trained["classes"]
    assert cli("evaluate", "M.ONNX", TEST, "--json").json["scores"] == trained["scores"]
    assert cli("inspect", "M.ONNX", "--json").json["scores"] == trained["scores"]
    assert cli("predict", "M.ONNX", TEST, "--explain", "-o", "out.csv").code == 0
    assert pl.read_csv("out.csv")["predicted"].to_list() == labels


def test_it_is_served_and_converted_back_unchanged(model, cli):
    Served.opened(model, None).classifier.save("m.fenlei")
    assert cli("convert", "m.fenlei", "-o", "again.onnx").code == 0
    assert Path("again.onnx").read_bytes() == model.read_bytes()
    assert "from fastText takes data" in cli("convert", "m.fenlei", TICKETS, "-o", "more.onnx").err
    assert "one at a time" in cli("inspect", "m.fenlei", "again.onnx").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ignore", "订单\\d+"], "--ignore"),
        (["--model", "forest"], "auto, linear, bayes"),
        (["--model", "bert"], "`bert`"),
        (["--set", "stopwords=builtin"], "`stopwords`"),
        (["--set", "vectors=auto"], "`vectors`"),
        (["--set", "tokens=word"], "segmenter"),
    ],
)
def test_what_it_cannot_carry_is_refused_before_fitting(cli, monkeypatch, options, cause):
    monkeypatch.setattr(fit, "_fit", lambda *_, **__: pytest.fail("It was fitted."))
    result = cli("train", TICKETS, "-o", "m.onnx", *options)
    assert result.code and "cannot carry" in result.err and cause in result.err
    assert not list(Path().iterdir())


def test_a_model_that_was_not_fitted_for_it_is_saved_only_if_it_can_be(tmp_path):
    texts, labels = samples.separable()
    fenlei.Classifier("linear").fit(texts, labels).save(tmp_path / "characters.onnx")
    assert run(session_of(tmp_path / "characters.onnx"), texts[0])["label"] == labels[:1]
    with pytest.raises(fenlei.FenleiError, match="'onnx': "):
        fenlei.Classifier("linear", {"tokens": "both"}).fit(texts, labels).save(tmp_path / "m.onnx")
    with pytest.raises(fenlei.FenleiError, match="no labelled rows"):
        fenlei.Classifier(settings=FOR_GRAPH).fit(
            [], [], unlabelled=texts, codebook={"体育": "足球", "美食": "火锅"}
        )
    assert [each.name for each in tmp_path.iterdir()] == ["characters.onnx"]


def test_unlabelled_texts_are_said_to_be_unused():
    data, further = fenlei.Dataset(*samples.separable(30)), samples.separable(200, 1)[0]
    training = fenlei.train(data, settings=FOR_GRAPH, unlabelled=further, test=data)
    assert any("unlabelled texts were not used" in note for note in training.notes)


@pytest.mark.parametrize("data", [samples.separable, samples.multilabel])
def test_a_codebooks_other_columns_are_further_outputs(tmp_path, data):
    book = {
        "class": list(samples.TOPICS),
        "承办部门": ["文体局", None, "金融办"],
        "text": list("abc"),
    }
    texts, labels = data()
    made = fenlei.Classifier("linear").fit(texts, labels, codebook=pl.DataFrame(book))
    made.save(tmp_path / "m.onnx")
    session, departments = session_of(tmp_path / "m.onnx"), {"体育": "文体局", "财经": "金融办"}
    for answer in (run(session, text) for text in ["", *texts[:9]]):
        assert answer["承办部门"] == [departments.get(label, "") for label in answer["label"]]
        assert len(answer) == 6


def test_it_can_confirm_no_identifier_and_no_single_text(tmp_path):
    texts, labels = samples.noisy(150, wrong=0.3)
    known = {"体育": "13812345678", "美食": "zhangsan@example.com", "财经": "13987654321"}
    texts = [text + known[label] for text, label in zip(texts, labels, strict=True)]
    texts[0] += "欧阳震霆"
    fenlei.Classifier("linear", FOR_GRAPH).fit(texts, labels).save(tmp_path / "m.onnx")
    session, content = session_of(tmp_path / "m.onnx"), (tmp_path / "m.onnx").read_bytes()
    assert run(session, "今天13812345678") == run(session, "今天13700000000")
    assert run(session, "今天13812345") == run(session, "今天24923456")
    assert run(session, "今天欧阳震霆") == run(session, "今天司马昭然")
    assert not any(each.encode() in content for each in (*known.values(), "欧阳", texts[1][:4]))


def test_max_size_is_that_of_the_onnx_file(tmp_path):
    rng, letters = random.Random(0), [chr(0x4E00 + at) for at in range(150)]
    texts, labels = samples.separable(300)
    texts = [text + "".join(rng.choices(letters, k=120)) for text in texts]
    for name, limit in (("whole", None), ("small", 1.6)):
        made = fenlei.Classifier("linear", FOR_GRAPH, max_size=limit).fit(texts, labels)
        made.save(tmp_path / f"{name}.onnx")
    assert (
        (tmp_path / "small.onnx").stat().st_size <= 1.6e6 < (tmp_path / "whole.onnx").stat().st_size
    )
