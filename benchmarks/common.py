"""What the benchmarks share: corpora, timing, fresh processes and tables."""

import argparse
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import fenlei


def parser(doc: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    made.add_argument(
        "corpora",
        nargs="?",
        type=Path,
        default=Path("../shared/data"),
        help="a folder with a folder for each corpus (see docs/benchmarks.md)",
    )
    return made


def corpus(folder: Path) -> tuple[fenlei.Dataset, fenlei.Dataset]:
    train, test = (fenlei.read(folder / f"{part}.jsonl.gz") for part in ("train", "test"))
    return train, test


def hit_rate(predicted: Iterable[Any], labels: Sequence[Any]) -> float:
    """Accuracy; where a row has a list of labels, precision at 1."""
    pairs = zip(predicted, labels, strict=True)
    return sum(p in label if isinstance(label, list) else p == label for p, label in pairs) / len(
        labels
    )


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def in_turn(works: Sequence[Callable[[], Any]], rounds: int) -> list[tuple[float, Any]]:
    """Each one's median seconds and last result. They take turns, so that noise hits all alike."""
    runs = [[timed(work) for work in works] for _ in range(rounds)]
    return [
        (statistics.median(seconds for seconds, _ in own), own[-1][1])
        for own in zip(*runs, strict=True)
    ]


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    # On Linux, ru_maxrss starts from the parent's peak.
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def row(*cells: Any) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


class Targets:
    """Figures beside their targets. The exit status is the number of targets missed."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, ...]] = []

    def at_least(self, what: str, measured: float, target: float, form: str = "{:.2f}") -> None:
        self._add(what, form.format(measured), "≥ " + form.format(target), measured >= target)

    def at_most(self, what: str, measured: float, target: float, form: str = "{:.2f}") -> None:
        self._add(what, form.format(measured), "≤ " + form.format(target), measured <= target)

    def _add(self, what: str, measured: str, target: str, met: bool) -> None:
        self.rows.append((what, measured, target, "met" if met else "MISSED"))

    def finish(self) -> None:
        header("target", "measured", "reach", "")
        for cells in self.rows:
            row(*cells)
        sys.exit(sum(cells[-1] != "met" for cells in self.rows))
