"""Bringing a model's file within `--max-size`."""

from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.features.out_of_distribution import MOST_TERMS
from fenlei.inference.model_file import to_bytes
from fenlei.inference.predictor import Predictor
from fenlei.messages import model_errors
from fenlei.models.blend import members_of
from fenlei.models.ngrams import NgramSettings
from fenlei.models.registry import Cost, cost_of
from fenlei.runtime.checks import State
from fenlei.search.config import FitConfig
from fenlei.search.folds import Fitted

_BYTES_ADDED_LATER = 2000  # The scores and the names of columns.
_GRAPH_BYTES_A_FEATURE = 11  # For its key and its number, in a table of the graph's own.
_SHARE_FOR_TERMS, _SHARE_FOR_PROFILES = 0.08, 0.1
_FEWEST_FEATURES = 50


def shrunk(config: FitConfig, made: Predictor, fitted: Fitted, is_last: bool) -> FitConfig | None:
    """The config with as many features as should meet its limit; None if the model meets it."""
    limit, state = 1e6 * (config.max_size or np.inf), made.state() | {"settings": fitted.settings}
    size = _size(config, made, state) + _BYTES_ADDED_LATER
    if size <= limit:
        return None
    model_size = len(to_bytes(state["model"]))
    model_size += config.for_graph * _GRAPH_BYTES_A_FEATURE * made.model.describe().features
    features = getattr(config.settings, "useful_features", None) or made.model.describe().features
    features = int(0.98 * features * (1 - (size - limit) / model_size))
    can_shrink = isinstance(config.settings, NgramSettings) and not is_last
    if not can_shrink or features < _FEWEST_FEATURES or _holds_encoder(made):
        raise model_errors.TOO_LARGE_FOR_LIMIT(size=size / 1e6, limit=config.max_size)
    fewer: dict[str, Any] = {"useful_features": features}
    return replace(config, settings=replace(config.settings, **fewer))


def most_terms(config: FitConfig) -> int:
    """How many known terms the model may keep."""
    if not config.max_size:
        return MOST_TERMS
    each = 4 + config.for_graph * 2 * _GRAPH_BYTES_A_FEATURE
    return min(MOST_TERMS, 1 + int(_SHARE_FOR_TERMS * 1e6 * config.max_size / each))


def has_room_for_profiles(config: FitConfig, classes: int) -> bool:
    return not config.max_size or 2 * classes**2 <= _SHARE_FOR_PROFILES * 1e6 * config.max_size


def _size(config: FitConfig, made: Predictor, state: State) -> int:
    if not config.for_graph:
        return len(to_bytes(state))
    from fenlei.export import file

    return len(file.to_bytes(made, state))


def _holds_encoder(predictor: Predictor) -> bool:
    return any(cost_of(member) is Cost.ENCODER for member in members_of(predictor.model))
