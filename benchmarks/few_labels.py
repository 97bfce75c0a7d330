"""Learning from few labels or none: each target beside its figure.

    python benchmarks/few_labels.py [CORPORA] [--only PART]... [--chinese-vectors FOLDER]

CORPORA/few-labels has a folder for each set, with train, test and unlabelled .jsonl.gz files.
Vectors and encoders are downloaded on first use. `encoder` takes over 20 minutes of one core.
"""

import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import Targets, corpus, header, hit_rate, in_turn, parser, row

import fenlei
from fenlei.text.texts import Texts

SETS = ("thucnews", "chip_ctc", "csldcp", "eprstmt", "banking77")
WITH_BOTH = {"thucnews": 78, "chip_ctc": 62, "csldcp": 53, "eprstmt": 72}
WITH_ENCODER = {"thucnews": 83, "csldcp": 57, "eprstmt": 82}
CORPORA = ("waimai", "chip_ctc", "fudan", "thucnews", "trec50", "banking77", "reuters46", "cooking")
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ONE_PLACE = "{:.1f}"


@dataclass
class Run:
    corpora: Path
    chinese_vectors: str
    encoder: str
    targets: Targets

    def few(self, name: str) -> tuple[fenlei.Dataset, fenlei.Dataset, list[str]]:
        folder = self.corpora / "few-labels" / name
        pool = folder / "unlabelled.jsonl.gz"
        return *corpus(folder), fenlei.read(pool, labelled=False).texts if pool.exists() else []

    def vectors(self, data: fenlei.Dataset) -> dict[str, str]:
        return {"vectors": self.chinese_vectors if Texts(data.texts).mostly_chinese() else "auto"}


def fit(train: fenlei.Dataset, unlabelled: Any = None, **settings: Any) -> fenlei.Classifier:
    return fenlei.Classifier("auto", settings).fit(train.texts, train.labels, unlabelled=unlabelled)


def accuracy(classifier: fenlei.Classifier, test: fenlei.Dataset) -> float:
    best = classifier.classes_[classifier.predict_proba(test.texts).argmax(axis=1)]
    return 100 * hit_rate(best, test.labels)


def megabytes(classifier: fenlei.Classifier) -> float:
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(path := Path(folder) / "model.fenlei")
        return path.stat().st_size / 1e6


def speed_ratio(one: fenlei.Classifier, other: fenlei.Classifier, texts: list[str]) -> float:
    """How many times as fast as `other` the first one predicts."""
    (own, _), (others, _) = in_turn([lambda: one.predict(texts), lambda: other.predict(texts)], 5)
    return others / own


def linear(run: Run) -> None:
    header("set", "labels alone", "unlabelled rows", "vectors", "both", "MB", "speed with vectors")
    for name in SETS:
        train, test, pool = run.few(name)
        vectors = run.vectors(train)
        models = [fit(train, texts, **own) for own in ({}, vectors) for texts in (None, pool)]
        alone, with_pool, _, both = scores = [accuracy(model, test) for model in models]
        speed = min(speed_ratio(models[at + 2], models[at], test.texts * 10) for at in (0, 1))
        row(name, *map(ONE_PLACE.format, [*scores, megabytes(models[3])]), f"{speed:.2f}")
        if name in WITH_BOTH:
            run.targets.at_least(f"{name}, with both", both, WITH_BOTH[name], ONE_PLACE)
        least = 65 if name == "thucnews" else alone - 1
        run.targets.at_least(f"{name}, with unlabelled rows", with_pool, least, ONE_PLACE)
        run.targets.at_least(f"{name}, speed with vectors over without", speed, 0.5)
    train = corpus(run.corpora / "fudan")[0]
    few = train.take(range(0, len(train), 6))
    size = megabytes(fit(few, train.texts, **run.vectors(few)))
    run.targets.at_most("fudan, 200 labels in 20 classes, with both: MB", size, 10, ONE_PLACE)


