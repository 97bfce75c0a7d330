"""Bytes to text: chardet names the encoding, and decoding is strict."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from os import PathLike, fspath

from fenlei.io import limits
from fenlei.io.sources import byte_blocks, display_name, refuse_oversized_gzip
from fenlei.messages import FenleiError, read_errors

_WESTERN = "cp1252"
_CHINESE = ("gb18030", "big5hkscs")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SHOWN_AS = {"utf-8-sig": "utf-8", "big5hkscs": "big5", "cp1252": "windows-1252"}


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """A whole small file, such as a word list, with every line end as `\\n`."""
    name = fspath(path)
    refuse_oversized_gzip(name)
    text = b"".join(Decoded(display_name(name), byte_blocks(name), encoding)).decode()
    return io.StringIO(text, newline=None).read()


class Decoded:
    """Blocks of whole lines in UTF-8. The first block that is not ASCII settles the encoding."""

    def __init__(self, name: str, blocks: Iterable[bytes], encoding: str | None) -> None:
        self._name, self._blocks = name, blocks
        self._encoding = encoding
        self._decoder = _decoder(encoding) if encoding else None
        self._bytes_read = self._lines_read = 0
        self.longest_line = limits.MAX_LINE_BYTES

    @property
    def encoding(self) -> str:
        name = self._encoding or "utf-8"
        return _SHOWN_AS.get(name, name)

    def __iter__(self) -> Iterator[bytes]:
        rest, first = b"", True
        blocks = iter(self._blocks)
        for raw in blocks:
            if self._decoder is None and not first and not raw.isascii():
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
        self._to_utf8(b"")
        if rest:
            yield rest

    def _to_utf8(self, raw: bytes) -> bytes:
        if self._decoder is None and (not raw.isascii() or b"\0" in raw):
            self._encoding = _detect(raw)
            self._decoder = _decoder(self._encoding)
        try:
            text = self._decoder.decode(raw, final=not raw) if self._decoder else ""
            block = raw if self.encoding == "utf-8" else text.encode()
        except UnicodeError as error:
            raise self._undecodable(raw, error) from None
        self._bytes_read += len(raw)
        self._lines_read += block.count(b"\n")
        return block

    def _undecodable(self, raw: bytes, error: UnicodeError) -> FenleiError:
        offset = 0
        if isinstance(error, UnicodeDecodeError):
            offset = error.start - (len(error.object) - len(raw))
        good = raw[: max(offset, 0)].decode(self._encoding or "utf-8", "replace")
        line = self._lines_read + good.count("\n") + 1
        return read_errors.UNDECODABLE(
            name=self._name, line=line, byte=self._bytes_read + offset, encoding=self.encoding
        )


def _detect(raw: bytes) -> str:
    """chardet's answer; where that is in doubt UTF-8, which stops at the first foreign byte."""
    import chardet

    guess = chardet.detect(
        raw,
        max_bytes=len(raw),
        include_encodings=(*_UNICODE, *_CHINESE, _WESTERN),
        compat_names=False,
    )["encoding"]
    # chardet is never sure of Western text, and says Western for sparse or damaged Chinese too.
    # Accents stand alone among plain letters, so a guess that needs them in runs is in doubt.
    if guess == _WESTERN:
        runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", raw)]
        if runs.count(1) * 2 <= sum(runs):
            return "utf-8"
    return guess or "utf-8"


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as zip.
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise read_errors.UNKNOWN_ENCODING(encoding=encoding) from None
    # Files called GB2312 or GBK often hold characters of the superset.
    return codecs.getincrementaldecoder("gb18030" if name in ("gb2312", "gbk") else name)()
