"""The optional dependencies."""

from importlib.util import find_spec

from fenlei.messages import usage_errors

_EXTRAS = {
    "neural": ("torch", "transformers"),
    "serve": ("fastapi", "prometheus_client", "uvicorn"),
    "cluster": ("distributed",),
}


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: str, needed_by: str) -> None:
    if not has_extra(extra):
        raise usage_errors.NEEDS_EXTRA(needed_by=needed_by, extra=extra)
