"""Bytes to text: chardet names the encoding, and decoding is strict."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from os import PathLike, fspath

import numpy as np

from fenlei.io import limits
from fenlei.io.sources import File, Stream, refuse_oversized_packing
from fenlei.messages import FenleiError, read_errors, read_notes

UNDECODABLE = "\ufdd0"
"""Stands for a bad byte until its row is left out. Unicode keeps it for such private use."""

# Each has a twin that reads the same text, and would tie with it in chardet's ranking.
_TWINS = ("euc_kr", "shift_jis_2004", "tis-620", "koi8-u")
_SHOWN_AS = {"utf-8-sig": "utf-8", "big5hkscs": "big5", "cp1252": "windows-1252"}
_WORD = re.compile(r"[A-Za-z]{0,12}(?:[^\0-\x7f][A-Za-z]{0,12}){1,12}")
# Windows writes the euro sign in GBK as one byte, which Python's codec does not know.
_EURO = b"\x80"


def read_text(path: str | PathLike[str], encoding: str | None = None) -> str:
    """A whole small file, such as a word list, with every line end as `\\n`."""
    refuse_oversized_packing(fspath(path))
    file = File.at(fspath(path))
    try:
        decoded = Decoded(file.name, file.blocks(), encoding)
        text = decoded.text()
    except FenleiError as error:
        if error.asks == "encoding" and not encoding:  # That option is for data.
            raise read_errors.SAVE_AS_UTF8(name=file.name) from error
        raise
    if decoded.is_in_doubt:
        raise read_errors.WORDS_IN_DOUBT(name=file.name, words=words_past_ascii(text))
    return text


def words_past_ascii(text: str) -> list[str]:
    """The first few words whose reading depends on the encoding."""
    return list(dict.fromkeys(_WORD.findall(text, 0, 2**16)))[:4]


class Decoded:
    """Blocks of whole lines in UTF-8. The first block that is not ASCII settles the encoding.

    If chardet is unsure, `notes` says so. `is_in_doubt` means that it found another encoding
    about as likely, so that no class may be named by what was read. `among` are the only
    encodings that the source can have.
    """

    def __init__(
        self,
        name: str,
        blocks: Iterable[bytes],
        encoding: str | None,
        stream: Stream | None = None,
        among: tuple[str, ...] | None = None,
    ) -> None:
        self._name, self._blocks, self._stream = name, blocks, stream or Stream()
        self.has_marks = self.is_in_doubt = False
        self.notes: list[str] = []
        self._encoding, self._among = encoding, among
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
            self._detect(raw)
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
        self._lines_read += line_feeds(block)
        return block

    def _detect(self, raw: bytes) -> None:
        import chardet

        # chardet weighs only the first 16 KB, so a long run of ASCII must not fill them.
        sample = raw[max(len(raw) - len(raw.lstrip(bytes(range(1, 128)))) - 1024, 0) :]
        best, *others = chardet.detect_all(
            sample,
            ignore_threshold=True,
            max_bytes=len(sample),
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            include_encodings=self._among,
            exclude_encodings=_TWINS,
            no_match_encoding=None,
            prefer_superset=False,
            compat_names=False,
        )
        self._encoding = (best["encoding"] or "ascii").replace("ascii", "utf-8")
        self._decoder = _decoder(self._encoding)
        is_low = best["confidence"] < chardet.MINIMUM_THRESHOLD
        rival = max([0.004, *(other["confidence"] for other in others)])
        # Western text is mostly ASCII, so it scores low even where nothing else fits.
        is_western = self._encoding == "cp1252"
        lead = 5 if is_low and not (is_western or self._among) else 2.5
        is_by_ascii = is_western and best["language"] == "en"  # It says nothing of other bytes.
        self.is_in_doubt = is_by_ascii or best["confidence"] < lead * rival
        if is_low or self.is_in_doubt:
            text = sample.decode(self._encoding, "replace")
            facts = {"name": self._name, "encoding": self.encoding, "words": words_past_ascii(text)}
            self.notes = [read_notes.ENCODING_GUESSED(**facts)]
            # A one-byte code page fits any bytes, and so is also the answer for a damaged file.
            is_much = len(text.encode("ascii", "ignore")) < (0.7 if is_western else 0.9) * len(text)
            if self.is_in_doubt and is_much and len(text) == len(sample):
                raise read_errors.ENCODING_UNCLEAR(**facts, places=self._first_faults(raw))

    def _first_faults(self, raw: bytes) -> list[str]:
        """Where a user should look for the damage, in the two encodings that most files have."""
        places: list[str] = []
        for name in ("utf-8", "gb18030"):
            try:
                codecs.getincrementaldecoder(name)().decode(raw)
            except UnicodeDecodeError as error:
                line = self._lines_read + raw.count(b"\n", 0, error.start) + 1
                places.append(read_notes.FAILS_AT(encoding=name, line=line))
        return places

    def _undecodable(self, raw: bytes, error: UnicodeError) -> FenleiError:
        offset = 0
        if isinstance(error, UnicodeDecodeError):
            offset = error.start - (len(error.object) - len(raw))
        good = raw[: max(offset, 0)].decode(self._encoding or "utf-8", "replace")
        line = self._lines_read + good.count("\n") + 1
        return read_errors.UNDECODABLE(
            name=self._name, line=line, byte=self._bytes_read + offset, encoding=self.encoding
        )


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
    is_euro = error.encoding == "gb18030" and error.object.startswith(_EURO, error.start)
    return "€" if is_euro else UNDECODABLE, error.start + 1


codecs.register_error("fenlei.euro", _euro)
codecs.register_error("fenlei.mark", _mark)


def line_feeds(content: bytes) -> int:
    """How many it has. `bytes.count` takes five times as long."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
