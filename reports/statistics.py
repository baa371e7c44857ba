"""Computes the statistics of one metric's changes: totals, spreads, confidence intervals and shader-db's verdict."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from .metrics import Metric

Verdict = Literal["helped", "hurt", "value-includes-zero", "relative-includes-zero", "intervals-disagree"]

_DECIMALS = 7
_MIN_INTERVAL_SAMPLE = 4


@dataclass(frozen=True)
class Spread:
    minimum: float
    maximum: float
    mean: float
    median: float


@dataclass(frozen=True)
class Group:
    """The helped or the HURT programs of one metric. Spreads are of magnitudes, and None for an empty group."""

    count: int
    change: float
    """The signed sum of after minus before."""
    absolute: Spread | None
    relative: Spread | None


@dataclass(frozen=True)
class Interval:
    """A 95% confidence interval for a mean."""

    low: float
    high: float

    @property
    def straddles_zero(self) -> bool:
        return self.low < 0 < self.high


@dataclass(frozen=True, eq=False)
class MetricChange:
    """What happened to one metric, over the shared programs that have it on both sides."""

    metric: Metric
    programs: int
    before: float
    after: float
    affected_before: float
    affected_after: float
    helped: Group
    hurt: Group
    rows: pl.DataFrame
    """The affected programs: `pair` (a row number of `Comparison.shared`), `before`, `after` and `helped`."""

    @property
    def affected(self) -> int:
        return self.helped.count + self.hurt.count

    @property
    def relative(self) -> float | None:
        """The total's change as a fraction; None for a rise from zero."""
        if self.before == 0:
            return None if self.after else 0.0
        return (self.after - self.before) / abs(self.before)

    @property
    def worsening(self) -> float:
        """The amount by which the total got worse; negative where it got better."""
        change = self.helped.change + self.hurt.change
        return -change if self.metric.higher_is_better else change

    @cached_property
    def value_interval(self) -> Interval | None:
        return mean_interval(self.rows["after"] - self.rows["before"]) if self.affected else None

    @cached_property
    def relative_interval(self) -> Interval | None:
        """The interval for the mean of (after - before) / before, in which a rise from zero counts as zero."""
        return mean_interval(_relative_changes(self.rows)) if self.affected else None

    @property
    def verdict(self) -> Verdict | None:
        """The direction among the affected programs; None where they are too few to tell."""
        value, relative = self.value_interval, self.relative_interval
        if value is None or relative is None:
            return None
        if value.straddles_zero:
            return "value-includes-zero"
        if relative.straddles_zero:
            return "relative-includes-zero"
        if (value.low < 0) != (relative.low < 0):
            return "intervals-disagree"
        return "helped" if (value.low < 0) != self.metric.higher_is_better else "hurt"


def summarise(metric: Metric, values: pl.DataFrame) -> MetricChange:
    """Summarises rows of `pair`, `before` and `after`. A program counts only if it has both values."""
    if values["before"].has_nulls() or values["after"].has_nulls():
        values = values.drop_nulls()
    rows = values.filter(values["before"] != values["after"])
    before, after = rows["before"], rows["after"]
    if rows.is_empty():  # As for most metrics of most commits.
        total, zero = _total(values["before"]), _total(before)
        empty, rows = Group(0, zero, None, None), rows.hstack([pl.Series("helped", [], pl.Boolean)])
        return MetricChange(metric, values.height, total, total, zero, zero, empty, empty, rows)
    helped = (after > before) if metric.higher_is_better else (after < before)
    change, relative = after - before, _relative_changes(rows)
    return MetricChange(
        metric=metric,
        programs=values.height,
        before=_total(values["before"]),
        after=_total(values["after"]),
        affected_before=_total(before),
        affected_after=_total(after),
        helped=_group(change.filter(helped), relative.filter(helped)),
        hurt=_group(change.filter(~helped), relative.filter(~helped)),
        rows=rows.hstack([helped.alias("helped")]),
    )


def _relative_changes(rows: pl.DataFrame) -> pl.Series:
    before = rows["before"]
    return ((rows["after"] - before) / before.abs()).scatter((before == 0).arg_true(), 0)


def _total(values: pl.Series) -> float:
    # Polars lets a sum of 64-bit integers wrap around.
    if (
        values.dtype.is_integer()
        and len(values) * max(_number(values.max() or 0), -_number(values.min() or 0)) >= 2**63
    ):
        values = values.cast(pl.Int128)
    # Rounding error must not turn gains and losses that cancel into a regression.
    return round(_number(values.sum()), _DECIMALS)


def _number(value: object) -> float:
    assert isinstance(value, int | float)
    return value


def _group(change: pl.Series, relative: pl.Series) -> Group:
    return Group(len(change), _total(change), _spread(change.abs()), _spread(relative.abs()))


def _spread(values: pl.Series) -> Spread | None:
    if values.is_empty():
        return None
    return Spread(*map(_number, (values.min(), values.max(), values.mean(), values.median())))


def mean_interval(sample: pl.Series) -> Interval | None:
    """Returns Student's 95% confidence interval for the mean, or None if the sample is too small."""
    if len(sample) < _MIN_INTERVAL_SAMPLE:
        return None
    from scipy.special import stdtrit  # It takes as long to import as Polars, and most reports need no interval.

    mean = _number(sample.mean())
    margin = float(stdtrit(len(sample) - 1, 0.975)) * _number(sample.std()) / math.sqrt(len(sample))
    return Interval(mean - margin, mean + margin)
