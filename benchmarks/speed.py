"""Speed against fastText 0.9.3 and a jieba plus scikit-learn pipeline, taking turns in one run.

fenlei is timed from raw texts to the whole answer, on distinct texts: `classify` on a list, and
`classify_frame` on a Polars column. fastText gets text that is already split, the splitting is not
timed, and it gives a label and its probability. Run it with nothing else running.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sized
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import common
import numpy as np
import peers
import polars as pl

import fenlei
from fenlei.features.weights import Weights
from fenlei.text.texts import Texts

HEADLINES, ENGLISH = "thucnews", "banking77"
ROUNDS = 7
PARTS = ("fitting", "predicting", "process", "others", "scaling")
TIMES_FASTTEXT = {
    "linear": {"classify_frame": 10, "classify": 5},
    "auto": {"classify_frame": 6, "classify": 4},
}
SAME_AS_FASTTEXT = {
    "tokens": "char", "ngrams": "1-2", "edges": 0, "dim": 32, "epochs": 10, "lr": 0.5,
    "dropout": 0, "weighting": "counts", "emphasis": "none", "min_df": 1, "calibrate": False,
}  # fmt: skip


class Bench:
    """One corpus, with fastText ready to train on it."""

    def __init__(self, folder: Path, scratch: Path, targets: common.Targets) -> None:
        self.name, self.scratch, self.targets = folder.name, scratch, targets
        self.train, self.test = common.corpus(folder)
        self.texts = list(dict.fromkeys(self.test.texts + self.train.texts))
        self.lines = peers.split_for_fasttext(self.texts)
        self.peer = peers.FastText(
            scratch, peers.split_for_fasttext(self.train.texts), self.train.labels
        )

    def fit(self, model: str, **settings: object) -> fenlei.Classifier:
        return fenlei.Classifier(model, settings).fit(self.train.texts, self.train.labels)

    def fit_peer(self, threads: int = 2, **settings: object) -> peers.FastText:
        return self.peer.fit(**peers.USUAL_FASTTEXT | {"thread": threads} | settings)

    def accuracy(self, fitted: object) -> float:
        texts = self.test.texts
        given = peers.split_for_fasttext(texts) if fitted is self.peer else texts
        return 100 * common.hit_rate(fitted.predict(given), self.test.labels)

    def fitting(self, fits: dict[str, partial]) -> list[tuple[float, float]]:
        """Seconds and accuracy of each."""
        results = []
        for name, (seconds, fitted) in zip(
            fits, common.in_turn(list(fits.values()), 3), strict=True
        ):
            results.append((seconds, self.accuracy(fitted)))
            common.row(f"fit {self.name}", name, f"{seconds:.2f} s", f"{results[-1][1]:.2f}")
        return results


def batch_prediction(
    bench: Bench, models: dict[str, fenlei.Classifier], pipeline: peers.Pipeline | None = None
) -> None:
    """Texts a second and accuracy of each. fastText predicts on one thread, whatever it is told."""

    def count(call: Callable[[Any], Sized], texts: Any, threads: int = 2) -> int:
        fenlei.set_threads(threads)
        return len(call(texts))

    inputs = {"classify_frame": pl.Series(bench.texts), "classify": bench.texts}
    entrants = {
        f"`{name}`, `{call}`, {threads} thread{'s' * (threads > 1)}": (
            model,
            partial(count, getattr(model, call), texts, threads),
        )
        for name, model in models.items()
        for call, texts in inputs.items()
        for threads in (1, 2)
    }
    by_fasttext = partial(count, lambda lines: bench.peer.model.predict(lines)[0], bench.lines)
    entrants["fastText, 1 thread"] = bench.peer, by_fasttext
    if pipeline:
        slowly = partial(count, pipeline.predict, bench.texts[:10_000])
        entrants["jieba and scikit-learn, 1 thread"] = pipeline, slowly
    runs, rates = common.in_turn([work for _, work in entrants.values()], ROUNDS), {}
    for (name, (fitted, _)), (seconds, texts) in zip(entrants.items(), runs, strict=True):
        rate, accuracy = rates[name] = texts / seconds, bench.accuracy(fitted)
        common.row(bench.name, name, f"{rate:,.0f} a second", f"{accuracy:.2f}")
    peer_rate, peer_accuracy = rates["fastText, 1 thread"]
    for name in models:
        for call, least in TIMES_FASTTEXT[name].items():
            rate, accuracy = rates[f"`{name}`, `{call}`, 2 threads"]
            what = f"`{call}` with `{name}` on {bench.name}, times fastText"
            bench.targets.at_least(what, rate / peer_rate, least)
        bench.targets.at_least(f"`{name}` on {bench.name}, accuracy", accuracy, peer_accuracy)


def explaining(bench: Bench, model: fenlei.Classifier) -> None:
    texts = bench.test.texts
    for name, given in (
        ("a batch", texts),
        ("one text", texts[:1]),
        ("100,000 characters", ["".join(texts)[:100_000]]),
    ):
        works = partial(model.explain, given), partial(model.classify, given)
        (slow, _), (quick, _) = common.in_turn(works, 9)
        bench.targets.at_most(
            f"explaining {name} of {bench.name}, over classifying", slow / quick, 50, "{:.0f}"
        )


def one_megabyte(bench: Bench) -> None:
    small = fenlei.Classifier(max_size=1).fit(bench.train.texts, bench.train.labels)
    small.save(path := bench.scratch / "small")
    common.row(
        "in 1 MB", "`auto`", f"{path.stat().st_size / 1e6:.2f} MB", f"{bench.accuracy(small):.2f}"
    )
    bench.targets.at_least("`--max-size 1` on thucnews, accuracy", bench.accuracy(small), 91.5)
    peer = bench.fit_peer()
    peer.model.quantize(
        str(bench.scratch / "all"), retrain=True, cutoff=36_000, qnorm=True, verbose=0
    )
    peer.model.save_model(str(path))
    common.row(
        "in 1 MB",
        "fastText, quantised",
        f"{path.stat().st_size / 1e6:.2f} MB",
        f"{bench.accuracy(peer):.2f}",
    )


def fitting(bench: Bench) -> None:
    fits = {
        "`linear`, `calibrate=false`": partial(bench.fit, "linear", calibrate=False),
        "`linear`": partial(bench.fit, "linear"),
        "fastText, 2 threads": partial(bench.fit_peer),
    }
    bare, usual, peer = bench.fitting(fits)
    bench.targets.at_most(
        "`linear` fits with `calibrate=false`, over fastText", bare[0] / peer[0], 1
    )
    bench.targets.at_most("`linear` fits at its defaults, over fastText", usual[0] / peer[0], 2)
    fenlei.set_threads(1)
    fits = {
        "`fasttext`, 1 thread": partial(bench.fit, "fasttext", **SAME_AS_FASTTEXT),
        "fastText, 1 thread": partial(bench.fit_peer, 1),
    }
    ours, peer = bench.fitting(fits)
    fenlei.set_threads(2)
    bench.targets.at_most("`fasttext` fits, over fastText", ours[0] / peer[0], 1)
    bench.targets.at_least("`fasttext` less fastText, points", ours[1] - peer[1], -0.3)


def one_text_a_call(bench: Bench, auto: fenlei.Classifier) -> None:
    def each(predict: object, texts: list[str]) -> None:
        for text in texts[:20_000]:
            predict([text])

    calls = (
        partial(each, auto.classify, bench.texts),
        partial(each, bench.peer.model.predict, bench.lines),
    )
    ours, theirs = (seconds / 20_000 * 1e6 for seconds, _ in common.in_turn(calls, ROUNDS))
    common.row("one text a call", "`auto`", f"{ours:.1f} µs", "")
    common.row("one text a call", "fastText", f"{theirs:.1f} µs", "")
    bench.targets.at_most(f"one text of {bench.name} a call, over fastText", ours / theirs, 2)


def model_file(bench: Bench, linear: fenlei.Classifier) -> None:
    path = bench.scratch / "linear.fenlei"
    linear.save(path)
    bench.targets.at_most("`linear` file, MB", path.stat().st_size / 1e6, 5)
    with mock.patch.object(Weights, "of", wraps=Weights.of) as quantise:
        fitted = bench.fit("linear", calibrate=False).predictor.model
    featuriser, weights, scale = quantise.call_args.args
    exact = featuriser.matrix(Texts(bench.test.texts)) @ weights * scale + fitted.bias
    loss = 100 * common.hit_rate(linear.classes_[exact.argmax(axis=1)], bench.test.labels)
    bench.targets.at_most("points lost to quantising", loss - bench.accuracy(linear), 0.1)


def whole_process(bench: Bench, auto: fenlei.Classifier) -> None:
    auto.save(path := bench.scratch / "auto.fenlei")
    run = partial(subprocess.run, check=True, capture_output=True, input=bench.texts[0].encode())
    ours = partial(run, [sys.executable, "-m", "fenlei", "predict", path, "-"])
    start = "import jieba, sklearn.feature_extraction.text, sklearn.svm; jieba.initialize()"
    (warm, _), (theirs, _) = common.in_turn([ours, partial(run, [sys.executable, "-c", start])], 7)
    cold = os.environ | {"NUMBA_CACHE_DIR": str(bench.scratch / "empty")}
    common.row("a whole process", "`fenlei predict`, one line", f"{warm:.2f} s", "")
    common.row("a whole process", "import scikit-learn, start jieba", f"{theirs:.2f} s", "")
    bench.targets.at_most("`fenlei predict` on one line, over that start", warm / theirs, 0.6)
    firsts = [cold | {"NUMBA_CACHE_DIR": str(bench.scratch / f"empty{n}")} for n in range(3)]
    first = np.median([common.timed(partial(ours, env=each))[0] for each in firsts])
    bench.targets.at_most(
        f"the first `fenlei predict` ({first:.1f} s), over a later one", first / warm, 3
    )
    example = Path(__file__).parent.parent / "examples" / "tickets.csv"
    train = partial(run, [sys.executable, "-m", "fenlei", "train", example, "-o", path, "--force"])
    first, second = (common.timed(partial(train, env=cold))[0] for _ in range(2))
    common.row("compiling, once", "first `fenlei train`", f"{first - second:.1f} s more", "")


def grow_and_fit(folder: Path, times: int) -> tuple[int, float, float]:
    """Rows, seconds and added megabytes. Each text is halves of two real ones of one class."""
    fenlei.set_threads(2)
    data = fenlei.read(folder / "train.jsonl.gz")
    rows = sorted(zip(data.labels, data.texts, strict=True), key=lambda row: row[0])
    texts = [
        text[: len(text) // 2] + (other := rows[at - step][1])[len(other) // 2 :]
        for step in range(1, times + 1)
        for at, (_, text) in enumerate(rows)
    ]
    labels = [label for label, _ in rows] * times
    fenlei.Classifier("linear").fit(texts[::50], labels[::50])
    before = common.peak_megabytes()
    seconds, _ = common.timed(partial(fenlei.Classifier("linear").fit, texts, labels))
    return len(texts), seconds, common.peak_megabytes() - before


def scaling(folder: Path, targets: common.Targets) -> None:
    small, large = (common.in_new_process(grow_and_fit, folder, times) for times in (1, 10))
    for rows, seconds, megabytes in (small, large):
        common.row(
            f"fit {rows:,} rows", "`linear`", f"{seconds:.1f} s, {megabytes:,.0f} MB more", ""
        )
    targets.at_most("ten times the rows, time", large[1] / small[1], 12)
    targets.at_most("ten times the rows, memory", large[2] / small[2], 10)


def measure(bench: Bench, parts: set[str]) -> None:
    is_chinese = bench.name == HEADLINES
    if is_chinese and "fitting" in parts:
        fitting(bench)
    models = {name: bench.fit(name) for name in TIMES_FASTTEXT}
    if "predicting" in parts:
        bench.fit_peer(**({} if is_chinese else {"epoch": 25}))
        pipeline = (
            peers.Pipeline("words").fit(bench.train.texts, bench.train.labels)
            if is_chinese
            else None
        )
        batch_prediction(bench, models, pipeline)
        one_text_a_call(bench, models["auto"])
    if is_chinese and "process" in parts:
        whole_process(bench, models["auto"])
    if "others" in parts:
        explaining(bench, models["auto"])
    if is_chinese and "others" in parts:
        model_file(bench, models["linear"])
        one_megabyte(bench)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="repeatable")
    arguments, targets = parser.parse_args(), common.Targets()
    parts = set(arguments.only or PARTS)
    fenlei.set_threads(2)
    common.header("job", "by", "median", "accuracy")
    for name in (HEADLINES, ENGLISH) if parts - {"scaling"} else ():
        with tempfile.TemporaryDirectory() as temporary:
            measure(Bench(arguments.corpora / name, Path(temporary), targets), parts)
    if "scaling" in parts:
        scaling(arguments.corpora / HEADLINES, targets)
    targets.finish()


if __name__ == "__main__":
    main()
