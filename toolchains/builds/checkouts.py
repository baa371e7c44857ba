"""A worker's own checkout. It fetches each commit once, and rewrites only the files that differ from the last."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...support.git import Finished, git_error, try_git
from ..interface import HostError, MissingProgramError
from ..processes import inherited_environment
from ..scripts.shell import Shell
from .host import check_output
from .recipe import Build

# A build can write the checkout's git configuration, so git gets no more secrets than the build, except to fetch.
_FOR_FETCHING = ("SSH_AUTH_SOCK", "GIT_SSH_COMMAND", "GIT_SSL_CAINFO", "https_proxy", "HTTPS_PROXY", "no_proxy")
_SHA256_DIGITS = 64
_SUBMODULE_MODE = "160000"
_LACKS_COMMIT = re.compile(r"not our ref|unadvertised object|couldn't find remote ref")
_DAMAGED = re.compile(r"corrupt|unable to (?:read|unpack|open)|bad (?:tree|object)|is empty|promisor", re.IGNORECASE)


@dataclass(frozen=True)
class Changes:
    """What a checkout did to the tracked files. Paths are absolute."""

    tracked: set[str]
    edited: set[str]
    added_or_deleted: set[str]


class Checkout:
    def __init__(self, folder: Path, shell: Shell) -> None:
        self._folder = folder
        self._shell = shell

    def move_to(self, build: Build, diff: bytes | None) -> Changes:
        """Checks out the commit, with its submodules as plain folders and the diff applied. Untracked files stay."""
        if not shutil.which("git"):
            raise MissingProgramError("git", "building a commit needs git, which is missing")
        self._folder.mkdir(parents=True, exist_ok=True)
        object_format = "sha256" if len(build.commit) == _SHA256_DIGITS else "sha1"
        self._git("init", "--quiet", "--template=", f"--object-format={object_format}")
        before = self._tracked_files()
        tree = self._tree_of(build, diff)
        self._git("read-tree", "--reset", "-u", tree)
        self._git("update-ref", "--no-deref", "HEAD", build.commit)
        after = self._tracked_files()
        edited = {path for path in before.keys() & after.keys() if before[path] != after[path]}
        return Changes(set(after), edited, before.keys() ^ after.keys())

    def keep_only(self, build: Build) -> None:
        """Checks out the commit in a copy of a checkout, and forgets every other commit that was fetched there."""
        if self.exists():
            self._try("update-index", "-q", "--refresh")  # Or git would rewrite each copied file, with a new date.
        self.move_to(build, None)
        wanted = {build.commit, *(submodule["commit"] for submodule in build.submodules.values())}
        others = set(self._git("for-each-ref", "--format=%(objectname)", "refs/commits").split()) - wanted
        self._git("update-ref", "--stdin", data="".join(f"delete refs/commits/{sha}\n" for sha in others).encode())
        for name in ("FETCH_HEAD", "spare-index"):  # The first names the remote.
            (self._folder / ".git" / name).unlink(missing_ok=True)
        self._git("reflog", "expire", "--expire=all", "--all")
        self._git("repack", "-adq", "--window=0")
        self._git("prune")

    def exists(self) -> bool:
        return (self._folder / ".git" / "HEAD").exists()

    def restore(self) -> None:
        """Deletes every untracked file, and undoes a build's edits of the tracked ones."""
        self._git("clean", "--quiet", "-ffdx")
        self._git("checkout-index", "--all", "--force", "--index")

    def _tree_of(self, build: Build, diff: bytes | None) -> str:
        """Makes the tree in a spare index, so that the checkout's own still knows which files are up to date."""
        spare = {"GIT_INDEX_FILE": ".git/spare-index"}
        self._fetch(build.commit, build.remotes)
        self._git("read-tree", build.commit, variables=spare)
        for path, submodule in sorted(build.submodules.items()):
            self._fetch(submodule["commit"], submodule["remotes"])
            self._git("update-index", "--force-remove", "--", path, variables=spare)
            self._git("read-tree", f"--prefix={path}/", submodule["commit"], variables=spare)
        if diff:
            self._git("apply", "--cached", "--whitespace=nowarn", data=diff, variables=spare)
        return self._git("write-tree", variables=spare).strip()

    def _tracked_files(self) -> dict[str, str]:
        """Maps each file to its mode and object id."""
        entries = (line.split("\t", 1) for line in self._git("ls-files", "--stage", "-z").split("\0")[:-1])
        return {f"{self._folder}/{path}": entry for entry, path in entries if not entry.startswith(_SUBMODULE_MODE)}

    def _fetch(self, commit: str, remotes: list[str]) -> None:
        reference = f"refs/commits/{commit}"
        if self._try("rev-parse", "--verify", "--quiet", reference).returncode == 0:
            return
        credentials = {name: os.environ[name] for name in _FOR_FETCHING if name in os.environ}
        errors = {}
        for remote in remotes:
            fetched = try_git(
                self._folder,
                *("--git-dir=.git", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--depth=1"),
                *("--", remote, f"{commit}:{reference}"),
                # A partial clone on this host must fetch the files that it lacks, which git allows only if asked.
                variables={"GIT_NO_LAZY_FETCH": "0"},
                inherited=inherited_environment() | credentials,
                poll=self._shell.check_open,
            )
            if fetched.returncode == 0:
                return
            errors[remote] = git_error(fetched)
            check_output(errors[remote])
            if fetched.returncode < 0 or not self.exists():
                raise HostError(f"fetching into {self._folder} was stopped")
        raise MissingProgramError(remotes[-1], _fetch_failure(commit, errors))

    def _git(self, *arguments: str, data: bytes = b"", variables: dict[str, str] | None = None) -> str:
        finished = self._try(*arguments, data=data, variables=variables)
        if finished.returncode:
            raise HostError(f"git {arguments[0]} failed in {self._folder}: {git_error(finished)}")
        return os.fsdecode(finished.stdout)

    def _try(self, *arguments: str, data: bytes = b"", variables: dict[str, str] | None = None) -> Finished:
        # If .git is deleted, git must not find a repository further up. The user's line ends must not be built.
        options = ("--git-dir=.git", "-c", "core.autocrlf=false")
        return try_git(
            self._folder, *options, *arguments, data=data, variables=variables, inherited=inherited_environment()
        )


def _fetch_failure(commit: str, errors: dict[str, str]) -> str:
    """Returns git's reason for each remote, and the advice that fits."""
    reasons = "; ".join(f"from {remote}: {_reason(error)}" for remote, error in errors.items())
    last = [*errors.values()][-1]
    if any(_DAMAGED.search(error) for error in errors.values()):
        advice = "An object cannot be read there. `git fsck` lists what is damaged."
    elif _LACKS_COMMIT.search(last):
        advice = "Push the commit there."
    else:
        advice = "Set `remote` in [build] to an address that workers reach."
    return f"cannot fetch {commit[:10]} {reasons}. {advice}"


def _reason(error: str) -> str:
    """Returns two of git's lines. One that names an object goes first, since both ends print at once in any order."""
    lines = sorted(error.splitlines(), key=lambda line: not re.search(r"\b[0-9a-f]{40,64}\b", line))
    return " ".join(lines[:2]).rstrip(". ")
