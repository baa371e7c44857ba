"""The branches that a project follows, and what the watcher last saw of each."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import select

from ...support.errors import UnreachableError
from ..commits import nearest_recorded, record_commits
from ..project import Tracker
from ..remotes import BranchReader
from ..storage.database import now, upsert
from ..storage.schema import Branch, Commit


@dataclass(frozen=True)
class Line:
    """The commits of a branch that the watcher may measure: first parents, oldest first."""

    branch: str
    shas: list[str]
    rewritten: bool = False  # The tip that was seen last time has left the branch.
    error: str | None = None


def watched_branches(tracker: Tracker) -> list[Branch]:
    with tracker.database.read() as session:
        return list(session.scalars(select(Branch).where(Branch.project_id == tracker.project_id).order_by("name")))


def project_branches(tracker: Tracker) -> list[str]:
    return tracker.settings.branches or [BranchReader(tracker.repository.path).main_branch()]


def follow_branch(tracker: Tracker, name: str, backlog: int, since: str | None = None) -> Line:
    """Fetches the branch and records its tip. It starts at `since`, where it started before, or `backlog` back."""
    git = BranchReader(tracker.repository.path)
    source, error = git.source(name), None
    try:
        git.fetch(source)
    except UnreachableError as failure:
        if git.shared_tip(source) is None:
            raise
        error = str(failure)
    if (tip := git.shared_tip(source)) is None:
        raise git.unknown_branch(name)

    seen = next((branch for branch in watched_branches(tracker) if branch.name == name), None)
    base = git.resolve(since).sha if since else seen and git.find(seen.base)
    shas = git.commits_since(base, tip) if base else git.latest_commits(tip, backlog + 1)
    tip_id = record_commits(tracker, [tip])[tip]
    with tracker.database.write() as session:
        values = {"tip_id": tip_id, "base": shas[0], "seen_at": now(session), "error": error}
        insert = upsert(session, Branch).values(project_id=tracker.project_id, name=name, **values)
        session.execute(insert.on_conflict_do_update(index_elements=["project_id", "name"], set_=values))
    return Line(name, shas, seen is not None and not git.is_ancestor(seen.tip.sha, tip), error)


def followed_tips(tracker: Tracker, known: Mapping[str, str]) -> list[Commit]:
    """Returns the latest recorded commit of each of the project's branches, and of any other that has been watched."""
    git = BranchReader(tracker.repository.path)
    watched = {branch.name: branch.tip.sha for branch in watched_branches(tracker)}
    shas = []
    for name in dict.fromkeys([*project_branches(tracker), *watched]):
        # A clone that lacks what the watcher has seen is out of date.
        is_stale = name in watched and git.find(watched[name]) is None
        shas.append(known.get(name) or (watched[name] if is_stale else git.own_tip(git.source(name))))
    return nearest_recorded(tracker, [sha for sha in shas if sha])


def latest_commit(tracker: Tracker) -> str:
    """Returns HEAD, or the tip of a followed branch that has gone on from it, as happens in the watcher's clone."""
    git = BranchReader(tracker.repository.path)
    head = git.resolve("HEAD").sha
    return next((tip.sha for tip in followed_tips(tracker, {}) if git.is_ancestor(head, tip.sha)), head)
