"""The page, in real Chromium."""

import re
import shutil

import polars as pl
import pytest
from openpyxl import Workbook, load_workbook
from playwright.sync_api import expect
from samples import TICKETS, TOPICS, multilabel, separable, workbook
from servers import downloaded, drop

import fenlei
from fenlei.inference.answers import REASONS

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_typed_text_shows_its_label_and_deciding_words(visit, server, tickets_model):
    text = f"😀𠮷{MARKUP}裙子太大了，我要退货退款"
    (record,) = fenlei.load(tickets_model).classify([text], explain=True)
    page = visit(server, "en-GB")
    page.get_by_label("Try a text").fill(text)
    expect(page.locator("#label")).to_have_text(record["predicted"])
    shown = float(page.inner_text("#confidence").strip(">%"))
    assert shown == pytest.approx(100 * record["confidence"], abs=0.1)
    phrases = sorted(record["explanation"], key=lambda phrase: phrase["start"])
    assert phrases and page.locator("mark").all_inner_texts() == [p["text"] for p in phrases]
    assert page.inner_text("#marked") == text
    assert not page.locator("img").count()

    page.fill("#text", "Ωμέγα ψυχή ξένος")
    expect(page.locator("#review")).to_have_text("Please review: unlike the training texts.")
    page.get_by_role("button", name="中文").click()
    expect(page.locator("#review")).to_have_text("请人工复核：与训练文本差别较大。")


def test_every_reason_has_chinese_words(visit, server):
    script = "async (keys) => { const { say } = await import('/page/words.js'); "
    words = visit(server, "zh-CN").evaluate(
        f"{script} return keys.map((k) => say(k)) }}", REASONS[1:]
    )
    assert len(words) == len(REASONS) - 1 and not re.search("[a-z]", "".join(words))


def test_a_dropped_workbook_comes_back_with_rows_to_review_marked(visit, server, tmp_path):
    book = Workbook()
    parcels = pl.read_csv(TICKETS).filter(pl.col("类别") == "物流配送")["内容"].to_list()
    for sheet, column in ((book.active, "留言"), (book.create_sheet("二月"), "客户原话")):
        sheet.append(["编号", column, MARKUP])
        for number, text in enumerate([*parcels, "Ωμέγα ψυχή ξένος"]):
            sheet.append([number, text, None])
    book.save(source := tmp_path / "新工单.xlsx")

    page = visit(server, "zh-CN")
    expect(page.locator("#drop")).to_be_visible()
    drop(page, source, TICKETS)
    expect(page.locator("#columns th input:checked").last).to_have_value("客户原话")
    assert MARKUP in page.inner_text("#columns")
    path = downloaded(page, "#run", tmp_path)

    assert path.name == "新工单-已标注.xlsx"
    assert load_workbook(path).active["D2"].value == "物流配送"
    header, *rows = load_workbook(path)["二月"].rows
    assert [cell.value for cell in header[3:6]] == ["预测类别", "置信度", "需复核"]
    assert (len(rows), rows[0][3].value, rows[-1][5].value) == (41, "物流配送", True)
    flagged = [row[5].value for row in rows]
    assert flagged == [row[3].fill.fill_type is not None for row in rows]
    expect(page.locator("#counts")).to_contain_text(
        f"已标注 82 行，其中 {2 * sum(flagged)} 行需要复核"
    )
    expect(page.locator("#notes")).to_contain_text("类别比例与训练时不同")
    expect(page.locator("#run")).to_be_focused()
    page.get_by_label("二月").uncheck()
    expect(page.locator("#result")).to_be_hidden()
    assert load_workbook(downloaded(page, "#run", tmp_path))["二月"].max_column == 3
    page.get_by_role("button", name="tickets.csv").click()
    expect(page.locator("#columns input:checked")).to_have_value("内容")
    page.get_by_role("button", name="English").click()
    page.reload()
    expect(page.get_by_label("Try a text")).to_be_visible()


