"""`shaderdelta regressions`: lists the commits that broke the project's rules, and accepts or reopens them."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from .context import open_tracker
from .options import ROW_ID
from .output import show, tell

if TYPE_CHECKING:
    from ..tracker.project import Tracker
    from ..tracker.storage.schema import Regression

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
    from ..support.errors import unknown_name
    from ..tracker.history.lines import measured_targets
    from ..tracker.history.regressions import count_regressions, list_regressions
    from ..tracker.storage.schema import RegressionState

    tracker = open_tracker()
    if target and target not in (known := {*measured_targets(tracker), *tracker.settings.targets}):
        raise unknown_name("target", target, known)
    _update(tracker)
    for regression in list_regressions(tracker, None if everything else RegressionState.OPEN, target):
        show(_describe(regression), "")
    show(", ".join(f"{count} {state}" for state, count in count_regressions(tracker, target).items()) + ".")


@regressions.command()
@_ids_argument
@click.option("--note", "-m", required=True, metavar="TEXT", help="Why it is acceptable.")
def accept(ids: Sequence[int], note: str) -> None:
    """Accept regressions, with a note that says why."""
    from ..tracker.history.regressions import accept_regression

    tracker = open_tracker()
    user = None
    with suppress(KeyError, OSError):  # A container's user may have no name.
        user = getpass.getuser()
    for regression_id in ids:
        show(_describe(accept_regression(tracker, regression_id, note, user)))


@regressions.command()
@_ids_argument
def reopen(ids: Sequence[int]) -> None:
    """Take back the acceptance of regressions."""
    from ..tracker.history.regressions import reopen_regression

    tracker = open_tracker()
    for regression_id in ids:
        show(_describe(reopen_regression(tracker, regression_id)))


def note_regressions(tracker: "Tracker") -> None:
    """For commands that have just stored runs."""
    print_news(_update(tracker))


def print_news(changed: Sequence["Regression"]) -> None:
    """On standard error, since the same command would not say it twice."""
    for regression in changed:
        tell(_describe(regression))


def warn_of_idle_rules(tracker: "Tracker") -> None:
    from ..tracker.history.rule_checks import idle_rules

    for rule in idle_rules(tracker):
        tell(f"warning: the rule '{rule.text}' cannot fire, since no run has that metric.")


def _update(tracker: "Tracker") -> list["Regression"]:
    from ..tracker.history.regression_search import update_regressions

    warn_of_idle_rules(tracker)
    return update_regressions(tracker)


def _describe(regression: "Regression") -> str:
    from ..support.text import printable
    from ..tracker.history.regression_search import BROKEN
    from ..tracker.runs import short_sha

    commit = f"{short_sha(regression.commit.sha)} {regression.commit.subject}"
    heading = f"Regression {regression.id} on {regression.target} is {regression.state}: {commit}"
    details = [f"{rule}: {cause}" for rule, cause in regression.causes.items()]
    if regression.suspects > 1:
        details.append(f"The cause is in one of the {regression.suspects} commits that end here.")
    if regression.note:
        by = f" by {regression.accepted_by}" if regression.accepted_by else ""
        details += f"Accepted{by}: {regression.note}".splitlines()
    if fix := regression.fixed_by:
        details.append(f"Fixed by {short_sha(fix.sha)} {fix.subject}")
    elif BROKEN not in regression.causes:
        details.append(f"See `shaderdelta compare run:{regression.before_id} run:{regression.after_id}`.")
    return "\n    ".join(map(printable, [heading, *details]))
