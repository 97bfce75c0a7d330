"""The page, in real Chromium."""

import re

import polars as pl
import pytest
from openpyxl import Workbook, load_workbook
from playwright.sync_api import expect
from samples import TICKETS, TOPICS, separable

import fenlei
from fenlei.inference.answers import REASONS

PATIENCE_MS = 60_000
MARKUP = "<img src=x onerror=alert(1)>"
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def visit(browser):
    """Open a server's page. It must raise no script error, and ask no other server for anything."""
    faults, pages = [], []
    expect.set_options(timeout=PATIENCE_MS)

    def open_page(server, locale):
        page = browser.new_page(locale=locale)
        pages.append(page)
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: server.url in sent.url or faults.append(sent.url))
        page.goto(server.url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults


def download(page, folder):
    with page.expect_download() as event:
        page.click("#run")
    path = folder / event.value.suggested_filename
    event.value.save_as(path)
    return path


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
    for sheet in (book.active, book.create_sheet("二月")):
        sheet.append(["编号", "留言", MARKUP])
        for number, text in enumerate([*parcels, "Ωμέγα ψυχή ξένος"]):
            sheet.append([number, text, None])
    book.save(tmp_path / "in.xlsx")

    page = visit(server, "zh-CN")
    expect(page.locator("#drop")).to_be_visible()
    page.evaluate(DROP, ["新工单.xlsx", list((tmp_path / "in.xlsx").read_bytes())])
    page.get_by_label("工作表").select_option("二月")
    expect(page.locator("#columns input:checked")).to_have_value("留言")
    assert MARKUP in page.inner_text("#columns")
    path = download(page, tmp_path)

    assert path.name == "新工单-已标注.xlsx"
    header, *rows = load_workbook(path)["二月"].rows
    assert [cell.value for cell in header[3:6]] == ["预测类别", "置信度", "需复核"]
    assert (len(rows), rows[0][3].value, rows[-1][5].value) == (41, "物流配送", True)
    flagged = [row[5].value for row in rows]
    assert flagged == [row[3].fill.fill_type is not None for row in rows]
    expect(page.locator("#counts")).to_contain_text(f"已标注 41 行，其中 {sum(flagged)} 行需要复核")
    expect(page.locator("#notes")).to_contain_text("类别比例与训练时不同")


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
    page.locator("#columns input").last.check()
    page.select_option("#format", "csv")
    served = server.http.post("/predict", json={"texts": texts.reverse().to_list()}).json()
    predicted = pl.read_csv(download(page, tmp_path))["predicted"].to_list()
    assert predicted == [each["predicted"] for each in served["predictions"]]


def test_lines_with_commas_stay_whole_texts(visit, server, tmp_path):
    lines = ["快递到哪了, 请回复", "我要退货, 请回复", "发票怎么开, 谢谢", "无法登录, 谢谢"]
    (tmp_path / "lines.txt").write_text("\n".join(lines), "utf-8")
    page = visit(server, "en-GB")
    expect(page.locator("#drop")).to_be_visible()
    page.set_input_files("#file", tmp_path / "lines.txt")
    page.select_option("#format", "csv")
    assert pl.read_csv(download(page, tmp_path))["text"].to_list() == lines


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
    assert not page.locator("img").count()
