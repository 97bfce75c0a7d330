"""The examples of docs/deploying.md run, and give fenlei's own answers."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from graphs import in_node
from polars.testing import assert_frame_equal
from samples import ROOT, TICKETS

import fenlei


def example(heading):
    page = (ROOT / "docs" / "deploying.md").read_text("utf-8")
    return re.search(rf"(?s)### {heading}\n.*?```\w+\n(.*?)```", page)[1]


@pytest.fixture
def model(tickets_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fenlei.load(shutil.copy(tickets_model, "tickets.fenlei"))


@pytest.mark.parametrize("tool", ["Polars", "DuckDB"])
def test_a_table_is_labelled(model, tool):
    Path("tickets.csv").write_bytes(TICKETS.read_bytes() + b"9999,,\n")
    exec(example(tool), {})
    labelled, expected = (
        pl.read_parquet("labelled.parquet"),
        model.classify_frame([*fenlei.read(TICKETS).texts, None]),
    )
    assert_frame_equal(labelled.drop("编号", "内容", "类别"), expected)


def test_javascript_gets_an_answer(model):
    model.save("tickets.onnx")
    label, confidence, review = in_node(example("JavaScript")).split()
    (own,) = model.classify(["快递怎么还没到"])
    assert (label, review) == (own["predicted"], str(own["review"]).lower())
    assert float(confidence) == pytest.approx(own["confidence"], abs=2e-5)
