"""Checks that an experiment's objective and constraints, or a review's rules, name metrics that are reported."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...support.errors import InputError, unknown_name
from ..metrics import SPILL_METRICS, MetricTable
from ..rules import parse_rule
from .design import Design


class Gate(NamedTuple):
    """Rules with no experiment around them."""

    constraints: Sequence[str]
    objective: None = None


Goal = Design | Gate


class GoalError(InputError):
    """An objective or a constraint names a metric that no target reports."""

    def __init__(self, message: str, reported: Collection[str]) -> None:
        super().__init__(message)
        self.reported = reported


def metrics_named(goal: Goal, table: MetricTable) -> list[str]:
    """Returns the metrics that the goal names, as they were spelled. It refuses a rule that cannot be read."""
    rules = [parse_rule(text, table) for text in goal.constraints]
    return list(filter(None, [goal.objective, *(rule.name for rule in rules if not rule.is_event)]))


def check_goal(goal: Goal, reported: Mapping[str, Collection[str]], table: MetricTable) -> None:
    """Takes each target's metrics. A target with none is one of which nothing is known, and may report anything."""
    spellings = metrics_named(goal, table)
    if not all(reported.values()):
        return
    names = {name for own in reported.values() for name in own}
    for spelling in spellings:
        metric = table[spelling]
        # As a rule, `spills` may stand for AMD's two spill counts.
        stands_for = SPILL_METRICS if metric.name == "spills" and spelling != goal.objective else ()
        if names.isdisjoint([metric.name, *stands_for]):
            if metric not in table:
                raise GoalError(str(unknown_name("metric", spelling, names)), names)
            targets, choices = " or ".join(reported), ", ".join(sorted(names))
            raise GoalError(f"the metric {metric.name} is not reported on {targets}. Choose from: {choices}.", names)
