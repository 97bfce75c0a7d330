import shutil

import pytest
from samples import TICKETS, separable

from fenlei import FenleiError
from fenlei.workflows.commands import Command, without_folders

QUICK = ("--model", "bayes", "--holdout", "0.3")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_train_writes_its_report_beside_the_model(cli, tmp_path):
    (tmp_path / "out").mkdir()
    result = cli("train", TICKETS, *QUICK, "-o", "out/m.fenlei", "--json", "--lang", "zh").json
    html = (tmp_path / result["report"]).read_text(encoding="utf-8")
    assert names(tmp_path / "out") == ["m.fenlei", "m.html"]
    assert "混淆矩阵" in html
    assert "fenlei train tickets.csv --model bayes --holdout 0.3" in html


def test_no_report_writes_only_the_model(cli, tmp_path):
    assert cli("train", TICKETS, *QUICK, "--no-report", "--json").json["report"] is None
    assert names(tmp_path) == ["tickets.fenlei"]


def test_force_replaces_an_older_report_but_no_other_page(cli, tmp_path):
    (tmp_path / "mine.html").write_text("mine")
    cli("train", TICKETS, *QUICK, "-o", "mine.fenlei", "--force")
    cli("train", TICKETS, *QUICK, "-o", "mine-2.fenlei", "--force")
    assert names(tmp_path) == ["mine-2.fenlei", "mine-2.html", "mine.fenlei", "mine.html"]
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_a_model_named_like_a_page_is_not_replaced_by_its_report(cli):
    assert cli("train", TICKETS, *QUICK, "-o", "m.html", "--json").json["report"] == "m-report.html"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--report", "old.html"], "--force"),
        (["--report", "ranking.csv", "--force"], "is an input"),
        (["--charts", ".", "--force"], "is an input"),
        (["--charts", "old.html"], "not a folder"),
        (["--report", "m.fenlei", "-o", "m.fenlei"], "name of their own"),
        (["--report", "nowhere/r.html"], "does not exist"),
        (["--report", "r.html", "--no-report"], "not both"),
        (["--lang", "fr"], "Unknown language"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(cli, tmp_path, arguments, message):
    shutil.copy(TICKETS, tmp_path / "ranking.csv")
    (tmp_path / "old.html").write_text("old")
    ran = cli("train", "ranking.csv", *arguments)
    assert (ran.code, names(tmp_path)) == (2, ["old.html", "ranking.csv"])
    assert message in ran.err
    assert "Read" not in ran.err


def test_the_model_is_kept_if_the_report_fails(cli, tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise FenleiError("The disk is full.")

    monkeypatch.setattr("fenlei.report.page.save_report", fail)
    assert cli("train", TICKETS, *QUICK).code == 2
    assert names(tmp_path) == ["tickets.fenlei"]


def test_evaluate_writes_a_report_only_on_request(cli, tmp_path, tickets_model):
    assert cli("evaluate", tickets_model, TICKETS).code == 0
    assert names(tmp_path) == []
    assert cli("evaluate", tickets_model, TICKETS, "--report", "r.html").code == 0
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "fenlei evaluate tickets.fenlei tickets.csv" in html


def test_a_report_names_no_folder_of_this_machine(cli, tmp_path):
    home = tmp_path / "private place"
    texts, topics = separable(30)
    for row, (text, topic) in enumerate(zip(texts, [topics[1], *topics[1:]], strict=True)):
        (home / "docs" / topic).mkdir(parents=True, exist_ok=True)
        (home / "docs" / topic / f"{row}.txt").write_text(text, encoding="utf-8")
    (home / "docs" / "loose.txt").write_text("无类别", encoding="utf-8")
    (home / "stop.txt").write_text("今天", encoding="utf-8")
    vary = f"stopwords=off,{home / 'stop.txt'}"
    ran = cli("compare", home / "docs", "--model", "bayes", "--vary", vary, "--json")
    html = (tmp_path / ran.json["report"]).read_text(encoding="utf-8")
    assert all(name in html for name in ("0.txt", "loose.txt", "stopwords=stop.txt"))
    assert "private place" not in html
    assert tmp_path.name not in html


def test_a_label_that_looks_like_a_path_is_kept(tmp_path):
    message = f"/arts/music in {tmp_path / 'a.csv'}"
    assert without_folders(message, []) == "/arts/music in a.csv"


def test_a_file_named_like_an_option_stays_a_file():
    assert Command("train", ["-a.csv", "-"]).words() == ["fenlei", "train", "./-a.csv", "-"]
