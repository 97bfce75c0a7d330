"""Bytes to text: chardet names the encoding, and decoding is strict."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from os import PathLike, fspath

from fenlei.io import limits
from fenlei.io.sources import File, refuse_oversized_packing
from fenlei.io.stream import Stream
from fenlei.messages import FenleiError, read_errors
from fenlei.messages.message import names_option

UNDECODABLE = "\ufdd0"
"""Stands for a bad byte until its row is left out. Unicode keeps it for such private use."""

_WESTERN = "cp1252"
_CHINESE = ("gb18030", "big5hkscs")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SHOWN_AS = {"utf-8-sig": "utf-8", "big5hkscs": "big5", "cp1252": "windows-1252"}
# A word with a byte past ASCII. No Chinese encoding has one of these ends inside a character.
_WORD = re.compile(rb'(?<![^\s,;"])[^\s,;"\x80-\xff]*+[\x80-\xff][^\s,;"]*+')
_WORDS_JUDGED = 5000
_PUNCTUATION = "\xa0‘’‚“”„…–—«»•·€£°½¿¡"
# Western words have their accents among plain letters, and do without these signs.
_is_foreign = re.compile(
    rf"[^\0-\x7f{_PUNCTUATION}]{{4}}|[¤¦¨¬¯¸¶]|£[¡¿º»©]|¡[£¢°±]"
    rf"|\A[^A-Za-z0-9]*?(?![{_PUNCTUATION}]{{2}}|.\xa0|\xa0)[^\0-\x7f]{{2}}[^A-Za-z0-9]*+\Z"
).search
# Windows writes the euro sign in GBK as one byte, which Python's codec does not know.
_EURO = b"\x80"


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """A whole small file, such as a word list, with every line end as `\\n`."""
    refuse_oversized_packing(fspath(path))
    file = File.at(fspath(path))
    try:
        return Decoded(file.name, file.blocks(), encoding).text()
    except FenleiError as error:
        if names_option(error.message, "encoding") and not encoding:  # That option is for data.
            raise read_errors.SAVE_AS_UTF8(name=file.name) from error
        raise


class Decoded:
    """Blocks of whole lines in UTF-8. The first block that is not ASCII settles the encoding."""

    def __init__(
        self, name: str, blocks: Iterable[bytes], encoding: str | None, stream: Stream | None = None
    ) -> None:
        self._name, self._blocks, self._stream = name, blocks, stream or Stream()
        self.has_marks = False
        self._encoding, self._is_given = encoding, bool(encoding)
        self._decoder = _decoder(encoding) if encoding else None
        self._bytes_read = self._lines_read = 0
        self.longest_line = limits.MAX_LINE_BYTES

    @property
    def encoding(self) -> str:
        name = self._encoding or "utf-8"
        return _SHOWN_AS.get(name, name)

    def text(self) -> str:
        """All of it, with every line end as `\\n`."""
        return io.StringIO(b"".join(self).decode(), newline=None).read()

    def __iter__(self) -> Iterator[bytes]:
        rest, first = b"", True
        blocks = iter(self._blocks)
        for raw in blocks:
            if self._decoder is None and not (first or raw.isascii() or self._stream.is_paused):
                raw += next(blocks, b"")  # The first Chinese word may be at this block's very end.
            block = rest + self._to_utf8(raw)
            if first:
                block, first = block.removeprefix(codecs.BOM_UTF8), False
            # Old Macs end lines with CR alone; a final CR may be half of a CRLF.
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            rest = block[end:]
            if len(rest) > self.longest_line:
                raise read_errors.LINE_TOO_LONG(
                    name=self._name, line=self._lines_read + 1, limit=self.longest_line // 2**20
                )
            if end:
                yield block[:end]
        rest += self._to_utf8(b"")
        if rest:
            yield rest

    def _to_utf8(self, raw: bytes) -> bytes:
        if self._decoder is None and (not raw.isascii() or b"\0" in raw):
            self._encoding = _detect(_sound_lines(raw) if self._stream.skips_bad_lines else raw)
            self._decoder = _decoder(self._encoding)
        if self._encoding == _WESTERN and not self._is_given:
            self._check_western(raw)
        if self._decoder and self._stream.skips_bad_lines:
            self._decoder.errors = "fenlei.mark"
        try:
            text = self._decoder.decode(raw, final=not raw) if self._decoder else ""
            self.has_marks |= self._stream.skips_bad_lines and UNDECODABLE in text
            is_as_read = self.encoding == "utf-8" and not self._stream.skips_bad_lines
            block = raw if is_as_read or not self._decoder else text.encode()
        except UnicodeError as error:
            raise self._undecodable(raw, error) from None
        self._bytes_read += len(raw)
        self._lines_read += block.count(b"\n")
        return block

    def _check_western(self, raw: bytes) -> None:
        """Western is also chardet's answer for damaged text, and for too little Chinese."""
        words = [word.decode(_WESTERN, "replace") for word in _words(raw)]
        if words and sum(bool(_is_foreign(word[:100])) for word in words) * 2 >= len(words):
            sound = re.split("[\udc80-\udcff]", raw.decode(errors="surrogateescape"), maxsplit=1)[0]
            line, byte = self._lines_read + sound.count("\n") + 1, len(sound.encode())
            raise read_errors.NOT_WESTERN(name=self._name, line=line, byte=self._bytes_read + byte)

    def _undecodable(self, raw: bytes, error: UnicodeError) -> FenleiError:
        offset = 0
        if isinstance(error, UnicodeDecodeError):
            offset = error.start - (len(error.object) - len(raw))
        good = raw[: max(offset, 0)].decode(self._encoding or "utf-8", "replace")
        line = self._lines_read + good.count("\n") + 1
        return read_errors.UNDECODABLE(
            name=self._name, line=line, byte=self._bytes_read + offset, encoding=self.encoding
        )


