"""Decides which shaders are public: those that the settings name, and copies of the bundled ones."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from ...corpus import OwnFormats, bundled_corpus, find_shaders
from ..project import Tracker
from ..shaders import OUTSIDE, load_listing, matches
from ..storage.database import Database
from ..storage.schema import Run, StoredOrder
from ..storage.scopes import scope_of
from .audience import Outsiders, outsiders, reading_for, unrestricted

_STORED_DIGITS = 16  # Of a shader's hash, in a measurement.


class PublicShaders:
    """Tells a project's public shaders from its private ones."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self._globs = tuple(tracker.settings.public)

    def have(self, name: str, content_hash: str | None) -> bool:
        return is_public(self._globs, name, content_hash)

    def of_run(self, run: Run) -> Callable[[str], bool]:
        """Returns a test of whether the run's shader of some name is public."""
        # A patch compiled those that were private at the time together, so each one's text may quote the others.
        then = self._globs if "*" in self._globs or not scope_of(run.inputs) else self._globs_of(run)
        return lambda name: (
            (_is_named(name, self._globs) and _is_named(name, then))
            or (run.corpus is not None and name in self._corpus(run.corpus).bundled)
        )

    @cached_property
    def are_all(self) -> bool:
        """Whether the project has no private shader, and has never measured one."""
        if "*" in self._globs:
            return True
        measured = select(Run.corpus, Run.imported, Run.selection).filter_by(project_id=self.tracker.project_id)
        with self.tracker.database.read() as session:
            runs = session.execute(measured.distinct()).all()
        is_known = self.tracker.settings.corpus is None or any(run.corpus and not run.selection for run in runs)
        if not is_known or any(run.imported for run in runs):
            return False
        return all(self._corpus(run.corpus).is_public for run in runs if run.corpus)

    def _globs_of(self, run: Run) -> tuple[str, ...]:
        with self.tracker.database.read() as session:
            stored = session.get(StoredOrder, run.inputs)
        return tuple(stored.work_order["compiler"]["sandbox"]["public"]) if stored else ()

    def _corpus(self, version: str) -> "_Corpus":
        return _read_corpus(self.tracker.database, version, self._globs)


def is_public(globs: Iterable[str], name: str, content_hash: str | None) -> bool:
    return _is_named(name, tuple(globs)) or _is_bundled(content_hash)


class _Corpus(NamedTuple):
    bundled: frozenset[str]
    is_public: bool


@lru_cache(maxsize=1024)
def _read_corpus(database: Database, version: str, globs: tuple[str, ...]) -> _Corpus:
    listing = load_listing(database, version)
    bundled = frozenset(shader.name for shader in listing if _is_bundled(shader.content_hash))
    return _Corpus(bundled, all(shader.name in bundled or _is_named(shader.name, globs) for shader in listing))


def _is_named(name: str, globs: tuple[str, ...]) -> bool:
    """A file outside the corpus may be the reduction of any shader, whatever its name."""
    return "*" in globs if name.startswith(OUTSIDE) else any(matches(name, glob) for glob in globs)


def _is_bundled(content_hash: str | None) -> bool:
    return content_hash is not None and content_hash[:_STORED_DIGITS] in _bundled_hashes()


@cache
def _bundled_hashes() -> frozenset[str]:
    forms = (find_shaders(["."], bundled_corpus(), OwnFormats(reads_spirv=spirv)) for spirv in (True, False))
    return frozenset(shader.content_hash[:_STORED_DIGITS] for shaders in forms for shader in shaders)


def withholding(tracker: Tracker, counts_code: bool = False) -> AbstractContextManager[None]:
    """Makes all that this thread reads from the database fit for outsiders. Rows read earlier keep their text."""
    return reading_for(Outsiders(PublicShaders(tracker), counts_code))


def is_withheld(run: Run, shader: str) -> bool:
    """Returns whether the current audience may not see this shader's code."""
    audience = outsiders()
    return audience is not None and not audience.public.of_run(run)(shader)


def postable_build_log(tracker: Tracker, run: Run) -> str | None:
    """Returns why a run's patch does not build, if no shader can have reached that build.

    None can where it was sandboxed, unless the corpus is in the repository.
    """
    paths = (tracker.path(each) for each in (tracker.settings.repo, *(tracker.settings.corpus or ())))
    repository, *corpus = (Path(os.path.normpath(path)) for path in paths)
    if not scope_of(run.inputs) or any(folder.is_relative_to(repository) for folder in corpus):
        return None
    with unrestricted(), tracker.database.read() as session:
        error = session.get_one(Run, run.id).error
    return error if error and error.startswith("it does not build") else None
