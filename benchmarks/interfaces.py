"""Each job through the command line, the server and the app, on a small input and a large one.

The texts are passages of fudan's articles with their article's class, which no default was chosen
on. Each has a date and a district, and one in five a phone number. An office usually has about
3,000 labelled rows and 10,000 new ones a month; the large input is ten times that. The language
model is a stand-in on loopback that answers at once. Needs Linux or macOS.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

import app
import common
import numpy as np
import polars as pl
import serving
import teacher

from fenlei.io.write.output import write_table

SIZES = {"small": (200, 200, 50), "usual": (3000, 10_000, 200), "large": (30_000, 100_000, 2000)}
"""Labelled rows, new rows, and rows to ask a language model about."""
FORMATS = ("csv", "jsonl", "parquet", "xlsx")
_PASSAGE = re.compile(r".{25,100}?[。！？；]")

Jobs = Iterator[tuple[str, Callable[[], object]]]


def passages(folder: Path) -> pl.DataFrame:
    random = np.random.default_rng(0)
    rows = {
        passage: label
        for part in common.corpus(folder)
        for text, label in zip(part.texts, part.labels, strict=True)
        for passage in _PASSAGE.findall(" ".join(text.split()))
    }
    count = len(rows)
    phones = [f"电话138{n:08}" * (n % 5 == 0) for n in random.integers(10**8, size=count).tolist()]
    columns = {
        "text": [text + phone for text, phone in zip(rows, phones, strict=True)],
        "label": list(rows.values()),
        "date": [date(2024, 1, 1) + timedelta(n) for n in random.integers(91, size=count).tolist()],
        "district": [f"第{n}区" for n in random.integers(1, 13, count)],
    }
    return pl.DataFrame(columns)[random.permutation(count)]


def write_inputs(rows: pl.DataFrame, labelled: int, new: int, folder: Path) -> None:
    """If the passages run out, those of the labelled rows come again among the new ones."""
    write_table(rows.head(labelled).select("text", "label"), folder / "labelled.xlsx")
    write_table(rows.tail(labelled).select("text", "label"), folder / "test.xlsx")
    is_labelled = pl.int_range(pl.len()) < new // 20
    write_table(
        rows.tail(new).with_columns(pl.when(is_labelled).then("label")), folder / "partly.csv"
    )
    for format in FORMATS:
        write_table(rows.tail(new).drop("label"), folder / f"new.{format}")
    rows.head(labelled).select(pl.col("label").unique().sort().alias("class")).write_csv(
        folder / "codebook.csv"
    )


def fenlei(folder: Path, *words: object) -> str:
    """Run a command, and say what it used."""
    command = [sys.executable, "-m", "fenlei", *map(str, words), "--force"]
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(command, cwd=folder, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            said.seek(0)
            sys.exit(said.read().decode())
    return f"{usage.ru_utime + usage.ru_stime:.1f} CPU s"


def commands(folder: Path, asked: int) -> Jobs:
    run = partial(partial, fenlei, folder)
    yield "`train`, with its report", run("train", "labelled.xlsx", "-o", "m.fenlei")
    yield "`evaluate`, with its report", run("evaluate", "m.fenlei", "test.xlsx")
    yield "`audit`", run("audit", "labelled.xlsx", "-o", "audit.xlsx")
    for format in FORMATS:
        words = "predict", "m.fenlei", f"new.{format}", "-o", f"out.{format}"
        yield f"`predict`, {format} to {format}", run(*words)
    yield "`predict`, csv to xlsx", run("predict", "m.fenlei", "new.csv", "-o", "out.xlsx")
    yield "`predict --explain`", run("predict", "m.fenlei", "new.csv", "--explain", "-o", "out.csv")
    yield "`pick`, with a twentieth labelled", run("pick", "partly.csv", "-o", "picked.xlsx")
    yield "`trends`", run("trends", "m.fenlei", "new.csv", "--by", "district", "-o", "trends.xlsx")
    yield "`discover`", run("discover", "new.csv", "-o", "topics.xlsx")
    answer = pl.read_csv(folder / "codebook.csv")["class"][0]
    with teacher.replaying(defaultdict(lambda: answer)) as url:
        model = "--llm", url, "--llm-model", "stand-in", "--rows", asked
        yield (
            "`label`",
            run("label", "new.csv", "--codebook", "codebook.csv", *model, "-o", "l.csv"),
        )


def fetch(port: int, path: str, content: bytes | None = None) -> None:
    with urlopen(Request(f"http://{serving.HOST}:{port}{path}", content)) as response:
        response.read()


def server(folder: Path, asked: int) -> Jobs:
    texts = pl.read_csv(folder / "new.csv")["text"]
    bodies = [
        json.dumps({"texts": texts.slice(at, 1000).to_list()}).encode()
        for at in range(0, len(texts), 1000)
    ]
    with serving.running("-m", "fenlei", "serve", str(folder / "m.fenlei")) as port:
        yield (
            "server: `/predict`, 1,000 texts a request",
            lambda: [fetch(port, "/predict", b) for b in bodies],
        )
        for name in ("new.csv", "new.xlsx"):
            upload = partial(fetch, port, f"/label?name={name}", (folder / name).read_bytes())
            yield f"server: `/label`, {name[4:]}", upload


def application(folder: Path, asked: int) -> Jobs:
    with serving.running("-m", "fenlei", "app", str(folder / "projects")) as port:
        prefix = f"/api/{app.Page(port)('/api/projects', {'name': 'benchmark'})['id']}"

        def page(path: str, body: object = None, method: str = "POST") -> dict:
            return app.Page(port, prefix)(path, body, method)

        def job(kind: str, path: str, body: object = None) -> None:
            page(path, body)
            while (state := page("", method="GET")["jobs"][kind])["running"]:
                time.sleep(0.2)
            assert not state["problem"], state

        def add(name: str, labels: list[str]) -> None:
            query = f"/files?name={name}&is_month={not labels}"
            file = page(query, (folder / name).read_bytes())
            page(f"/files/{file}/look")
            (table,) = page("", method="GET")["files"][-1]["preview"]["tables"]
            sheets = {table["name"]: {"text": ["text"], "label": labels}}
            job("read", f"/files/{file}/read", {"sheets": sheets})

        yield "app: add the labelled workbook", partial(add, "labelled.xlsx", ["label"])
        yield "app: train", partial(job, "train", "/train")
        yield "app: add a month's workbook", partial(add, "new.xlsx", [])
        yield "app: search", partial(page, "/rows", {"filter": {"words": "经济"}})
        yield "app: trends", partial(fetch, port, f"{prefix}/trends?lang=zh")
        yield "app: hand the month back", partial(fetch, port, f"{prefix}/files/2/workbook?lang=zh")
        yield "app: export the labels", partial(fetch, port, f"{prefix}/labels?lang=zh")


def main() -> None:
    doors = {each.__name__: each for each in (commands, server, application)}
    parser = common.parser(__doc__)
    parser.add_argument("--size", action="append", choices=SIZES, help="small and large by default")
    parser.add_argument("--only", action="append", choices=doors, help="server needs commands")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs and outputs")
    given, seconds = parser.parse_args(), defaultdict(list)
    rows, sizes = passages(given.corpora / "fudan"), given.size or ["small", "large"]
    with tempfile.TemporaryDirectory() as temporary:
        for size in sizes:
            (folder := (given.keep or Path(temporary)).resolve() / size).mkdir(
                parents=True, exist_ok=True
            )
            labelled, new, asked = SIZES[size]
            write_inputs(rows, labelled, new, folder)
            for door in given.only or doors:
                for name, work in doors[door](folder, asked):
                    took, used = common.timed(work)
                    seconds[name].append(f"{took:.2f}" if took < 1 else f"{took:.1f}")
                    print(
                        size,
                        name,
                        f"{took:.2f} s",
                        used if isinstance(used, str) else "",
                        file=sys.stderr,
                    )
    common.header("job", *(f"{size}, s" for size in sizes))
    for name, own in seconds.items():
        common.row(name, *own)


if __name__ == "__main__":
    main()
