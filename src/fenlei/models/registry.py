"""Every model by name. A model's module is imported only when it is asked for."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from importlib import import_module

from fenlei.messages import Message, usage_errors
from fenlei.models.base import Model
from fenlei.runtime.checks import State
from fenlei.runtime.imports import has_extra, require_extra


class Cost(Enum):
    """How costly a family is to run. All but the light ones use every thread themselves."""

    LIGHT = auto()
    ENCODER = auto()
    """A frozen pretrained encoder: slow to score, but each text is encoded once for all folds."""
    NETWORK = auto()
    """Slow to score and to fit, so it is fitted once, with a validation part of its own."""


@dataclass(frozen=True)
class Entry:
    """`extra` names the optional dependencies that the family needs. One that `tunes_once` holds a
    part of the rows out of its slow stage, so a score on that part need not run the stage again."""

    home: str
    multilabel: bool = False
    cost: Cost = Cost.LIGHT
    extra: str | None = None
    downloads: bool = False
    tunes_once: bool = False

    @property
    def installed(self) -> bool:
        return not self.extra or has_extra(self.extra)


def _network(home: str, cost: Cost = Cost.NETWORK, downloads: bool = False) -> Entry:
    return Entry(f"neural.{home}", True, cost, "neural", downloads)


MODELS = {
    "linear": Entry("linear:Linear", multilabel=True),
    "bayes": Entry("linear:Bayes"),
    "knn": Entry("knn:Knn"),
    "tree": Entry("trees:Tree"),
    "forest": Entry("trees:Forest"),
    "fasttext": Entry("fasttext:FastText", multilabel=True),
    "mlp": _network("mlp:Mlp"),
    "textcnn": _network("convolutional:TextCnn"),
    "textrnn": _network("recurrent:TextRnn"),
    "textrcnn": _network("recurrent:TextRcnn"),
    "dpcnn": _network("convolutional:Dpcnn"),
    "embedding": _network("embedding:Embedding", Cost.ENCODER, downloads=True),
    "bert": _network("bert:Bert", downloads=True),
}
AUTO, CASCADE = "auto", "cascade"
CHOICES = {
    AUTO: Entry("", multilabel=True),
    CASCADE: Entry("", True, Cost.NETWORK, "neural", downloads=True, tunes_once=True),
} | MODELS
"""What `--model` takes. The first two are ways to put other models together."""
# Found in model files, but made only by those two or from a fastText file.
_STORED = MODELS | {
    "blend": Entry("blend:Blend"),
    "cascade": Entry("cascade:Cascade"),
    "quantised": Entry("quantised:Quantised", True, Cost.NETWORK, "onnx"),
    "remapped": Entry("blend:Remapped"),
    "cross-fitted": Entry("self_training:SelfTrained", multilabel=True),
    "converted": Entry("converted.model:Converted"),
}


_TEXTBOOK_NAMES = {
    "linear": ("svm", "svc", "linearsvc", "lr", "logistic", "logisticregression"),
    "bayes": ("nb", "mnb", "multinomialnb"),
    "forest": ("rf",),
    "tree": ("dt",),
    "textcnn": ("cnn",),
    "textrnn": ("rnn", "lstm", "bilstm"),
}


def check_model(name: object) -> str:
    if not isinstance(name, str):
        raise usage_errors.MODEL_NOT_A_NAME(kind=type(name).__name__)
    if name not in CHOICES:
        plain = re.sub("[-_ ]", "", name.lower())
        meant = next((own for own, others in _TEXTBOOK_NAMES.items() if plain in others), plain)
        raise usage_errors.unknown(Message("model"), name, CHOICES, meant)
    return name


def model_type(name: str) -> type[Model]:
    check_model(name)
    return _load(name, MODELS[name])


def is_converted(model: Model) -> bool:
    return model.name == "converted"


def cost_of(model: Model | type[Model]) -> Cost:
    return _STORED[model.name].cost


def takes_several_labels(model: Model) -> bool:
    return _STORED[model.name].multilabel


def save_model(model: Model) -> State:
    return {"name": model.name, **model.state()}


def restore_model(state: State, classes: int) -> Model:
    return _load(state["name"], _STORED[state["name"]]).restore(state, classes)


def _load(name: str, entry: Entry) -> type[Model]:
    if entry.extra:
        known_as = name if name in CHOICES else CASCADE
        require_extra(entry.extra, Message("The model `{name}`", name=known_as))
    module, attribute = entry.home.split(":")
    return getattr(import_module(f"fenlei.models.{module}"), attribute)
