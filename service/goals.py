"""Refuses an objective or a rule that names a metric which is not reported, before any work is queued for it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..reports.experiments.goal import Goal, GoalError, check_goal, metrics_named
from ..toolchains import toolchain_class
from ..tracker.experiments import known_metrics
from ..tracker.queue.planning import Plan
from ..tracker.queue.scheduling import RunOptions, scheduling
from ..tracker.runs import check_done, load_measurements
from .projects import Project


def check_goal_in_advance(project: Project, goal: Goal, baseline: Plan, options: RunOptions, may_wait: bool) -> None:
    """Checks the goal against the metrics that the compiler declares, or else those of an earlier run.

    With `may_wait`, the baseline is measured first if nothing else can tell.
    """
    table, targets = project.metric_table, options.targets or project.settings.targets
    if not metrics_named(goal, table):
        return
    if declared := baseline.description.metrics:
        check_goal(goal, {target: declared.get(target, ()) for target in targets}, table)
        return
    if toolchain_class(project.settings.toolchain).has_fixed_metrics:
        check_goal(goal, {target: [metric.name for metric in table] for target in targets}, table)
    reported = {target: known_metrics(project, baseline.request.revision.sha, target) for target in targets}
    if may_wait and not _meets_goal(project, goal, reported):  # The baseline may be the first to report the metric.
        with scheduling(project, [baseline], options) as (_, [runs]):
            pass
        check_done(done := project.scheduler.wait(runs.values()))
        reported = {run.target: load_measurements(project, run).metrics for run in done}
    check_goal(goal, reported, table)


def _meets_goal(project: Project, goal: Goal, reported: Mapping[str, Sequence[str]]) -> bool:
    with suppress(GoalError):
        check_goal(goal, reported, project.metric_table)
        return all(reported.values())
    return False
