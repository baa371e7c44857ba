"""Derives from one driver message a pattern that reads every message laid out like it.

A log has half a million messages but only a few layouts, so Python looks at one of each and Polars reads the rest.
The patterns mean the same to both, and never need to backtrack, which lets Polars use its fast engine.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..log_line import FIELD_PREFIXES

Kind = Literal["field", "integer", "float"]

MAX_MESSAGE_LENGTH = 8192

_NUMBERS: dict[Kind, str] = {
    "integer": r"-?[0-9]{1,18}",
    "float": r"-?[0-9]{1,40}(?:\.[0-9]+(?:[eE][-+]?[0-9]{1,2})?|[eE][-+]?[0-9]{1,2})",
}
_NAME = r"[^\s:,]*[^\W\d][^\s:,]*(?: [^\s:,]+)*"
# r300 leaves out the space after one comma. A comma inside a number, as in `1,200`, separates nothing.
_ITEM = re.compile(r"(?:^|, *)((?:\b[0-9]+(?:,[0-9]+)+|[^,])*)")
_MAX_ITEM_LENGTH = 200
# The fast engine behind Polars's patterns takes 16 groups at most.
_GROUPS_PER_PASS = 15

# Items that are not a value and a name: a pattern, and the column that its group fills.
_SPECIAL_ITEMS: tuple[tuple[str, tuple[str, Kind] | None], ...] = (
    (r"compacted [0-9]+ to ([0-9]{1,18}) bytes\.?", ("code size", "integer")),
    (r"Promoted [0-9]+ constants", None),
    *((rf"{prefix} ([^\s,]+)", (name, "field")) for name, prefix in FIELD_PREFIXES.items()),
    (r"(?:0x)?([0-9a-fA-F]+) (?:code |shader |binary )?hash", ("code_hash", "field")),
    (r"(?:0x)?[0-9a-fA-F]+ [a-z ]+ hash", None),
)


@dataclass
class Layout:
    log_format: str
    pattern: str = ""
    columns: list[tuple[str, Kind]] = field(default_factory=list)
    """For each group of the pattern: a field's name, or a metric as the log spells it."""

    unread: list[str] = field(default_factory=list)
    """The items that were not understood."""

    def skip(self, text: str) -> str:
        """Returns the pattern for text that is not understood, whatever numbers it holds."""
        self.unread += [text] if text else []
        return re.sub(r"[0-9]+", "[0-9]+", _escape(text))

    def capture(self, spelling: str, value: str) -> str:
        """Adds a column, and returns the group that captures a number like `value`."""
        kind = _kind(value)
        assert kind
        self.columns.append((spelling, kind))
        return f"({_NUMBERS[kind]})"


def passes(pattern: str) -> Iterator[str]:
    """Yields patterns for a whole text, each capturing some of the groups, and then an empty one to show a match."""
    head, *groups = re.split(r"(?<!\\)\((?!\?)", pattern)
    for start in range(0, max(len(groups), 1), _GROUPS_PER_PASS):
        wanted = range(start, start + _GROUPS_PER_PASS)
        parts = (f"({group}" if index in wanted else f"(?:{group}" for index, group in enumerate(groups))
        yield f"^{head}{''.join(parts)}()$"


def pairs_layout(message: str) -> Layout:
    """Returns the layout of a message that starts with PAIRS, though its last space may have been trimmed."""
    return next(layout_of(message) for start, layout_of in _PAIR_LAYOUTS.items() if re.match(start, f"{message} "))


def items_layout(items: str) -> Layout:
    """Returns the layout of items such as `41 inst, 0:0 spills:fills, scheduled with mode lifo`."""
    layout = Layout("shader-db")
    layout.pattern = ", *".join(_item_pattern(item, layout) for item in _ITEM.findall(items))
    return layout


def _item_pattern(item: str, layout: Layout) -> str:
    for pattern, column in _SPECIAL_ITEMS:
        if re.fullmatch(pattern, item) and not (column and column in layout.columns):
            layout.columns += [column] if column else []
            return pattern
    value, _, name = item.partition(" ")
    values, names = value.split(":"), name.rstrip(".").split(":")
    if len(item) > _MAX_ITEM_LENGTH or len(values) != len(names):
        return layout.skip(item)
    if all(map(_kind, values)) and all(re.fullmatch(_NAME, name) for name in names):
        return ":".join(map(layout.capture, names, values)) + " " + _escape(name)
    return layout.skip(item)


def _nouveau_layout(message: str) -> Layout:
    """Returns the layout of a message such as `type: 1, local: 0, gpr: 8`."""
    layout = Layout("nouveau", columns=[("label", "field")])
    patterns = ["type: ([0-9][^,]*)"]
    for item in message.split(", ")[1:]:
        name, _, value = item.partition(": ")
        known = _kind(value) and len(item) <= _MAX_ITEM_LENGTH and re.fullmatch(_NAME, name)
        patterns.append(f"{_escape(name)}: {layout.capture(name, value)}" if known else layout.skip(item))
    layout.pattern = ", ".join(patterns)
    return layout


def _radeonsi_layout(message: str) -> Layout:
    """Returns the layout of a message such as `Shader Stats: SGPRS: 16 Code Size: 24 DivergentLoop: 0, (VS, W64)`."""
    layout = Layout("radeonsi", "Shader Stats: ")
    position = len(layout.pattern)
    pair = re.compile(r"([A-Za-z][A-Za-z0-9 ]{0,40}): ([0-9]{1,18})(,? |,?$)")
    while match := pair.match(message, position):
        layout.pattern += f"{match[1]}: {layout.capture(match[1], match[2])}{match[3]}"
        position = match.end()
    ending = r"\(([A-Za-z_ ]+), W([0-9]{1,3})\)"
    if re.fullmatch(ending, message[position:]):
        layout.pattern += ending
        layout.columns += [("label", "field"), ("Subgroup size", "integer")]
    else:
        layout.pattern += layout.skip(message[position:])
    return layout


# The drivers that put names before values, by how their messages start.
_PAIR_LAYOUTS = {"Shader Stats: ": _radeonsi_layout, "type: [0-9]": _nouveau_layout}
PAIRS = f"(?:{'|'.join(_PAIR_LAYOUTS)})"


def _kind(value: str) -> Kind | None:
    return next((kind for kind, pattern in _NUMBERS.items() if re.fullmatch(pattern, value)), None)


def _escape(text: str) -> str:
    return re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", text)
