"""`auto`'s candidates that know more than the labels: vectors, an encoder, unlabelled texts."""

from dataclasses import fields
from typing import Any

from fenlei.data.examples import Examples
from fenlei.messages import Message, few_labels, joined
from fenlei.models.base import Model
from fenlei.models.ngram_settings import NgramSettings
from fenlei.models.registry import model_type
from fenlei.models.self_training import FromNames, SelfTrained, Student, Topics
from fenlei.models.settings import Settings
from fenlei.search.candidate import Candidate, Fitted, Knows
from fenlei.search.settings import AutoSettings
from fenlei.text.language import language
from fenlei.text.texts import Texts

FEWEST_UNLABELLED = 100


def fewest_unlabelled(data: Examples) -> int:
    """With fewer texts than this, they add little to what the labelled ones say."""
    return max(FEWEST_UNLABELLED, len(data) // 2)


def borrowing(data: Examples, settings: AutoSettings) -> list[Candidate]:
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
    student, prior = (few_labels.DISTILLED, 6.0) if settings.distil else (few_labels.STUDENT, 2.0)
    guessing = [
        Candidate(few_labels.SELF_TRAINED, SelfTrained(features, teachers), 4.0, Knows.TEXTS),
        Candidate(student, Student(features, teachers), prior, Knows.TEXTS),
    ]
    topics = Candidate(few_labels.TOPICS, Topics(features), 2.0, Knows.TEXTS)
    return [*pretrained, *([] if data.targets.multilabel else guessing), topics]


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
    from fenlei.features.vectors.sources import DEFAULT_VECTORS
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
    from fenlei.models.neural.embedding import DEFAULT_ENCODERS, EncoderMeans, NameLikeness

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
