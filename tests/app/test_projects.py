"""What a project keeps, and that the command line makes the same of it."""

import io
import json
import shlex
import shutil
import signal
import sqlite3
import sys
import time
import zipfile
from contextlib import closing
from pathlib import Path

import excel_rules
import polars as pl
import psutil
import pytest
import samples
from app_client import GOLDEN, Client
from openpyxl import load_workbook
from servers import running

import fenlei
from fenlei.app.store import DATABASE

TEXTS, LABELS = samples.noisy(150)
TRUTH = {text: [label] for text, label in zip(TEXTS, LABELS, strict=True)}


def unlabelled(client, names=samples.TOPICS):
    client.add({"text": TEXTS})
    client.post("classes", lines=list(names))
    return client.classes()


def exported(client, folder, language="en"):
    zipfile.ZipFile(io.BytesIO(client.get("labels", language))).extractall(folder)
    return shlex.split((folder / "command.txt").read_text("utf-8"))[1:]


def labelled(client):
    return sum(file["counts"].get("labelled", 0) for file in client.state()["files"])


def workers_of(server):
    return [each for each in server.children() if "spawn_main" in " ".join(each.cmdline())]


def test_the_command_line_makes_the_same_model_from_the_exported_files(client, cli, tmp_path):
    names = {"体育": "是", "美食": "=1+1, 否", "财经": "<b>a/b</b>"}
    truth = {text: [names[label]] for text, (label,) in TRUTH.items()}
    ids = unlabelled(client, names.values())
    shown = client.work_through(0, truth, 70)
    client.label_matches("足球", [ids["是"]])
    client.post("rules", contains="冠军", label=ids["是"])
    client.post(f"classes/{ids['是']}", catch=0.9, description="比赛", parent="生活")
    model = client.train()
    result = cli(*exported(client, tmp_path, "zh"), "--json", "--no-report").json
    assert result["scores"]["accuracy"] == model["score"]
    assert result["rows"] == labelled(client) > 70
    assert result["scored_rows"] == sum(row["is_random"] for row in shown)
    assert sorted(result["classes"]) == ["<b>a／b<／b>", "=1+1, 否", "生活/是"]
    (tmp_path / "app.fenlei").write_bytes(client.get(f"models/{model['id']}/file"))
    by_command, by_app = (fenlei.load(tmp_path / f"{name}.fenlei") for name in ("model", "app"))
    assert by_command.classify(list(TRUTH), top=3) == by_app.classify(list(TRUTH), top=3)


def test_random_rows_show_nothing_and_are_drawn_from_searched_rows_too(client):
    ids = unlabelled(client)
    client.label_matches("今天", [ids["美食"]])
    shown = client.work_through(0, TRUTH, 25)
    client.finished("suggest")
    shown += client.work_through(0, TRUTH, 50)
    random = [row for row in shown if row["is_random"]]
    assert not any(row["suggested"] or row["phrases"] or row["label"] for row in random)
    assert any("今天" in row["text"] for row in random)
    assert any(row["suggested"] and row["phrases"] for row in shown)
    assert len({row["id"] for row in shown}) == 75


def test_two_tabs_overwrite_nothing_and_each_can_undo(client):
    first, second, _ = unlabelled(client).values()
    row = client.post("lists/0")["row"]
    action = client.answer(row, [first])["action"]
    late = client.send("lists/0/answer", rows={row["id"]: row["revision"]}, classes=[second])
    assert late.status_code == 422 and "another tab" in late.json()["detail"]
    assert [each["rows"] for each in client.state()["classes"]] == [1, 0, 0]
    following = client.post("lists/0")
    skipped = client.answer(following["row"], None)
    assert skipped["skipped"] == 1
    for undone, back in ((skipped["action"], following["row"]), (action, row)):
        client.post(f"undo/{undone}")
        assert client.post("lists/0")["row"]["id"] == back["id"]
    assert labelled(client) == 0


def test_merged_and_renamed_classes_keep_their_rows_in_a_month_too(client, tmp_path):
    client.add({"text": TEXTS, "label": LABELS})
    client.train()
    file = client.add({"text": ["足球比赛", None, "火锅好吃"], "n": [1, 2, 3]}, is_month=True)
    ids = client.classes()
    assert "already" in client.send(f"classes/{ids['体育']}", name=" 美食").json()["detail"]
    assert "Merge it" in client.send(f"classes/{ids['体育']}/delete").json()["detail"]
    client.post(f"classes/{ids['体育']}/merge", into=ids["美食"])
    client.post(f"classes/{ids['美食']}", name="生活")
    assert [(each["name"], each["rows"]) for each in client.state()["classes"]] == [
        ("生活", 100),
        ("财经", 50),
    ]
    sheet = pl.read_csv(client.get(f"files/{file}/workbook"))
    assert sheet["final_class"].to_list() == ["生活", None, "生活"]
    client.train()
    (tmp_path / "m").write_bytes(client.get("models/2/file"))
    tree = fenlei.load(tmp_path / "m").predictor.policy.tree
    assert tree.present("体育") == tree.present("美食") == "生活"
    assert client.state()["model"] == 1


