"""Upgrades, backs up, restores, moves and prunes the database. Each function returns a sentence on what it did."""

from contextlib import closing
from pathlib import Path

from ..migrations import HEAD
from ..reports.wording import count_of
from ..support.errors import InputError
from ..tracker.project import open_database
from ..tracker.storage import pruning
from ..tracker.storage.database import URL_VARIABLE, Database
from ..tracker.storage.transfer import copy_database
from .projects import Project


def upgrade() -> str:
    with closing(open_database()) as database:
        return f"{database.name} has schema {HEAD}."


def backup(file: Path) -> str:
    if file.exists():
        raise InputError(f"{file} exists already")
    unfinished = file.with_name(f"{file.name}.unfinished")
    unfinished.unlink(missing_ok=True)
    try:
        names = _copy(open_database(), Database(unfinished))
        unfinished.rename(file)
    finally:
        unfinished.unlink(missing_ok=True)
    return f"Copied {names} to {file}."


def restore(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    destination = open_database()
    return f"Copied {_copy(Database(file), destination)} to {destination.name}."


def move(url: str) -> str:
    destination = Database(url)
    return f"Copied {_copy(open_database(), destination)} to {destination.name}. Set {URL_VARIABLE} to use it."


def prune(project: Project, days: float, dry_run: bool) -> str:
    pruned = pruning.prune(project.database, project.project_id, days, dry_run)
    counts = {"review": pruned.reviews, "run": pruned.runs, "measurement": pruned.measurements}
    listed = ", ".join(count_of(count, noun) for noun, count in counts.items())
    return f"{'Would delete' if dry_run else 'Deleted'} {listed} and {count_of(pruned.assemblies, 'assembly listing')}."


def _copy(source: Database, destination: Database) -> str:
    with closing(source), closing(destination):
        return ", ".join(copy_database(source, destination)) or "an empty database"
