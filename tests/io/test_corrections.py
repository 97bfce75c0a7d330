import polars as pl
import pytest

from fenlei import FenleiError, read
from fenlei.io.annotate import annotate_file
from fenlei.io.write.output import write_table

OURS = ["predicted", "confidence", "review", "reason", "corrected", "spot_check"]


def predicted(text, corrected="", review=False, spot=False, own=()):
    return [text, *own, "a", 0.9, review, "", corrected, spot]


@pytest.fixture
def base(save):
    return save("base.csv", [["text", "label"], ["One", "a"], ["two", "a"], ["one ", "a"]])


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_corrections_override_and_predictions_do_not_count(save, base, extension):
    rows = [["text", *OURS], predicted("ONE", "b"), predicted("new"), predicted("newer", "a")]
    sheet = save(f"january.{extension}", rows)
    data = read([base, sheet])
    assert data.texts == ["One", "two", "one ", "ONE", "newer"]
    assert data.labels == ["b", "a", "b", "b", "a"]
    assert [entry.row for entry in data.skipped] == [f"{sheet}:3"]
    assert read([sheet, base]).labels == ["b", "a", "b", "a", "b"]
    later = save("february.csv", [["text", *OURS], predicted("one", "c")])
    assert read([base, sheet, later]).labels == ["c", "a", "c", "c", "a", "c"]


def test_an_unchecked_sheet_has_no_labels(save):
    rows = [predicted(f"text {n}", own=["xy"[n % 2]] * 2) for n in range(6)]
    sheet = save("a.csv", [["text", "ward", "category", *OURS], *rows])
    with pytest.raises(FenleiError, match="unchecked prediction"):
        read(sheet)
    with pytest.raises(FenleiError, match="never a label"):
        read(sheet, label="predicted")
    assert read(sheet, labelled=None).labels is None


@pytest.mark.parametrize("name", ["Label", "去向"])
def test_own_labels_in_a_sheet(save, name):
    rows = [predicted("one", own=["a"]), predicted("two", "b", own=["a"]), predicted("3", own=[""])]
    assert read(save("a.csv", [["text", name, *OURS], *rows])).labels == ["a", "b"]


def test_an_audit_relabels_and_adds_nothing(save, tmp_path):
    base = save(
        "base.csv", [["所见", "诊断", "分型"], ["=one", "x", 1], ["two", "y", 1], ["z", "", 2]]
    )
    audit = {
        "row": [2, 3],
        "text": ["=one x", "two y"],
        "label": ["1", "1"],
        "suggested": ["2", "2"],
        "reason": ["unlike its class"] * 2,
        "corrected": ["2", None],
    }
    for name in ("audit.xlsx", "audit.csv"):
        write_table(pl.DataFrame(audit), tmp_path / name, ["1", "2"])
        data = read([base, tmp_path / name], text=["所见", "诊断"], label="分型")
        assert (data.labels, data.skipped, data.sampling_weights) == (["2", "1", "2"], [], None)
        assert read(tmp_path / name).texts == ["=one x"]


def test_weights(save):
    flagged = [predicted(f"f{n}", "a" * (n < 2), review=True) for n in range(6)]
    unflagged = [predicted(f"u{n}", "a" * (n < 3), spot=n < 2) for n in range(21)]
    data = read(save("a.csv", [["text", *OURS], *flagged, *unflagged]))
    assert data.sampling_weights == [3, 3, 10, 10, 1]
    data = read(save("a.csv", [["text", *OURS], *flagged, *unflagged[3:]]))
    assert data.sampling_weights == [3, 3] and "18 rows not flagged" in data.notes[0]


def test_typed_lists_correct_multilabel_data(save):
    base = save("base.jsonl", '{"text": "one", "label": ["a"]}\n{"text": "2", "label": ["b"]}\n')
    sheet = save("a.csv", [["text", *OURS], predicted("one", "a，b")])
    assert read([base, sheet]).labels == [["a", "b"], ["b"], ["a", "b"]]


def test_a_text_column_called_review_survives_two_rounds(save, pairs, model, tmp_path):
    source = save("a.csv", [["review"], *([text] for text, _ in pairs)])
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    annotate_file(source, first, model)
    first.write_bytes(first.read_bytes().replace(b",true,", b",true,other"))
    annotate_file(first, second, model, trained_columns=["review"])
    for sheet in (first, second):
        data = read(sheet)
        assert (data.texts, data.text_columns) == ([t for t, _ in pairs if "请" in t], ["review"])
