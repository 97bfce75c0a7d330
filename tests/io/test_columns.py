"""Which columns are taken, and what their labels mean."""

import polars as pl
import pytest

from fenlei import Dataset, FenleiError, read


@pytest.fixture
def table(pairs):
    def frame(**more):
        texts, labels = zip(*pairs, strict=True)
        return pl.DataFrame({"原话": texts, "去向": labels, **more})

    return frame


def labelled(labels, **options):
    return read(pl.DataFrame({"text": ["hello"] * len(labels), "label": labels}), **options)


def test_a_dataset_by_hand():
    data = Dataset(["one", "two"], [["a"], []])
    assert (len(data), data.rows, data.multilabel) == (2, [1, 2], True)


def test_columns_are_found_by_content(table):
    more = {
        "流水": [f"ORDER-2024-0000000{n}" for n in range(6)],
        "收到": ["2024-01-05 10:00:00"] * 3 + ["2024-01-06 10:00:00"] * 3,
        "性别": ["男", "女"] * 3,
        "来源": ["网页"] * 6,
        "predicted": ["a", "b"] * 3,
        "suggested": ["a", "b"] * 3,
    }
    data = read(table(**more))
    assert (data.text_columns, data.label_columns) == (["原话"], ["去向"])


def test_two_possible_labels(table):
    frame = table(渠道=["电话", "网页"] * 3)
    with pytest.raises(FenleiError, match="label='去向' or label='渠道'"):
        read(frame)
    assert read(frame, label=3).labels[0] == read(frame, label=" 渠道").labels[0] == "电话"


def test_two_possible_texts(table):
    frame = table(答复=[f"已经为您登记，请耐心等待{n}天" for n in range(5)] + [None])
    with pytest.raises(FenleiError, match="text='原话' or text='答复'"):
        read(frame)
    data = read(frame, text=["原话", "答复"])
    assert data.texts[0] == f"{frame[0, 0]} {frame[0, 2]}" and data.texts[5] == frame[5, 0]
    assert read(frame, trained_columns=["答复"]).text_columns == ["答复"]
    with pytest.raises(FenleiError, match="trained on the columns 答复, 摘要"):
        read(frame, trained_columns=["答复", "摘要"])


def test_an_unknown_column(table):
    with pytest.raises(FenleiError, match=r"text= column '正文'.*原话, 去向"):
        read(table(), text="正文")


def test_an_id_is_not_a_label():
    frame = pl.DataFrame({"text": [f"text {n}" for n in range(12)], "id": range(12)})
    with pytest.raises(FenleiError, match=r"an ID.*label="):
        read(frame)
    with pytest.raises(FenleiError, match=r"12 different values.*an ID.*label="):
        read(frame, label="id")
    assert read(frame, labelled=None).labels is None
    assert read(frame.rename({"id": "流水"}), labelled=None).labels is None
    assert len(read(frame, label="id", trained_columns=[])) == 12


def test_groups(table):
    data = read(table(客户=["甲", "甲 ", None, None, "乙", "乙"]), group="客户")
    assert data.groups == ["甲", "甲", "(row 3)", "(row 4)", "乙", "乙"]


def test_unlabelled_rows_keep_their_groups():
    frame = pl.DataFrame({"text": [*"abc"], "label": ["x", None, None], "客户": ["甲", "甲", None]})
    data = read(frame, group="客户")
    assert (data.unlabelled, data.unlabelled_groups) == (["b", "c"], ["甲", None])


def test_labels_are_exact(save):
    labels = ["NA", "None", "nan", "007", "7", "1.10", "8140/3", "card lost", "[other]"]
    assert (
        read(save("a.csv", [["text", "label"], *(["hi", f" {x} "] for x in labels)])).labels
        == labels
    )


def test_spellings_merge():
    data = labelled(["Spam", "spam", "ＳＰＡＭ", "spam", "ham", "\u3000", "#N/A"])
    assert data.labels == ["spam"] * 4 + ["ham"] and len(data.skipped) == 2
    assert "'Spam', 'ＳＰＡＭ' into the label 'spam'" in data.notes[0]
    assert labelled(["a", "A"]).labels == labelled(["A", "a"]).labels


@pytest.mark.parametrize("labels", [["1", "1.0"], ["ham", "ham."], ["1.0", "2.0"]])
def test_doubtful_spellings_are_kept_and_pointed_out(labels):
    data = labelled(labels)
    assert data.labels == labels and len(data.notes) == 1


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ([["a", "b"], ["b"]], {}),
        (['["a", "b"]', "b"], {}),
        (["['a', 'b']", "['b']"], {}),
        (["a; b;a", "b;"], {"label_sep": ";"}),
    ],
)
def test_multilabel_cells(labels, options):
    assert labelled(labels, **options).labels == [["a", "b"], ["b"]]


