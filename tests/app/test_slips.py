"""An analyst's slips and second month, in real Chromium. Each test has a copy of one project."""

import io
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from itertools import count

import polars as pl
import pytest
import samples
from app_client import Client
from openpyxl import load_workbook
from playwright.sync_api import expect
from servers import downloaded, drop, running
from stand_in_llm import standing_in

import fenlei
from fenlei.app.store import DATABASE, Project

TEXTS, LABELS = samples.noisy(150)
OTHERS = [f"批量{at}{text}" for at, text in enumerate(samples.separable(170, seed=2)[0])]
MONTH, ANSWERS = samples.noisy(60, seed=1, wrong=0.2)
TRUTH = {text: [label] for text, label in zip(MONTH, ANSWERS, strict=True)}
COPIES = count()


def dated(texts, month):
    days = [f"{month}-{1 + at % 28:02}" for at in range(len(texts))]
    return pl.DataFrame({"date": days, "text": texts})


@pytest.fixture(scope="module")
def original(app):
    """With a model, two copies of a text that disagree, and March, which has a blank row."""
    client = Client(app.http)
    twice = "足球比赛冠军球队教练进球"
    labels = [*LABELS, "体育", "财经", *[None] * len(OTHERS)]
    client.add({"text": [*TEXTS, twice, twice, *OTHERS], "label": labels})
    client.train()
    client.add(dated([*MONTH, None], "2025-03").write_csv().encode(), "march.csv", True)
    with closing(Project(app.projects / client.id)) as project:
        project.set("suggested_at", 10**9)  # No test here waits for suggestions.
    yield app.projects / client.id
    client.send("delete")


