"""One label or several, and how several are written."""

import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fenlei import FenleiError, read

FORMS = [
    json.dumps,
    repr,
    lambda labels: repr(tuple(labels)),
    lambda labels: repr(labels).replace(",", ""),
    lambda labels: f"[{', '.join(labels)}]",
    lambda labels: json.dumps({name: float(name in labels) for name in ("4", "27", "住宿", "b c")}),
    *(sign.join for sign in ("#", ",", ", ", ";", "|", "、", "，", "/", "+", "\n")),
]


def labelled(labels, **options):
    return read(pl.DataFrame({"text": ["hello"] * len(labels), "label": labels}), **options)


@given(
    st.lists(
        st.lists(st.sampled_from(["4", "27", "住宿", "b c"]), min_size=1, unique=True), max_size=9
    ),
    st.sampled_from(FORMS),
)
def test_several_labels_however_written(more, form):
    rows = [["4"], ["27"], ["住宿"], ["b c"], ["4", "27"], ["27", "4"], *more]
    data = labelled(list(map(form, rows)), trained_columns=[])
    assert list(map(set, data.labels)) == list(map(set, rows))


def test_sorted_numbers_with_commas_are_several():
    assert labelled(["4", "27", "2", "4,27", "2,4"]).labels[3:] == [["4", "27"], ["2", "4"]]


@pytest.mark.parametrize(
    "classes",
    [
        ["8140/3", "8140/2", "8480/3", "8070/2"],
        ["3+3", "3+4", "4+3", "4+4"],
        ["C", "C#", "C++", "F#"],
        ["内科", "内科/心内", "内科/其他", "外科/其他", "外科/骨科", "其他"],
        ["good", "very good", "bad", "very bad", "not bad"],
        ["Hotels, Inns", "Food, Drink", "Travel"],
        ["腺癌，中分化", "腺癌，低分化", "鳞癌，中分化", "腺癌"],
        ["交通##甲", "交通##乙", "住宿##甲"],
        ["(blank)", "[other]", "{x}", "(1)", "spam"],
    ],
)
def test_a_sign_inside_a_name_joins_nothing(classes):
    assert labelled(classes * 3).labels == classes * 3


def test_a_sign_in_doubt_stops_with_both_readings():
    cells = ["内科", "外科", "内科/外科"] * 3
    with pytest.raises(FenleiError, match=r"2 classes.*label_sep='/'.*are 3.*label_sep='none'"):
        labelled(cells)
    assert labelled(cells, label_sep="/").labels[2] == ["内科", "外科"]
    assert labelled(cells, label_sep="none").labels == cells


def test_one_item_lists_are_single_labels_and_an_empty_one_is_none():
    data = labelled([["a"], [], ["b"]])
    assert (data.labels, data.unlabelled) == (["a", "b"], ["hello"])
    assert labelled([["a", "b"], [], ["b"]]).labels == [["a", "b"], [], ["b"]]


@pytest.mark.parametrize("form", [json.dumps, "#".join])
def test_a_stray_row_with_two_labels_is_listed(form):
    data = labelled(list(map(form, [["a"], ["b"]] * 20 + [["a", "b"]])))
    assert data.labels == ["a", "b"] * 20
    assert data.skipped == [(41, "several labels, where nearly all rows have one")]
    assert labelled(list(map(form, [["a"], ["b"]] * 20 + [["a", "b"], ["b", "a"]]))).multilabel


@pytest.mark.parametrize("cells", [["[1, 0]", "[0, 1]"], ["[1. 0.]", "[0. 1.]"]])
def test_indicator_lists(cells):
    assert labelled(cells).labels == ["0", "1"]
    assert labelled([*cells, "[0, 0]"]).labels == [["0"], ["1"], []]


@pytest.mark.parametrize("name", ["id", "工单编号", "ticketId"])
def test_a_row_for_each_label(reported, name):
    frame = pl.read_csv(reported / "row-a-label.csv").rename({"id": name})
    expected = dict(frame.group_by(name).agg("label").iter_rows())
    for rows in (frame, frame.sort("label")):
        data = read(rows)
        found = {
            rows[name][row - 1]: each for row, each in zip(data.rows, data.labels, strict=True)
        }
        assert len(data) == 100 and "label_sep='none'" in data.notes[0]
        assert all(set(found[key]) == set(expected[key]) for key in expected)
    assert len(read(frame, label_sep="none")) == 120


def test_opinions_and_copies_are_not_several_labels(reported):
    frame = pl.read_csv(reported / "row-a-label.csv")
    for rows in (frame.drop("id"), frame.with_row_index("annotator"), pl.concat([frame, frame])):
        assert not read(rows).multilabel


def test_only_accepted_labels_count(reported):
    path = reported / "prodigy-accept-reject.jsonl"
    frame, data = pl.read_ndjson(path), read(path)
    assert len(data) == 24 and data.labels == frame.filter(answer="accept")["label"].to_list()
    assert {each.reason for each in data.skipped} == {"its label was rejected or ignored"}
    chosen = frame.with_columns(accept=pl.concat_list("label")).drop("label")
    retyped = frame.with_columns(pl.col("answer").str.to_titlecase() + " ")
    assert read(chosen).labels == read(retyped).labels == data.labels


@pytest.mark.parametrize("name", ["topic", "taxonomy"])
def test_label_studio_taxonomy(reported, save, name):
    text = (reported / "label-studio-taxonomy-min.json").read_text("utf-8")
    text = text.replace('"topic"', f'"{name}"')
    cells = [[row["text"], json.dumps(row[name])] for row in json.loads(text)]
    for path in (save("a.json", text), save("a.csv", [["text", name], *cells])):
        data = read(path)
        assert (len(data), len(set(data.labels)), data.labels[0]) == (40, 4, "民生/供水")
