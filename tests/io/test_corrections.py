import polars as pl
import pytest

from fenlei import FenleiError, read
from fenlei.io.write.output import write_table
from fenlei.review.annotate import annotate_file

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


@pytest.mark.parametrize("tick", ["√", "✔️", "对", "OK", "正确", " yes", "ｏｋ。"])
def test_a_tick_confirms_the_prediction(save, tick):
    rows = [predicted("one", tick), predicted("two", "b")]
    assert read(save("a.csv", [["text", *OURS], *rows])).labels == ["a", "b"]


def test_a_word_for_right_is_a_class_where_its_opposite_is_one(save):
    rows = [["one", "否", 0.9, False, "", "是", False]]
    assert read(save("a.csv", [["text", *OURS], *rows])).labels == ["是"]


def test_a_cross_stops_and_names_its_row(save):
    with pytest.raises(FenleiError, match=r"row 3: '×'.*which class"):
        read(save("a.csv", [["text", *OURS], predicted("one", "√"), predicted("two", "×")]))


def month(corrected_column=True):
    """Rows of text, final class and our columns. The 6 flagged ones were checked; 3 were wrong."""
    for n in range(30):
        final = "b" if n < 3 else "a"
        yield f"text {n}", final, ["a", 0.9, n < 6, "", final * (n < 6 and corrected_column), False]


@pytest.mark.parametrize("name", ["label", "最终类别"])
@pytest.mark.parametrize("options", [{}, {"label": "given"}])
def test_a_column_of_corrected_else_predicted_is_not_truth(save, name, options):
    name = options.get("label", name)
    after = [["text", *OURS, name], *([text, *ours, final] for text, final, ours in month())]
    before = [["text", name, *OURS], *([text, final, *ours] for text, final, ours in month())]
    in_place = [after[0], *([text, *ours, final] for text, final, ours in month(False))]
    for rows in (after, before, in_place):
        data = read(save("a.csv", rows), **options)
        assert data.labels == [*"bbbaaa"]
        assert len(data.unlabelled) == 24
        assert "only repeats a prediction" in str(data.notes)


def test_predictions_pasted_into_the_users_own_column_are_not_truth(save):
    rows = [[f"text {n}", "ab"[n % 2], "ab"[n % 2], 0.6, True, "", "", False] for n in range(40)]
    with pytest.raises(FenleiError, match="unchecked prediction"):
        read(save("a.csv", [["text", "label", *OURS], *rows]))
    for row in rows[::3]:
        row[1] = "c"
    assert len(read(save("a.csv", [["text", "label", *OURS], *rows]))) == 40


def test_a_renamed_prediction_is_still_one(save):
    sheet = save(
        "a.csv", [["text", "类别", *OURS[1:]], *([text, *ours] for text, _, ours in month())]
    )
    assert read(sheet).labels == [*"bbbaaa"]
    with pytest.raises(FenleiError, match="never a label"):
        read(sheet, label="类别")


def test_flagged_rows_that_cannot_be_weighted_back_count_in_no_score(save, base):
    sheet = save("a.csv", [["text", *OURS], *([text, *ours] for text, _, ours in month())])
    assert read([base, sheet]).sampling_weights == [1] * 3 + [0] * 6


@pytest.fixture
def two_labels(save):
    rows = [[f"text {n}", "ab"[n % 2], ["high", "low"][n % 3 > 0]] for n in range(6)]
    return save("base.csv", [["text", "kind", "urgency"], *rows])


def test_corrections_never_train_another_column(save, two_labels):
    sheet = save("a.csv", [["text", *OURS], predicted("text 0", "b")])
    assert read([two_labels, sheet], label="kind").labels[0] == "b"
    for files in ([two_labels, sheet], [sheet, two_labels]):
        with pytest.raises(FenleiError, match=r"a\.csv was checked for another label column"):
            read(files, label="urgency")
    audit = [["row", "text", "label", "suggested", "corrected"], [2, "text 0", "a", "b", "b"]]
    with pytest.raises(FenleiError, match="another label column"):
        read([two_labels, save("audit.csv", audit)], label="urgency")


