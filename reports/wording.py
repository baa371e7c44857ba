"""Formats the phrases and numbers that several reports share."""

from collections.abc import Collection, Iterator, Sequence


def count_of(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some_of(names: Sequence[str], total: int | None = None, shown: int = 5) -> str:
    """Lists names as `a, b, c, d, e, and 7 more`. `total` is their number if `names` holds only the first few."""
    more = (len(names) if total is None else total) - shown
    return ", ".join(names[:shown]) + (f", and {more} more" if more > 0 else "")


def tail_of(name: str, length: int) -> str:
    """Shortens a long path to its end, which says the most."""
    return name if len(name) <= length else f"...{name[-length:]}"


def number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.2f}".removesuffix(".00")


def signed_percent(before: float, after: float) -> str:
    """Formats a change as `+1.25%`. One too small for two decimals keeps its sign, and a rise from zero is `from 0`."""
    if before == 0:
        return "from 0" if after else "0%"
    return signed_fraction((after - before) / abs(before))


def signed_fraction(fraction: float) -> str:
    if abs(fraction) >= 0.00005:
        return f"{fraction:+.2%}"
    return f"{'+' if fraction > 0 else '-'}<0.01%" if fraction else "0%"


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = (), widest: int = 1000) -> Iterator[str]:
    """Yields a table as aligned text.

    `right` numbers the right-aligned columns. A cell wider than `widest` overflows.
    """
    widths = [min(max(map(len, column)), widest) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (f"{cell:{'>' if column in right else '<'}{widths[column]}}" for column, cell in enumerate(row))
        yield "  ".join(cells).rstrip()
