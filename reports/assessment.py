"""Grades a comparison as broken, a regression, mixed, an improvement or no change, and says why in one sentence.

docs/tracking.md states this policy. Users read the sentence as the verdict. In the code, `Verdict` is what verifying
one piece of machine code found.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

import polars as pl

from .measurements import Measurements
from .metrics import OCCUPANCY_METRICS, REGISTER_METRICS, SPILL_METRICS
from .statistics import MetricChange
from .wording import count_of, number, signed_percent, some_of

POLICY_VERSION = 2
"""Rises when a grade or a sentence changes, so that stored summaries are computed again."""

OTHER_VARIANTS = "only other variants were compiled"
"""The reason of a LOST or GAINED program whose stage compiled at another SIMD width."""

_REGISTER_WEIGHT = 0.05  # A register costs nothing until a wave or a SIMD width goes, and those count in full.
_WIDTH_WEIGHT = 0.5  # Half of the lanes.
_MAX_MINORITY = 0.2
_MAX_CONTRARY_TOTAL = 0.0025
_MAX_METRICS_NAMED = 3


class Grade(StrEnum):
    """The grades, from the worst to the best."""

    BROKEN = "broken"
    REGRESSION = "regression"
    MIXED = "mixed"
    NOT_COMPARED = "not compared"
    NO_CHANGE = "no change"
    IMPROVEMENT = "improvement"


@dataclass(frozen=True)
class Assessment:
    grade: Grade
    sentence: str
    """The grade and the numbers that decide it, with the worst news first."""


class Changes(Protocol):
    """What the policy reads of a Comparison."""

    before: Measurements
    after: Measurements

    @property
    def different_targets(self) -> tuple[str, str] | None: ...
    @property
    def shared_count(self) -> int: ...
    @property
    def metrics(self) -> Mapping[str, MetricChange]: ...
    @property
    def is_affected(self) -> pl.Series: ...
    @property
    def code_changed(self) -> pl.DataFrame: ...
    @property
    def started_spilling(self) -> pl.DataFrame: ...
    @property
    def lost(self) -> pl.DataFrame: ...
    @property
    def gained(self) -> pl.DataFrame: ...
    @property
    def miscompiled(self) -> pl.DataFrame: ...
    @property
    def newly_miscompiled(self) -> pl.DataFrame: ...


class _Primary(NamedTuple):
    """The changes in the metrics that decide a grade."""

    cost: list[MetricChange]
    spills: list[MetricChange]
    registers: list[MetricChange]
    occupancy: list[MetricChange]

    @classmethod
    def of(cls, comparison: Changes) -> "_Primary":
        def among(*names: str) -> list[MetricChange]:
            return [comparison.metrics[name] for name in names if name in comparison.metrics]

        pressure = (*SPILL_METRICS, *REGISTER_METRICS, *OCCUPANCY_METRICS)
        others = [name for name in comparison.metrics if name not in pressure]
        cost = among("instructions", "cycles") or among("code_size") or among(*others)
        return cls(cost, among(*SPILL_METRICS), among(*REGISTER_METRICS)[:1], among(*OCCUPANCY_METRICS)[:1])

    @property
    def changed(self) -> bool:
        return any(change.affected for changes in self for change in changes)


def assess(comparison: Changes) -> Assessment:
    primary = _Primary.of(comparison)
    grade = _grade(comparison, primary)
    events = list(_events(comparison))
    clauses = [*events, *_numbers(primary), _extent(comparison, primary, bool(events)), *_old_miscompiles(comparison)]
    text = "; ".join(clauses)
    if targets := comparison.different_targets:
        return Assessment(Grade.NOT_COMPARED, f"No grade, since {' and '.join(targets)} are different targets: {text}.")
    if grade in (Grade.NO_CHANGE, Grade.NOT_COMPARED) and not events:  # The first clause says so itself.
        return Assessment(grade, f"{text[0].upper()}{text[1:]}.")
    return Assessment(grade, f"{grade.capitalize()}: {text}.")


def _grade(comparison: Changes, primary: _Primary) -> Grade:
    if comparison.newly_miscompiled.height or _whole_programs(comparison.lost):
        return Grade.BROKEN
    gain = _whole_programs(comparison.gained) + _WIDTH_WEIGHT * _widths(comparison.gained, comparison.before.frame)
    loss = _WIDTH_WEIGHT * _widths(comparison.lost, comparison.after.frame)
    for weight, changes in (
        (1, primary.cost + primary.spills + primary.occupancy),
        (_REGISTER_WEIGHT, primary.registers),
    ):
        gain += weight * sum(_amount(change, helped=True) for change in changes)
        loss += weight * sum(_amount(change, helped=False) for change in changes)

    if not gain and not loss:
        return Grade.NO_CHANGE if comparison.shared_count and comparison.metrics else Grade.NOT_COMPARED
    sign = 1 if gain > loss else -1
    is_contradicted = any(sign * each.worsening > _MAX_CONTRARY_TOTAL * abs(each.before) for each in primary.cost)
    if is_contradicted or min(gain, loss) > _MAX_MINORITY * max(gain, loss):
        return Grade.MIXED
    if loss > gain:
        return Grade.REGRESSION
    return Grade.MIXED if comparison.started_spilling.height else Grade.IMPROVEMENT


def _amount(change: MetricChange, helped: bool) -> float:
    """Adds up the helped or the HURT programs' changes, each as a share of the larger of its two values."""
    if not change.affected:
        return 0
    before, after = pl.col("before").cast(pl.Float64), pl.col("after").cast(pl.Float64)
    share = (after - before).abs() / pl.max_horizontal(before.abs(), after.abs())
    return float(change.rows.filter(helped=helped).select(share.sum()).item())


