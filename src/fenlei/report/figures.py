"""Numbers as people read them."""


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def percent(value: float, digits: int = 1) -> str:
    return f"{value:.{digits}%}"


def count(value: float) -> str:
    return f"{value:,.0f}"


def rough(value: float | None) -> str:
    """Two or three digits of a timing, which is never more exact than that."""
    if value is None:
        return "-"
    return count(float(f"{value:.3g}")) if value >= 10 else f"{value:.{2 if value >= 0.1 else 3}f}"


def size(size_in_bytes: int | None) -> str:
    if size_in_bytes is None:
        return "-"
    kilobytes = size_in_bytes / 1000
    return f"{kilobytes:.0f} kB" if kilobytes < 999.5 else f"{kilobytes / 1000:,.1f} MB"
