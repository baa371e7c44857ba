"""Starts experiments, and analyses them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..reports.experiments.analysis import Analysis
from ..reports.experiments.design import PIPELINE, Design, too_many
from ..reports.experiments.goal import check_goal, metrics_named
from ..reports.experiments.search import require_optuna
from ..support.errors import InputError
from ..support.git import try_git
from ..support.text import decode
from ..support.toml import parse_toml
from ..toolchains import Knob
from ..tracker.experiments import (
    NameTakenError,
    add_experiment,
    analyse_runs,
    essential_runs,
    experiment_request,
    get_experiment,
    list_experiments,
    stored_verdict,
)
from ..tracker.git import Revision
from ..tracker.later_runs import new_experiment
from ..tracker.queue.cancelling import retry_runs
from ..tracker.queue.planning import Broken, Plan, Request, plan
from ..tracker.queue.scheduling import RunOptions, scheduling
from ..tracker.queue.tasks import add_task
from ..tracker.runs import check_done, load_measurements
from ..tracker.storage.schema import Experiment, Run, RunState
from .goals import check_goal_in_advance
from .projects import Project
from .sides import request_of
from .tasks import Access, Status, check_task, finish_task, start_task, status_of, task_status

__all__ = [
    "Choices",
    "NameTakenError",
    "Outline",
    "analyse",
    "check_question",
    "choices_at",
    "essential_runs",
    "finish_experiment",
    "follow_experiment",
    "get_experiment",
    "list_experiments",
    "outline",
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
    author: str | None = None,
    may_wait: bool = False,
) -> Experiment:
    """Queues an experiment. `pipelines` has the text of each pipeline file that the design names.

    Starting the same experiment again resumes it. A name that another holds is refused, unless it may be replaced.
    With `may_wait`, the baseline is measured first if nothing else can tell whether the goal's metrics are reported.
    """
    if name is not None and not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise InputError(f"an experiment's name must be one line of 1 to {MAX_NAME_LENGTH} characters")
    if design.search:
        require_optuna()
    base, files = project.repository.resolve(revision), dict(pipelines or {})
    project.refuse_server_files([base], _values_given(design, files))
    if project.is_remote and not files and any(PIPELINE in axis.knobs for axis in design.axes):
        raise InputError("a request may not name a pipeline file on the server")
    project.use_build_dir(build_dir, [base])
    baseline, candidates = _plan(project, design, base, files)
    options = RunOptions(targets, project.selection(only, affected))
    check_goal_in_advance(project, design, baseline, options, may_wait)

    new = new_experiment(project, design, baseline, files)
    new.name, new.author = name or "", author or _local_user(project)
    with scheduling(project, [baseline, *candidates], options) as (session, runs):
        experiment = add_experiment(session, project, new, runs, replace)
        add_task(session, project, experiment_request(project, experiment))
    if design.grows:  # Its later runs are not among those just asked for.
        retry_runs(project, [run for run in experiment.runs if run.state in (RunState.FAILED, RunState.CANCELLED)])
    project.submit()
    return experiment


def _values_given(design: Design, files: Mapping[str, str]) -> Iterator[object]:
    """Yields every value on an axis or in a pipeline file."""
    yield from (value for axis in design.axes for value in axis.values)
    values: list[object] = [parse_toml(text, name) for name, text in files.items()]
    while values:
        match values.pop():
            case dict(keys):
                values += keys.values()
            case list(items):
                values += items
            case value:
                yield value


def _plan(
    project: Project, design: Design, base: Revision, files: Mapping[str, str]
) -> tuple[Plan, list[Plan | Broken]]:
    """Plans the baseline and the candidates. Where those are yet to be chosen, it only checks each axis's values."""
    points = design.points
    if design.grows:
        samples = [axis.samples for axis in design.axes]
        points = [tuple(each[at % len(each)] for each in samples) for at in range(max(map(len, samples)))]
    baseline, *candidates = plan(
        project, [Request(base), *(request_of(base, design.knobs_at(at), files) for at in points)]
    )
    if isinstance(baseline, Broken):
        raise InputError(f"the baseline cannot be measured: {baseline.error}")
    if design.curve and not baseline.description.reports_ranges:
        raise too_many(design.size)
    return baseline, [] if design.grows else candidates


