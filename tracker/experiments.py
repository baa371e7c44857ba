"""Keeps experiments by name, checks the candidates that they would recommend, and analyses their runs."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from ..reports.experiments.design import Design, Progress
from ..reports.experiments.goal import check_goal
from ..reports.measurements import KEY, Measurements
from ..support.errors import InputError, NotFoundError, unknown_name
from .checks import confirm_failures, verify_changes
from .comparisons import directions_of, why_not_verified
from .curves import find_curve
from .later_runs import Setup, add_runs
from .lookalikes import lookalike_groups
from .project import Tracker
from .queue.orders import Recompile
from .queue.tasks import Result, Steps, TaskRequest
from .runs import contents_of, load_measurements, side_name
from .storage.blobs import value_hash
from .storage.database import now
from .storage.schema import Commit, Experiment, ExperimentRun, Run, RunState, Task, TaskKind

if TYPE_CHECKING:  # The analysis loads NumPy, which most commands do without.
    from ..reports.experiments.analysis import Analysis


class NameTakenError(InputError):
    """Another experiment has the name."""


def add_experiment(
    session: Session, tracker: Tracker, new: Experiment, runs: Sequence[dict[str, Run]], force: bool
) -> Experiment:
    """Stores an experiment over the baseline's and each candidate's runs, unless the same one is stored already.

    One without a name is named for what it measures and what it looks for.
    """
    design = Design.from_json(new.design)
    run_ids = [(position, run.id) for position, by_target in enumerate(runs) for run in by_target.values()]
    pipelines = Setup.of(new).pipelines
    new.name = new.name or f"{design.axes[0].knobs[0]}-{value_hash(run_ids, new.design, pipelines)[:6]}"
    if old := session.scalar(select(Experiment).filter_by(project_id=tracker.project_id, name=new.name)):
        has_same_runs = [(member.position, member.run_id) for member in old.members[: len(run_ids)]] == run_ids
        has_same_files = not design.grows or pipelines == Setup.of(old).pipelines
        if has_same_runs and has_same_files and Design.from_json(old.design).as_asked == design.as_asked:
            return old
        if not force:
            raise NameTakenError(f"there is already another experiment named '{new.name}'. Choose a new name.")
        session.delete(old)
        session.flush()
    new.project_id, new.created_at = tracker.project_id, now(session)
    new.members = [ExperimentRun(position=at, run=session.get_one(Run, run_id)) for at, run_id in run_ids]
    session.add(new)
    session.flush()
    return new


def list_experiments(tracker: Tracker, limit: int | None = None, offset: int = 0, text: str = "") -> list[Experiment]:
    """Lists the experiments that have this text in their name or author, latest first."""
    own = select(Experiment).filter_by(project_id=tracker.project_id).order_by(Experiment.id.desc())
    own = own.where(or_(*(column.icontains(text, autoescape=True) for column in (Experiment.name, Experiment.author))))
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
    own, runs = Design.from_json(experiment.design), experiment.runs
    is_own = design is None or design.as_asked == own.as_asked
    fields = (design if design and not is_own else replace(own, progress=Progress())).to_json()
    arguments: dict[str, Any] = {"name": experiment.name, "design": fields}
    if is_own and own.grows:
        expected = (1 + own.max_candidates) * len(_by_target(runs)) if own.search else 0
        arguments |= {"grows": experiment.id, "toolchain": tracker.settings.toolchain, "expected_runs": expected}
    key = value_hash(experiment.name, experiment.created_at, fields)
    return TaskRequest(TaskKind.EXPERIMENT, key, runs, _basis(tracker, runs), arguments)


def _basis(tracker: Tracker, runs: Sequence[Run]) -> str:
    return value_hash(tracker.settings.verify, directions_of(tracker), [contents_of(run) for run in runs])


def essential_runs(design: Design, runs: Sequence[Run]) -> Sequence[Run]:
    """Returns the runs that must be done. A search goes on past a candidate that does not build, unless none does."""
    sound = [run for run in runs if run.state != RunState.BROKEN]
    return sound if design.search and len(sound) > len(_by_target(runs)) else runs


def experiment_steps(tracker: Tracker, task: Task) -> Steps:
    """Confirms every candidate's failures, and verifies those that the conclusions would name.

    A miscompile rules its candidate out, so the next step verifies the one that takes its place. A search or an exact
    curve first adds its candidates, and a search ends by measuring its best one without each axis in turn.
    """
    finished = Result(_basis(tracker, task.runs))
    design, growing = Design.from_json(task.request["design"]), None
    if any(run.state != RunState.DONE for run in essential_runs(design, task.runs)):
        return finished
    if "grows" in task.request:
        with tracker.database.read() as session:
            growing = session.get(Experiment, task.request["grows"])
        if growing is None:  # It has been replaced.
            return finished
        if len(growing.runs) != len(task.runs):  # Another worker has just taken this step.
            return None
        design = Design.from_json(growing.design)

    by_target = _by_target(task.runs).values()
    yield confirm_failures(tracker, [(runs[0], run) for runs in by_target for run in runs[1:] if not run.error])
    if growing and (yield from _add_candidates(tracker, task, growing, design)):
        return None
    analysis = analyse_runs(tracker, task.runs, design)
    chosen = {at for each in analysis.recommendations for at in (each.best, each.passed_over) if at is not None}
    pairs = [(runs[0], runs[1 + at]) for at in sorted(chosen) for runs in by_target]
    yield from verify_changes(tracker, [(baseline, run) for baseline, run in pairs if not run.error])
    best = analysis.recommendations[0].best
    if growing and len(design.axes) > 1 and best is not None and design.progress.ablated is None:
        knobs = design.knobs_at(design.points[best])
        without = [{knob: knobs[knob] for knob in knobs if knob not in axis.knobs} for axis in design.axes]
        add_runs(tracker, task, growing, replace(design, progress=replace(design.progress, ablated=best)), without)
        return None
    from ..reports.experiments.conclusions import verdict

    tracker.memos("experiment verdict", str).keep(_verdict_basis(tracker, task.runs, design), verdict(analysis))
    return finished


def _add_candidates(
    tracker: Tracker, task: Task, experiment: Experiment, design: Design
) -> Generator[Iterable[Recompile], None, bool]:
    """Queues the candidates that are due, and returns whether there were any."""
    from ..reports.experiments.search import next_batch, trials_of

    if not design.points:
        check_goal(
            design, {run.target: load_measurements(tracker, run).metrics for run in task.runs}, tracker.metric_table
        )
    if design.search and len(design.points) < design.max_candidates:
        new = next_batch(design, trials_of(analyse_runs(tracker, task.runs, design)) if design.points else [])
        progress = replace(design.progress, points=(*design.points, *new))
    elif not design.points:
        progress = yield from find_curve(tracker, task, experiment, design)
        new = list(progress.points)
    else:
        return False
    add_runs(tracker, task, experiment, replace(design, progress=progress), list(map(design.knobs_at, new)))
    return True


def _verdict_basis(tracker: Tracker, runs: Sequence[Run], design: Design) -> str:
    return value_hash(design.to_json(), _basis(tracker, runs))


def stored_verdict(tracker: Tracker, experiment: Experiment) -> str | None:
    """Returns an experiment's outcome in a few words, or None where its task has not worked that out."""
    memos = tracker.memos("experiment verdict", str)
    memos.fetch([basis := _verdict_basis(tracker, experiment.runs, Design.from_json(experiment.design))])
    return memos.get(basis)


