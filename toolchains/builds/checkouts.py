"""A worker's own checkout. It fetches each commit once, and rewrites only the files that differ from the last."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

from ..interface import MissingProgramError, ToolchainError
from ..scripts.placeholders import assignments
from ..scripts.shell import Shell, tail

_TIME_LIMIT = 2 * 3600
# Only `git fetch` gets these, and no code of the commit's runs then.
_FOR_FETCHING = ("SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO", "https_proxy", "HTTPS_PROXY", "no_proxy")
# A detached `gc` would outlive the job, and the user's own settings must not change what is built.
_GIT = "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.autocrlf=false -c gc.autoDetach=false"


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
        if self._try("rev-parse", "--verify", "--quiet", f"refs/commits/{commit}") is not None:
            self._fetch(remotes, commit)
        self._git("checkout", "--quiet", "--force", "--detach", commit)
        if pristine:
            self._git("clean", "--quiet", "-ffdx")
        if diff:
            with tempfile.NamedTemporaryFile(suffix=".diff") as file:
                file.write(diff)
                file.flush()
                # By way of the index, the next checkout undoes all of it, new files included.
                self._git("apply", "--cached", "--whitespace=nowarn", file.name)
            self._restore_from_index()

    def _restore_from_index(self) -> None:
        deleted = "diff-index --cached --no-renames --diff-filter=D --name-only -z HEAD"
        self._check(f"{_GIT} {deleted} | xargs -0 rm -f --\n{_GIT} checkout-index --all --force --index")

    def _fetch(self, remotes: list[str], commit: str) -> None:
        variables = {name: os.environ[name] for name in _FOR_FETCHING if name in os.environ}
        exports = "".join(f"export {line}\n" for line in assignments(variables | {"GIT_TERMINAL_PROMPT": "0"}))
        for remote in remotes:
            arguments = ["fetch", "--quiet", "--no-tags", "--depth=1", "--", remote, f"{commit}:refs/commits/{commit}"]
            if (complaint := self._run(f"{exports}{_GIT} {shlex.join(arguments)}")) is None:
                return
        raise MissingProgramError(
            remote,
            f"cannot fetch {commit[:10]} from {remote}: {str(complaint).splitlines()[0]}. "
            "Push the commit, and set `remote` in [build] to an address that workers reach.",
        )

    def _git(self, *arguments: str) -> None:
        self._check(f"{_GIT} {shlex.join(arguments)}")

    def _try(self, *arguments: str) -> str | None:
        return self._run(f"{_GIT} {shlex.join(arguments)}")

    def _check(self, script: str) -> None:
        if (complaint := self._run(script)) is not None:
            raise ToolchainError(f"git failed in {self._folder}, which may be deleted: {complaint}")

    def _run(self, script: str) -> str | None:
        """None, or else why it failed."""
        with tempfile.NamedTemporaryFile() as file:
            log = Path(file.name)
            ending = self._shell.run(script, {}, cwd=self._folder, stdout=log, stderr=log, time_limit=_TIME_LIMIT)
            return tail(log).removeprefix("fatal: ") or ending.describe(_TIME_LIMIT) if ending.code else None
