"""Picking rows to label, and the learning curve that says when to stop."""

import made_up
import openpyxl
import polars as pl
import pytest
import samples
from hypothesis import given, settings
from hypothesis import strategies as st

import fenlei
from fenlei import Dataset, FenleiError
from fenlei.data.examples import Examples
from fenlei.data.options import ReadOptions
from fenlei.reading.read import read_partly_labelled
from fenlei.text.normalise import normalise
from fenlei.workflows.pick import pick_rows

TEXTS, LABELS = made_up.rows(400)
TRUTH = dict(zip(TEXTS, LABELS, strict=True))


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.text("甲乙Aa ", max_size=4), st.sampled_from([None, None, 0, 1])), max_size=14
    ),
    st.integers(1, 8),
)
def test_picked_rows_are_different_texts_that_have_no_label(rows, count):
    texts, labels = [text for text, _ in rows], [label for _, label in rows]
    free = {normalise(text) for text in texts} - {""}
    free -= {normalise(text) for text, label in rows if label is not None}
    picked = [normalise(texts[at]) for at in fenlei.pick(texts, labels, count)]
    assert len(set(picked)) == len(picked) == min(count, len(free))
    assert set(picked) <= free


def test_picking_repeats_on_any_threads():
    fenlei.set_threads(1)
    labels = LABELS[:40] + [None] * 360
    once = fenlei.pick(TEXTS, labels, 20)
    fenlei.set_threads(3)
    assert fenlei.pick(TEXTS, labels, 20) == once != fenlei.pick(TEXTS, labels, 20, seed=1)


def test_centres_cover_more_topics_than_random_rows():
    topics = {n: [chr(0x5000 + 16 * n + 2 * k) * 2 for k in range(6)] for n in range(24)}
    texts, labels = samples.separable(960, topics=topics)
    covered = [len({labels[at] for at in fenlei.pick(texts, None, 30, seed=s)}) for s in range(3)]
    assert sum(covered) / 3 > 20  # 30 random rows cover 17.3 on average.


def test_random_rows_get_no_suggestion():
    picked = pick_rows(Dataset(TEXTS, None), 50, made_up.codebook())
    assert [label is None for label in picked.suggested] == picked.random
    assert sum(picked.random) == 10
    assert sum(TRUTH[t] == s for t, s in zip(picked.texts, picked.suggested, strict=True)) > 30


@pytest.mark.parametrize("rows", [0, 2.5, "9"])
def test_a_bad_count_is_refused(rows):
    with pytest.raises(FenleiError, match="whole number"):
        fenlei.pick(TEXTS, None, rows)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_two_rounds_of_picking_then_training(language, cli, tmp_path):
    pl.DataFrame({"text": TEXTS}).write_csv(tmp_path / "texts.csv")
    (tmp_path / "classes.txt").write_text("\n".join(made_up.CLASSES))
    sheets, seen = [], set()
    for name in ("first.xlsx", "second.xlsx"):
        how = ["--codebook", "classes.txt", "--rows", 30, "-o", name, "--lang", language]
        assert cli("pick", "texts.csv", *sheets, *how).code == 0
        book = openpyxl.load_workbook(tmp_path / name)
        assert book.worksheets[0].data_validations.count == 1
        for row, text, _, corrected, _ in book.worksheets[0].iter_rows(min_row=2):
            assert TEXTS[int(str(row.value).rpartition(":")[2]) - 2] == text.value
            corrected.value = TRUTH[text.value]
            seen.add(text.value)
        book.save(tmp_path / name)
        sheets.append(name)
    trained = fenlei.train(
        [tmp_path / name for name in sheets], unlabelled=tmp_path / "texts.csv", folds=3
    )
    assert len(seen) == len(trained.summary.data) == 60
    assert len(trained.evaluation.outcomes) == 12
    assert trained.classifier.score(TEXTS, LABELS) > 0.95


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("sheet_has_groups", [True, False])
def test_picked_rows_keep_their_groups(language, sheet_has_groups, cli):
    who = {text: f"p{at % 40}" for at, text in enumerate(TEXTS)}
    pl.DataFrame({"text": TEXTS, "who": [who[text] for text in TEXTS]}).write_csv("texts.csv")
    pl.DataFrame(
        list(made_up.codebook().items()), ["class", "description"], orient="row"
    ).write_csv("c.csv")
    how = ["--codebook", "c.csv", "-o", "a.csv", "--lang", language]
    assert cli("pick", "texts.csv", *how, *["--group", "who"] * sheet_has_groups).code == 0
    sheet = pl.read_csv("a.csv")
    labels = pl.Series(sheet.columns[-2], [TRUTH[text] for text in sheet[:, 1]])
    sheet.with_columns(labels).write_csv("a.csv")
    files = ["a.csv"] if sheet_has_groups else ["texts.csv", "a.csv"]
    examples = Examples.of(read_partly_labelled(files, ReadOptions(group="who")))
    people = [who[text] for text in examples.texts.raw]
    pairs = set(zip(people, examples.groups.tolist(), strict=True))
    assert len(pairs) == len(set(people)) == len(set(examples.groups.tolist())) < len(people)
    assert not {who[text] for text in examples.pool.texts.raw} & set(people)


