"""`shaderdelta db`: upgrades, backs up, restores, prunes and moves the database."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.errors import UserError
from .context import open_database, open_tracker

if TYPE_CHECKING:
    from ..tracker.storage.database import Database

db = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Upgrade, back up, prune or move the database.")


@db.command()
def upgrade() -> None:
    """Create the tables, or bring them up to date. Every command does this when it first needs to."""
    from ..migrations import HEAD

    print(f"{open_database().name} has schema {HEAD}.")


@db.command()
def backup(file: Annotated[Path, typer.Argument(metavar="FILE", help="A new SQLite file.")]) -> None:
    """Copy one moment of the whole database into a file. The service may go on running."""
    from contextlib import closing

    from ..tracker.storage.database import Database

    if file.exists():
        raise UserError(f"{file} exists already")
    unfinished = file.with_name(f"{file.name}.unfinished")
    unfinished.unlink(missing_ok=True)
    try:
        with closing(Database(unfinished)) as destination:
            names = _copy(open_database(), destination)
        unfinished.rename(file)
    finally:
        unfinished.unlink(missing_ok=True)
    print(f"Copied {names} to {file}.")


@db.command()
def restore(file: Annotated[Path, typer.Argument(metavar="FILE", help="What `db backup` wrote.")]) -> None:
    """Copy a backup into the database, which must not have any of its projects."""
    from contextlib import closing

    from ..tracker.storage.database import Database

    if not file.is_file():
        raise UserError(f"{file}: no such file")
    destination = open_database()
    with closing(Database(file)) as source:
        print(f"Copied {_copy(source, destination)} to {destination.name}.")


@db.command()
def move(url: Annotated[str, typer.Argument(metavar="URL", help="postgresql://user:password@host/name")]) -> None:
    """Copy the database into another, which may hold other projects. The original is left as it is."""
    from contextlib import closing

    from ..tracker.storage.database import URL_VARIABLE, Database

    with closing(Database(url)) as destination:
        print(f"Copied {_copy(open_database(), destination)} to {destination.name}. Set {URL_VARIABLE} to use it.")


@db.command()
def prune(
    days: Annotated[float, typer.Option("--older-than", min=0, metavar="DAYS", help="Keep what is younger.")] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Delete old reviews and side runs: those with knobs set, of uncommitted changes, or of a part of the corpus."""
    from ..reports.wording import count_of
    from ..tracker.storage import pruning

    pruned = pruning.prune(open_tracker(), days, dry_run)
    counts = [
        count_of(pruned.reviews, "review"),
        count_of(pruned.runs, "run"),
        count_of(pruned.measurements, "measurement"),
    ]
    listings = count_of(pruned.assemblies, "assembly listing")
    print(f"{'Would delete' if dry_run else 'Deleted'} {', '.join(counts)} and {listings}.")


def _copy(source: "Database", destination: "Database") -> str:
    from ..tracker.storage.transfer import copy_database

    return ", ".join(copy_database(source, destination)) or "an empty database"
