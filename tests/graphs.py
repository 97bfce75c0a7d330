"""Running a file in ONNX Runtime, and texts that take every path through its graph."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from fenlei.runtime.imports import onnx_runtime

ODD_TEXTS = [
    *("", " \n\u200b", "球", "a", "球队", "😀", "👨‍👩‍👧 ❤️ 🇨🇳", "𠮷野家𠀀𠀁", "\ue415"),
    *(
        "這個球隊的教練聽說已經上漲",
        "ＦＯＯＴＢＡＬＬ　Ｔｅａｍ",
        "足\r\n球  比赛\t",
        "…℃ 10⁹ cafe\u0301",
    ),
    *(
        "电话13812345678，火锅",
        "mail a.b@example.com now",
        "订单 " + "1234567890" * 9,
        "2024-03-15",
    ),
    *("Η ομάδα κέρδισε", "เก่ง มาก", "pneumonoultramicroscopicsilicovolcanoconiosis x", "!!! ???"),
]


def session_of(model):
    """`model` is a path, or a file's bytes."""
    return onnx_runtime().InferenceSession(model)


def run(session, text):
    names = [each.name for each in session.get_outputs()]
    values = session.run(None, {"text": np.array([text], object)})
    return {name: value.ravel().tolist() for name, value in zip(names, values, strict=True)}


def in_node(code, given=""):
    """What a module prints, with the onnxruntime-web that `make test` put in this environment."""
    web = Path(sys.prefix, "web")
    if not (shutil.which("node") and web.is_dir()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("onnxruntime-web is not installed")
    with TemporaryDirectory(dir=web) as folder:  # Node looks for packages above the module.
        (script := Path(folder, "script.mjs")).write_text(code, "utf-8")
        command = ["node", "--liftoff-only", script]  # Optimising the runtime would take seconds.
        return subprocess.check_output(command, input=given, encoding="utf-8")


def mixed(texts, count=150):
    """The odd texts, and random pieces of them and of these, end to end."""
    rng = random.Random(0)

    def piece():
        text = rng.choice(rng.choice([texts, texts, texts, ODD_TEXTS]))
        return text[rng.randrange(len(text) + 1) * rng.choice([0, 1]) :][: rng.choice([3, 8, 99])]

    pieces = ("".join(piece() for _ in range(rng.randint(1, 3))) for _ in range(count))
    return [*ODD_TEXTS, *texts[:40], "，".join(texts), *pieces]


def check_alike(classifier, texts, answers):
    """`answers` are the graph's outputs for each text."""
    expected = zip(classifier.classify(texts), classifier.predict_proba(texts), strict=True)
    for text, given, (own, probabilities) in zip(texts, answers, expected, strict=True):
        label = own["predicted"]
        labels = label if isinstance(label, list) else ["" if label is None else label]
        assert given["label"] == list(map(str, labels)), text
        assert given["review"] == [own["review"]], text
        assert given["confidence"] == pytest.approx([own["confidence"]], abs=2e-5), text
        np.testing.assert_allclose(given["probabilities"], probabilities, atol=2e-5, err_msg=text)
