"""Chooses the programs that get diffs and pass traces, which cost too much to make for all."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest

import polars as pl

from ..comparison import Comparison
from ..diffs.explanation import Explanation, ProgramKey
from ..metrics import MetricTable
from .answers import Changes, Direction

MAX_DIFFS = 400
MAX_EXAMINED = 24
MAX_WITH_IR = 3

LEADING_METRICS = ("cycles", "instructions")


def keys_of(programs: pl.DataFrame) -> list[ProgramKey]:
    return [ProgramKey(*row) for row in programs.select(ProgramKey._fields).iter_rows()]


def changed_programs(comparison: Comparison) -> list[ProgramKey]:
    """Returns the programs that both sides compiled, and whose code or metrics changed."""
    return keys_of(comparison.programs((comparison.is_affected | comparison.differs(["code_hash"])).arg_true()))


def programs_to_diff(comparison: Comparison) -> list[ProgramKey]:
    """Returns all changed programs or, if they are too many, those HURT most and an even sample of the rest."""
    changed = changed_programs(comparison)
    if len(changed) <= MAX_DIFFS:
        return changed
    worst = []
    if metric := next((name for name in LEADING_METRICS if name in comparison.metrics), None):
        hurt = comparison.changes(metric).filter(~pl.col("helped"))
        worst = keys_of(hurt.sort(pl.col("before") / pl.col("after"), maintain_order=True).head(MAX_DIFFS // 10))
    taken = set(worst)
    rest = [program for program in changed if program not in taken]
    count = MAX_DIFFS - len(worst)
    return [*worst, *(rest[index * len(rest) // count] for index in range(count))]


def direction_of(changes: Mapping[str, tuple[float, float]], table: MetricTable) -> Direction:
    """Returns a program's direction: by cycles, or else by instructions, or else by the first changed metric."""
    for name in (*LEADING_METRICS, *changes):
        old, new = changes.get(name, (0, 0))
        if old != new:
            return "helped" if (new > old) == table[name].higher_is_better else "HURT"
    return "unchanged"


def is_surprising(changes: Changes) -> bool:
    """Returns whether instructions and cycles moved opposite ways, or cycles moved alone."""
    instructions, cycles = (new - old for old, new in (changes.get(name, (0, 0)) for name in LEADING_METRICS[::-1]))
    return cycles != 0 and instructions * cycles <= 0


def by_interest(changes: Changes) -> tuple[bool, bool, float]:
    """Returns a sort key that puts surprising changes in cycles first, and slowdowns first among those."""
    old, new = changes.get("cycles") or changes.get("instructions") or (0, 0)
    return not is_surprising(changes), new <= old, -abs(new - old) / max(abs(old), 1)


def shaders_to_examine(wanted: Sequence[str], explanations: Iterable[Sequence[Explanation]]) -> list[str]:
    """Ranks the shaders for tracing: those in `wanted`, then each target's most interesting in turn."""
    ranked = (sorted(each, key=lambda explanation: by_interest(explanation.changes)) for each in explanations)
    in_turn = (explanation.program.shader for rank in zip_longest(*ranked) for explanation in rank if explanation)
    return list(dict.fromkeys(chain(wanted, in_turn)))


def smallest_shaders(explanations: Iterable[Explanation]) -> list[str]:
    """Returns the few shaders whose IR is fetched. Small ones make diffs that fit a comment."""
    ranked = sorted(explanations, key=lambda each: each.before.metrics.get("instructions", 0))
    return list(islice(dict.fromkeys(each.program.shader for each in ranked), MAX_WITH_IR))