@pytest.mark.parametrize("codebook", [[], ["--codebook", "classes.txt"]])
def test_a_ward_or_a_channel_is_not_taken_for_the_labels(codebook, cli, tmp_path):
    (tmp_path / "classes.txt").write_text("\n".join(made_up.CLASSES))
    others = {"科室": ["内科", "外科"] * 200, "渠道": ["电话"] * 100 + ["网页"] * 300}
    pl.DataFrame({"text": TEXTS} | others).write_csv("texts.csv")
    assert "科室, 渠道 does not seem" in cli("pick", "texts.csv", *codebook, "-o", "a.csv").err
    sheet = pl.read_csv("a.csv")
    sheet.with_columns(corrected=pl.col("text").replace_strict(TRUTH)).write_csv("a.csv")
    again = cli("pick", "texts.csv", "a.csv", *codebook, "-o", "b.csv")
    assert again.code == 0 and "Read 450 rows" in again.err and "Skipped" not in again.err
    trained = cli("train", "texts.csv", "a.csv", *codebook, "--folds", 2, "--no-report", "--json")
    assert (trained.json["classes"], trained.json["rows"]) == (made_up.CLASSES, 50)


@pytest.mark.parametrize("named", [(), made_up.CLASSES])
def test_labels_under_any_header_and_their_dates_are_still_found(named):
    frame = pl.DataFrame({"text": TEXTS, "分型": LABELS[:300] + [None] * 100, "日期": "2026-01-05"})
    data = read_partly_labelled(frame, ReadOptions(), named)
    assert (data.labels, data.time_column) == (LABELS[:300], "日期")


@pytest.mark.parametrize("random_rows", [0, 1, 3])
@pytest.mark.parametrize("how", [{}, {"metric": "macro_f1"}, {"model": "linear", "budget": 1}])
def test_folds_that_hold_only_picked_rows_still_choose_a_model(random_rows, how):
    counted = [1.0] * random_rows + [0.0] * (40 - random_rows)
    data = Dataset(*samples.separable(40), sampling_weights=counted)
    trained = fenlei.train(data, folds=2, **how)
    assert len(trained.evaluation.outcomes) == random_rows
    assert trained.classifier.score(*samples.separable(100, seed=1)) > 0.9


def test_picking_from_labelled_data_says_there_is_nothing(cli):
    assert "nothing to pick" in cli("pick", samples.TICKETS).err


@pytest.mark.parametrize(
    ("rows", "verdict"), [(made_up.rows(120), "likely"), (samples.separable(400), "unlikely")]
)
def test_the_curve_says_whether_more_labels_will_help(rows, verdict):
    training = fenlei.train(Dataset(*rows), "linear", folds=4)
    curve = training.to_dict()["learning_curve"]
    assert curve["labels"] == [len(rows[0]) * 3 // 4 // part for part in (4, 2, 1)]
    assert curve["scores"][-1] == pytest.approx(training.scores["accuracy"])
    assert curve["more_labels_help"] == verdict


def test_the_curve_is_shown_and_reported(cli, tmp_path):
    pl.DataFrame({"text": TEXTS[:90], "label": LABELS[:90]}).write_csv(tmp_path / "rows.csv")
    said = "More labels are likely to help"
    assert said in cli("train", "rows.csv", "--folds", 3).out
    page = (tmp_path / "rows.html").read_text("utf-8")
    assert "<svg" in page[page.index("Learning curve") : page.rindex(said)]
