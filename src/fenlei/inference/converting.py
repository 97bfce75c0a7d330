"""A predictor from a fastText file. It has no evidence yet, so it promises nothing."""

import os

import numpy as np

from fenlei.calibration.scaling import Sigmoids, Softmax
from fenlei.features.out_of_distribution import OutOfDistribution
from fenlei.inference.decisions import Decisions
from fenlei.inference.model_file import refusing_damage
from fenlei.inference.predictor import About, Predictor
from fenlei.models.converted.file import LABEL_PREFIX, read_fasttext_model
from fenlei.models.converted.model import Converted
from fenlei.runtime.checks import require

_KNOWS_ANY_WORDING = OutOfDistribution(np.empty(0, np.uint32), -1.0, -1.0)


def predictor_of(path: str | os.PathLike[str]) -> Predictor:
    with refusing_damage(path):
        file = read_fasttext_model(path)
        names = (label.decode(errors="backslashreplace") for label in file.labels)
        classes = [name.removeprefix(LABEL_PREFIX) or name for name in names]
        require(len(set(classes)) == len(classes), "the classes are not distinct")
        model, sizes = Converted.of(file), file.label_counts
    about = About(sizes, 0, sum(sizes), [0.0] * len(sizes), 0)
    calibration = Sigmoids() if model.is_multilabel else Softmax()
    decisions = Decisions.restore(None, classes)
    made = classes, model, calibration, False, None, _KNOWS_ANY_WORDING, about, None, decisions
    return Predictor(*made, masks_identifiers=False)
