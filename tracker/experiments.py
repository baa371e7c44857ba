"""Keeps experiments by name, checks the candidates that they would recommend, and analyses their runs."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..reports.experiments.analysis import Analysis
from ..reports.experiments.design import Design
from ..support.errors import InputError, NotFoundError, unknown_name
from .checks import confirm_failures, verify_changes
from .comparisons import directions_of, why_not_verified
from .lookalikes import lookalike_groups
from .project import Tracker
from .queue.tasks import Result, Steps, TaskRequest
from .runs import contents_of, load_measurements
from .storage.blobs import value_hash
from .storage.database import now
from .storage.schema import Experiment, ExperimentRun, Run, RunState, Task, TaskKind


def add_experiment(
    session: Session, tracker: Tracker, design: Design, runs: Sequence[dict[str, Run]], name: str | None, force: bool
) -> Experiment:
    """Stores an experiment over the baseline's and each candidate's runs, unless the same one is stored already."""
    run_ids = [(position, run.id) for position, by_target in enumerate(runs) for run in by_target.values()]
    is_named, name = name is not None, name or f"{design.axes[0].knobs[0]}-{value_hash(run_ids)[:6]}"
    if old := session.scalar(select(Experiment).filter_by(project_id=tracker.project_id, name=name)):
        has_same_runs = [(member.position, member.run_id) for member in old.members] == run_ids
        if has_same_runs and Design.from_json(old.design) == design:
            return old
        if is_named and not force:
            raise InputError(f"there is already another experiment named '{name}'. Choose a new name, or --replace it.")
        session.delete(old)
        session.flush()
    experiment = Experiment(project_id=tracker.project_id, name=name, design=design.to_json(), created_at=now(session))
    experiment.members = [ExperimentRun(position=at, run=session.get_one(Run, run_id)) for at, run_id in run_ids]
    session.add(experiment)
    return experiment


def list_experiments(tracker: Tracker, limit: int | None = None, offset: int = 0) -> list[Experiment]:
    """Lists the experiments, latest first."""
    own = select(Experiment).filter_by(project_id=tracker.project_id).order_by(Experiment.id.desc())
    with tracker.database.read() as session:
        return list(session.scalars(own.limit(limit).offset(offset)))


def get_experiment(tracker: Tracker, name: str) -> Experiment:
    with tracker.database.read() as session:
        found = session.scalar(select(Experiment).filter_by(project_id=tracker.project_id, name=name))
        if found is None:
            names = session.scalars(select(Experiment.name).filter_by(project_id=tracker.project_id))
            raise NotFoundError(str(unknown_name("experiment", name, names)))
        return found


def experiment_request(tracker: Tracker, experiment: Experiment, design: Design | None = None) -> TaskRequest:
    """Returns the task that finishes an experiment. `design` may ask it another question than its own."""
    fields = design.to_json() if design else experiment.design
    key, runs = value_hash(experiment.name, experiment.created_at, fields), experiment.runs
    return TaskRequest(
        TaskKind.EXPERIMENT, key, runs, _basis(tracker, runs), {"name": experiment.name, "design": fields}
    )


def _basis(tracker: Tracker, runs: Sequence[Run]) -> str:
    return value_hash(tracker.settings.verify, directions_of(tracker), [contents_of(run) for run in runs])


def experiment_steps(tracker: Tracker, task: Task) -> Steps:
    """Confirms every candidate's failures, and verifies those that the conclusions would name.

    A miscompile rules its candidate out, so the next step verifies the one that takes its place.
    """
    if all(run.state == RunState.DONE for run in task.runs):
        by_target = _by_target(task.runs).values()
        yield confirm_failures(tracker, [(runs[0], run) for runs in by_target for run in runs[1:]])
        analysis = analyse_runs(tracker, task.runs, Design.from_json(task.request["design"]))
        chosen = {
            at for each in analysis.recommendations for at in (each.candidate, each.passed_over) if at is not None
        }
        yield from verify_changes(tracker, [(runs[0], runs[1 + at]) for at in sorted(chosen) for runs in by_target])
    return Result(_basis(tracker, task.runs))


def analyse_runs(tracker: Tracker, runs: Sequence[Run], design: Design) -> Analysis:
    """Analyses an experiment's runs. While some are pending, it covers the programs that have arrived."""
    verifies = why_not_verified(tracker, runs[0]) is None
    loaded = {run.id: replace(load_measurements(tracker, run), verifies=verifies) for run in runs}
    measured = {target: [loaded[run.id] for run in own] for target, own in _by_target(runs).items()}
    return Analysis(design, measured, lookalike_groups(tracker, runs[0]), tracker.metric_table)


def _by_target(runs: Sequence[Run]) -> dict[str, list[Run]]:
    return {target: [run for run in runs if run.target == target] for target in dict.fromkeys(r.target for r in runs)}
