"""The ONNX file beside `auto`: its accuracy, and its time for one text in ONNX Runtime."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import accuracy
import common
import numpy as np

import fenlei
from fenlei.models.ngrams import LONG_TEXT
from fenlei.runtime.imports import onnx_runtime

HEADLINES = "thucnews"
ROUNDS, TEXTS_TIMED = 5, 1000


def feeds(texts: list[str]) -> list[dict[str, np.ndarray]]:
    return [{"text": np.array([text], object)} for text in texts]


def likeliest(classifier: fenlei.Classifier, probabilities: np.ndarray) -> list[Any]:
    return list(classifier.classes_[probabilities.argmax(axis=1)])


def microseconds(session: Any, texts: list[str]) -> float:
    """The mean over the texts of each one's quickest call, in a few rounds through all of them."""
    given = feeds(texts[:: 1 + len(texts) // TEXTS_TIMED])
    rounds = [
        [common.timed(partial(session.run, None, each))[0] for each in given] for _ in range(ROUNDS)
    ]
    return 1e6 * np.min(rounds, axis=0).mean()


def measure(folder: Path, path: Path, targets: common.Targets) -> None:
    parts, usual, graphs, differing = accuracy.parts_of(folder), [], [], 0
    for train, test in parts:
        auto = fenlei.Classifier().fit(train.texts, train.labels)
        usual.append(likeliest(auto, auto.predict_proba(test.texts)))
        fenlei.Classifier(settings={"onnx": True}).fit(train.texts, train.labels).save(path)
        session, saved = onnx_runtime().InferenceSession(path), fenlei.load(path)
        answers = [session.run(None, each) for each in feeds(test.texts)]
        graphs.append(likeliest(saved, np.concatenate([each[3] for each in answers])))
        for (label, confidence, review, _), own in zip(
            answers, saved.classify(test.texts), strict=True
        ):
            is_alike = (
                np.array_equal(label, np.ravel(own["predicted"])) and review[0] == own["review"]
            )
            differing += not (is_alike and abs(confidence[0] - own["confidence"]) < 1e-4)
    before, after = accuracy.pooled(parts, usual), accuracy.pooled(parts, graphs)
    length, each = np.mean(list(map(len, test.texts))), microseconds(session, test.texts)
    size = f"{path.stat().st_size / 1e6:.1f}"
    common.row(
        folder.name,
        f"{length:.0f}",
        f"{before:.2f}",
        f"{after:.2f}",
        differing,
        f"{each:.0f}",
        size,
    )
    if length <= LONG_TEXT:
        targets.at_most(f"{folder.name}: points below `auto`", before - after, 1)
    if folder.name == HEADLINES:
        targets.at_most("µs a headline", each, 100, "{:.0f}")


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--only", action="append", help="a corpus; repeatable")
    given, targets = parser.parse_args(), common.Targets()
    common.header(
        "corpus", "characters", "`auto`", "ONNX", "answers unlike fenlei's", "µs a text", "file MB"
    )
    with tempfile.TemporaryDirectory() as temporary:
        for folder in accuracy.folders(given.corpora, given.only):
            measure(folder, Path(temporary, "model.onnx"), targets)
    targets.finish()


if __name__ == "__main__":
    main()
