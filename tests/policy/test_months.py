import json
import random
from datetime import date

import numpy as np
import polars as pl
import pytest
import samples

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.evaluation.outcomes import paired_difference


@pytest.fixture(scope="module")
def model():
    return fenlei.Classifier("linear").fit(*samples.noisy(1500, wrong=0.4))


def table(texts, labels=None, **more):
    return pl.DataFrame({"text": texts, **({"label": labels} if labels else {}), **more})


def test_a_worse_model_is_called_worse_with_its_classes_and_rows(model, cli):
    texts, labels = samples.noisy(600, 1, wrong=0.4)
    confused = [
        "美食" if label == "体育" and row % 9 else label for row, label in enumerate(labels)
    ]
    fenlei.Classifier("linear").fit(texts, confused).save("bad.fenlei")
    model.save("good.fenlei")
    fresh, truth = samples.noisy(600, 2, wrong=0.4)
    table(fresh, truth).write_csv("t.csv")
    ran = cli("evaluate", "bad.fenlei", "t.csv", "--against", "good.fenlei", "-o", "c.csv")
    assert (ran.code, "is worse" in ran.out) == (1, True)
    against = fenlei.evaluate("bad.fenlei", "t.csv", against=model).against
    assert against.worse_classes[0].label == "体育"
    changed = pl.read_csv("c.csv")
    assert changed["old"].to_list() == model.predict(changed["text"]).tolist()
    assert (changed["old"] != changed["new"]).all()
    assert len(changed) == len(against.changed) > 50
    reverse = cli("evaluate", "good.fenlei", "t.csv", "--against", "bad.fenlei", "--json").json[
        "against"
    ]
    assert (reverse["verdict"], reverse["difference"]) == ("better", -against.difference)
    assert fenlei.evaluate(model, "t.csv", against=model).against.verdict == "tied"


def test_rows_that_either_model_saw_are_not_compared(model):
    seen = samples.unrelated(300), random.Random(0).choices(list(samples.TOPICS), k=300)
    old = fenlei.Classifier("linear").fit(*seen)
    with pytest.raises(FenleiError, match="new to both"):
        fenlei.evaluate(model, Dataset(*seen), against=old)
    texts, labels = samples.separable(300, 5)
    against = fenlei.evaluate(
        model, Dataset(seen[0] + texts, seen[1] + labels), against=old
    ).against
    assert against.new == 1
    assert 130 < against.rows < 300
    assert "neither model saw" in against.sentences()[-1]


def test_a_tenth_of_the_old_models_own_rows_does_not_make_a_tie_worse():
    def rows(count, seed):
        rng = random.Random(seed)
        texts, labels = samples.noisy(count, seed, wrong=0.8)
        noise = ("".join(chr(0x4E00 + rng.randrange(60)) for _ in range(14)) for _ in texts)
        return [a + b for a, b in zip(texts, noise, strict=True)], labels

    own = rows(600, 0)
    old, new = (
        fenlei.Classifier("linear", {"strength": 30}).fit(*each) for each in (own, rows(600, 1))
    )
    results = []
    for seed in range(20):
        seen, fresh = (each[30 * seed : 30 * seed + 30] for each in own), rows(270, 2 + seed)
        data = Dataset(*(a + b for a, b in zip(seen, fresh, strict=True)))
        results.append(fenlei.evaluate(new, data, against=old).against)
    assert sum(each.verdict == "worse" for each in results) <= 1
    assert sum("neither model saw" in each.basis for each in results) >= 17
    assert all(("neither model saw" in each.basis) == (each.rows < 300) for each in results)


def test_a_lost_class_fails_the_gate_though_accuracy_ties(cli):
    def rows(seed):
        texts, labels = samples.noisy(1500, seed, wrong=0.6)
        rare = [f"着火了{text}" for text in samples.unrelated(12, seed)]
        return texts + rare, labels + ["紧急"] * 12

    texts, labels = rows(0)
    fenlei.Classifier("linear").fit(texts, labels).save("old.fenlei")
    fenlei.Classifier("linear").fit(*(each[:-12] for each in rows(2))).save("new.fenlei")
    table(*rows(1)).write_csv("t.csv")
    ran = cli("evaluate", "new.fenlei", "t.csv", "--against", "old.fenlei", "--json")
    against = json.loads(ran.out)["against"]
    assert (ran.code, against["verdict"], against["passes"]) == (1, "tied", False)
    assert [each["label"] for each in against["worse_classes"] if each["lost"]] == ["紧急"]
    assert cli("evaluate", "old.fenlei", "t.csv", "--against", "new.fenlei").code == 0


@pytest.mark.parametrize("rows", [20, 400])
def test_equally_good_models_are_tied_nineteen_times_in_twenty(rows):
    rng = np.random.default_rng(0)
    ends = [
        paired_difference(*rng.random((2, rows)) < 0.9, np.ones(rows), np.arange(rows))[2]
        for _ in range(3000)
    ]
    assert np.mean([low <= 0 <= high for low, high in ends]) >= 0.935


