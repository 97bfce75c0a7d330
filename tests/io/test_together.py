"""A title beside a body, and several files read together."""

import os

import polars as pl
import pytest

from fenlei import FenleiError, read
from fenlei.workflows.commands import Command, without_folders


@pytest.fixture
def letters(pairs):
    texts, labels = zip(*pairs, strict=True)
    replies = [
        f"已转{label}部门办理，{n}个工作日内答复，感谢您的来电和理解。" * 4
        for n, label in enumerate(labels)
    ]
    return pl.DataFrame(
        {"t": [text[:5] for text in texts], "b": texts, "r": replies, "类别": labels}
    )


@pytest.mark.parametrize(
    "names",
    [
        ("标题", "内容", "处理结果"),
        ("诉求标题", "诉求内容", "答复内容"),
        ("Title", "text", "notes"),
    ],
)
def test_a_title_is_used_and_other_prose_only_mentioned(letters, names):
    frame = letters.rename(dict(zip("tbr", names, strict=True)))
    data = read(frame)
    assert (data.text_columns, data.texts[1]) == (
        [*names[:2]],
        "想把这件外 想把这件外套退掉，尺码不合适",
    )
    assert names[0] in data.notes[0] and names[2] in data.notes[1]
    assert read(frame, text=names[1]).notes == []
    assert read(frame, trained_columns=[names[1]]).text_columns == [names[1]]
    assert "no title" in read(frame.drop(names[0]), trained_columns=names[:2]).notes[0]


def test_a_reply_is_not_the_text_for_being_longer(letters):
    frame = letters.drop("t").rename({"b": "来电内容", "r": "回复"})
    assert read(frame).text_columns == ["来电内容"]


def test_a_title_that_is_the_only_label_stays_one(pairs):
    assert read(pl.DataFrame(pairs, ["text", "title"], orient="row")).label_columns == ["title"]


@pytest.mark.parametrize(
    ("first", "second"), [("类别", "渠道"), ("label", "category"), ("去向", "渠道")]
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_file_without_the_label_column_is_an_error(save, pairs, first, second, order):
    channels = [[text, ["电话", "微信"][at % 2]] for at, (text, _) in enumerate(pairs)]
    files = [save("a.csv", [["内容", first], *pairs]), save("b.csv", [["内容", second], *channels])]
    for labelled in (True, None):
        with pytest.raises(FenleiError, match="lacks the label column"):
            read(files[::order], labelled=labelled)


def test_a_named_label_column_leads_wherever_its_file_stands(save, pairs):
    rows = [[text, ["电话", "微信"][at % 2], label] for at, (text, label) in enumerate(pairs)]
    lacking = save("a.csv", [["内容", "渠道"], *(row[:2] for row in rows)])
    with pytest.raises(FenleiError, match=r"a\.csv lacks the label column 类别"):
        read([lacking, save("b.csv", [["内容", "渠道", "类别"], *rows])])


def test_the_same_classes_under_another_name(save, pairs):
    files = [
        save("a.csv", [["内容", "类别"], *pairs]),
        save("b.csv", [["内容", "问题分类"], *pairs]),
    ]
    assert len(read([*files, save("c.csv", pairs)])) == 18


def test_files_of_one_name_keep_their_folders_in_a_report(save, pairs):
    files = [str(save(f"{year}/a.csv", pairs)) for year in (2023, 2024)]
    rows = [without_folders(row, files) for row in read(files).rows]
    names = [f"{year}{os.sep}a.csv" for year in (2023, 2024)]
    assert [rows[0], rows[6]] == [f"{name}:1" for name in names]
    assert Command("train", files).words(shareable=True)[2:] == names
