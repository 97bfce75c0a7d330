"""Around the labelling: suggested classes, colleagues' sheets, departments and the report."""

import io
import itertools
import json
import zipfile
from collections import Counter
from contextlib import closing

import polars as pl
import pytest
import samples
from openpyxl import load_workbook
from stand_in_llm import standing_in

from fenlei.app import history, votes
from fenlei.app.exports import Snapshot
from fenlei.app.files import add_rows
from fenlei.app.store import HANDED_OUT, Project, normalised
from fenlei.app.training import train_model
from fenlei.app.trends import trends_report

TEXTS, LABELS = samples.separable(150)
NAMES = list(samples.TOPICS)


@pytest.fixture
def project(app, client):
    with closing(Project(app.projects / client.id)) as opened:
        opened.set("suggested_at", 10**9)  # No test here waits for suggestions.
        yield opened


def fetched(client, path, **query):
    response = client.http.get(f"/api/{client.id}/{path}", params={"lang": "zh", **query})
    assert response.status_code == 200, response.text
    return response.content


def started(project):
    """With unlabelled rows, and without the cost of a job to read them."""
    file = project.insert("files", name="rows.csv", is_month=False, reading={})
    lots = [at * 37 % len(TEXTS) for at in range(len(TEXTS))]
    project.insert_columns(
        "rows", file=[file] * len(TEXTS), text=TEXTS, normalised=normalised(TEXTS), lot=lots
    )
    return file


def table(content):
    head, *rows = load_workbook(io.BytesIO(content)).active.values
    return [dict(zip(head, row, strict=True)) for row in rows]


def filled(content, label_of):
    book, saved = load_workbook(io.BytesIO(content)), io.BytesIO()
    head, *rows = book.active.rows
    text, corrected = map([cell.value for cell in head].index, ("文本", "更正"))
    for row in rows:
        row[corrected].value = label_of(row[text].value)
    book.save(saved)
    return saved.getvalue()


def test_topics_are_named_merged_and_kept_as_one_action(client, project):
    fumes = [
        f"阳光小区楼下烧烤店油烟扰民{end}" for end in ("严重", "多日", "请处理", "没人管", "难忍")
    ]
    file = started(project)
    project.insert_columns("rows", file=[file] * len(fumes), text=fumes, normalised=fumes)
    with standing_in() as llm:
        llm.first('{"name": "甲", "description": "说明"}')
        project.set("llm", {"url": llm.url, "model": "stand-in", "rows": 1})
        client.post("topics", count=3, named=True)
        found = client.finished("discover")["discovery"]
    assert len(llm.texts) == 3 and found["topics"][0]["name"] == "甲"
    assert sum(each["size"] for each in found["topics"]) == len(TEXTS + fumes)
    assert any(each["typical"][0] in fumes for each in found["recurring"])
    kept = [{"name": name, "description": words} for name, words in ("甲a", "乙b", "甲c")]
    done = client.post("topics/keep", kept=kept)
    state = client.state()
    assert {c["name"]: c["description"] for c in state["classes"]} == {"甲": "a; c", "乙": "b"}
    assert state["discovery"] == found | {"topics": []}
    client.post(f"undo/{done['action']}")
    assert not client.classes()


def test_colleagues_sheets_are_votes(client, project):
    started(project)
    client.post("classes", lines=NAMES)
    with zipfile.ZipFile(io.BytesIO(fetched(client, "sheets", names="张，../李", rows=10))) as both:
        assert sorted(both.namelist()) == ["1-张.xlsx", "2-___李.xlsx"]
        sheets = list(map(both.read, sorted(both.namelist())))
    one, other = ({row["文本"] for row in table(each)} for each in sheets)
    assert (len(one), len(other), len(one & other)) == (10, 10, 3)
    tied, actions = min(one & other), []
    for sheet, odd in zip(sheets, (NAMES[0], NAMES[1]), strict=True):
        labels = dict.fromkeys(TEXTS, NAMES[0]) | {tied: odd}
        client.add(filled(sheet, labels.get), "the same name.xlsx")
        actions.append(client.state()["jobs"]["read"]["outcome"]["action"])
    data, found = Snapshot.of(project).dataset(), client.post("sheets/summary")
    assert set(data.texts) == (one | other) - {tied} and len(client.state()["files"]) == 1
    drawn = {row["文本"] for each in sheets for row in table(each) if row["抽查"]}
    scored = itertools.compress(data.texts, data.sampling_weights or itertools.repeat(1))
    assert drawn and set(scored) == drawn - {tied}
    assert found["people"] == [{"name": "张", "count": 10}, {"name": "../李", "count": 10}]
    assert "张 67%" in found["notes"][0]["en"]
    assert client.post("rows", filter={"source": "colleague"})["total"] == len(data)
    (dispute,) = found["disputes"]
    assert (dispute["text"], dispute["is_tied"]) == (tied, True)

    given = {"rows": {dispute["id"]: dispute["revision"]}, "classes": [client.classes()[NAMES[2]]]}
    settled = client.post("sheets/settle", **given)
    assert not client.post("sheets/summary")["disputes"]
    client.post(f"undo/{actions[0]}")
    data = Snapshot.of(project).dataset()
    assert set(data.texts) == other and data.labels[data.texts.index(tied)] == NAMES[2]
    client.post(f"undo/{settled['action']}")
    data = Snapshot.of(project).dataset()
    assert data.labels[data.texts.index(tied)] == NAMES[1]


