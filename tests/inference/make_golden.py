"""Write golden files for a new format version. Those of a released version are never rewritten."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

sys.path.insert(0, str(Path(__file__).parent.parent))

import made_up
import samples
from tiny_encoder import (
    build_tiny_encoder,
    knowing_encoder,
    sentence_model,
    told_by_rare_characters,
)

import fenlei
from fenlei.inference.model_file import FORMAT_VERSION
from fenlei.models.blend import Blend

TEXTS = [
    "今天足球比赛",
    "听说ＡＢＣ股票\n上涨",
    "我们一起火锅",
    "大家可能",
    "hello",
    "",
    "足球 13812345678",
    "聽說銀行債券上漲",
    *made_up.rows(2, 1)[0],
]
POOLING = {"pooling_mode_cls_token": True}
RECIPES = {
    "linear": {"tokens": "both", "lead": 4, "stopwords": ["我们"], "dictionary": ["足球比赛"]},
    "bayes": {"weighting": "counts"},
    "knn": {"pca": 4},
    "forest": {"trees": 5},
    "fasttext": {"loss": "hs", "dim": 8, "subwords": "2-3"},
    "mlp": {"layers": "8-8"},
    "textcnn": {"dim": 8, "filters": 4},
    "textrnn": {"dim": 8, "hidden": 4},
    "textrcnn": {"dim": 8, "hidden": 4},
    "dpcnn": {"dim": 8, "filters": 4},
}


def write(name, classifier, ending=".fenlei"):
    path = Path(__file__).parent / "golden" / f"v{FORMAT_VERSION}-{name}{ending}"
    if not path.exists():
        classifier.save(path)
        rows = [{"text": t, **r} for t, r in zip(TEXTS, classifier.classify(TEXTS), strict=True)]
        path.with_suffix(".json").write_text(json.dumps(rows, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        han = "".join(sorted(set("".join(samples.unrelated(100)))))
        tiny = {"encoder": str(build_tiny_encoder(Path(folder) / "tiny", han))}
        dense = sentence_model(tiny["encoder"], Path(folder) / "dense", POOLING, ["Dense"])
        write("dense", fenlei.Classifier("embedding", {"encoder": dense}).fit(*samples.noisy(60)))
        fitted = {
            name: fenlei.Classifier(name, settings).fit(*samples.noisy(60, wrong=0.2))
            for name, settings in (RECIPES | {"embedding": tiny, "bert": tiny}).items()
        }
        knowing = {"encoder": knowing_encoder(Path(folder) / "knowing"), "epochs": 1}
        write("cascade", fenlei.Classifier("cascade", knowing).fit(*told_by_rare_characters(540)))
    for name, classifier in fitted.items():
        write(name, classifier)
    members = [fitted[name].predictor.model for name in ("bayes", "forest")]
    state = fitted["bayes"].state()
    state["model"] = {"name": "blend", **Blend(members, np.array([0.1, 1]), np.ones(3)).state()}
    policy = {
        "codebook": pl.DataFrame(
            {
                "class": [*samples.TOPICS],
                "parent": ["生活", "生活", "经济"],
                "formerly": ["运动", None, None],
                "承办部门": ["体育局", "市场监管局", "金融办"],
            }
        ),
        "ignore": "ＡＢＣ",
        "rules": [{"contains": "hello", "class": "美食"}, {"contains": "火锅"}],
        "catch": {"财经": 0.9},
    }
    write("policy", fenlei.Classifier("linear").fit(*samples.noisy(300, wrong=0.2), **policy))
    unlabelled = samples.separable(300, 1)[0]
    write("unlabelled", fenlei.Classifier().fit(*samples.noisy(30), unlabelled=unlabelled))
    with tempfile.TemporaryDirectory() as folder:
        vectors = made_up.write_text(Path(folder) / "vectors.txt", *made_up.vectors())
        write(
            "vectors", fenlei.Classifier(settings={"vectors": str(vectors)}).fit(*made_up.rows(30))
        )
    pool = made_up.rows(300)[0]
    write(
        "no-labels", fenlei.Classifier().fit([], [], unlabelled=pool, codebook=made_up.codebook())
    )
    write("cross-fitted", fenlei.Classifier().fit(*made_up.rows(18), unlabelled=pool))
    texts, labels = made_up.rows(300, 1)
    swapped = [{"east": "north", "north": "east"}.get(label, label) for label in labels]
    write(
        "remapped",
        fenlei.Classifier("linear").fit(*made_up.rows(45), machine_labelled=(texts, swapped)),
    )
    words = [word for own in made_up.words() for word in own]
    topics = {f"c{n}": words[8 * n : 8 * n + 8] for n in range(20)}
    write("profiles", fenlei.Classifier("linear").fit(*samples.separable(400, 0, topics)))
    write("found-words", fenlei.Classifier("linear", {"tokens": "both"}).fit(*samples.noisy(60)))
    write("multilabel", fenlei.Classifier("linear").fit(*samples.multilabel()))
    carried = {key: own for key, own in policy.items() if key != "ignore"}
    graph = fenlei.Classifier("linear", {"onnx": True})
    write("graph", graph.fit(*samples.noisy(300, wrong=0.2), **carried), ".onnx")
    write("blend", fenlei.Classifier.restore(state))
