"""SciPy and scikit-learn, loaded on first use so that predicting need not wait for them."""

import threading
from importlib import import_module
from typing import Any

Sparse = Any
"""A SciPy sparse array, by rows unless said otherwise."""

# Their modules import each other in circles, and two threads that enter the circle at different
# places can each meet a half-made module.
_importing = threading.RLock()


def late(module: str) -> Any:
    with _importing:
        return import_module(module)
