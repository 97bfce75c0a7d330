"""fastText's own model files in fenlei, against the official 0.9.3: agreement and batch rate."""

import tempfile
from functools import partial
from pathlib import Path

import common
import fasttext
import numpy as np
import peers

import fenlei

# Each model's corpus, its settings beside the usual ones, and those of quantising it.
MODELS = {
    "softmax, word pairs": ("thucnews", {}, None),
    "quantised and pruned": ("thucnews", {"epoch": 3}, {"cutoff": 50_000, "qnorm": True}),
    "subwords, 100 dimensions": (
        "banking77",
        {"minn": 2, "maxn": 5, "dim": 100, "bucket": 500_000},
        None,
    ),
    "hierarchical softmax": ("banking77", {"loss": "hs", "epoch": 25}, None),
    "one-vs-all": ("cooking", {"loss": "ova", "dim": 50, "epoch": 15, "bucket": 200_000}, None),
}
TEXTS_COMPARED = 3000


def main() -> None:
    corpora, targets = common.parser(__doc__).parse_args().corpora, common.Targets()
    common.header("model", "corpus", "labels agree", "largest gap", "times fastText's rate")
    results = []
    for name, (corpus, settings, quantising) in MODELS.items():
        train, test = common.corpus(corpora / corpus)
        with tempfile.TemporaryDirectory() as folder:
            peer = peers.FastText(Path(folder), peers.split_for_fasttext(train.texts), train.labels)
            theirs = peer.fit(**peers.USUAL_FASTTEXT | {"thread": 2} | settings).model
            if quantising:
                theirs.quantize(**quantising)
            theirs.save_model(path := f"{folder}/model")
            ours, theirs = fenlei.load(path), fasttext.load_model(path)
        # Raw texts too, since they have the unknown words, capitals and signs.
        lines = peers.split_for_fasttext(test.texts + train.texts)[:40_000]
        texts = lines[: len(test)] + [" ".join(text.split()) for text in test.texts]
        found, tags = ours.predict_proba(texts), [f"__label__{each}" for each in ours.classes_]
        best = [tags.index(labels[0]) for labels in theirs.predict(texts)[0]]
        agree = np.mean(found.argmax(axis=1) == best)
        columns = {tag: at for at, tag in enumerate(tags)}
        gap = max(
            abs(own[columns[tag]] - share)
            for own, text in zip(
                found[-TEXTS_COMPARED:].tolist() + found[:TEXTS_COMPARED].tolist(),
                texts[-TEXTS_COMPARED:] + texts[:TEXTS_COMPARED],
                strict=True,
            )
            for share, tag in theirs.f.predict(text + "\n", 10, 0.0, "strict")
        )
        works = partial(ours.classify, lines), partial(theirs.predict, lines)
        (own, _), (others, _) = common.in_turn(works, 5)
        common.row(name, corpus, f"{agree:.2%}", f"{gap:.5f}", f"{others / own:.1f}")
        results.append((agree, gap, others / own))
    agreement, gaps, rates = zip(*results, strict=True)
    targets.at_least("least agreement", min(agreement), 0.999, "{:.4f}")
    targets.at_most("largest gap between probabilities", max(gaps), 0.001, "{:.5f}")
    targets.at_least("least rate of `classify`, times fastText's", min(rates), 2)
    targets.finish()


if __name__ == "__main__":
    main()
