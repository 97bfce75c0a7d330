"""Dependencies that are optional, or that load on first use so that predicting need not wait."""

import os
import sys
import threading
from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from fenlei.messages import usage_errors
from fenlei.runtime.clock import once_a_process

Sparse = Any
"""A SciPy sparse array, by rows unless said otherwise."""

# Their modules import each other in circles, and two threads that enter the circle at different
# places can each meet a half-made module.
_importing = threading.RLock()

_EXTRAS = {
    "onnx": ("onnx", "onnxruntime", "tokenizers"),
    "neural": ("torch", "transformers"),
    "serve": ("fastapi", "prometheus_client", "uvicorn"),
    "cluster": ("cryptography", "distributed"),
    "llm": ("openai",),
}


def late(module: str) -> Any:
    with nullcontext() if module in sys.modules else once_a_process(), _importing:
        return import_module(module)


def onnx_runtime() -> Any:
    """Its official builds send telemetry, unless they are told not to before they load."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = late("onnxruntime")
    runtime.disable_telemetry_events()
    return runtime


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: str, needed_by: str) -> None:
    if not has_extra(extra):
        raise usage_errors.NEEDS_EXTRA(needed_by=needed_by, extra=extra)
