import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fenlei import FenleiError, read
from fenlei.io import limits
from fenlei.io.decode import Decoded, read_text


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [
        ("utf-8", "utf-8"),
        ("utf-8-sig", "utf-8"),
        ("utf-16", "utf-16"),
        ("utf-16-le", "utf-16-le"),
        ("gbk", "gb18030"),
        ("gb18030", "gb18030"),
    ],
)
def test_chinese_encodings(save, pairs, encoding, shown):
    data = read(save("a.csv", [["文本", "标签"], *pairs], encoding))
    assert [list(pair) for pair in zip(data.texts, data.labels, strict=True)] == pairs
    assert (data.encodings, data.text_columns) == ([shown], ["文本"])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("請問我的包裹什麼時候會送到", "big5"), ("The café’s crème brûlée cost £5", "cp1252")],
)
def test_other_encodings(save, text, encoding):
    assert read(save("a.csv", f"text,label\n{text},a\n", encoding)).texts == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Größe, Maße und Grüße",
        "informação, ações e não",
        "£5, or ££ at most",
        "« Déjà créé… » à côté",
        "¿Qué? ¡Sí!",
        "it’s “fine”—€9 at 5°C",
    ],
)
def test_western_text_is_western(save, text):
    data = read(save("a.csv", [["text", "label"], *[[text, "a"]] * 3], "cp1252"))
    assert (data.texts, data.encodings) == ([text] * 3, ["windows-1252"])


@given(
    st.lists(
        st.sampled_from(["转账", "咨询", "好", "差评", "是", "否", "其他", "A类"]),
        min_size=2,
        max_size=4,
        unique=True,
    ),
    st.sampled_from(["gbk", "utf-8"]),
)
def test_sparse_chinese_is_never_garbled(labels, encoding):
    content = "".join(f"Where has all of my money gone?,{label}\n" for label in labels * 9)
    try:
        assert Decoded("a", [content.encode(encoding)], None).text() == content
    except FenleiError as error:
        assert "encoding=" in str(error) and encoding == "gbk"


def test_the_encoding_is_one_question(save, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "chardet.detect", lambda raw, **_: asked.append(raw) or {"encoding": "cp1252"}
    )
    with pytest.raises(FenleiError, match=r"line 2.*garbled.*encoding="):
        read(save("a.csv", "text,label\nmy money,转账\nmy card,转账\n", "gbk"))
    assert asked == ["转账".encode("gbk")]


@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_a_damaged_byte_is_placed(save, encoding):
    good = "text,label\n快递还没有送到,物流\n".encode()
    with pytest.raises(FenleiError, match=rf"a\.csv, line 3 \(byte {len(good)}\)"):
        read(save("a.csv", good + b"\xff,x\n"), encoding=encoding)


def test_a_file_cut_inside_a_character(save):
    with pytest.raises(FenleiError, match="line 3"):
        read(save("a.csv", "label,text\n物流,快递还没到\n退货,我要退".encode()[:-1]))


def test_a_stream_that_starts_as_ascii(save, small_blocks):
    text = "快递三天了还没有送到，请帮我查一下，包裹的物流信息一直没有更新"
    content = "text,label\n" + "where is it,a\n" * 35 + f"{text},a\n" * 30
    data = read(save("a.csv", content, "gbk"))
    assert data.texts[35:] == [text] * 30 and data.encodings == ["gb18030"]


def test_word_lists(save):
    assert read_text(save("stop.txt", "我们\r\n但是\r\n因为\r\n", "gbk")) == "我们\n但是\n因为\n"
    assert read_text(save("stop.txt", "的\r了", "utf-8-sig")) == "的\n了"


@pytest.mark.parametrize("name", ["klingon", "zip", "rot13"])
def test_unknown_encoding(save, name):
    with pytest.raises(FenleiError, match="Unknown encoding"):
        read(save("a.csv", "text,label\na,b\n"), encoding=name)


def test_cut_gzip(save):
    with pytest.raises(FenleiError, match="cut-off gzip"):
        read(save("a.csv.gz", gzip.compress(b"text,label\n" + b"hello,a\n" * 99)[:-9]))


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_UNPACKED_BYTES", "unpacks to more"),
        ("MAX_LINE_BYTES", "line is longer"),
        ("MAX_TEXT_CHARACTERS", "row 2: the text is longer"),
        ("MAX_ROWS", "more than 2 rows"),
        ("MAX_CLASSES", "3 classes"),
    ],
)
def test_limits(save, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(FenleiError, match=message):
        read(save("a.csv.gz", gzip.compress(b"text,label\nhello,a\nthere,b\nagain,c")))
