"""Calibration, the accuracy promise, audit and explanations, with `auto` at its defaults."""

import random

import common
import numpy as np

import fenlei
from fenlei.inference.explain import blank

CALIBRATED = ("thucnews", "banking77", "chip_ctc", "waimai")
ANSWERED = {"thucnews": 0.85, "banking77": 0.82}
PROMISE = 0.97


def explanation_gain(classifier: fenlei.Classifier, texts: list[str]) -> float:
    """How much more the label's probability falls without its top three phrases than without
    random stretches of the same lengths."""
    rng, without, control = random.Random(0), [], []
    for text, phrases in zip(texts, classifier.explain(texts), strict=True):
        spans = [(phrase["start"], phrase["end"]) for phrase in phrases[:3]]
        without.append(blank(text, spans))
        lengths = [end - start for start, end in spans]
        gaps = sorted(rng.randint(0, len(text) - sum(lengths)) for _ in spans)
        starts = [gap + sum(lengths[:at]) for at, gap in enumerate(gaps)]
        control.append(blank(text, [(s, s + n) for s, n in zip(starts, lengths, strict=True)]))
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


def main() -> None:
    corpora, targets = common.parser(__doc__).parse_args().corpora, common.Targets()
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
    targets.finish()


if __name__ == "__main__":
    main()