def encoder(run: Run) -> None:
    for name, target in WITH_ENCODER.items():
        train, test, pool = run.few(name)
        score = accuracy(fit(train, pool, encoder=run.encoder, **run.vectors(train)), test)
        run.targets.at_least(f"{name}, with an encoder too", score, target, ONE_PLACE)


def distil(run: Run) -> None:
    train, test, pool = run.few("banking77")
    student = fit(train, pool, encoder=ENGLISH_ENCODER, distil=True)
    teacher = fenlei.Classifier("embedding", {"encoder": ENGLISH_ENCODER})
    speed = speed_ratio(student, teacher.fit(train.texts, train.labels), test.texts)
    run.targets.at_least("banking77, distilled", accuracy(student, test), 76, ONE_PLACE)
    run.targets.at_most("its MB", megabytes(student), 5, ONE_PLACE)
    run.targets.at_least("its speed over the encoder's", speed, 100, "{:.0f}")


def codebook(run: Run) -> None:
    train, test, pool = run.few("thucnews")
    classes = run.corpora / "few-labels" / "thucnews" / "codebook.csv"
    for title, settings in (("", {}), (", with vectors", run.vectors(train))):
        first = fenlei.Classifier("auto", settings).fit([], [], unlabelled=pool, codebook=classes)
        run.targets.at_least(f"thucnews, no label{title}", accuracy(first, test), 40, ONE_PLACE)


def picking(run: Run, seeds: int = 3) -> None:
    """Three batches of 100 from 10,000 training rows, and a model of those labels alone."""
    header("set", "300 random", "300 picked")
    gains = []
    for name in ("thucnews", "chip_ctc", "banking77"):
        whole, test, scores = corpus(run.corpora / name)[0], run.few(name)[1], []
        for seed in range(seeds):
            pool = whole.take(np.random.default_rng(seed).permutation(len(whole))[:10_000])
            labels, picked = [None] * len(pool), []
            for _ in range(3):
                picked += fenlei.pick(pool.texts, labels, 100, seed=seed)
                for position in picked:
                    labels[position] = pool.labels[position]
            scores.append([accuracy(fit(pool.take(rows)), test) for rows in (range(300), picked)])
        means = np.mean(scores, axis=0)
        row(name, *map(ONE_PLACE.format, means))
        gains.append(means[1] - means[0])
    run.targets.at_least("picked above random", statistics.mean(gains), 3, ONE_PLACE)


def all_labels(run: Run) -> None:
    header("corpus", "without vectors", "with")
    chinese = []
    for name in CORPORA:
        train, test = corpus(run.corpora / name)
        without, with_vectors = (accuracy(fit(train, **s), test) for s in ({}, run.vectors(train)))
        row(name, f"{without:.2f}", f"{with_vectors:.2f}")
        run.targets.at_least(f"{name}, all labels: gain", with_vectors - without, -0.3)
        chinese += [with_vectors - without] * Texts(train.texts).mostly_chinese()
    run.targets.at_least("the Chinese corpora's mean gain", statistics.mean(chinese), 0.5)


def time(run: Run) -> None:
    train, _, pool = run.few("chip_ctc")
    (alone, _), (both, _) = in_turn(
        [
            lambda: fenlei.train(train),
            lambda: fenlei.train(train, settings=run.vectors(train), unlabelled=pool),
        ],
        3,
    )
    run.targets.at_most("`train` with both, over labels alone", both / alone, 5)


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (linear, codebook, picking, time, distil, encoder, all_labels)
}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--only", choices=PARTS, action="append")
    options.add_argument("--chinese-vectors", default="auto", help="a folder, to spare a download")
    options.add_argument("--encoder", default="auto", help="for the part `encoder`")
    options.add_argument("--threads", type=int)
    arguments = options.parse_args()
    fenlei.set_threads(arguments.threads)
    run = Run(arguments.corpora, arguments.chinese_vectors, arguments.encoder, Targets())
    for name in arguments.only or PARTS:
        PARTS[name](run)
    run.targets.finish()


if __name__ == "__main__":
    main()
