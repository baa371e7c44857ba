"""Finds the blocks in which the cycle estimate moved, and why.

A change splits and joins blocks, so the code is cut only where both sides start a block at the same instruction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ..wording import number
from .diff import Diff


class Block(NamedTuple):
    """A basic block's cycles for one execution, and how often it is assumed to run."""

    label: str
    issue: float
    stalls: float | None
    """None where the compiler gives only the block's total, which is then in `issue`."""
    weight: float


@dataclass(frozen=True)
class BlockSum:
    """Consecutive blocks. Their cycles are multiplied by their weights, of which `weight` is the highest."""

    labels: str
    issue: float
    stalls: float
    weight: float
    is_split: bool = True
    """Whether issuing and waiting are told apart."""

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "BlockSum":
        ends = dict.fromkeys(block.label for block in (*blocks[:1], *blocks[-1:]))
        return cls(
            "..".join(ends),
            sum(block.issue * block.weight for block in blocks),
            sum((block.stalls or 0) * block.weight for block in blocks),
            max((block.weight for block in blocks), default=0),
            all(block.stalls is not None for block in blocks),
        )

    @property
    def cycles(self) -> float:
        return self.issue + self.stalls


@dataclass(frozen=True)
class Stretch:
    """The same part of the program on both sides."""

    before: BlockSum
    after: BlockSum

    @property
    def change(self) -> float:
        return self.after.cycles - self.before.cycles

    @property
    def name(self) -> str:
        return " -> ".join(dict.fromkeys(side.labels or "nothing" for side in (self.before, self.after)))

    @property
    def why(self) -> str:
        """The causes of the change, largest first, such as `+120 waiting, -8 issuing`."""
        if not (self.before.is_split and self.after.is_split):
            return f"{number(self.before.cycles)} -> {number(self.after.cycles)}"
        parts = {"waiting": self.after.stalls - self.before.stalls, "issuing": self.after.issue - self.before.issue}
        causes = [f"{signed(parts[name])} {name}" for name in sorted(parts, key=lambda name: -abs(parts[name]))]
        causes = causes[: sum(map(bool, parts.values()))]
        if self.before.weight != self.after.weight:
            causes.append(f"weight {self.before.weight:g} -> {self.after.weight:g}")
        return ", ".join(causes)


def signed(value: float) -> str:
    return f"{'+' if value > 0 else ''}{number(value)}"


def stretches_of(diff: Diff, before: Sequence[Block], after: Sequence[Block]) -> list[Stretch]:
    """Splits both sides into matching stretches, in program order.

    Every block is in exactly one, so their changes add up to the program's.
    """
    old_places, new_places = ({block.label: place for place, block in enumerate(side)} for side in (before, after))
    cuts = [(0, 0)]
    for row, following in pairwise(diff.rows):
        if row.before_line and row.after_line and not following.is_change:
            old = old_places.get(diff.old[row.before_line - 1].label or "", 0)
            new = new_places.get(diff.new[row.after_line - 1].label or "", 0)
            if old > cuts[-1][0] and new > cuts[-1][1]:
                cuts.append((old, new))
    return [
        Stretch(BlockSum.of(before[old:old_stop]), BlockSum.of(after[new:new_stop]))
        for (old, new), (old_stop, new_stop) in pairwise([*cuts, (len(before), len(after))])
        if before and after
    ]


def largest_first(stretches: Sequence[Stretch]) -> list[Stretch]:
    """Returns the stretches whose cycles changed, with the largest change first."""
    return sorted((stretch for stretch in stretches if stretch.change), key=lambda stretch: -abs(stretch.change))