def test_flag_columns(save):
    path = save("a.csv", "text,a,b,c\none,1,1,0\ntwo,0,1,\nthree,0,0,0\nfour,,,\nfive,0,0,1\n")
    data = read(path)
    assert data.labels == [["a", "b"], ["b"], [], ["c"]] and data.skipped == [(5, "blank label")]
    assert read(path, label=["a", "c"]).labels == [["a"], [], [], ["c"]]
    with pytest.raises(FenleiError, match="row 2: b is '2'"):
        read(save("a.csv", "text,a,b\none,1,2\n"), label=["a", "b"])


@pytest.mark.parametrize("names", ["sport\r\nart\r\n", "1 art\n0 sport\n", "sport\t0\nart\t1"])
def test_label_names(save, names):
    assert labelled([1, 0], label_names=save("names.txt", names)).labels == ["art", "sport"]
    with pytest.raises(FenleiError, match="no name for the label '2'"):
        labelled([1, 2], label_names=save("names.txt", names))


def test_classes():
    assert labelled(["a", "b", "c"], classes="A, c").labels == ["a", "c"]
    assert labelled([["a", "b"], ["b"]], classes=["a"]).labels == [["a"]]
    with pytest.raises(FenleiError, match="classes= 'd'"):
        labelled(["a", "b"], classes=["a", "d"])


@pytest.mark.parametrize("name", ["留言主题", "Email subject", "来电事由"])
def test_a_subject_is_a_title(reported, name):
    frame = pl.read_csv(reported / "subject-column.csv").rename({"留言主题": name})
    for rows in (frame, frame.head(8), frame.with_columns(pl.col("留言详情").str.head(20))):
        data = read(rows)
        assert (data.text_columns, data.label_columns) == ([name, "留言详情"], ["一级分类"])
    untitled = read(frame.drop(name), trained_columns=[name, "留言详情"])
    assert untitled.text_columns == ["留言详情"]


def test_a_subject_that_repeats_is_a_class(table):
    data = read(table().rename({"去向": "留言主题"}))
    assert (data.text_columns, data.label_columns) == (["原话"], ["留言主题"])


@pytest.mark.parametrize("name", ["点赞数", "likes", "楼层", "score"])
def test_a_number_column_is_a_label_only_when_named(reported, name):
    frame = pl.read_csv(reported / "likes-no-label.csv").rename({"点赞数": name})
    assert read(frame, labelled=None).labels is None
    with pytest.raises(FenleiError, match="a number is not taken for one"):
        read(frame)
    assert set(read(frame, label=name).labels) == {"0", "1", "3", "9"}


def test_numbers_beside_and_as_classes(table):
    assert read(table(点赞数=[0, 1] * 3)).label_columns == ["去向"]
    assert read(table(问题类型=[1, 2] * 3).drop("去向")).label_columns == ["问题类型"]
    with pytest.raises(FenleiError, match="label='去向' or label='stars'"):
        read(table(stars=[1, 5] * 3))


@pytest.mark.parametrize(
    "names",
    [["query1", "query2"], ["text_a", "text_b"], ["text", "text_pair"], ["premise", "hypothesis"]],
)
def test_half_of_a_pair_is_never_the_text(reported, names):
    frame = pl.read_json(reported / "pairs.json")
    frame = frame.rename(dict(zip(["query1", "query2"], names, strict=True)))
    with pytest.raises(FenleiError, match=f"{names[0]}.*{names[1]}.*text= several"):
        read(frame)
    assert read(frame, text=names).texts[0] == " ".join(frame.row(0)[1:3])


def test_one_example_a_class(reported):
    path = reported / "one-example-a-class.csv"
    with pytest.raises(FenleiError, match="label=, even if it is this one"):
        read(path)
    assert len(set(read(path, label="label").labels)) == 60


def test_aspects_are_not_levels(reported):
    columns = ["water", "noise", "traffic"]
    with pytest.raises(FenleiError, match=r"noise does not lie within water.*a model for each"):
        read(reported / "aspects.csv", label=columns)
    assert len(set(read(reported / "aspects.csv", label=columns, levels="/").labels)) == 34


def test_levels_may_share_a_name_but_not_be_upside_down():
    paths = [(top, leaf) for top in "AB" for leaf in (f"{top}1", f"{top}2", "其他")] * 5
    frame = pl.DataFrame(paths, ["大类", "小类"], orient="row").with_columns(text=pl.lit("hello"))
    assert len(set(read(frame, label=["大类", "小类"]).labels)) == 6
    with pytest.raises(FenleiError, match="widest first"):
        read(frame, label=["小类", "大类"])


def test_a_name_that_looks_like_a_pattern_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("^text$,label\nhello there,a\ngood bye,b\n")
    with pytest.raises(FenleiError, match="rename the column"):
        read(path, text="^text$")