def test_an_xls_month_keeps_its_sheet_and_says_what_it_lost(client):
    client.add({"text": TEXTS, "label": LABELS})
    client.train()
    content = (Path(__file__).parents[1] / "io" / "merged.xls").read_bytes()
    file = client.add(content, "旧.xls", is_month=True)
    assert "旧.xls is not an xlsx file" in client.state()["files"][-1]["notes"][0]["en"]
    content = client.get(f"files/{file}/workbook")
    sheet = load_workbook(io.BytesIO(content)).active
    assert sheet.merged_cells.ranges and sheet[1][-1].value == "final_class"
    assert not excel_rules.faults(content)


def test_several_labels_and_none(client, tmp_path):
    texts, labels = samples.multilabel(90)
    rows = [{"text": text, "label": own} for text, own in zip(texts[:80], labels, strict=False)]
    rows += [{"text": text} for text in texts[80:]]
    client.add("\n".join(map(json.dumps, rows)).encode(), "rows.jsonl")
    client.answer(client.post("lists/0")["row"], [])
    client.work_through(0, dict(zip(texts, labels, strict=True)))
    assert "several classes" in client.send("settings", multilabel=False).json()["detail"]
    assert client.train()["score"] > 0.9
    file = client.add({"text": ["足球比赛冠军球队，火锅面条好吃餐厅"]}, is_month=True)
    final = pl.read_csv(client.get(f"files/{file}/workbook"))["final_class"][0]
    assert sorted(final.split(", ")) == ["体育", "美食"]
    exported(client, tmp_path)
    assert fenlei.read([tmp_path / "rows.csv", tmp_path / "picked.csv"]).labels.count([]) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_a_killed_job_and_a_killed_app_lose_nothing(tmp_path):
    command = ["app", tmp_path / "projects"]
    with running(command, tmp_path) as app:
        client, process = Client(app.http), psutil.Process(app.process.pid)
        ids = unlabelled(client)
        client.work_through(0, TRUTH, 60)
        row = client.post("lists/0")["row"]
        process.rlimit(psutil.RLIMIT_FSIZE, (1000, -1))
        refused = client.send("lists/0/answer", rows={row["id"]: 0}, classes=[ids["体育"]])
        assert "not saved" in refused.json()["detail"] and labelled(client) == 60
        process.rlimit(psutil.RLIMIT_FSIZE, (-1, -1))
        client.answer(row, [ids["体育"]])
        for victim in ("job", "app"):
            client.post("train")
            app.wait_for(lambda: client.state()["jobs"]["train"]["share"])
            workers = workers_of(process)
            for each in workers if victim == "job" else [process]:
                each.send_signal(signal.SIGKILL)
            if victim == "job":
                problem = app.wait_for(lambda: client.state()["jobs"]["train"]["problem"])
                assert "labels are safe" in problem["en"]
        while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in workers):
            time.sleep(0.02)
    with running(command, tmp_path) as app:
        client = Client(app.http, client.id)
        assert labelled(client) == 61 and not client.state()["models"]
        assert client.train()["labels"] == 61


def test_it_is_private_and_a_project_is_deleted_whole(app, client):
    unlabelled(client)
    assert sys.platform == "win32" or app.projects.stat().st_mode & 0o077 == 0
    assert app.http.get("/api/projects", headers={"Host": "evil.example"}).status_code == 400
    foreign = app.http.post(f"/api/{client.id}/delete", headers={"Sec-Fetch-Site": "cross-site"})
    assert foreign.status_code == 403
    assert app.http.post("/api/%2E%2E/delete").status_code == 422
    client.add({"text": TEXTS[:5] + samples.unrelated(9)}, "../../escape.csv")
    assert not list(app.projects.parent.rglob("escape*"))
    client.post("train")
    client.post("delete")
    assert not list(app.projects.glob(f"*{client.id}"))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_one_persons_rows_stay_together_in_every_kind_of_sheet(language, client, cli, tmp_path):
    month, answers = samples.noisy(40, seed=1)
    truth = TRUTH | {text: [label] for text, label in zip(month, answers, strict=True)}
    who = {text: f"P{at % 60:04}" for at, text in enumerate(truth)}
    labels = LABELS[:100] + [None] * 50
    client.add({"text": TEXTS, "label": labels, "who": list(map(who.get, TEXTS))}, group=["who"])
    client.work_through(0, truth, 12)
    client.train()
    file = client.add({"text": month, "who": list(map(who.get, month))}, "一月.csv", True, ["who"])
    client.work_through(file, truth)
    words = exported(client, tmp_path, language)
    sheets = [tmp_path / word for word in words if word.endswith(".csv")]
    data = fenlei.read(sheets, group=words[words.index("--group") + 1])
    assert len(sheets) == 3 and len(data) > 112
    assert data.groups == list(map(who.get, data.texts))
    assert (
        cli(*words, "--json", "--no-report").json["scores"]["accuracy"] == client.train()["score"]
    )


