"""Works out which knobs a search's gain comes from, and what that gain costs in registers."""

from dataclasses import dataclass

from ..metrics import REGISTER_METRICS
from .analysis import Analysis
from .design import DEFAULT_OBJECTIVE


@dataclass(frozen=True)
class AxisShare:
    """How much worse the best candidate makes the objective on the whole corpus, with and without one of its values."""

    name: str
    value: str
    with_all: float
    without: float
    """With this axis at the baseline's value."""

    @property
    def cost(self) -> float:
        return self.without - self.with_all


def ablation(analysis: Analysis) -> list[AxisShare]:
    """Returns the axes, the one that matters most first. It is empty unless the best candidate was measured so."""
    design, targets = analysis.design, tuple(analysis.targets)
    best = design.progress.ablated
    if best is None or best != analysis.recommendations[0].best:
        return []
    with_all = float(analysis.scores(analysis.objective, targets)[best][0])
    scores = analysis.scores(analysis.objective, targets, outcomes=lambda each: each.ablations)
    shares = [
        AxisShare(name, value, with_all, float(scores[at][0]))
        for at, (name, value) in enumerate(zip(design.axis_names, design.points[best], strict=True))
        if all(each.ablations[at].comparison.shared_count for each in analysis.targets.values())
    ]
    return sorted(shares, key=lambda each: -each.cost)


@dataclass(frozen=True)
class TradeOff:
    metrics: tuple[str, str]
    """The objective or else cycles, and the metric that counts registers."""
    changes: dict[int, tuple[float, float]]
    """How much worse each candidate that compiled makes them, as the mean over the targets that have both."""
    front: list[int | None]
    """The Pareto front of the candidates that break no constraint, best in the first metric first.

    None is the baseline.
    """


def trade_off(analysis: Analysis) -> TradeOff | None:
    """Returns None where no target reports both metrics."""
    first = DEFAULT_OBJECTIVE if analysis.objective in REGISTER_METRICS else analysis.objective
    second = next((name for name in ("registers", "vgprs") if analysis.targets_with(first, name)), None)
    if second is None:
        return None
    targets = analysis.targets_with(first, second)
    pairs = zip(analysis.scores(first, targets), analysis.scores(second, targets), strict=True)
    changes = {
        at: (float(one[0]), float(other[0]))
        for at, (one, other) in enumerate(pairs)
        if all(analysis.targets[target].outcomes[at].comparison.shared_count for target in targets)
    }
    allowed: dict[int | None, tuple[float, float]] = {None: (0, 0)}
    nearest_first = (at for at in analysis.ranked([0] * len(analysis.labels)) if at in changes)
    allowed |= {at: changes[at] for at in nearest_first if not analysis.violations(at, tuple(analysis.targets))}
    front: list[int | None] = []
    for at in sorted(allowed, key=allowed.__getitem__):
        if not front or allowed[at][1] < allowed[front[-1]][1]:
            front.append(at)
    return TradeOff((first, second), changes, front)
