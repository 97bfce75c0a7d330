"""Results go to standard output; progress and notes go to standard error."""

import io
import json
import re
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from fenlei.messages import Audience, Message, terminal, write_errors
from fenlei.messages.message import Notice
from fenlei.runtime.clock import work_seconds
from fenlei.runtime.progress import Advance, Display, seconds_left

# A label from a file must not be able to move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SECONDS_BETWEEN_LINES = 15


@dataclass
class Languages:
    """That of the terminal follows the locale; that of outputs changes only when it is given."""

    terminal: str = "en"
    output: str = "en"


languages = Languages()


class _StandardOutput(io.FileIO):
    """A failed write is an error, once: the flush at exit must neither fail nor wait again."""

    _has_failed = False

    def write(self, data: Any) -> int:
        if self._has_failed:
            return len(data)
        try:
            return super().write(data)
        except BaseException as error:
            self._has_failed = True
            if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
                name = Message("standard output")
                raise write_errors.CANNOT_WRITE(path=name, cause=error) from error
            raise


def guard_standard_output() -> None:
    """Buffer it whatever PYTHONUNBUFFERED says, since only a buffer finishes a short write."""
    if sys.stdout is not None and not sys.stdout.isatty():
        raw = _StandardOutput(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), "utf-8", line_buffering=True)


def worded(value: Any) -> Any:
    return Audience(languages.terminal, "command")(value)


def show(text: str = "", gap: bool = False) -> None:
    print("\n" * gap + _plain(text))


def say(text: str) -> None:
    sys.stdout.flush()
    print(_plain(text), file=sys.stderr, flush=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(terminal.NOTE(note=note))


def show_json(result: Any) -> None:
    print(json.dumps(Audience(languages.output, "command")(result), ensure_ascii=False))


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]], align: str = "") -> None:
    """Columns line up under Chinese too, and are never cut. `align` has < or > for each column;
    by default only the first is on the left."""
    cells = [[" ".join(_plain(cell).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    sides = (align or "<").ljust(len(widths), ">")
    for row in cells:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [c + g if s == "<" else g + c for c, g, s in zip(row, gaps, sides, strict=True)]
        show(("  " + "  ".join(padded)).rstrip())


def show_progress() -> Display:
    """Bars on a terminal; elsewhere, a line for each outermost task, and more if it is long."""
    return _Bars().task if sys.stderr.isatty() else _Lines().task


class _Lines:
    def __init__(self) -> None:
        self.depth, self.paced_from = 0, 0.0

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        is_outermost, done = not self.depth, 0.0
        said = time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, said
            done += amount
            is_due = is_outermost and time.monotonic() - said > _SECONDS_BETWEEN_LINES
            if is_due and total and (left := seconds_left(self.paced_from, done / total)):
                said, clock = time.monotonic(), str(timedelta(seconds=round(left)))
                say(terminal.TIME_LEFT(task=description, share=done / total, left=clock))

        if is_outermost or isinstance(description, Notice):
            self.paced_from = work_seconds()  # Loading, before a notice, says nothing of the pace.
            say(f"{worded(description)}...")
        self.depth += 1
        try:
            yield advance
        finally:
            self.depth -= 1


class _Bars:
    def __init__(self) -> None:
        self.bars: Any = None

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        outermost = self.bars is None
        if outermost:
            self.bars = _new_bars()
            self.bars.start()
        bars = self.bars
        task = bars.add_task(_plain(description), total=total)
        try:
            yield lambda amount: bars.advance(task, amount)
        finally:
            bars.remove_task(task)
            if outermost:
                bars.stop()
                self.bars = None


def _new_bars() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        speed_estimate_period=24 * 3600,  # The steps of a fit are too uneven for a short view.
        transient=True,
        redirect_stdout=False,
    )


def _plain(text: Any) -> str:
    return _CONTROL.sub("\ufffd", str(worded(text)))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)