def _words(raw: bytes) -> list[bytes]:
    return [found[0] for found in islice(_WORD.finditer(raw), _WORDS_JUDGED)]


def _sound_lines(raw: bytes) -> bytes:
    """Those in UTF-8, if most are: a damaged one would make the rest pass for another encoding."""
    lines = [line for line in raw.splitlines() if not line.isascii()]
    sound = [line for line in lines if line.decode(errors="ignore").encode() == line]
    return b"\n".join(sound) if 2 * len(sound) >= len(lines) > 0 and b"\0" not in raw else raw


def _detect(raw: bytes) -> str:
    """chardet is shown each telling word once: among much English it overlooks a few."""
    import chardet

    if b"\0" not in raw and not raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        words = dict.fromkeys(_words(raw))
        raw = b" ".join([word for word in words if _EURO not in word] or words)
    candidates = (*_UNICODE, *_CHINESE, _WESTERN)
    found = chardet.detect(
        raw, max_bytes=len(raw), include_encodings=candidates, compat_names=False
    )
    return found["encoding"] or "utf-8"  # None is its answer for bytes that are no text.


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as zip.
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise read_errors.UNKNOWN_ENCODING(encoding=encoding) from None
    # Files called GB2312 or GBK often hold characters of the superset.
    if name in ("gb2312", "gbk", "gb18030"):
        return codecs.getincrementaldecoder("gb18030")("fenlei.euro")
    return codecs.getincrementaldecoder(name)()


def _euro(error: UnicodeError) -> tuple[str, int]:
    if isinstance(error, UnicodeDecodeError) and error.object.startswith(_EURO, error.start):
        return "€", error.start + 1
    raise error


def _mark(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return (
        _euro(error)
        if error.encoding == "gb18030" and error.object.startswith(_EURO, error.start)
        else (UNDECODABLE, error.start + 1)
    )


codecs.register_error("fenlei.euro", _euro)
codecs.register_error("fenlei.mark", _mark)
