"""The candidates that `auto` tries: a fixed plan for the data's size, then ever wider ones."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from fenlei.data.examples import Examples
from fenlei.messages import Message, few_labels, joined
from fenlei.models.base import Model
from fenlei.models.cascade import DEFAULT_ENCODERS
from fenlei.models.linear import Centroids, ClassNames
from fenlei.models.ngrams import LONG_TEXT, GraphSettings, NgramSettings, ReducibleSettings
from fenlei.models.registry import model_type, takes_several_labels
from fenlei.models.self_training import FromNames, SelfTrained, Student, Topics
from fenlei.models.settings import Settings, show_value
from fenlei.search.folds import Candidate, Fitted, Knows
from fenlei.search.settings import AutoSettings
from fenlei.text.texts import Texts, language

SMALL_DATA = 2000
# With more labels, an SVM is good enough to help label the pool, and richer features pay.
_MOST_FOR_PLAIN_POOL_FEATURES = 1000
_MOST_DOCUMENT_CHARACTERS = 1_000_000  # Beyond this, forests and L1 are slow and seldom win.

FEWEST_UNLABELLED = 100


def planned(data: Examples, settings: AutoSettings) -> list[Candidate]:
    """The default candidates, the most useful first."""
    rich = _rich_features(data, settings)
    plan = [_candidate(Message("SVM, rare classes weighted"), "linear", rich, class_weights="root")]
    plan += semi_supervised_candidates(data, settings)
    if _is_small(data):
        plan += _for_small_data(data, settings)
    plan += [
        _candidate(
            Message("SVM, class contrast"), "linear", rich, emphasis="contrast", strength=0.8
        ),
        _candidate(
            Message("SVM, specific features"), "linear", rich, emphasis="specific", strength=0.8
        ),
        _candidate(Message("naive Bayes"), "bayes", rich, 0.15, smoothing=0.02),
        _candidate(
            Message("SVM, common features"), "linear", rich, 0.5, emphasis="common", focus=1
        ),
        _candidate(Message("SVM, second feature kind"), "linear", rich, 0.5, focus=2),
        _candidate(Message("class centroids"), Centroids, rich, 0.15),
        _candidate(Message("class names"), ClassNames, rich, 0.15),
    ]
    if settings.onnx:
        plan = [each for each in plan if isinstance(each.model.settings, GraphSettings)]
    return [
        each for each in plan if takes_several_labels(each.model) or not data.targets.multilabel
    ]


def wider(data: Examples, settings: AutoSettings, seed: int) -> Iterator[Candidate]:
    """Endless further candidates, in an order that depends only on the seed."""
    random = np.random.default_rng(seed)
    given, rich = _given(settings), _rich_features(data, settings)

    def pick(*options: Any) -> Any:
        return options[random.integers(len(options))]

    if not settings.onnx:
        yield _candidate("fasttext", "fasttext", given, 0.3)
    while True:
        features = pick(rich, {**rich, "ngrams": pick("1-2", "1-3", "2-4"), **given})
        if features is not rich:
            features |= {"weighting": pick("tfidf", "tfidf", "binary"), **given}
        own = {
            "strength": float(f"{10 ** random.uniform(-0.8, 0.7):.2g}"),
            "emphasis": pick("none", "common", "specific", "contrast"),
            "class_weights": pick("none", "root"),
            "focus": pick(0, 0, 1, 2),
            "penalty": pick("l2", "l2", "l1") if _is_small(data) else "l2",
        }
        changed = {key: value for key, value in features.items() if rich.get(key) != value} | own
        label = " ".join(f"{key}={show_value(value)}" for key, value in changed.items())
        yield _candidate(f"linear {label}", "linear", features, 0.5, **own)


def _is_small(data: Examples) -> bool:
    return len(data) <= SMALL_DATA and data.texts.codes.lengths.sum() <= _MOST_DOCUMENT_CHARACTERS


def _given(settings: AutoSettings) -> dict[str, Any]:
    """The user's feature settings, which hold for every candidate."""
    shared = {each.name for each in fields(ReducibleSettings) + fields(GraphSettings)}
    return {key: value for key, value in settings.changed().items() if key in shared}


def _rich_features(data: Examples, settings: AutoSettings) -> dict[str, Any]:
    """The features that the linear candidates share, so that they fold into one matrix."""
    chinese, length = data.texts.mostly_chinese(), data.texts.mean_length()
    if length > LONG_TEXT:  # A document's title and first lines say most.
        own = {"tokens": "char" if chinese else "word", "edges": 0, "lead": 100 if chinese else 250}
    else:
        own = {"tokens": "both", "edges": 2 if chinese else 3, "lead": 0 if chinese else 24}
    return own | _given(settings)


def _for_small_data(data: Examples, settings: AutoSettings) -> list[Candidate]:
    """With few rows, a class often hangs on whether one phrase is there at all."""
    lengths = {"ngrams": "1-3"} if data.texts.mostly_chinese() else {}
    present = {**lengths, "weighting": "binary", "edges": 0, **_given(settings)}
    forest = _candidate(Message("random forest"), "forest", present, trees=100)
    return [
        _candidate(
            Message("L1 SVM, binary features"), "linear", present, 2.0, penalty="l1", strength=0.6
        ),
        _candidate(
            Message("SVM, binary features"), "linear", present, emphasis="contrast", strength=5
        ),
        *([] if settings.useful_features else [forest]),  # Fewer features make no smaller trees.
    ]


