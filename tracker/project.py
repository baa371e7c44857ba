"""An open project: its settings, its repository and its rows in the database."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import select

from ..reports.metrics import MetricTable, builtin_metrics
from ..support.errors import InputError
from ..support.text import printable, read_text
from .git import Repository
from .settings import FILE_NAME, Settings, find_settings, read_settings
from .storage.database import URL_VARIABLE, Database, upsert
from .storage.layers import LayerReader
from .storage.memos import Memos
from .storage.schema import Project, Run
from .storage.verdicts import VerdictReader

STATE_FOLDER = ".shaderdelta"

T = TypeVar("T")


@dataclass
class Tracker:
    """An open project, which most functions of this package take first."""

    folder: Path
    settings: Settings
    metric_table: MetricTable
    database: Database
    project_id: int
    build_dir: Path | None = None  # The user's own build, which then stands for WORKTREE.
    _memos: dict[str, Memos[Any]] = field(default_factory=dict, repr=False)

    @classmethod
    def open(cls, settings_file: Path) -> Self:
        settings = read_settings(settings_file)
        metric_table = builtin_metrics().extended(settings.metrics, str(settings_file))
        folder = settings_file.parent
        database = database_of(folder)
        if "name" not in settings.model_fields_set:
            settings = settings.model_copy(update={"name": _first_name(folder, database)})
        return cls(folder, settings, metric_table, database, _project_id(database, settings.name))

    @classmethod
    def on_worker(cls, database: Database, project_id: int, keys: dict[str, Any]) -> Self:
        """Opens a project from the settings that a task carries. It has no folder and no repository."""
        settings = Settings.model_validate(keys)
        metric_table = builtin_metrics().extended(settings.metrics, FILE_NAME)
        return cls(Path(os.devnull), settings, metric_table, database, project_id)

    @cached_property
    def repository(self) -> Repository:
        return Repository(self.path(self.settings.repo))

    @cached_property
    def layer_reader(self) -> LayerReader:
        return LayerReader(self.project_id)

    @cached_property
    def verdict_reader(self) -> VerdictReader:
        return VerdictReader(self.project_id)

    def memos(self, kind: str, parse: Callable[[Any], T]) -> Memos[T]:
        return self._memos.setdefault(kind, Memos(self.database, self.project_id, kind, parse))

    def path(self, setting: str) -> Path:
        """Resolves a path that shaderdelta.toml gives."""
        return self.folder / os.path.expanduser(setting)  # noqa: PTH111  Path.expanduser raises for an unknown user.


def nearest_settings(start: Path) -> Path:
    if (settings_file := find_settings(start)) is None:
        raise InputError(
            f"no {FILE_NAME} here or in a folder above. "
            "Run `shaderdelta init` to start a project, or `shaderdelta demo` to see one."
        )
    return settings_file


def open_database() -> Database:
    """Opens the database that the environment names, or else that of the project in the current folder."""
    return Database(url) if (url := os.environ.get(URL_VARIABLE)) else database_of(nearest_settings(Path.cwd()).parent)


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


def _first_name(folder: Path, database: Database) -> str:
    """Returns the name that a project without one first had, so that renaming its folder keeps its history."""
    record = folder / STATE_FOLDER / "name"
    if record.is_file() and (recorded := read_text(record).strip("\n")):
        return recorded
    name = printable(folder.name) or "project"
    if not os.environ.get(URL_VARIABLE):  # The database is the folder's own, and knows the name that it had.
        by_latest_run = select(Project.name).join(Run).order_by(Project.name != name, Run.id.desc()).limit(1)
        with database.read() as session:
            name = session.scalar(by_latest_run) or name
    with suppress(InputError, OSError):  # A server may have the project read-only.
        (state_folder(folder) / "name").write_text(name, encoding="utf-8")
    return name


def _project_id(database: Database, name: str) -> int:
    find = select(Project.id).where(Project.name == name)
    with database.read() as session:
        if project_id := session.scalar(find):
            return project_id
    with database.write() as session:
        session.execute(upsert(session, Project).values(name=name).on_conflict_do_nothing())
        return session.execute(find).scalar_one()
