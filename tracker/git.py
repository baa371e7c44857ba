"""Reads a git repository through the `git` command. Nothing here writes to the repository or the checkout."""

import os
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..support.errors import InputError, unknown_name
from ..support.git import Finished, git_error, run_git, try_git
from ..support.text import decode

WORKTREE = "WORKTREE"


@dataclass(frozen=True)
class Revision:
    """A commit, or changes on top of one: the uncommitted state, or else the diff in the blob `patch`."""

    sha: str
    worktree: bool = False
    patch: str | None = None


@dataclass(frozen=True)
class CommitDetails:
    sha: str
    subject: str
    author: str
    committed_at: float


class Repository:
    """A git repository. Paths are relative to `path`, which may be a folder inside a checkout, or a bare repository."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._variables: dict[str, str] = {}
        found = self._try("rev-parse", "--show-prefix")
        if found.returncode:
            cause = "not a git repository" if b"not a git repository" in found.stderr else git_error(found)
            raise InputError(f"{path}: {cause}")
        self._prefix = os.fsdecode(found.stdout).removesuffix("\n")

    @property
    def prefix(self) -> str:
        """Returns `path` relative to the top of the checkout."""
        return self._prefix

    def root(self) -> Path:
        """Returns the folder to fetch from: the top of the checkout, or the bare repository."""
        question = "--show-toplevel" if self.has_checkout() else "--absolute-git-dir"
        return Path(os.fsdecode(self._run("rev-parse", question)).removesuffix("\n"))

    def has_checkout(self) -> bool:
        return self._run("rev-parse", "--is-inside-work-tree").strip() == b"true"

    def has_uncommitted_changes(self, *paths: str) -> bool:
        arguments = ("status", "--porcelain", "--ignore-submodules=none")
        status = self._try("--no-optional-locks", "--literal-pathspecs", *arguments, "--", *paths)
        return bool(status.stdout)

    def shallow_hint(self) -> str:
        """Returns a sentence to append to a message about a missing commit, or "" if the history is complete."""
        is_shallow = self._run("rev-parse", "--is-shallow-repository").strip() == b"true"
        return " This is a shallow clone: `git fetch --unshallow` gets the older commits." if is_shallow else ""

    def find(self, name: str) -> str | None:
        """Returns the commit that git knows by this name, if any."""
        found = self._try("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        if found.returncode == 0:
            found = self._try("rev-parse", "--verify", "--quiet", found.stdout.decode().strip() + "^{commit}")
        sha = found.stdout.decode().strip()
        return sha if found.returncode == 0 and sha.isalnum() else None

    def are_accepted(self, shas: Collection[str]) -> bool:
        """Returns whether a branch, a tag or HEAD contains each of these commits. A merge request's is in none."""
        accepted = ("--branches", "--remotes", "--tags", *filter(None, [self.find("HEAD")]))
        return not self._run("rev-list", "--max-count=1", "--stdin", "--not", *accepted, "--", lines=shas)

    def resolve(self, name: str) -> Revision:
        if name == WORKTREE:
            if not self.has_checkout():
                raise InputError(f"{self.path} has no working tree")
            return Revision(self.resolve("HEAD").sha, worktree=True)
        if sha := self.find(name):
            return Revision(sha)
        raise self._unknown_revision(name)

    def resolve_range(self, text: str) -> list[Revision]:
        """Returns one revision, or the commits of `A..B`, oldest first, preceded by the oldest one's parent."""
        if ".." not in text or self.find(text):
            return [self.resolve(text)]
        left, dots, right = re.split(r"(\.\.\.?)", text, maxsplit=1)
        start, end = self.resolve(left or "HEAD"), self.resolve(right or "HEAD")
        listing = self._run("rev-list", "--topo-order", "--reverse", "--parents", f"{start.sha}{dots}{end.sha}", "--")
        lines = [line.split() for line in listing.decode().splitlines()]
        if not lines and not end.worktree:
            raise InputError(f"the range '{text}' holds no commits. The older revision goes first.")
        if lines and len(lines[0]) == 1 and (hint := self.shallow_hint()):
            raise InputError(f"the range '{text}' reaches {lines[0][0][:10]}, whose parent is missing.{hint}")
        base = lines[0][1:2] if lines else [end.sha]
        revisions = [Revision(sha) for sha in [*base, *(line[0] for line in lines)]]
        return [*revisions, end] if end.worktree else revisions

    def line_of_commits(self, start: str, end: str) -> list[str]:
        """Returns the merge base of two commits, then the first parents of `end` that descend from it, oldest first."""
        found = self._try("merge-base", start, end)
        if found.returncode:
            raise InputError(f"the two ends have no commit in common.{self.shallow_hint()}")
        base = found.stdout.decode().strip()
        descendants = set(self._run("rev-list", "--ancestry-path", f"{base}..{end}", "--").split())
        line = self._run("rev-list", "--first-parent", "--reverse", f"{base}..{end}", "--").split()
        return [base, *(sha.decode() for sha in line if sha in descendants)]

    def details(self, shas: Collection[str]) -> list[CommitDetails]:
        listing = self._run(
            *("log", "--no-walk=unsorted", "--no-show-signature", "--stdin", "--encoding=UTF-8", "-z"),
            "--format=%H%x00%ct%x00%an%x00%s",
            lines=shas,
        )
        fields = decode(listing).split("\0")[:-1]
        return [
            CommitDetails(sha, subject, author, float(seconds or 0))
            for sha, seconds, author, subject in zip(*(fields[column::4] for column in range(4)), strict=True)
        ]

    def first_parents(self, shas: Collection[str], limit: int = -1, floor: str | None = None) -> dict[str, str | None]:
        """Maps these commits and their first-parent ancestors to their first parents.

        It leaves out pruned commits, and the ancestors of `floor`.
        """
        options = ("--first-parent", "--parents", "--ignore-missing", f"--max-count={limit}")
        listing = self._run("rev-list", *options, "--stdin", *(["--not", f"{floor}^@"] if floor else []), lines=shas)
        lines = (line.split() for line in listing.decode().splitlines())
        return {line[0]: line[1] if len(line) > 1 else None for line in lines}

    def common_ancestor(self, shas: Collection[str]) -> str | None:
        """Returns a commit that all of these have in their history, if git has them all and finds one."""
        return self._try("merge-base", "--octopus", *shas).stdout.decode().strip() or None

    def read_file(self, revisions: Sequence[Revision], path: str) -> list[bytes | None]:
        """Returns the file as it was at each revision, or None where there was none."""
        name = self._from_top(path)
        committed = iter(self._read_objects([f"{rev.sha}:{name}" for rev in revisions if not rev.worktree]))
        return [self._read_checked_out(path) if revision.worktree else next(committed) for revision in revisions]

    def folder_ids(self, revisions: Sequence[Revision], folder: str) -> list[str | None]:
        """Returns the folder's object id at each revision, or None where it is absent."""
        names = [f"{revision.sha}:{self._from_top(folder)}" for revision in revisions]
        answers = decode(self._run("cat-file", "--batch-check=%(objectname)", lines=names)).split("\n")
        uncommitted = WORKTREE if (self.path / folder).is_dir() else None
        return [
            uncommitted if revision.worktree else answer if answer.isalnum() else None
            for revision, answer in zip(revisions, answers, strict=False)
        ]

    def folder_id(self, revision: Revision, folder: str) -> str | None:
        """Returns the object id of a committed folder, file or submodule."""
        found = self._try("rev-parse", "--verify", "--quiet", f"{revision.sha}:{self._from_top(folder)}")
        return found.stdout.decode().strip() if found.returncode == 0 else None

    def read_folder(self, revision: Revision, folder: str) -> dict[str, bytes]:
        """Returns the files under the folder, by relative path. The worktree has new files, but not ignored ones."""
        if revision.worktree:
            names = _worktree_files(self.path / folder)
            contents = [self._read_checked_out(f"{folder}/{name}") for name in names]
        else:
            top = self._from_top(folder)
            listing = self._run("ls-tree", "-r", "-z", "--name-only", "--full-tree", f"{revision.sha}:{top}")
            names = [name for name in os.fsdecode(listing).split("\0")[:-1] if "\n" not in name]
            contents = self._read_objects([f"{revision.sha}:{posixpath.join(top, name)}" for name in names])
        return {name: data for name, data in zip(names, contents, strict=True) if data is not None}

    def _from_top(self, path: str) -> str:
        name = posixpath.normpath(self._prefix + path)
        return "" if name == "." else name

    def _read_checked_out(self, path: str) -> bytes | None:
        try:
            return (self.path / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError as error:
            raise InputError(f"{self.path / path}: {error.strerror}") from error

    def _read_objects(self, names: Sequence[str]) -> list[bytes | None]:
        output = self._run("cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks", lines=names)
        contents: list[bytes | None] = []
        position = 0
        for _ in names:
            body = output.index(b"\n", position) + 1
            kind, _space, size = output[position : body - 1].rpartition(b" ")
            position = body + int(size) + 1 if size.isdigit() else body
            contents.append(output[body : position - 1] if kind == b"blob" else None)
        return contents

    def _unknown_revision(self, name: str) -> InputError:
        if not self._run("rev-list", "--all", "--max-count=1") and self.find("HEAD") is None:
            return InputError(f"{self.path} has no commits yet. Make one first.")
        if ".." in name:
            return InputError(f"'{name}' is a range, where one revision is needed")
        if ":" in name and "=" in name:
            return InputError(f"unknown revision '{name}'. Here, knobs are set with --set.")
        stem = re.split(r"[~^]|@\{", name, maxsplit=1)[0]
        if stem != name and (sha := self.find(stem)):
            depth = int(self._run("rev-list", "--first-parent", "--count", sha, "--"))
            return InputError(
                f"unknown revision '{name}'. The first commit is {stem}~{depth - 1}.{self.shallow_hint()}"
            )
        if b"is ambiguous" in self._try("rev-parse", "--verify", "--end-of-options", stem).stderr:
            return InputError(f"several objects have a hash that starts with '{stem}'. Give more digits.")
        if re.fullmatch(r"[0-9a-f]{7,64}", stem) and (hint := self.shallow_hint()):
            return InputError(f"unknown revision '{name}'.{hint}")
        references = decode(self._run("for-each-ref", "--format=%(refname:short)")).split()
        return unknown_name("revision", stem or name, ["HEAD", WORKTREE, *references])

    def _run(self, *arguments: str, lines: Collection[str] = ()) -> bytes:
        request = os.fsencode("".join(f"{line}\n" for line in lines))
        return run_git(self.path, *arguments, data=request, variables=self._variables)

    def _try(self, *arguments: str) -> Finished:
        return try_git(self.path, *arguments, variables=self._variables)


def _worktree_files(folder: Path) -> list[str]:
    """Returns the files under a folder that git does not ignore, with those of its submodules."""
    listing = run_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = []
    for name in os.fsdecode(listing).split("\0")[:-1]:
        is_submodule = not name.endswith("/") and (folder / name / ".git").exists()
        files += [f"{name}/{inner}" for inner in _worktree_files(folder / name)] if is_submodule else [name]
    return files
