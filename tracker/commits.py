"""Records commits, and links each to its nearest recorded ancestor, so that history needs no git to be shown."""

from collections.abc import Collection, Mapping

from sqlalchemy import select

from .project import Tracker
from .storage.database import lock_project
from .storage.schema import Commit


def record_commits(tracker: Tracker, shas: Collection[str]) -> dict[str, int]:
    """The id of each of these commits."""
    of_project = select(Commit).where(Commit.project_id == tracker.project_id)
    with tracker.database.read() as session:
        recorded = {commit.sha: commit for commit in session.scalars(of_project)}

    # Git is asked outside the transaction, so go round again if another process records a commit meanwhile.
    while new := set(shas) - recorded.keys():
        details = tracker.repository.details([sha for sha in dict.fromkeys(shas) if sha in new])
        asked = recorded.keys() | new
        parents = tracker.repository.first_parents(asked)
        with tracker.database.write() as session:
            lock_project(session, tracker.project_id)
            recorded = {commit.sha: commit for commit in session.scalars(of_project)}
            if not recorded.keys() <= asked:
                continue
            for commit in details:
                if commit.sha not in recorded:
                    recorded[commit.sha] = Commit(project_id=tracker.project_id, **vars(commit))
                    session.add(recorded[commit.sha])
            session.flush()
            for sha, (ancestor, distance) in _nearest_ancestors(recorded.keys(), parents).items():
                recorded[sha].previous_id, recorded[sha].distance = recorded[ancestor].id, distance
    return {sha: recorded[sha].id for sha in shas}


def nearest_recorded(tracker: Tracker, shas: Collection[str]) -> list[Commit]:
    """Each commit if it is recorded, or else its nearest recorded first-parent ancestor, if it has one."""
    with tracker.database.read() as session:
        commits = session.scalars(select(Commit).where(Commit.project_id == tracker.project_id))
        recorded = {commit.sha: commit for commit in commits}
    unrecorded = set(shas) - recorded.keys()
    parents = tracker.repository.first_parents(unrecorded) if unrecorded and recorded else {}
    found = []
    for sha in shas:
        ancestor: str | None = sha
        while ancestor is not None and ancestor not in recorded:
            ancestor = parents.get(ancestor)
        if ancestor is not None:
            found.append(recorded[ancestor])
    return list(dict.fromkeys(found))


def _nearest_ancestors(recorded: Collection[str], parents: Mapping[str, str | None]) -> dict[str, tuple[str, int]]:
    """With the distance to each. Commits that have none are omitted, so one that git has pruned keeps its link."""
    leads_to: dict[str | None, tuple[str | None, int]] = {None: (None, 0)} | {sha: (sha, 0) for sha in recorded}
    nearest = {}
    for sha in recorded:
        passed = []
        ancestor = parents.get(sha)
        while ancestor is not None and ancestor not in leads_to:
            passed.append(ancestor)
            ancestor = parents.get(ancestor)
        found, distance = leads_to[ancestor]
        leads_to.update((each, (found, distance + len(passed) - index)) for index, each in enumerate(passed))
        if found is not None:
            nearest[sha] = (found, distance + len(passed) + 1)
    return nearest
