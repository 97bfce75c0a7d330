"""How reading scales, and how it compares with Polars alone.

    python benchmarks/reading.py [--rows 100000] [--streaming]

Each measurement runs in a new process, on generated Chinese texts. Needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import peak_megabytes

from fenlei.io.write.output import write_table
from fenlei.reading.read import read
from fenlei.review.annotate import annotate_file

FORMATS = ("csv", "jsonl", "parquet", "xlsx")
STREAMED = ("csv", "jsonl", "parquet", "txt")
REPEATS = 3


def generated(rows: int) -> pl.DataFrame:
    """Texts of about 30 characters in 20 classes. One in ten needs quotes in CSV."""
    random = np.random.default_rng(0)
    codes = random.integers(0x4E00, 0x4E00 + 3000, (5000, 10))
    phrases = pl.Series(["".join(map(chr, row)) for row in codes])
    first, second, third = (phrases.gather(random.integers(0, 5000, rows)) for _ in range(3))
    mark = pl.Series(np.where(random.random(rows) < 0.1, ",", "，"))
    labels = "类别" + pl.Series(random.integers(0, 20, rows)).cast(pl.String)
    return pl.DataFrame({"text": first + mark + second + third, "label": labels})


def polars_lists(path: str) -> list[list[str]]:
    return [column.to_list() for column in pl.read_csv(path, infer_schema=False)]


def stream(path: str) -> None:
    """Prediction's reading and writing, with no model."""
    output = f"{path}.out.{'csv' if path.endswith('txt') else Path(path).suffix[1:]}"
    annotate_file(path, output, lambda texts: pl.DataFrame({"length": list(map(len, texts))}))
    Path(output).unlink()


JOBS = {
    "fenlei": read,
    "polars lists": polars_lists,
    "polars frame": lambda path: pl.read_csv(path, infer_schema=False),
    "stream": stream,
}


def run_job(job: str, path: str) -> None:
    """Print the best time, and the peak memory of the first run."""
    seconds, peaks = [], []
    for _ in range(1 if job == "stream" else REPEATS):
        start = time.perf_counter()
        result = JOBS[job](path)
        seconds.append(time.perf_counter() - start)
        peaks.append(peak_megabytes())
        del result
    print(json.dumps([min(seconds), peaks[0]]))


def measure(job: str, path: Path) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, __file__, "--job", job, path]))


def scaling(folder: Path, rows: int) -> None:
    print("Ten times the rows (at most 12 times the time and memory)")
    for format in FORMATS:
        fewer = rows // 10 if format == "xlsx" else rows
        results = []
        for count in (fewer, fewer * 10):
            path = folder / f"{count}.{format}"
            write_table(generated(count), path)
            results.append(measure("fenlei", path))
        (small_time, small_peak), (large_time, large_peak) = results
        print(
            f"  {format:8} {fewer * 10:>10,} rows in {large_time:5.2f} s: "
            f"time x{large_time / small_time:.1f}, memory x{large_peak / small_peak:.1f}"
        )


def against_polars(path: Path) -> None:
    ours, lists, frame = (
        measure(job, path)[0] for job in ("fenlei", "polars lists", "polars frame")
    )
    print("A UTF-8 CSV file, against Polars alone (at most 3 times)")
    print(f"  to Python lists, as fenlei gives: x{ours / lists:.1f}")
    print(f"  to a frame only:                  x{ours / frame:.1f}")


def streaming(folder: Path, rows: int) -> None:
    print("Streaming ten times the rows (at most 1.5 times the peak, and under 1,000 MB)")
    for format in STREAMED:
        peaks = []
        for copies in (1, 10):
            path = folder / f"stream.{format}"
            frame = pl.concat([generated(rows).lazy()] * copies)
            if format == "txt":
                frame.select("text").sink_csv(path, include_header=False, quote_style="never")
            else:
                getattr(frame, f"sink_{format.replace('jsonl', 'ndjson')}")(path)
            peaks.append(measure("stream", path)[1])
            path.unlink()
        print(f"  {format:8} {rows * 10:>10,} rows: {peaks[1]:.0f} MB, x{peaks[1] / peaks[0]:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="the smaller of the two sizes")
    parser.add_argument("--streaming", action="store_true", help="also stream 100 times --rows")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.job:
        run_job(*arguments.job)
        return
    print(f"{os.cpu_count()} cores, Polars {pl.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        scaling(Path(folder), arguments.rows)
        against_polars(Path(folder) / f"{arguments.rows * 10}.csv")
        if arguments.streaming:
            streaming(Path(folder), arguments.rows * 10)


if __name__ == "__main__":
    main()
