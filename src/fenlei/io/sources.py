"""Opening files, packed files and standard input as blocks of bytes."""

import gzip
import io
import os
import shutil
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from fenlei.data.dataset import Skipped
from fenlei.io import limits
from fenlei.messages import FenleiError, Message, read_errors
from fenlei.runtime.process import let_ctrl_c_interrupt, unwinding_when_stopped

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC_BYTES = 4
ZIP = b"PK\x03\x04"
ZstdError = zstd.ZstdError
_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"  # pzstd starts with a frame to skip.
_ENDINGS = (".gz", ".zst", ".zstd")
_LARGEST_WINDOW = 31  # In bits: what `zstd --long` may write.

# In seconds. The first lines settle the format, so more of them are waited for.
_PAUSE, _FIRST_PAUSE, _LONGEST_WAIT = 0.005, 0.1, 0.25
_READ_BYTES, _READS_AHEAD = 2**16, 64

STANDARD_INPUT = "-"
BLOCK_BYTES = 4 * 2**20
_LOCKED = 1  # A zip member's flag for a password.


# The ways in which one file may be packed: gzip and Zstandard.


def packed_ending(name: object) -> str:
    return next((each for each in _ENDINGS if str(name).lower().endswith(each)), "")


def unpacked_name(name: str) -> str:
    return name[: len(name) - len(packed_ending(name))]


def is_packed(start: bytes) -> bool:
    return start.startswith((_GZIP, *_ZSTD))


def unpacking(start: bytes, file: Any) -> Any:
    """`start` has the file's first bytes."""
    if start.startswith(_ZSTD):
        options = {zstd.DecompressionParameter.window_log_max: _LARGEST_WINDOW}
        return zstd.ZstdFile(file, options=options)  # type: ignore[arg-type]
    return gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file


def packing(ending: str, file: IO[bytes]) -> Any:
    if ending == ".gz":
        return gzip.GzipFile("", "wb", 6, file, mtime=0)
    return zstd.ZstdFile(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1})


# A file that is answered as it is read: how far it has got, and the bad lines left out.


@dataclass
class Stream:
    skips_bad_lines: bool = False
    skipped: list[Skipped] = field(default_factory=list)
    share_read: float = 0.0
    is_paused: bool = False
    """The last block ended because the input paused, so no reader may wait for the next."""


def skip(stream: Stream | None, row: int, reason: str, error: FenleiError) -> None:
    """List a bad line, or stop at it."""
    if not (stream and stream.skips_bad_lines):
        raise error
    stream.skipped.append(Skipped(row, reason))


class Pipe(io.RawIOBase):
    """Read ahead on a thread, since not every system can ask a pipe whether more has come."""

    def __init__(self, descriptor: int) -> None:
        self._arrived: Queue[bytes | OSError] = Queue(_READS_AHEAD)
        self._rest, self._has_ended = b"", False
        Thread(target=self._read_ahead, args=[os.dup(descriptor)], daemon=True).start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._wait(None)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    def peek(self, size: int) -> bytes:
        """The first bytes, or fewer if they end a line."""
        while len(self._rest) < size and not (self._has_ended or self._rest.endswith(b"\n")):
            self._rest += self._next(None)
        return self._rest

    def blocks(self, size: int, stream: Stream) -> Iterator[bytes]:
        """Full blocks, or whole lines as soon as the input pauses."""
        pause = _FIRST_PAUSE
        while self._wait(None) and self._rest:
            block, due, stream.is_paused = bytearray(), time.monotonic() + _LONGEST_WAIT, False
            while self._rest and len(block) < size and not stream.is_paused:
                block += self._rest
                self._rest = b""
                is_due = time.monotonic() > due or not self._wait(pause)
                stream.is_paused = is_due and b"\n" in block
                self._wait(0 if stream.is_paused else None)
            pause = _PAUSE
            yield bytes(block)

    def _wait(self, seconds: float | None) -> bool:
        """Whether more has come, or the end, within this time."""
        try:
            if not (self._rest or self._has_ended):
                self._rest = self._next(seconds)
        except Empty:
            return False
        return True

    def _next(self, seconds: float | None) -> bytes:
        if isinstance(arrived := self._arrived.get(timeout=seconds), OSError):
            raise arrived
        self._has_ended = not arrived
        return arrived

    def _read_ahead(self, descriptor: int) -> None:
        try:
            while arrived := os.read(descriptor, _READ_BYTES):
                self._arrived.put(arrived)
            self._arrived.put(b"")
        except OSError as error:
            self._arrived.put(error)
        finally:
            os.close(descriptor)


def display_name(path: str) -> str:
    return Message("standard input") if path == STANDARD_INPUT else path


