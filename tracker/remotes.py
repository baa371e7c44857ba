"""Works out which git reference stands for a branch, and fetches it. A fetch moves only remote-tracking references."""

import time
from dataclasses import dataclass

from ..support.errors import InputError, UnreachableError, unknown_name
from ..support.git import git_error, try_git
from ..support.text import decode
from .git import Repository

_MAX_FETCH_SECONDS = 600


@dataclass(frozen=True)
class Source:
    """Where a branch's commits come from."""

    local: str | None
    remote: str | None = None
    remote_branch: str | None = None

    @property
    def tracking(self) -> str | None:
        return self.remote and f"refs/remotes/{self.remote}/{self.remote_branch}"


class BranchReader(Repository):
    def main_branch(self) -> str:
        """Returns the remote's default branch, or else `main` or `master`, or else whatever is checked out."""
        remote = self._usual_remote()
        if remote and (head := self._ask("symbolic-ref", "--quiet", f"refs/remotes/{remote}/HEAD")):
            return head.removeprefix(f"refs/remotes/{remote}/")
        for name in ("main", "master"):
            if self.find(f"refs/heads/{name}") or (remote and self.find(f"refs/remotes/{remote}/{name}")):
                return name
        return self._ask("symbolic-ref", "--quiet", "--short", "HEAD") or "HEAD"

    def source(self, name: str) -> Source:
        """Finds the source of `main` or `upstream/main`. `refs/heads/main` always means the local branch."""
        if name == "HEAD" or name.startswith("refs/"):
            return Source(name)
        if self._try("check-ref-format", f"refs/heads/{name}").returncode:
            raise InputError(f"{name!r} cannot be the name of a branch")
        remotes = self._remotes()
        for remote in remotes:
            if name.startswith(f"{remote}/"):
                return Source(None, remote, name.removeprefix(f"{remote}/"))
        local = f"refs/heads/{name}"
        upstream = self._ask("config", f"branch.{name}.remote")
        if upstream in remotes and (merged := self._ask("config", f"branch.{name}.merge")):
            return Source(local, upstream, merged.removeprefix("refs/heads/"))
        return Source(local, self._usual_remote(), name)

    def fetch(self, source: Source) -> None:
        """Fetches the branch. One that the remote has never had is no error, since it may be local."""
        if source.remote is None:
            return
        cause = self._fetch(source.remote, f"+refs/heads/{source.remote_branch}:{source.tracking}")
        if cause is not None and ("couldn't find remote ref" not in cause or self.find(str(source.tracking))):
            raise UnreachableError(f"cannot fetch from {source.remote}: {cause}")

    def fetch_objects(self, remote: str, reference: str) -> None:
        """Fetches a reference's commits and leaves them on no branch, so that git drops them in time."""
        if (cause := self._fetch(remote, reference)) is not None:
            raise UnreachableError(f"cannot fetch from {remote}: {cause}")

    def _fetch(self, remote: str, refspec: str) -> str | None:
        """Returns why the fetch failed, or None."""
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        deadline = time.monotonic() + _MAX_FETCH_SECONDS

        def check_deadline() -> None:
            if time.monotonic() > deadline:
                raise UnreachableError(f"fetching from {remote} took over {_MAX_FETCH_SECONDS} seconds")

        fetched = try_git(self.path, "fetch", *options, "--", remote, refspec, poll=check_deadline)
        return git_error(fetched).partition("\n")[0] if fetched.returncode else None

    def shared_tip(self, source: Source) -> str | None:
        """Returns the remote's tip, which is what the team sees, or else the local one."""
        return next((sha for name in (source.tracking, source.local) if name and (sha := self.find(name))), None)

    def own_tip(self, source: Source) -> str | None:
        """Returns the local tip if it only adds commits to the shared tip, and otherwise the shared tip."""
        shared, local = self.shared_tip(source), source.local and self.find(source.local)
        return local if shared and local and self.is_ancestor(shared, local) else shared

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self._try("merge-base", "--is-ancestor", older, newer).returncode == 0

    def are_related(self, one: str, other: str) -> bool:
        return self._try("merge-base", one, other).returncode == 0

    def parents(self, sha: str) -> list[str]:
        return self._ask("rev-parse", f"{sha}^@").split()

    def latest_commits(self, tip: str, count: int) -> list[str]:
        """Returns the last `count` first-parent commits, oldest first."""
        return self._first_parents(f"--max-count={count}", tip)

    def commits_since(self, base: str, tip: str) -> list[str]:
        """Returns the first-parent commits of `base..tip`, oldest first, preceded by the oldest one's parent."""
        return self.latest_commits(tip, len(self._first_parents(tip, f"^{base}")) + 1)

    def unknown_branch(self, name: str) -> InputError:
        return unknown_name("branch", name, self._ask("branch", "--all", "--format=%(refname:short)").split("\n"))

    def _first_parents(self, *arguments: str) -> list[str]:
        return self._run("rev-list", "--first-parent", *arguments, "--").decode().split()[::-1]

    def _remotes(self) -> list[str]:
        return self._ask("remote").split()

    def _usual_remote(self) -> str | None:
        remotes = self._remotes()
        return "origin" if "origin" in remotes else remotes[0] if len(remotes) == 1 else None

    def _ask(self, *arguments: str) -> str:
        """Returns git's output, which is empty if git fails."""
        return decode(self._try(*arguments).stdout).strip()
