"""Applies patches without touching the user's checkout, index, refs or objects.

Trees are built in an index of our own and kept in `.shaderdelta/patched/`, an object store that borrows from the
repository's. It may be deleted at any time: a patched revision is a commit and one stored diff, which rebuild its tree.

The diff also says whose changes these are, so that holds wherever the revision is named later. Only the user's own
start with `TRUSTED`, which `git apply` passes over and `git diff-tree` never prints.

A submodule that the checkout has is inlined: in these trees and diffs it is a plain folder.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from ..support.errors import InputError
from ..support.git import Finished, run_git, try_git
from ..support.text import decode
from .git import Repository, Revision
from .project import Tracker, state_folder
from .storage import blobs
from .storage.database import Database
from .storage.schema import Blob
from .submodules import Submodule, SubmoduleRepositories, gitlinks

MAX_DIFF_SIZE = 32 << 20

TRUSTED = b"Trusted: yes\n\n"
_GIT_DIFF = re.compile(rb"^diff --git ", re.MULTILINE)
_WITHOUT_PREFIXES = re.compile(rb"^diff --git (\S{1,4096}) \1$", re.MULTILINE)


class PatchError(InputError):
    """A patch does not apply."""


class PatchedTrees(Repository):
    """The project's repository, with the patched trees added. It reads a tree's id as it does a commit's."""

    def __init__(self, tracker: Tracker) -> None:
        super().__init__(tracker.repository.path)
        self._database = tracker.database
        self._tracked_paths = [self._from_top(path) or "." for path in tracker.settings.tracked_paths]
        # A build gets every submodule, as it gets every file.
        self._checked_out_paths = ["."] if tracker.settings.build else self._tracked_paths
        self._top = self.path / os.fsdecode(self._run("rev-parse", "--show-cdup")).strip()
        borrowed = self._run("rev-parse", "--path-format=absolute", "--git-path", "objects")
        self._submodules = SubmoduleRepositories(self._top)
        borrowed += b"".join(os.fsencode(f"{folder}/objects\n") for folder in self._submodules.git_folders)
        store = state_folder(tracker.folder).resolve() / "patched"
        alternates = store / "info" / "alternates"
        try:
            alternates.parent.mkdir(parents=True, exist_ok=True)
            if not alternates.exists() or alternates.read_bytes() != borrowed:
                alternates.write_bytes(borrowed)
        except OSError as error:
            raise InputError(f"{store}: {error.strerror}") from error
        self._variables = {"GIT_OBJECT_DIRECTORY": str(store), "GIT_LITERAL_PATHSPECS": "1"}

    def apply(self, tree: str, diff: bytes) -> str:
        """Returns the patched tree, or raises PatchError with git's reason."""
        inlined = self.inlined(tree)
        try:
            return self._apply(inlined, diff)
        except PatchError:
            if inlined == tree or b"Subproject commit" not in diff:
                raise
        return self.inlined(self._apply(tree, diff))

    def submodules(self, tree: str) -> dict[str, Submodule]:
        """Returns the tree's submodules, nested ones included, that the checkout has or once had, by path."""
        found: dict[str, Submodule] = {}
        pending = [("", tree)] if self._submodules.git_folders else []
        for prefix, outer in pending:
            for path, commit in gitlinks(self._output(None, "ls-tree", "-r", "-d", "-z", outer)).items():
                is_needed = _paths_within(prefix + path, self._checked_out_paths)
                if is_needed and (submodule := self._submodules.find(prefix + path, commit, self._variables)):
                    found[prefix + path] = submodule
                    pending.append((f"{prefix}{path}/", commit))
        return found

    def inlined(self, tree: str) -> str:
        """Returns the tree with its submodules as plain folders."""
        return self._with_folders(tree, {path: each.commit for path, each in self.submodules(tree).items()})

    def _with_folders(self, tree: str, folders: Mapping[str, str]) -> str:
        """Returns the tree with other trees in the place of these submodules."""
        if not folders:
            return tree
        with self._index_of(tree) as index:
            for path, inner in sorted(folders.items()):
                self._output(index, "update-index", "--force-remove", "--", path)
                self._output(index, "read-tree", f"--prefix={path}/", inner)
            return self._write_tree(index)

    def _apply(self, tree: str, diff: bytes) -> str:
        unpatched = self._run("rev-parse", f"{tree}^{{tree}}").decode().strip()
        errors = []
        for paths in self._path_options(diff):
            # The patch's line ends are LF by now, so a file with CRLF needs the last of these.
            for leniency in ((), ("--3way",), ("--ignore-whitespace",)):
                with self._index_of(tree) as index:
                    applied = self._git(index, "apply", "--cached", "--whitespace=nowarn", *paths, *leniency, data=diff)
                    # A three-way merge succeeds, and changes nothing, where the patch has been applied before.
                    if applied.returncode == 0 and (patched := self._write_tree(index)) != unpatched:
                        return patched
                    errors.append(decode(applied.stderr))
            with self._index_of(tree) as index:
                if self._git(index, "apply", "--cached", "--reverse", "--check", *paths, data=diff).returncode == 0:
                    raise PatchError("its changes are there already. Give the commit before them with --base.")
        reasons = [line.removeprefix("error: ") for line in errors[0].splitlines() if line.startswith("error: ")]
        raise PatchError("; ".join(reasons[:2]) or errors[0].strip() or "it changes nothing")

    def _path_options(self, diff: bytes) -> list[tuple[str, ...]]:
        """Returns the `git apply` options to try. The paths of `diff -u` may have a prefix, or be the project's."""
        if _GIT_DIFF.search(diff):
            return [("-p0",) if _WITHOUT_PREFIXES.search(diff) else ("-p1",)]
        folders = [(), (f"--directory={self._prefix}",)] if self._prefix else [()]
        return [(strip, *folder) for strip in ("-p1", "-p0") for folder in folders]

    def snapshot(self, head: str) -> str:
        """Returns the tree of `head`, with the uncommitted state of the paths that the project reads."""
        return self.inlined(self._snapshot(self._top, head, self._tracked_paths))

    def _snapshot(self, checkout: Path, head: str, paths: Sequence[str]) -> str:
        git = partial(run_git, checkout, variables=self._variables)
        changed = git("diff-index", "--ignore-submodules=dirty", "--name-only", "-z", head, "--", *paths)
        new = git("ls-files", "--others", "--exclude-standard", "-z", "--", *paths)
        with self._index_of(head) as index:
            git = partial(run_git, checkout, variables=self._variables_for(index))
            git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", data=changed + new)
            tree, links = self._write_tree(index), gitlinks(git("ls-files", "--stage", "-z"))
        folders = {}
        for path in links:
            if (checkout / path / ".git").exists() and (inner_paths := _paths_within(path, paths)):
                inner_head = run_git(checkout / path, "rev-parse", "HEAD").decode().strip()
                folders[path] = self._snapshot(checkout / path, inner_head, inner_paths)
        return self._with_folders(tree, folders)

    def revision(self, base: str, tree: str, *, trusted: bool) -> Revision:
        """Stores the tree as a diff on `base`, limited to the paths that the project reads."""
        ends = (self.inlined(base), self.inlined(tree), "--", *self._tracked_paths)
        diff = self._output(None, "diff-tree", "-r", "--patch", "--binary", "--full-index", *ends)
        if len(diff) > MAX_DIFF_SIZE:
            raise InputError(f"the changes are larger than {MAX_DIFF_SIZE >> 20} MB, which is the limit for a review")
        if not diff:
            return Revision(base)
        name = blobs.content_hash(diff := TRUSTED * trusted + diff)
        with self._database.write() as session:
            blobs.put(session, Blob, {name: diff})
        return Revision(base, worktree=True, patch=name)

    def is_trusted(self, revision: Revision) -> bool:
        """Returns whether a revision is a commit or the user's own changes, and not somebody else's patch."""
        return revision.patch is None or stored_diff(self._database, revision.patch).startswith(TRUSTED)

    def readable(self, revision: Revision) -> Revision:
        """Returns a revision that `read_file` accepts: its tree, if it is patched or has submodules."""
        if revision.patch is None:
            return revision if revision.worktree else Revision(self.inlined(revision.sha))
        return Revision(self.apply(revision.sha, stored_diff(self._database, revision.patch)))

    @contextmanager
    def _index_of(self, tree: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="shaderdelta-index-") as folder:
            index = Path(folder) / "index"
            self._output(index, "read-tree", tree)
            yield index

    def _write_tree(self, index: Path) -> str:
        """Returns the index's tree, without fetching the files that a partial clone lacks."""
        return self._output(index, "write-tree", "--missing-ok").decode().strip()

    def _output(self, index: Path | None, *arguments: str, data: bytes = b"") -> bytes:
        return run_git(self._top, *arguments, data=data, variables=self._variables_for(index))

    def _git(self, index: Path, *arguments: str, data: bytes) -> Finished:
        """Runs git at the top of the checkout, since in a subfolder `git apply` silently skips the other files."""
        return try_git(self._top, *arguments, data=data, variables=self._variables_for(index))

    def _variables_for(self, index: Path | None) -> dict[str, str]:
        return self._variables | ({"GIT_INDEX_FILE": str(index)} if index else {})


def stored_diff(database: Database, patch: str) -> bytes:
    with database.read() as session:
        return blobs.get(session, Blob, [patch])[patch]


def _paths_within(folder: str, paths: Sequence[str]) -> list[str]:
    """Returns what these paths cover of a folder, relative to it."""
    if any(PurePosixPath(folder).is_relative_to(path) for path in paths):
        return ["."]
    return [path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/")]


def _tracks_submodules(tracker: Tracker) -> bool:
    return bool(tracker.settings.compiler and SubmoduleRepositories(tracker.repository.root()).git_folders)


def readable_revisions(tracker: Tracker, revisions: Sequence[Revision]) -> tuple[Repository, list[Revision]]:
    """Returns the repository that holds these revisions' files, and their names in it."""
    if not any(revision.patch for revision in revisions) and not _tracks_submodules(tracker):
        return tracker.repository, list(revisions)
    trees = PatchedTrees(tracker)
    found = {revision: trees.readable(revision) for revision in dict.fromkeys(revisions)}
    return trees, [found[revision] for revision in revisions]
