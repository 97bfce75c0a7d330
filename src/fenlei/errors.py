"""The one error that means "the input needs mending", and helpers to word it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

_EXTRAS = {
    "neural": ("torch", "transformers"),
    "serve": ("fastapi", "uvicorn"),
    "cluster": ("distributed",),
}


class FenleiError(ValueError):
    """A user's mistake. The message gives the cause and the fix; the command line exits 2."""


def unknown(kind: str, value: str, choices: Iterable[str]) -> FenleiError:
    """The error for a name that is not among its choices."""
    names = list(choices)
    close = get_close_matches(value, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return FenleiError(f"Unknown {kind} {value!r}.{hint} Choose from: {', '.join(names)}.")


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: str, needed_by: str) -> None:
    if not has_extra(extra):
        raise FenleiError(
            f"{needed_by} needs the `{extra}` extra (fenlei[{extra}]). "
            f'In your copy of the fenlei repository, run: pip install ".[{extra}]"'
        )
