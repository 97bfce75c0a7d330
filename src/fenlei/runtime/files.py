"""Writing files so that a failure never damages what was there."""

import errno
import hashlib
import io
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from fenlei.messages import Message, write_errors
from fenlei.runtime.process import unwinding_when_stopped

_IS_WINDOWS = os.name == "nt"
_WAITS = (0.05, 0.2, 0.5, 1.0)
# Devices, whatever the extension; and signs, of which a colon would start a hidden NTFS stream.
_is_reserved = re.compile(r'(?i)^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|[:*?"<>|]').search


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    temporary = target.with_name(f".fenlei-{secrets.token_hex(6)}{target.suffix}")
    with unwinding_when_stopped():
        try:
            temporary.touch()
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            move(temporary, target)
        except OSError as error:
            raise write_errors.CANNOT_WRITE(path=path, cause=error) from error
        finally:
            with suppress(OSError):  # Renamed already, or never made.
                temporary.unlink()


def move(source: Path, target: Path) -> None:
    """On Windows, a virus scanner holds each new file for a moment."""
    for wait in _WAITS if _IS_WINDOWS else ():
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(wait)
    source.replace(target)


@contextmanager
def streaming(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Yield a stream that writes everything or fails, which an unbuffered one need not."""
    buffered = io.BufferedWriter(stream) if isinstance(stream, io.RawIOBase) else None
    try:
        with unwinding_when_stopped():
            yield buffered or stream
            (buffered or stream).flush()
    except BrokenPipeError:
        raise  # The reader has had enough, which calls for no message.
    except OSError as error:
        if _IS_WINDOWS and error.errno == errno.EINVAL:  # Its word for a closed pipe.
            raise BrokenPipeError(errno.EPIPE, error.strerror) from error
        raise write_errors.CANNOT_WRITE(path=Message("the output"), cause=error) from error
    finally:
        if buffered:
            with suppress(OSError):
                buffered.detach()


def check_output(path: Path, inputs: Iterable[str | Path], force: bool) -> Path:
    """Refuse, before any work, an output that cannot or must not be written."""
    if _IS_WINDOWS and _is_reserved(path.name):
        raise write_errors.RESERVED_NAME(name=path.name)
    if path.is_dir():
        raise write_errors.IS_A_FOLDER(path=path)
    if not path.parent.is_dir():
        raise write_errors.NO_FOLDER(folder=path.parent)
    if not os.access(path.parent, os.W_OK):
        raise write_errors.READ_ONLY_FOLDER(folder=path.parent)
    if not path.exists():
        return path
    if not path.is_file():
        raise write_errors.NOT_A_FILE(path=path)
    for source in map(Path, inputs):
        if source.exists() and (
            source.samefile(path) or source.resolve() in path.resolve().parents
        ):
            raise write_errors.IS_AN_INPUT(path=path)
    if _is_open_elsewhere(path):
        raise write_errors.OPEN_ELSEWHERE(path=path)
    if not force:
        raise write_errors.EXISTS(path=path)
    return path


def free_name(path: Path) -> Path:
    """`path`, or the first of name-2, name-3... that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in numbered if not name.exists()) if path.exists() else path


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> tuple[int, ...] | None:
    """It changes when the file is written or replaced; None if there is no file."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def _is_open_elsewhere(path: Path) -> bool:
    # Excel and LibreOffice leave a lock file; Windows also refuses to open the file itself.
    if any(path.with_name(lock).exists() for lock in (f"~${path.name}", f".~lock.{path.name}#")):
        return True
    try:
        path.open("ab").close()
    except PermissionError:
        return True
    return False


def try_lock(file: IO[bytes]) -> bool:
    """False if someone else has it. The lock ends when the file is closed or its process dies."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Any other cause is a file system that has no locks.
        return error.errno not in (errno.EWOULDBLOCK, errno.EACCES)
    return True