def copied(original, projects):
    copy = shutil.copytree(
        original, projects / f"备份 #{next(COPIES)}", ignore=shutil.ignore_patterns("*.sqlite*")
    )
    with closing(Project(original)) as project:
        project.run("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copy(original / DATABASE, copy)
    return copy


@pytest.fixture
def client(app, original):
    yield (made := Client.of(app.http, copied(original, app.projects)))
    made.send("delete")


@pytest.fixture
def at(visit, app, client):
    def open_step(step, locale="en-GB"):
        (page := visit(app, locale)).goto(f"{app.url}/#{client.id}/{step}")
        expect(page.locator(f"#step-{step}[aria-current]")).to_be_visible()
        return page

    return open_step


def on_show(page):
    expect(page.locator("#choose")).to_be_focused()
    return page.text_content("#text")


def drop_and_read(page, path):
    drop(page, path)
    page.click("#read_file")


def sizes(client):
    return {each["name"]: each["rows"] for each in client.state()["classes"]}


def test_the_table_reaches_and_changes_every_row(at, client):
    page = at("rows")
    expect(page.locator("#paging")).to_have_text("1–50 of 382")
    page.click("#next_page")
    expect(page.locator("#paging")).to_have_text("51–100 of 382")
    page.select_option("#filter-source", "file")
    page.select_option("#filter-label", label="美食")
    expect(page.locator("#paging")).to_have_text("1–50 of 50")
    page.click("#row-2")
    page.click("#clear_ticked")
    expect(page.locator("#paging")).to_have_text("1–49 of 49")
    page.click("#undo-notice")
    expect(page.locator("#paging")).to_have_text("1–50 of 50")

    # A month's row that was not flagged is put right, and the workbook has that.
    rows = client.post("rows", filter={"file": 2, "source": "model"})["rows"]
    row = next(each for each in rows if not each["review"] and each["classes"] != [3])
    for key in ("source", "label"):
        page.select_option(f"#filter-{key}", "")
    page.select_option("#filter-month", "2025-03")
    expect(page.locator("#paging")).to_have_text("1–50 of 60")
    page.select_option("#filter-only", "flagged")
    expect(page.locator("#paging")).to_contain_text(f"of {client.file(2)['counts']['flagged']}")
    page.select_option("#filter-only", "")
    page.fill("#words", row["text"])
    expect(page.locator("#paging")).to_have_text("1–1 of 1")
    page.check("#tick_page")
    page.select_option("#give_class", label="财经")
    page.click("#label_ticked")
    expect(page.locator(".tag.person")).to_have_text("财经")
    sheet = pl.read_csv(client.get("files/2/workbook")).filter(text=row["text"])
    assert sheet["final_class"].to_list() == ["财经"]


def test_a_batch_is_undone_after_one_of_its_rows_was_answered(at, client):
    before, page = sizes(client), at("label")

    def label_the_batch():
        page.fill("#search_words", "批量")
        page.keyboard.press("Enter")
        page.check("#tick_page")
        page.check("#tick_all")
        page.select_option("#give_class", label="美食")
        page.dblclick("#label_ticked", delay=150)
        expect(page.locator("#said")).to_have_text("Labelled 170 rows as 美食")
        page.click("#step-label")
        on_show(page)

    on_show(page)
    page.keyboard.press("3")
    expect(page.locator("#saved")).to_have_text("Saved: 财经")
    label_the_batch()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#saved")).to_have_text("Undone: Labelled 170 rows as 美食")
    assert sizes(client) == before | {"财经": before["财经"] + 1}

    label_the_batch()
    page.keyboard.press("1")
    expect(page.locator("#saved")).to_have_text("Saved: 体育")
    page.click("#step-history")
    expect(page.locator("#actions li")).to_have_count(4)
    page.locator("#actions li").nth(1).get_by_role("button", name="Undo").click()
    expect(page.locator("#said")).to_contain_text("keep their later label: 1.")
    assert sizes(client) == before | {name: before[name] + 1 for name in ("体育", "财经")}
    page.locator("#actions li").first.get_by_role("button", name="Undo").click()
    expect(page.locator("#actions s")).to_have_count(3)
    assert sizes(client) == before | {"财经": before["财经"] + 1}


def test_another_tab_and_a_double_click_label_nothing_unseen(at, client):
    client.post("classes", lines=["12345热线", "教育"])
    before, page = sizes(client), at("label", "zh-CN")
    first = on_show(page)
    page.get_by_role("option", name="12345热线").dblclick(delay=300)
    expect(page.locator("#text")).not_to_have_text(first)
    page.dispatch_event("#choose", "keydown", {"key": "ArrowRight", "repeat": True})
    (action,) = client.post("history")["actions"][:-1]

    # The other tab relabels that row, and this one's undo leaves it so.
    (row,) = client.post("rows", filter={"action": action["id"]})["rows"]
    client.post("rows/label", rows={row["id"]: row["revision"]}, classes=[1])
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#problem")).to_contain_text("没有撤销")
    expect(page.locator("#undo")).to_be_disabled()
    assert "撤销" not in page.text_content("#saved")

    with page.expect_response(re.compile(f"/api/{client.id}$")):
        client.post("classes/2/merge", into=1)
    page.keyboard.press("2")
    expect(page.locator("#problem")).to_contain_text("类别已在另一个标签页中改动")
    expect(page.get_by_role("option")).to_have_text(["1体育", "3财经", "412345热线", "5教育"])
    page.keyboard.press("5")
    expect(page.locator("#saved")).to_have_text("已保存：教育")
    page.click("#step-history")
    page.locator("#actions li", has_text="并入").get_by_role("button").click()
    expect(page.locator("#said")).to_have_text("已撤销：把“美食”并入了“体育”")
    assert sizes(client) == before | {"体育": before["体育"] + 1, "教育": 1}


def test_doubts_take_no_key_unseen_and_stay_when_skipped(at, client):
    page, doubts = at("train"), client.state()["doubts"]
    page.set_viewport_size({"width": 1200, "height": 420})
    expect(page.locator("#text")).not_to_be_empty()
    expect(page.locator("#choose")).not_to_be_focused()
    page.evaluate("document.getElementById('choose').focus({ preventScroll: true })")
    page.keyboard.press("Enter")
    expect(page.locator("#text")).to_be_in_viewport()
    assert client.post("history")["total"] == 0
    said = []
    for left in range(doubts, 0, -1):
        expect(page.locator(".card:has(#text)")).to_contain_text(f"{left} to go")
        said.append(page.locator(".row:has(+ #text)").inner_text())
        expect(page.locator("#saved")).to_have_text(re.compile("Skipped" if said[1:] else "^$"))
        page.keyboard.press("ArrowRight")
    assert any("different labels" in each and "Suggested" not in each for each in said)
    expect(page.locator("#show_skipped")).to_be_visible()
    page.reload()
    expect(page.locator("#show_skipped")).to_be_visible()
    page.click("#show_doubts")
    expect(page.locator("#paging")).to_contain_text(f"of {doubts}")


def test_a_long_text_opens_at_its_top_and_several_labels_start_unticked(at, client):
    with closing(Project(client.folder)) as project:
        project.run("UPDATE rows SET text = text || ? WHERE lot IS NOT NULL", "\n很长" * 200)
    client.post("settings", multilabel=True)
    page = at("label")
    first = on_show(page)
    page.eval_on_selector("#text", "text => text.scrollTop = 500")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#text")).not_to_have_text(first)
    assert page.eval_on_selector("#text", "text => text.scrollTop") == 0
    page.click("#step-rows")
    page.select_option("#filter-file", "2")
    page.click("#row-323")
    expect(page.locator("#give_class :checked")).to_have_count(0)
    expect(page.locator("#label_ticked")).to_be_disabled()
    for name in ("体育", "美食"):
        page.get_by_role("checkbox", name=name).check()
    page.click("#label_ticked")
    expect(page.locator(".tag.person")).to_have_text("体育, 美食")
    assert pl.read_csv(client.get("files/2/workbook"))["final_class"][0] == "体育, 美食"


def test_a_month_is_counted_once_and_keeps_its_answers(at, client, tmp_path):
    answered = [row["text"] for row in client.work_through(2, TRUTH)]
    page = at("use")
    expect(page.locator("#month-2")).to_contain_text("no text, and so no final class: 1")
    dated([*MONTH, None], "2025-03").write_csv(tmp_path / "again.csv")
    drop_and_read(page, tmp_path / "again.csv")
    expect(page.locator("#said")).to_contain_text("in the project already, as march.csv")

    # A corrected version, in another order, which lacks one answered row and has a new one.
    texts = [text for text in reversed(MONTH) if text != answered[0]]
    rows = dated(MONTH, "2025-03").filter(pl.col("text").is_in(texts)).reverse()
    pl.concat([rows, dated(["火锅面条"], "2025-03")]).write_csv(tmp_path / "mended.csv")
    drop_and_read(page, tmp_path / "mended.csv")
    page.click("#replace_twin")
    expect(page.locator("#said")).to_contain_text(f"kept your answers: {len(answered) - 1}")
    expect(page.locator(".month")).to_have_count(1)
    (kept,) = client.post("rows", filter={"file": 2})["rows"]
    assert (kept["text"], kept["source"]) == (answered[0], "person")
    sheet = pl.read_csv(path := downloaded(page, "[id^=download-]", tmp_path))
    given = dict(sheet.drop_nulls("corrected").select("text", "corrected").iter_rows())
    assert given == {text: TRUTH[text][0] for text in answered[1:]}

    # Corrections are typed in both columns, while one answer is changed in the app.
    other = {"体育": "美食", "美食": "财经", "财经": "体育"}
    free = sheet["corrected"].is_null().arg_true()[:3].to_list()
    wanted = {sheet["text"][at]: other[sheet["predicted"][at]] for at in free[:2]}
    sheet[free[0], "corrected"], sheet[free[1], "final_class"] = wanted.values()
    sheet[free[2], "corrected"] = "天气"
    sheet.sort("text").write_csv(path)
    (row,) = client.post("rows", filter={"words": answered[1], "month": "2025-03"})["rows"]
    wanted[answered[1]] = other[given[answered[1]]]
    client.post(
        "rows/label",
        rows={row["id"]: row["revision"]},
        classes=[client.classes()[wanted[answered[1]]]],
    )
    drop_and_read(page, path)
    expect(page.locator("#said")).to_contain_text("from its workbook: 2")
    expect(page.locator("#notice .warning")).to_contain_text(["天气", "changed here"])
    expect(page.locator(".month")).to_have_count(1)
    sheet = pl.read_csv(downloaded(page, "[id^=download-]", tmp_path))
    assert (
        dict(sheet.drop_nulls("corrected").select("text", "corrected").iter_rows())
        == given | wanted
    )


def test_a_class_is_one_in_every_month_and_the_trends_equal_the_workbooks(at, client, tmp_path):
    page = at("classes")
    page.fill("#name-1", "运动")
    page.fill("#parent-2", "生活")
    page.fill("#lines", "一级分类\t二级分类\t三级分类\n城市\t交通\t停车\n\t\t公交\n\t环境\t噪音")
    page.click("#submit-add_classes")
    expect(page.locator("#said")).to_contain_text(
        "城市 / 交通 / 停车, 城市 / 交通 / 公交, 城市 / 环境 / 噪音"
    )
    page.click("#step-data")
    expect(page.locator("#drop")).to_be_visible()
    pl.DataFrame({"text": ["跑步联赛", "甜点饺子"], "label": ["体育", "美食"]}).write_csv(
        tmp_path / "old.csv"
    )
    drop_and_read(page, tmp_path / "old.csv")
    expect(page.locator(".items li")).to_have_count(2)
    assert list(sizes(client)) == ["运动", "美食", "财经", "停车", "公交", "噪音"]

    # The model still gives a class that is emptied and deleted. January comes after March.
    with closing(Project(client.folder)) as project:
        project.run("UPDATE rows SET label = '[1]' WHERE label = '[3]'")
        project.run("UPDATE rows SET predicted = '[]' WHERE predicted = '[3]'")
    page.click("#step-classes")
    page.click("#delete-3")
    expect(page.locator("#name-3")).to_have_count(0)
    page.click("#step-use")
    expect(page.get_by_text("have changed since model 1")).to_be_visible()
    dated(samples.separable(30, seed=5)[0], "2025-01").write_csv(tmp_path / "later.csv")
    drop_and_read(page, tmp_path / "later.csv")
    expect(page.locator(".month strong")).to_have_text(["2025-03", "2025-01"])
    expect(page.locator("#unclassed-2")).to_be_hidden()
    page.click("#month-2 summary")
    page.click("#unclassed-2")
    expect(page.locator("#paging")).to_contain_text(f"of {client.file(2)['counts']['unclassed']}")

    january, march = (pl.read_csv(client.get(f"files/{file}/workbook")) for file in (4, 2))
    assert not january["final_class"].null_count()
    assert (
        january.filter(pl.col("reason").str.contains("deleted"))["review"].to_list() == [True] * 10
    )
    page.click("#step-improve")
    book = load_workbook(downloaded(page, "#download_trends", tmp_path))
    assert any("运动" in row for row in book.worksheets[0].values)
    page.goto(page.locator("#open_trends").evaluate("link => link.href"))
    table = [
        line.split("\t") for line in page.locator("table").last.locator("tr").all_inner_texts()
    ]
    assert table[0][1:3] == ["2025-01", "2025-03"] and {row[0] for row in table[1:3]} == {
        "运动",
        "生活/美食",
    }
    for name, *counts in table[1:3]:
        expected = [(each["final_class"] == name).sum() for each in (january, march)]
        assert [int(cell.split()[0]) for cell in counts[:2]] == expected
    expect(page.get_by_text("did not have the class 城市/交通/停车")).to_be_visible()


def test_training_says_what_is_true_and_disturbs_no_typing(at, client, cli, tmp_path):
    client.work_through(2, TRUTH)
    page = at("classes")
    page.fill("#name", "热线工单")
    page.fill("#rule_contains", "批量16")
    expect(page.locator("#rule-matches")).to_contain_text("Rows that match: 11")
    page.fill("#rule_contains", "不存在")
    expect(page.locator("#rule-matches")).to_contain_text("No row matches")
    page.click("#submit-add_rule")
    expect(page.locator("#rule_contains")).to_have_value("")
    page.fill("#lines", "天气")
    page.click("#submit-add_classes")
    page.fill("#catch-4", "90")
    page.click("#step-train")
    for said in ("No row matches this rule", "“天气” must be caught", "have changed since model 1"):
        expect(page.get_by_text(said)).to_be_visible()
    for is_ticked in (True, False):
        with page.expect_response(re.compile("settings$")):
            page.set_checked("#vectors", is_ticked)
        assert client.state()["vectors"] == ("auto" if is_ticked else None)
        if client.state()["encoder"]:
            with page.expect_response(re.compile("settings$")):
                page.set_checked("#cascade", is_ticked)
            expect(page.get_by_text("says how long")).to_be_visible(visible=is_ticked)
            assert client.state()["cascade"] == is_ticked
    page.select_option("#target", "0.99")
    page.click("#train")
    page.click("#step-classes")
    page.fill("#lines", "还没打完")
    expect(page.locator("#see_result")).to_be_visible()
    expect(page.locator("#lines")).to_be_focused()
    page.click("#see_result")
    expect(page.locator(".points > div").last).to_contain_text("nextLabel more rows first")
    expect(page.locator(".warning", has_text="matched no training text")).to_be_visible()
    expect(page.locator(".warning", has_text="天气 has too few rows")).to_be_visible()
    expect(page.get_by_text("have changed since")).to_have_count(0)
    expect(page.locator("#against")).to_contain_text("fitted without it")
    claimed = page.text_content("#against")
    page.click("#step-classes")
    expect(page.locator("#lines")).to_have_value("还没打完")
    assert (client.state()["name"], client.state()["target"]) == ("热线工单", [0.99, "user"])

    # The export repeats the comparison. There the column has the new model's answers.
    zipfile.ZipFile(io.BytesIO(client.get("labels"))).extractall(tmp_path)
    again = cli(*shlex.split((tmp_path / "comparison.txt").read_text("utf-8"))[1:], "--json").json[
        "against"
    ]
    assert f"{again['rows']} rows" in claimed
    assert all(f"{again[side]:.3f}" in claimed for side in ("old", "new"))


@pytest.mark.parametrize("locale", ["en-GB", "zh-CN"])
def test_no_screen_has_an_unfilled_word_or_an_option(at, client, locale):
    client.post("rules", contains="冠军")
    page = at("data", locale)
    loaded = {"label": "#choose", "train": "#choose", "rows": "#paging", "history": "#paging"}
    for step in ("data", "classes", "label", "train", "use", "improve", "rows", "history"):
        page.click(f"#step-{step}")
        expect(page.locator(f"#step-{step}[aria-current]")).to_be_visible()
        expect(page.locator(loaded.get(step, "main"))).to_be_visible()
        faults = r"\{\w+\}|--[a-z]|\b[a-z]+_[a-z]+\b|undefined"
        assert not re.findall(faults, page.text_content("main"), re.ASCII)


def test_a_language_models_labels_teach_and_never_show_on_random_rows(
    at, app, client, cli, tmp_path
):
    page, key = at("label"), "sk-never-stored"
    on_show(page)
    page.click("#machine summary")
    page.fill("#llm_url", "https://api.example.com/v1")
    expect(page.locator("#sent")).to_contain_text("will leave this computer")
    with standing_in() as server:
        for field, value in {"url": server.url, "model": "stand-in", "key": key}.items():
            page.fill(f"#llm_{field}", value)
        expect(page.locator("#sent")).to_contain_text(f"sent to {server.url}")
        page.click("#submit-send_texts")
        expect(page.locator("#said")).to_contain_text("tokens")
    assert {each["authorization"] for each in server.headers} == {f"Bearer {key}"}
    files = [app.log, *filter(lambda each: each.is_file(), client.folder.rglob("*"))]
    assert not [each for each in files if key.encode() in each.read_bytes()]
    expect(page.locator("#privacy")).to_contain_text(server.url)

    drawn = client.post("lists/0")["row"]
    assert drawn["is_random"] and drawn["text"] in server.texts and drawn["machine"] is None
    page.click("#asked #show_rows")
    expect(page.locator("#paging")).to_have_text("1–50 of 160")
    expect(page.locator(".tag.machine")).to_have_count(50)
    page.select_option("#filter-source", "")
    page.fill("#words", drawn["text"])
    expect(page.locator("#paging")).to_have_text("1–1 of 1")
    expect(page.locator(".rows .tag")).to_have_count(0)

    model = client.train()
    assert "stand-in" in model["points"][0][1][1]["en"]
    zipfile.ZipFile(io.BytesIO(client.get("labels", "zh"))).extractall(tmp_path)
    result = cli(
        *shlex.split((tmp_path / "command.txt").read_text("utf-8"))[1:], "--json", "--no-report"
    ).json
    assert (result["scores"]["accuracy"], result["rows"]) == (model["score"], 152)
    assert result["teacher"]["name"] == "stand-in"
    (tmp_path / "app.fenlei").write_bytes(client.get(f"models/{model['id']}/file"))
    by_command, by_app = (fenlei.load(tmp_path / f"{name}.fenlei") for name in ("model", "app"))
    assert by_command.classify(MONTH, top=3) == by_app.classify(MONTH, top=3)


def test_one_app_has_the_folder_and_its_death_is_noticed(visit, original, tmp_path):
    (projects := tmp_path / "projects").mkdir()
    projects.chmod(0o755)
    copy = copied(original, projects)
    (copied(original, projects) / DATABASE).write_bytes(b"not a database" * 100)
    with closing(sqlite3.connect(copied(original, projects) / DATABASE)) as db:
        db.execute("DROP TABLE rows")
    with running(["app", projects], tmp_path) as app:
        page = visit(app, "en-GB")
        expect(page.get_by_text("Its database is damaged")).to_have_count(2)
        second = subprocess.run(
            app.process.args,
            capture_output=True,
            text=True,
            env=os.environ | {"BROWSER": "true"},
            timeout=120,
        )
        assert second.returncode == 0 and f"already at {app.url} " in second.stdout + second.stderr
        assert projects.stat().st_mode & 0o777 == 0o755
        page.locator("li", has_text=f"in the folder “{copy.name}”").get_by_role("link").click()
        page.click("#step-train")
        page.click("#train")
        expect(page.locator("#cancel")).to_be_visible()
        app.process.send_signal(signal.SIGKILL)
        expect(page.locator("#offline")).to_contain_text("not running")
    with running(["app", projects], tmp_path, port=app.port):
        expect(page.locator("#offline")).to_be_hidden()
        expect(page.get_by_text("closed during the last training")).to_be_visible()