@contextmanager
def rereadable(sources: Sequence[Any]) -> Iterator[list[Any]]:
    """The sources, with a private temporary copy of each pipe, which can be read only once."""
    with ExitStack() as stack:
        kept = list(sources)
        for at, source in enumerate(sources):
            path = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
            if path == STANDARD_INPUT or Path(path).is_fifo():
                stack.enter_context(unwinding_when_stopped())
                folder = stack.enter_context(TemporaryDirectory(prefix="fenlei-"))
                copy = Path(folder, "stdin" if path == STANDARD_INPUT else Path(path).name)
                with _explained(display_name(path)), copy.open("wb") as file:
                    let_ctrl_c_interrupt()
                    with File.at(path).open() as pipe:
                        shutil.copyfileobj(pipe, file)
                kept[at] = str(copy)
        yield kept


def extension(path: str | Path) -> str:
    """The extension in lower case, without its dot and without a final `.gz` or `.zst`."""
    return Path(unpacked_name(Path(path).name.lower())).suffix.removeprefix(".")


@dataclass(frozen=True)
class File:
    """A file on disk, standard input, or a member of a zip archive."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    # Where it is on disk, if it is an ordinary file there.
    path: Path | None = None

    @classmethod
    def at(cls, path: str) -> "File":
        if path == STANDARD_INPUT:
            return cls(display_name(path), lambda: nullcontext(sys.stdin.buffer))
        on_disk = os.path.isfile(path)  # noqa: PTH113 (never raises)
        return cls(path, lambda: Path(path).open("rb"), Path(path) if on_disk else None)

    @classmethod
    def in_archive(cls, name: str, archive: ZipFile, member: ZipInfo) -> "File":
        def opened() -> IO[bytes]:
            # With any other method, one read may unpack to any size.
            if member.flag_bits & _LOCKED or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise read_errors.CANNOT_UNPACK(name=name)
            return archive.open(member)

        return cls(name, opened)

    @cached_property
    def extension(self) -> str:
        return extension(self.name)

    @property
    def size(self) -> int | None:
        return self.path.stat().st_size if self.path else None

    def blocks(self, size: int | None = None, stream: Stream | None = None) -> Iterator[bytes]:
        """The unpacked bytes. Without a `stream`, the blocks depend on the content alone."""
        let_ctrl_c_interrupt()
        size = size or BLOCK_BYTES
        with _explained(self.name), self.open() as opened:
            file: Any = opened
            if stream and _is_pipe(file):
                file = Pipe(file.fileno())
                if not is_packed(file.peek(MAGIC_BYTES)):
                    yield from file.blocks(size, stream)
                    return
            start = file.read(MAGIC_BYTES)
            unpacked = unpacking(start, io.BufferedReader(_Rewound(start, file)))
            for block in iter(partial(unpacked.read, size), b""):
                if stream and self.path:
                    stream.share_read = file.tell() / max(os.fstat(file.fileno()).st_size, 1)
                yield block


def _is_pipe(file: IO[bytes]) -> bool:
    return isinstance(getattr(file, "raw", None), io.FileIO) and (
        file.isatty() or not file.seekable()
    )


def refuse_oversized_packing(path: str) -> None:
    """Unpacking alone is quick, so the size is known before anything fills the memory."""
    file = File.at(path)
    if file.size and is_packed(_start(file)):
        refuse_oversized([file], file.size)


def refuse_oversized(files: list[File], packed: int) -> None:
    """Files that take `packed` bytes share one limit, over all their layers of packing."""
    total = 0
    for file in filter(_has_layers, files):
        for size in _unpacked_sizes(file, 1):
            total += size
            limits.check_unpacked_size(file.name, total, packed, len(files))


def _start(file: File) -> bytes:
    with _explained(file.name), file.open() as opened:
        return opened.read(MAGIC_BYTES)


def _has_layers(file: File) -> bool:
    return is_packed(start := _start(file)) or start == ZIP


def _unpacked_sizes(file: File, layer: int) -> Iterator[int]:
    if layer > limits.MAX_LAYERS:
        raise read_errors.TOO_MANY_LAYERS(name=file.name, limit=limits.MAX_LAYERS)
    blocks, content = file.blocks(), io.BytesIO()
    first = next(blocks, b"")
    for block in chain([first], blocks):
        yield len(block)
        if first.startswith(ZIP):
            content.write(block)
    try:
        archive = ZipFile(content)
    except (BadZipFile, ValueError, NotImplementedError):
        return  # If it is a damaged one, its reader says so.
    for member in archive.infolist():
        yield member.file_size
        inner = File.in_archive(file.name, archive, member)
        if _has_layers(inner):
            yield from _unpacked_sizes(inner, layer + 1)


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, rest: Any) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or int(self._rest.readinto(buffer))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise read_errors.NO_SUCH_FILE(name=name) from None
    except (
        EOFError,
        NotImplementedError,
        zlib.error,
        gzip.BadGzipFile,
        BadZipFile,
        ZstdError,
    ) as error:
        raise read_errors.DAMAGED_ARCHIVE(name=name) from error
    except OSError as error:
        raise read_errors.CANNOT_READ(name=name, cause=error) from error
