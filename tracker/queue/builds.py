"""Works out which build a revision needs, where the project has a `[build]`. Building it is left to a worker."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ...support.errors import InputError
from ...toolchains.builds.recipe import Build, Recipe
from ..git import Revision
from ..patched_trees import PatchedTrees
from ..project import Tracker
from ..storage.blobs import value_hash


class BuildPlanner:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._table = tracker.settings.build or {}
        self._recipe = Recipe.read(self._table)
        self._sources: dict[Revision, tuple[str | None, str]] = {}

    def build_for(self, revision: Revision, knobs: Mapping[str, Any]) -> Build:
        """Returns the revision's build, with those of `knobs` that the recipe declares."""
        own = {name: value for name, value in knobs.items() if name in self._recipe.knobs}
        existing = None
        if self._uses_build_dir(revision):
            if own:
                raise InputError(f"the knob {min(own)} needs a build of its own, which --build-dir rules out")
            existing = {"build": str(self._tracker.build_dir), "source": str(self._tracker.repository.path.resolve())}
        if revision not in self._sources:
            self._sources[revision] = self._source(revision)
        patch, content = self._sources[revision]
        values = self._recipe.knob_values(own)
        prefix = self._tracker.repository.prefix
        return Build(self._table, self._remotes, prefix, revision.sha, patch, content, values, existing)

    def _uses_build_dir(self, revision: Revision) -> bool:
        return self._tracker.build_dir is not None and revision.worktree and not revision.patch

    def _source(self, revision: Revision) -> tuple[str | None, str]:
        """Returns the blob of the diff to apply, if any, and a hash of the files that are built."""
        if not revision.worktree:
            return None, self._content(revision)
        if revision.patch:
            return revision.patch, self._content(self._trees.readable(revision))
        tree = self._trees.snapshot(revision.sha)
        patch = None if self._uses_build_dir(revision) else self._trees.revision(revision.sha, tree).patch
        return patch, self._content(Revision(tree))

    def _content(self, tree: Revision) -> str:
        ids = {path: self._trees.folder_id(tree, path) for path in self._recipe.paths}
        for path, found in ids.items():
            # A misspelt path would make all commits look the same.
            if found is None and self._trees.folder_id(Revision("HEAD"), path) is None:
                raise InputError(f"in [build], `paths` has '{path}', which is not in the repository")
        return value_hash(ids)

    @cached_property
    def _trees(self) -> PatchedTrees:
        return PatchedTrees(self._tracker)

    @cached_property
    def _remotes(self) -> list[str]:
        """Returns where to fetch from. The project's repository comes first, since it has the unpushed commits."""
        remote = self._recipe.remote
        if remote and ":" not in remote:
            remote = str(self._tracker.path(remote).resolve())
        return [str(self._tracker.repository.root()), *([remote] if remote else [])]
