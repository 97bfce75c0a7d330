"""Audit, predict, correct, evaluate and retrain, through the files that a user handles."""

import random

import openpyxl
import polars as pl
import pytest
import samples

import fenlei
from fenlei.messages import score_notes
from fenlei.workflows.predict import label_file


def write(path, texts, labels=None):
    pl.DataFrame({"text": texts} | ({"label": labels} if labels else {})).write_csv(path)
    return path


def correct(path, correction):
    """Fill in `corrected` wherever `correction(row)` gives a label."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    names = [cell.value for cell in header]
    for row in rows:
        values = dict(zip(names, (cell.value for cell in row), strict=True))
        row[names.index("corrected")].value = correction(values)
    book.save(path)


@pytest.fixture(scope="module")
def classifier():
    return fenlei.Classifier("linear").fit(*samples.noisy(900))


def test_audit_puts_the_wrong_labels_first_and_its_corrections_mend_them(tmp_path):
    texts, right = samples.separable(300)
    wrong = set(random.Random(0).sample(range(300), 12))
    labels = [right[at - 1] if at in wrong else right[at] for at in range(300)]
    base = write(tmp_path / "base.csv", texts, labels)
    found = fenlei.audit(base, "linear")
    assert {(s["row"], s["suggested"]) for s in found[:12]} == {(at + 2, right[at]) for at in wrong}
    found.save(tmp_path / "audit.xlsx")
    correct(tmp_path / "audit.xlsx", lambda row: right[int(row["row"]) - 2])
    mended = fenlei.read([base, tmp_path / "audit.xlsx"])
    assert (mended.texts, mended.labels) == (texts, right)


def test_audit_lists_every_row_of_a_conflict():
    texts, labels = samples.separable(90)
    found = fenlei.audit(fenlei.Dataset([*texts, texts[0]], [*labels, "财经"]), "linear")
    assert [(s["row"], s["suggested"]) for s in found] == [(91, "体育"), (1, "体育")]
    assert "row 1 (体育)" in found[0]["reason"]


def test_a_clean_set_gives_an_empty_sheet(tmp_path):
    fenlei.audit(fenlei.Dataset(*samples.separable(90)), "linear").save(tmp_path / "a.csv")
    assert pl.read_csv(tmp_path / "a.csv").columns[:5] == [
        "row",
        "text",
        "label",
        "suggested",
        "reason",
    ]


def test_a_corrected_sheet_estimates_the_whole_batch_and_teaches_only_checked_rows(
    classifier, tmp_path
):
    texts, labels = samples.noisy(1500, seed=3)
    truth, sheet = dict(zip(texts, labels, strict=True)), tmp_path / "january.xlsx"
    tally = label_file(classifier, write(tmp_path / "new.csv", texts), sheet).tally
    correct(sheet, lambda row: truth[row["text"]] if row["review"] or row["spot_check"] else None)
    evaluation = fenlei.evaluate(classifier, sheet)
    assert len(evaluation.data) == tally.flagged + tally.spot_checks < 400
    assert evaluation.scores["accuracy"] == pytest.approx(classifier.score(texts, labels), abs=0.05)
    assert evaluation.outcomes.best_correct.mean() < evaluation.scores["accuracy"] - 0.1


@pytest.mark.parametrize(
    ("batch", "warnings"),
    [
        (samples.noisy(600, seed=4)[0], []),
        (samples.noisy(1800, seed=4)[0][::3], [score_notes.MIX_MOVED]),
        (samples.noisy(600, seed=4, wrong=0.4)[0], [score_notes.REVIEW_MOVED]),
    ],
    ids=["alike", "one class", "harder"],
)
def test_predict_warns_when_a_batch_has_moved(classifier, batch, warnings, tmp_path):
    labelled = label_file(classifier, write(tmp_path / "new.csv", batch), tmp_path / "out.csv")
    assert [note.template for note in labelled.notes] == warnings
    rows = pl.read_csv(tmp_path / "out.csv")
    assert 5 <= rows["spot_check"].sum() <= 30
    assert not (rows["spot_check"] & rows["review"]).any()


def test_a_retrained_model_is_compared_on_the_rows_that_the_old_one_lacked(cli, tmp_path):
    texts, labels = samples.noisy(600)
    known = [at for at, label in enumerate(labels[:300]) if label != labels[0]]
    base = write(tmp_path / "base.csv", *([each[at] for at in known] for each in (texts, labels)))
    later = write(tmp_path / "later.csv", texts[300:], labels[300:])
    quick = ["--model", "linear", "--no-report", "--json"]
    cli("train", base, "-o", "old.fenlei", *quick)
    found = fenlei.train([base, later], "linear", against="old.fenlei").evaluation.against
    assert found.verdict == "better" and 180 < found.rows <= 300
    flags = [each["review"] for each in fenlei.load("old.fenlei").classify(texts[300:])]
    assert found.flagged[0] == pytest.approx(sum(flags) / 300, abs=0.06)
    again = cli("train", base, "--against", "old.fenlei", "-o", "same.fenlei", *quick)
    assert again.code == 2 and "cannot be compared" in again.err
    assert fenlei.load("same.fenlei").predictor.classes


def test_a_retrained_model_keeps_the_old_ones_target():
    texts, labels = samples.separable(200)
    old = fenlei.train(fenlei.Dataset(texts[:100], labels[:100]), "bayes", target_accuracy=0.85)

    def target(**options):
        data = fenlei.Dataset(texts, labels)
        return fenlei.train(data, "bayes", folds=2, **options).classifier.predictor.target

    assert target().accuracy == 0.95
    assert target(against=old.classifier) == (0.85, "earlier model")
    assert target(against=old.classifier, target_accuracy=0.9) == (0.9, "user")


def test_unchecked_rows_are_counted_and_not_listed(cli, classifier, tmp_path):
    texts, labels = samples.noisy(100, seed=3)
    label_file(classifier, write(tmp_path / "new.csv", texts), sheet := tmp_path / "m.xlsx")
    correct(sheet, lambda row: dict(zip(texts[:9], labels, strict=False)).get(row["text"]))
    said = cli("inspect", sheet).err
    assert "nobody checked: 91." in said and "Skipped" not in said


def test_a_class_that_only_corrections_have_is_pointed_out_unless_it_is_known(classifier, tmp_path):
    texts, labels = samples.separable(30)
    base = write(tmp_path / "base.csv", texts[:2], labels[:2])
    label_file(classifier, write(tmp_path / "new.csv", texts[2:]), sheet := tmp_path / "m.xlsx")
    correct(sheet, lambda row: labels[texts.index(row["text"])])
    assert "formerly" in str(fenlei.read([base, sheet]).notes)
    assert "formerly" not in str(fenlei.read([base, sheet], named_classes=labels).notes)
