"""Fast, honest text classification for Chinese and English."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fenlei.api import audit as audit
    from fenlei.api import compare as compare
    from fenlei.api import train as train
    from fenlei.api import trends as trends
    from fenlei.classifier import Classifier as Classifier
    from fenlei.classifier import load as load
    from fenlei.data.dataset import Dataset as Dataset
    from fenlei.messages import FenleiError as FenleiError
    from fenlei.reading.read import read as read
    from fenlei.runtime.threads import set_threads as set_threads
    from fenlei.workflows.calibrate import calibrate as calibrate
    from fenlei.workflows.discover import discover as discover
    from fenlei.workflows.evaluate import evaluate as evaluate
    from fenlei.workflows.label import label as label
    from fenlei.workflows.pick import pick as pick
    from fenlei.workflows.predict import send_on as send_on

__version__ = "0.2.0"

# Imported on first use, so that `import fenlei` loads nothing heavy.
_HOMES = {
    "Classifier": "classifier",
    "Dataset": "data.dataset",
    "FenleiError": "messages",
    "audit": "api",
    "calibrate": "workflows.calibrate",
    "compare": "api",
    "discover": "workflows.discover",
    "evaluate": "workflows.evaluate",
    "label": "workflows.label",
    "load": "classifier",
    "pick": "workflows.pick",
    "read": "reading.read",
    "send_on": "workflows.predict",
    "set_threads": "runtime.threads",
    "train": "api",
    "trends": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fenlei' has no attribute {name!r}")
    return getattr(import_module(f"fenlei.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
