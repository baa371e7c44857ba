"""Ranks an experiment's candidates, and recommends one or none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ...support.errors import unknown_name
from ..measurements import Measurements, app_of
from ..metrics import MetricTable
from ..rules import check_rules, parse_rule
from .design import DEFAULT_OBJECTIVE, Design
from .outcomes import TargetOutcomes
from .resampling import Estimate, Floats, Resampler, estimate, ratio

# No objective makes up for these.
_ALWAYS_CONSTRAINED = ("miscompiled", "failed")


@dataclass(frozen=True)
class Recommendation:
    targets: tuple[str, ...]
    candidate: int | None
    """The recommended candidate, or None where the data supports no change."""
    worsening: Estimate | None
    """The objective's change under that candidate, as the mean of the targets' relative changes.

    Below zero is better.
    """
    passed_over: int | None
    """A candidate with a better total, which broke a constraint or whose interval reaches zero."""
    without_app: dict[str, int | None]
    """The choice when each app is left out. Empty where there is only one."""

    @property
    def dissenting_apps(self) -> dict[str, int | None]:
        return {app: choice for app, choice in self.without_app.items() if choice != self.candidate}


class Analysis:
    """The analysis of one experiment.

    Candidates are numbered as in `design.points`, and everything is computed on first use.
    """

    def __init__(
        self,
        design: Design,
        measured: Mapping[str, Sequence[Measurements]],
        groups: Mapping[str, str],
        table: MetricTable,
    ) -> None:
        """Takes each target's measurements, baseline first, and each shader's group of near-identical shaders."""
        self.design = design
        self.labels = [design.label(point) for point in design.points]
        shaders = pl.concat([sides[0].frame["shader"] for sides in measured.values()]).unique().sort()
        self.groups = {shader: groups.get(shader, shader) for shader in shaders}
        self.apps: list[str] = shaders.to_frame().select(app_of(pl.col("shader")).unique().sort()).to_series().to_list()
        resampler = Resampler(self.groups)
        self.targets = {
            target: TargetOutcomes(sides[0], sides[1:], table, resampler, self.groups)
            for target, sides in measured.items()
        }
        self._table = table
        self._rules = [parse_rule(text, table) for text in (*_ALWAYS_CONSTRAINED, *design.constraints)]

    @cached_property
    def objective(self) -> str:
        available = list(dict.fromkeys(name for each in self.targets.values() for name in each.baseline.metrics))
        if self.design.objective is None:
            return DEFAULT_OBJECTIVE if DEFAULT_OBJECTIVE in available or not available else available[0]
        name = self._table[self.design.objective].name
        if available and name not in available:
            raise unknown_name("metric", self.design.objective, available)
        return name

    def violations(self, candidate: int, targets: Sequence[str], without_app: str | None = None) -> list[str]:
        """Returns, for each target, the cause of the first rule that fires there."""
        found = []
        for target in targets:
            outcome = self.targets[target].outcomes[candidate]
            if cause := next(filter(None, (outcome.violation(rule, without_app) for rule in self._rules)), None):
                found.append(f"{cause} on {target}" if len(targets) > 1 else cause)
        return found

    @cached_property
    def recommendations(self) -> list[Recommendation]:
        """The recommendation for all targets together, and then for each alone if there are several."""
        check_rules(self._rules, [each.outcomes[0].comparison for each in self.targets.values()])  # finds misspellings
        names = tuple(self.targets)
        return [self._recommend(targets) for targets in dict.fromkeys([names, *((name,) for name in names)])]

    @cached_property
    def tied(self) -> list[int]:
        """In a grid, the candidates that have one value on every axis: the sweep that tied knobs would give."""
        if len(self.design.axes) < 2:
            return []
        return [index for index, point in enumerate(self.design.points) if len(set(point)) == 1]

    def best_of(self, candidates: Sequence[int]) -> tuple[int, float]:
        """Returns the candidate with the best overall total, ignoring constraints, and its relative worsening."""
        scores = self._scores(tuple(self.targets), None)
        best = min(candidates, key=lambda candidate: scores[candidate][0])
        return best, float(scores[best][0])

    @cached_property
    def same_code_as(self) -> list[int]:
        """For each candidate, the first that gave the same code on every target."""
        codes = [
            tuple(each.outcomes[index].code for each in self.targets.values()) for index in range(len(self.labels))
        ]
        return [codes.index(code) for code in codes]

    @cached_property
    def warnings(self) -> list[str]:
        comparisons = {target: [one.comparison for one in each.outcomes] for target, each in self.targets.items()}
        if empty := [target for target, each in comparisons.items() if not any(one.shared_count for one in each)]:
            return [f"No program compiled on {', '.join(empty)}, so nothing was compared there."]
        if len(self.labels) > 1:
            is_identical = not any(self.same_code_as)
        else:
            only = [each[0] for each in comparisons.values()]
            frames = [frame for one in only for frame in (one.affected, one.code_changed, one.lost, one.gained)]
            is_identical = all(frame.is_empty() for frame in frames)
        if not is_identical:
            return []
        if not self.sees_code:
            return ["Every value gave the same metrics. The toolchain does not say whether the code changed."]
        return ["Every value gave identical code. No shader reaches a decision that they change."]

    @cached_property
    def sees_code(self) -> bool:
        """Whether every target has code hashes. Without them, programs can be compared only by their metrics."""
        return all(each.baseline.frame["code_hash"].count() for each in self.targets.values())

    def _recommend(self, targets: tuple[str, ...]) -> Recommendation:
        scores = self._scores(targets, None)
        choice = self._choose(scores, targets, None)
        best = min(range(len(scores)), key=lambda candidate: scores[candidate][0])
        apps = self.apps if len(self.apps) > 1 else []
        return Recommendation(
            targets,
            choice,
            worsening=None if choice is None else estimate(scores[choice]),
            passed_over=best if scores[best][0] < (0 if choice is None else scores[choice][0]) else None,
            without_app={app: self._choose(self._scores(targets, app), targets, app) for app in apps},
        )

    def _scores(self, targets: Sequence[str], without_app: str | None) -> list[Floats]:
        """Returns how much worse each candidate makes the objective: first as measured, then in each resample."""
        by_target = []
        for each in (self.targets[target] for target in targets):
            if self.objective in each.baseline.metrics:
                total = each.baseline_total(self.objective, without_app)
                by_target.append([ratio(one.worsening(self.objective, without_app), total) for one in each.outcomes])
        return list(np.mean(by_target, axis=0)) if by_target else [np.zeros(2)] * len(self.labels)

    def _choose(self, scores: list[Floats], targets: Sequence[str], without_app: str | None) -> int | None:
        """Returns the best candidate that is clearly better and breaks no constraint. A tie goes to the first."""
        for candidate in sorted(range(len(scores)), key=lambda index: scores[index][0]):
            if scores[candidate][0] >= 0:
                break
            if estimate(scores[candidate]).interval.high < 0 and not self.violations(candidate, targets, without_app):
                return candidate
        return None
