"""`shaderdelta cancel` and `shaderdelta retry`: take work out of the queue, and put it back."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from ...support.errors import InputError
from ..context import open_project
from ..options import ROW_ID, jobs_option, no_wait_option, together
from ..output import show, tell

if TYPE_CHECKING:
    from ...service.projects import Project
    from ...service.tasks import Unit

_work_options = together(
    click.argument(
        "run_ids", nargs=-1, type=ROW_ID, metavar="[RUN]...", help="Ids, as `shaderdelta status` lists them."
    ),
    click.option("--review", type=ROW_ID, metavar="N", help="This review, as a whole."),
    click.option("--experiment", metavar="NAME", help="This experiment, as a whole."),
    click.option("--reduction", type=ROW_ID, metavar="N", help="This reduction."),
    click.option("--timing", type=ROW_ID, metavar="N", help="This comparison of compile time."),
)


@click.command()
@_work_options
@click.option("--all", "everything", is_flag=True, help="All pending work of the project.")
def cancel(run_ids: Sequence[int], everything: bool, **named: Any) -> None:
    """Cancel pending runs, or a review or other such work. Workers stop their compilers within a few seconds."""
    from ...service import runs, tasks
    from ...service.values import side_name

    if bool(run_ids) + _count(named) + everything != 1:
        raise InputError("give either the ids of runs, --review, --experiment, --reduction, --timing or --all.")
    project = open_project()
    if unit := _unit(project, **named):
        show(f"{unit} is {tasks.cancel_unit(project, unit).state}.")
        return
    cancelled, others = runs.cancel_everything(project) if everything else (runs.cancel_runs(project, run_ids), 0)
    ids = [run.id for run in cancelled]
    for run in runs.get_runs(project, dict.fromkeys(run_ids or ids)):
        name = f"{run.id} ({side_name(run)} on {run.target})"
        show(f"Cancelled run {name}." if run.id in ids else f"Run {name} was already {run.state}.")
    if everything and not cancelled:
        show("Cancelled the work that follows from finished runs." if others else "No run is pending.")


@click.command()
@_work_options
@jobs_option
@no_wait_option
def retry(run_ids: Sequence[int], jobs: int | None, no_wait: bool, **named: Any) -> None:
    """Resume a review or other such work, or measure again whatever is not ok in some runs.

    Runs keep the corpus that they had.
    """
    from ...service import runs, tasks
    from ..history_text import print_steps

    if bool(run_ids) + _count(named) != 1:
        raise InputError("give either the ids of runs, --review, --experiment, --reduction or --timing")
    project = open_project(jobs)
    if unit := _unit(project, **named):
        show(f"{unit} is {tasks.retry_unit(project, unit, wait=not no_wait).state}.")
        return
    retried = {run.id for run in runs.retry_runs(project, run_ids)}
    chosen = runs.get_runs(project, dict.fromkeys(run_ids))
    for run in chosen:
        if run.id not in retried and not run.batch_id:
            tell(f"note: run {run.id} would come out the same, so it is not measured again.")
    print_steps(steps := runs.steps_of(project, chosen) if no_wait else runs.finish_runs(project, chosen))
    runs.check_done(step.run for step in steps if not step.run.batch_id)


def _count(named: dict[str, Any]) -> int:
    return sum(value is not None for value in named.values())


def _unit(
    project: "Project", review: int | None, experiment: str | None, reduction: int | None, timing: int | None
) -> "Unit | None":
    from ...service.experiments import get_experiment
    from ...service.reductions import get_reduction
    from ...service.reviews import get_review
    from ...service.timings import get_timing

    if reduction is not None:
        return get_reduction(project, reduction)
    if timing is not None:
        return get_timing(project, timing)
    if review is not None:
        return get_review(project, review)
    return None if experiment is None else get_experiment(project, experiment)
