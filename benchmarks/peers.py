"""The rivals, set up as an expert would: fastText 0.9.3 and scikit-learn pipelines."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

_TOKEN = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|\S")
USUAL_FASTTEXT = {"wordNgrams": 2, "dim": 32, "lr": 0.5, "epoch": 10}


def is_chinese(texts: Sequence[str]) -> bool:
    return np.mean([bool(re.search("[\u4e00-\u9fff]", text)) for text in texts[:500]]) > 0.5


def jieba_words(text: str) -> list[str]:
    import jieba

    jieba.setLogLevel(logging.ERROR)
    return jieba.lcut(text)


def split_for_fasttext(texts: Sequence[str]) -> list[str]:
    """Lower case, with Chinese in characters and signs set apart."""
    return [" ".join(_TOKEN.findall(text.lower())) for text in texts]


class FastText:
    """Takes texts that are already split."""

    def __init__(self, folder: Path, lines: Sequence[str], labels: Sequence[Any]) -> None:
        lists = [label if isinstance(label, list) else [label] for label in labels]
        self.classes = sorted({label for row in lists for label in row})
        tags = {label: f"__label__{number}" for number, label in enumerate(self.classes)}
        tagged = [
            f"{' '.join(map(tags.get, row))} {line}\n"
            for row, line in zip(lists, lines, strict=True)
        ]
        # fastText reads its file in order, so a sorted one would handicap it.
        tagged = [tagged[at] for at in np.random.default_rng(0).permutation(len(tagged))]
        self.folder, cut = folder, len(tagged) // 5
        for name, part in (("all", tagged), ("fit", tagged[cut:]), ("valid", tagged[:cut])):
            (folder / name).write_text("".join(part), encoding="utf-8")

    def fit(self, part: str = "all", **settings: Any) -> "FastText":
        import fasttext

        self.model = fasttext.train_supervised(str(self.folder / part), verbose=0, **settings)
        return self

    def autotune(self, seconds: int) -> "FastText":
        valid = str(self.folder / "valid")
        self.fit("fit", autotuneValidationFile=valid, autotuneDuration=seconds, thread=2)
        found = self.model.f.getArgs()
        names = ("dim", "epoch", "lr", "wordNgrams", "minn", "maxn", "bucket")
        return self.fit(thread=2, **{name: getattr(found, name) for name in names})

    def predict(self, lines: list[str]) -> list[Any]:
        tags = self.model.predict(lines)[0]
        return [self.classes[int(row[0].removeprefix("__label__"))] for row in tags]


class Pipeline:
    """Sublinear TF-IDF into a linear SVM. `features` is "both", "words" or "characters"."""

    def __init__(self, features: str) -> None:
        self.features = features

    def fit(self, texts: Sequence[str], labels: Sequence[Any]) -> "Pipeline":
        chinese = is_chinese(texts)
        cutting = {"tokenizer": jieba_words, "token_pattern": None} if chinese else {}
        inside = {"analyzer": "char", "ngram_range": (1, 3)}
        kinds = {
            "words": [cutting | {"ngram_range": (1, 1)}],
            "characters": [{"analyzer": "char", "ngram_range": (1, 2)}],
            "both": [
                cutting | {"ngram_range": (1, 2)},
                inside if chinese else {"analyzer": "char_wb", "ngram_range": (2, 5)},
            ],
        }[self.features]
        features = make_union(*(TfidfVectorizer(sublinear_tf=True, **kind) for kind in kinds))
        learner, self.several = LinearSVC(), None
        if isinstance(labels[0], list):
            self.several = MultiLabelBinarizer()
            learner, labels = OneVsRestClassifier(learner), self.several.fit_transform(labels)
        self.pipeline = make_pipeline(features, learner).fit(texts, labels)
        return self

    def predict(self, texts: Sequence[str]) -> Any:
        if self.several is None:
            return self.pipeline.predict(texts)
        return self.several.classes_[self.pipeline.decision_function(texts).argmax(axis=1)]
