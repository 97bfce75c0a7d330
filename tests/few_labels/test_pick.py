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
    assert said in (tmp_path / "rows.html").read_text("utf-8")
