"""`shaderdelta regressions`: lists the commits that broke the project's rules, and accepts or reopens them."""

import getpass
from collections.abc import Sequence
from contextlib import suppress

import click

from ..context import open_project
from ..options import ROW_ID
from ..output import show, tell

_ids_argument = click.argument(
    "ids", nargs=-1, required=True, type=ROW_ID, metavar="ID...", help="As `shaderdelta regressions` lists them."
)


@click.group(invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Also those that are accepted or fixed.")
@click.option("--target", metavar="NAME", help="Only those on this target.")
@click.pass_context
def regressions(context: click.Context, everything: bool, target: str | None) -> None:
    """List the commits that broke the project's rules."""
    if context.invoked_subcommand:
        return
    from ...service import regressions
    from ...service.values import RegressionState
    from ..history_text import describe_regression

    project = open_project(tells_regressions=False)
    tell(*(f"warning: {line}" for line in regressions.idle_rules(project, chosen_only=True)))
    for regression in regressions.current_regressions(project, None if everything else RegressionState.OPEN, target):
        show(describe_regression(regression), "")
    show(", ".join(f"{count} {state}" for state, count in regressions.count_regressions(project, target).items()) + ".")


@regressions.command()
@_ids_argument
@click.option("--note", "-m", required=True, metavar="TEXT", help="Why it is acceptable.")
def accept(ids: Sequence[int], note: str) -> None:
    """Accept regressions, with a note that says why."""
    from ...service.regressions import accept_regression
    from ..history_text import describe_regression

    project = open_project()
    for regression_id in ids:
        show(describe_regression(accept_regression(project, regression_id, note, _user())))


@regressions.command()
@_ids_argument
@click.option("--note", "-m", default="", metavar="TEXT", help="Why it is no longer acceptable.")
def reopen(ids: Sequence[int], note: str) -> None:
    """Take back the acceptance of regressions. Their notes are kept."""
    from ...service.regressions import reopen_regression
    from ..history_text import describe_regression

    project = open_project()
    for regression_id in ids:
        show(describe_regression(reopen_regression(project, regression_id, note, _user())))


def _user() -> str | None:
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return getpass.getuser()
    return None
