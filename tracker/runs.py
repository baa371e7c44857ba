"""Finds runs, names them, and writes and reads their measurements."""

import json
import shlex
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import polars as pl
import zstandard
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ..reports.measurements import Measurements, rows_to_frame
from ..support.errors import InputError, NotFoundError, UnreachableError
from ..toolchains.scripts.knobs import FOLDERS_FOR_REPRODUCING
from .git import WORKTREE
from .privacy.results import visible_measurements
from .project import Tracker
from .storage import layers
from .storage.database import in_groups, now
from .storage.layers import Layers
from .storage.schema import Job, JobResult, Run, RunState, is_id
from .storage.scopes import scope_of

_JOB_RESULTS_AT_ONCE = 200


def get_run(tracker: Tracker, run_id: int) -> Run:
    if not (found := get_runs(tracker, [run_id])):
        raise NotFoundError(f"there is no run {run_id}. `shaderdelta status` lists the latest ones.")
    return found[0]


def get_runs(tracker: Tracker, run_ids: Collection[int]) -> list[Run]:
    """Returns the runs as they are now, in the order given."""
    own = select(Run).where(Run.project_id == tracker.project_id)
    with tracker.database.read() as session:
        found = {
            run.id: run
            for some in in_groups(filter(is_id, run_ids))
            for run in session.scalars(own.where(Run.id.in_(some)))
        }
    return [found[run_id] for run_id in run_ids if run_id in found]


def find_patch(tracker: Tracker, prefix: str) -> str | None:
    """Returns the name of a reviewed diff that starts with these digits."""
    stored = select(Run.patch).where(Run.project_id == tracker.project_id, Run.patch.startswith(prefix))
    with tracker.database.read() as session:
        return session.scalar(stored.limit(1))


def runs_like(tracker: Tracker, run: Run) -> list[Run]:
    """Returns the finished runs of other commits that were measured in the same way as this one."""
    alike = select(Run).filter_by(project_id=run.project_id, target=run.target, environment=run.environment)
    alike = alike.filter_by(corpus=run.corpus, state=RunState.DONE, worktree=False, pipeline=None)
    with tracker.database.read() as session:
        return [other for other in session.scalars(alike) if not other.knobs]


def why_unfinished(runs: Iterable[Run]) -> str | None:
    """Names the first run that failed or was cancelled. Unlike a broken one, such a run says nothing of its commit."""
    unfinished = (run for run in runs if run.state in (RunState.FAILED, RunState.CANCELLED))
    return next((f"run {run.id} could not be finished: {run.error}" for run in unfinished), None)


def check_finished(runs: Iterable[Run]) -> None:
    if problem := why_unfinished(runs):
        raise UnreachableError(problem)


def check_done(runs: Iterable[Run]) -> None:
    """Raises unless all these runs, which have been waited for, have measurements."""
    for run in runs:
        if run.state == RunState.BROKEN:
            raise InputError(f"{side_name(run)} cannot be measured: {run.error}")
        check_finished([run])
        if run.state == RunState.PENDING:
            raise UnreachableError(f"run {run.id} was queued again meanwhile")


def runs_on_each_target(tracker: Tracker, run: Run) -> dict[str, Run]:
    """Returns this run, and for every other target the latest one that differs from it only in that."""
    alike = select(Run).where(
        Run.commit_id == run.commit_id,
        Run.worktree == run.worktree,
        Run.patch == run.patch,
        Run.pipeline == run.pipeline,
        Run.environment == run.environment,
        Run.corpus == run.corpus,
    )
    with tracker.database.read() as session:
        others = session.scalars(alike.order_by(Run.id)).all()
    # Runs of the working tree have no commit to say that they saw the same files. Being requested together does.
    together = [other for other in others if not run.worktree or other.created_at == run.created_at]
    return {other.target: other for other in together if other.knobs == run.knobs} | {run.target: run}


def short_sha(sha: str) -> str:
    return sha[:10]


