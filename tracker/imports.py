"""Stores measurements that were made elsewhere, such as a shader-db log, as a finished run of a commit."""

from sqlalchemy import select

from ..reports.measurements import Measurements
from ..support.errors import InputError
from .commits import record_commits
from .git import Revision
from .project import Tracker
from .runs import store_measurements
from .storage.blobs import value_hash
from .storage.database import lock_project, now
from .storage.schema import Commit, Run, RunState


def import_run(tracker: Tracker, revision: Revision, target: str, measurements: Measurements) -> Run:
    """Stores a commit's imported run on a target. Importing again replaces its measurements and keeps its id."""
    if not target.strip() or not target.isprintable():
        raise InputError(f"{target!r} cannot be the name of a target")
    if len(measurements.targets) > 1:
        raise InputError(f"a run has one target, but these measurements have {', '.join(measurements.targets)}")
    commit_id = record_commits(tracker, [revision.sha])[revision.sha]
    key = value_hash("imported", revision.sha, revision.worktree, target)

    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        run = session.scalar(select(Run).where(Run.project_id == tracker.project_id, Run.key == key))
        if run is None:
            run = Run(
                project_id=tracker.project_id,
                key=key,
                commit=session.get_one(Commit, commit_id),
                worktree=revision.worktree,
                target=target,
                imported=True,
                environment="imported",
                state=RunState.PENDING,
                created_at=now(session),
            )
            session.add(run)
        store_measurements(session, [run], measurements)
        run.selection = measurements.partial
    return run


def imported_runs(tracker: Tracker, revision: Revision) -> dict[str, Run]:
    """Returns a revision's imported runs, by target."""
    of_commit = select(Run).join(Run.commit).where(Commit.project_id == tracker.project_id, Commit.sha == revision.sha)
    with tracker.database.read() as session:
        runs = session.scalars(of_commit.where(Run.imported, Run.worktree == revision.worktree).order_by(Run.id))
        return {run.target: run for run in runs}
