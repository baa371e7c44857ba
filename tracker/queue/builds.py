"""Works out which build a revision needs, where the project has a `[build]`. Building it is left to a worker."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any

from ...compiler.cache import Cache, default_cache_dir
from ...support.errors import InputError
from ...toolchains.builds.folders import SYSTEM_RECORD, builds_root
from ...toolchains.builds.host import host_tools
from ...toolchains.builds.recipe import Build, Recipe
from ...toolchains.builds.system_files import SystemRecord
from ...toolchains.registry import toolchain_class
from ...toolchains.scripts.constants import parse_constant
from ..git import Revision
from ..patched_trees import PatchedTrees
from ..project import STATE_FOLDER, Tracker
from ..source_edits import with_constants
from ..storage.blobs import value_hash
from .system_files import reported_files


class BuildPlanner:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._table = tracker.settings.build or {}
        self._recipe = Recipe.read(self._table)
        self._sources: dict[Revision, tuple[str | None, str]] = {}
        self._submodules: dict[str, dict[str, Any]] = {}

    def build_for(self, revision: Revision, knobs: Mapping[str, Any]) -> Build:
        """Returns the revision's build, with those of `knobs` that the recipe declares."""
        own = {name: value for name, value in knobs.items() if name in self._recipe.knobs}
        constants = {name: parse_constant(name, knobs[name]) for name in knobs if name in self._recipe.constants}
        existing = None
        if self._uses_build_dir(revision):
            for name in sorted(own | constants):
                raise InputError(f"the knob {name} needs a build of its own, which --build-dir rules out")
            existing = {"build": str(self._tracker.build_dir), "source": str(self._tracker.repository.path.resolve())}
        revision, edits = with_constants(self._trees, revision, self._recipe, constants)
        if revision not in self._sources:
            self._sources[revision] = self._source(revision)
        patch, content = self._sources[revision]
        if revision.sha not in self._submodules:
            found = self._trees.submodules(revision.sha)
            self._submodules[revision.sha] = {path: asdict(submodule) for path, submodule in found.items()}
        return Build(
            recipe=self._table,
            remotes=self._remotes,
            prefix=self._tracker.repository.prefix,
            commit=revision.sha,
            patch=patch,
            content=content,
            knobs=self._recipe.knob_values(own),
            existing=existing,
            submodules=self._submodules[revision.sha],
            host_tools=self._host_tools,
            constants=constants,
            edits=edits,
            base_content=self._source(Revision(revision.sha))[1] if patch else None,
        )

    def environment(self) -> str:
        """Returns the `Build.environment` of every build that this plans."""
        return Build.environment_of(self._table, self._host_tools)

    def _uses_build_dir(self, revision: Revision) -> bool:
        return self._tracker.build_dir is not None and revision.worktree and not revision.patch

    def _source(self, revision: Revision) -> tuple[str | None, str]:
        """Returns the blob of the diff to apply, if any, and a hash of the files that are built."""
        if revision.patch or not revision.worktree:
            return revision.patch, self._content(self._trees.readable(revision))
        tree = self._trees.snapshot(revision.sha)
        patch = None if self._uses_build_dir(revision) else self._trees.revision(revision.sha, tree, trusted=True).patch
        return patch, self._content(Revision(tree))

    def _content(self, tree: Revision) -> str:
        ids = {path: self._trees.folder_id(tree, path) for path in self._recipe.paths}
        for path, found in ids.items():
            # A misspelt path would make all commits look the same.
            if found is None and self._trees.folder_id(self._trees.readable(Revision("HEAD")), path) is None:
                raise InputError(f"in [build], `paths` has '{path}', which is not in the repository")
        return value_hash(ids)

    @cached_property
    def _host_tools(self) -> str:
        settings = self._tracker.settings
        tools = host_tools(self._recipe, toolchain_class(settings.toolchain).project_commands(settings.options))
        # The project has a record of its own, because the results outlive the cache.
        cache = Cache(cache_dir := default_cache_dir())
        record = SystemRecord(self._tracker.folder / STATE_FOLDER / SYSTEM_RECORD, cache)
        record.adopt(SystemRecord(builds_root(cache_dir, self._remotes[0], self._recipe) / SYSTEM_RECORD, cache))
        record.adopt_reported(reported_files(self._tracker.database, self._tracker.project_id))
        return tools + record.upgrades()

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
