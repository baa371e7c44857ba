"""`shaderdelta watch`: follows branches, and measures their new commits until it is stopped."""

import logging
import sys
from collections.abc import Sequence

import click

from ..context import open_project
from ..exits import INTERRUPTED, sigterm_as_ctrl_c
from ..options import Number, jobs_option, targets_option
from ..output import tell


@click.command()
@click.argument(
    "branches", nargs=-1, metavar="[BRANCH]...", help="The default is the project's `branches`, or its main branch."
)
@click.option("--once", is_flag=True, help="Fetch once, work through the backlog, and exit, as from cron.")
@click.option(
    "--interval",
    type=Number(0.1, 10**6),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="The time between fetches.",
)
@click.option(
    "--backlog",
    type=click.IntRange(0, 10**6),
    default=100,
    show_default=True,
    metavar="N",
    help="Start a newly watched branch N commits back.",
)
@click.option("--since", metavar="REV", help="Start at this commit. The start is remembered.")
@click.option("--every-commit", is_flag=True, help="In the end, also fill the gaps whose ends are equal.")
@click.option("--no-bot", is_flag=True, help="Leave the merge requests alone, though there is a [forge] table.")
@targets_option()
@jobs_option
def watch(
    branches: Sequence[str],
    once: bool,
    interval: float,
    backlog: int,
    since: str | None,
    every_commit: bool,
    no_bot: bool,
    targets: list[str],
    jobs: int | None,
) -> None:
    """Follow branches, measure new commits and open regressions.

    The tip is measured first. Then each gap whose ends differ is halved, until every change is pinned on one commit.
    With a [forge] table, it also reviews merge requests, and reports each regression on the one that brought it in.
    """
    from ...service.regressions import idle_rules
    from ...service.watching import Watch, Watcher
    from ..history_text import print_steps

    project = open_project(jobs)
    tell(*(f"warning: {line}" for line in idle_rules(project, chosen_only=True)))
    settings = Watch(branches, targets, interval, backlog, since, every_commit, once, follows_forge=not no_bot)
    log, handler = logging.getLogger("shaderdelta.service.watching"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with sigterm_as_ctrl_c():
            Watcher(project, settings, print_steps).run()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED if once else 0)
    finally:
        log.removeHandler(handler)