def _candidate(
    label: str, kind: str | type[Model], shared: dict[str, Any], prior: float = 1.0, **own: Any
) -> Candidate:
    made = model_type(kind) if isinstance(kind, str) else kind
    known = {each.name for each in fields(made.settings_type)}
    settings = {key: value for key, value in shared.items() if key in known} | own
    if settings.get("pca"):  # These weigh n-grams, which components are not.
        settings |= {"emphasis": None, "focus": None} if "focus" in known else {}
    return Candidate(label, made(made.settings_type.parse(settings, made.name)), prior)


# `auto`'s candidates that know more than the labels: vectors, an encoder, unlabelled texts.


def fewest_unlabelled(data: Examples) -> int:
    """With fewer texts than this, they add little to what the labelled ones say."""
    return max(FEWEST_UNLABELLED, len(data) // 2)


def semi_supervised_candidates(data: Examples, settings: AutoSettings) -> list[Candidate]:
    """The most useful come first."""
    has_pool = len(data.pool) >= fewest_unlabelled(data)
    if settings.distil and data.targets.multilabel:
        raise few_labels.DISTIL_MULTILABEL()
    if settings.distil and not has_pool:
        raise few_labels.DISTIL_NEEDS_TEXTS(needed=fewest_unlabelled(data), found=len(data.pool))
    vectors, encoders = _vectors(data, settings), _encoders(data, settings)
    pretrained = vectors if settings.distil else encoders + vectors
    if not has_pool:
        return pretrained
    features = _own(NgramSettings, settings)
    teachers = [each.model for each in vectors[:1] + (encoders[:1] if settings.distil else [])]
    if len(data) > _MOST_FOR_PLAIN_POOL_FEATURES and not settings.distil:
        rich = _rich_features(data, settings)
        features = replace(features, tokens=rich["tokens"], edges=rich["edges"])
        teachers += [each.model for each in vectors[1:2]]
        teachers.append(_candidate("", "linear", rich, emphasis="contrast", strength=0.8).model)
    student, prior = (few_labels.DISTILLED, 6.0) if settings.distil else (few_labels.STUDENT, 2.0)
    self_trained = [
        Candidate(few_labels.SELF_TRAINED, SelfTrained(features, teachers), 4.0, Knows.TEXTS),
        Candidate(student, Student(features, teachers), prior, Knows.TEXTS),
    ]
    topics = Candidate(few_labels.TOPICS, Topics(features), 2.0, Knows.TEXTS)
    return [*pretrained, *([] if data.targets.multilabel else self_trained), topics]


def fit_without_labels(data: Examples, settings: AutoSettings, seed: int) -> Fitted:
    """Self-training, started by the classes' names and by whatever knows their words."""
    if len(data.pool) < 2:
        raise few_labels.NO_TEXTS_FOR_CODEBOOK()
    teachers = [
        each.model for each in _vectors(data, settings)[-1:] + _encoders(data, settings)[-1:]
    ]
    model = FromNames(_own(NgramSettings, settings), teachers)
    if not (teachers or model.matrices(data)[-1].nnz):
        raise few_labels.NAMES_UNSEEN()
    model.fit(data, seed)
    return Fitted(model, None, settings.changed())


def _vectors(data: Examples, settings: AutoSettings) -> list[Candidate]:
    if settings.vectors == "off":
        return []
    from fenlei.features.vectors import DEFAULT_VECTORS
    from fenlei.models.word_vectors import VectorMeans, VectorModel, VectorNames, VectorSettings

    texts, name = _typical(data), settings.vectors
    name = DEFAULT_VECTORS[language(texts)] if name == "auto" else name
    own = _own(VectorSettings, settings, vectors=name, chinese=texts.mostly_chinese())
    return [
        Candidate(few_labels.WORD_VECTORS, VectorModel(own).checked(data), 3.0, Knows.LANGUAGE),
        Candidate(few_labels.VECTOR_MEANS, VectorMeans(own), 3.0, Knows.LANGUAGE),
        Candidate(few_labels.VECTOR_NAMES, VectorNames(own), 0.5, Knows.LANGUAGE),
    ]


def _encoders(data: Examples, settings: AutoSettings) -> list[Candidate]:
    if settings.encoder == "off":
        return []
    frozen: type[Model] = model_type("embedding")
    from fenlei.models.neural.embedding import EncoderMeans, NameLikeness

    names = [settings.encoder]
    if settings.encoder == "auto":
        spoken = language(_typical(data))
        # Chinese BERT knows subjects, and the sentence encoder opinions and English class names.
        kinds = [spoken, "other"] if spoken == "chinese" and not settings.distil else [spoken]
        names = [DEFAULT_ENCODERS[kind] for kind in kinds]
    heads = (
        (Message("frozen encoder"), frozen, 4.0),
        (few_labels.ENCODER_MEANS, EncoderMeans, 4.0),
        (few_labels.NAME_LIKENESS, NameLikeness, 2.0),
    )
    return [
        Candidate(
            joined([label, name.rpartition("/")[2]], ": ") if len(names) > 1 else label,
            head(
                frozen.settings_type.parse({"encoder": name, "device": settings.device}, head.name)
            ),
            prior / len(names) ** 0.5,
            Knows.LANGUAGE,
        )
        for name in names
        for label, head, prior in heads
    ]


def _typical(data: Examples) -> Texts:
    return max(data, data.pool, key=len).texts


def _own(kind: type[Settings], settings: AutoSettings, **more: Any) -> Any:
    """Those of the user's settings that a model of this kind has."""
    return kind(**{each.name: getattr(settings, each.name, None) for each in fields(kind)} | more)