def known_metrics(tracker: Tracker, sha: str, target: str) -> list[str]:
    """Returns the metrics of a finished run on the target: this commit's if there is one, and else the latest."""
    done = select(Run).join(Run.commit).where(Run.project_id == tracker.project_id, Run.target == target)
    done = done.where(Run.state == RunState.DONE, ~Run.imported)
    with tracker.database.read() as session:
        run = session.scalar(done.order_by(Commit.sha != sha, Run.selection.is_not(None), Run.id.desc()).limit(1))
    return load_measurements(tracker, run).metrics if run else []


def analyse_runs(tracker: Tracker, runs: Sequence[Run], design: Design) -> "Analysis":
    """Analyses an experiment's runs. While some are pending, it covers the programs that have arrived."""
    from ..reports.experiments.analysis import Analysis

    verifies = why_not_verified(tracker, runs[0]) is None
    loaded = {run.id: replace(load_measurements(tracker, run), verifies=verifies) for run in runs}
    measured = {
        target: [_all_failed(loaded[own[0].id], run) if run.state == RunState.BROKEN else loaded[run.id] for run in own]
        for target, own in _by_target(runs).items()
    }
    return Analysis(design, measured, lookalike_groups(tracker, runs[0]), tracker.metric_table)


def _all_failed(baseline: Measurements, broken: Run) -> Measurements:
    """Stands for a candidate that does not build: it compiles none of the baseline's programs."""
    failures = baseline.frame.select(*KEY, status=pl.lit("failed"), error=pl.lit(broken.error))
    return Measurements.from_frame(failures, side_name(broken), baseline.partial)


def _by_target(runs: Sequence[Run]) -> dict[str, list[Run]]:
    return {target: [run for run in runs if run.target == target] for target in dict.fromkeys(r.target for r in runs)}
