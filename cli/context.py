"""Finds the project that a command works on."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..support.errors import UserError

if TYPE_CHECKING:
    from ..tracker.project import Tracker


def open_tracker() -> "Tracker":
    """The project whose shaderdelta.toml is in the current folder or the nearest one above it."""
    from ..tracker.project import Tracker
    from ..tracker.settings import FILE_NAME, find_settings

    settings_file = find_settings(Path.cwd())
    if settings_file is None:
        raise UserError(
            f"no {FILE_NAME} here or in a folder above. "
            "Run `shaderdelta init` to start a project, or `shaderdelta demo` to see one."
        )
    return Tracker.open(settings_file)
