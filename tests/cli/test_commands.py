import json
import shutil
import subprocess
import sys

import polars as pl
import pytest
from samples import TICKETS

import fenlei
from fenlei.cli.program import app

QUICK = ("--model", "linear", "--no-report")


def test_train_then_predict_with_no_other_option(cli, tmp_path):
    trained = cli("train", TICKETS)
    assert trained.code == 0
    assert "text: 内容; label: 类别" in trained.err
    for part in ("selection score", "95% interval", "baseline", "macro-F1", "物流配送", "at 97%"):
        assert part in trained.out
    assert cli("predict", "tickets.fenlei", TICKETS, "-o", "out.xlsx").code == 0
    rows = pl.read_excel(tmp_path / "out.xlsx", engine="openpyxl")
    assert rows.columns[:6] == ["编号", "内容", "类别", "predicted", "confidence", "review"]
    assert rows["编号"][0] == "0001"
    assert (rows["predicted"] == rows["类别"]).mean() > 0.95


def test_json_is_one_object_with_the_promised_keys(cli):
    new = TICKETS.with_name("test-tickets.csv")
    for result, rows in (
        (cli("train", TICKETS, *QUICK, "--json"), 200),
        (cli("evaluate", "tickets.fenlei", new, "--json"), len(pl.read_csv(new))),
    ):
        assert (result.json["rows"], len(result.json["classes"])) == (rows, 5)
        assert result.json["model"] == "linear"
        assert min(result.json["scores"][key] for key in ("accuracy", "macro_f1", "micro_f1")) > 0.8
    assert cli("inspect", "tickets.fenlei", "--json").json["text_columns"] == ["内容"]
    assert len(cli("predict", "tickets.fenlei", TICKETS, "--json").json["predictions"]) == 200
    assert (
        cli("audit", TICKETS, "--model", "bayes", "--json").json["output"] == "tickets-audit.xlsx"
    )
    assert cli("convert", TICKETS, "-o", "t.jsonl", "--json").json["rows"] == 200
    assert cli("models", "--json").json["models"][0]["name"] == "auto"
    assert cli("models", "knn", "--json").json["settings"]["vote"]["default"] == "weighted"


def test_inspect_lists_labels_and_skipped_rows(cli, tmp_path):
    (tmp_path / "d.csv").write_text("text,label\nhello there,a\n,b\ngood day,b\nbye now,b\n")
    facts = cli("inspect", "d.csv", "--json").json
    assert (facts["rows"], facts["labels"]) == (3, {"a": 1, "b": 2})
    assert [each["row"] for each in facts["skipped"]] == [3]
    assert "row 3" in cli("inspect", "d.csv").err


def test_a_pipe_gives_pythons_answers_row_for_row(tickets_model):
    texts = ["快递到哪了", "", "我要开发票"]
    command = [
        sys.executable,
        "-m",
        "fenlei",
        "predict",
        tickets_model,
        "-",
        "--format",
        "jsonl",
        "--top",
        "2",
        "--explain",
    ]
    done = subprocess.run(command, input="\n".join(texts).encode(), capture_output=True, check=True)
    records = fenlei.load(tickets_model).classify(texts, top=2, explain=True)
    for row, record in zip(map(json.loads, done.stdout.splitlines()), records, strict=True):
        top = record.pop("top")
        assert {key: row[key] for key in record} == record
        assert row["top_2"] == (top[1]["label"] if top else None)


FILES = {
    "empty.csv": "",
    "one.csv": "text,label\nhello there,a\ngood day,a\n",
    "ids.csv": "text,label\n" + "".join(f"some words {'x' * n},{n}\n" for n in range(60)),
    "cut.fenlei": "abc",
}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "absent.csv"], "absent.csv"),
        (["train", "empty.csv"], "empty"),
        (["train", "one.csv"], "one class"),
        (["train", "ids.csv"], "ID"),
        (["train", TICKETS, "--model", "svm"], "Choose from: auto, cascade, linear"),
        (["train", TICKETS, "--set", "colour=red"], "Unknown `auto` setting"),
        (["train", TICKETS, "--set", "colour"], "KEY=VALUE"),
        (["train", TICKETS, "--metric", "auc"], "accuracy, macro_f1"),
        (["train", TICKETS, "--budget", "0"], "above 0"),
        (["train", TICKETS, "--folds", "3", "--test", TICKETS], "Drop --folds"),
        (["train", TICKETS, "--threads", "0"], "at least 1"),
        (["train", TICKETS, "-o", "absent/m.fenlei"], "does not exist"),
        (["predict", "cut.fenlei", TICKETS], "not a fenlei model"),
        (["inspect", "cut.fenlei"], "not a fenlei model"),
        (["predict", "cut.fenlei", TICKETS, "-o", "out.doc"], "unknown format"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_writes_nothing(cli, tmp_path, arguments, cause):
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    result = cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err
    assert {path.name for path in tmp_path.iterdir()} == set(FILES)


def test_nothing_is_replaced_unasked_and_an_input_never(cli, tmp_path, tickets_model):
    shutil.copy(TICKETS, "d.csv")
    (tmp_path / "d.fenlei").write_text("earlier")
    assert "--force" in cli("train", "d.csv", *QUICK, "-o", "d.fenlei").err
    assert cli("train", "d.csv", *QUICK, "--json").json["output"] == "d-2.fenlei"
    assert (tmp_path / "d.fenlei").read_text() == "earlier"
    assert cli("train", "d.csv", *QUICK, "-o", "d.fenlei", "--force").code == 0
    assert len(fenlei.load("d.fenlei").classes_) == 5
    for command in (["train"], ["audit"], ["convert"], ["predict", tickets_model]):
        assert "is an input" in cli(*command, "d.csv", "-o", "d.csv", "--force").err
    assert (tmp_path / "d.csv").read_bytes() == TICKETS.read_bytes()


def test_a_label_cannot_drive_the_terminal(cli, tmp_path):
    (tmp_path / "d.csv").write_text("text,label\n" + "hello there,\x1b[2J[red]a\ngood day,b\n" * 3)
    out = cli("inspect", "d.csv").out
    assert "\x1b" not in out
    assert "[2J[red]a" in out


@pytest.mark.parametrize("name", [each.callback.__name__ for each in app.registered_commands])
def test_help_has_an_example(cli, name):
    assert f"Example: fenlei {name}" in cli(name, "--help").out


def test_a_second_test_file_is_refused_and_not_dropped(cli):
    result = cli("train", TICKETS, "--test", "a.csv", "--test=b.csv")
    assert result.code == 2
    assert "--test was given more than once" in result.err