def _whole_programs(one_sided: pl.DataFrame) -> int:
    """Counts the LOST or GAINED programs that are more than a change of SIMD width."""
    return int(one_sided["reason"].ne_missing(OTHER_VARIANTS).sum())


def _widths(one_sided: pl.DataFrame, other_side: pl.DataFrame) -> int:
    """Counts the LOST or GAINED variants, except those in whose place the other side has a wider one."""
    variants = one_sided.filter(pl.col("reason") == OTHER_VARIANTS)
    if variants.is_empty():
        return 0
    width = pl.col("variant").str.extract(r"SIMD([0-9]{1,4})").cast(pl.Int32)
    others = other_side.filter(pl.col("status") == "ok", pl.col("shader").is_in(variants["shader"].implode()))
    widest = others.group_by("shader", "stage").agg(widest=width.max())
    variants = variants.join(widest, on=["shader", "stage"], how="left", nulls_equal=True)
    return variants.filter((width >= pl.col("widest")).fill_null(True)).height


def _events(comparison: Changes) -> Iterator[str]:
    if count := comparison.newly_miscompiled.height:
        yield f"{count_of(count, 'program')} miscompiled"
    for word, programs in (("LOST", comparison.lost), ("GAINED", comparison.gained)):
        if programs.height:
            widths = programs.height - _whole_programs(programs)
            is_simd = widths and programs["variant"].str.contains("SIMD").any()
            detail = f" ({count_of(widths, 'SIMD width' if is_simd else 'variant')})" if widths else ""
            yield f"{count_of(programs.height, 'program')} {word}{detail}"
    if count := comparison.started_spilling.height:
        yield f"{count_of(count, 'program')} started to spill"


def _numbers(primary: _Primary) -> Iterator[str]:
    """Yields the change in each primary total. Spills and registers are few, so they are given as counts."""
    cost = [change for change in primary.cost if change.affected]
    figures = [_figure(change, signed_percent(change.before, change.after)) for change in cost[:_MAX_METRICS_NAMED]]
    for change in primary.spills + primary.registers:
        if change.affected:
            difference = change.after - change.before
            figures.append(_figure(change, f"{'+' if difference > 0 else ''}{number(difference)}"))
    if figures:
        yield ", ".join(figures)
    for change in primary.occupancy:
        moves = [(verb, group.count) for verb, group in (("fell", change.hurt), ("rose", change.helped)) if group.count]
        if moves:
            yield "occupancy " + " and ".join(f"{verb} in {count_of(count, 'program')}" for verb, count in moves)
        elif any(registers.hurt.count for registers in primary.registers):
            yield "no occupancy lost"


def _figure(change: MetricChange, amount: str) -> str:
    groups = (("helped", change.helped.count), ("HURT", change.hurt.count))
    return f"{change.metric.name} {amount} ({', '.join(f'{count} {word}' for word, count in groups if count)})"


def _extent(comparison: Changes, primary: _Primary, has_events: bool) -> str:
    """Says how many of the shared programs changed."""
    shared = count_of(comparison.shared_count, "program")
    if not comparison.shared_count:
        return "nothing to compare, since no program compiled on both sides"
    if not comparison.metrics:
        return "nothing to compare, since the sides have no metric in common"
    if affected := int(comparison.is_affected.sum()):
        if primary.changed:
            return f"{affected} of {shared} affected"
        names = some_of([name for name, each in comparison.metrics.items() if each.affected], shown=_MAX_METRICS_NAMED)
        return f"no change in the primary metrics; {affected} of {shared} affected in {names}"
    if comparison.code_changed.height:
        return f"no change in any metric, but other code in {comparison.code_changed.height} of {shared}"
    return f"no changes in {'the other ' if has_events else ''}{shared}"


def _old_miscompiles(comparison: Changes) -> Iterator[str]:
    """Yields the miscompiles that the change did not bring."""
    on_both_sides = comparison.miscompiled.filter(~pl.col("new")).height
    if on_both_sides:
        yield f"{count_of(on_both_sides, 'program')} miscompiled on both sides"
    if others := comparison.miscompiled.height - comparison.newly_miscompiled.height - on_both_sides:
        yield f"{count_of(others, 'program')} miscompiled in shaders that are not compared"
