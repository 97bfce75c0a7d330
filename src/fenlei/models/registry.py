"""Every model by name. A model's module is imported only when it is asked for."""

from dataclasses import dataclass
from importlib import import_module

from fenlei.messages.usage_errors import unknown
from fenlei.models.base import Model
from fenlei.runtime.checks import State
from fenlei.runtime.extras import has_extra, require_extra


@dataclass(frozen=True)
class Entry:
    home: str
    summary: str
    multilabel: bool = False
    neural: bool = False
    downloads: bool = False

    @property
    def installed(self) -> bool:
        return not self.neural or has_extra("neural")


def _network(home: str, summary: str, downloads: bool = False) -> Entry:
    return Entry(f"neural.{home}", summary, multilabel=True, neural=True, downloads=downloads)


MODELS = {
    "linear": Entry("linear:Linear", "one weight for each feature and class", multilabel=True),
    "bayes": Entry("bayes:Bayes", "naive Bayes"),
    "knn": Entry("knn:Knn", "cosine nearest neighbours"),
    "tree": Entry("trees:Tree", "one decision tree"),
    "forest": Entry("trees:Forest", "a random forest"),
    "fasttext": Entry("fasttext:FastText", "mean n-gram embedding into a softmax", multilabel=True),
    "mlp": _network("mlp:Mlp", "dense layers over a bag of words"),
    "textcnn": _network("textcnn:TextCnn", "convolutions over token embeddings"),
    "textrnn": _network("textrnn:TextRnn", "a bidirectional LSTM"),
    "textrcnn": _network("textrcnn:TextRcnn", "LSTM states and embeddings, max-pooled"),
    "dpcnn": _network("dpcnn:Dpcnn", "a deep pyramid of convolutions"),
    "embedding": _network("embedding:Embedding", "a frozen encoder under a linear head", True),
    "bert": _network("bert:Bert", "a pretrained encoder, fine-tuned whole", True),
}
AUTO = "auto"
# Found in model files, but made only by `auto`.
_BLEND = {"blend": Entry("blend:Blend", "a weighted sum of models")}


def model_type(name: str) -> type[Model]:
    if name not in MODELS:
        raise unknown("model", name, [AUTO, *MODELS])
    return _load(name, MODELS[name])


def save_model(model: Model) -> State:
    return {"name": model.name, **model.state()}


def restore_model(state: State, classes: int) -> Model:
    return _load(state["name"], (MODELS | _BLEND)[state["name"]]).restore(state, classes)


def _load(name: str, entry: Entry) -> type[Model]:
    if entry.neural:
        require_extra("neural", f"The model `{name}`")
    module, attribute = entry.home.split(":")
    return getattr(import_module(f"fenlei.models.{module}"), attribute)
