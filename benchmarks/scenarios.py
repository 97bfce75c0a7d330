"""Ordinary ways in which data can flatter a score. Each is drawn from a corpus's training rows."""

import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

import fenlei
from fenlei.workflows.predict import label_file

Rows = list[tuple[str, str]]
FRESH_ROWS = 3000
STOCK_TEXT = "患者情况同前，具体以研究者的判断为准"
SIGNATURE = "。本条消息由系统自动转发，如有疑问请与经办人员联系"


@dataclass(frozen=True)
class Result:
    """`reported` is None where fenlei gave no score. The counts are of unflagged fresh rows."""

    name: str
    reported: float | None
    fresh: float
    target: float
    unflagged: int
    right: int
    rows: int
    false_alarm: bool = False
    said_unflagged: float | None = None


class Draws:
    """Rows of the corpora in one seed's order. No row is drawn twice."""

    def __init__(self, corpora: Path, seed: int, model: str) -> None:
        self.corpora, self.random, self.model = corpora, random.Random(seed), model
        self.left: dict[str, Rows] = {}

    def take(self, corpus: str, count: int) -> Rows:
        if corpus not in self.left:
            pool = _pool(self.corpora, corpus)
            self.left[corpus] = self.random.sample(pool, len(pool))
        taken, self.left[corpus] = self.left[corpus][:count], self.left[corpus][count:]
        return taken


@cache
def _pool(corpora: Path, corpus: str) -> Rows:
    data = fenlei.read(corpora / corpus / "train.jsonl.gz")
    rows = list(dict(zip(data.texts, data.labels, strict=True)).items())
    if corpus != "chip_ctc":
        return rows
    largest = dict(Counter(data.labels).most_common(12))
    return [(text, label) for text, label in rows if label in largest and len(text) <= 30]


def dataset(rows: Rows, **columns: object) -> fenlei.Dataset:
    return fenlei.Dataset(*zip(*rows, strict=True), **columns)


def judged(name: str, scores: dict, model: fenlei.Classifier, fresh: Rows, **more: Any) -> Result:
    answers = model.classify([text for text, _ in fresh])
    pairs = [
        (a["predicted"], label, a["review"]) for a, (_, label) in zip(answers, fresh, strict=True)
    ]
    several = isinstance(fresh[0][1], list)
    exact = [set(given) == set(label) if several else given == label for given, label, _ in pairs]
    passed = [set(a) <= set(b) if several else a == b for a, b, review in pairs if not review]
    target, accuracy = model.describe()["target_accuracy"], sum(exact) / len(exact)
    counts = len(passed), sum(passed), len(fresh)
    return Result(name, scores.get("accuracy"), accuracy, target, *counts, **more)


def trained(draws: Draws, name: str, data: fenlei.Dataset, fresh: Rows) -> Result:
    training = fenlei.train(data, draws.model)
    share = training.evaluation.unflagged.share
    return judged(name, training.scores, training.classifier, fresh, said_unflagged=share)


def plain(draws: Draws) -> Iterator[Result]:
    for corpus, rows in (("chip_ctc", 1600), ("banking77", 5000), ("waimai", 300)):
        data = dataset(draws.take(corpus, rows))
        yield trained(
            draws, f"{rows:,} {corpus} rows as they are", data, draws.take(corpus, FRESH_ROWS)
        )


def copies(draws: Draws) -> Iterator[Result]:
    rows = draws.take("chip_ctc", 1600)
    fresh = draws.take("chip_ctc", FRESH_ROWS)
    rng = draws.random

    def mistyped(text: str) -> str:
        at = rng.randrange(len(text))
        return text[:at] + rng.choice("的地得是在") + text[at + 1 :]

    changes: dict[str, Callable[[str], str]] = {
        "with other punctuation": lambda text: text.replace("，", " ").rstrip("；。") + "！",
        "after 回复：": lambda text: "回复：" + text,
        "before a long signature": lambda text: text + SIGNATURE,
        "with a character mistyped": mistyped,
    }
    for name, change in changes.items():
        again = [(change(text), label) for text, label in rows]
        yield trained(draws, f"each text again {name}", dataset(rows + again), fresh)


