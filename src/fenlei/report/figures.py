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


def whole_percents(shares: list[float]) -> list[str]:
    """Rounded so that they add up to 100%; a share of nothing is a dash."""
    exact = [100 * share / (sum(shares) or 1) for share in shares]
    rounded = list(map(int, exact))
    by_remainder = sorted(range(len(exact)), key=lambda at: rounded[at] - exact[at])
    for at in by_remainder[: round(sum(exact)) - sum(rounded)]:
        rounded[at] += 1
    return [f"{own}%" if share else "-" for own, share in zip(rounded, shares, strict=True)]
