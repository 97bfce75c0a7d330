"""Both journeys, in real Chromium: from no labels in Chinese, and from a labelled workbook."""

import re

import polars as pl
import samples
from openpyxl import load_workbook
from playwright.sync_api import expect
from servers import downloaded, drop

import fenlei

MARKUP = "<img src=x onerror=alert(1)>"


def answer_by_keyboard(page, truth, most):
    """Number keys and typed names in turn. Returns how many texts were answered."""
    numbers = {name: str(at) for at, name in enumerate(truth.pop(None), 1)}
    for done in range(most):
        page.wait_for_selector("#choose:focus:visible, .fine:not(#working):visible")
        if not page.is_visible("#choose"):
            return done
        label = truth[page.text_content("#text")]
        page.evaluate("document.getElementById('saved').textContent = ''")
        if done % 2:
            page.keyboard.press(numbers[label])
        else:
            page.keyboard.insert_text(label)
            page.keyboard.press("Enter")
        expect(page.locator("#saved")).to_contain_text(label)
    return most


def test_from_no_labels_to_a_months_workbook(visit, app, tmp_path):
    (texts, labels), (month, answers) = samples.noisy(300), samples.noisy(24, seed=1)
    texts[0] += MARKUP
    truth = dict(zip(texts + month, labels + answers, strict=True))
    pl.DataFrame({"内容": texts}).write_csv(source := tmp_path / f"{MARKUP}.csv")
    page = visit(app, "zh-CN")
    expect(page.locator("#drop")).to_be_visible()
    drop(page, source)
    expect(page.locator("#read_file")).to_be_focused()
    page.keyboard.press("Enter")
    page.click("#to_classes")
    expect(page.locator("#lines")).to_be_focused()
    page.keyboard.insert_text("体育\t足球 比赛\n美食\t火锅\n财经\t股票")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.click("#to_label")

    # While an input method composes, its digits and its Enter are not answers.
    expect(page.locator("#choose")).to_be_focused()
    first, browser = page.text_content("#text"), page.context.new_cdp_session(page)
    browser.send("Input.imeSetComposition", {"text": "1", "selectionStart": 1, "selectionEnd": 1})
    page.dispatch_event("#choose", "keydown", {"key": "Enter", "isComposing": True})
    browser.send("Input.insertText", {"text": "财"})
    expect(page.locator(".options .active")).to_have_text("财经")
    assert page.text_content("#text") == first
    page.keyboard.press("Enter")
    expect(page.locator("#saved")).to_have_text("已保存：财经")
    page.reload()
    expect(page.locator("#choose")).to_be_focused()
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#text")).to_have_text(first)

    answer_by_keyboard(page, truth | {None: samples.TOPICS}, 60)
    page.click("#colleagues summary")
    page.fill("#colleague_names", "小张")
    assert downloaded(page, "#submit-download_sheets", tmp_path).suffix == ".xlsx"
    page.fill("#search_words", "IMG")
    page.keyboard.press("Enter")
    expect(page.locator("#matches td").nth(1)).to_contain_text(MARKUP)
    page.check("#tick_page")
    page.select_option("#give_class", label="美食")
    page.click("#label_ticked")
    expect(page.locator("#matches .tag.person")).to_have_text("美食")
    page.click("#step-label")
    expect(page.locator("#curve circle")).to_have_count(3)
    page.click("#to_train")
    page.click("#train")
    # How many of the rows were random depends on how soon the suggestions came.
    expect(page.locator("#headline")).to_contain_text(re.compile("大约能分对|行太少"))
    page.click("#to_use")

    rows = [["编号", "留言"], *enumerate(month)]
    sheets = {"上旬": rows[:13], "下旬": [["序号", "来电内容"], *rows[13:]]}
    (source := tmp_path / "二月.xlsx").write_bytes(samples.workbook(sheets))
    drop(page, source)
    page.click("#read_file")
    page.fill("input.when", "2025年2月")
    page.keyboard.press("Enter")
    expect(page.locator(".month strong")).to_have_text("2025-02")
    page.click("[id^=review-]")
    reviewed = answer_by_keyboard(page, truth | {None: samples.TOPICS}, 24)
    path = downloaded(page, "#download_workbook", tmp_path)
    sheets = [list(load_workbook(path)[title].values) for title in ("上旬", "下旬")]
    assert path.name == "二月-已标注.xlsx" and {each[0][-1] for each in sheets} == {"最终类别"}
    rows = [row for each in sheets for row in each[1:]]
    assert [row[1] for row in rows] == month and all(row[-1] == (row[6] or row[2]) for row in rows)
    assert len(fenlei.read(path, sheet="上旬")) == sum(bool(row[6]) for row in sheets[0][1:])
    assert sum(bool(row[6]) for row in rows) == reviewed > 0 and not page.locator("img").count()


