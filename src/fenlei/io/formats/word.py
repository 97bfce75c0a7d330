"""The text of a Word document, as its reader sees it."""

import io
import zipfile
from collections.abc import Mapping

from fenlei.io import limits
from fenlei.io.sources import File
from fenlei.messages import read_errors

WORD_EXTENSIONS = ("docx", "docm")
WORD_BODIES = ("word/document.xml", "word/document2.xml")  # Word for the web writes the second.
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A text box's second copy, what a tracked change took away, a paragraph's tab stops, a run's
# former format, and pinyin over characters.
_UNSEEN = ("Fallback", "del", "moveFrom", "pPr", "rPrChange", "rt")
# Each hides the rest of the nearest such element: a hidden run, and an unfilled field's prompt.
_HIDING = {"vanish": "r", "showingPlcHdr": "sdt"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def word_text(file: File) -> str:
    """The body with its tables and text boxes, a paragraph a line. Headers and comments are not."""
    from lxml import etree

    content = b"".join(file.blocks())
    parser = etree.XMLParser(target=(body := _Body()), resolve_entities=False)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {each.filename.replace("\\", "/"): each for each in archive.infolist()}
            member = next(members[name] for name in WORD_BODIES if name in members)
            limits.check_unpacked_size(file.name, member.file_size, len(content))
            for block in File.in_archive(file.name, archive, member).blocks():
                parser.feed(block)
        text = str(parser.close())
    except (zipfile.BadZipFile, StopIteration, etree.LxmlError) as error:
        raise read_errors.DAMAGED_DOCUMENT(name=file.name) from error
    if body.embeds_a_file:
        raise read_errors.EMBEDDED_TEXT(name=file.name)
    return text


class _Body:
    def __init__(self) -> None:
        self._text, self._is_raised, self.embeds_a_file = io.StringIO(), False, False
        self._open: list[str] = []
        self._hidden_from: int | None = None  # The depth of the element that is not shown.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._open.append(name := tag.rpartition("}")[2])
        if self._hidden_from is not None:
            return
        value = next((own for key, own in attributes.items() if key.endswith("}val")), "true")
        if name in _UNSEEN:
            self._hidden_from = len(self._open)
        elif self._open[-3:-2] == [_HIDING.get(name)] and value not in ("0", "false", "off"):
            self._hidden_from = len(self._open) - 2
        elif name in ("r", "vertAlign"):
            self._is_raised = value == "superscript"
        self.embeds_a_file |= name == "altChunk"
        self._write(_SIGNS.get(name, ""))

    def data(self, text: str) -> None:
        if self._open[-1] == "t":  # Raised digits stay so, or 10⁹/L would be 109/L.
            self._write(text.translate(_RAISED) if self._is_raised else text)

    def end(self, tag: str) -> None:
        if self._hidden_from == len(self._open):
            self._hidden_from = None
        self._write("\n" * (self._open.pop() == "p"))

    def close(self) -> str:
        return self._text.getvalue().strip()

    def _write(self, text: str) -> None:
        if self._hidden_from is None:
            self._text.write(text)
