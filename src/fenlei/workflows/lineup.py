"""The trials of a comparison: each model with each mix of the varied settings that it has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product
from os import PathLike
from typing import Any

from fenlei.messages import FenleiError, Message, usage_errors
from fenlei.messages.usage_errors import unknown
from fenlei.models.registry import AUTO, MODELS
from fenlei.search.config import FitConfig, settings_type, weights_by_class, with_device
from fenlei.workflows.commands import setting_text
from fenlei.workflows.findings import Trial


@dataclass(frozen=True)
class Lineup:
    """`varied` has each varied setting's values by their short names, in the order given."""

    trials: dict[FitConfig, Trial]
    models: list[str]
    varied: dict[str, dict[str, Any]]


def line_up(
    models: str | Sequence[str] | None,
    settings: Mapping[str, Any] | None,
    vary: Mapping[str, Any] | None,
    seed: int = 0,
    metric: str = "accuracy",
    device: str | None = None,
    multilabel: bool = False,
) -> Lineup:
    """Every trial, checked before any runs. Settings that come to the same thing run once."""
    FitConfig.of(seed=seed, metric=metric)  # A mistake in these is no one model's.
    named = [models] if isinstance(models, str) else models
    names = list(dict.fromkeys(named or _usual_models(multilabel)))
    fixed = dict(settings or {})
    varied = {key: _by_short_name(key, values) for key, values in (vary or {}).items()}
    shared = ["calibrate", *["class_weights"] * bool(weights_by_class(fixed.get("class_weights")))]
    keys = {name: _keys_of(name) + shared for name in names}
    _check_keys(fixed, varied, keys)
    trials: dict[FitConfig, Trial] = {}
    for name in names:
        own = with_device(name, {k: v for k, v in fixed.items() if k in keys[name]}, device)
        crossed = [key for key in varied if key in keys[name]]
        for mix in product(*(varied[key] for key in crossed)):
            chosen = dict(zip(crossed, mix, strict=True))
            given = own | {key: varied[key][short] for key, short in chosen.items()}
            label = " ".join([name, *(f"{key}={short}" for key, short in chosen.items())])
            config = _config(name, given, seed, metric)
            trials.setdefault(config, Trial(label, name, given, chosen))
    return Lineup(trials, names, varied)


def _usual_models(multilabel: bool) -> list[str]:
    ready = {name: e for name, e in MODELS.items() if e.installed and not e.downloads}
    return [AUTO, *(name for name, entry in ready.items() if entry.multilabel or not multilabel)]


def _keys_of(model: str) -> list[str]:
    return [each.name for each in fields(settings_type(model))]


def _check_keys(
    fixed: Mapping[str, Any], varied: Mapping[str, Any], keys: Mapping[str, list[str]]
) -> None:
    known = sorted({key for own in keys.values() for key in own})
    for key in (*fixed, *varied):
        if key not in known:
            raise unknown(Message("setting (of {models})", models=list(keys)), key, known)
        if key in fixed and key in varied:
            raise usage_errors.SET_AND_VARIED(key=key)


def _by_short_name(key: str, values: Any) -> dict[str, Any]:
    if isinstance(values, str):
        values = [value.strip() for value in values.replace("，", ",").split(",")]
    values = list(values) if isinstance(values, Iterable) else [values]
    if not values or any(isinstance(value, str) and not value for value in values):
        raise usage_errors.EMPTY_VARY(key=key)
    named: dict[str, Any] = {}
    for number, value in enumerate(values, 1):
        plain = str(value) if isinstance(value, PathLike) else value
        short = setting_text(plain, shareable=True)
        named[short if named.get(short, plain) == plain else f"{short}#{number}"] = plain
    return named


def _config(model: str, settings: dict[str, Any], seed: int, metric: str) -> FitConfig:
    try:
        return FitConfig.of(model, settings, None, seed, metric)
    except FenleiError as error:
        raise usage_errors.FOR_MODEL(model=model, cause=error) from error
