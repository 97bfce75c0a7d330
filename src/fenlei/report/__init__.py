"""Summary data, through templates, into one HTML file."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "save_report":
        raise AttributeError(f"module 'fenlei.report' has no attribute {name!r}")
    from fenlei.report.page import save_report  # Matplotlib is slow to load.

    return save_report
