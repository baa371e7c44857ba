"""`shaderdelta review`: measures a patch series, and answers the reviewer's questions."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ...reports.options import STYLES, Options
from ...support.errors import InputError
from ..context import open_project
from ..exits import FOUND_FAULT
from ..options import ROW_ID, jobs_option, rules_option, selection_options, style_option, targets_option
from ..output import show, show_all, tell

if TYPE_CHECKING:
    from ...reports.rules import Rule


@click.command()
@click.argument(
    "sources",
    nargs=-1,
    metavar="[RANGE | PATCHFILE...]",
    help="Commits such as main..HEAD, or patches: files, an mbox, a folder, or - for standard input.",
)
@click.option("--base", metavar="REV", help="What to apply patch files to. The default is their base-commit, or HEAD.")
@style_option((*STYLES, "commit"), "markdown", "markdown is for a comment, and commit for the commit message.")
@rules_option
@click.option("--id", "review_id", type=ROW_ID, metavar="N", help="Show this stored review.")
@targets_option()
@selection_options
@jobs_option
def review(
    sources: Sequence[str],
    base: str | None,
    style: str,
    rules: Sequence["Rule"],
    review_id: int | None,
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    jobs: int | None,
) -> None:
    """Summarise a patch series for its merge request.

    It measures each patch and the whole series, and verifies what changed. With no argument, it reviews the
    uncommitted changes. It never touches the checkout.
    """
    if review_id is not None and (sources or base or targets or only or affected):
        raise InputError("--id shows a review as it was made, and takes only --style and --fail-on")

    from ...reports.render import render_lines
    from ...reports.reviews.markdown import summary
    from ...reports.rules import check_rules, idle_gates
    from ...service import reviews

    project = open_project(jobs)
    if review_id is None:
        stored = reviews.start_review(project, sources, base=base, targets=targets, only=only, affected=affected)
    else:
        stored = reviews.get_review(project, review_id)
    report, comparisons = reviews.finish_review(project, stored)
    if style == "markdown":
        show(summary(report).rstrip())
    elif style == "json":
        show(reviews.report_json(report).decode())
    elif style == "commit":
        show_all(report.series.commit_message.splitlines() if report.series else [])
    else:
        show_all(render_lines(comparisons, style, Options()))

    fired = check_rules(rules, comparisons)
    tell(*(f"warning: {line}" for line in idle_gates(rules, comparisons)), *fired)
    if report.problem:
        raise InputError(report.problem)
    if fired:
        sys.exit(FOUND_FAULT)