def test_a_column_of_too_few_groups_is_refused_while_it_can_be_unticked(client):
    with pytest.raises(AssertionError, match="at least 10"):
        client.add({"text": TEXTS, "科室": ["内科", "外科"] * 75}, group=["科室"])
    assert client.state()["files"][0]["reading"] is None


@pytest.mark.parametrize("golden", GOLDEN, ids=lambda path: path.name)
def test_a_stored_project_opens_whole(app, golden, tmp_path):
    shutil.unpack_archive(golden / "projects.zip", app.projects)
    client = Client(app.http, zipfile.ZipFile(golden / "projects.zip").namelist()[0].split("/")[0])
    exported(client, tmp_path)
    for expected in (golden / "labels").glob("*.csv"):
        assert (tmp_path / expected.name).read_bytes() == expected.read_bytes()
    for name in ("classes.xlsx", "rules.xlsx"):
        now, then = (
            list(load_workbook(each / name).active.values) for each in (tmp_path, golden / "labels")
        )
        assert now == then
    assert client.get("files/2/workbook") == (golden / "month.csv").read_bytes()
    assert "餐饮" in client.classes() and b"<html" in client.get("models/1/report")
    assert client.train()["against"]["model"] == 1


def test_a_newer_project_is_listed_with_the_reason_and_left_alone(app):
    (folder := app.projects / "project-00000000").mkdir()
    with closing(sqlite3.connect(folder / "project.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    listed = {each["id"]: each for each in app.http.get("/api/projects").json()["projects"]}
    assert "Upgrade" in listed[folder.name]["problem"]["en"]
    shutil.rmtree(folder)


def test_names_that_once_blocked_training(client, cli, tmp_path):
    names = {"体育": "退款、退货", "美食": "投诉", "财经": "其他"}
    client.add({"text": TEXTS, "label": list(map(names.get, LABELS))})
    ids = client.classes()
    client.post(f"classes/{ids['退款、退货']}", name="退款")
    client.post("classes", lines=["退货", "其他\t\t售后/其他"])
    client.post(f"classes/{ids['投诉']}", parent="投诉")
    model = client.train()
    result = cli(*exported(client, tmp_path), "--json", "--no-report").json
    assert set(result["classes"]) == {"退款", "退货", "投诉/投诉", "其他", "售后/其他/其他"}
    assert result["scores"]["accuracy"] == model["score"]
    assert set(model["headline"]) == {"en", "zh"}


def test_a_file_of_three_levels_keeps_them(client, tmp_path):
    paths = {"体育": "生活/运动/其他", "美食": "生活/饮食/其他", "财经": "经济/其他/其他"}
    levels = zip(*(paths[label].split("/") for label in LABELS), strict=True)
    columns = dict(zip(["一级分类", "二级分类", "三级分类"], levels, strict=True))
    client.add({"text": TEXTS} | columns, label=list(columns))
    shown = {f"{each['parent']}/{each['name']}" for each in client.state()["classes"]}
    (tmp_path / "m").write_bytes(client.get(f"models/{client.train()['id']}/file"))
    model = fenlei.load(tmp_path / "m")
    assert set(model.classes_) == shown == set(paths.values())
    assert len(model.classify(TEXTS[:1])[0]["levels"]) == 3


def test_the_database_keeps_templates_and_no_finished_sentence(app, client):
    client.add({"text": TEXTS, "label": LABELS})
    headline = client.train()["headline"]
    with closing(sqlite3.connect(app.projects / client.id / DATABASE)) as db:
        (stored,) = db.execute("SELECT result FROM models").fetchone()
    assert headline["zh"] != headline["en"]
    assert (
        json.dumps(headline["zh"]) not in stored and "$template" in json.loads(stored)["headline"]
    )
