"""A workflow takes models and data as objects, or as the files that hold them."""

import os
from typing import Any

from fenlei.classifier import Classifier, load
from fenlei.data.dataset import Dataset

ModelSource = Classifier | str | os.PathLike[str]


def as_classifier(model: ModelSource) -> Classifier:
    return model if isinstance(model, Classifier) else load(model)


def as_dataset(data: Any, **reading: Any) -> Dataset:
    if isinstance(data, Dataset):
        return data
    from fenlei.reading.read import read

    return read(data, **reading)
