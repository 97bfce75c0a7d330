"""Scores against fresh rows, the promise, calibration, audit and explanations, at the defaults."""

import random
from argparse import Namespace
from pathlib import Path

import common
import numpy as np
from scenarios import SCENARIOS, Draws, Result

import fenlei
from fenlei.inference.explanations import occluded

CALIBRATED = ("thucnews", "banking77", "chip_ctc", "waimai")
ANSWERED = {"thucnews": 0.85, "banking77": 0.82}
PROMISE = 0.97


def explanation_gain(classifier: fenlei.Classifier, texts: list[str]) -> float:
    """How much more the label's probability falls without its top three phrases than without
    random stretches of the same lengths."""
    rng, without, control = random.Random(0), [], []
    for text, phrases in zip(texts, classifier.explain(texts), strict=True):
        spans = [(phrase["start"], phrase["end"]) for phrase in phrases[:3]]
        without.append(occluded(text, spans))
        lengths = [end - start for start, end in spans]
        gaps = sorted(rng.randint(0, len(text) - sum(lengths)) for _ in spans)
        starts = [gap + sum(lengths[:at]) for at, gap in enumerate(gaps)]
        control.append(occluded(text, [(s, s + n) for s, n in zip(starts, lengths, strict=True)]))
    whole = classifier.predict_proba(texts)
    labels = np.arange(len(texts)), whole.argmax(axis=1)
    ours, chance = (
        (whole - classifier.predict_proba(cut))[labels].mean() for cut in (without, control)
    )
    return ours / chance


def audit_precision(data: fenlei.Dataset) -> float:
    rng, labels, classes = random.Random(0), list(data.labels), sorted(set(data.labels))
    changed = set(rng.sample(range(len(data)), len(data) // 20))
    for at in changed:
        labels[at] = rng.choice([label for label in classes if label != labels[at]])
    top = fenlei.audit(fenlei.Dataset(data.texts, labels))[: len(changed)]
    return sum(suspect["row"] - 1 in changed for suspect in top) / len(changed)


def near_copy_accuracy(texts: list[str]) -> float:
    """The mean over five draws of 30 texts with two random labels, in five numbered copies."""
    scores = []
    for seed in range(5):
        rng = random.Random(seed)
        rows = [(text, rng.choice("ab")) for text in rng.sample(texts, 30)] * 5
        numbered = [f"{text} 编号{rng.randrange(10**6)}" for text, _ in rows]
        scores.append(fenlei.train(fenlei.Dataset(numbered, [label for _, label in rows])).scores)
    return float(np.mean([each["accuracy"] for each in scores]))


def scenario_table(given: Namespace, targets: common.Targets) -> None:
    common.header(
        "scenario", "reported", "fresh", "said unflagged", "unflagged", "right", "promised"
    )
    for scenario in (each for each in SCENARIOS if each.__name__ in given.only):
        runs = [
            list(scenario(Draws(given.corpora, seed, given.model))) for seed in range(given.seeds)
        ]
        for results in zip(*runs, strict=True):
            scenario_row(results, targets)


def scenario_row(results: tuple[Result, ...], targets: common.Targets) -> None:
    name, scored = results[0].name, [each for each in results if each.reported is not None]
    reported = np.mean([each.reported for each in scored]) if scored else None
    fresh = np.mean([each.fresh for each in scored or results])
    counts = np.array([(each.unflagged, each.right, each.rows, each.target) for each in results]).T
    unflagged, right, rows = counts[:3].sum(axis=1)
    promised = counts[0] @ counts[3] / max(unflagged, 1)
    kept = (f"{right / unflagged:.3f}", f"{promised:.3f}") if unflagged else ("-", "-")
    score = "no score" if reported is None else f"{reported:.3f}"
    shares = [each.said_unflagged for each in results]
    said = "-" if None in shares else f"{np.mean(shares):.0%}"
    common.row(name, score, f"{fresh:.3f}", said, f"{unflagged / rows:.0%}", *kept)
    if reported is not None:
        targets.at_most(f"{name}: gap in points", 100 * abs(reported - fresh), 2, "{:.1f}")
    if None not in shares:
        gap = 100 * np.abs(np.array(shares) - counts[0] / counts[2]).mean()
        targets.at_most(f"{name}: share to review, off by points", gap, 7, "{:.1f}")
    if unflagged:
        error = np.sqrt(promised * (1 - promised) / unflagged)
        targets.at_least(
            f"{name}: unflagged right", right / unflagged, promised - 2 * error, "{:.3f}"
        )
    if alarms := sum(each.false_alarm for each in results):
        targets.at_most(f"{name}: false drift warnings", alarms / len(results), 0.05)


def unknown_classes(corpora: Path, targets: common.Targets) -> None:
    """Every fifth class is left out of training, with each of the five as the first."""
    train, test = common.corpus(corpora / "banking77")
    classes, labels = sorted(set(train.labels)), np.array(test.labels)
    kinds = {
        f"without every fifth class from {at}": set(classes) - set(classes[at::5])
        for at in range(5)
    }
    for name, known in (kinds | {"with every tenth class alone": set(classes[::10])}).items():
        rows = train.take([at for at, label in enumerate(train.labels) if label in known])
        classifier = fenlei.Classifier().fit(rows.texts, rows.labels)
        inside = np.isin(labels, [*known])
        for target in (None, 0.8):
            flagged = np.array([each["review"] for each in classifier.classify(test.texts, target)])
            what = f"banking77 {name}, target {target or 'by default'}"
            targets.at_least(f"{what}: unknown flagged", flagged[~inside].mean(), 0.7)
            targets.at_most(f"{what}: others flagged", flagged[inside].mean(), 0.15, "{:.3f}")


def confidence(corpora: Path, targets: common.Targets) -> None:
    for name in CALIBRATED:
        train, test = common.corpus(corpora / name)
        classifier = fenlei.Classifier().fit(train.texts, train.labels)
        result = fenlei.evaluate(classifier, test, PROMISE)
        targets.at_most(f"{name}: calibration error", result.calibration_error, 0.03, "{:.3f}")
        if name in ANSWERED:
            unflagged = result.unflagged
            targets.at_least(f"{name}: unflagged rows right", unflagged.accuracy, PROMISE, "{:.3f}")
            targets.at_least(f"{name}: rows unflagged", unflagged.share, ANSWERED[name], "{:.3f}")
        gain = explanation_gain(classifier, random.Random(0).sample(test.texts, 500))
        targets.at_least(f"{name}: explained phrases over random ones", gain, 3, "{:.1f}")
    precision = audit_precision(common.corpus(corpora / "banking77")[0])
    targets.at_least("banking77: audit's top rows that were changed", precision, 0.87, "{:.3f}")
    accuracy = near_copy_accuracy(common.corpus(corpora / "thucnews")[0].texts)
    targets.at_most("near copies with two random labels: accuracy", accuracy, 0.6, "{:.3f}")


def main() -> None:
    parser, parts = common.parser(__doc__), (unknown_classes, confidence)
    names = [each.__name__ for each in (*SCENARIOS, *parts)]
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--model", default="auto", help="for the scenarios")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    given, targets = parser.parse_args(), common.Targets()
    scenario_table(given, targets)
    for part in (each for each in parts if each.__name__ in given.only):
        part(given.corpora, targets)
    targets.finish()


if __name__ == "__main__":
    main()