def _local_user(project: Project) -> str | None:
    if project.is_remote:
        return None
    return decode(try_git(project.repository.path, "config", "user.name").stdout).strip() or None


def check_question(project: Project, experiment: Experiment, design: Design) -> None:
    """Raises GoalError if the goal names a metric that the experiment's baseline turned out to lack."""
    if metrics_named(design, project.metric_table):
        baselines = [member.run for member in experiment.members if member.position == 0]
        if all(run.state == RunState.DONE for run in baselines):
            check_goal(
                design, {run.target: load_measurements(project, run).metrics for run in baselines}, project.metric_table
            )


def finish_experiment(
    project: Project, experiment: Experiment, objective: str | None = None, constraints: tuple[str, ...] | None = None
) -> Analysis:
    """Waits for an experiment, and analyses it, perhaps with another objective or other constraints than its own."""
    own = Design.from_json(experiment.design)
    design = own.with_goal(objective, constraints)
    check_question(project, experiment, design)
    if own.grows:  # Its own goal chooses the candidates.
        _finish(project, experiment, own)
        experiment = get_experiment(project, experiment.name)
        if (found := Design.from_json(experiment.design)).as_asked != own.as_asked:
            raise InputError(f"the experiment '{experiment.name}' was replaced meanwhile")
        design = replace(design, progress=found.progress)
    return analyse_runs(project, _finish(project, experiment, design), design)


def _finish(project: Project, experiment: Experiment, design: Design) -> list[Run]:
    task = finish_task(project, experiment_request(project, experiment, design))
    check_done(essential_runs(design, task.runs))
    check_task(task)
    return task.runs


def follow_experiment(project: Project, experiment: Experiment, design: Design | None, access: Access) -> Status:
    """Returns how far an experiment has got with this design, after starting any check that it still needs."""
    return task_status(project, start_task(project, experiment_request(project, experiment, design), access))


def analyse(project: Project, experiment: Experiment, design: Design | None = None) -> Analysis:
    """Analyses what has been measured so far."""
    return analyse_runs(project, experiment.runs, design or Design.from_json(experiment.design))


@dataclass(frozen=True)
class Outline:
    """What a list says of an experiment."""

    experiment: Experiment
    design: Design
    status: Status
    """Broken if a run is."""
    verdict: str | None


def outline(project: Project, experiment: Experiment, status: Status | None = None) -> Outline:
    """Outlines an experiment without analysing it or starting anything."""
    status, design = status or status_of(project, experiment), Design.from_json(experiment.design)
    broken = next((run for run in essential_runs(design, experiment.runs) if run.state == RunState.BROKEN), None)
    if broken and status.state == RunState.DONE:
        status = Status(RunState.BROKEN, status.percent, broken.error)
    verdict = stored_verdict(project, experiment) if status.state == RunState.DONE else None
    return Outline(experiment, design, status, verdict)


@dataclass(frozen=True)
class Choices:
    """What an experiment on a commit can vary and measure."""

    knobs: list[Knob]
    """Each with the commit's value as its default."""
    takes_pipelines: bool
    metrics: list[str]
    """Those that the compiler declares for the project's targets, or else all that are known."""


def choices_at(project: Project, revision: Revision) -> Choices:
    """Starts the commit's compiler, but builds nothing."""
    [planned] = plan(project, [Request(revision)])
    if planned.description is None:
        raise InputError(f"No experiment can start, since the commit cannot be measured: {planned.error}")
    description = planned.description
    values = {} if isinstance(planned, Broken) else planned.configuration["knobs"]
    knobs = [replace(knob, default=values.get(knob.name, knob.default)) for knob in description.knobs]
    declared = dict.fromkeys(
        name for target in project.settings.targets for name in description.metrics.get(target, ())
    )
    return Choices(
        knobs, description.pipeline is not None, list(declared) or [each.name for each in project.metric_table]
    )