def side_name(run: Run) -> str:
    """Names the run as a SIDE that can be typed again, such as `1a2b3c4d5e:fold_phis.threshold=8`."""
    revision = WORKTREE if run.worktree else short_sha(run.commit.sha)
    if run.patch:
        revision = f"{short_sha(run.commit.sha)}+{short_sha(run.patch)}"
    knobs = [f"{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in run.knobs.items()]
    assignments = ",".join([*knobs, f"pipeline={run.pipeline}"] if run.pipeline else knobs)
    return f"{revision}:{assignments}" if assignments else revision


def contents_of(run: Run) -> tuple[object, ...]:
    """Returns a value that is equal for runs with the same statuses and metrics at this moment."""
    contents = layers_of(run) if run.state == RunState.DONE else (run.batch_id, run.inputs)
    return (run.state, run.selection, contents, run.verdict_epoch, scope_of(run.inputs))


def layers_of(run: Run) -> Layers | None:
    return None if run.snapshot_id is None else Layers(run.snapshot_id, run.delta)


def store_measurements(session: Session, runs: Collection[Run], measurements: Measurements) -> None:
    """Finishes runs of one project and target that have these measurements. The caller holds the project's lock."""
    first = next(iter(runs))
    latest_whole_run = session.scalar(
        select(Run)
        .where(Run.project_id == first.project_id, Run.target == first.target, Run.imported == first.imported)
        .where(Run.snapshot_id.is_not(None), Run.selection.is_(None), Run.finished_at.is_not(None))
        .order_by(Run.finished_at.desc())
        .limit(1)
    )
    similar = layers_of(first) or (layers_of(latest_whole_run) if latest_whole_run else None)
    stored = layers.store(session, first.project_id, measurements, similar)
    timeouts = int((measurements.frame["status"] == "timeout").sum())
    sharing = select(func.max(Run.verdict_epoch)).filter_by(snapshot_id=stored.snapshot_id, delta=stored.delta)
    verdict_epoch, moment = session.scalar(sharing) or 0, now(session)
    for run in runs:
        mark_done(run, stored, timeouts, verdict_epoch, moment)


def mark_done(run: Run, stored: Layers, timeouts: int, verdict_epoch: int, moment: float) -> None:
    if layers_of(run) != stored:
        run.needs_check = run.is_history and not run.imported
    run.snapshot_id, run.delta = stored
    run.state, run.error, run.batch_id = RunState.DONE, None, None
    run.timeouts, run.verdict_epoch, run.finished_at = timeouts, verdict_epoch, moment


def mark_pending(run: Run, batch_id: int) -> None:
    run.state, run.batch_id, run.error, run.finished_at = RunState.PENDING, batch_id, None, None


def end_runs(session: Session, runs: Iterable[Run], state: RunState, error: str) -> None:
    """Ends pending runs without their results. One that was being measured again keeps what it had."""
    moment = now(session)
    for run in runs:
        if stored := layers_of(run):
            mark_done(run, stored, run.timeouts, run.verdict_epoch, moment)
        else:
            run.state, run.error, run.batch_id, run.finished_at = state, error, None, moment
    session.flush()


def load_measurements(tracker: Tracker, run: Run) -> Measurements:
    """Returns a run's measurements with their verdicts, sorted by program. A pending run has those that arrived."""
    return visible_measurements(tracker, run, partial(_stored_measurements, tracker))


def _stored_measurements(tracker: Tracker, run: Run) -> Measurements:
    with tracker.database.read() as session:
        if run.state != RunState.DONE:  # A finished one is read as the caller has it, since memos are keyed by that.
            run = session.get_one(Run, run.id)
        if run.state == RunState.DONE and (stored := layers_of(run)):
            frame, why_partial = tracker.layer_reader.read(session, stored), run.selection
        else:
            frame = layers.in_order(arrived_measurements(session, run.batch_id, run.inputs).frame)
            why_partial = "still being measured" if run.state == RunState.PENDING else "it could not be measured"
        frame = tracker.verdict_reader.apply(session, frame, scope := scope_of(run.inputs))
    if frame["error"].count():  # The run's name is not stored there, or each commit would store each failure again.
        folders = folders_of(side_name(run))
        frame = frame.with_columns(frame["error"].str.replace(FOLDERS_FOR_REPRODUCING, folders, literal=True))
    return Measurements(frame.with_columns(target=pl.lit(run.target)), side_name(run), why_partial, scope=scope)


def folders_of(side: str) -> str:
    """Returns the shell code that sets the variables which a failed command needs."""
    return f'eval "$(shaderdelta build {shlex.quote(side)})"'


def arrived_rows(session: Session, batch_id: int | None, inputs: str | None) -> Iterator[list[dict[str, Any]]]:
    """Yields the rows of a batch's finished jobs in parts, since a million would take gigabytes as objects."""
    results = select(JobResult.data).join(Job).where(Job.batch_id == batch_id, JobResult.inputs == inputs)
    for some in session.scalars(results.order_by(Job.id)).partitions(_JOB_RESULTS_AT_ONCE):
        yield [row for each in some for row in json.loads(zstandard.decompress(each))]


def arrived_measurements(session: Session, batch_id: int | None, inputs: str | None) -> Measurements:
    frames = [rows_to_frame(rows) for rows in arrived_rows(session, batch_id, inputs) if rows] or [rows_to_frame([])]
    return Measurements.from_frame(pl.concat(frames, how="diagonal_relaxed", rechunk=True))
