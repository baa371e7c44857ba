"""Computes what each candidate did on one target."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from ..comparison import Comparison
from ..measurements import KEY, Measurements, app_of
from ..metrics import HEADLINE_METRICS, MetricTable
from ..rules import EVENTS, Rule
from ..statistics import MetricChange
from .resampling import Estimate, Floats, Indices, Resampler, estimate, joint_tail, ratio

_APP = app_of(pl.col("shader"))


@dataclass(frozen=True)
class Effect:
    """One metric of one candidate, against the baseline."""

    change: MetricChange
    total: Estimate | None
    """The relative change of the total. None for a rise from zero."""
    geometric_mean: Estimate | None
    """The geometric mean of after / before, less 1, over the programs where both are above zero.

    It is None without any.
    """
    groups: int
    """The number of groups of near-identical shaders that changed."""


class _Resampled(NamedTuple):
    """An effect's figures: first as measured, then in each resample."""

    total: Floats | None
    geometric_mean: Floats | None


class Terms:
    """The programs' shares of a total, from which any app or shader can be left out."""

    def __init__(self, resampler: Resampler, shaders: pl.Series, values: Floats) -> None:
        self._resampler, self._shaders, self._values = resampler, shaders, values
        self._units: Indices = resampler.units(shaders)
        apps = shaders.to_frame("shader").select(app=_APP).with_row_index("row")
        self._rows_of = dict(apps.group_by("app").agg("row").iter_rows())
        self._whole = resampler.sums(self._units, values)

    def sums(self, without_app: str | None = None) -> Floats:
        """Returns the total without an app: first as measured, then in each resample."""
        if without_app not in self._rows_of:
            return self._whole
        values = self._values.copy()
        values[self._rows_of[without_app]] = 0
        return self._resampler.sums(self._units, values)

    def sums_of(self, shaders: Sequence[str]) -> Floats:
        """Returns the total over these shaders alone."""
        return self._resampler.sums(self._units, self._values * self._shaders.is_in(shaders).to_numpy())


class Outcome:
    """One candidate on one target."""

    def __init__(self, comparison: Comparison, resampler: Resampler, groups: Mapping[str, str]) -> None:
        self.comparison = comparison
        self._resampler = resampler
        self._groups = groups
        self._shaders = comparison.shaders["shader"]
        self._violations: dict[tuple[Rule, str | None], str | None] = {}
        self._units = resampler.units(self._shaders)
        self._events: dict[str, Counter[str | None]] = {}
        self._changes: dict[str, MetricChange] = {}
        self._worsenings: dict[str, Terms] = {}

    def change(self, metric: str) -> MetricChange | None:
        """Returns the change in a metric, or None unless both sides have that metric."""
        if metric not in self._changes and metric in self.comparison.common_metrics:
            self._changes[metric] = self.comparison.summarise(metric)
        return self._changes.get(metric)

    @cached_property
    def code(self) -> int:
        """A hash that is equal for two outcomes in which every program came out the same."""
        after = self.comparison.after
        programs = after.frame.select(*KEY, "status", "code_hash", *sorted(after.metrics))
        return hash(programs.hash_rows().sort().to_numpy().tobytes())

    @property
    def has_new_failures(self) -> bool:
        return bool(self.comparison.failures["new"].any())

    def violation(self, rule: Rule, without_app: str | None = None) -> str | None:
        """Returns why a rule fires, or None."""
        if rule.is_event and not rule.percent:  # Counting is much quicker than pairing the programs again.
            if rule.name not in self._events:
                shaders = pl.DataFrame(
                    {"shader": list(EVENTS[rule.name].shaders(self.comparison))}, {"shader": pl.String}
                )
                self._events[rule.name] = Counter(shaders.select(_APP).to_series())
            by_app = self._events[rule.name]
            return rule.check_count(by_app.total() - by_app[without_app])
        if (rule, without_app) not in self._violations:
            comparison = self.comparison if without_app is None else self.comparison.narrowed(_APP.ne(without_app))
            self._violations[rule, without_app] = rule.check(comparison)
        return self._violations[rule, without_app]

    def worsening(self, metric: str) -> Terms:
        """Returns how much worse each program got. LOST counts as unchanged."""
        if metric not in self._worsenings:
            shaders, changes = self._shaders.clear(), np.zeros(0)
            if change := self.change(metric):
                rows, sign = change.rows, -1 if change.metric.higher_is_better else 1
                shaders, changes = self._shaders.gather(rows["pair"]), sign * _floats(rows["after"] - rows["before"])
            self._worsenings[metric] = Terms(self._resampler, shaders, changes)
        return self._worsenings[metric]

    def resample(self, change: MetricChange) -> _Resampled:
        values = self.comparison.values(change.metric.name).drop_nulls()
        before, after, units = _floats(values["before"]), _floats(values["after"]), self._units[values["pair"]]
        sums = self._resampler.sums
        total = ratio(sums(units, after - before), sums(units, np.abs(before)))
        positive = (before > 0) & (after > 0)
        logs = np.log(after[positive] / before[positive])
        mean_logs = ratio(sums(units[positive], logs), sums(units[positive], np.ones_like(logs)))
        return _Resampled(None if change.relative is None else total, np.expm1(mean_logs) if positive.any() else None)

    def changed_groups(self, change: MetricChange) -> int:
        return len({self._groups[shader] for shader in self._shaders.gather(change.rows["pair"])})


