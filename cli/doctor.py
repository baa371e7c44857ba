"""`shaderdelta doctor`: checks a project and its service from end to end."""

from enum import StrEnum
from typing import Annotated

import typer

from .context import open_database, open_tracker


class Service(StrEnum):
    WORKER = "worker"
    WATCHER = "watcher"


def doctor(
    service: Annotated[
        Service | None, typer.Option(help="Only check that this one is alive, as a health check.")
    ] = None,
) -> None:
    """Check the database, the corpus, the compiler and the queue, and say what is stuck and why.

    This builds the compiler at HEAD, where the project has a build, and compiles one shader with it.
    """
    from ..worker.diagnosis import check_own_worker, check_watcher, diagnose

    if service:
        print(check_own_worker(open_database()) if service == Service.WORKER else check_watcher(open_tracker()))
        return
    worst = 0
    for finding in diagnose(open_tracker()):
        text = finding.text.replace("\n", f"\n{'':20}")
        print(f"{'PROBLEM' if finding.exit_status else 'ok':8}{finding.part:12}{text}", flush=True)
        worst = max(worst, finding.exit_status)
    raise typer.Exit(worst)
