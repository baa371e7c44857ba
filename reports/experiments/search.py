"""Chooses a search's next candidates, with Optuna's tree-structured Parzen estimator.

The study is built afresh from the results so far. So a search keeps no state but its runs, and the same seed gives the
same candidates however often it is interrupted, and on whichever worker.
"""

import random
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from ...support.errors import InputError
from .analysis import Analysis
from .design import Axis, Design, Point

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

# A batch's candidates share the work on each shader, but cannot learn from each other.
_MAX_BATCH_SIZE, _MIN_BATCHES = 8, 6
_MAX_RANDOM_CANDIDATES = 10
_TIE_BREAK = 1e-13  # Less than any real gain. It draws a knob that gains nothing towards the baseline's value.
_MAX_REPEATS = 5  # After so many proposals of what has been tried, the next candidate is a random one.


class Trial(NamedTuple):
    point: Point
    score: float
    violations: int


def require_optuna() -> None:
    if find_spec("optuna") is None:
        raise InputError(
            "a search needs Optuna, which is not installed. It comes with the extra 'shaderdelta[search]'."
        )


def trials_of(analysis: Analysis) -> list[Trial]:
    """Returns what a search may know: the objective on the searched apps, and the constraints on all."""
    targets = tuple(analysis.targets)
    scored = zip(analysis.design.points, analysis.searched_scores(targets), strict=True)
    return [Trial(point, score, len(analysis.violations(at, targets))) for at, (point, score) in enumerate(scored)]


def next_batch(design: Design, trials: Sequence[Trial]) -> list[Point]:
    """Returns untried candidates to measure together, or none once the search is over."""
    require_optuna()
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    budget, space = design.max_candidates, _Space(design.axes)
    chance = random.Random(f"{design.seed} {len(trials)}")
    at_random = min(_MAX_RANDOM_CANDIDATES, max(2, budget // 3))
    sampler = optuna.samplers.TPESampler(seed=chance.getrandbits(32), n_startup_trials=at_random, multivariate=True)
    study = optuna.create_study(sampler=sampler)
    for point, score, violations in trials:
        known: dict[str, Any] = {"params": space.params(point), "distributions": space.distributions}
        value = score + _TIE_BREAK * design.distance(point)
        study.add_trial(optuna.trial.create_trial(value=value, constraints={"rules": violations}, **known))

    size = min(_MAX_BATCH_SIZE, max(2, budget // _MIN_BATCHES)) if trials else at_random
    tried, repeats = {trial.point for trial in trials}, 0
    batch: list[Point] = []
    while len(batch) < min(size, budget - len(trials)):
        if repeats >= _MAX_REPEATS:
            study.enqueue_trial(space.params(space.random_point(chance)))
        trial = study.ask(space.distributions)
        if (point := space.point(trial.params)) in tried:
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
            repeats += 1
        else:
            tried.add(point)
            batch.append(point)
            repeats = 0
    return batch


class _Space:
    """Gives Optuna each value's place on its axis, from 1. Numbers are in order, and a wide range is logarithmic."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        from optuna.distributions import CategoricalDistribution, IntDistribution

        self._values: dict[str, Sequence[str] | range] = {
            axis.name: axis.span or (sorted(axis.values, key=int) if axis.is_numeric else axis.values) for axis in axes
        }
        self.distributions: dict[str, BaseDistribution] = {
            axis.name: IntDistribution(1, axis.size, log=bool(axis.span))
            if axis.is_numeric
            else CategoricalDistribution(range(1, axis.size + 1))
            for axis in axes
        }

    def point(self, params: Mapping[str, int]) -> Point:
        return tuple(str(values[params[name] - 1]) for name, values in self._values.items())

    def params(self, point: Point) -> dict[str, int]:
        return {
            name: 1 + (values.index(int(value)) if isinstance(values, range) else values.index(value))
            for (name, values), value in zip(self._values.items(), point, strict=True)
        }

    def random_point(self, chance: random.Random) -> Point:
        return tuple(str(chance.choice(values)) for values in self._values.values())
