import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fenlei import FenleiError, read
from fenlei.io import limits
from fenlei.io.decode import read_text
from fenlei.reading.codebook import read_codebook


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
    [
        ("請問我的包裹什麼時候會送到", "big5"),
        ("The café’s crème brûlée cost £5", "cp1252"),
        ("荷物がまだ届いていません", "cp932"),
        ("荷物がまだ届いていません", "euc_jp"),
        ("Мой заказ до сих пор не пришёл", "cp1251"),
    ],
)
def test_other_encodings(save, text, encoding):
    assert read(save("a.csv", f"text,label\n{text},a\n", encoding)).texts == [text]


@pytest.mark.parametrize(
    "text",
    [
        "Größe, Maße und Grüße",
        "informação, ações e não",
        "£5, or ££ at most",
        "« Déjà créé… » à côté de la gare",
        "¿Qué pasa con el pedido? ¡Sí!",
        "it’s “fine” by me—€9 at 5°C",
    ],
)
def test_western_text_is_western(save, text):
    data = read(save("a.csv", [["text", "label"], *[[text, "a"]] * 3], "cp1252"))
    assert (data.texts, data.encodings) == ([text] * 3, ["windows-1252"])


def test_korean(reported):
    data = read(reported / "korean-cp949.csv")
    assert (set(data.labels), data.encodings, data.notes) == ({"결제", "배송"}, ["cp949"], [])


def test_classes_of_a_doubtful_encoding_stop_until_it_is_named(reported):
    with pytest.raises(FenleiError, match=r"classes Âà±b.*encoding='windows-1252'.*big5"):
        read(reported / "big5.csv")
    assert set(read(reported / "big5.csv", encoding="big5").labels) == {"轉帳", "諮詢"}


@settings(suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.sampled_from(["轉帳", "諮詢", "好", "差評", "是", "否", "其他", "A類"]),
        min_size=2,
        max_size=4,
        unique=True,
    ),
    st.sampled_from(["gbk", "big5", "utf-8"]),
)
def test_sparse_chinese_classes_are_never_garbled(save, labels, encoding):
    rows = [["Where has all of my money gone?", label] for label in labels * 9]
    try:
        assert read(save("a.csv", [["text", "label"], *rows], encoding)).labels == labels * 9
    except FenleiError as error:
        assert "encoding=" in str(error) and encoding != "utf-8"


def test_a_guess_in_the_texts_is_quoted(save):
    rows = [["Where has all of my money gone? 转账", label] for label in "ab" * 9]
    (note,) = read(save("a.csv", [["text", "label"], *rows], "gbk")).notes
    assert "×ªÕË" in note and "encoding=" in note


def test_chardet_is_asked_once_and_believed(save, small_blocks, monkeypatch):
    asked = []
    answer = [{"encoding": "cp1252", "confidence": 0.9, "language": "de"}]
    monkeypatch.setattr("chardet.detect_all", lambda raw, **_: asked.append(raw) or answer)
    data = read(save("a.csv", "text,label\n" + "my money,转账\n" * 99, "gbk"))
    assert (len(asked), set(data.labels)) == (1, {"×ªÕË"})


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_damaged_byte_stops_and_is_placed(save, encoding):
    good = "text,label\n快递三天了还没有送到，请帮我查一下,0\n".encode(encoding)
    path = save("a.csv", good + b"\xff,1\n")
    with pytest.raises(FenleiError, match=rf"As {encoding}, it fails at line 3\..*encoding="):
        read(path)
    with pytest.raises(FenleiError, match=rf"a\.csv, line 3 \(byte {len(good)}\)"):
        read(path, encoding=encoding)


def test_chinese_after_much_english(save, pairs):
    rows = [["text", "label"], *[["where is my parcel", "late"]] * 2000, *pairs * 9]
    assert read(save("a.csv", rows, "gbk")).labels[-2:] == ["物流", "退货"]


def test_names_of_a_doubtful_encoding_stop(save):
    names = save("names.txt", "money that was sent to me by somebody else 转账\n" * 3, "gbk")
    for reader in (read_text, read_codebook):
        with pytest.raises(FenleiError, match=r"×ªÕË.*UTF-8"):
            reader(names)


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