def test_a_sheets_own_column_outlives_corrections_for_another(save):
    rows = [predicted("one", "b", own=["high"]), predicted("two", own=["low"])]
    data = read(save("a.csv", [["text", "urgency", *OURS], *rows]), label="urgency")
    assert data.labels == ["high", "low"] and "are not used" in data.notes[0]


def test_columns_that_share_their_classes_are_told_apart(save):
    rows = [[f"text {n}", n % 3, n % 2, n % 3, 0.99, False, "", "", False] for n in range(30)]
    rows[0][-2] = 2
    sheet = save("a.csv", [["text", "kind", "urgency", *OURS], *rows])
    assert read(sheet, label="urgency").labels[0] == "0"
    assert read(sheet, label="kind").labels[0] == "2"


def test_a_sheet_checked_for_two_columns_serves_both(save, two_labels):
    first = [f"{name}_original" for name in OURS]
    row = [*predicted("text 0", "b"), "high", 0.9, False, "", "low", False]
    sheet = save("a.csv", [["text", *first, *OURS], row])
    assert read([two_labels, sheet], label="kind").labels[0] == "b"
    assert read([two_labels, sheet], label="urgency").labels[0] == "low"


def test_two_typed_classes_leave_single_label_data_single(save):
    base = save("base.csv", [["text", "label"], ["one", "a"], ["two", "b"]])
    data = read([base, save("a.csv", [["text", *OURS], predicted("three", "a、b")])])
    assert data.labels == ["a", "b"] and "several labels" in data.skipped[0].reason


def test_a_correction_finds_its_row_without_the_title(save):
    rows = [[f"title {n}", f"the body of letter {n}", "ab"[n % 2]] for n in range(4)]
    base = save("base.csv", [["title", "text", "label"], *rows])
    audit = [["row", "text", "label", "suggested", "corrected"], [2, rows[0][1], "a", "b", "b"]]
    assert read([base, save("audit.csv", audit)]).labels == ["b", "b", "a", "b"]


@pytest.mark.parametrize("retype", [str.upper, str.title, lambda name: name.replace("_", " ")])
@pytest.mark.parametrize("first", [0, -2])
@pytest.mark.parametrize(
    "sheet",
    [
        "text,label,predicted,confidence,review,corrected,spot_check\nx,a,a,0.9,false,b,true",
        "text,predicted,confidence,review,corrected,spot_check\nx,a,0.9,false,b,true",
        "row,text,suggested,corrected,spot_check\n2,x,,b,true",
        "row,text,label,suggested,reason,corrected\n2,x,a,b,,b",
    ],
)
def test_our_headers_may_be_retyped(retype, first, sheet, save):
    names, row = (line.split(",") for line in sheet.splitlines())
    data = read(save("a.csv", [names[:first] + list(map(retype, names[first:])), row]))
    assert (data.texts, data.labels) == (["x"], ["b"])
    assert data.sampling_weights == read(save("b.csv", [names, row])).sampling_weights


def test_a_users_column_named_like_ours_stays_theirs(save):
    names = ["Review", "label", "Corrected", "predicted", "confidence", "review"]
    data = read(save("a.csv", [names, ["slow parcel", "a", "yes", "b", 0.9, "false"]]))
    assert (data.texts, data.labels) == (["slow parcel"], ["a"])


def test_a_guard_is_removed_from_our_sheets(save):
    sheet = save("a.csv", [["text", *OURS], predicted("'=1+1", "a"), predicted("'-5%", "b")])
    assert read(sheet).texts == ["=1+1", "-5%"]


def test_a_pick_sheet_labels_rows_that_have_no_label_column(save):
    picks = save("picks.csv", [["row", "text", "suggested", "corrected"], [2, "one", "", "a"]])
    data = read([save("all.csv", [["text"], ["one"], ["two"]]), picks])
    assert (data.texts, data.labels) == (["one"], ["a"]) and "two" in data.unlabelled
    channels = save(
        "all.csv", [["text", "渠道"], *([f"text {n}", "电微"[n % 2]] for n in range(6))]
    )
    data = read([channels, picks])
    assert (data.texts, data.labels, len(data.unlabelled)) == (["one"], ["a"], 6)
    named = save("all.csv", [["text", "类别"], *([f"text {n}", "电微"[n % 2]] for n in range(6))])
    with pytest.raises(FenleiError, match="another label column"):
        read([named, picks])
