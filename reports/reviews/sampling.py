"""Numbers cover every program. Diffs and passes cost more, so this chooses the programs that get them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest

import polars as pl

from ..comparison import Comparison
from ..diffs.explanation import Explanation, ProgramKey
from ..metrics import MetricTable
from .answers import Changes, Direction

MOST_DIFFS = 400
MOST_EXAMINED = 24

LEADING_METRICS = ("cycles", "instructions")


def keys_of(programs: pl.DataFrame) -> list[ProgramKey]:
    return [ProgramKey(*row) for row in programs.select(ProgramKey._fields).iter_rows()]


def changed_programs(comparison: Comparison) -> list[ProgramKey]:
    """Those that both sides compiled, with other code or other metrics."""
    return keys_of(comparison.programs((comparison.is_affected | comparison.differs(["code_hash"])).arg_true()))


def programs_to_diff(comparison: Comparison) -> list[ProgramKey]:
    """All that changed. Or else those that are HURT most, and a sample that is spread evenly, and so over the apps."""
    changed = changed_programs(comparison)
    if len(changed) <= MOST_DIFFS:
        return changed
    worst = []
    if metric := next((name for name in LEADING_METRICS if name in comparison.metrics), None):
        hurt = comparison.changes(metric).filter(~pl.col("helped"))
        worst = keys_of(hurt.sort(pl.col("before") / pl.col("after"), maintain_order=True).head(MOST_DIFFS // 10))
    taken = set(worst)
    rest = [program for program in changed if program not in taken]
    count = MOST_DIFFS - len(worst)
    return [*worst, *(rest[index * len(rest) // count] for index in range(count))]


def direction_of(changes: Mapping[str, tuple[float, float]], table: MetricTable) -> Direction:
    """By cycles, or else by instructions, or else by the first other metric that changed."""
    for name in (*LEADING_METRICS, *changes):
        old, new = changes.get(name, (0, 0))
        if old != new:
            return "helped" if (new > old) == table[name].higher_is_better else "HURT"
    return "unchanged"


def is_surprising(changes: Changes) -> bool:
    """Whether instructions and cycles moved opposite ways, or cycles moved alone."""
    instructions, cycles = (new - old for old, new in (changes.get(name, (0, 0)) for name in LEADING_METRICS[::-1]))
    return cycles != 0 and instructions * cycles <= 0


def by_interest(changes: Changes) -> tuple[bool, bool, float]:
    """A key that puts first the programs whose cycles need explaining: the surprises, and of those the slower."""
    old, new = changes.get("cycles") or changes.get("instructions") or (0, 0)
    return not is_surprising(changes), new <= old, -abs(new - old) / max(abs(old), 1)


def shaders_to_examine(wanted: Sequence[str], explanations: Iterable[Sequence[Explanation]]) -> list[str]:
    """Those that are `wanted`, then the most interesting of each target in turn."""
    ranked = (sorted(each, key=lambda explanation: by_interest(explanation.changes)) for each in explanations)
    in_turn = (explanation.program.shader for rank in zip_longest(*ranked) for explanation in rank if explanation)
    return list(islice(dict.fromkeys(chain(wanted, in_turn)), MOST_EXAMINED))
