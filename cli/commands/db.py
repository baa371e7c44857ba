"""`shaderdelta db`: upgrades, backs up, restores, prunes and moves the database."""

from pathlib import Path

import click

from ..context import open_project
from ..options import Number
from ..output import show


@click.group()
def db() -> None:
    """Upgrade, back up, prune or move the database."""


@db.command()
def upgrade() -> None:
    """Create the tables, or bring them up to date. Every command does this when it first needs to."""
    from ...service import databases

    show(databases.upgrade())


@db.command()
@click.argument("file", type=Path, help="A new SQLite file.")
def backup(file: Path) -> None:
    """Copy one moment of the whole database into a file. The service may go on running."""
    from ...service import databases

    show(databases.backup(file))


@db.command()
@click.argument("file", type=Path, help="What `db backup` wrote.")
def restore(file: Path) -> None:
    """Copy a backup into the database, which must not have any of its projects."""
    from ...service import databases

    show(databases.restore(file))


@db.command()
@click.argument("url", help="Such as `postgresql://user:password@host/name`.")
def move(url: str) -> None:
    """Copy the database into another, which may hold other projects. The original is left as it is."""
    from ...service import databases

    show(databases.move(url))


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
    from ...service import databases

    show(databases.prune(open_project(), days, dry_run))
