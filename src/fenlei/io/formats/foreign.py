"""Files that hold no table and no plain text, told by their first bytes."""

import re

from fenlei.io.formats.word import WORD_BODIES
from fenlei.io.sources import ZIP
from fenlei.messages import Message

_WORD = Message("a Word or WPS document")
_SLIDES = Message("a slide show")
_PDF = Message("a PDF or OFD document")
_SIGNATURES = {
    rb"\s*%PDF-\d": _PDF,
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP"
    rb"|\0...ftyp(?:hei|mif|avif)": Message("a picture"),
    rb"RIFF....(?:WAVE|AVI )|ID3[\2-\4]|\0...ftyp|#!AMR\n|OggS\0": Message("a recording"),
    rb"\{\\rtf\d": _WORD,
    rb"bplist00|(?:\xef\xbb\xbf)?(?:MIME-Version:|From: [<\"]?(?:Saved by|=\?))"
    rb".{0,1000}multipart/related": Message("a saved web page"),
    rb"L\0\0\0\x01\x14\x02\0": Message("a Windows shortcut"),
    rb"Rar!\x1a\x07|7z\xbc\xaf\x27\x1c|\xfd7zXZ\0|BZh\d1AY&SY|.{257}ustar *\0": Message(
        "an archive of a kind other than zip"
    ),
    rb"SQLite format 3\0|\0\x01\0\0Standard (?:Jet|ACE) DB": Message("a database"),
    rb"(?:\s*%[^\n]*\n)*+\s*@(?i:relation)\s.*?\n\s*@(?i:attribute)\s": Message("a Weka ARFF file"),
}
_PATTERNS = {re.compile(start, re.DOTALL): kind for start, kind in _SIGNATURES.items()}
# Old Office files and new ones are containers, whose parts tell them from a workbook.
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_STREAMS = {"WordDocument": _WORD, "PowerPoint Document": _SLIDES}
FOREIGN_MEMBERS = {
    **dict.fromkeys(WORD_BODIES, _WORD),
    "ppt/presentation.xml": _SLIDES,
    "OFD.xml": _PDF,
}
_OPEN_DOCUMENT = {b"opendocument.text": _WORD, b"opendocument.presentation": _SLIDES}


def foreign_kind(start: bytes) -> str | None:
    """What the file is, if these first bytes show that it cannot be read."""
    if start.startswith(ZIP):
        return next((kind for name, kind in _OPEN_DOCUMENT.items() if name in start[:100]), None)
    if start.startswith(COMPOUND_FILE) and "Workbook\0".encode("utf-16-le") not in start:
        streams = {name.encode("utf-16-le"): kind for name, kind in _STREAMS.items()}
        return next((kind for name, kind in streams.items() if name in start), None)
    return next((kind for form, kind in _PATTERNS.items() if form.match(start, 0, 2**14)), None)
