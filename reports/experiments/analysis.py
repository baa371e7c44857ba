"""Ranks an experiment's candidates, and recommends one or none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from ..measurements import Measurements, app_of
from ..metrics import MetricTable
from ..rules import parse_rule
from .design import DEFAULT_OBJECTIVE, Design
from .goal import check_goal
from .holdout import Split, split_apps
from .outcomes import Outcome, TargetOutcomes, Terms
from .resampling import Estimate, Floats, Resampler, estimate, joint_tail, ratio

# No objective makes up for these.
_ALWAYS_CONSTRAINED = ("miscompiled", "failed")


@dataclass(frozen=True)
class Finalist:
    """The best candidate of a search, and how much worse it makes the objective. Below zero is better."""

    candidate: int
    searched: float
    """On the apps that it was chosen on, which flatter it."""
    held_out: Estimate
    whole_corpus: float
    in_hindsight: tuple[int, float] | None
    """An allowed candidate that does better on the whole corpus, and its figure. No shader is left to test it on."""


@dataclass(frozen=True)
class Recommendation:
    targets: tuple[str, ...]
    candidate: int | None
    """The recommended candidate, or None where the data supports no change."""
    worsening: Estimate | None
    """The objective's change under that candidate, as the mean of the targets' relative changes.

    Below zero is better. Where a search held apps out, it is the change on those.
    """
    passed_over: int | None
    """A candidate with a better total, which broke a constraint or whose interval reaches zero."""
    without_app: dict[str, int | None]
    """The choice when each app is left out. Empty where there is only one, and where a search held apps out."""
    finalist: Finalist | None = None

    @property
    def best(self) -> int | None:
        """The recommended candidate, or else a finalist that the held-out apps did not confirm."""
        return self.finalist.candidate if self.finalist else self.candidate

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
        """Takes each target's measurements, and each shader's group of near-identical shaders.

        The baseline's come first, then the candidates', then those of any ablation.
        """
        self.design = design
        self.labels = [design.label(point) for point in design.points]
        shaders = pl.concat([sides[0].frame["shader"] for sides in measured.values()]).unique().sort()
        self.groups = {shader: groups.get(shader, shader) for shader in shaders}
        self.apps: list[str] = shaders.to_frame().select(app_of(pl.col("shader")).unique().sort()).to_series().to_list()
        resampler = Resampler(self.groups)
        end = 1 + len(self.labels)
        self.targets = {
            target: TargetOutcomes(sides[0], sides[1:end], sides[end:], table, resampler, self.groups)
            for target, sides in measured.items()
        }
        self._table = table
        check_goal(design, {target: each.baseline.metrics for target, each in self.targets.items()}, table)
        self._rules = [parse_rule(text, table) for text in (*_ALWAYS_CONSTRAINED, *design.constraints)]

    @cached_property
    def objective(self) -> str:
        available = list(dict.fromkeys(name for each in self.targets.values() for name in each.baseline.metrics))
        if self.design.objective is None:
            return DEFAULT_OBJECTIVE if DEFAULT_OBJECTIVE in available or not available else available[0]
        return self._table[self.design.objective].name

    def targets_with(self, *metrics: str) -> list[str]:
        return [name for name, each in self.targets.items() if set(metrics) <= set(each.baseline.metrics)]

    @cached_property
    def split(self) -> Split | None:
        """The shaders that a search looks at, and those that it holds out. None where nothing is held out."""
        return split_apps(self.groups, self.design.seed) if self.design.search else None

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
        names = tuple(self.targets)
        return [self._recommend(targets) for targets in dict.fromkeys([names, *((name,) for name in names)])]

    @cached_property
    def tied(self) -> list[int]:
        """In a grid, the candidates that have one value on every axis: the sweep that tied knobs would give."""
        if len(self.design.axes) < 2 or self.design.search:
            return []
        return [index for index, point in enumerate(self.design.points) if len(set(point)) == 1]

    def best_of(self, candidates: Sequence[int]) -> tuple[int, float]:
        """Returns the candidate with the best overall total, ignoring constraints, and its relative worsening."""
        scores = self.scores(self.objective, tuple(self.targets))
        best = next(at for at in self.ranked([score[0] for score in scores]) if at in candidates)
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
        first = [each[0] for each in comparisons.values()]
        changes = (frame for one in first for frame in (one.affected, one.code_changed, one.lost, one.gained))
        if any(self.same_code_as) or any(frame.height for frame in changes):
            return []
        if not self.sees_code:
            return [
                "Every value gave the same metrics as the baseline. The toolchain does not say if the code changed."
            ]
        return ["Every value gave the same code as the baseline. No shader reaches a decision that they change."]

    @cached_property
    def sees_code(self) -> bool:
        """Whether every target has code hashes. Without them, programs can be compared only by their metrics."""
        return all(each.baseline.frame["code_hash"].count() for each in self.targets.values())

    def scores(
        self,
        metric: str,
        targets: Sequence[str],
        total: Callable[[Terms], Floats] = Terms.sums,
        outcomes: Callable[[TargetOutcomes], list[Outcome]] = lambda each: each.outcomes,
    ) -> list[Floats]:
        """Returns how much worse each candidate makes a metric: first as measured, then in each resample.

        It is the mean of the relative changes on those of the targets that have the metric.
        """
        by_target = []
        for each in (self.targets[target] for target in self.targets_with(metric) if target in targets):
            whole = total(each.baseline_total(metric))
            by_target.append([ratio(total(one.worsening(metric)), whole) for one in outcomes(each)])
        return list(np.mean(by_target, axis=0)) if by_target else [np.zeros(2)] * len(self.labels)

    def searched_scores(self, targets: Sequence[str]) -> list[float]:
        """Returns how much worse each candidate makes the objective, on the shaders that a search may look at."""
        total = partial(Terms.sums_of, shaders=self.split.searched) if self.split else Terms.sums
        return [float(score[0]) for score in self.scores(self.objective, targets, total)]

    def ranked(self, scores: Sequence[float]) -> list[int]:
        """Returns the candidates, best first. A tie goes to the one nearest the baseline, and then to the earlier.

        Otherwise a knob that the scored shaders never reach would get an arbitrary value, to the cost of the others.
        """
        distances = list(map(self.design.distance, self.design.points))
        return sorted(range(len(scores)), key=lambda at: (scores[at], distances[at]))

    def _gains(self, scores: Sequence[float]) -> list[int]:
        return [at for at in self.ranked(scores) if scores[at] < 0]

    def _passed_over(self, scores: Sequence[float], choice: int | None) -> int | None:
        return next((best for best in self._gains(scores)[:1] if choice is None or scores[best] < scores[choice]), None)

    def _recommend(self, targets: tuple[str, ...]) -> Recommendation:
        if self.split:
            return self._recommend_from_split(targets, self.split)
        scores = self.scores(self.objective, targets)
        tail = joint_tail(scores)

        def choose(without_app: str | None) -> int | None:
            """Returns the best candidate that is clearly better and breaks no constraint."""
            own = self.scores(self.objective, targets, partial(Terms.sums, without_app=without_app))
            clear = (at for at in self._gains([score[0] for score in own]) if estimate(own[at], tail).interval.high < 0)
            return next((at for at in clear if not self.violations(at, targets, without_app)), None)

        choice = choose(None)
        return Recommendation(
            targets,
            choice,
            worsening=None if choice is None else estimate(scores[choice], tail),
            passed_over=self._passed_over([score[0] for score in scores], choice),
            without_app={app: choose(app) for app in self.apps} if len(self.apps) > 1 else {},
        )

    def _recommend_from_split(self, targets: tuple[str, ...], split: Split) -> Recommendation:
        """Chooses on the searched apps, and tests that one choice on the others. So its interval needs no widening."""
        searched = self.searched_scores(targets)
        best = next((at for at in self._gains(searched) if not self.violations(at, targets)), None)
        passed_over = self._passed_over(searched, best)
        if best is None:
            return Recommendation(targets, None, None, passed_over, {})
        held_out = estimate(self.scores(self.objective, targets, partial(Terms.sums_of, shaders=split.held_out))[best])
        whole = [float(score[0]) for score in self.scores(self.objective, targets)]
        better = (at for at in self._gains(whole) if whole[at] < whole[best] and not self.violations(at, targets))
        finalist = Finalist(best, searched[best], held_out, whole[best], next(((at, whole[at]) for at in better), None))
        if held_out.interval.high < 0:
            return Recommendation(targets, best, held_out, passed_over, {}, finalist)
        return Recommendation(targets, None, None, passed_over, {}, finalist)
