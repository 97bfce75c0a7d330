import contextlib
import csv
import gzip

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from fenlei import FenleiError, read

seeded = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
awkward = st.text("ab好 ,;|\t\"'\n\r\\", min_size=1, max_size=12).filter(str.strip)


def read_pairs(path, **options):
    data = read(path, **options)
    return [list(pair) for pair in zip(data.texts, data.labels, strict=True)]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "header", [[], [["text", "label"]], [[" 文本 ", "标签"]], [["TEXT", "Label"]]]
)
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_dialects(save, pairs, separator, header, quoting):
    assert read_pairs(save("a.csv", header + pairs, delimiter=separator, quoting=quoting)) == pairs


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", ",,\n"),
        lambda text: text.replace("\n", "\n   \n", 2),
        lambda text: text.replace(",", ", "),
        lambda text: "," + text.replace("\n", "\n,"),
        lambda text: text.rstrip(),
        lambda text: text + ",\n,\n",
        lambda text: "sep=,\n" + text,
        lambda text: "客服记录\n\n" + text,
        lambda text: "Exported by,Li\nDate,2024-01-05\n\n" + text,
        lambda text: text.replace("退货\n", "退货\ntext,label\n", 1),
        lambda text: f"```csv\n{text}```\n",
    ],
)
def test_untidy_files_change_nothing(save, pairs, change):
    text = "text,label\n" + "".join(f"{text},{label}\n" for text, label in pairs)
    assert read_pairs(save("a.csv", change(text))) == pairs


def test_gzip_standard_input_and_no_extension(save, pairs, pipe):
    content = save("data", pairs, delimiter="\t").read_bytes()
    assert read_pairs(save("data", content)) == pairs
    assert read_pairs(save("a.tsv.gz", gzip.compress(content))) == pairs
    pipe(gzip.compress(content))
    assert read_pairs("-") == pairs


@pytest.mark.parametrize("start", ["", "sep=,\n"])
def test_rows_are_numbered_as_a_spreadsheet_shows_them(save, start):
    content = '"a\ntitle"\n\ntext,label\n"one\n\ttwo",a\n\n,b\nthree,\nfour,b\n'
    data = read(save("a.csv", start + content))
    assert (data.texts, data.rows) == (["one\n\ttwo", "four"], [4, 8])
    assert data.skipped == [(6, "blank text"), (7, "blank label")]


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "odd",
    [
        ['"never closed', "plain", '"Hi"'],
        ['a 5" screen', 'a 6" screen', "plain"],
        ['"Hi" she said', '"a "b" c"', "plain"],
    ],
)
def test_stray_quotes_lose_nothing(save, separator, odd):
    texts = ["see you soon", "call me back", *odd, "good night", "on my way"]
    lines = "".join(f"ham{separator}{text}\n" for text in texts)
    assert read(save("a.txt", f"label{separator}text\n{lines}")).texts == texts


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_numbered_list_in_a_cell_is_not_rows(save, end):
    content = 'label,text\n1,"fine, thanks"\n1,plain\n2,dull\n2,flat\n1,"Found:\n1,one\n2,two"\n1,x'
    assert read(save("a.csv", content + end)).texts[4] == "Found:\n1,one\n2,two"


def test_a_stray_quote_beside_quoted_cells(save):
    content = 'text,label\n"late, again",a\nmy 5" screen,b\n"he said ""no""",a\nfine,b\nslow,a\n'
    assert read(save("a.csv", content)).texts[:3] == ["late, again", 'my 5" screen', 'he said "no"']


def test_an_export_that_never_doubles_its_quotes(save):
    data = read(save("a.csv", '"text","label"\n"he said "no" twice","a"\n"fine","b"\n'))
    assert (data.texts, data.labels) == (['he said "no" twice', "fine"], ["a", "b"])


@pytest.mark.parametrize("last", ['my 5" screen,b', '"cut off'])
def test_a_cell_of_several_lines_never_falls_apart(save, last):
    with pytest.raises(FenleiError, match=r"row 3: a quoted cell.*stray"):
        read(save("a.csv", f'text,label\nfine,a\n"two\nlines",b\nslow,a\n{last}\n'))


