import csv
import re
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from samples import TOPICS, multilabel, noisy, separable

import fenlei
from fenlei import Dataset
from fenlei.messages import Audience
from fenlei.messages.principles import PRINCIPLES
from fenlei.messages.usage_errors import check_language
from fenlei.models.base import Description
from fenlei.models.registry import CHOICES
from fenlei.report import save_report
from fenlei.report.mistakes import confusion, each_row_once, worst_mistakes
from fenlei.report.terms import telling_terms
from fenlei.text.segment import Segmenter

NOISY = Dataset(*noisy(120, wrong=0.3))


@pytest.fixture(scope="module")
def training():
    return fenlei.train(NOISY, "bayes")


@pytest.fixture
def page(tmp_path):
    def write(result, **options):
        with warnings.catch_warnings(action="error", category=UserWarning):
            save_report(result, tmp_path / "report.html", **{"language": "en"} | options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def svg_texts(path):
    return [each.text for each in ElementTree.parse(path).findall(".//{*}text")]


def test_a_training_report_leads_with_its_score_and_quotes_nothing(training, page):
    html = page(training)
    assert (
        f"about {training.scores['accuracy'] * 100:.0f} right" in re.search("<h1>.*</h1>", html)[0]
    )
    sections = re.findall(r'<section id="(\w+)"', html)
    assert sections == [
        "classes",
        "review",
        "mistakes",
        "terms",
        "data",
        "models",
        "repeat",
    ]
    assert not any(text in html for text in NOISY.texts)
    assert "://" not in html


def test_quoting_shows_the_worst_texts_with_their_deciding_words_marked(training, page):
    html = page(training, quote=True)
    worst = worst_mistakes(training.evaluation, False, None)[0]
    assert NOISY.labels[worst.row - 1] == worst.truth[0] != worst.predicted
    assert "<mark>" in html
    assert NOISY.texts[worst.row - 1] in re.sub("</?mark>", "", html)


def test_a_long_text_is_quoted_around_its_deciding_phrase(training):
    data = Dataset(["。" * 2000 + "足球比赛冠军", "火锅面条"], ["美食", "美食"])
    evaluation = fenlei.evaluate(training.classifier, data)
    (mistake,) = worst_mistakes(evaluation, True, training.classifier)
    assert "足球" in "".join(text for text, marked in mistake.pieces if marked)
    assert sum(len(text) for text, _ in mistake.pieces) < 400


def test_the_confusion_matrix_has_true_classes_as_rows(training):
    data = Dataset(["足球比赛冠军", "球队教练进球", "火锅面条"], ["美食"] * 3)
    evaluation = fenlei.evaluate(training.classifier, data)
    food, sport = map(evaluation.classes.index, ("美食", "体育"))
    matrix = confusion(evaluation).toarray()
    assert (matrix[food, sport], matrix[food, food], matrix.sum()) == (2, 1, 3)


def test_telling_terms_are_the_topic_words():
    terms = telling_terms(Dataset(*separable()), Segmenter()).by_class
    for topic, words in TOPICS.items():
        assert set(terms[topic][:5]) <= set(words)


@pytest.mark.parametrize(
    ("different", "copies", "people", "shown"),
    [(5, 1, 5, True), (4, 1, 4, False), (1, 8, 8, False), (8, 1, 4, False)],
)
def test_a_term_needs_five_texts_and_five_groups(different, copies, people, shown):
    texts, labels = separable()
    marked = [f"{text} zhangsan" for text in texts[: 3 * different : 3]] * copies
    texts, labels = marked + texts[30:], ["体育"] * len(marked) + labels[30:]
    groups = [str(row % people if row < len(marked) else row + 10) for row in range(len(texts))]
    terms = telling_terms(Dataset(texts, labels, groups=groups), Segmenter()).by_class
    assert ("zhangsan" in terms["体育"]) == shown


def test_a_grid_is_drawn_with_a_line_for_each_other_value(page, tmp_path):
    grid = {"k": [1, 3, 9], "tokens": ["char", "word"]}
    comparison = fenlei.compare(NOISY, "knn", vary=grid, holdout=0.3, repeats=3)
    html = page(comparison, charts=tmp_path / "charts")
    assert "selection score" in html
    assert {"tokens=char", "tokens=word", "9"} <= set(svg_texts(tmp_path / "charts/vary-k.svg"))
    assert "体育" in svg_texts(tmp_path / "charts/confusion.svg")
    with (tmp_path / "charts/ranking.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["trial"] for row in rows] == [trial.label for trial in comparison.trials]
    assert float(rows[0]["macro_f1"]) == pytest.approx(comparison.best.scores["macro_f1"], abs=1e-4)
    positions = each_row_once(comparison.evaluation).outcomes.positions
    assert len(set(positions)) == len(positions) < len(comparison.evaluation.outcomes)


def test_training_curves_are_drawn(training, page, tmp_path):
    curves = {
        f"{a} {b}": [0.9, 0.5] for a in ("training", "validation") for b in ("loss", "accuracy")
    }
    findings = replace(training)
    profile = replace(findings.trials[0].profile, description=Description(["dense"], 1, 1, curves))
    findings.trials[0] = replace(findings.trials[0], profile=profile)
    page(findings, charts=tmp_path)
    assert {"Loss", "Accuracy", "Validation"} <= set(svg_texts(tmp_path / "curves-bayes.svg"))


def test_a_multilabel_report_has_precision_at_1_and_no_matrix(page):
    html = page(fenlei.train(Dataset(*multilabel(90)), "linear", holdout=0.3), quote=True)
    assert "Precision at 1" in html
    assert "Confusion matrix" not in html


def test_hundreds_of_classes_are_all_listed_but_few_are_drawn(training, page, tmp_path):
    texts, _ = separable(700)
    data = Dataset(texts, [f"class {row}" for row in range(700)])
    html = page(fenlei.evaluate(training.classifier, data), charts=tmp_path)
    assert "<td>class 699</td>" in html
    assert "no better" in html
    assert len(set(svg_texts(tmp_path / "confusion.svg"))) < 60


def test_every_model_has_a_principle_and_a_source():
    assert {name for name, entry in PRINCIPLES.items() if all(entry)} == set(CHOICES)


def test_a_models_layers_are_put_into_chinese(training):
    for layer in training.classifier.describe()["layers"]:
        assert not re.search("[a-z]", Audience("zh")(layer))


@pytest.mark.parametrize(("name", "language"), [("zh_CN.GBK", "zh"), ("de_DE", "en"), ("C", "en")])
def test_the_language_follows_the_locale(monkeypatch, name, language):
    monkeypatch.setenv("LC_ALL", name)
    assert check_language(None) == language
