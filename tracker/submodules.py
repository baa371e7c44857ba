"""Finds the repositories that hold the commits of a checkout's submodules."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import UnreachableError
from ..support.git import git_error, run_git, try_git
from ..toolchains.builds.recipe import holds_password


@dataclass(frozen=True)
class Submodule:
    commit: str
    remotes: list[str]  # Where a worker can fetch the commit: its repository on this host, and then that one's origin.


class SubmoduleRepositories:
    """The submodules that are initialised in a checkout, and those that git kept after they were removed."""

    def __init__(self, top: Path) -> None:
        self._checked_out = dict(_checked_out(top, ""))
        kept = _kept_in(_git_path(top, "--git-common-dir") / "modules")
        self.git_folders = sorted({*self._checked_out.values(), *kept})
        self._found: dict[tuple[str, str], Submodule | None] = {}

    def find(self, path: str, commit: str, store: Mapping[str, str]) -> Submodule | None:
        """Returns None for a submodule that was never initialised.

        A commit that is newer than the checkout's is fetched into the object store that the variables `store` name.
        """
        if (path, commit) not in self._found:
            holder = next((folder for folder in self.git_folders if _has(folder, commit, {})), None)
            if holder is None and (holder := self._checked_out.get(path)) and not _has(holder, commit, store):
                options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
                fetched = try_git(holder, "--git-dir=.", "fetch", *options, "origin", commit, variables=store)
                if fetched.returncode:
                    reason = git_error(fetched).partition("\n")[0]
                    raise UnreachableError(f"cannot fetch {commit[:10]} for the submodule {path}: {reason}")
            self._found[path, commit] = Submodule(commit, _remotes(holder)) if holder else None
        return self._found[path, commit]


def gitlinks(listing: bytes) -> dict[str, str]:
    """Maps each submodule to its commit, given the output of `ls-tree -z` or `ls-files --stage -z`."""
    entries = (os.fsdecode(line).split("\t", 1) for line in listing.split(b"\0") if line.startswith(b"160000 "))
    return {path: max(fields.split(), key=len) for fields, path in entries}


def _checked_out(checkout: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    """Yields the path and the git folder of each initialised submodule."""
    for path in gitlinks(try_git(checkout, "ls-files", "--stage", "-z").stdout):
        if (checkout / path / ".git").exists():
            yield prefix + path, _git_path(checkout / path, "--git-common-dir")
            yield from _checked_out(checkout / path, f"{prefix}{path}/")


def _kept_in(modules: Path) -> Iterator[Path]:
    """Yields the git folders under `.git/modules`, where a submodule's name may hold slashes."""
    for folder in modules.iterdir() if modules.is_dir() else ():
        is_repository = (folder / "HEAD").is_file()
        yield from [folder] if is_repository else []
        yield from _kept_in(folder / "modules" if is_repository else folder)


def _git_path(checkout: Path, option: str) -> Path:
    return Path(os.fsdecode(run_git(checkout, "rev-parse", "--path-format=absolute", option)).removesuffix("\n"))


def _has(git_folder: Path, commit: str, variables: Mapping[str, str]) -> bool:
    # The folder that a removed submodule names as its working tree is gone.
    arguments = ("--git-dir=.", "--work-tree=.", "cat-file", "-e", commit)
    return try_git(git_folder, *arguments, variables=variables).returncode == 0


def _remotes(git_folder: Path) -> list[str]:
    origin = os.fsdecode(
        try_git(git_folder.parent, "config", "--file", f"{git_folder}/config", "remote.origin.url").stdout
    )
    return [str(git_folder), *(url for url in origin.splitlines() if not holds_password(url))]
