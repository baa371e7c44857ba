"""Turns what a user gives `review` into a base commit and the revision after each patch."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...support.errors import InputError
from ...support.text import printable
from ..git import WORKTREE, Revision
from ..patched_trees import PatchedTrees, PatchError
from ..project import Tracker
from ..runs import short_sha
from .patch_files import MAX_PATCHES, PatchSet, parse_patches, read_patch_files
from .trust import foreign_commits

_UNCOMMITTED = "Uncommitted changes"


@dataclass(frozen=True)
class Patch:
    subject: str
    revision: Revision | None
    """The base with this patch and those before it. None from the first patch with a problem on."""
    commit: str | None = None
    problem: str | None = None
    saw_no_shader: bool = False
    """Whether its problem cannot quote a shader, since its code was sandboxed or never ran."""


@dataclass(frozen=True)
class Series:
    """Patches on a base commit. Commits become diffs too, so that a branch under review stays out of the history."""

    title: str
    base: str
    patches: list[Patch]
    arguments: list[str]
    """What to give `review` for the same series."""
    notes: list[str] = field(default_factory=list)


def read_series(tracker: Tracker, sources: Sequence[str], base: str | None = None) -> Series:
    """Reads patch files or folders, or one range or revision. No source at all means the uncommitted changes."""
    text = sources[0] if sources else WORKTREE
    # A branch and a folder may share a name, as `compiler` or `fixes` do. Then the branch is meant.
    is_path = text == "-" or (os.path.exists(text) and not (os.path.isdir(text) and tracker.repository.find(text)))  # noqa: PTH110, PTH112  Path's methods raise for a name that is too long.
    if len(sources) > 1 or is_path or re.search(r"\.(patch|diff|mbox|mbx|eml|gz)$", text, re.IGNORECASE):
        series = series_of_patches(tracker, parse_patches(read_patch_files(sources)), base)
        # The summary is posted, so it does not say where the files are kept.
        series.arguments.extend(printable(Path(source).name or source) for source in sources)
        return series
    if base is not None:
        raise InputError(
            f"--base is for patch files. For commits, give a range, such as {base}..{text.split('..')[-1]}."
        )
    return series_of_commits(tracker, text)


def series_of_commits(tracker: Tracker, text: str, *, untrusted: bool = False) -> Series:
    """Returns the series of one commit, or the commits of `A..B` from where B branched off. B may be WORKTREE.

    The commits count as somebody else's with `untrusted`, or where any of them was fetched from somebody else.
    """
    repository = tracker.repository
    if ".." in text and not repository.find(text):
        left, right = re.split(r"\.\.\.?", text, maxsplit=1)
        start, end = repository.resolve(left or "HEAD").sha, repository.resolve(right or "HEAD")
    else:
        end = repository.resolve(text)
        if not (start := end.sha if end.worktree else repository.find(f"{end.sha}^") or ""):
            raise InputError(f"'{text}' has no parent to compare it with.{repository.shallow_hint()}")
    base, *shas = repository.line_of_commits(start, end.sha)
    if len(shas) > MAX_PATCHES:
        raise InputError(f"a review takes at most {MAX_PATCHES} patches, and '{text}' holds {len(shas):,} commits")

    foreign = foreign_commits(tracker, [base, *shas])
    trusted = not untrusted and foreign.isdisjoint(shas)
    # A merge request's base is on the branch that it is for, which need not be one that the project follows.
    is_base_safe = repository.are_accepted([base]) if untrusted else base not in foreign
    if not (trusted or is_base_safe) and tracker.settings.sandbox:
        raise InputError(
            f"the base, {short_sha(base)}, is on none of the project's branches, and a base runs outside the sandbox. "
            f"Start the range at one, as in main..{short_sha(end.sha)}, or add its branch to `branches`."
        )

    trees = PatchedTrees(tracker)
    commits = repository.details(shas) if shas else []
    patches = [
        Patch(printable(commit.subject), trees.revision(base, commit.sha, trusted=trusted), commit.sha)
        for commit in commits
    ]
    if end.worktree:
        revision = trees.revision(base, trees.snapshot(end.sha), trusted=trusted)
        if revision != (patches[-1].revision if patches else Revision(base)):
            patches.append(Patch(_UNCOMMITTED, revision))
        elif not patches:
            paths = " or ".join(tracker.settings.tracked_paths)
            raise InputError(f"there are no uncommitted changes to {paths}. To review the last commit: `review HEAD`.")
    if not patches:
        raise InputError(f"the range '{text}' holds no commits. The older revision goes first.")
    return Series(
        _title(patches), base, patches, [f"{short_sha(base)}..{WORKTREE if end.worktree else short_sha(end.sha)}"]
    )


def series_of_patches(tracker: Tracker, given: PatchSet, base: str | None = None) -> Series:
    """Applies the patches to `base`, or else to the base that they name, or else to HEAD."""
    repository, notes = tracker.repository, list(given.notes)
    if base is None and given.base:
        made_on = f"the patches were made on {short_sha(given.base)}"
        if not (named := repository.find(given.base)):
            notes.append(f"{made_on}, which this repository lacks, so HEAD is used.{repository.shallow_hint()}")
        elif foreign_commits(tracker, [named]):  # A base runs outside the sandbox.
            notes.append(f"{made_on}, which is on none of the project's branches, so HEAD is used.")
        else:
            base = named
    start = repository.resolve(base or "HEAD")
    if start.worktree:
        raise InputError(f"patches are applied to a commit, and {WORKTREE} is none")

    trees, tree = PatchedTrees(tracker), start.sha
    patches = []
    for patch in given.patches:
        try:
            tree = trees.apply(tree, (patch.diff or "").encode())
        except PatchError as error:
            patches.append(Patch(printable(patch.subject), None, problem=f"does not apply: {error}"))
            break
        patches.append(Patch(printable(patch.subject), trees.revision(start.sha, tree, trusted=False)))
    patches += [Patch(printable(patch.subject), None) for patch in given.patches[len(patches) :]]
    return Series(
        printable(given.title or _title(patches)), start.sha, patches, ["--base", short_sha(start.sha)], notes
    )


def _title(patches: Sequence[Patch]) -> str:
    return patches[0].subject + (f" (and {len(patches) - 1} more)" if len(patches) > 1 else "")
