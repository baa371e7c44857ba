"""The statistics of one metric's changes: totals, spreads, confidence intervals and shader-db's verdict."""

import functools
import math
from dataclasses import dataclass
from typing import Literal

import polars as pl

from .metrics import Metric

Verdict = Literal["helped", "hurt", "value-includes-zero", "relative-includes-zero", "intervals-disagree"]

_DECIMALS = 7
_FEWEST_FOR_INTERVALS = 4
_NORMAL_QUANTILE = 1.959963984540054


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
    value_interval: Interval | None
    relative_interval: Interval | None
    """Of the mean of (after - before) / before, in which a rise from zero counts as zero."""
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
        """By how much the total got worse; negative where it got better."""
        change = self.helped.change + self.hurt.change
        return -change if self.metric.higher_is_better else change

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
        nothing, rows = Group(0, zero, None, None), rows.hstack([pl.Series("helped", [], pl.Boolean)])
        return MetricChange(metric, values.height, total, total, zero, zero, nothing, nothing, None, None, rows)
    helped = (after > before) if metric.higher_is_better else (after < before)
    change = after - before
    relative = (change / before.abs()).scatter((before == 0).arg_true(), 0)
    return MetricChange(
        metric=metric,
        programs=values.height,
        before=_total(values["before"]),
        after=_total(values["after"]),
        affected_before=_total(before),
        affected_after=_total(after),
        helped=_group(change.filter(helped), relative.filter(helped)),
        hurt=_group(change.filter(~helped), relative.filter(~helped)),
        value_interval=mean_interval(change),
        relative_interval=mean_interval(relative),
        rows=rows.hstack([helped.alias("helped")]),
    )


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
    if len(sample) < _FEWEST_FOR_INTERVALS:
        return None
    mean = _number(sample.mean())
    margin = student_quantile(len(sample) - 1) * _number(sample.std()) / math.sqrt(len(sample))
    return Interval(mean - margin, mean + margin)


@functools.cache
def student_quantile(freedom: int) -> float:
    """The 97.5% quantile of Student's t. SciPy has it, but takes longer to import than a whole report may."""
    z = _NORMAL_QUANTILE
    if freedom > 200:
        # Abramowitz and Stegun 26.7.5, which is within 1e-11 from here on.
        terms = (
            z,
            (z**3 + z) / 4,
            (5 * z**5 + 16 * z**3 + 3 * z) / 96,
            (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
            (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
        )
        return sum(term / freedom**power for power, term in enumerate(terms))
    low, high = z, 13.0
    while high - low > 1e-13:
        middle = (low + high) / 2
        low, high = (middle, high) if _central_probability(middle, freedom) < 0.95 else (low, middle)
    return low


def _central_probability(t: float, freedom: int) -> float:
    """P(|T| < t), by the finite series of Abramowitz and Stegun 26.7.3 and 26.7.4."""
    angle = math.atan(t / math.sqrt(freedom))
    cosine, odd = math.cos(angle), freedom % 2
    term, series = cosine**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return 2 / math.pi * (angle + series) if odd else series
