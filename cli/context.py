"""Opens the project that a command works on."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..service.projects import Project


def open_project(jobs: int | None = None, folder: Path | None = None, *, tells_regressions: bool = True) -> "Project":
    """Opens the project of the current folder, with its progress and notes shown on the terminal."""
    from ..service import projects
    from .progress import TerminalListener

    project = projects.open_project(folder or Path.cwd(), jobs, TerminalListener(tells_regressions))
    click.get_current_context().call_on_close(project.close)
    return project
