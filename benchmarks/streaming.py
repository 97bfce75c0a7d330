"""The peak memory and the rate of `fenlei predict` on a file, and on ten times as many rows.

    python benchmarks/streaming.py [--rows 1000000] [--data DATA] [--model NAME] [--format csv]...

The target: at most 1.5 times the peak, and under 1,000 MB. Rows are the texts of --data (by default
the example tickets) in turn, each with its number appended. `pipe` is CSV through standard input
and output. Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import fenlei

TICKETS = Path(__file__).parent.parent / "examples" / "tickets.csv"
FORMATS = ("csv", "jsonl", "parquet", "txt", "pipe")
MOST_GROWTH = 1.5
MOST_MEGABYTES = 1000
# A child's peak starts from its parent's, so a small process stands between this one and fenlei.
REPORT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(str(peak if sys.platform == "darwin" else peak * 1024))
"""


def write_rows(path: Path, texts: pl.Series, rows: int) -> None:
    number = pl.col("id")
    text = pl.lit(texts).gather(number % len(texts)) + " " + number.cast(pl.String)
    frame = pl.select(id=pl.int_range(rows)).lazy().with_columns(text=text)
    if path.suffix == ".txt":
        frame.select("text").sink_csv(path, include_header=False, quote_style="never")
    else:
        {".jsonl": frame.sink_ndjson, ".parquet": frame.sink_parquet}.get(
            path.suffix, frame.sink_csv
        )(path)


def measure(model: Path, texts: pl.Series, format: str, rows: int) -> tuple[float, float]:
    """The peak in MB, and rows a second with start-up included."""
    source, peak = model.with_name(f"in.{format}"), model.with_name("peak")
    output = model.with_name(f"out.{format if format in ('jsonl', 'parquet') else 'csv'}")
    write_rows(source, texts, rows)
    command = [sys.executable, "-c", REPORT_PEAK, peak, sys.executable, "-m", "fenlei", "predict"]
    command += [model, "-"] if format == "pipe" else [model, source, "-o", output, "--force"]
    with source.open("rb") as reading, output.open("wb") as writing:
        started = time.perf_counter()
        ran = subprocess.run(command, stdin=reading, stdout=writing, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - started
    if ran.returncode:
        sys.exit(ran.stderr.decode())
    scan = {"jsonl": pl.scan_ndjson, "parquet": pl.scan_parquet}.get(format, pl.scan_csv)
    if (written := scan(output).select(pl.len()).collect().item()) != rows:
        sys.exit(f"{format}: {rows:,} rows went in, but {written:,} came out.")
    source.unlink()
    output.unlink()
    return int(peak.read_text()) / 1e6, rows / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the smaller of the two sizes")
    parser.add_argument("--data", default=TICKETS, help="labelled data, for the model and the rows")
    parser.add_argument("--model", default="auto", help="the kind of model to fit")
    parser.add_argument("--format", action="append", choices=FORMATS, help="by default, all")
    arguments = parser.parse_args()
    data = fenlei.read(arguments.data)
    texts = pl.Series(data.texts).str.replace_all(r"\s+", " ")
    sizes, missed = (arguments.rows, 10 * arguments.rows), False
    print(
        f"{os.cpu_count()} cores; {arguments.model}; {texts.str.len_chars().mean():.0f} characters"
    )
    print(f"{'':8} {f'MB at {sizes[0]:,}':>17} {f'MB at {sizes[1]:,}':>17}  ratio     rows/s")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.fenlei"
        fenlei.Classifier(arguments.model).fit(data.texts, data.labels).save(model)
        measure(model, texts, "csv", 1000)  # Compiling kernels would count towards the first peak.
        for format in arguments.format or FORMATS:
            (small, _), (large, rate) = (measure(model, texts, format, rows) for rows in sizes)
            met = large <= MOST_GROWTH * small and large < MOST_MEGABYTES
            missed |= not met
            figures = f"{small:17,.0f} {large:17,.0f} {large / small:6.2f} {rate:10,.0f}"
            print(f"{format:8} {figures}{'' if met else '  misses the target'}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
