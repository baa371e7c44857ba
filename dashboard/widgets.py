"""The components that assets/widgets.js draws. A listing has too many parts for each to be a Dash component."""

from collections.abc import Iterable, Sequence
from typing import Any

from dash.development.base_component import Component

from ..reports.diffs.diff import Diff

# Keeps a response well under a megabyte, and the browser quick.
_MOST_ROWS, _MOST_CHARACTERS = 3000, 250_000


class _Widget(Component):
    _namespace = "shaderdelta"
    _valid_wildcard_attributes: Sequence[str] = ()  # type: ignore[assignment]

    def __init__(self, kind: str, **properties: Any) -> None:
        self._type, self._prop_names = kind, list(properties)
        super().__init__(**properties)  # type: ignore[no-untyped-call]


def copy_button(label: str, href: str) -> Component:
    """Puts the text at that address on the clipboard."""
    return _Widget("CopyButton", label=label, href=href)


def source_listing(text: str, label: str) -> Component:
    rows = ((("same", line, None, number, None)) for number, line in enumerate(text.splitlines(), 1))
    return _listing(list(rows), label, sides=1)


def diff_listing(diff: Diff, label: str, whole: bool = False) -> Component:
    """Side by side. Unless it is whole, it has only the changes and the lines around them."""
    hunks = [diff.rows] if whole else diff.hunks(4) or [diff.rows]
    gap = ("gap", None, None, None, None)
    return _listing([tuple(row) for hunk in hunks for row in (gap, *hunk)][1:], label, sides=2)


def _listing(rows: Sequence[tuple[Any, ...]], label: str, sides: int) -> Component:
    shown = list(_within_limits(rows))
    return _Widget("Listing", rows=shown, sides=sides, label=label, omitted=len(rows) - len(shown))


def _within_limits(rows: Sequence[tuple[Any, ...]]) -> Iterable[tuple[Any, ...]]:
    characters = 0
    for row in rows[:_MOST_ROWS]:
        characters += len(row[1] or "") + len(row[2] or "")
        if characters > _MOST_CHARACTERS:
            return
        yield row
