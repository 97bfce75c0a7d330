"""A file that is answered as it is read: how far it has got, and the bad lines left out."""

import io
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from queue import Empty, Queue
from threading import Thread

from fenlei.data.dataset import Skipped
from fenlei.messages import FenleiError

# In seconds. The first lines settle the format, so more of them are waited for.
_PAUSE, _FIRST_PAUSE, _LONGEST_WAIT = 0.005, 0.1, 0.25
_READ_BYTES, _READS_AHEAD = 2**16, 64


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
