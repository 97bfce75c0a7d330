import random
import re

import numpy as np
import openpyxl
import polars as pl
import pytest
import samples
from fastapi.testclient import TestClient

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.calibration.selective import Catch
from fenlei.server.app import create_app

RULES = "包含,不包含,类别\n足球|ＶＡＲ,股票,体育\n火锅,,\n银行,,美食\n"


@pytest.fixture(scope="module")
def ruled(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "rules.csv"
    path.write_text(RULES, "gbk")
    return fenlei.train(Dataset(*samples.separable(600)), "linear", rules=path, catch={"财经": 0.9})


def test_the_first_rule_that_matches_decides_and_is_named(ruled):
    texts = [
        "面条饺子米饭 var 火锅",
        "足球股票基金利率债券",
        "火锅面条饺子米饭今天",
        "银行股票基金利率",
        "VAR",
    ]
    answers = ruled.classifier.classify(texts)
    assert [(each["predicted"], each["review"], each["reason"]) for each in answers[:3:2]] == [
        ("体育", False, "rule 1: contains 足球|ＶＡＲ"),
        ("美食", True, "rule 2: contains 火锅"),
    ]
    assert [each["predicted"] for each in answers] == ruled.classifier.predict(texts).tolist()
    assert [each["predicted"] for each in answers[1:]] == ["财经", "美食", "美食", "体育"]
    assert [each["review"] for each in answers[2:4]] == [True, True]
    assert answers[3]["confidence"] < 0.05


def test_the_score_includes_the_rules_and_the_report_shows_each(ruled, tmp_path):
    texts, _ = samples.separable(600)
    good, review, bad = ruled.evaluation.rules
    assert [each.hits for each in (good, review, bad)] == [
        sum(w in t for t in texts) for w in ("足球", "火锅", "银行")
    ]
    assert (good.accuracy, bad.accuracy) == (1, 0)
    assert ruled.scores["accuracy"] == pytest.approx(1 - bad.hits / 600)
    assert ruled.evaluation.unflagged.accuracy == 1
    ruled.save_report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(
        words in page for words in ("(to review)", "3 (银行)", "Classes that must be caught")
    )


def test_a_saved_policy_answers_alike_everywhere(ruled, cli):
    ruled.classifier.save("m.fenlei")
    texts = samples.unrelated(40)
    expected = ruled.classifier.classify(texts)
    assert len({each["reason"] for each in expected}) > 2
    loaded = fenlei.load("m.fenlei")
    assert loaded.classify(texts) == expected
    http = TestClient(create_app(loaded), base_url="http://127.0.0.1")
    assert http.post("/predict", json={"texts": texts}).json()["predictions"] == expected
    pl.DataFrame({"text": texts}).write_csv("new.csv")
    rows = cli("predict", "m.fenlei", "new.csv", "--json").json["predictions"]
    keys = ("predicted", "review", "reason")
    assert [[row[k] for k in keys] for row in rows] == [[row[k] for k in keys] for row in expected]


def test_a_rule_adds_its_class_to_several_labels():
    model = fenlei.Classifier("linear").fit(
        *samples.multilabel(), rules=[{"contains": "zzz", "class": "财经"}]
    )
    assert set(model.predict(["足球比赛冠军球队 ZZZ"])[0]) == {"体育", "财经"}


@pytest.mark.parametrize(
    ("rules", "options", "words"),
    [
        ("contains,class\n快递,物流配送\n发票,发漂\n", [], "row 3.*发漂"),
        ("contains,class\n快递,物流配送\n,支付发票\n", [], "row 3.*no phrase"),
        ("contains,clas\n快递,物流配送\n", [], "has contains, clas"),
        ("contains\n快递\n", ["--catch", "发漂=0.9"], "--catch.*发漂"),
        ("contains\n快递\n", ["--catch", "支付发票=99"], "below 1"),
        ("contains\n快递\n", ["--ignore", "(客服"], r"\(客服"),
        ("contains\n快递\n", ["--ignore", ".*"], "leaves nothing"),
    ],
)
def test_bad_instructions_stop_before_any_fitting(cli, tmp_path, rules, options, words):
    (tmp_path / "rules.csv").write_text(rules, "utf-8")
    ran = cli("train", samples.TICKETS, "--rules", "rules.csv", *options)
    assert (ran.code, "candidates" in ran.err) == (2, False)
    assert re.search(words, ran.err)


def test_a_class_to_catch_is_caught_at_any_target():
    def rows(count, seed):
        """A tenth of 财经 names it only after another topic."""
        (texts, labels), rng = samples.separable(count, seed), random.Random(seed)
        for row in range(2, count, 30):
            texts[row] = texts[row - 1] + rng.choice(samples.FILLER) + "利率"
        for row in range(1, count, 6):
            texts[row] += "利率"
        return Dataset(texts, labels)

    def caught(model, target):
        fresh = rows(3000, 1)
        answers = model.classify(fresh.texts[2::3], target)
        return np.mean([each["review"] or each["predicted"] == "财经" for each in answers])

    training = fenlei.train(rows(1200, 0), "linear", catch={"财经": "98%"})
    assert min(caught(training.classifier, target) for target in (0.5, 0.9, 0.97)) >= 0.975
    (score,) = training.evaluation.catch
    assert score.caught >= 0.97
    assert score.cost < 0.1
    assert "At least 98.0% of 财经" in str(training.notes)


def test_a_catch_keeps_its_promise_in_nineteen_runs_of_twenty_and_flags_little_more():
    rng, recalls = np.random.default_rng(0), []
    for _ in range(400):
        risks = rng.random(400)
        catch = Catch.fit(
            0.95, np.where(risks > 0.3, -1, risks), np.ones(400), np.ones(400), np.arange(400)
        )
        recalls.append(1 - catch.threshold(0.5))
    assert 0.93 <= np.mean(np.array(recalls) >= 0.95) < 0.99
    assert np.mean(recalls) < 0.973


def test_a_class_with_too_few_rows_is_not_promised():
    training = fenlei.train(Dataset(*samples.noisy(150)), "linear", catch={"财经": 0.99})
    assert "too few rows to promise that 99.0% of it is caught: it takes 299" in str(training.notes)


def test_weights_count_however_they_are_given(cli):
    texts, labels = samples.noisy(300, wrong=0.6)
    vague = samples.noisy(200, 1, wrong=1)[0]
    weights = [8 if label == "美食" else 1 for label in labels]
    plain = fenlei.Classifier("linear").fit(texts, labels)
    by_row = fenlei.Classifier("linear").fit(texts, labels, sample_weight=weights)
    by_class = fenlei.Classifier("linear", {"class_weights": {"美食": 8}}).fit(texts, labels)
    assert (by_row.predict(vague) == "美食").mean() > (plain.predict(vague) == "美食").mean() + 0.15
    pl.DataFrame({"text": texts, "label": labels, "次数": weights}).write_csv("d.csv")
    for name, options in {
        "a": ["--weight", "次数"],
        "b": ["--set", "class_weights=美食:8"],
    }.items():
        assert (
            cli("train", "d.csv", "--model", "linear", "-o", name, "--no-report", *options).code
            == 0
        )
    for model in (by_class, fenlei.load("a"), fenlei.load("b")):
        assert model.predict(vague).tolist() == by_row.predict(vague).tolist()


def test_a_comparison_takes_weights_for_classes():
    rows = fenlei.Dataset(*samples.noisy(150, wrong=0.6))
    comparison = fenlei.compare(rows, ["linear", "bayes"], {"class_weights": "美食:20"}, folds=2)
    assert len(comparison.finished) == 2
    assert max(comparison.evaluation.per_class, key=lambda each: each.recall).label == "美食"


def test_weights_that_cannot_be_used_are_refused():
    texts, labels = samples.separable(30)
    for model, weights, words in (
        ("auto", {"饮食": 2}, "no class"),
        ("auto", "美食:x", "positive"),
    ):
        with pytest.raises(FenleiError, match=words):
            fenlei.Classifier(model, {"class_weights": weights}).fit(texts, labels)
    with pytest.raises(FenleiError, match=r"row 2.*'多'"):
        fenlei.read(
            pl.DataFrame({"text": texts[:2], "label": labels[:2], "w": ["1,200", "多"]}), weight="w"
        )


AGENTS = {"体育": ["张伟", "王芳芳"], "美食": ["李娜", "刘洋"], "财经": ["陈静", "赵强"]}


@pytest.mark.parametrize(
    "form",
    [
        "{text}——客服：{agent}",
        "【{agent}】{text}",
        "{text}\n{agent} 2026-01-{day:02} 10:{day:02}",
        "{text}{agent}",
        "{text}（工号{number}）",
        "今天{label}类{text}",
    ],
)
def test_a_shortcut_is_noticed_and_its_pattern_removes_it(form):
    (texts, labels), rng = samples.noisy(450, wrong=0.5), random.Random(0)
    signed = [
        form.format(
            text=text,
            agent=rng.choice(AGENTS[label]),
            day=rng.randrange(1, 29),
            label=label,
            number=1001 + list(AGENTS).index(label),
        )
        for text, label in zip(texts, labels, strict=True)
    ]
    training = fenlei.train(Dataset(signed, labels), "linear", folds=3)
    shortcut = training.shortcut
    assert training.scores["accuracy"] > 0.9 > 0.75 > shortcut.scores_without["accuracy"] > 0.58
    mended = fenlei.train(Dataset(signed, labels), "linear", folds=3, ignore=shortcut.pattern)
    assert (mended.scores, mended.shortcut) == (shortcut.scores_without, None)
    restored = fenlei.Classifier.restore(mended.classifier.state())
    swapped = form.format(text="足球比赛冠军", agent="李娜", day=3, label="美食", number=1002)
    assert restored.predict([swapped])[0] == "体育"
    assert all(each["text"] in "足球比赛冠军" for each in restored.explain([swapped])[0])


def test_a_signature_that_tells_nothing_is_no_shortcut():
    (texts, labels), rng = samples.noisy(450), random.Random(0)
    signed = [f"{text}——客服：{rng.choice(AGENTS['体育'])}" for text in texts]
    assert fenlei.train(Dataset(signed, labels), "linear", folds=3).shortcut is None


@pytest.mark.parametrize(("language", "ending"), [("en", "csv"), ("zh", "xlsx")])
def test_a_second_model_adds_columns_named_for_its_label(cli, language, ending):
    texts, labels = samples.separable(120)
    urgency = ["急" if "今天" in text else "缓" for text in texts]
    pl.DataFrame({"内容": texts, "类别": labels, "紧急度": urgency}).write_csv("old.csv")
    pl.DataFrame({"内容": samples.separable(40, 1)[0]}).write_csv("0.csv")
    for column in ("类别", "紧急度"):
        cli("train", "old.csv", "--label", column, "--model", "linear", "-o", column, "--no-report")
    source = "0.csv"
    for step, column in enumerate(("类别", "紧急度", "紧急度"), 1):
        cli("predict", column, source, "-o", f"{step}.{ending}", "--lang", language)
        source = f"{step}.{ending}"
    if ending == "xlsx":
        sheet = openpyxl.load_workbook(source).active
        names = [cell.value for cell in sheet[1]]
        assert {"预测类别", "预测类别_紧急度"} <= set(names)
        assert len(sheet.data_validations.dataValidation) == 3
        return
    sheet = pl.read_csv(source)
    assert [name for name in sheet.columns if "predicted" in name] == [
        "predicted",
        "predicted_紧急度_original",
        "predicted_紧急度",
    ]
    sheet.with_columns(corrected=pl.lit("体育"), corrected_紧急度=pl.lit("急")).write_csv(source)
    for column, label in {"类别": "体育", "紧急度": "急"}.items():
        assert fenlei.read(["old.csv", source], label=column).labels[120:] == [label] * 40
        assert fenlei.evaluate(column, source).data.labels == [label] * 40
