"""Diffs two listings. A renamed register or label is no change, and a moved instruction is one change."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from .classes import WAIT, class_of
from .listing import read_listing
from .pairing import in_order, pair_lines

Kind = Literal["same", "renamed", "removed", "added", "moved-out", "moved-in"]

_SIGNS: dict[Kind, str] = {"same": " ", "renamed": " ", "removed": "-", "added": "+", "moved-out": "<", "moved-in": ">"}


class Row(NamedTuple):
    """A row of the diff.

    Line numbers start at 1. A moved instruction has two rows, each with the text of its own side.
    """

    kind: Kind
    before: str | None
    after: str | None
    before_line: int | None
    after_line: int | None

    @property
    def is_change(self) -> bool:
        return self.kind not in ("same", "renamed")


class Diff:
    def __init__(self, before: str, after: str) -> None:
        self.old, self.new = read_listing(before), read_listing(after)
        self._pairs = pair_lines(self.old, self.new)
        self._unmoved = in_order(self._pairs)
        self.moved = sum(bool(self.old[index].opcode) for index in self._pairs.keys() - self._unmoved.keys())
        """The fewest instructions whose moving explains the new order."""
        gone = Counter(line.opcode for index, line in enumerate(self.old) if line.opcode and index not in self._pairs)
        kept = set(self._pairs.values())
        come = Counter(line.opcode for index, line in enumerate(self.new) if line.opcode and index not in kept)
        self._removed, self._added, self._altered = gone - come, come - gone, gone & come

    @property
    def added(self) -> dict[str, int]:
        """The net number of added instructions, by class."""
        return _by_class(self._added)

    @property
    def removed(self) -> dict[str, int]:
        return _by_class(self._removed)

    @property
    def altered(self) -> int:
        """The number of instructions that kept their opcode and changed an operand."""
        return self._altered.total()

    @property
    def pattern(self) -> tuple[object, ...]:
        """A key that is equal for diffs that add and remove the same opcodes.

        It ignores waits, which follow from the rest.
        """
        removed, added, altered = (
            tuple(sorted(item for item in opcodes.items() if class_of(item[0]) != WAIT))
            for opcodes in (self._removed, self._added, self._altered)
        )
        return (removed, added) if removed or added else (altered, bool(self.moved), self.size > 0)

    @property
    def size(self) -> int:
        return len(self.old) + len(self.new) - 2 * len(self._unmoved)

    @property
    def summary(self) -> str:
        """The diff in one line, such as `+1 select; -3 branch, -1 copy; 2 reordered`."""
        parts = [
            ", ".join(f"+{count} {name}" for name, count in self.added.items()),
            ", ".join(f"-{count} {name}" for name, count in self.removed.items()),
            f"{self.altered} with other operands" if self.altered else "",
            f"{self.moved} reordered" if self.moved else "",
        ]
        if any(parts):
            return "; ".join(filter(None, parts))
        if self.size:
            return "the same instructions in the same order"
        return "only registers or labels were renamed" if any(row.kind != "same" for row in self.rows) else "no change"

    @cached_property
    def rows(self) -> list[Row]:
        rows = []
        arrived = set(self._pairs.values())
        anchors = [(-1, -1), *self._unmoved.items(), (len(self.old), len(self.new))]
        for (old_start, new_start), (old, new) in pairwise(anchors):
            for index in range(old_start + 1, old):
                kind: Kind = "moved-out" if index in self._pairs else "removed"
                rows.append(Row(kind, self.old[index].text, None, index + 1, None))
            for index in range(new_start + 1, new):
                rows.append(
                    Row("moved-in" if index in arrived else "added", None, self.new[index].text, None, index + 1)
                )
            if old < len(self.old):
                before, after = self.old[old].text, self.new[new].text
                rows.append(Row("same" if before == after else "renamed", before, after, old + 1, new + 1))
        return rows

    def hunks(self, context: int = 3) -> list[list[Row]]:
        """Returns the changes, each with `context` rows around it."""
        changes = (index for index, row in enumerate(self.rows) if row.is_change)
        shown = {near for index in changes for near in range(index - context, index + context + 1)}
        groups = groupby(enumerate(self.rows), key=lambda item: item[0] in shown)
        return [[row for _, row in rows] for is_shown, rows in groups if is_shown]

    def unified(self, context: int = 3) -> Iterator[str]:
        """Yields the diff as `diff -u` does, with `<` and `>` for where an instruction moved from and to.

        Context lines come from the after side.
        """
        for hunk in self.hunks(context):
            old = [row.before_line for row in hunk if row.before_line]
            new = [row.after_line for row in hunk if row.after_line]
            yield f"@@ -{min(old, default=0)},{len(old)} +{min(new, default=0)},{len(new)} @@"
            yield from (_SIGNS[row.kind] + (row.after or row.before or "") for row in hunk)


def _by_class(opcodes: Mapping[str, int]) -> dict[str, int]:
    classes: Counter[str] = Counter()
    for opcode, count in sorted(opcodes.items()):
        classes[class_of(opcode)] += count
    return dict(classes.most_common())