@pytest.mark.parametrize("sign", ["_!_", "|,|", "@@@", "::", "|#|", "\x01", "||"])
@pytest.mark.parametrize("header", [[], [["text", "label"]]])
def test_separators_of_several_characters(save, pairs, sign, header):
    rows = [[f"{text},真的|急", label] for text, label in pairs[:2] if sign != "||"] + pairs
    assert (
        read_pairs(save("a.txt", "".join(sign.join(row) + "\n" for row in header + rows))) == rows
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_users_own_apostrophe_stays(save, encoding, quoting):
    rows = [["'@home' is down", "a"], ["'=' is missing", "b"]]
    assert read_pairs(save("a.csv", [["text", "label"], *rows], encoding, quoting=quoting)) == rows


def test_signs_inside_cells_part_nothing(save, pairs):
    levels = [[text, f"{label}##{at}"] for at, (text, label) in enumerate(pairs[:4])]
    assert read_pairs(save("a.txt", levels, delimiter="\t")) == levels
    bars = [[f"快讯|{text}", label] for text, label in pairs]
    assert read_pairs(save("a.csv", bars, quoting=csv.QUOTE_ALL)) == bars


def test_a_first_row_that_starts_like_a_packed_file(save):
    assert read(save("a.csv", "text,label\nx^2 is wrong,a\nfine,b\n")).texts[0] == "x^2 is wrong"


def test_long_texts_of_many_lines(save):
    rows = [[f"第{n}篇\n" + "这是很长的一段, 还有下文\n" * 900, "ab"[n % 2]] for n in range(30)]
    assert read_pairs(save("a.txt", rows, delimiter=";")) == rows


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("order", [1, -1])
def test_unquoted_commas_stay_in_the_text(save, header, order):
    texts = ["very good", "cold, late, wet", "tasty, hot", "never again", "just fine", "so slow"]
    rows = [[text, "ab"[index % 2]] for index, text in enumerate(texts)]
    lines = [["text", "label"]] * header + rows
    assert (
        read_pairs(save("a.csv", "".join(",".join(row[::order]) + "\n" for row in lines))) == rows
    )


@pytest.mark.parametrize("line", ["late again,a,check this", "late again,a,b"])
def test_an_unexplained_extra_cell_stops(save, line):
    with pytest.raises(FenleiError, match="row 4: there are more cells"):
        read(save("a.csv", f"text,label\nvery good,a\nvery bad,b\n{line}\n"))


@pytest.mark.parametrize("first", [["好", "少见"], ["nice", "rare"], ["the type is wrong", "物流"]])
def test_a_first_data_row_is_not_a_header(save, pairs, first):
    assert read_pairs(save("a.csv", [first, *pairs])) == [first, *pairs]


def test_a_doubtful_first_row_is_pointed_out(save, pairs):
    path = save("a.csv", [["foo", "bar"], *pairs])
    assert "row 1 was read as data" in read(path).notes[0]
    assert read_pairs(path, text="foo") == pairs


def test_labels_that_are_also_column_names(save):
    rows = [[f"message number {n} is here", ["question", "comment"][n % 2]] for n in range(8)]
    assert read_pairs(save("a.csv", rows)) == rows


@pytest.mark.parametrize(
    "header",
    [["客户原话", "问题分类"], ["var_1", "var_2"], ["Customer message", "Dept"], ["0", "1"]],
)
def test_unfamiliar_headers(save, pairs, header):
    assert read_pairs(save("a.csv", [header, *pairs])) == pairs


@seeded
@given(texts=st.lists(awkward, min_size=1, max_size=60), separator=st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes(save, small_blocks, texts, separator):
    rows = [[text, "xy"[index % 2]] for index, text in enumerate(texts)]
    path = save("a.csv", [["text", "label"], *rows], delimiter=separator, lineterminator="\r\n")
    assert read_pairs(path) == rows
    assert read(path).rows == list(range(2, len(rows) + 2))


@seeded
@given(
    st.one_of(st.binary(max_size=40), st.text('ab1,\t"\n\r[]{}: ').map(str.encode)),
    st.sampled_from(["csv", "txt", "json", "jsonl", "xlsx"]),
)
@example(b"PK\x03\x04 cut", "xlsx")
@example(b"\xd0\xcf\x11\xe0 cut", "xls")
@example(b"PAR1\0 cut", "parquet")
@example(b"[" * 100_000, "json")
def test_any_bytes_give_data_or_a_message(save, content, extension):
    with contextlib.suppress(FenleiError):
        read(save(f"a.{extension}", content), labelled=None)


def test_two_stray_quotes_swallow_no_rows(save, reported):
    lines = (reported / "stray-quotes.tsv").read_text("utf-8").splitlines()
    assert read(reported / "stray-quotes.tsv").texts == [line.split("\t")[1] for line in lines[1:]]
    commas = "\n".join(lines).replace(",", "").replace("\t", ",")
    with pytest.raises(FenleiError, match=r"row 7: a quote opens here.*pattern="):
        read(save("a.csv", commas))


@seeded
@given(st.lists(st.integers(0, 29), min_size=2, max_size=2, unique=True), st.sampled_from([1, -1]))
def test_stray_quotes_anywhere_in_a_tsv_file(save, places, order):
    rows = [[f"see you at gate {n}", "ab"[n % 2]] for n in range(30)]
    rows[min(places)][0], rows[max(places)][0] = '"Hello there', 'it is 15"'
    lines = ["\t".join(row[::order]) for row in [["text", "label"], *rows]]
    assert read_pairs(save("a.tsv", "\n".join(lines))) == rows


def test_rows_inside_a_cell_stay_there_if_every_cell_is_quoted(save, pairs):
    rows = [*pairs, ["\n".join(map("\t".join, pairs)) + "\n还有", "物流"]]
    assert read_pairs(save("a.tsv", rows, delimiter="\t", quoting=csv.QUOTE_ALL)) == rows


def test_tabs_and_line_breaks_in_a_quoted_cell(save):
    rows = [[text, "0"] for text in ("one", "two", "three", "\t0\n")]
    assert read_pairs(save("a.tsv", [["text", "label"], *rows], delimiter="\t")) == rows


def test_a_poem_with_a_comma_in_each_line_is_one_text(save, pairs):
    rows = [*pairs, ["\n".join(f"line {word}, and so on" for word in "abcdefghij"), "物流"]]
    assert read_pairs(save("a.csv", [["text", "label"], *rows])) == rows
