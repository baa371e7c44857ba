"""Finds the project that a command works on."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..support.errors import InputError

if TYPE_CHECKING:
    from ..tracker.project import Tracker
    from ..tracker.storage.database import Database


def open_database() -> "Database":
    """For the commands that serve every project: with the variable set, they need no project folder."""
    from ..tracker.project import database_of
    from ..tracker.storage.database import URL_VARIABLE, Database

    url = os.environ.get(URL_VARIABLE)
    database = Database(url) if url else database_of(_settings_file().parent)
    click.get_current_context().call_on_close(database.close)
    return database


def open_tracker(settings_file: Path | None = None) -> "Tracker":
    """By default, the project whose shaderdelta.toml is in the current folder or the nearest one above it."""
    from ..tracker.project import Tracker

    tracker = Tracker.open(settings_file or _settings_file())
    click.get_current_context().call_on_close(tracker.database.close)
    return tracker


def _settings_file() -> Path:
    from ..tracker.settings import FILE_NAME, find_settings

    settings_file = find_settings(Path.cwd())
    if settings_file is None:
        raise InputError(
            f"no {FILE_NAME} here or in a folder above. "
            "Run `shaderdelta init` to start a project, or `shaderdelta demo` to see one."
        )
    return settings_file
