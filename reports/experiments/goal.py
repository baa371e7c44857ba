"""Checks that an experiment's objective and constraints name metrics that its targets report."""

from collections.abc import Collection, Mapping

from ...support.errors import InputError, unknown_name
from ..metrics import SPILL_METRICS, MetricTable
from ..rules import parse_rule
from .design import Design


class GoalError(InputError):
    """An objective or a constraint names a metric that no target reports."""

    def __init__(self, message: str, reported: Collection[str]) -> None:
        super().__init__(message)
        self.reported = reported


def metrics_named(design: Design, table: MetricTable) -> list[str]:
    """Returns the metrics that the goal names, as they were spelled. It refuses a rule that cannot be read."""
    rules = [parse_rule(text, table) for text in design.constraints]
    return list(filter(None, [design.objective, *(rule.name for rule in rules if not rule.is_event)]))


def check_goal(design: Design, reported: Mapping[str, Collection[str]], table: MetricTable) -> None:
    """Takes each target's metrics. A target with none is one of which nothing is known, and may report anything."""
    spellings = metrics_named(design, table)
    if not all(reported.values()):
        return
    names = {name for own in reported.values() for name in own}
    for spelling in spellings:
        metric = table[spelling]
        # As a rule, `spills` may stand for AMD's two spill counts.
        stands_for = SPILL_METRICS if metric.name == "spills" and spelling != design.objective else ()
        if names.isdisjoint([metric.name, *stands_for]):
            if metric not in table:
                raise GoalError(str(unknown_name("metric", spelling, names)), names)
            targets, choices = " or ".join(reported), ", ".join(sorted(names))
            raise GoalError(f"the metric {metric.name} is not reported on {targets}. Choose from: {choices}.", names)
