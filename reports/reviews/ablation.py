"""Splits a change in the totals among the knobs, the rest of the patch, and their interaction."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from ..comparison import Comparison
from ..diffs.explanation import ProgramKey
from ..measurements import Measurements
from .answers import Ablation

MAX_KNOBS = 8
EVERYTHING_ELSE = "all but the knobs"

_KEY = [*ProgramKey._fields, "shader_hash"]


class KnobChanges(NamedTuple):
    knobs: dict[str, tuple[str, str]]
    """Each knob that changes, with its values as they would be typed."""
    is_all: bool
    """Whether nothing else differs: not the compiler, and not the list of passes."""

    @classmethod
    def between(cls, before: Mapping[str, Any], after: Mapping[str, Any], same_compiler: bool) -> "KnobChanges":
        """Returns the knob changes between two configurations."""
        old, new = before["knobs"], after["knobs"]
        changed = {name: new[name] for name in sorted(new) if new[name] not in (None, old.get(name))}
        is_all = same_compiler and old | changed == new and before.get("passes") == after.get("passes")
        # Where more changes, the knobs are put back on the after side, and one that had no value cannot be.
        names = [name for name in changed if is_all or old.get(name) is not None]
        return cls({name: (_typed(old.get(name, "unset")), _typed(new[name])) for name in names}, is_all)

    @property
    def parts(self) -> int:
        return len(self.knobs) + (not self.is_all)


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def ablate(comparison: Comparison, reverted: Measurements | None, alone: Mapping[str, Measurements]) -> Ablation:
    """Attributes the change in each total to its parts.

    `reverted` is the after side with all its changed knobs put back, or None where that is the before side.

    Each of `alone` differs from that in one knob. The totals cover the programs that all of them compiled.
    """
    reference = reverted or comparison.before
    sides = [comparison.before, comparison.after, reference, *alone.values()]
    compiled = [side.frame.filter(pl.col("status") == "ok") for side in sides]
    shared = compiled[0].select(_KEY)
    for frame in compiled[1:]:
        shared = shared.join(frame, on=_KEY, how="semi", nulls_equal=True)
    metrics = [name for name in comparison.common_metrics if all(name in side.metrics for side in sides)]
    columns = [shared.join(frame, on=_KEY, nulls_equal=True, maintain_order="left") for frame in compiled]
    # A program counts for a metric only if every side has a value.
    totals = {
        name: pl.DataFrame({str(index): side[name] for index, side in enumerate(columns)}).drop_nulls().sum().row(0)
        for name in metrics
    }

    def change(start: int, end: int) -> dict[str, float]:
        return {name: total[end] - total[start] for name, total in totals.items()}

    parts = {knob: change(2, index) for index, knob in enumerate(alone, 3)}
    if reverted:
        parts[EVERYTHING_ELSE] = change(0, 2)
    whole = change(0, 1)
    interaction = {name: whole[name] - sum(part[name] for part in parts.values()) for name in metrics}
    return Ablation(shared.height, parts, interaction, whole)
