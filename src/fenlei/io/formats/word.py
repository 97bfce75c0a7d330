"""The text of a Word document, as its reader sees it."""

import io
import zipfile

from fenlei.io import limits
from fenlei.io.sources import File
from fenlei.messages import read_errors

WORD_EXTENSIONS = ("docx", "docm")
_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A text box's second copy, what a tracked change took away, and a paragraph's tab stops.
_UNSEEN = ("Fallback", "del", "moveFrom", "pPr")


def word_text(file: File) -> str:
    """The body with its tables and text boxes, a paragraph a line. Headers and comments are not."""
    from lxml import etree

    content = b"".join(file.blocks())
    parser = etree.XMLParser(target=_Body(), resolve_entities=False)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            member = archive.getinfo("word/document.xml")
            limits.check_unpacked_size(file.name, member.file_size, len(content))
            for block in File.in_archive(file.name, archive, member).blocks():
                parser.feed(block)
        return str(parser.close())
    except (zipfile.BadZipFile, KeyError, etree.LxmlError) as error:
        raise read_errors.DAMAGED_DOCUMENT(name=file.name) from error


class _Body:
    def __init__(self) -> None:
        self._text, self._unseen, self._is_text = io.StringIO(), 0, False

    def start(self, tag: str, _: object) -> None:
        name = tag.rpartition("}")[2]
        self._unseen += name in _UNSEEN
        self._is_text = name == "t"
        self._write(_SIGNS.get(name, ""))

    def data(self, text: str) -> None:
        self._write(text * self._is_text)

    def end(self, tag: str) -> None:
        name = tag.rpartition("}")[2]
        self._unseen -= name in _UNSEEN
        self._is_text = False
        self._write("\n" * (name == "p"))

    def close(self) -> str:
        return self._text.getvalue().strip()

    def _write(self, text: str) -> None:
        if not self._unseen:
            self._text.write(text)
