"""`shaderdelta doctor`: checks a project and its service from end to end."""

import sys

import click

from ..context import open_project
from ..output import show


@click.command()
@click.option(
    "--service", type=click.Choice(["worker", "watcher"]), help="Only check that this one is alive, as a health check."
)
def doctor(service: str | None) -> None:
    """Say what is stuck, and why.

    It checks the database, the repository, the corpus, the compiler, the sandbox, the broker, the queue, the rules and
    the watcher. It builds the compiler at HEAD, where the project has a build, and compiles one shader with it.
    """
    from ...service.diagnosis import check_own_worker, check_watcher, diagnose

    if service:
        show(check_own_worker() if service == "worker" else check_watcher(open_project()))
        return
    worst = 0
    for finding in diagnose(open_project()):
        text = finding.text.replace("\n", f"\n{'':20}")
        show(f"{'PROBLEM' if finding.exit_status else 'ok':8}{finding.part:12}{text}")
        worst = max(worst, finding.exit_status)
    sys.exit(worst)