class TargetOutcomes:
    """Every candidate on one target, in the design's order."""

    def __init__(
        self,
        baseline: Measurements,
        candidates: Sequence[Measurements],
        ablations: Sequence[Measurements],
        table: MetricTable,
        resampler: Resampler,
        groups: Mapping[str, str],
    ) -> None:
        self.baseline = baseline
        self.outcomes = [Outcome(Comparison(baseline, each, table), resampler, groups) for each in candidates]
        self.ablations = [Outcome(Comparison(baseline, each, table), resampler, groups) for each in ablations]
        self.headline_metrics = [name for name in HEADLINE_METRICS if name in baseline.metrics]
        self._resampler = resampler
        self._totals: dict[str, Terms] = {}
        self._effects: dict[str, list[Effect | None]] = {}

    def baseline_total(self, metric: str) -> Terms:
        if metric not in self._totals:
            programs = self.baseline.frame.filter(pl.col("status") == "ok", pl.col(metric).is_not_null())
            self._totals[metric] = Terms(self._resampler, programs["shader"], np.abs(_floats(programs[metric])))
        return self._totals[metric]

    def effects(self, metric: str) -> list[Effect | None]:
        """Returns each candidate's effect on a metric, or None where a side lacks it. Their intervals hold jointly."""
        if metric not in self._effects:
            changes = {one: change for one in self.outcomes if (change := one.change(metric))}
            resampled = [one.resample(change) for one, change in changes.items()]
            totals = _joint_estimates([each.total for each in resampled])
            means = _joint_estimates([each.geometric_mean for each in resampled])
            effects = {
                one: Effect(change, total, mean, one.changed_groups(change))
                for (one, change), total, mean in zip(changes.items(), totals, means, strict=True)
            }
            self._effects[metric] = [effects.get(one) for one in self.outcomes]
        return self._effects[metric]

    @cached_property
    def beaten_by(self) -> list[int | None]:
        """For each candidate, the first that is no worse in any headline metric, better in one, and loses no more."""
        scores = [
            np.array([one.worsening(metric).sums()[0] for metric in self.headline_metrics]) for one in self.outcomes
        ]
        lost = [outcome.comparison.lost.height for outcome in self.outcomes]

        def beats(one: int, other: int) -> bool:
            is_better = (scores[one] <= scores[other]).all() and (scores[one] < scores[other]).any()
            return bool(is_better) and lost[one] <= lost[other] and not self.outcomes[one].has_new_failures

        indices = range(len(self.outcomes))
        return [next((one for one in indices if beats(one, other)), None) for other in indices]


def _joint_estimates(candidates: Sequence[Floats | None]) -> list[Estimate | None]:
    tail = joint_tail(samples for samples in candidates if samples is not None)
    return [None if samples is None else estimate(samples, tail) for samples in candidates]


def _floats(values: pl.Series) -> Floats:
    return values.cast(pl.Float64).to_numpy()
