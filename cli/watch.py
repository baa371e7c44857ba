"""`shaderdelta watch`: follows branches, and measures their new commits until it is stopped."""

import logging
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from .context import open_tracker
from .options import Cores, Targets
from .signals import sigterm_as_ctrl_c

if TYPE_CHECKING:
    from ..tracker.storage.schema import Regression, Run

_INTERRUPTED = 130


def watch(
    branches: Annotated[
        list[str] | None,
        typer.Argument(metavar="[BRANCH]...", help="The default is the project's `branches`, or its main branch."),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Fetch once, work through the backlog, and exit.")] = False,
    interval: Annotated[float, typer.Option(min=0.1, metavar="SECONDS", help="The time between fetches.")] = 60,
    backlog: Annotated[
        int, typer.Option(min=0, max=10**6, metavar="N", help="Start a newly watched branch N commits back.")
    ] = 100,
    since: Annotated[str | None, typer.Option(metavar="REV", help="Start at this commit, from now on.")] = None,
    every_commit: Annotated[
        bool, typer.Option("--every-commit", help="In the end, also fill the gaps whose ends are equal.")
    ] = False,
    targets: Targets = None,
    cores: Cores = None,
) -> None:
    """Follow branches, measure new commits and open regressions.

    The tip is measured first. Then each gap whose ends differ is halved, until every change is pinned on one commit.
    """
    from ..toolchains.interface import usable_cores
    from ..tracker.history.branches import project_branches
    from ..worker.dispatch import configured_broker
    from ..worker.watcher import Watch, Watcher
    from .measuring import print_steps, steps_of
    from .regressions import print_news, warn_of_idle_rules

    tracker = open_tracker()
    settings = Watch(
        branches=list(dict.fromkeys(branches or project_branches(tracker))),
        targets=list(dict.fromkeys(targets or tracker.settings.targets)),
        interval=interval,
        backlog=backlog,
        since=since,
        every_commit=every_commit,
        once=once,
    )
    warn_of_idle_rules(tracker)

    def report(finished: Sequence["Run"], changed: Sequence["Regression"]) -> None:
        print_steps(steps_of(tracker, finished, finished_only=True))
        sys.stdout.flush()
        print_news(changed)

    log, handler = logging.getLogger("shaderdelta.worker.watcher"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with sigterm_as_ctrl_c():
            Watcher(tracker, settings, configured_broker(), report).run(cores or usable_cores())
    except KeyboardInterrupt:
        raise typer.Exit(_INTERRUPTED if once else 0) from None
    finally:
        log.removeHandler(handler)
