"""Opening files, gzipped files and standard input as blocks of bytes."""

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
from fenlei.messages import Message, read_errors
from fenlei.runtime.signals import let_ctrl_c_interrupt

STANDARD_INPUT = "-"
BLOCK_BYTES = 4 * 2**20
_GZIP = b"\x1f\x8b"
_BEST_GZIP_RATIO = 1032


def display_name(path: str) -> str:
    return Message("standard input") if path == STANDARD_INPUT else path


def extension(path: str | Path) -> str:
    """The extension in lower case, without its dot and without a final `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix.removeprefix(".")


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

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """The unpacked bytes, in blocks whose size depends on the content alone."""
        let_ctrl_c_interrupt()
        with _explained(self.name), self.open() as file:
            start = file.read(len(_GZIP))
            whole = io.BufferedReader(_Rewound(start, file))
            stream = gzip.GzipFile(fileobj=whole) if start == _GZIP else whole
            yield from iter(partial(stream.read, size or BLOCK_BYTES), b"")


def refuse_oversized_gzip(path: str) -> None:
    """Unpacking alone is quick, so the size is known before anything fills the memory."""
    with _explained(path):
        packed = Path(path).stat().st_size if Path(path).is_file() else 0
        if packed * _BEST_GZIP_RATIO <= limits.unpacked_limit(packed):
            return
        with Path(path).open("rb") as file:
            if file.read(len(_GZIP)) != _GZIP:
                return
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
    except (EOFError, zlib.error, gzip.BadGzipFile, BadZipFile) as error:
        raise read_errors.DAMAGED_ARCHIVE(name=name) from error
    except OSError as error:
        raise read_errors.CANNOT_READ(name=name, cause=error) from error
