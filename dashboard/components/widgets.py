"""Wraps the components that the scripts in assets/ draw. A listing is too large to be made of Dash components."""

from collections.abc import Iterable, Sequence
from typing import Any

from dash.development.base_component import Component

from ...reports.diffs.diff import Diff

# Keeps a response well under a megabyte, and the browser quick.
_MAX_ROWS, _MAX_CHARACTERS = 3000, 250_000


class Widget(Component):
    """Wraps the React component that `kind` names in `window.shaderdelta`."""

    _namespace = "shaderdelta"
    _valid_wildcard_attributes: Sequence[str] = ()  # type: ignore[assignment]

    def __init__(self, kind: str, **properties: Any) -> None:
        self._type, self._prop_names = kind, list(properties)
        super().__init__(**properties)  # type: ignore[no-untyped-call]


def copy_button(label: str, href: str) -> Component:
    """Returns a button that puts the text at that address on the clipboard."""
    return Widget("CopyButton", label=label, href=href)


def text_input(name: str, placeholder: str = "", value: str = "") -> Component:
    """Returns a form's text field. A redraw keeps what was typed into it, which Dash's own would reset."""
    return Widget("TextInput", name=name, placeholder=placeholder, value=value)


def file_input(name: str) -> Component:
    """Returns a file chooser for `Fields.files`. Dash's own upload cannot be part of a form."""
    return Widget("FileInput", name=name)


def source_listing(text: str, label: str, share: float = 1) -> Component:
    """Returns numbered lines. `share` is how much of a response's room it may take."""
    rows = [("same", line, None, number, None) for number, line in enumerate(text.splitlines(), 1)]
    return _listing(rows, label, sides=1, share=share)


def diff_listing(diff: Diff, label: str, whole: bool = False) -> Component:
    """Returns a side-by-side diff. Unless it is whole, it has only the changes and the lines around them."""
    hunks = [diff.rows] if whole else diff.hunks(4) or [diff.rows]
    gap = ("gap", None, None, None, None)
    return _listing([tuple(row) for hunk in hunks for row in (gap, *hunk)][1:], label, sides=2)


def _listing(rows: Sequence[tuple[Any, ...]], label: str, sides: int, share: float = 1) -> Component:
    shown = list(_truncated(rows, share))
    return Widget("Listing", rows=shown, sides=sides, label=label, omitted=len(rows) - len(shown))


def _truncated(rows: Sequence[tuple[Any, ...]], share: float) -> Iterable[tuple[Any, ...]]:
    characters = 0
    for row in rows[: int(_MAX_ROWS * share)]:
        characters += len(row[1] or "") + len(row[2] or "")
        if characters > _MAX_CHARACTERS * share:
            return
        yield row