def test_the_encoding_and_the_column_can_be_chosen(visit, server, tmp_path):
    texts = pl.read_csv(TICKETS)["内容"]
    source = tmp_path / "two.csv"
    source.write_bytes(
        pl.DataFrame([texts, texts.reverse().alias("")])
        .write_csv(include_header=False)
        .encode("gbk")
    )
    page = visit(server, "en-GB")
    expect(page.locator("#drop")).to_be_visible()
    page.set_input_files("#file", source)
    page.select_option("#encoding", "utf-8")
    expect(page.locator("#file-problem")).to_contain_text("encoding is unclear")
    page.select_option("#encoding", "gb18030")
    expect(page.locator("#columns input")).to_have_count(2)
    expect(page.locator("#run")).to_be_disabled()
    expect(page.get_by_text("No column clearly holds the text")).to_be_visible()
    page.locator("#columns input").last.check()
    page.select_option("#format", "csv")
    served = server.http.post("/predict", json={"texts": texts.reverse().to_list()}).json()
    predicted = pl.read_csv(downloaded(page, "#run", tmp_path))["predicted"].to_list()
    assert predicted == [each["predicted"] for each in served["predictions"]]


def test_lines_with_commas_stay_whole_texts(visit, server, tmp_path):
    lines = ["快递到哪了, 请回复", "我要退货, 请回复", "发票怎么开, 谢谢", "无法登录, 谢谢"]
    (tmp_path / "lines.txt").write_text("\n".join(lines), "utf-8")
    page = visit(server, "en-GB")
    expect(page.locator("#drop")).to_be_visible()
    page.set_input_files("#file", tmp_path / "lines.txt")
    page.select_option("#format", "csv")
    assert pl.read_csv(downloaded(page, "#run", tmp_path))["text"].to_list() == lines


def test_the_page_asks_for_the_key_and_shows_labels_as_text(visit, start_server, tmp_path):
    topics = {MARKUP: TOPICS["体育"], "<b>食</b>": TOPICS["美食"]}
    fenlei.Classifier("linear").fit(*separable(topics=topics)).save(tmp_path / "m.fenlei")
    page = visit(start_server(tmp_path / "m.fenlei", key="open-sesame"), "en-GB")
    page.fill("#key", "wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#page-problem")).to_have_text("The key is wrong.")
    page.fill("#key", "open-sesame")
    page.keyboard.press("Enter")
    page.fill("#text", "足球比赛冠军")
    expect(page.locator("#label")).to_have_text(MARKUP)
    assert "<b>食</b>" in page.inner_text("#guesses")
    page.evaluate("import('/page/shared.js').then(({ session }) => { session.key = 'old' })")
    page.fill("#text", "火锅")
    expect(page.locator("#answer")).to_be_hidden()
    expect(page.locator("#key")).to_be_focused()
    assert not page.locator("img").count()


def test_several_labels_and_many_classes_on_a_phone(visit, start_server, tmp_path):
    texts, labels = multilabel(300)
    labels = [[*own, f"refund_not_showing_up_{at % 14}"] for at, own in enumerate(labels)]
    texts = [f"{text} {'bcdfghjklmnpqr'[at % 14] * 5}" for at, text in enumerate(texts)]
    fenlei.Classifier("linear").fit(texts, labels).save(tmp_path / "m.fenlei")
    (tmp_path / "in.txt").write_text("\n".join(texts), "utf-8")
    page = visit(start_server(tmp_path / "m.fenlei"), "en-GB")
    page.set_viewport_size({"width": 390, "height": 800})
    page.fill("#text", texts[0])
    expect(page.locator("#label")).to_have_text(re.compile(r"%\), .*%\)$"))
    drop(page, tmp_path / "in.txt")
    downloaded(page, "#run", tmp_path)
    expect(page.locator("#more-classes")).to_contain_text("5 more classes")
    heights = [
        each.bounding_box()["height"] for each in page.locator("#mix li > :first-child").all()
    ]
    assert max(heights) < 30 and page.evaluate("document.body.scrollWidth") <= 390