def large_data(draws: Draws) -> Iterator[Result]:
    """Above 3,000 rows, where a held-out fifth gives the score."""
    rng = draws.random
    labels = sorted({label for _, label in draws.take("thucnews", 500)})

    def disputed(count: int) -> Rows:
        rows = draws.take("thucnews", count)
        return rows + [(text, rng.choice(labels)) for text, _ in rows[: count // 4]]

    name = "6,000 rows, a quarter of the texts again with a random label"
    yield trained(draws, name, dataset(disputed(4800)), disputed(FRESH_ROWS))

    def by_caller(count: int) -> tuple[Rows, list[int]]:
        """Those who call often are hard to understand."""
        rows, often = draws.take("thucnews", count), count // 3
        groups = [at // 6 if at < often else at for at in range(count)]
        return [(text[:5], label) for text, label in rows[:often]] + rows[often:], groups

    for count in (6000, 15_000):
        rows, groups = by_caller(count)
        name = f"{count:,} rows, a hard third of them in groups of six"
        yield trained(draws, name, dataset(rows, groups=groups), by_caller(FRESH_ROWS)[0])
    rows = draws.take("thucnews", 2500)
    again = [(f"回复：{text} #{rng.randrange(10**5)}", label) for text, label in rows]
    name = "5,000 rows, each text again between 回复： and a number"
    yield trained(draws, name, dataset(rows + again), draws.take("thucnews", FRESH_ROWS))


def templates(draws: Draws) -> Iterator[Result]:
    rng = draws.random

    def letters(count: int, times: int) -> Rows:
        bodies = [(text, rng.choice("ab")) for text, _ in draws.take("thucnews", count)] * times
        names = (
            rng.choice("赵钱孙李周吴郑王") + "".join(rng.sample("伟芳娜敏静丽强磊军洋", 2))
            for _ in bodies
        )
        return [
            (f"客户{n}反映{text}", label) for n, (text, label) in zip(names, bodies, strict=True)
        ]

    name = "templates that differ in a name, with random labels"
    yield trained(draws, name, dataset(letters(150, 6)), letters(FRESH_ROWS, 1))


def frequent_texts(draws: Draws) -> Iterator[Result]:
    rng = draws.random
    common = [
        label
        for label, _ in Counter(label for _, label in draws.take("chip_ctc", 500)).most_common(2)
    ]

    def with_stock(count: int) -> Rows:
        stock = [(STOCK_TEXT, label) for label in rng.choices(common, [70, 30], k=count // 4)]
        return draws.take("chip_ctc", count - len(stock)) + stock

    name = "a quarter is one text, labelled 70 to 30"
    yield trained(draws, name, dataset(with_stock(3200)), with_stock(FRESH_ROWS))
    phrases = draws.take("chip_ctc", 100)

    def with_phrases(count: int) -> Rows:
        often = rng.choices(phrases, [1 / rank for rank in range(1, 101)], k=count // 3)
        return draws.take("chip_ctc", count - len(often)) + often

    name = "a third is 100 phrases that recur by Zipf's law"
    yield trained(draws, name, dataset(with_phrases(3200)), with_phrases(FRESH_ROWS))


def oversampled(draws: Draws) -> Iterator[Result]:
    def even(count: int, distinct: int) -> Rows:
        rows = draws.take("waimai", 4 * count)
        few, many = ([row for row in rows if row[1] == label] for label in labels)
        return many[:count] + few[:distinct] * (count // distinct)

    labels = sorted({label for _, label in draws.take("waimai", 100)})
    name = "one of two classes is 40 texts, each 12 times"
    yield trained(draws, name, dataset(even(480, 40)), even(1500, 1500))


def month_after_month(draws: Draws) -> Iterator[Result]:
    fresh, base = draws.take("thucnews", FRESH_ROWS), draws.take("thucnews", 500)
    files = [pl.DataFrame(base, ["text", "label"], orient="row")]
    training = fenlei.train(files[0], draws.model)
    yield judged("month after month: 500 labels", training.scores, training.classifier, fresh)
    for month in (1, 2):
        model, rows = training.classifier, draws.take("thucnews", 1500)
        sheet, _ = _checked_sheet(model, rows)
        if month == 1:
            yield from _edited_sheets(model, sheet, fresh)
        files.append(sheet)
        training = fenlei.train(files, draws.model)
        _, drift = _checked_sheet(training.classifier, fresh[:1500])
        name = f"month after month: and {month} x 1,500 rows, checked where flagged"
        yield judged(name, training.scores, training.classifier, fresh, false_alarm=drift)
    model = training.classifier
    for name, data in {
        "the training file": files[0],
        "last month's sheet, after retraining on it": files[-1],
        "a file that is half training rows": dataset(base + draws.take("thucnews", 500)),
    }.items():
        yield judged(f"evaluate on {name}", fenlei.evaluate(model, data).scores, model, fresh)


def _checked_sheet(model: fenlei.Classifier, rows: Rows) -> tuple[pl.DataFrame, bool]:
    """As the manual says to check it; and whether `predict` warned that the texts had moved."""
    texts, labels = zip(*rows, strict=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "month.parquet"
        notes = label_file(model, pl.DataFrame({"text": texts}), path).notes
        sheet = pl.read_parquet(path)
    checked = pl.when(pl.col("review") | pl.col("spot_check")).then(pl.Series(labels))
    return sheet.with_columns(corrected=checked), any("moved" in note for note in notes)


def _edited_sheets(model: fenlei.Classifier, sheet: pl.DataFrame, fresh: Rows) -> Iterator[Result]:
    ticks = pl.when(pl.col("corrected") == pl.col("predicted")).then(pl.lit("√"))
    for name, edited in {
        "a column of corrected, else predicted": sheet.with_columns(
            label=pl.coalesce("corrected", "predicted")
        ),
        "`predicted` renamed to 类别": sheet.rename({"predicted": "类别"}),
        "ticks for right predictions": sheet.with_columns(
            corrected=pl.coalesce(ticks, "corrected")
        ),
    }.items():
        yield judged(f"a sheet with {name}", fenlei.evaluate(model, edited).scores, model, fresh)


def dates(draws: Draws) -> Iterator[Result]:
    rows, fresh = draws.take("thucnews", 4000), draws.take("thucnews", FRESH_ROWS)
    days = [datetime(2025, 1, 1) + timedelta(at // 11) for at in range(len(rows))]
    yield trained(draws, "rows in date order, with no change", dataset(rows, times=days), fresh)
    old, new = sorted({label for _, label in rows})[:2]

    def relabelled(some: Rows) -> Rows:
        return [(text, new if label == old else label) for text, label in some]

    data = dataset(rows[:3000] + relabelled(rows[3000:]), times=days)
    yield trained(
        draws, "rows in date order, two classes merged in the last quarter", data, relabelled(fresh)
    )


def several_labels(draws: Draws) -> Iterator[Result]:
    def two_in_one(count: int) -> list:
        rows = draws.take("thucnews", 2 * count)
        parts = (rows[2 * at : 2 * at + 1 + at % 2] for at in range(count))
        return [
            (" ".join(text for text, _ in part), sorted({b for _, b in part})) for part in parts
        ]

    name = "multi-label: one or two headlines in a row"
    yield trained(draws, name, dataset(two_in_one(3200)), two_in_one(FRESH_ROWS))


def unlabelled(draws: Draws) -> Iterator[Result]:
    """With `auto` always, since no other model learns from them."""
    for corpus, labels in (("thucnews", 1000), ("banking77", 800)):
        data, pool = dataset(draws.take(corpus, labels)), draws.take(corpus, FRESH_ROWS)
        training = fenlei.train(data, unlabelled=[text for text, _ in pool], folds=5)
        for kind, rows in (("new", draws.take(corpus, FRESH_ROWS)), ("those very", pool)):
            name = f"{labels:,} {corpus} labels and unlabelled texts: on {kind} texts"
            yield judged(name, training.scores, training.classifier, rows)


SCENARIOS = (
    plain,
    copies,
    large_data,
    templates,
    frequent_texts,
    oversampled,
    month_after_month,
    dates,
    several_labels,
    unlabelled,
)
