"""Records commits, and links each to its nearest recorded ancestor, so that history needs no git to be shown."""

from collections.abc import Collection, Container, Mapping
from typing import NamedTuple

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import Session

from .git import Repository
from .project import Tracker
from .storage.database import lock_project
from .storage.schema import Commit, Run


class _Recorded(NamedTuple):
    id: int
    previous_id: int | None
    distance: int


class _Ancestor(NamedTuple):
    sha: str
    distance: int


def record_commits(tracker: Tracker, shas: Collection[str]) -> dict[str, int]:
    """Records the commits that are new, and returns the id of each."""
    while True:
        with tracker.database.read() as session:
            recorded = _recorded(session, tracker.project_id)
        ids = {sha: commit.id for sha, commit in recorded.items()}
        new = [sha for sha in dict.fromkeys(shas) if sha not in ids]
        if not new or _add(tracker, new, recorded, ids):
            return {sha: ids[sha] for sha in shas}


def _add(tracker: Tracker, new: list[str], recorded: Mapping[str, _Recorded], ids: dict[str, int]) -> bool:
    """Adds the new commits, or returns False if another process recorded one while git was being asked."""
    details = tracker.repository.details(new)
    known = {*recorded, *new}
    links = _nearest_ancestors(tracker.repository, new, known, _roots(recorded))
    roots = [*_roots(recorded), *(sha for sha in new if sha not in links)]
    links |= _nearest_ancestors(tracker.repository, _may_be_relinked(recorded, new, links), known, roots)
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        if session.scalar(select(func.count()).where(Commit.project_id == tracker.project_id)) != len(recorded):
            return False
        commits = [Commit(project_id=tracker.project_id, **vars(commit)) for commit in details]
        session.add_all(commits)
        session.flush()
        ids |= {commit.sha: commit.id for commit in commits}
        rows = [
            {"id": ids[sha], "previous_id": ids[link.sha], "distance": link.distance} for sha, link in links.items()
        ]
        session.execute(update(Commit), rows)
    return True


def _may_be_relinked(recorded: Mapping[str, _Recorded], new: list[str], links: Mapping[str, _Ancestor]) -> list[str]:
    """Returns the recorded commits whose link may pass over a new one. Asking about all would walk all history."""
    below_new = {recorded[link.sha].id for link in links.values() if link.sha in recorded}
    over_gaps = [sha for sha, commit in recorded.items() if commit.distance > 1 and commit.previous_id in below_new]
    # Several commits without an ancestor may have come from shallow clones, which this one can now join up.
    roots = _roots(recorded)
    return over_gaps + roots if len(roots) > 1 or len(links) < len(new) else over_gaps


def _roots(recorded: Mapping[str, _Recorded]) -> list[str]:
    return [sha for sha, commit in recorded.items() if commit.previous_id is None]


def nearest_recorded(tracker: Tracker, shas: Collection[str]) -> list[Commit]:
    """Returns each commit if it is recorded, or else its nearest recorded first-parent ancestor, if it has one."""
    with tracker.database.read() as session:
        recorded = _recorded(session, tracker.project_id)
    others = set(shas) - recorded.keys() if recorded else set()
    links = _nearest_ancestors(tracker.repository, others, recorded, _roots(recorded))
    found = dict.fromkeys(links[sha].sha if sha in links else sha for sha in shas)
    with tracker.database.read() as session:
        return [session.get_one(Commit, recorded[sha].id) for sha in found if sha in recorded]


def _recorded(session: Session, project_id: int) -> dict[str, _Recorded]:
    columns = select(Commit.sha, Commit.id, Commit.previous_id, Commit.distance).filter_by(project_id=project_id)
    return {row.sha: _Recorded(row.id, row.previous_id, row.distance) for row in session.execute(columns)}


def _nearest_ancestors(
    repository: Repository, shas: Collection[str], known: Container[str], roots: Collection[str]
) -> dict[str, _Ancestor]:
    """Finds each commit's nearest known ancestor. One that git has pruned is omitted, and so keeps its link.

    Every known commit descends from one of `roots` or `shas`, so the search ends at their common ancestor.
    """
    limit, floor, nearest = 2 * len(shas) + 100, None, {}
    while shas:
        parents = repository.first_parents(shas, limit, floor)
        nearest = _follow(parents, shas, known)
        if len(nearest) == len(shas) or len(parents) < limit:
            break
        unlinked = {*roots, *(sha for sha in shas if sha not in nearest)}
        limit, floor = 16 * limit, floor or repository.common_ancestor(unlinked)
    return nearest


def _follow(parents: Mapping[str, str | None], shas: Collection[str], known: Container[str]) -> dict[str, _Ancestor]:
    leads_to: dict[str | None, tuple[str | None, int]] = {None: (None, 0)}
    nearest = {}
    for sha in shas:
        passed = []
        ancestor = parents.get(sha)
        while ancestor is not None and ancestor not in known and ancestor not in leads_to:
            passed.append(ancestor)
            ancestor = parents.get(ancestor)
        found, distance = leads_to.get(ancestor, (ancestor, 0))
        leads_to.update((each, (found, distance + len(passed) - index)) for index, each in enumerate(passed))
        if found is not None:
            nearest[sha] = _Ancestor(found, distance + len(passed) + 1)
    return nearest


def measured_commits(tracker: Tracker) -> list[Commit]:
    """Lists the commits that have a run, latest first."""
    measured = select(Commit).filter_by(project_id=tracker.project_id).where(exists().where(Run.commit_id == Commit.id))
    with tracker.database.read() as session:
        return list(session.scalars(measured.order_by(Commit.committed_at.desc(), Commit.id.desc())))
