"""An open project: its settings, its repository and its rows in the database."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import select

from ..reports.metrics import MetricTable, builtin_metrics
from ..support.errors import InputError
from .git import Repository
from .settings import Settings, read_settings
from .storage.database import URL_VARIABLE, Database, upsert
from .storage.layers import LayerReader
from .storage.memos import Memos
from .storage.schema import Project

STATE_FOLDER = ".shaderdelta"

T = TypeVar("T")


@dataclass
class Tracker:
    """What the functions of this package work on."""

    folder: Path
    settings: Settings
    metric_table: MetricTable
    database: Database
    project_id: int
    build_dir: Path | None = None  # The user's own build, which then stands for WORKTREE.
    _memos: dict[str, Memos[Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def open(cls, settings_file: Path) -> "Tracker":
        settings = read_settings(settings_file)
        metric_table = builtin_metrics().extended(settings.metrics, str(settings_file))
        folder = settings_file.parent
        database = database_of(folder)
        return cls(folder, settings, metric_table, database, _project_id(database, settings.name))

    @cached_property
    def repository(self) -> Repository:
        return Repository(self.path(self.settings.repo))

    @cached_property
    def layer_reader(self) -> LayerReader:
        return LayerReader(self.project_id)

    def memos(self, kind: str, parse: Callable[[Any], T]) -> Memos[T]:
        return self._memos.setdefault(kind, Memos(self.database, self.project_id, kind, parse))

    def path(self, setting: str) -> Path:
        """A path as shaderdelta.toml gives it."""
        return self.folder / os.path.expanduser(setting)  # noqa: PTH111  Path.expanduser raises for an unknown user.


def database_of(project_folder: Path) -> Database:
    return Database(os.environ.get(URL_VARIABLE) or state_folder(project_folder) / "shaderdelta.db")


def state_folder(project_folder: Path) -> Path:
    """Creates the folder, with a .gitignore that keeps it out of commits and out of WORKTREE."""
    folder = project_folder / STATE_FOLDER
    try:
        folder.mkdir(exist_ok=True)
        if not (ignore := folder / ".gitignore").exists():
            ignore.write_text("*\n")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    return folder


def _project_id(database: Database, name: str) -> int:
    find = select(Project.id).where(Project.name == name)
    with database.read() as session:
        if project_id := session.scalar(find):
            return project_id
    with database.write() as session:
        session.execute(upsert(session, Project).values(name=name).on_conflict_do_nothing())
        return session.execute(find).scalar_one()
