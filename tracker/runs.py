"""Finds runs, names them, and writes and reads their measurements."""

import json
import shlex
from collections.abc import Collection, Iterable

import polars as pl
import zstandard
from sqlalchemy import select
from sqlalchemy.orm import Session

from ..reports.measurements import Measurements, rows_to_frame
from ..support.errors import InputError, UnreachableError
from ..toolchains.scripts.knobs import FOLDERS_FOR_REPRODUCING
from .git import WORKTREE
from .project import Tracker
from .storage import layers
from .storage.database import in_groups, now
from .storage.layers import Layers
from .storage.schema import Job, JobResult, Run, RunState, is_id

_JOB_RESULTS_AT_ONCE = 200


def get_run(tracker: Tracker, run_id: int) -> Run | None:
    found = get_runs(tracker, [run_id])
    return found[0] if found else None


def get_runs(tracker: Tracker, run_ids: Collection[int]) -> list[Run]:
    """The runs as they are now, in the order given."""
    own = select(Run).where(Run.project_id == tracker.project_id)
    with tracker.database.read() as session:
        found = {
            run.id: run
            for some in in_groups(filter(is_id, run_ids))
            for run in session.scalars(own.where(Run.id.in_(some)))
        }
    return [found[run_id] for run_id in run_ids if run_id in found]


def no_such_run(run_id: int) -> InputError:
    return InputError(f"there is no run {run_id}. `shaderdelta status` lists the latest ones.")


def why_unfinished(runs: Iterable[Run]) -> str | None:
    """Names the first run that failed or was cancelled. Unlike a broken one, such a run says nothing of its commit."""
    unfinished = (run for run in runs if run.state in (RunState.FAILED, RunState.CANCELLED))
    return next((f"run {run.id} could not be finished: {run.error}" for run in unfinished), None)


def check_finished(runs: Iterable[Run]) -> None:
    if problem := why_unfinished(runs):
        raise UnreachableError(problem)


def runs_on_each_target(tracker: Tracker, run: Run) -> dict[str, Run]:
    """This run, and for every other target the latest one that differs from it only in that."""
    alike = select(Run).where(
        Run.commit_id == run.commit_id,
        Run.worktree == run.worktree,
        Run.patch == run.patch,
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
    """The run as a SIDE that can be typed again, such as `1a2b3c4d5e:fold_phis.threshold=8`."""
    revision = WORKTREE if run.worktree else short_sha(run.commit.sha)
    if run.patch:
        revision = f"{short_sha(run.commit.sha)}+{short_sha(run.patch)}"
    knobs = (f"{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in run.knobs.items())
    return f"{revision}:{','.join(knobs)}" if run.knobs else revision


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
    moment = now(session)
    for run in runs:
        mark_done(run, stored, timeouts, moment)


def mark_done(run: Run, stored: Layers, timeouts: int, moment: float) -> None:
    run.snapshot_id, run.delta = stored
    run.state, run.error, run.batch_id = RunState.DONE, None, None
    run.timeouts, run.finished_at = timeouts, moment


def load_measurements(tracker: Tracker, run: Run) -> Measurements:
    """A run's measurements, sorted by program. A pending run has those that have arrived, and is marked partial."""
    with tracker.database.read() as session:
        run = session.get_one(Run, run.id)
        if run.state == RunState.DONE and (stored := layers_of(run)):
            frame, partial = tracker.layer_reader.read(session, stored), run.selection
        else:
            frame = layers.in_order(arrived_measurements(session, run).frame)
            partial = "still being measured" if run.state == RunState.PENDING else "it could not be measured"
    if tracker.settings.toolchain == "command":  # Not stored so, or each commit would store each failure again.
        folders = f'eval "$(shaderdelta build {shlex.quote(side_name(run))})"'
        frame = frame.with_columns(frame["error"].str.replace(FOLDERS_FOR_REPRODUCING, folders, literal=True))
    return Measurements(frame.with_columns(target=pl.lit(run.target)), side_name(run), partial)


def arrived_measurements(session: Session, run: Run) -> Measurements:
    """What the finished jobs of a pending run have measured."""
    results = select(JobResult.data).join(Job).where(Job.batch_id == run.batch_id, JobResult.inputs == run.inputs)
    shards = session.scalars(results.order_by(Job.id)).partitions(_JOB_RESULTS_AT_ONCE)
    # As Python's objects, a million rows would take gigabytes.
    frames = [
        rows_to_frame([row for each in some for row in json.loads(zstandard.decompress(each))]) for some in shards
    ]
    frames = [frame for frame in frames if frame.height] or [rows_to_frame([])]
    return Measurements.from_frame(pl.concat(frames, how="diagonal_relaxed", rechunk=True))
