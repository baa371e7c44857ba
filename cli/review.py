"""`shaderdelta review`: measures a patch series, and answers the reviewer's questions."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ..reports.options import STYLES, Options
from ..support.errors import UserError, unknown_name
from .context import open_tracker
from .options import Affected, Cores, Only, Targets
from .report_options import print_lines

if TYPE_CHECKING:
    from ..tracker.project import Tracker
    from ..tracker.storage.schema import Review

_STYLES = (*STYLES, "commit")


def review(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RANGE | PATCHFILE...]",
            help="Commits such as main..HEAD, or patches: files, an mbox, a folder, or - for standard input.",
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="What to apply patch files to. The default is their base-commit, or HEAD."),
    ] = None,
    style: Annotated[
        str,
        typer.Option(
            "--style",
            metavar="STYLE",
            help="markdown for a comment, commit for the commit message, json, shader-db, radeonsi or fossil.",
        ),
    ] = "markdown",
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Exit with 1 on lost, miscompiled, 'spills>0', 'cycles>0.5%' and the like."),
    ] = None,
    review_id: Annotated[int | None, typer.Option("--id", metavar="N", help="Show this stored review.")] = None,
    targets: Targets = None,
    only: Only = None,
    affected: Affected = False,
    cores: Cores = None,
) -> None:
    """Measure each patch and the whole series, verify what changed, and write a summary for the merge request.

    With no argument, it reviews the uncommitted changes. It never touches the checkout.
    """
    from ..reports.rules import check_rules, parse_rule

    if (style := style.casefold()) not in _STYLES:
        raise unknown_name("style", style, _STYLES)
    if review_id is not None and (sources or base or targets or only or affected):
        raise UserError("--id shows a review as it was made, and takes only --style and --fail-on")

    from ..reports.render import render_lines
    from ..reports.reviews.markdown import summary
    from ..tracker.comparisons import remember_affected
    from ..tracker.reviews.reporting import report_json, report_of, series_comparisons
    from ..tracker.reviews.series import read_series
    from ..tracker.reviews.stages import get_review, start_review
    from .measuring import selection_of

    tracker = open_tracker()
    rules = [parse_rule(text, tracker.metric_table) for texts in fail_on or [] for text in texts.split(",")]
    if review_id is None:
        series, selection = read_series(tracker, sources or [], base), selection_of(tracker, only, affected)
        stored = start_review(tracker, series, targets=list(dict.fromkeys(targets or ())), selection=selection)
    else:
        stored = get_review(tracker, review_id)
    finish_review(tracker, stored, cores)

    report, comparisons = report_of(tracker, stored), series_comparisons(tracker, stored)
    remember_affected(tracker, comparisons)
    if style == "markdown":
        print_lines([summary(report).rstrip()])
    elif style == "json":
        print_lines([report_json(report).decode()])
    elif style == "commit":
        print_lines(report.series.commit_message.splitlines() if report.series else [])
    else:
        print_lines(render_lines(comparisons, style, Options()))

    fired = check_rules(rules, comparisons)
    for message in fired:
        print(message, file=sys.stderr)
    if report.problem:
        raise UserError(report.problem)
    if fired:
        raise typer.Exit(1)


def finish_review(tracker: "Tracker", stored: "Review", cores: int | None) -> None:
    from ..tracker.reviews.stages import advance_review
    from .measuring import wait

    while pending := advance_review(tracker, stored):
        wait(tracker, pending, cores)
