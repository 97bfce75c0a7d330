import gzip
import io
import json
from pathlib import Path

import excel_rules
import polars as pl
import pytest
from openpyxl import load_workbook
from samples import TICKETS, workbook

TEXTS = pl.read_csv(TICKETS)["内容"].to_list()[:40]


def post(server, route, content, **options):
    response = server.http.post(route, content=content, params=options)
    assert not (response.content.startswith(b"PK") and excel_rules.faults(response.content))
    return response


def test_a_labelled_upload_equals_the_command_lines(server, cli, tickets_model, tmp_path):
    ran = cli("predict", tickets_model, TICKETS, "-o", "out.csv", "--json").json
    response = post(server, "/label", TICKETS.read_bytes(), name="工单.csv", format="csv")
    assert response.content == (tmp_path / "out.csv").read_bytes()
    summary = json.loads(response.headers["Fenlei-Summary"])
    assert (summary["rows"], summary["review"]) == (200, ran["review"])
    assert dict(summary["labels"]) == ran["labels"]


def test_each_sheet_can_be_chosen(server):
    rows = [["编号", "内容"], *enumerate(TEXTS)]
    content = workbook({"一月": rows, "二月": rows[:31]})
    preview = post(server, "/columns", content, name="a.xlsx").json()
    assert (preview["sheets"], preview["sheet"]) == (["一月", "二月"], "一月")
    assert preview["text"] == ["内容"]
    assert preview["columns"][1] == {"name": "内容", "examples": TEXTS[:3]}

    unclear = post(server, "/label", content, name="a.xlsx")
    assert (unclear.status_code, unclear.json()["ask"]) == (422, "sheet")
    assert unclear.json()["detail"].startswith("a.xlsx has several sheets")
    book = load_workbook(io.BytesIO(post(server, "/label", content, sheet="二月").content))
    assert (book["一月"]["C1"].value, book["二月"]["C1"].value) == (None, "predicted")


def test_an_encoding_is_found_or_asked_for(server):
    content = "\n".join(TEXTS).encode("gbk")
    preview = post(server, "/columns", gzip.compress(content), name="a.txt.gz").json()
    assert (preview["encoding"], preview["columns"][0]["examples"]) == ("gb18030", TEXTS[:3])
    assert post(server, "/columns", content, encoding="utf-8").json()["ask"] == "encoding"


def test_an_unclear_column_is_asked_for_without_quoting_cells(server):
    content = pl.DataFrame({"甲": TEXTS, "乙": TEXTS[::-1]}).write_csv()
    assert post(server, "/columns", content, name="a.csv").json()["text"] == []
    response = post(server, "/label", content, name="a.csv")
    assert response.json()["ask"] == "text"
    assert TEXTS[0][:6] not in response.json()["detail"]
    assert post(server, "/label", content, name="a.csv", text=["甲", "乙"]).status_code == 200


@pytest.mark.parametrize("content", [b"", b"text\n", b"PK\x03\x04 cut off", b"PAR1\0"])
def test_an_unreadable_file_gets_422_under_its_own_name(server, content):
    for route in ("/columns", "/label"):
        response = post(server, route, content, name="mine.csv")
        assert response.status_code == 422
        assert response.json()["detail"].startswith("mine.csv")


def test_no_option_names_a_local_file(server, tmp_path):
    local = tmp_path / "local.txt"
    local.write_text("private")
    response = post(server, "/label", "退货退款", name=f"{local}\r\nX: y", format="jsonl")
    assert json.loads(response.content)["text"] == "退货退款"
    assert "X" not in response.headers and local.read_text() == "private"
    assert post(server, "/label", "a", label_names=str(local)).status_code == 422


def test_uploads_are_not_kept_nor_logged(server):
    assert post(server, "/label", TICKETS.read_bytes(), name="a.csv").status_code == 200
    assert post(server, "/label", TICKETS.read_bytes(), text="missing").status_code == 422
    server.wait_for(lambda: not any(server.temporary.iterdir()))
    assert len(server.log.read_text("utf-8").splitlines()) == 1


def test_the_summary_counts_blank_rows_and_the_notes_that_do_not_fit(server):
    rows = [["编号", "内容"], *enumerate(TEXTS[:3]), [3, None], [6, "合计"]]
    content = workbook({f"第{n}周": rows for n in range(90)})
    header = post(server, "/label", content, sheet="all").headers["Fenlei-Summary"]
    summary = json.loads(header)
    assert (summary["rows"], summary["blank"]) == (360, 90) and len(header) < 13_000
    assert 5 < len(summary["notes"]) < 90 < len(summary["notes"]) + summary["more_notes"]


def test_an_xls_workbook_says_what_it_lost(server):
    content = (Path(__file__).parents[1] / "io" / "merged.xls").read_bytes()
    response = post(server, "/label", content, name="旧.xls")
    assert (
        "旧.xls is not an xlsx file"
        in json.loads(response.headers["Fenlei-Summary"])["notes"][0]["en"]
    )
    assert load_workbook(io.BytesIO(response.content)).active.merged_cells.ranges


@pytest.mark.parametrize("route", ["/columns", "/label"])
def test_a_file_inside_a_form_is_refused_with_the_fix(server, route):
    response = server.http.post(route, files={"file": TICKETS.read_bytes()})
    assert response.status_code == 422 and "--data-binary" in response.json()["detail"]
