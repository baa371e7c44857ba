"""Phrases and number formats that several reports share."""

from collections.abc import Sequence


def count_of(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some_of(names: Sequence[str], total: int | None = None, shown: int = 5) -> str:
    """`a, b, c, d, e, and 7 more`, where `total` is how many there are if `names` is only the first few."""
    more = (len(names) if total is None else total) - shown
    return ", ".join(names[:shown]) + (f", and {more} more" if more > 0 else "")


def number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.2f}".removesuffix(".00")


def signed_percent(before: float, after: float) -> str:
    """`+1.25%`. A change too small for two decimals keeps its sign, and a rise from zero is `from 0`."""
    if before == after:
        return "0%"
    if before == 0:
        return "from 0"
    percent = 100 * (after - before) / abs(before)
    return f"{percent:+.2f}%" if abs(percent) >= 0.005 else f"{'+' if percent > 0 else '-'}<0.01%"
