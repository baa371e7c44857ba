"""Deletes old side runs and reviews, and the measurements and assembly that nothing uses any more.

A commit's own runs are history, and are never pruned. Nor is a run that an experiment, a review or a regression uses.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, or_, select, text
from sqlalchemy.orm import InstrumentedAttribute, Session

from .database import Database, in_groups, lock_project, now
from .layers import in_delta
from .schema import (
    Assembly,
    Base,
    Batch,
    DeltaEntry,
    ExperimentRun,
    Measurement,
    Memo,
    Project,
    Regression,
    Review,
    ReviewRun,
    Run,
    Snapshot,
    SnapshotEntry,
    Task,
    TaskKind,
    TaskRun,
    Worker,
)
from .scopes import SCOPE_LENGTH, SCOPE_START

_SECONDS_PER_DAY = 86_400
_RUN_USERS = (ExperimentRun.run_id, ReviewRun.run_id, TaskRun.run_id, Regression.before_id, Regression.after_id)


@dataclass(frozen=True)
class Pruned:
    reviews: int
    runs: int
    measurements: int
    assemblies: int


def prune(database: Database, project_id: int, days: float, dry_run: bool = False) -> Pruned:
    with database.write() as session:
        # Measurements and assembly are swept for the whole database, so no project may be storing a run.
        for each in session.scalars(select(Project.id).order_by(Project.id)).all():
            lock_project(session, each)
        cutoff = now(session) - days * _SECONDS_PER_DAY
        attempt = session.begin_nested()
        reviews = _delete(session, Review, Review.project_id == project_id, Review.finished_at < cutoff)
        # A review's task holds its report. The others are queued again if they are needed.
        has_review = exists().where(Review.project_id == project_id, Review.key == Task.key)
        is_old = or_(Task.kind == TaskKind.REVIEW, Task.finished_at < cutoff)
        _delete(session, Task, Task.project_id == project_id, is_old, ~has_review)
        _delete(session, Memo, Memo.project_id == project_id, Memo.kind == "trace")
        runs = _delete_side_runs(session, project_id, cutoff)
        _delete(session, Worker, Worker.seen_at < now(session) - _SECONDS_PER_DAY)  # They were killed.
        pruned = Pruned(reviews, runs, _delete_unused_measurements(session), _delete_unused_assembly(session))
        if dry_run:
            attempt.rollback()
    return pruned


def _delete_side_runs(session: Session, project_id: int, cutoff: float) -> int:
    unused = select(Run).where(
        Run.project_id == project_id, Run.finished_at < cutoff, *(_unused(Run.id, user) for user in _RUN_USERS)
    )
    ids = [run.id for run in session.scalars(unused) if not run.is_history]
    return sum(_delete(session, Run, Run.id.in_(some)) for some in in_groups(ids))


def _delete_unused_measurements(session: Session) -> int:
    uses_entry = exists().where(Run.snapshot_id == DeltaEntry.snapshot_id, in_delta(Run.delta))
    _delete(session, DeltaEntry, ~uses_entry)
    unused = _unused(Snapshot.id, Run.snapshot_id)
    _delete(session, SnapshotEntry, SnapshotEntry.snapshot_id.in_(select(Snapshot.id).where(unused)))
    _delete(session, Snapshot, unused)

    # Without these, each deletion would scan the tables for references. Kept, they would make every run larger.
    users = (SnapshotEntry, DeltaEntry)
    for table in (model.__tablename__ for model in users):
        session.execute(text(f"CREATE INDEX pruning_{table} ON {table} (measurement_id)"))
    count = _delete(session, Measurement, *(_unused(Measurement.id, model.measurement_id) for model in users))
    for table in (model.__tablename__ for model in users):
        session.execute(text(f"DROP INDEX pruning_{table}"))
    return count


def _delete_unused_assembly(session: Session) -> int:
    if session.scalar(select(exists().select_from(Batch))):
        return 0  # A job stores its assembly long before its run stores the measurements that use it.
    unused = select(Assembly.hash).except_(select(Measurement.code_hash))
    scopes = select(func.substr(Run.inputs, 1, SCOPE_LENGTH)).where(Run.inputs.startswith(SCOPE_START))
    has_no_run = func.substr(Assembly.hash, 1, SCOPE_LENGTH).not_in(scopes)
    return _delete(session, Assembly, Assembly.hash.in_(unused) & has_no_run)


def _unused(key: InstrumentedAttribute[int], user: InstrumentedAttribute[Any]) -> ColumnElement[bool]:
    return ~exists().where(user == key)


def _delete(session: Session, model: type[Base], *conditions: ColumnElement[bool]) -> int:
    return session.connection().execute(delete(model).where(*conditions)).rowcount
