"""`shaderdelta records`: records which source each `.spv` was made from."""

from pathlib import Path

import click

from ...corpus import record_binaries
from ...reports.wording import count_of
from ..output import show


@click.command()
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...", help="Sources, or folders of them.")
def records(paths: tuple[Path, ...]) -> None:
    """Record that each .spv was made from the source beside it.

    Run it just after building the .spv files, and commit the sources.sha256 that it writes in each folder. A recorded
    .spv is measured in place of its source, until either changes.
    """
    show(f"Recorded {count_of(record_binaries(paths), '.spv file')}.")