def month(seed, sizes):
    pool = list(zip(*samples.noisy(6000, seed, wrong=0.4), strict=True))
    return [
        row
        for label, size in sizes.items()
        for row in [each for each in pool if each[1] == label][:size]
    ]


def test_counts_are_corrected_and_checked_rows_count_as_they_are(model):
    sizes = {"体育": 700, "美食": 250, "财经": 50}
    texts, labels = map(list, zip(*month(3, sizes), strict=True))
    (period,) = fenlei.trends(model, table(texts)).periods
    errors = [
        sum(abs(counts[label] - size) for label, size in sizes.items())
        for counts in (period.counts, period.predicted)
    ]
    assert errors[0] < errors[1] / 3
    assert all(low <= sizes[label] <= high for label, (low, high) in period.intervals.items())
    assert sum(period.counts.values()) == pytest.approx(1000, abs=0.5)
    answers = pl.DataFrame(model.classify(texts)).drop("reason")
    sheet = (
        table(texts)
        .hstack(answers)
        .with_columns(corrected=pl.when("review").then(pl.Series(labels)))
    )
    (checked,) = fenlei.trends(model, sheet).periods
    assert checked.checked == answers["review"].sum()
    assert np.ptp(checked.intervals["财经"]) < np.ptp(period.intervals["财经"])
    (whole,) = fenlei.trends(
        model, sheet.with_columns(corrected=pl.Series([*labels[:-1], "其他"]))
    ).periods
    assert whole.counts == sizes | {"财经": 49, "其他": 1}


def test_several_labels_are_counted_class_by_class():
    model = fenlei.Classifier("linear").fit(*samples.multilabel(300))
    texts, labels = samples.multilabel(400, 1)
    (period,) = fenlei.trends(model, table(texts)).periods
    assert period.counts == pytest.approx(
        {name: sum(name in each for each in labels) for name in samples.TOPICS}, abs=5
    )


def test_a_new_topic_rises_and_months_from_one_pool_are_quiet(model, cli, tmp_path):
    texts, rng = samples.noisy(1800, 4, wrong=0.4)[0], random.Random(0)
    days = [date(2026, 3 - row // 600, 5) for row in range(1800)]
    assert [each.rising for each in fenlei.trends(model, table(texts, 日期=days)).periods] == [
        []
    ] * 3
    texts[:48] = [f"{''.join(rng.sample(samples.FILLER, 3))}燃气泄漏" for _ in range(48)]
    table(texts, 日期=days).write_csv("year.csv")
    model.save("m.fenlei")
    periods = cli("trends", "m.fenlei", "year.csv", "--time", "日期", "--json", "-o", "t.csv").json[
        "periods"
    ]
    assert [(each["period"], each["rows"]) for each in periods] == [
        (f"2026-0{n}", 600) for n in (1, 2, 3)
    ]
    assert [
        "燃气" in "".join(each["rising"][:1]) or "泄漏" in "".join(each["rising"][:1])
        for each in periods
    ] == [False, False, True]
    assert pl.read_csv("t.csv")["体育"].to_list() == [
        round(each["counts"]["体育"]) for each in periods
    ]
    table(texts[:600]).write_csv("march.csv")
    ran = cli("trends", "m.fenlei", "march.csv", "-o", "t.html", "--lang", "zh")
    assert "燃气" in ran.out or "泄漏" in ran.out
    assert "<svg" in (tmp_path / "t.html").read_text("utf-8")


def test_each_frame_is_a_period(model):
    texts = samples.separable(30)[0]
    periods = fenlei.trends(model, [table(texts), table(texts[:3])]).periods
    assert [each.rows for each in periods] == [30, 3]


def test_trends_order_dated_files_and_count_no_row_twice(model, tmp_path, monkeypatch):
    texts, labels = samples.separable(60)
    for month, own in ((10, texts[:20]), (2, texts[20:])):
        table(own, 日期=[f"2025-{month}-01"] * len(own)).write_csv(tmp_path / f"{month}月.csv")
    files = sorted(tmp_path.glob("*月.csv"))
    assert [each.rows for each in fenlei.trends(model, [files[0], *files]).periods] == [40, 20]
    (copy := tmp_path / "copy.csv").write_bytes(files[0].read_bytes())
    with pytest.raises(FenleiError, match="share 20 rows"):
        fenlei.trends(model, [*files, copy], time="日期")
    slipped = fenlei.trends(model, table(texts, ["体肓", *labels[1:]]), label="label")
    assert "体肓" in slipped.notes[-1]
    monkeypatch.setattr("fenlei.io.limits.MAX_ROWS_IN_TRENDS", 50)
    with pytest.raises(FenleiError, match="more than 50 rows"):
        fenlei.trends(model, files)
