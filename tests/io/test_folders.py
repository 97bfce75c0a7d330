"""Folders, zip archives, and files that are not data."""

import io
import re
import zipfile

import pytest

from fenlei import FenleiError, read


def zipped(members, names="utf-8"):
    class Member(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):  # As Windows writes names: in its code page, unmarked.
            return self.filename.encode(names), 0

    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(Member(name), content)
    return file.getvalue()


FOREIGN = [
    ("pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3", "a PDF"),
    ("png", b"\x89PNG\r\n\x1a\n\0", "a picture"),
    ("jpg", b"\xff\xd8\xff\xe0\0\x10JFIF", "a picture"),
    ("docx", zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "a Word"),
    ("wps", b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le"), "a Word"),
    ("rtf", rb"{\rtf1\ansi hello}", "a Word"),
    ("mht", b"MIME-Version: 1.0\r\nContent-Type: multipart/related;\r\n", "a saved web page"),
    ("lnk", b"L\0\0\0\x01\x14\x02\0", "a Windows shortcut"),
]


def test_class_folders(save, tmp_path):
    save("in/物流/1.txt", "快递三天了还没有送到\r\n请帮我查一下", "gbk")
    save("in/退货/2024/2", "想把这件外套退掉")
    blank, loose = save("in/退货/3.txt", ""), save("in/README.txt", "about this folder")
    for ignored in (".DS_Store", "退货/Thumbs.db", "退货/._2", "__MACOSX/退货/2", "退货/a.png"):
        save(f"in/{ignored}", b"\xff\0\xfe")
    data = read(tmp_path / "in")
    assert data.texts == ["快递三天了还没有送到\n请帮我查一下", "想把这件外套退掉"]
    assert data.labels == ["物流", "退货"] and set(data.encodings) == {"gb18030", "utf-8"}
    assert {entry.row for entry in data.skipped} == {str(blank), str(loose)}
    assert "a.png" in data.notes[0]


def test_a_split_is_not_taken_for_classes(save, tmp_path):
    save("in/train/a/1.txt", "one")
    save("in/test/a/1.txt", "two")
    with pytest.raises(FenleiError, match="test="):
        read(tmp_path / "in")


def test_flat_folders(save, pairs, tmp_path):
    first = save("tables/a.csv", [["text", "label"], *pairs])
    save("tables/b.xlsx", [["标签", "内容"], *(pair[::-1] for pair in pairs)])
    readme = save("tables/README.md", "About\n")
    data = read(tmp_path / "tables")
    assert data.texts == [text for text, _ in pairs] * 2 and data.rows[0] == f"{first}:2"
    assert [entry.row for entry in data.skipped] == [str(readme)]
    save("documents/a.txt", "one,\ntwo")
    data = read(tmp_path / "documents", labelled=None)
    assert (data.texts, data.labels) == (["one,\ntwo"], None)


@pytest.mark.parametrize(("extension", "content", "kind"), FOREIGN, ids=[row[0] for row in FOREIGN])
def test_a_foreign_file_is_named_for_what_it_is(save, tmp_path, extension, content, kind):
    for name in (f"a.{extension}", "a.csv", "a.xls"):
        with pytest.raises(FenleiError, match=f"{name} is {kind}"):
            read(save(name, content))
    extension = extension.replace("docx", "doc")
    for name, text in ((f"a/1.{extension}", content), ("a/2.txt", content), ("a/3.txt", "fine")):
        save(f"in/{name}", text)
    data = read(tmp_path / "in")
    assert data.texts == ["fine"] and all(name in data.notes[0] for name in (extension, "2.txt"))


@pytest.mark.parametrize("names", ["utf-8", "gbk"])
@pytest.mark.parametrize("top", ["", "工单/"])
def test_a_zip_is_the_folder_in_it(save, pairs, names, top):
    members = {f"{top}{label}/{at}.txt": text for at, (text, label) in enumerate(pairs)}
    path = save("a.zip", zipped(members | {"__MACOSX/._a": "\0"}, names))
    data = read(path)
    assert sorted(map(list, zip(data.texts, data.labels, strict=True))) == sorted(pairs)
    assert data.rows[0] == f"{path}/{top}物流/0.txt"


def test_a_zip_of_tables(save, pairs, pipe):
    book = save("a.xlsx", [["text", "label"], *pairs]).read_bytes()
    assert len(read(save("one.zip", zipped({"a.xlsx": book})))) == 6
    pipe(zipped({"一月/a.xlsx": book, "二月/a.xlsx": book}))
    assert len(set(read("-").rows)) == 12


def test_a_zip_that_cannot_be_read(save):
    content = zipped({"a/1.txt": "one text", "b/1.txt": "another"})
    with pytest.raises(FenleiError, match="damaged"):
        read(save("a.zip", content.replace(b"one text", b"two text")))
    locked = re.sub(rb"(PK\x01\x02\x14.\x14\0)\0", b"\\1\x01", content)
    with pytest.raises(FenleiError, match="has a password"):
        read(save("a.zip", locked))


@pytest.mark.parametrize("name", ["{}.txt", "{}.csv", "{}.xlsx", "reviews.{}"])
def test_a_file_for_each_class(save, tmp_path, name):
    for label in ("pos", "neg"):
        lines = [[f"a {label} review" + " indeed" * n] for n in range(4)]
        save(f"in/{name.format(label)}", [*lines, []])
    save("in/README.txt", "about")
    data = read(tmp_path / "in")
    assert data.labels == ["neg"] * 4 + ["pos"] * 4 and data.texts[0] == "a neg review"


@pytest.mark.parametrize("names", [["doc1", "doc2"], ["2024-01", "2024-02"], ["train", "test"]])
def test_a_series_of_files_is_not_classes(save, tmp_path, names):
    for name in names:
        save(f"in/{name}.txt", "one\ntwo\nthree\nfour\n")
    assert read(tmp_path / "in", labelled=None).labels is None


def document(body, part="word/document.xml"):
    spaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:mc="mc"'
    xml = f"<w:document {spaces}><w:body>{body}</w:body></w:document>"
    return zipped({"[Content_Types].xml": "", part: xml})


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def test_class_folders_of_word_documents(save, tmp_path, pairs):
    members = {
        f"{label}/{at}.docx": document(paragraph(text)) for at, (text, label) in enumerate(pairs)
    }
    members["物流/~$0.docx"] = b"Word's lock"
    for name, content in members.items():
        save(f"in/{name}", content)
    for source in (tmp_path / "in", save("a.zip", zipped(members))):
        data = read(source)
        assert sorted(map(list, zip(data.texts, data.labels, strict=True))) == sorted(pairs)
    assert read(tmp_path / "in/物流", labelled=None).texts == [text for text, _ in pairs[::2]]
    save("in/物流/9.docx", members["物流/0.docx"][:-30])
    with pytest.raises(FenleiError, match=r"9\.docx is not a Word document that can be read"):
        read(tmp_path / "in")


def test_a_word_document_is_read_as_it_is_shown(save, tmp_path):
    body = (
        "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>未</w:t></w:r>"
        "<w:del><w:r><w:delText>曾</w:delText></w:r></w:del><w:ins><w:r><w:t>见癌</w:t></w:r></w:ins>"
        "<w:r><w:tab/><w:instrText>PAGE</w:instrText><w:t>A&amp;B</w:t><w:br/><w:t>下一行</w:t></w:r>"
        f"</w:p><w:tbl><w:tr><w:tc>{paragraph('表格')}</w:tc></w:tr></w:tbl>"
        f"<mc:Choice>{paragraph('文本框')}</mc:Choice><mc:Fallback>{paragraph('文本框')}</mc:Fallback>"
    )
    save("in/a/1.docx", document(body))
    assert read(tmp_path / "in").texts == ["未见癌\tA&B\n下一行\n表格\n文本框"]


def run(text, format=""):
    return f"<w:r><w:rPr>{format}</w:rPr><w:t>{text}</w:t></w:r>"


def field(state, text):
    return f"<w:sdt><w:sdtPr>{state}</w:sdtPr><w:sdtContent>{run(text)}</w:sdtContent></w:sdt>"


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (f"<w:ruby><w:rt>{run('wèi')}</w:rt><w:rubyBase>{run('未')}</w:rubyBase></w:ruby>", "未"),
        (run("模板说明", "<w:vanish/>") + run("未", '<w:vanish w:val="0"/>'), "未"),
        (run("未", "<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange>"), "未"),
        (field("<w:showingPlcHdr/>", "单击此处输入文字") + field("", "未"), "未"),
        (run("10") + run("9", '<w:vertAlign w:val="superscript"/>') + run("/L2"), "10⁹/L2"),
    ],
)
@pytest.mark.parametrize("part", ["word/document.xml", "word/document2.xml"])
def test_what_word_hides_or_raises(save, tmp_path, runs, shown, part):
    save("in/a/1.docx", document(f"<w:p>{runs}{run('见癌')}</w:p>", part))
    assert read(tmp_path / "in").texts == [f"{shown}见癌"]


def test_a_document_with_embedded_text_is_not_read_in_part(save, tmp_path):
    save("in/a/1.docx", document(paragraph("报告") + "<w:altChunk/>"))
    with pytest.raises(FenleiError, match=r"1\.docx has some of its text in an embedded file"):
        read(tmp_path / "in")
