"""`auto`'s candidates that know more than the labels: vectors, an encoder, unlabelled texts."""

from dataclasses import fields
from typing import Any

from fenlei.data.examples import Examples
from fenlei.messages import Message, few_labels
from fenlei.models.base import Model
from fenlei.models.ngram_settings import NgramSettings
from fenlei.models.registry import model_type
from fenlei.models.self_training import SelfTrained, Student, Topics
from fenlei.models.settings import Settings
from fenlei.search.candidate import Candidate
from fenlei.search.settings import AutoSettings
from fenlei.text.language import language
from fenlei.text.texts import Texts

FEWEST_UNLABELLED = 100


def uses_pool(data: Examples) -> bool:
    """Whether there are enough unlabelled texts to add to what the labelled ones say."""
    return len(data.pool) >= max(FEWEST_UNLABELLED, len(data) / 2)


def borrowing(data: Examples, settings: AutoSettings) -> list[Candidate]:
    """The most useful come first."""
    if settings.distil:
        _check_distilling(data, settings)
    vectors, encoders = _vectors(data, settings), _encoders(data, settings)
    plan = [] if settings.distil else list(encoders)
    if uses_pool(data):
        features = _own(NgramSettings, settings)
        teachers = [each.model for each in vectors[:1] + encoders[: settings.distil]]
        if not data.targets.multilabel:
            student = few_labels.DISTILLED if settings.distil else few_labels.STUDENT
            plan += [
                Candidate(few_labels.SELF_TRAINED, SelfTrained(features, teachers), 4.0),
                Candidate(student, Student(features, teachers), 6.0 if settings.distil else 2.0),
            ]
        plan.append(Candidate(few_labels.TOPICS, Topics(features), 2.0))
    for candidate in (plan := plan + vectors):
        candidate.borrows = True
    return plan


def without_labels(data: Examples, settings: AutoSettings) -> Candidate:
    """The classes' names start the guessing, with whatever knows their words."""
    teachers = [each.model for each in _vectors(data, settings)[1:] + _encoders(data, settings)[1:]]
    return Candidate(few_labels.SELF_TRAINED, SelfTrained(_own(NgramSettings, settings), teachers))


def _vectors(data: Examples, settings: AutoSettings) -> list[Candidate]:
    if settings.vectors == "off":
        return []
    from fenlei.features.vectors.sources import DEFAULT_VECTORS
    from fenlei.models.word_vectors import VectorModel, VectorNames, VectorSettings

    texts, name = _typical(data), settings.vectors
    name = DEFAULT_VECTORS[language(texts)] if name == "auto" else name
    own = _own(VectorSettings, settings, vectors=name, chinese=texts.mostly_chinese())
    return [
        Candidate(few_labels.WORD_VECTORS, VectorModel(own).checked(data), 3.0),
        Candidate(few_labels.VECTOR_NAMES, VectorNames(own), 0.5),
    ]


def _encoders(data: Examples, settings: AutoSettings) -> list[Candidate]:
    if settings.encoder == "off":
        return []
    frozen: type[Model] = model_type("embedding")
    from fenlei.models.neural.embedding import DEFAULT_ENCODERS, NameLikeness

    name = settings.encoder
    name = DEFAULT_ENCODERS[language(_typical(data))] if name == "auto" else name
    own: Any = frozen.settings_type.parse({"encoder": name, "device": settings.device}, frozen.name)
    return [
        Candidate(Message("frozen encoder"), frozen(own), 6.0),
        Candidate(few_labels.NAME_LIKENESS, NameLikeness(own), 2.0),
    ]


def _check_distilling(data: Examples, settings: AutoSettings) -> None:
    if data.targets.multilabel:
        raise few_labels.DISTIL_MULTILABEL()
    if not uses_pool(data):
        needed = max(FEWEST_UNLABELLED, (len(data) + 1) // 2)
        raise few_labels.DISTIL_NEEDS_TEXTS(needed=needed, found=len(data.pool))


def _typical(data: Examples) -> Texts:
    return max(data, data.pool, key=len).texts


def _own(kind: type[Settings], settings: AutoSettings, **more: Any) -> Any:
    """Those of the user's settings that a model of this kind has."""
    return kind(**{each.name: getattr(settings, each.name, None) for each in fields(kind)} | more)
