"""Every model by name. A model's module is imported only when it is asked for."""

from dataclasses import dataclass
from importlib import import_module

from fenlei.messages import Message
from fenlei.messages.usage_errors import unknown
from fenlei.models.base import Model
from fenlei.runtime.checks import State
from fenlei.runtime.extras import has_extra, require_extra


@dataclass(frozen=True)
class Entry:
    home: str
    multilabel: bool = False
    neural: bool = False
    downloads: bool = False

    @property
    def installed(self) -> bool:
        return not self.neural or has_extra("neural")


def _network(home: str, downloads: bool = False) -> Entry:
    return Entry(f"neural.{home}", multilabel=True, neural=True, downloads=downloads)


MODELS = {
    "linear": Entry("linear:Linear", multilabel=True),
    "bayes": Entry("bayes:Bayes"),
    "knn": Entry("knn:Knn"),
    "tree": Entry("trees:Tree"),
    "forest": Entry("trees:Forest"),
    "fasttext": Entry("fasttext:FastText", multilabel=True),
    "mlp": _network("mlp:Mlp"),
    "textcnn": _network("textcnn:TextCnn"),
    "textrnn": _network("textrnn:TextRnn"),
    "textrcnn": _network("textrcnn:TextRcnn"),
    "dpcnn": _network("dpcnn:Dpcnn"),
    "embedding": _network("embedding:Embedding", downloads=True),
    "bert": _network("bert:Bert", downloads=True),
}
AUTO = "auto"
# Found in model files, but made only by `auto` or from a fastText file.
_STORED = MODELS | {
    "blend": Entry("blend:Blend"),
    "cross-fitted": Entry("self_training:SelfTrained", multilabel=True),
    "converted": Entry("converted.model:Converted"),
}


def model_type(name: str) -> type[Model]:
    if name not in MODELS:
        raise unknown(Message("model"), name, [AUTO, *MODELS])
    return _load(name, MODELS[name])


def is_converted(model: Model) -> bool:
    return model.name == "converted"


def needs_torch(model: Model) -> bool:
    return _STORED[model.name].neural


def takes_several_labels(model: Model) -> bool:
    return _STORED[model.name].multilabel


def save_model(model: Model) -> State:
    return {"name": model.name, **model.state()}


def restore_model(state: State, classes: int) -> Model:
    return _load(state["name"], _STORED[state["name"]]).restore(state, classes)


def _load(name: str, entry: Entry) -> type[Model]:
    if entry.neural:
        require_extra("neural", Message("The model `{name}`", name=name))
    module, attribute = entry.home.split(":")
    return getattr(import_module(f"fenlei.models.{module}"), attribute)
