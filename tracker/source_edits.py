"""Turns the knobs that name constants in source files into a patch, which is then built like any other."""

import difflib
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from ..support.errors import InputError
from ..toolchains.builds.recipe import Build, Recipe
from ..toolchains.scripts.constants import parse_constant
from ..toolchains.scripts.knobs import KnobValue
from .git import WORKTREE, Revision
from .patched_trees import TRUSTED, PatchedTrees, stored_diff
from .project import Tracker
from .runs import short_sha
from .storage import blobs
from .storage.database import Database
from .storage.schema import Blob


def with_constants(
    trees: PatchedTrees, revision: Revision, recipe: Recipe, values: Mapping[str, KnobValue]
) -> tuple[Revision, list[str]]:
    """Returns the revision with these constants set, and a description of each edit that changes something."""
    if not values:
        return revision, []
    is_uncommitted = revision.worktree and not revision.patch
    tree = trees.snapshot(revision.sha) if is_uncommitted else trees.readable(revision).sha
    where = WORKTREE if is_uncommitted else short_sha(revision.sha)
    diff, descriptions = _edit(recipe, values, _read_files(trees, tree, recipe, values), trees.prefix, where)
    tree = trees.apply(tree, diff) if diff else tree
    return trees.revision(revision.sha, tree, trusted=trees.is_trusted(revision)), descriptions


def constant_files(tracker: Tracker, build: Build, knobs: Iterable[str]) -> dict[str, bytes]:
    """Returns the build's source file for each of these knobs that is a constant."""
    recipe = Recipe.read(build.recipe)
    if not (names := recipe.constants.keys() & set(knobs)):
        return {}
    trees = PatchedTrees(tracker)
    return _read_files(trees, trees.readable(Revision(build.commit, bool(build.patch), build.patch)).sha, recipe, names)


def edited_build(database: Database, build: Build, knobs: Mapping[str, object], files: Mapping[str, bytes]) -> Build:
    """Sets the constants among these knobs where there is no repository. `files` comes from `constant_files`."""
    recipe = Recipe.read(build.recipe)
    values = {name: parse_constant(name, knobs[name]) for name in knobs if name in recipe.constants}
    diff, descriptions = _edit(recipe, values, files, build.prefix, short_sha(build.commit))
    if not diff:
        return replace(build, constants=values)
    whole = (stored_diff(database, build.patch) if build.patch else TRUSTED) + diff
    with database.write() as session:
        blobs.put(session, Blob, {(patch := blobs.content_hash(whole)): whole})
    return replace(
        build, patch=patch, content=blobs.value_hash(build.content, patch), constants=values, edits=descriptions
    )


def _read_files(trees: PatchedTrees, tree: str, recipe: Recipe, names: Iterable[str]) -> dict[str, bytes]:
    files = {}
    for name in sorted(names):
        path = posixpath.normpath(recipe.constants[name].file)
        if not any(PurePosixPath(path).is_relative_to(built) for built in recipe.paths):
            raise InputError(f"the knob {name} would do nothing: {path} is outside the `paths` of [build]")
        if (content := trees.read_file([Revision(tree)], path)[0]) is not None:
            files[name] = content
    return files


def _edit(
    recipe: Recipe, values: Mapping[str, KnobValue], files: Mapping[str, bytes], prefix: str, where: str
) -> tuple[bytes, list[str]]:
    """Returns one diff for all the constants, and a description of each edit that changes something."""
    diffs, descriptions = [], []
    edited: dict[str, bytes] = {}
    for name, value in sorted(values.items()):
        path = posixpath.normpath(recipe.constants[name].file)
        content = edited.get(path, files.get(name))
        try:
            edit = recipe.constants[name].edit(content, value)
        except InputError as error:
            raise InputError(f"the knob {name} cannot be set at {where}: {error}") from error
        if content and edit.content != content:
            edited[path] = edit.content
            diffs.append(_diff(prefix + path, content, edit.content))
            descriptions.append(edit.description)
    return b"".join(diffs), descriptions


def _diff(path: str, before: bytes, after: bytes) -> bytes:
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", content) for content in (before, after))
    source, target = os.fsencode(f"a/{path}"), os.fsencode(f"b/{path}")
    lines = [
        b"diff --git %s %s\n" % (source, target),
        *difflib.diff_bytes(difflib.unified_diff, old, new, source, target),
    ]
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
