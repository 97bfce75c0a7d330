"""Giving labels their classes' present names, once all corrections are made."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from fenlei.data.dataset import Dataset
from fenlei.data.policy import Policy
from fenlei.text.normalise import normalise


def renamed(data: Dataset, policy: Policy, classes: Sequence[Any]) -> Dataset:
    """Each label that is another name for one of the classes becomes that class."""
    names = present_names(classes_in(data), policy, classes)
    if all(str(old) == str(new) for old, new in names.items()):
        return data
    if len({type(new) for new in names.values()}) > 1:  # A codebook's names are text.
        names = {old: str(new) for old, new in names.items()}
    labels: list[Any] = [
        list(dict.fromkeys(map(names.get, label))) if data.multilabel else names[label]
        for label in data.labels or ()
    ]
    return replace(data, labels=labels)


def present_names(labels: Sequence[Any], policy: Policy, classes: Sequence[Any]) -> dict[Any, Any]:
    spellings = policy.spellings(classes)
    return {label: spellings.get(normalise(policy.tidied(label)), label) for label in labels}


def present_classes(data: Dataset, policy: Policy, named: list[Any]) -> list[Any]:
    """The codebook's classes, and the data's that are not another name for one."""
    known = policy.spellings(named)
    own = (policy.tidied(label) for label in classes_in(data))
    return named + [label for label in dict.fromkeys(own) if normalise(label) not in known]


def classes_in(data: Dataset) -> list[Any]:
    labels = data.labels or []
    return list(dict.fromkeys(chain.from_iterable(labels) if data.multilabel else labels))
