"""Stores the merge requests that the bot follows, the webhooks that wait for it, and what it has reported."""

import time
from collections.abc import Iterable
from dataclasses import asdict

from pydantic import TypeAdapter
from sqlalchemy import delete, exists, func, or_, select

from ..project import Tracker
from ..storage.database import upsert
from ..storage.schema import (
    FollowedMergeRequest,
    ForgeEvent,
    MergeRequestReview,
    Regression,
    RegressionNotice,
    RegressionState,
)
from .interface import MergeRequest

BRANCHES = 0
"""Stands in an event for the number of a merge request, where the event is about none."""

# A comment may leave its merge request's time of update as it was: GitLab moves that once a minute at most.
_SECONDS_TO_KEEP_READING = 120
_DETAILS = TypeAdapter(MergeRequest)


def details_of(followed: FollowedMergeRequest) -> MergeRequest:
    return _DETAILS.validate_python(followed.details)


def latest_update(tracker: Tracker) -> float | None:
    latest = select(func.max(FollowedMergeRequest.updated_at)).filter_by(project_id=tracker.project_id)
    with tracker.database.read() as session:
        return session.scalar(latest)


def record_listing(tracker: Tracker, requests: Iterable[MergeRequest]) -> None:
    """Stores a listing, and marks those that have changed as due to be read."""
    with tracker.database.write() as session:
        for request in requests:
            key = {"project_id": tracker.project_id, "number": request.number}
            followed = session.scalar(select(FollowedMergeRequest).filter_by(**key))
            if followed is None:
                session.add(followed := FollowedMergeRequest(**key))
            if followed.details != (details := asdict(request)):
                followed.details, followed.read_until = details, time.time() + _SECONDS_TO_KEEP_READING
            followed.updated_at = request.updated_at


def record_one(tracker: Tracker, request: MergeRequest) -> FollowedMergeRequest:
    """Stores a merge request that was asked for alone. It leaves `latest_update`, since others may be unseen."""
    key = {"project_id": tracker.project_id, "number": request.number}
    with tracker.database.write() as session:
        followed = session.scalar(select(FollowedMergeRequest).filter_by(**key))
        if followed is None:
            session.add(followed := FollowedMergeRequest(**key, updated_at=0, reviews=[]))
        followed.details, followed.read_until = asdict(request), time.time() + _SECONDS_TO_KEEP_READING
        return followed


def unfinished_merge_requests(tracker: Tracker) -> list[FollowedMergeRequest]:
    """Lists those that are due to be read, or that have something left to review or to post."""
    own = select(FollowedMergeRequest).filter_by(project_id=tracker.project_id).order_by(FollowedMergeRequest.number)
    unfinished = or_(FollowedMergeRequest.read_until.is_not(None), ~FollowedMergeRequest.is_settled)
    with tracker.database.read() as session:
        return list(session.scalars(own.where(unfinished)))


def save(tracker: Tracker, row: FollowedMergeRequest | RegressionNotice) -> None:
    with tracker.database.write() as session:
        session.add(row)


def is_wanted(tracker: Tracker, review_id: int) -> bool:
    """Returns whether any merge request still needs a review."""
    wanted = exists().where(MergeRequestReview.review_id == review_id, ~MergeRequestReview.withdrawn)
    with tracker.database.read() as session:
        return bool(session.scalar(select(wanted)))


def add_event(tracker: Tracker, number: int) -> None:
    with tracker.database.write() as session:
        insert = upsert(session, ForgeEvent).values(project_id=tracker.project_id, number=number)
        session.execute(insert.on_conflict_do_nothing())


def take_events(tracker: Tracker) -> set[int]:
    """Returns the numbers that webhooks have named since the last call. Polling makes up for any that are lost."""
    own = ForgeEvent.project_id == tracker.project_id
    with tracker.database.read() as session:
        if not session.scalar(select(exists().where(own))):
            return set()
    with tracker.database.write() as session:
        return set(session.scalars(delete(ForgeEvent).where(own).returning(ForgeEvent.number)))


def regressions_with_notices(tracker: Tracker) -> list[tuple[Regression, RegressionNotice]]:
    """Lists the regressions that are open or have been reported, oldest first. A new one gets a notice to fill in."""
    is_open = (Regression.state == RegressionState.OPEN) & ~Regression.withdrawn
    query = select(Regression, RegressionNotice).outerjoin(RegressionNotice).order_by(Regression.id)
    query = query.where(
        Regression.project_id == tracker.project_id, is_open | RegressionNotice.is_notified.is_not(None)
    )
    with tracker.database.read() as session:
        return [
            (regression, notice or RegressionNotice(regression_id=regression.id, is_notified=False))
            for regression, notice in session.execute(query)
        ]
