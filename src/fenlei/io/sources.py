"""Opening files, packed files and standard input as blocks of bytes."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from fenlei.io import limits
from fenlei.io.packing import MAGIC_BYTES, ZstdError, is_packed, unpacked_name, unpacking
from fenlei.io.stream import Pipe, Stream
from fenlei.messages import Message, read_errors
from fenlei.runtime.signals import let_ctrl_c_interrupt

STANDARD_INPUT = "-"
BLOCK_BYTES = 4 * 2**20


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

    def blocks(
        self, size: int | None = None, stream: Stream | None = None, encoding: str | None = None
    ) -> Iterator[bytes]:
        """The unpacked bytes. Without a `stream`, the blocks depend on the content alone."""
        let_ctrl_c_interrupt()
        size = size or BLOCK_BYTES
        with _explained(self.name), self.open() as opened:
            file: Any = opened
            if stream and _is_pipe(file):
                file = Pipe(file.fileno())
                if not is_packed(file.peek(MAGIC_BYTES)):
                    yield from file.blocks(size, stream, is_utf8=encoding is None)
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
    with _explained(path):
        if not Path(path).is_file():
            return
        with Path(path).open("rb") as file:
            if not is_packed(file.read(MAGIC_BYTES)):
                return
    packed = Path(path).stat().st_size
    for size in accumulate(map(len, File.at(path).blocks())):
        limits.check_unpacked_size(path, size, packed)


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
    except (EOFError, zlib.error, gzip.BadGzipFile, BadZipFile, ZstdError) as error:
        raise read_errors.DAMAGED_ARCHIVE(name=name) from error
    except OSError as error:
        raise read_errors.CANNOT_READ(name=name, cause=error) from error