def test_a_tick_in_a_colleagues_sheet_confirms_its_suggestion(client, project):
    started(project)
    client.post("classes", lines=[f"{name}\t{' '.join(samples.TOPICS[name])}" for name in NAMES])
    with zipfile.ZipFile(io.BytesIO(fetched(client, "sheets", names="张三 李四", rows=10))) as both:
        sheet = both.read("2-李四.xlsx")
    suggested = {row["文本"]: row["建议类别"] for row in table(sheet) if row["建议类别"]}
    client.add(filled(sheet, lambda text: "√"), "back.xlsx")
    data = Snapshot.of(project).dataset()
    assert suggested and dict(zip(data.texts, data.labels, strict=True)) == suggested


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_the_majority_stands_whatever_is_undone_first(tmp_path, order):
    with closing(Project(tmp_path, "votes")) as project:
        with project.changing_classes() as classes:
            classes.add_lines(NAMES)
        row = project.insert("rows", file=1, text="a", normalised="a")
        project.insert("queue", list=HANDED_OUT, row=row, turn=0)
        given = dict(enumerate([1, 1, 2, 3]))
        actions = [history.vote(project, {row: f"[{id}]"}, f"{by}", "") for by, id in given.items()]
        for by in order:
            (first, most), *others = Counter(given.values()).most_common()
            is_tied = others and others[0][1] == most
            assert project.entry("rows", row)["label"] == (None if is_tied else json.dumps([first]))
            history.undo(project, actions[by])
            del given[by]
        assert project.entry("rows", row)["label"] is None and not votes.ballots(project)


def test_departments_and_channels_reach_the_workbook_and_the_report(client, project, tmp_path):
    channels = [("电话", "网站")[at % 2] for at in range(len(TEXTS))]
    rows = pl.DataFrame({"渠道": channels, "内容": TEXTS, "类别": LABELS})
    query = {"name": "rows.csv", "is_month": False}
    path = f"/api/{client.id}/files"
    file = client.http.post(path, params=query, content=rows.write_csv().encode()).json()
    client.post(f"files/{file}/look")
    columns = {"text": ["渠道", "内容"], "label": ["类别"], "group": []}
    add_rows(project, tmp_path, file, {"sheets": {"": columns}, "encoding": None}, None)
    assert Snapshot.of(project).dataset().categories == ["电话", "网站"]
    offices = {name: f"{name}局" for name in NAMES}
    client.post("classes", lines=["类别\t承办部门", *map("\t".join, offices.items())])
    train_model(project, tmp_path)
    ids = client.classes()
    wrong = client.post(f"classes/{ids[NAMES[0]]}", fields={"承办部门": "错"})
    client.post(f"undo/{wrong['action']}")
    client.post(f"classes/{ids[NAMES[1]]}", fields={"承办部门": "新局"})
    offices[NAMES[1]] = "新局"
    districts = ["东城区"] * 10 + ["西城区"] * 30
    month = {"渠道": channels[:40], "内容": samples.separable(40, seed=1)[0], "区县": districts}
    file = client.add(month, "2025-03.csv", True)
    first = client.post("rows", filter={"file": file})["rows"][0]
    other = next(id for id in ids.values() if [id] != first["classes"])
    client.post("rows/label", rows={first["id"]: first["revision"]}, classes=[other])

    sheet = pl.read_csv(fetched(client, f"files/{file}/workbook"))
    assert sheet["承办部门"].to_list() == [offices[name] for name in sheet["最终类别"]]
    ticked = sheet.with_columns(pl.col("更正").fill_null("对")).write_csv().encode()
    client.add(ticked, "ticked.csv", True)
    assert client.post("rows", filter={"file": file})["labelled"] == len(sheet)
    assert client.state()["month_columns"] == ["渠道", "区县"]
    reports = {
        "区县": io.BytesIO(fetched(client, "trends/workbook", by="区县")),
        "承办部门": trends_report(project, tmp_path, "xlsx", "zh", "承办部门"),
    }
    for by, report in reports.items():
        book = load_workbook(report)
        lines = [set(row) for each in book for row in each.values]
        for part, count in Counter(sheet[by]).items():
            assert any({part, count} <= line for line in lines)
