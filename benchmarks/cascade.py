"""`--model cascade` beside `auto`, and beside BERT-base fine-tuned on the same rows.

    python benchmarks/cascade.py [CORPORA] [--only NAME...] [--kept FOLDER] [--threads N]

Each run takes many minutes on a CPU, so its figures and its model are kept in FOLDER and it is not
run again. Delete a file there to repeat that run. `cost-` runs are for a CPU alone.
"""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import Targets, corpus, header, hit_rate, parser, row

import fenlei

FULL = ["waimai", "chip_ctc", "thucnews", "banking77", "trec50"]
BESIDE_BERT = ["thucnews", "banking77"]
FEW = {"few-thucnews": 84, "few-eprstmt": 84, "llm-thucnews": 89, "llm-banking77": 86}
MOST_ROWS, STEPS_TIMED, TEXTS_TIMED = 10_000, 20, 400


def drawn(folder: Path) -> tuple[fenlei.Dataset, fenlei.Dataset]:
    train, test = corpus(folder)
    return train.take(np.random.default_rng(0).permutation(len(train))[:MOST_ROWS].tolist()), test


def trained(data: Any, test: fenlei.Dataset, path: Path, **more: Any) -> dict[str, float]:
    started = time.process_time()
    training = fenlei.train(data, "cascade", **more)
    seconds = time.process_time() - started
    training.classifier.save(path)
    answers = fenlei.load(path).classify(test.texts)
    auto = fenlei.train(data, **more).classifier
    return {
        "auto": 100 * hit_rate(auto.predict(test.texts), test.labels),
        "cascade": 100 * hit_rate([each["predicted"] for each in answers], test.labels),
        "reported": 100 * training.scores.get("accuracy", np.nan),
        "sent on": 100 * np.mean([each["answered_by"] == "encoder" for each in answers]),
        "MB": path.stat().st_size / 1e6,
        "seconds": seconds,
    }


def with_few_labels(folder: Path, path: Path, from_llm: bool) -> dict[str, float]:
    train, test = corpus(folder)
    texts = fenlei.read(folder / "unlabelled.jsonl.gz", labelled=False).texts
    if not from_llm:
        return trained(train, test, path, unlabelled=texts)
    said, unseen = fenlei.read(folder / "llm-answers.jsonl.gz"), set(test.texts)
    said = said.take([at for at, text in enumerate(said.texts) if text not in unseen])
    others = sorted(set(texts) - set(said.texts))
    return trained(None, test, path, unlabelled=others, machine_labelled=(said.texts, said.labels))


def bert_accuracy(folder: Path) -> dict[str, float]:
    from plain_bert import PlainBert

    train, test = drawn(folder)
    peer = PlainBert(train.texts, train.labels)
    peer.fit()
    return {"BERT": 100 * hit_rate(peer.predict(test.texts), test.labels)}


def cost(folder: Path, path: Path) -> dict[str, float]:
    """In CPU seconds. BERT's training time is worked out from its first steps."""
    import torch
    from plain_bert import PlainBert

    from fenlei.runtime.threads import thread_count

    torch.set_num_threads(thread_count())
    train, test = drawn(folder)
    texts = np.random.default_rng(0).permutation(test.texts).tolist()
    peer, own = PlainBert(train.texts, train.labels), fenlei.load(path)

    def rate(predict: Any, count: int) -> float:
        predict(texts[-32:])
        started = time.process_time()
        predict(texts[:count])
        return len(texts[:count]) / (time.process_time() - started)

    return {
        "texts a second": rate(own.classify, 10 * TEXTS_TIMED),
        "BERT's texts a second": rate(peer.predict, TEXTS_TIMED),
        "BERT's seconds": peer.fit(steps=STEPS_TIMED, clock=time.process_time),
    }


def measure(name: str, corpora: Path, kept: Path) -> dict[str, float]:
    kind, _, which = name.rpartition("-")
    if kind == "bert":
        return bert_accuracy(corpora / which)
    if kind == "cost":
        return cost(corpora / which, kept / f"{which}.fenlei")
    if kind:
        return with_few_labels(
            corpora / "few-labels" / which, kept / f"{name}.fenlei", kind == "llm"
        )
    return trained(*drawn(corpora / name), kept / f"{name}.fenlei")


def check(runs: dict[str, dict[str, float]]) -> None:
    targets = Targets()
    gains = [runs[name]["cascade"] - runs[name]["auto"] for name in FULL if name in runs]
    if gains:
        targets.at_least(f"mean points over auto, on {len(gains)} corpora", np.mean(gains), 2.5)
        targets.at_least("least points over auto", min(gains), 0)
    for name in (name for name in FULL if name in runs):
        own, bert, costs = (runs.get(kind + name, {}) for kind in ("", "bert-", "cost-"))
        targets.at_most(f"{name}: MB", own["MB"], 70)
        if bert and name in BESIDE_BERT:
            targets.at_least(f"{name}: points over BERT", own["cascade"] - bert["BERT"], -0.5)
        if costs:
            speed = costs["texts a second"] / costs["BERT's texts a second"]
            targets.at_least(f"{name}: speed over BERT's", speed, 20)
            share = own["seconds"] / costs["BERT's seconds"]
            targets.at_most(f"{name}: training time over BERT's", share, 0.6)
    for name in FEW.keys() & runs.keys():
        targets.at_least(f"{name}: accuracy", runs[name]["cascade"], FEW[name])
    targets.finish()


def main() -> None:
    names = [*FULL, *FEW, *(f"{kind}-{name}" for kind in ("bert", "cost") for name in FULL)]
    made = parser(__doc__)
    made.add_argument("--only", nargs="+", choices=names, default=names)
    made.add_argument("--kept", type=Path, default=Path("build/cascade"))
    made.add_argument("--threads", type=int)
    given = made.parse_args()
    fenlei.set_threads(given.threads)
    given.kept.mkdir(parents=True, exist_ok=True)
    runs = {}
    header("run", "figures")
    for name in given.only:
        if not (file := given.kept / f"{name}.json").exists():
            file.write_text(json.dumps(measure(name, given.corpora, given.kept)))
        runs[name] = json.loads(file.read_text())
        row(name, ", ".join(f"{key} {value:,.2f}" for key, value in runs[name].items()))
    check(runs)


if __name__ == "__main__":
    main()