def test_rows_with_no_text_do_not_count_as_labelled(visit, server, tmp_path):
    (tmp_path / "a.csv").write_text("编号,内容\n" + "".join(f"{n},\n" for n in range(20)), "utf-8")
    page = visit(server, "en-GB")
    expect(page.locator("#drop")).to_be_visible()
    drop(page, tmp_path / "a.csv")
    downloaded(page, "#run", tmp_path)
    expect(page.locator("#counts")).to_contain_text("Rows labelled: 0.")
    expect(page.locator("#notes")).to_contain_text("20 of the 20 rows got no label, because")


def test_sheets_that_differ_go_into_one_csv_and_every_note_is_shown(visit, server, tmp_path):
    texts = pl.read_csv(TICKETS)["内容"].to_list()
    sheets = {
        f"第{n}周": [["件数", ["内容", "留言"][n % 2]], *enumerate(texts[n : n + 4]), [6, "合计"]]
        for n in range(60)
    }
    page = visit(server, "en-GB")
    expect(page.locator("#drop")).to_be_visible()
    (source := tmp_path / "a.xlsx").write_bytes(workbook(sheets))
    drop(page, source)
    page.select_option("#format", "csv")
    frame = pl.read_csv(downloaded(page, "#run", tmp_path)).drop_nulls("predicted")
    assert frame["sheet"].to_list() == [title for title in sheets for _ in range(4)]
    expect(page.locator("#notes p", has_text="a row of totals")).to_have_count(60)
    assert "not read" not in page.inner_text("#notes")


def test_the_page_follows_a_swapped_model(visit, start_server, tickets_model, tmp_path):
    served = start_server(shutil.copy(tickets_model, tmp_path / "m.fenlei"))

    def swap(write):
        old = served.http.get("/model").json()["checksum"]
        write(tmp_path / "m.fenlei")
        served.wait_for(lambda: served.http.get("/model").json()["checksum"] != old)

    page = visit(served, "en-GB")
    expect(page.locator("#about")).to_contain_text("from 200 texts")
    drop(page, TICKETS)
    downloaded(page, "#run", tmp_path)
    swap(fenlei.Classifier("linear").fit(*separable(60)).save)
    page.fill("#text", "足球比赛冠军")
    expect(page.locator("#label")).to_have_text("体育")
    assert "from 60 texts" in page.inner_text("#about") and page.is_visible("#old-model")

    swap(lambda path: shutil.copy(tickets_model, path))
    downloaded(page, "#run", tmp_path)
    expect(page.locator("#about")).to_contain_text("from 200 texts")
    expect(page.locator("#label")).not_to_have_text("体育")
    expect(page.locator("#old-model")).to_be_hidden()


def test_long_names_stay_on_a_phones_screen(visit, start_server, tmp_path):
    names = ["balance_not_updated_after_cheque_or_cash_deposit" * 2, "城市管理与市容环境卫生" * 4]
    texts, labels = separable(topics=dict(zip(names, TOPICS.values(), strict=False)))
    fenlei.Classifier("linear").fit(texts, labels).save(tmp_path / "m.fenlei")
    rows = [["text", names[0]], *([text, at] for at, text in enumerate(texts))]
    sheets = {"W" * 31: rows, "二月" * 15: rows, "M" * 31: [["封面"]]}
    (source := tmp_path / f"{'hotline_export_2026' * 5}.xlsx").write_bytes(workbook(sheets))
    served = start_server(tmp_path / "m.fenlei")
    for locale in ("en-GB", "zh-CN"):
        page = visit(served, locale)
        page.set_viewport_size({"width": 390, "height": 800})
        page.fill("#text", texts[labels.index(names[0])])
        expect(page.locator("#label")).to_have_text(names[0])
        drop(page, source, source)
        downloaded(page, "#run", tmp_path)
        expect(page.locator("#notes")).to_contain_text(source.name)
        outside = """parts => parts.filter(part => !part.closest(".grid") && (
            part.getBoundingClientRect().right > 378 || part.scrollWidth > 378)).map(p => p.id)"""
        assert page.eval_on_selector_all("main *", outside) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
