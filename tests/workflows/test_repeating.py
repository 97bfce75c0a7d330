"""The command under "Repeat it" gives the same score and the same model."""

import html
import re
import shlex
from inspect import signature
from pathlib import Path

import polars as pl
import pytest
import samples

from fenlei.cli.options import declared
from fenlei.cli.train import train
from fenlei.search.folds import Folds

OWN_FILES = {"output", "report", "no_report", "charts", "quote", "force", "json", "lang"}
# They change no result, except that the command states the threads for a network.
MACHINE = {"threads", "cluster"}


@pytest.fixture
def rows(cli):
    texts, labels = samples.noisy(150, wrong=0.3)
    days = [f"2024-01-{1 + row % 28:02}" for row in range(150)]
    columns = {"text": texts, "label": labels, "who": range(150), "day": days, "n": [1, 2] * 75}
    pl.DataFrame(columns).write_csv("rows.csv")
    return "rows.csv"


def repeat_command(report):
    page = Path(report).read_text("utf-8")
    (line,) = re.findall(r"<pre>fenlei (.*)</pre>", page)
    return shlex.split(html.unescape(line))


def assert_repeats(cli, *arguments, between=lambda: None):
    first = cli("train", *arguments, "-o", "first.fenlei", "--json").json
    words = repeat_command("first.html")
    between()
    again = cli(*words, "-o", "again.fenlei", "--json", "--no-report").json
    assert "--budget" not in words
    assert (again["scores"], again["scored_by"]) == (first["scores"], first["scored_by"])
    assert Path("again.fenlei").read_bytes() == Path("first.fenlei").read_bytes()
    return words


@pytest.mark.parametrize("model", ["auto", "linear"])
@pytest.mark.parametrize("limit", [[], ["--max-size", 0.015]], ids=["any size", "small"])
def test_a_run_with_a_budget_repeats_without_the_clock(model, limit, cli, rows, ticking):
    budget = 10_000 * (3 if limit else 1)
    words = assert_repeats(
        cli, rows, "--model", model, "--budget", budget, "--holdout", 0.3, *limit
    )
    assert int(re.search(r"candidates=(\d+)", " ".join(words))[1]) > 1


def test_the_repeat_of_a_budget_is_split_as_the_budget_was(cli, rows):
    assert_repeats(cli, rows, "--model", "bayes", "--budget", 0.01)


def test_one_machine_repeats_what_was_tuned_side_by_side(cli, rows, ticking, monkeypatch):
    def at_once(count):
        monkeypatch.setattr(Folds, "candidates_at_once", lambda self: count)

    at_once(6)
    arguments = rows, "--model", "bayes", "--budget", 30_000, "--holdout", 0.3
    assert "at_once=6" in assert_repeats(cli, *arguments, between=lambda: at_once(1))


def test_a_run_with_a_limit_on_size_repeats(cli, rows):
    assert cli("train", rows, "--model", "linear", "-o", "whole.fenlei", "--no-report").code == 0
    limit = round(0.8e-6 * Path("whole.fenlei").stat().st_size, 4)
    assert_repeats(cli, rows, "--model", "linear", "--max-size", limit, "--folds", 3)


def test_a_run_with_a_machines_labels_repeats(cli, rows):
    texts, labels = samples.noisy(90, seed=1)
    pl.DataFrame({"text": texts, "label": labels}).write_csv("machine.csv")
    arguments = rows, "--model", "linear", "--folds", 3, "--machine-labelled", "machine.csv"
    assert "machine.csv" in assert_repeats(cli, *arguments)


def test_every_option_that_can_change_the_score_is_in_the_command(cli, rows):
    pl.DataFrame({"text": samples.separable()[0], "who": range(200, 290)}).write_csv("more.csv")
    Path("classes.csv").write_text("class,description\n体育,球\n美食,菜\n财经,钱\n", "utf-8")
    Path("rules.csv").write_text("contains,label\n足球,体育\n", "utf-8")
    given = {
        "model": "linear",
        "set": "class_weights=体育:2",
        "max-size": "5.0",
        "target-accuracy": "0.8",
        "unlabelled": "more.csv",
        "codebook": "classes.csv",
        "rules": "rules.csv",
        "ignore": r"-\d+ 'a'",
        "catch": "体育=0.8",
        "seed": "3",
        "folds": "3",
        "metric": "macro_f1",
        "text": "text",
        "label": "label",
        "group": "who",
        "time": "day",
        "weight": "n",
        "encoding": "utf-8",
        "label-sep": "none",
        "levels": "/",
        "classes": "体育,美食,财经",
    }
    words = assert_repeats(cli, rows, *(f"--{name}={value}" for name, value in given.items()))
    assert dict(zip(words[2::2], words[3::2], strict=True)) == {
        f"--{k}": v for k, v in given.items()
    }
    # These exclude one above, or go into the command by the same path as one above.
    others = {"data", "settings", "device", "budget", "holdout", "test"}
    others |= {"sheet", "pattern", "label_names", "machine_labelled"}
    others |= {"against"}  # Its target is in the command.
    tried = {name.replace("-", "_") for name in given}
    assert set(signature(declared(train)).parameters) - tried - others <= OWN_FILES | MACHINE
