"""Starts experiments, and analyses them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..reports.experiments.analysis import Analysis
from ..reports.experiments.design import Design
from ..reports.rules import parse_rule
from ..support.errors import InputError, unknown_name
from ..toolchains import Knob, toolchain_class
from ..tracker.experiments import add_experiment, analyse_runs, experiment_request, get_experiment, list_experiments
from ..tracker.git import Revision
from ..tracker.queue.planning import Broken, Request, plan
from ..tracker.queue.scheduling import RunOptions, scheduling
from ..tracker.queue.tasks import add_task
from ..tracker.runs import check_done
from ..tracker.storage.schema import Experiment
from .projects import Project
from .sides import request_of
from .tasks import Access, Status, check_task, finish_task, start_task, task_status

__all__ = [
    "analyse",
    "finish_experiment",
    "follow_experiment",
    "get_experiment",
    "knobs_at",
    "list_experiments",
    "start_experiment",
]

MAX_NAME_LENGTH = 200


def start_experiment(
    project: Project,
    design: Design,
    revision: str = "HEAD",
    *,
    name: str | None = None,
    targets: Sequence[str] = (),
    only: Sequence[str] = (),
    affected: bool = False,
    build_dir: Path | None = None,
    pipelines: Mapping[str, str] | None = None,
    replace: bool = False,
) -> Experiment:
    """Queues an experiment. `pipelines` has the text of each pipeline file that the design names.

    Starting the same experiment again resumes it. A name that another holds is refused, unless it may be replaced.
    """
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise InputError(f"an experiment's name must be one line of 1 to {MAX_NAME_LENGTH} characters")
    _check_goal(project, design)
    base = project.repository.resolve(revision)
    project.refuse_server_files([base], (value for axis in design.axes for value in axis.values))
    project.use_build_dir(build_dir, [base])
    candidates = [request_of(base, design.knobs_at(point), pipelines or {}) for point in design.points]
    plans = plan(project, [Request(base), *candidates])
    if isinstance(plans[0], Broken):
        raise InputError(f"the baseline cannot be measured: {plans[0].error}")
    with scheduling(project, plans, RunOptions(targets, project.selection(only, affected))) as (session, runs):
        experiment = add_experiment(session, project, design, runs, name, replace)
        add_task(session, project, experiment_request(project, experiment))
    project.submit()
    return experiment


def _check_goal(project: Project, design: Design) -> None:
    table = project.metric_table
    rules = [parse_rule(constraint, table) for constraint in design.constraints]
    if toolchain_class(project.settings.toolchain).has_fixed_metrics:
        for name in filter(None, [design.objective, *(rule.name for rule in rules if not rule.is_event)]):
            if table[name] not in table:
                raise unknown_name("metric", name, [metric.name for metric in table])


def finish_experiment(project: Project, experiment: Experiment, design: Design | None = None) -> Analysis:
    """Waits for an experiment, and analyses it. `design` may give it another objective or other constraints."""
    _check_goal(project, design or Design.from_json(experiment.design))
    task = finish_task(project, experiment_request(project, experiment, design))
    check_done(task.runs)
    check_task(task)
    return analyse_runs(project, task.runs, design or Design.from_json(experiment.design))


def follow_experiment(project: Project, experiment: Experiment, design: Design | None, access: Access) -> Status:
    """Returns how far an experiment has got with this design, after starting any check that it still needs."""
    return task_status(project, start_task(project, experiment_request(project, experiment, design), access))


def analyse(project: Project, experiment: Experiment, design: Design | None = None) -> Analysis:
    """Analyses what has been measured so far."""
    return analyse_runs(project, experiment.runs, design or Design.from_json(experiment.design))


def knobs_at(project: Project, revision: Revision) -> tuple[list[Knob], bool]:
    """Returns a commit's knobs, with its values as their defaults, and whether its compiler takes pipeline files."""
    [planned] = plan(project, [Request(revision)])
    if planned.description is None:
        raise InputError(f"No experiment can start, since the commit cannot be measured: {planned.error}")
    values = {} if isinstance(planned, Broken) else planned.configuration["knobs"]
    knobs = [replace(knob, default=values.get(knob.name, knob.default)) for knob in planned.description.knobs]
    return knobs, planned.description.pipeline is not None
