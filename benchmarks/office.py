"""Levels, classes to catch, shortcuts and trends, on the corpora."""

import random
from collections import Counter
from pathlib import Path

import common
import numpy as np
import polars as pl

import fenlei
from fenlei.data.examples import Examples
from fenlei.evaluation.checks.shortcuts import suspect_pattern

TARGET = 0.95  # The default one falls when so many classes are to be caught.
RECALL = 0.95
MONTH_ROWS = 1500


def levels(corpora: Path, targets: common.Targets) -> None:
    train, test = common.corpus(corpora / "trec50")
    top, truth = ([label.split("/")[0] for label in data.labels] for data in (train, test))
    alone = fenlei.Classifier().fit(train.texts, top).score(test.texts, truth)
    flat = fenlei.Classifier().fit(train.texts, train.labels).score(test.texts, test.labels)
    model = fenlei.Classifier().fit(train.texts, train.labels, levels="/")
    parents, leaves = fenlei.evaluate(model, test).levels
    targets.at_least("trec50: top level", parents.accuracy, alone - 0.005, "{:.3f}")
    targets.at_least("trec50: leaves", leaves.accuracy, flat, "{:.3f}")
    targets.at_least("trec50: more rows with a sure parent", parents.answered, leaves.answered)


def catch(corpora: Path, targets: common.Targets) -> None:
    """The three classes nearest to each size. The least cost is known only with the test labels."""
    train, test = common.corpus(corpora / "chip_ctc")
    sizes = Counter(train.labels)
    chosen = [
        label
        for size in (100, 400, 1000)
        for label in sorted(sizes, key=lambda each: abs(np.log(sizes[each] / size)))[:3]
    ]
    model = fenlei.Classifier().fit(train.texts, train.labels, catch=dict.fromkeys(chosen, RECALL))
    predictor, truth = model.predictor, np.array(test.labels)
    answers, least = predictor.answer(test.texts), predictor.threshold(TARGET)
    passed = answers.certainty >= least
    common.header(
        "class",
        "training rows",
        "test rows",
        "caught without",
        "caught",
        "rows added",
        "least possible",
    )
    for at, label in enumerate(chosen):
        own, risks = truth == label, np.where(passed, answers.risks[:, at], -1)
        added = risks >= predictor.decisions.catches[at].threshold(least)
        missed = np.sort(risks[own & (risks >= 0)])[int((1 - RECALL) * own.sum()) :]
        before, after = ((risks < 0)[own].mean(), ((risks < 0) | added)[own].mean())
        cheapest = (risks >= missed.min(initial=np.inf)).mean()
        common.row(
            label,
            sizes[label],
            own.sum(),
            f"{before:.3f}",
            f"{after:.3f}",
            f"{added.mean():.1%}",
            f"{cheapest:.1%}",
        )
        error = np.sqrt(RECALL * (1 - RECALL) / own.sum())
        targets.at_least(f"chip_ctc: {label} caught", after, RECALL - 2 * error, "{:.3f}")


def shortcuts(corpora: Path, targets: common.Targets) -> None:
    files = [*sorted(corpora.glob("*/train.jsonl.gz")), *corpora.glob("gastric/*.xlsx")]
    suspected = [
        path.parent.name for path in files if suspect_pattern(Examples.of(fenlei.read(path)))
    ]
    targets.at_most(f"of {len(files)} corpora, suspected: {suspected}", len(suspected), 0, "{}")
    (train, test), rng = common.corpus(corpora / "thucnews"), random.Random(0)
    train, names = train.take(rng.sample(range(len(train)), 4000)), "赵钱孙李周吴郑王冯陈"
    agents = {
        label: name + "小姐" for label, name in zip(sorted(set(train.labels)), names, strict=True)
    }

    def signed(data: fenlei.Dataset, desks: dict[str, str]) -> fenlei.Dataset:
        who = (
            desks[label] if rng.random() < 0.9 else rng.choice([*desks.values()])
            for label in data.labels
        )
        return fenlei.Dataset(
            [f"{text}（坐席{a}）" for text, a in zip(data.texts, who, strict=True)], data.labels
        )

    data = signed(train, agents)
    moved = signed(test, dict(zip(agents, reversed(agents.values()), strict=True)))
    training = fenlei.train(data)
    mended = fenlei.Classifier().fit(data.texts, data.labels, ignore=training.shortcut.pattern)
    without = training.shortcut.scores_without["accuracy"]
    fresh = mended.score(moved.texts, moved.labels)
    swapped = training.classifier.score(moved.texts, moved.labels)
    common.header("signed: reported", "after a swap", "reported without", "ignored, after a swap")
    common.row(*(f"{each:.3f}" for each in (training.scores["accuracy"], swapped, without, fresh)))
    targets.at_most(
        "score without the shortcut: gap in points", 100 * abs(without - fresh), 3, "{:.1f}"
    )


