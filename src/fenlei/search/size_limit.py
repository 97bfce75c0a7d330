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
from fenlei.search.config import FitConfig
from fenlei.search.folds import Fitted

_BYTES_ADDED_LATER = 2000  # The scores and the names of columns.
_SHARE_FOR_TERMS = 0.08
_FEWEST_FEATURES = 50


def shrunk(config: FitConfig, made: Predictor, fitted: Fitted, is_last: bool) -> FitConfig | None:
    """The config with as many features as should meet its limit; None if the model meets it."""
    limit, state = 1e6 * (config.max_size or np.inf), made.state() | {"settings": fitted.settings}
    size = len(to_bytes(state)) + _BYTES_ADDED_LATER
    if size <= limit:
        return None
    model_size = len(to_bytes(state["model"]))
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
    return min(MOST_TERMS, 1 + int(_SHARE_FOR_TERMS * 1e6 * config.max_size / 4))


def _holds_encoder(predictor: Predictor) -> bool:
    return any(cost_of(member) is Cost.ENCODER for member in members_of(predictor.model))
