"""Labelling a folder of tables, and resuming."""

import os
from pathlib import Path

import polars as pl
import pytest
from samples import TICKETS

import fenlei
from fenlei.workflows import predict_folder


@pytest.fixture
def predict(cli, tickets_model, tables):
    return lambda *options, model=tickets_model: cli(
        "predict", model, tables, "-o", "out", "--json", *options
    )


def test_each_table_gets_the_output_that_it_would_get_alone(
    predict, cli, tickets_model, tables, outputs
):
    (tables / "lines.txt").write_text("我要退货\n快递到哪了\n", "utf-8")
    (tables / "photo.jpg").write_bytes(b"")
    result = predict("--top", 2).json
    assert (result["rows"], sum(result["labels"].values())) == (1202, 1202)
    assert "photo.jpg" in result["notes"][0]
    made = outputs(Path("out"))
    assert sorted(made) == sorted(result["written"]) and len(made) == 7
    for name, content in made.items():
        alone = Path("alone" + Path(name).suffix)
        source = tables / name.replace(".txt.csv", ".txt")
        cli("predict", tickets_model, source, "-o", alone, "--top", 2, "--force")
        assert content == alone.read_bytes()


def test_a_format_applies_to_every_output(predict):
    assert predict("--format", "parquet").json["written"][0] == "a.csv.parquet"
    assert len(pl.read_parquet("out/更多/e.parquet")) == 200


def test_a_second_run_does_only_what_is_missing_or_changed(predict, tables, outputs):
    first, made = predict().json, outputs(Path("out"))
    again = predict().json
    assert (again["written"], again["labels"]) == ([], first["labels"])

    Path("out/a.csv").unlink()
    changed = tables / "b.csv"
    before = changed.stat()
    changed.write_bytes(changed.read_bytes().replace("快递".encode(), "发票".encode()))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))  # Same size, same time.
    (tables / "c.csv").unlink()
    third = predict().json
    assert third["written"] == ["a.csv", "b.csv"]
    assert "earlier run" in third["notes"][0] and "c.csv" in third["notes"][0]
    assert [name for name, now in outputs(Path("out")).items() if now != made[name]] == ["b.csv"]


def test_another_model_or_option_reuses_nothing(predict):
    data = fenlei.read(TICKETS)
    fenlei.Classifier("bayes").fit(data.texts, data.labels).save("other.fenlei")
    predict()
    assert predict(model="other.fenlei").json["reused"] == []
    assert predict("--target-accuracy", 0.9, model="other.fenlei").json["reused"] == []


@pytest.mark.parametrize("step", ["label_file", "receipt"])
def test_an_interrupted_run_resumes(predict, monkeypatch, outputs, step):
    """The stop falls while an older output is being replaced, before or after its receipt."""
    predict("--top", 1)
    owner, name = (predict_folder.Receipt, "write") if step == "receipt" else (predict_folder, step)
    real, calls = getattr(owner, name), []

    def interrupted(*arguments, **more):
        calls.append(real(*arguments, **more))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return calls[-1]

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, interrupted)
        assert predict().code != 0
    assert predict().json["reused"] == ["a.csv", "b.csv"]
    made = outputs(Path("out"))
    assert len(made) == 6 and not any(b"top_1" in content for content in made.values())


@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_it_did_not_write_is_replaced_only_by_force(predict, edited):
    predict() if edited else Path("out").mkdir()
    Path("out/b.csv").write_text("my corrections")
    refused = predict()
    assert refused.code == 2 and "b.csv" in refused.err and "--force" in refused.err
    assert Path("out/b.csv").read_text() == "my corrections"
    assert "b.csv" in predict("--force").json["written"]


def test_a_bad_table_does_not_stop_the_others(predict, tables, outputs):
    (tables / "bad.parquet").write_bytes(b"PAR1\0")
    ran = predict()
    assert ran.code == 2 and "1 of 7 tables" in ran.err and "bad.parquet" in ran.err
    assert len(outputs(Path("out"))) == 6


def test_outputs_never_go_among_the_inputs(cli, tickets_model, tables, outputs):
    before = outputs(tables)
    for out in (tables, tables / "out"):
        assert cli("predict", tickets_model, tables, "-o", out, "--force").code == 2
    assert outputs(tables) == before


def test_a_second_run_into_the_folder_is_refused_until_the_first_ends(predict, tables, monkeypatch):
    label, refusals = predict_folder._label, []

    def meanwhile(run, job):
        with pytest.raises(fenlei.FenleiError, match="Another run") as refusal:
            predict_folder.label_folder(run.classifier, tables, "out")
        refusals.append(refusal)
        return label(run, job)

    monkeypatch.setattr(predict_folder, "_label", meanwhile)
    assert len(predict().json["written"]) == len(refusals) == 6
    monkeypatch.setattr(predict_folder, "_label", label)
    assert len(predict().json["reused"]) == 6