def counts(corpora: Path, targets: common.Targets) -> None:
    """Each class's share is its own times a factor between a quarter and four."""
    common.header("corpus", "error of plain counts", "corrected", "in the interval")
    for name in ("thucnews", "chip_ctc", "waimai", "banking77"):
        (train, test), rng = common.corpus(corpora / name), np.random.default_rng(0)
        train = train.take(rng.permutation(len(train))[:20_000].tolist())
        model = fenlei.Classifier().fit(train.texts, train.labels)
        classes, numbers = np.unique(test.labels, return_inverse=True)
        errors, covered = np.zeros(2), []
        for _ in range(10):
            odds = (4 ** rng.uniform(-1, 1, len(classes)))[numbers]
            month = test.take(rng.choice(len(test), 2 * MONTH_ROWS, p=odds / odds.sum()).tolist())
            (period,) = fenlei.trends(model, pl.DataFrame({"text": month.texts})).periods
            truth = Counter(month.labels)
            errors += [
                sum(abs(each[c] - truth[c]) for c in each)
                for each in (period.predicted, period.counts)
            ]
            covered += [low <= truth[c] <= high for c, (low, high) in period.intervals.items()]
        common.row(name, *(f"{each / 10:.0f}" for each in errors), f"{np.mean(covered):.0%}")
        targets.at_most(f"{name}: corrected over plain error", errors[1] / errors[0], 0.5)


def new_topics(corpora: Path, targets: common.Targets) -> None:
    """A class that training and the first two months lack is 8% of the third."""
    for name in ("thucnews", "banking77", "chip_ctc"):
        train, _ = common.corpus(corpora / name)
        rng, found, listed, alarms = random.Random(0), 0, 0, 0
        rows = rng.sample(list(zip(train.texts, train.labels, strict=True)), len(train))
        sizes = Counter(label for _, label in rows)
        new = rng.sample(
            sorted(label for label in sizes if 0.08 * MONTH_ROWS <= sizes[label] < len(rows) / 8), 5
        )
        for topic in new:
            usual = [row for row in rows if row[1] != topic]
            model = fenlei.Classifier("linear").fit(*zip(*usual[:4000], strict=True))
            texts = [text for text, _ in rng.sample(usual[4000:], 3 * MONTH_ROWS)]
            alarms += any(
                each.rising or any(own.is_new for own in each.recurring)
                for each in _months(model, texts)
            )
            added = [text for text, label in rows if label == topic][: int(0.08 * MONTH_ROWS)]
            last = _months(model, texts[: -len(added)] + added)[-1]
            own, rest = (
                " ".join(each).casefold() for each in (added, texts[-MONTH_ROWS : -len(added)])
            )
            is_named = any(own.count(phrase) > rest.count(phrase) for phrase in last.rising[:5])
            planted = set(range(len(texts) - len(added), len(texts)))
            is_listed = any(
                each.is_new and 2 * len(planted.intersection(each.rows)) >= each.size
                for each in last.recurring[:5]
            )
            found, listed = found + (is_named or is_listed), listed + is_listed
        what = f"{name}: new topics in the first five phrases or matters ({listed} as matters)"
        targets.at_least(what, found, len(new), "{}")
        targets.at_most(f"{name}: quarters from one pool with a warning", alarms, 0, "{}")


def _months(model: fenlei.Classifier, texts: list[str]) -> list:
    dates = [f"2026-0{1 + row // MONTH_ROWS}-01" for row in range(len(texts))]
    return fenlei.trends(model, pl.DataFrame({"text": texts, "date": dates})).periods


def main() -> None:
    parser = common.parser(__doc__)
    parts = {each.__name__: each for each in (levels, catch, shortcuts, counts, new_topics)}
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given, targets = parser.parse_args(), common.Targets()
    for name in given.only:
        parts[name](given.corpora, targets)
    targets.finish()


if __name__ == "__main__":
    main()
