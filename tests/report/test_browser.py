from xml.etree import ElementTree

import pytest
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
