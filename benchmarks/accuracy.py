"""`auto` and `fasttext` at their defaults against scikit-learn and fastText, on every corpus.

A corpus with a test file is scored on it. One that is a single workbook is cross-validated in five
folds, with copies kept together.
"""

import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import common
import numpy as np
import peers
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline

import fenlei

Parts = list[tuple[fenlei.Dataset, fenlei.Dataset]]


def folders(corpora: Path, only: list[str] | None) -> list[Path]:
    workbooks = [each for each in corpora.glob("*/*.xlsx") if each.match(f"{each.stem}/*")]
    found = sorted(file.parent for file in [*corpora.glob("*/test.jsonl.gz"), *workbooks])
    return [each for each in found if each.name in (only or [each.name])]


def parts_of(folder: Path) -> Parts:
    if (folder / "test.jsonl.gz").exists():
        return [common.corpus(folder)]
    data = fenlei.read(next(folder.glob("*.xlsx")))

    def subset(rows: np.ndarray) -> fenlei.Dataset:
        return fenlei.Dataset([data.texts[at] for at in rows], [data.labels[at] for at in rows])

    folds = StratifiedGroupKFold(5, shuffle=True, random_state=0)
    return [tuple(map(subset, sides)) for sides in folds.split(data.texts, data.labels, data.texts)]


def pooled(parts: Parts, predicted: list[Any]) -> float:
    labels = [label for _, test in parts for label in test.labels]
    return 100 * common.hit_rate([label for part in predicted for label in part], labels)


def run_ours(folder: Path, model: str) -> dict[str, float]:
    parts, predicted = parts_of(folder), []
    first = parts[0][0]
    fenlei.Classifier(model).fit(
        first.texts[::37] * 2, first.labels[::37] * 2
    )  # Loads the kernels.
    for train, test in parts:
        seconds, fitted = common.timed(
            partial(fenlei.Classifier(model).fit, train.texts, train.labels)
        )
        predicted.append(fitted.classes_[fitted.predict_proba(test.texts).argmax(axis=1)])
    with tempfile.TemporaryDirectory() as temporary:
        fitted.save(Path(temporary, "m"))
        size = Path(temporary, "m").stat().st_size / 1e6
    peak = common.peak_megabytes()
    return {"score": pooled(parts, predicted), "seconds": seconds, "file": size, "peak": peak}


def run_scikit_learn(parts: Parts, features: str) -> tuple[float, float]:
    predicted = []
    for train, test in parts:
        seconds, fitted = common.timed(
            partial(peers.Pipeline(features).fit, train.texts, train.labels)
        )
        predicted.append(fitted.predict(test.texts))
    return pooled(parts, predicted), seconds


def run_fasttext(parts: Parts, autotune: int) -> float:
    """The best test score of three lengths of training and, with a test file, of autotune."""
    predicted: dict[Any, list[Any]] = {}
    for train, test in parts:
        lines = peers.split_for_fasttext(test.texts)
        with tempfile.TemporaryDirectory() as temporary:
            peer = peers.FastText(
                Path(temporary), peers.split_for_fasttext(train.texts), train.labels
            )
            for epochs in (10, 25, 100):
                peer.fit(**peers.USUAL_FASTTEXT | {"epoch": epochs, "thread": 2})
                predicted.setdefault(epochs, []).append(peer.predict(lines))
            if autotune and len(parts) == 1:
                with suppress(RuntimeError):  # Its own choice of settings can end in NaN.
                    predicted["tuned"] = [peer.autotune(autotune).predict(lines)]
    return max(pooled(parts, each) for each in predicted.values())


def check_workbook(workbook: Path, outside: float, targets: common.Targets) -> None:
    """The whole `train` command against a forest grid search, and its score against `outside`."""
    data = fenlei.read(workbook)
    counts = CountVectorizer(analyzer="char", ngram_range=(1, 3), binary=True)
    grid = {"randomforestclassifier__max_depth": [8, 15, None]}
    search = GridSearchCV(make_pipeline(counts, RandomForestClassifier(400)), grid, cv=3)
    with tempfile.TemporaryDirectory() as temporary:
        model = Path(temporary, "m.fenlei")
        command = [sys.executable, "-m", "fenlei", "train", workbook, "-o", model, "--force"]
        train = partial(subprocess.run, command, check=True, capture_output=True)
        (ours, _), (theirs, _) = common.in_turn(
            [train, partial(search.fit, data.texts, data.labels)], 3
        )
        reported = 100 * fenlei.load(model).describe()["scores"]["accuracy"]
        size = model.stat().st_size
    name = workbook.stem
    targets.at_least(f"{name}: reported accuracy", reported, 91)
    targets.at_most(f"{name}: gap to cross-validation from outside", abs(reported - outside), 4)
    targets.at_most(f"{name}: `train` ({ours:.1f} s) over a forest grid search", ours / theirs, 0.7)
    targets.at_most(f"{name}: model file, MB", size / 1e6, 2)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--only", action="append", help="a corpus; repeatable")
    parser.add_argument("--autotune", type=int, default=60, help="fastText's seconds; 0 skips it")
    arguments = parser.parse_args()
    targets, leads, lags, times, runs = common.Targets(), {}, [], [], []
    common.header(
        *("corpus", "`auto`", "scikit-learn", "fastText", "lead", "`fasttext`"),
        *("`auto` fit, s", "scikit-learn fit, s", "peak MB", "file MB"),
    )
    for folder in folders(arguments.corpora, arguments.only):
        parts = parts_of(folder)
        auto, ours = (common.in_new_process(run_ours, folder, m) for m in ("auto", "fasttext"))
        svm, seconds = run_scikit_learn(parts, "both")
        if peers.is_chinese(parts[0][0].texts):
            svm = max(svm, run_scikit_learn(parts, "characters")[0])
        original = run_fasttext(parts, arguments.autotune)
        lead = leads[folder.name] = auto["score"] - max(svm, original)
        common.row(
            *(folder.name, f"{auto['score']:.2f}", f"{svm:.2f}", f"{original:.2f}", f"{lead:+.2f}"),
            *(f"{ours['score']:.2f}", f"{auto['seconds']:.1f}", f"{seconds:.1f}"),
            *(f"{auto['peak']:,.0f}", f"{auto['file']:.1f}"),
        )
        runs.append(auto)
        if parts[0][0].multilabel:
            targets.at_least(f"{folder.name}: precision at 1", auto["score"], 73)
        else:
            lags.append(ours["score"] - original)
        if file := next(folder.glob("*.xlsx"), None):
            check_workbook(file, auto["score"], targets)
        else:
            times.append((auto["seconds"], seconds, lead))
        if len(parts[0][0]) > 5000:
            targets.at_most(
                f"{folder.name}: `auto` fits, over scikit-learn", auto["seconds"] / seconds, 1
            )
    targets.at_least("least lead of `auto` over the best peer", min(leads.values()), -0.3)
    if times:
        ours, theirs, lead = np.mean(times, axis=0)
        targets.at_least("mean lead on the corpora with a test file", lead, 1)
        targets.at_most("summed fitting time over scikit-learn's", ours / theirs, 2)
    targets.at_most("peak memory, MB", max(run["peak"] for run in runs), 4000, "{:,.0f}")
    targets.at_most("largest file, MB", max(run["file"] for run in runs), 50, "{:.1f}")
    targets.at_least("least lead of `fasttext` over fastText", min(lags, default=0), -0.5)
    targets.finish()


if __name__ == "__main__":
    main()
