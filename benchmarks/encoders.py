"""Test accuracy with pretrained encoders, beside the figure that each run should reach.

    python benchmarks/encoders.py [CORPORA] [--only banking77|thucnews] [--threads N]

CORPORA has a folder for each corpus, with train.jsonl.gz and test.jsonl.gz. The encoders are
downloaded on first use. Fine-tuning BERT takes 20 to 60 minutes of one core.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import fenlei


@dataclass(frozen=True)
class Run:
    model: str
    encoder: str
    target: float
    rows: int | None = None


RUNS = {
    "banking77": Run("auto", "sentence-transformers/all-MiniLM-L6-v2", 0.94),
    "thucnews": Run("bert", "google-bert/bert-base-chinese", 0.91, rows=10_000),
}


def measure(folder: Path, run: Run) -> tuple[int, float]:
    """How many training rows were drawn, and the accuracy on the whole test file."""
    train, test = (fenlei.read(folder / f"{part}.jsonl.gz") for part in ("train", "test"))
    rows = np.random.default_rng(0).permutation(len(train))[: run.rows]
    classifier = fenlei.Classifier(run.model, {"encoder": run.encoder})
    classifier.fit([train.texts[row] for row in rows], [train.labels[row] for row in rows])
    return len(rows), classifier.score(test.texts, test.labels)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", choices=RUNS)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    fenlei.set_threads(arguments.threads)
    print("| corpus | model | encoder | training rows | accuracy | target |")
    print("|---|---|---|---|---|---|")
    missed = False
    for corpus in [arguments.only] if arguments.only else RUNS:
        run = RUNS[corpus]
        rows, accuracy = measure(arguments.corpora / corpus, run)
        missed |= accuracy < run.target
        cells = corpus, run.model, run.encoder, f"{rows:,}", f"{accuracy:.2%}", f"{run.target:.1%}"
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
