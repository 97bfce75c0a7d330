"""What a user asked to have fitted, checked once."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from fenlei.calibration.selective import Target
from fenlei.data.examples import Examples
from fenlei.messages import (
    Message,
    cascade_messages,
    export_errors,
    few_labels,
    model_errors,
    policy_errors,
    score_errors,
    usage_errors,
)
from fenlei.messages.usage_errors import unknown
from fenlei.models.base import Model
from fenlei.models.cascade import Cascade, TunedEncoder
from fenlei.models.registry import AUTO, CASCADE, CHOICES, check_model, model_type
from fenlei.models.settings import FLAG, Settings, integer, integers, read_value, show_value
from fenlei.runtime.imports import require_extra
from fenlei.search.settings import AutoSettings, CascadeSettings

METRICS = ("accuracy", "macro_f1")
_MOST_TO_CROSS_VALIDATE_FOR_RANKING = 10_000
_COUNTS = integers(1, 1_000_000, "20-18-21")


@dataclass(frozen=True)
class FitConfig:
    """`pinned` names the settings that the user gave, which tuning leaves alone. `effort` says
    how many `candidates` to try for a named model, and how many `at_once`. `later_candidates` has
    a count for each of the fits that score the model."""

    model: str
    settings: Settings
    pinned: frozenset[str]
    calibrate: bool
    budget: float | None
    seed: int
    metric: str
    class_weights: tuple[tuple[str, float], ...]
    max_size: float | None = None
    effort: tuple[tuple[str, int], ...] = ()
    target: Target | None = None
    tuned: TunedEncoder | None = field(default=None, compare=False)
    later_candidates: tuple[int, ...] = ()
    only_ranks: bool = False
    """The model is not kept and promises nothing, so a held-out fifth is evidence enough sooner."""

    @classmethod
    def of(
        cls,
        model: str = AUTO,
        settings: Mapping[str, Any] | None = None,
        budget: float | None = None,
        seed: int = 0,
        metric: str = "accuracy",
        max_size: float | None = None,
    ) -> "FitConfig":
        check_model(model)
        given = as_settings(settings)
        calibrate = read_value("calibrate", FLAG, given.pop("calibrate", True))
        later: list[int] = []
        if re.search(r"\d-\d", show_value(given.get("candidates"))):
            given["candidates"], *later = read_value("candidates", _COUNTS, given["candidates"])
        own = [
            key
            for key in ("candidates", "at_once")
            if key in given and model not in (AUTO, CASCADE)
        ]
        effort = tuple((key, read_value(key, integer(1), given.pop(key))) for key in own)
        weights = weights_by_class(given.get("class_weights"))
        if weights:
            del given["class_weights"]
        if metric not in METRICS:
            raise unknown(Message("metric"), metric, METRICS)
        if budget is not None and not _is_positive(budget):
            raise usage_errors.BAD_BUDGET(budget=budget)
        if max_size is not None and not _is_positive(max_size):
            raise usage_errors.BAD_MAX_SIZE(size=max_size)
        if not (isinstance(seed, Integral) and 0 <= seed < 2**31):
            raise usage_errors.BAD_SEED(limit=2**31 - 1, seed=seed)
        if model == CASCADE and (budget or max_size):
            raise cascade_messages.NO_LIMITS()
        for_graph = read_value("onnx", FLAG, given.get("onnx") or False)
        if for_graph:
            _check_graph_carries(model, given)
        parsed = settings_type(model).parse(given, model)
        if model == CASCADE:
            require_extra("neural", Message("The model `{name}`", name=model))
        return cls(
            model,
            parsed,
            frozenset([*given, "tokens"] if for_graph else given),
            calibrate,
            budget,
            int(seed),
            metric,
            tuple(weights.items()),
            max_size,
            effort,
            later_candidates=tuple(later),
        )

    @property
    def searches(self) -> bool:
        """Whether it has a budget, or repeats a run that had one."""
        return bool(self.budget or self.effort or self.candidates_in_fit(0))

    def candidates_in_fit(self, number: int) -> int | None:
        """As the user gave them. The saved model's fit is number 0."""
        if 0 < number <= len(self.later_candidates):
            return self.later_candidates[number - 1]
        return dict(self.effort).get("candidates") or getattr(self.settings, "candidates", None)

    def most_to_cross_validate(self, usual: int) -> int:
        return min(usual, _MOST_TO_CROSS_VALIDATE_FOR_RANKING) if self.only_ranks else usual

    @property
    def for_graph(self) -> bool:
        """Whether the model must be one that an ONNX file can carry."""
        return getattr(self.settings, "onnx", False)

    def repeating(self, effort: Mapping[str, Any]) -> "FitConfig":
        """The search that took this `Fitted.effort`, with no look at the clock."""
        if isinstance(self.settings, AutoSettings):
            return replace(self, budget=None, settings=replace(self.settings, **effort))
        return replace(self, budget=None, effort=tuple(effort.items()))

    def without_search(self) -> "FitConfig":
        settings = self.settings
        if isinstance(settings, AutoSettings):
            settings = replace(settings, candidates=None)
        return replace(self, settings=settings, budget=None, effort=())

    def reusing(self, model: Model) -> "FitConfig":
        """With the encoder that was tuned for this model, for a fit that has all that it saw."""
        return replace(self, tuned=model.tuned) if isinstance(model, Cascade) else self

    def weighted(self, data: Examples) -> Examples:
        """Class weights count in fitting alone. A row with several classes takes their largest."""
        if not self.class_weights:
            return data
        factors, (rows, numbers) = self._class_factors(data), data.targets.pairs()
        weighted, largest = data.take(np.arange(len(data))), np.zeros(len(data))
        np.maximum.at(largest, rows, factors[numbers])
        weighted.weights *= np.where(largest > 0, largest, 1)
        weighted.weights /= np.sort(weighted.weights).mean()
        return weighted

    def _class_factors(self, data: Examples) -> np.ndarray:
        factors = np.ones(len(data.classes))
        for name, weight in self.class_weights:
            label = data.policy.tree.class_named(name, data.classes, "class_weights")
            factors[data.classes.index(label)] = weight
        return factors

    def check_suits(self, data: Examples) -> None:
        self._check_groups(data)
        if self.class_weights:
            self._class_factors(data)
        if len(data.classes) < 2:
            only = usage_errors.ONE_CLASS(label=data.classes[0]) if data.classes else None
            raise only or usage_errors.NO_LABELLED_ROW()
        if self.for_graph:
            self._check_graph_suits(data)
        if not len(data) and self.model != AUTO:
            raise few_labels.LABELS_NEEDED(model=self.model)
        if data.targets.multilabel and not CHOICES[self.model].multilabel:
            able = [name for name, entry in CHOICES.items() if entry.multilabel]
            raise model_errors.SINGLE_LABEL_ONLY(model=self.model, able=able)

    def _check_graph_suits(self, data: Examples) -> None:
        if data.policy.ignore:
            raise export_errors.NOT_CARRIED(what=export_errors.PATTERNS())
        if not len(data):
            raise export_errors.NEEDS_LABELS()
        tokens = getattr(self.settings, "tokens", None)
        if tokens in ("word", "both") and data.texts.mostly_chinese():
            raise export_errors.NOT_CARRIED(what=export_errors.WORDS(tokens=tokens))

    def _check_groups(self, data: Examples) -> None:
        """A feature must occur in `min_df` groups, and one more must be left to hold out."""
        if data.groups is None or (count := len(np.unique(data.groups))) >= data.distinct_texts:
            return
        fewest = min(getattr(self.settings, "min_df", 1), 2)
        rows, numbers = data.targets.pairs()
        found = np.unique(np.stack([numbers, data.groups[rows]]), axis=1)[0]
        if count <= fewest:
            raise score_errors.TOO_FEW_GROUPS(fewest=fewest + 2)
        if len(rows) and (np.bincount(found)[numbers] < 2).mean() > 0.5:
            raise score_errors.GROUPS_ARE_CLASSES()


