"""Lists regressions, and accepts and reopens them. The scheduler keeps them up to date."""

from ..support.errors import unknown_name
from ..tracker.checks import runs_being_checked, unconfirmed_runs
from ..tracker.comparisons import compare_runs
from ..tracker.history import rule_checks
from ..tracker.history.lines import measured_targets
from ..tracker.history.regressions import (
    accept_regression,
    count_regressions,
    get_regression,
    list_regressions,
    regressions_marker,
    reopen_regression,
)
from ..tracker.queue.status import latest_runs, live_workers, pending_tasks
from ..tracker.settings import DEFAULT_RULES
from ..tracker.storage.schema import Regression, RegressionState, RunState, TaskKind
from .projects import Project

__all__ = [
    "accept_regression",
    "count_regressions",
    "current_regressions",
    "get_regression",
    "idle_rules",
    "list_regressions",
    "regressions_marker",
    "reopen_regression",
    "runs_being_checked",
]


def current_regressions(project: Project, state: str | None, target: str | None) -> list[Regression]:
    """Lists the regressions, after following up on runs that finished while nothing served or watched the project."""
    if target and target not in (known := {*measured_targets(project), *project.settings.targets}):
        raise unknown_name("target", target, known)
    if state is not None and state not in list(RegressionState):
        raise unknown_name("state", state, RegressionState)
    project.scheduler.follow_up()
    checks = [task for task in pending_tasks(project) if task.kind == TaskKind.CHECK]
    checks = [task for task in checks if not any(run.batch_id for run in task.runs)]
    if checks and not project.scheduler.broker and not live_workers(project.database):  # Nobody else will do them.
        project.scheduler.wait(tasks=checks)
        project.scheduler.follow_up()
    if unconfirmed_runs(project):
        project.listener.note(
            "note: some runs have not been checked, and may yet open a regression. `watch` checks them."
        )
    return list_regressions(project, state, target)


def idle_rules(project: Project, chosen_only: bool = False) -> list[str]:
    """Returns a sentence for each rule that the latest run on no target could fire.

    With `chosen_only`, the default rules are left out, since they are written to suit any toolchain.
    """
    if chosen_only and project.settings.rules == DEFAULT_RULES:
        return []
    targets = measured_targets(project)
    runs = [run for target in targets for run in latest_runs(project, 1, target=target, state=RunState.DONE)]
    idle = rule_checks.idle_rules(project, [compare_runs(project, run, run).after for run in runs])
    return [f"the rule '{rule}' cannot fire, since {why}." for rule, why in idle.items()]
