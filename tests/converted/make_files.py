"""Train tiny models with the fasttext package, and keep its answers beside them."""

import json
import random
import tempfile
from pathlib import Path

import fasttext

FILES = Path(__file__).parent / "files"
# With fewer than ten threads, the package leaves part of its matrix unset.
USUAL = {"dim": 6, "epoch": 20, "lr": 0.5, "bucket": 500, "thread": 12, "verbose": 0}
# Each model's count of classes, its settings, and those of quantising it.
RECIPES = {
    "softmax.bin": (3, {"wordNgrams": 3}, None),
    "subwords.bin": (9, {"minn": 1, "maxn": 4}, None),
    "hs.bin": (9, {"loss": "hs", "wordNgrams": 2}, None),
    "ova.bin": (4, {"loss": "ova"}, None),
    "ns.bin": (4, {"loss": "ns", "neg": 2}, None),
    "one-label.bin": (1, {}, None),
    "one-label-hs.bin": (1, {"loss": "hs"}, None),
    "one-label-ova.bin": (1, {"loss": "ova"}, None),
    "pruned.ftz": (3, {"wordNgrams": 2, "minn": 2, "maxn": 3}, {"cutoff": 300, "dsub": 4}),
    "hs.ftz": (9, {"loss": "hs", "wordNgrams": 2}, {"qnorm": True}),
    "outputs.ftz": (260, {"wordNgrams": 2}, {"qnorm": True, "qout": True}),
}
ODD = [
    "未知 unseen",
    "Ｗ1 W1 w1",
    "w1\tw2\x0bw3\0w4",
    "w1\u3000w2\xa0w3",
    "__label__0 __label__x w2",
]
ODD += ["w1 </s> w2 w2 w2", "é 😀 13812345678", "w3 " * 900]


def rows(count, classes, seed):
    rng = random.Random(seed)
    numbers = [row % classes if row % 3 else rng.randrange(classes) for row in range(count)]
    words = (
        [f"w{n}", f"类{n}别", *rng.sample(["the", "A", "的", "w0", "w1", "w2"], 3)] for n in numbers
    )
    return [" ".join(rng.sample(own, 4)) for own in words], numbers


def make(name):
    classes, settings, quantising = RECIPES[name]
    with tempfile.TemporaryDirectory() as folder:
        lines = (f"__label__{n} {text}\n" for text, n in zip(*rows(900, classes, 0), strict=True))
        (path := Path(folder) / "train.txt").write_text("".join(lines), "utf-8")
        model = fasttext.train_supervised(str(path), **USUAL | settings)
    if quantising:
        model.quantize(**quantising)
    model.save_model(str(FILES / name))
    texts = rows(20, classes, 1)[0] + ODD
    model = fasttext.load_model(str(FILES / name))
    answers = [
        [
            text,
            best[0],
            {label: round(p, 5) for p, label in model.f.predict(text + "\n", 4, 0, "strict")},
        ]
        for text, best in zip(texts, model.predict(texts)[0], strict=True)
    ]
    (FILES / f"{name}.json").write_text(json.dumps(answers, ensure_ascii=False), "utf-8")


if __name__ == "__main__":
    for name in RECIPES:
        make(name)