def _check_graph_carries(model: str, given: Mapping[str, Any]) -> None:
    able = [AUTO, "linear", "bayes"]
    if model not in able:
        raise export_errors.MODEL_NOT_CARRIED(model=model, able=able)
    changed = settings_type(model).parse(given, model).changed()
    for key in ("stopwords", "dictionary", "vectors", "encoder"):
        if key in changed:
            raise export_errors.NOT_CARRIED(what=export_errors.SETTING(key=key))
    require_extra("onnx", export_errors.ONNX_FILE())


def as_settings(given: Any, name: str = "settings") -> dict[str, Any]:
    if not (given is None or isinstance(given, Mapping)):
        raise usage_errors.NOT_A_MAPPING(name=name, value=given)
    return dict(given or {})


def _is_positive(number: Any) -> bool:
    return isinstance(number, Real) and 0 < float(number) < float("inf")


def weights_by_class(given: Any) -> dict[str, float]:
    """From a mapping or `a:5,b:2`. A word, such as `balanced`, is a model's own setting."""
    if isinstance(given, Mapping):
        pairs = [(str(label), weight) for label, weight in given.items()]
    elif isinstance(given, str) and re.search("[:：=]", given):
        pairs = re.findall(r"\s*(.+?)\s*[:：=]([^:：=,，]*)(?:[,，]|$)", given)
    else:
        return {}
    with suppress(TypeError, ValueError):
        weights = {label: float(weight) for label, weight in pairs}
        if weights and all(0 < weight < np.inf for weight in weights.values()):
            return weights
    raise policy_errors.BAD_CLASS_WEIGHTS(weights=str(given))


def settings_type(model: str) -> type[Settings]:
    own: dict[str, type[Settings]] = {AUTO: AutoSettings, CASCADE: CascadeSettings}
    return own.get(model) or model_type(model).settings_type


def with_device(model: str, settings: Mapping[str, Any], device: str | None) -> dict[str, Any]:
    """The settings, with the device among them if this model can use one."""
    usable = device and any(each.name == "device" for each in fields(settings_type(model)))
    return {**settings, "device": device} if usable else dict(settings)
