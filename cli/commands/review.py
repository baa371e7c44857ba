"""`shaderdelta review`: measures a patch series, and answers the reviewer's questions."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ...reports.options import STYLES, Options
from ...support.errors import InputError
from ..context import open_project
from ..exits import FOUND_FAULT
from ..options import (
    ROW_ID,
    jobs_option,
    knobs_option,
    rules_option,
    selection_options,
    style_option,
    targets_option,
    timing_budget,
    timing_options,
)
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
@click.option("--post", is_flag=True, help="Review a merge request, and set its comment and status, as from a CI job.")
@click.option(
    "--merge-request",
    type=click.IntRange(1, 2**31 - 1),
    metavar="N",
    help="The one to post on. The default is the CI job's, or else the one at the reviewed commit.",
)
@knobs_option
@targets_option()
@selection_options
@timing_options
@jobs_option
def review(
    sources: Sequence[str],
    base: str | None,
    style: str,
    rules: Sequence["Rule"],
    review_id: int | None,
    post: bool,
    merge_request: int | None,
    knobs: dict[str, str],
    targets: list[str],
    only: Sequence[str],
    affected: bool,
    compile_time: bool,
    budget: float,
    jobs: int | None,
) -> None:
    """Summarise a patch series for its merge request.

    It measures each patch and the whole series, and verifies what changed. With no argument, it reviews the
    uncommitted changes. It never touches the checkout.
    """
    if review_id is not None and (sources or base or targets or only or affected or knobs or post):
        raise InputError("--id shows a review as it was made, and takes only --style, --fail-on and --compile-time")
    if post and base:
        raise InputError("--base is for patch files, and --post reviews a merge request's commits")
    if merge_request and not post:
        raise InputError("--merge-request says where to --post, so give that too")

    from ...reports.render import render_lines
    from ...reports.reviews.markdown import summary
    from ...reports.rules import check_rules, idle_gates
    from ...service import reviews
    from ...service.bot.ci import PostedReview

    project, seconds = open_project(jobs), timing_budget(compile_time, budget, rules)
    if posted := PostedReview(project, sources, merge_request) if post else None:
        report, comparisons = posted.review(targets, only, affected, knobs, rules, seconds)
    elif review_id is None:
        stored = reviews.start_review(
            project, sources, base=base, targets=targets, only=only, affected=affected, knobs=knobs, rules=rules
        )
        report, comparisons = reviews.finish_review(project, stored, seconds)
    else:
        report, comparisons = reviews.finish_review(project, reviews.get_review(project, review_id), seconds)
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
    if posted:
        posted.post(report, fired)
    if report.problem:
        in_full = reviews.problem_in_full(reviews.get_review(project, report.id), report)
        raise InputError(report.problem if posted else str(in_full))  # A CI job's log may be as public as its comment.
    if fired:
        sys.exit(FOUND_FAULT)
