"""The branches that a project follows, and what the watcher last saw of each."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select

from ...support.errors import UnreachableError, UserError
from ...support.git import try_git
from ...support.text import decode
from ..commits import nearest_recorded, record_commits
from ..project import Tracker
from ..remotes import BranchReader
from ..runs import short_sha
from ..storage.database import now, upsert
from ..storage.schema import Branch, Commit
from .lines import History

_MAX_NAMED = 100
_NAMED_COMMIT = re.compile(r"^(\w+) ([^\s~^]+)(?:~\d+)?$", re.MULTILINE)  # As `git name-rev` prints it.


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


def named_tips(tracker: Tracker, history: History) -> dict[str, Commit]:
    """Returns the last measured commit of each line of history, by branch name or else by hash.

    The project's branches come first, then any others that are watched, and then the rest, newest first.
    """
    tips = {branch.name: branch.tip for branch in watched_branches(tracker)}
    own, others, names = tracker.settings.branches or [], history.tips(), {}
    with suppress(UserError):  # The results can be read without the repository.
        git, own = BranchReader(tracker.repository.path), project_branches(tracker)
        for name in own:
            if name not in tips and (sha := git.own_tip(git.source(name))):
                tips.update((name, commit) for commit in nearest_recorded(tracker, [sha]))
        names = _local_branches(git, [tip.sha for tip in others])
    in_order = (name for name in dict.fromkeys([*own, *tips]) if name in tips)
    named = {name: tip for name in in_order if (tip := history.nearest_measured(tips[name].id))}
    for tip in [tip for tip in others if tip not in named.values()]:
        named[names[tip.sha] if tip.sha in names and names[tip.sha] not in named else short_sha(tip.sha)] = tip
    return named


def _local_branches(git: BranchReader, shas: Sequence[str]) -> dict[str, str]:
    """Returns a local branch for each of these commits that is among the first parents of one."""
    listing = decode(try_git(git.path, "name-rev", "--refs=refs/heads/*", *shas[:_MAX_NAMED]).stdout)
    return {sha: name for sha, name in _NAMED_COMMIT.findall(listing) if name != "undefined"}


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