def test_from_a_labelled_workbook_to_a_better_model(visit, app, tmp_path):
    texts, labels = samples.separable(120)
    wrong = {texts[0]: "财经"}
    rows = [(text, wrong.get(text, label)) for text, label in zip(texts, labels, strict=True)]
    source = tmp_path / "reports.xlsx"
    source.write_bytes(samples.workbook({"data": [("report", "class"), *rows]}))
    page = visit(app, "en-GB")
    page.set_input_files("#file", source)
    expect(page.get_by_label("class: Class")).to_be_checked()
    page.click("#read_file")
    page.click("#to_classes")
    page.fill("#catch-1", "90")
    page.click("#to_train")
    page.click("#train")
    page.click("#cancel")
    page.click("#train")
    expect(page.locator("#headline")).to_contain_text("should get about 99 right")
    report = app.http.get(page.get_attribute("#open_report", "href"))
    assert "should get about 99 right" in report.text
    expect(page.locator("#text")).to_have_text(texts[0])
    page.get_by_role("option", name="体育").click()
    expect(page.locator("#saved")).to_have_text("Saved: 体育")

    # A new topic arrives, which the model cannot know.
    topics = samples.TOPICS | {"天气": ["下雨", "台风", "降温", "晴朗", "雾霾", "暴雪"]}
    month, answers = samples.separable(80, 1, topics)
    pl.DataFrame({"report": month}).write_csv(tmp_path / "march.csv")
    page.click("#step-classes")
    page.fill("#lines", "天气")
    page.click("#submit-add_classes")
    expect(page.locator("#name-4")).to_have_value("天气")
    page.click("#step-use")
    expect(page.get_by_text("Label a new file")).to_be_visible()
    page.set_input_files("#file", tmp_path / "march.csv")
    page.click("#read_file")
    page.click("[id^=review-]")
    names = list(dict.fromkeys(label for _, label in rows))
    answer_by_keyboard(page, dict(zip(month, answers, strict=True)) | {None: [*names, "天气"]}, 80)
    page.click("#to_improve")
    page.click("#train")
    expect(page.locator("#against")).to_contain_text("better")
    page.click("#use_new")
    expect(page.locator("#use-1")).to_be_visible()
    assert "天气" in fenlei.load(downloaded(page, "#model-2", tmp_path)).classes_
    assert downloaded(page, "#download_labels", tmp_path).name == "reports.zip"
    assert "march" in app.http.get(page.get_attribute("#open_trends", "href")).text
    page.click("#use-1")
    expect(page.locator("#use-2")).to_be_visible()
    page.click(".home")
    page.get_by_role("listitem").filter(has_text="reports").get_by_role("button").click()
    expect(page.get_by_role("link", name="reports")).to_have_count(0)


def test_the_example_and_a_file_that_cannot_be_read(visit, app, tmp_path):
    page = visit(app, "en-GB")
    page.click("#try_example")
    page.click("#read_file")
    expect(page.locator(".items")).to_contain_text("200 rows, 120 labelled")
    (tmp_path / "scan.pdf").write_bytes(b"%PDF-1.7 ...")
    drop(page, tmp_path / "scan.pdf")
    expect(page.locator("#problem")).to_have_text(re.compile(r"^scan\.pdf .*PDF"))
    page.click("#leave_out")
    page.click("#step-use")
    expect(page.get_by_text("There is no model yet.")).to_be_visible()
