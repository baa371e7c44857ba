"""Opens the project that a command works on."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .output import tell

if TYPE_CHECKING:
    from ..service.projects import Project


class _BuildNotes(logging.Handler):
    """Shows where a build's log is, and how far it has got."""

    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def open_project(jobs: int | None = None, folder: Path | None = None, *, tells_regressions: bool = True) -> "Project":
    """Opens the project of the current folder, with its progress and notes shown on the terminal."""
    from ..service import projects
    from .progress import TerminalListener

    project = projects.open_project(folder or Path.cwd(), jobs, TerminalListener(tells_regressions))
    builds, notes = logging.getLogger("shaderdelta.toolchains.builds"), _BuildNotes()
    builds.setLevel(logging.INFO)
    builds.addHandler(notes)
    click.get_current_context().call_on_close(lambda: builds.removeHandler(notes))
    click.get_current_context().call_on_close(project.close)
    return project
