"""Fast, honest text classification for Chinese and English."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `import fenlei` loads nothing heavy.
_HOMES = {
    "Classifier": "classifier",
    "Dataset": "data.dataset",
    "FenleiError": "errors",
    "audit": "workflows.audit",
    "compare": "workflows.compare",
    "evaluate": "workflows.evaluate",
    "load": "classifier",
    "read": "data.read",
    "set_threads": "runtime.threads",
    "train": "workflows.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fenlei' has no attribute {name!r}")
    return getattr(import_module(f"fenlei.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
