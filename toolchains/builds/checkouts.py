"""A worker's own checkout. It fetches each commit once, and rewrites only the files that differ from the last."""

import os
import shutil
from pathlib import Path

from ...support.git import Finished, git_error, try_git
from ..interface import MissingProgramError, ToolchainError
from ..scripts.shell import Shell

# A build can write the checkout's git configuration, so git gets none of the service's secrets.
_INHERITED = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH")
_FOR_FETCHING = ("SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO", "https_proxy", "HTTPS_PROXY", "no_proxy")


class Checkout:
    def __init__(self, folder: Path, shell: Shell) -> None:
        self._folder = folder
        self._shell = shell

    def move_to(self, remotes: list[str], commit: str, diff: bytes | None, *, pristine: bool) -> None:
        """Files that git does not track are a build's, and stay unless the checkout is to be `pristine`."""
        self._folder.mkdir(parents=True, exist_ok=True)
        # The caller has the folder to itself, so these are left from a git that was killed.
        for name in ("index", "shallow", "HEAD", "config"):
            (self._folder / ".git" / f"{name}.lock").unlink(missing_ok=True)
        if not shutil.which("git"):
            raise MissingProgramError("git", "building a commit needs git, which is missing")
        self._git("init", "--quiet", "--template=")
        if self._try("rev-parse", "--verify", "--quiet", f"refs/commits/{commit}").returncode:
            self._fetch(remotes, commit)
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        if pristine:
            self._git("clean", "--quiet", "-ffdx")
        if diff:
            # By way of the index, the next checkout undoes all of it, new files included.
            self._git("apply", "--cached", "--whitespace=nowarn", data=diff)
            patched = self._git("write-tree").decode().strip()
            self._git("read-tree", "--reset", commit)
            self._git("read-tree", "--reset", "-u", patched)

    def _fetch(self, remotes: list[str], commit: str) -> None:
        for remote in remotes:
            arguments = ["fetch", "--quiet", "--no-tags", "--depth=1", "--", remote, f"{commit}:refs/commits/{commit}"]
            inherited = _environment(*_FOR_FETCHING)
            fetched = try_git(self._folder, *arguments, inherited=inherited, poll=self._shell.check_open)
            if not fetched.returncode:
                return
        raise MissingProgramError(
            remote,
            f"cannot fetch {commit[:10]} from {remote}: {git_error(fetched).splitlines()[0]}. "
            "Push the commit, and set `remote` in [build] to an address that workers reach.",
        )

    def _git(self, *arguments: str, data: bytes = b"") -> bytes:
        finished = self._try(*arguments, data=data)
        if finished.returncode:
            raise ToolchainError(f"git failed in {self._folder}, which may be deleted: {git_error(finished)}")
        return finished.stdout

    def _try(self, *arguments: str, data: bytes = b"") -> Finished:
        return try_git(self._folder, "-c", "core.autocrlf=false", *arguments, data=data, inherited=_environment())


def _environment(*more: str) -> dict[str, str]:
    return {name: os.environ[name] for name in (*_INHERITED, *more) if name in os.environ}
