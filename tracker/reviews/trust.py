"""Tells the commits that a review may run with the user's rights from those that came from somebody else.

Anybody can write any name in a commit, and a fetch brings its tags along. So this asks how the commit got here.
"""

import re
from collections.abc import Collection

from ...support.git import run_git
from ...support.text import decode
from ..history.branches import project_branches, watched_branches
from ..project import Tracker
from ..remotes import BranchReader

# Entries of the reflogs, each with the commit that it led to.
_PUSHED = re.compile(r"^(\w+) update by push$", re.MULTILINE)
_FETCHED = re.compile(
    r"^(\w+) (?:(?:fetch|pull).*: (?:storing \w+|[Ff]ast-forward|forced-update)|.*moving.* to FETCH_HEAD)$",
    re.MULTILINE,
)


def foreign_commits(tracker: Tracker, shas: Collection[str]) -> set[str]:
    """Returns the commits that were neither made here nor pushed from here, and are on no branch of the project's."""
    git = BranchReader(tracker.repository.path)

    def outside(tips: Collection[str], *options: str) -> set[str]:
        request = "".join(f"{line}\n" for line in [*shas, *(f"^{tip}" for tip in tips)]).encode()
        listing = run_git(git.path, "rev-list", "--ignore-missing", "--stdin", "--not", *options, "--", data=request)
        return set(decode(listing).split()).intersection(shas)

    sources = map(git.source, {*project_branches(tracker), *(branch.name for branch in watched_branches(tracker))})
    accepted = [
        sha for source in sources for name in (source.local, source.tracking) if name and (sha := git.find(name))
    ]
    if not outside(accepted):
        return set()
    reflog = decode(run_git(git.path, "log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %gs"))
    on_no_branch = outside([*accepted, *filter(None, [git.find("HEAD")])], "--branches")
    made_here = outside([*accepted, *_FETCHED.findall(reflog)], "--remotes") - on_no_branch
    return outside([*accepted, *_PUSHED.findall(reflog)]) - made_here
