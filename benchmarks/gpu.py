"""Every network on a CUDA GPU, beside a plain bfloat16 loop with large batches.

    python benchmarks/gpu.py [CORPORA] [--only MODEL...] [--rows N]

`bert` runs beside transformers' own classifier. Each other network runs beside itself in a bare
loop. Both sides start from raw headlines of thucnews.
"""

import copy
from typing import Any

import numpy as np
import torch
from common import Targets, corpus, header, hit_rate, in_turn, parser, row, timed
from plain_bert import PlainBert

import fenlei
from fenlei.data.examples import Examples
from fenlei.models.neural.trainer import Part, Trainer
from fenlei.text.texts import Texts

NETWORKS = ["mlp", "textcnn", "textrnn", "textrcnn", "dpcnn", "bert", "embedding"]
TRAINING_BATCH, PREDICTING_BATCH, TEXTS_COMPARED = 256, 1024, 300


def bare_scores(network: Any, inputs: Any, rows: np.ndarray) -> torch.Tensor:
    with torch.autocast("cuda", torch.bfloat16):
        return network(*(torch.from_numpy(each).cuda() for each in inputs.batch(rows)))


def bare_epoch(model: Any, data: Examples) -> None:
    network, inputs = copy.deepcopy(model.network).train(), model.inputs(Texts(data.texts.raw))
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    targets = torch.from_numpy(data.targets.values).long()
    for rows in np.array_split(
        np.random.default_rng(0).permutation(len(data)), len(data) // TRAINING_BATCH
    ):
        scores = bare_scores(network, inputs, rows)
        torch.nn.functional.cross_entropy(scores, targets[rows].cuda()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimiser.step()
        optimiser.zero_grad()
    torch.cuda.synchronize()


def bare_predict(model: Any, texts: list[str]) -> None:
    inputs = model.inputs(Texts(texts))
    batches = np.array_split(np.argsort(inputs.sizes), len(texts) // PREDICTING_BATCH)
    with torch.no_grad():
        torch.cat([bare_scores(model.network, inputs, rows).argmax(1) for rows in batches]).cpu()


def own_epoch(model: Any, data: Examples, plan: Any) -> None:
    part = Part.of(model.inputs(Texts(data.texts.raw)), data)
    Trainer(model.network, plan, part, 0).run("", None, epochs=1)


def main() -> None:
    made = parser(__doc__)
    made.add_argument("--only", nargs="+", choices=NETWORKS, default=NETWORKS)
    made.add_argument("--rows", type=int, default=30_000)
    given = made.parse_args()
    train, test = corpus(given.corpora / "thucnews")
    train = train.take(np.random.default_rng(0).permutation(len(train))[: given.rows].tolist())
    data, texts, targets = Examples.of(train), test.texts * 3, Targets()
    header(
        "model", "accuracy", "fit, s", "epoch, s", "plain", "texts a second", "plain", "from CPU"
    )
    for name in given.only:
        seconds, fitted = timed(lambda: fenlei.Classifier(name).fit(train.texts, train.labels))  # noqa: B023
        cells = compare(name, fitted, train, data, texts, targets, test)
        row(name, cells[0], f"{seconds:.0f}", *cells[1:])
    targets.finish()


def compare(
    name: str,
    fitted: Any,
    train: Any,
    data: Examples,
    texts: list[str],
    targets: Targets,
    test: Any,
) -> list[str]:
    model, accuracy = fitted.predictor.model, hit_rate(fitted.predict(test.texts), test.labels)
    on_gpu = fitted.predict_proba(texts[:TEXTS_COMPARED])
    model.use_device("cpu")
    gap = np.abs(fitted.predict_proba(texts[:TEXTS_COMPARED]) - on_gpu).max()
    model.use_device("cuda")
    if name in ("bert", "embedding"):
        peer = PlainBert(train.texts, train.labels)
        peer.epochs, model.pretrained = 1, model.encoder
        plain = lambda: peer.predict(texts, PREDICTING_BATCH), lambda: peer.fit(TRAINING_BATCH)
    else:
        plain = lambda: bare_predict(model, texts), lambda: bare_epoch(model, data)
    (own, _), (theirs, _) = in_turn([lambda: fitted.predict(texts), plain[0]], 3)
    targets.at_most(f"{name}: predicting time over the plain loop's", own / theirs, 1)
    rates, epochs = [f"{len(texts) / each:,.0f}" for each in (own, theirs)], ["", ""]
    if name != "embedding":
        plan = model._plan(data)
        (own, _), (theirs, _) = in_turn([lambda: own_epoch(model, data, plan), plain[1]], 3)
        targets.at_most(f"{name}: an epoch over the plain loop's", own / theirs, 1)
        epochs = [f"{each:.2f}" for each in (own, theirs)]
    return [f"{accuracy:.2%}", *epochs, *rates, f"{gap:.4f}"]


if __name__ == "__main__":
    main()
