import io
import random
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread
from samples import TOPICS, noisy

import fenlei

LABELS = dict(zip(TOPICS, ["<script>1</script>", r"$\x$ & {{ 2 }}", "_中文\x01" * 30], strict=True))
MARKUP = "</td></svg><img src=x><b>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    texts, topics = noisy(90, wrong=0.3)
    data = fenlei.Dataset([MARKUP + text for text in texts], [LABELS[topic] for topic in topics])
    folder = tmp_path_factory.mktemp("report")
    training = fenlei.train(data, "bayes")
    training.save_report(folder / "report.html", language="zh", quote=True, charts=folder)
    return folder


def test_labels_stay_text_in_saved_charts(folder):
    texts = {each.text for each in ElementTree.parse(folder / "rows.svg").findall(".//{*}text")}
    assert set(list(LABELS.values())[:2]) <= texts


def test_the_page_shows_markup_as_text_and_loads_nothing(folder, browser):
    address, loaded, complaints = (folder / "report.html").as_uri(), [], []
    page = browser.new_page()
    page.on("request", lambda request: loaded.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address)
    assert page.locator("script, img, b").count() == 0
    assert MARKUP in page.inner_text("#mistakes")
    assert LABELS["体育"] in page.locator("#classes svg text").all_text_contents()
    for width in (1000, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (loaded, complaints) == ([address], [])


@pytest.mark.parametrize(
    ("language", "name"),
    [
        ("en", "balance_not_updated_after_cheque_deposit_{}"),
        ("zh", "城市管理与市容环境卫生第{}类问题"),
    ],
)
def test_on_a_phone_no_column_and_no_row_name_is_lost(browser, tmp_path, language, name):
    chance, classes = random.Random(0), [at % 12 for at in range(1200)]
    texts = [
        " ".join("abcdefghijkl"[chance.choice([c, chance.randrange(12)])] * n for n in range(3, 9))
        for c in classes
    ]
    training = fenlei.train(fenlei.Dataset(texts, list(map(name.format, classes))), "bayes")
    training.save_report(tmp_path / "report.html", language=language)
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#classes table").first.locator("th").count() == 6
    cut = "cells => cells.filter(cell => cell.getBoundingClientRect().right > 375).length"
    assert page.eval_on_selector_all("th, td", cut) == 0

    matrix = page.locator(".scrolls:has(#chart-confusion)")
    matrix.scroll_into_view_if_needed()
    names = matrix.locator(".names").bounding_box()

    def shown():
        return imread(io.BytesIO(page.screenshot(clip=names))).mean(axis=2)

    before = shown()
    assert matrix.evaluate("box => { box.scrollLeft = 999; return box.scrollLeft }") > 100
    assert (before < 0.5).mean() > 0.02 > (abs(shown() - before) > 0.3).mean()
    page.close()
