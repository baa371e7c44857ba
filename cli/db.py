"""`shaderdelta db`: upgrades, backs up, restores, prunes and moves the database."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..support.errors import InputError
from .context import open_database, open_tracker
from .options import Number
from .output import show

if TYPE_CHECKING:
    from ..tracker.storage.database import Database


@click.group()
def db() -> None:
    """Upgrade, back up, prune or move the database."""


@db.command()
def upgrade() -> None:
    """Create the tables, or bring them up to date. Every command does this when it first needs to."""
    from ..migrations import HEAD

    show(f"{open_database().name} has schema {HEAD}.")


@db.command()
@click.argument("file", type=Path, help="A new SQLite file.")
def backup(file: Path) -> None:
    """Copy one moment of the whole database into a file. The service may go on running."""
    from ..tracker.storage.database import Database

    if file.exists():
        raise InputError(f"{file} exists already")
    unfinished = file.with_name(f"{file.name}.unfinished")
    unfinished.unlink(missing_ok=True)
    try:
        with closing(Database(unfinished)) as destination:
            names = _copy(open_database(), destination)
        unfinished.rename(file)
    finally:
        unfinished.unlink(missing_ok=True)
    show(f"Copied {names} to {file}.")


@db.command()
@click.argument("file", type=Path, help="What `db backup` wrote.")
def restore(file: Path) -> None:
    """Copy a backup into the database, which must not have any of its projects."""
    from ..tracker.storage.database import Database

    if not file.is_file():
        raise InputError(f"{file}: no such file")
    destination = open_database()
    with closing(Database(file)) as source:
        show(f"Copied {_copy(source, destination)} to {destination.name}.")


@db.command()
@click.argument("url", help="Such as `postgresql://user:password@host/name`.")
def move(url: str) -> None:
    """Copy the database into another, which may hold other projects. The original is left as it is."""
    from ..tracker.storage.database import URL_VARIABLE, Database

    with closing(Database(url)) as destination:
        show(f"Copied {_copy(open_database(), destination)} to {destination.name}. Set {URL_VARIABLE} to use it.")


@db.command()
@click.option(
    "--older-than",
    "days",
    type=Number(0, 100_000),
    default=30,
    show_default=True,
    metavar="DAYS",
    help="Keep what is younger.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def prune(days: float, dry_run: bool) -> None:
    """Delete old reviews and side runs.

    A side run has knobs set, measures uncommitted changes, or covers a part of the corpus.
    """
    from ..reports.wording import count_of
    from ..tracker.storage import pruning

    tracker = open_tracker()
    pruned = pruning.prune(tracker.database, tracker.project_id, days, dry_run)
    counts = [
        count_of(pruned.reviews, "review"),
        count_of(pruned.runs, "run"),
        count_of(pruned.measurements, "measurement"),
    ]
    listings = count_of(pruned.assemblies, "assembly listing")
    show(f"{'Would delete' if dry_run else 'Deleted'} {', '.join(counts)} and {listings}.")


def _copy(source: "Database", destination: "Database") -> str:
    from ..tracker.storage.transfer import copy_database

    return ", ".join(copy_database(source, destination)) or "an empty database"
