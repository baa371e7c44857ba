"""Turns the knobs that name constants in source files into a patch, which is then built like any other."""

import difflib
import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from ..support.errors import InputError
from ..toolchains.builds.recipe import Recipe
from ..toolchains.scripts.knobs import KnobValue
from .git import WORKTREE, Revision
from .patched_trees import PatchedTrees
from .runs import short_sha


def with_constants(
    trees: PatchedTrees, revision: Revision, recipe: Recipe, values: Mapping[str, KnobValue]
) -> tuple[Revision, list[str]]:
    """Returns the revision with these constants set, and a description of each edit that changes something."""
    if not values:
        return revision, []
    is_uncommitted = revision.worktree and not revision.patch
    tree = trees.snapshot(revision.sha) if is_uncommitted else trees.readable(revision).sha
    descriptions = []
    for name, value in sorted(values.items()):
        constant = recipe.constants[name]
        path = posixpath.normpath(constant.file)
        if not any(PurePosixPath(path).is_relative_to(built) for built in recipe.paths):
            raise InputError(f"the knob {name} would do nothing: {path} is outside the `paths` of [build]")
        (content,) = trees.read_file([Revision(tree)], path)
        try:
            edit = constant.edit(content, value)
        except InputError as error:
            where = WORKTREE if is_uncommitted else short_sha(revision.sha)
            raise InputError(f"the knob {name} cannot be set at {where}: {error}") from error
        if content and edit.content != content:
            tree = trees.apply(tree, _diff(trees.prefix + path, content, edit.content))
            descriptions.append(edit.description)
    return trees.revision(revision.sha, tree, trusted=trees.is_trusted(revision)), descriptions


def _diff(path: str, before: bytes, after: bytes) -> bytes:
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", content) for content in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, os.fsencode(f"a/{path}"), os.fsencode(f"b/{path}"))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
