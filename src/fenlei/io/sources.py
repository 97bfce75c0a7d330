"""Opening files, packed files and standard input as blocks of bytes."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from fenlei.io import limits
from fenlei.io.packing import MAGIC_BYTES, ZIP, ZstdError, is_packed, unpacked_name, unpacking
from fenlei.io.stream import Pipe, Stream
from fenlei.messages import Message, read_errors
from fenlei.runtime.signals import let_ctrl_c_interrupt

STANDARD_INPUT = "-"
BLOCK_BYTES = 4 * 2**20
_LOCKED = 1  # A zip member's flag for a password.


def display_name(path: str) -> str:
    return Message("standard input") if path == STANDARD_INPUT else path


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
