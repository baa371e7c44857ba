"""Finds the totals and the shaders on which targets disagree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from ..comparison import Comparison
from ..diffs.explanation import Explanation, ProgramKey
from .answers import Changes, Disagreement, Disagreements, Outcome
from .sampling import by_interest, direction_of

_EXAMPLES = 5
_ENTRY_POINT = ("shader", "entry", "stage")


def find_disagreements(comparisons: Sequence[Comparison]) -> Disagreements:
    """Returns where the targets disagree.

    They have different variants, so the variants of an entry point count as one.
    """
    worsenings = defaultdict(list)
    for comparison in comparisons:
        for name, change in comparison.metrics.items():
            worsenings[name].append(change.worsening)
    metrics = [name for name, values in worsenings.items() if min(values) < 0 < max(values)]
    if len(comparisons) < 2:
        return Disagreements(metrics, 0, 0, [])

    changes = [_changes_by_entry_point(comparison) for comparison in comparisons]
    compiled = [set(comparison.shared.select(_ENTRY_POINT).iter_rows()) for comparison in comparisons]
    opposed: list[Disagreement] = []
    one_sided: list[Disagreement] = []
    for key in dict.fromkeys(key for changed in changes for key in changed):
        outcomes = [
            Outcome(comparison.target or "", direction_of(own := changed.get(key, {}), comparison.table), own, None, [])
            for comparison, changed, shared in zip(comparisons, changes, compiled, strict=True)
            if key[: len(_ENTRY_POINT)] in shared
        ]
        directions = {outcome.direction for outcome in outcomes}
        if len(directions) > 1:
            (opposed if {"helped", "HURT"} <= directions else one_sided).append(Disagreement(key, outcomes))
    examples = [*sorted(opposed, key=_largest_change), *sorted(one_sided, key=_largest_change)][:_EXAMPLES]
    return Disagreements(metrics, len(opposed), len(one_sided), examples)


def with_reasons(found: Disagreements, explanations: Sequence[Explanation]) -> Disagreements:
    """Adds each target's diff and passes, from the first variant that is explained."""
    known: Mapping[tuple[ProgramKey, str], Explanation] = {
        (each.program._replace(variant=None), each.target): each for each in reversed(explanations)
    }

    def explained(program: ProgramKey, outcome: Outcome) -> Outcome:
        if (explanation := known.get((program, outcome.target))) is None:
            return outcome
        summary = explanation.assembly.summary if explanation.assembly else None
        return replace(outcome, summary=summary, passes=explanation.pass_changes)

    examples = [
        Disagreement(each.program, [explained(each.program, outcome) for outcome in each.outcomes])
        for each in found.examples
    ]
    return replace(found, examples=examples)


def _changes_by_entry_point(comparison: Comparison) -> dict[ProgramKey, Changes]:
    """Returns each changed entry point's metrics, summed over all its variants, changed or not."""
    entry_points = comparison.shared.select(_ENTRY_POINT)
    changed = entry_points.filter(comparison.is_affected).unique(maintain_order=True)
    changes: dict[ProgramKey, Changes] = {
        ProgramKey(shader, entry, stage, None): {} for shader, entry, stage in changed.iter_rows()
    }
    for name in (name for name, change in comparison.metrics.items() if change.affected):
        values = entry_points.hstack(comparison.values(name)).drop_nulls(["before", "after"])
        sums = values.group_by(_ENTRY_POINT).agg(pl.sum("before", "after")).filter(pl.col("before") != pl.col("after"))
        for shader, entry, stage, before, after in sums.iter_rows():
            changes[ProgramKey(shader, entry, stage, None)][name] = before, after
    return changes


def _largest_change(disagreement: Disagreement) -> float:
    return min(by_interest(outcome.metrics)[-1] for outcome in disagreement.outcomes)
