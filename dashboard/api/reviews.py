"""Lists and reports reviews, and starts them from uploaded patches or from commits."""

import json
from functools import partial
from typing import Any, Literal

from pydantic import Field
from werkzeug.exceptions import NotFound

from ...reports.reviews.answers import ReviewReport
from ...reports.reviews.markdown import summary
from ...reports.rules import check_rules
from ...support.errors import InputError, UnreachableError, UserError
from ...tracker.reviews import stages as reviews
from ...tracker.reviews.patch_files import parse_patches
from ...tracker.reviews.reporting import report_json, series_comparisons
from ...tracker.reviews.series import series_of_commits, series_of_patches
from ...tracker.runs import why_unfinished
from ...tracker.shaders import Selection
from ...tracker.storage import schema
from ...tracker.tokens import Permission
from ..compiling import review_report
from ..errands import NotYetError
from ..security.access import refuse_server_files
from .comparisons import Gate
from .models import Input, Line, Lines, Output, Page, Paging, Report, Time
from .routing import Call, read_body, route


class Review(Output):
    id: int
    title: str
    state: Literal["pending", "done", "failed"]
    error: str | None
    created_at: Time
    finished_at: Time | None


class ReviewResult(Review):
    problem: str | None = None
    """Why some patches have no results, such as one that does not apply or build. A gate should fail on it."""
    fired: list[str] | None = None
    """A sentence for each rule of `fail_on` that fired."""
    report: Report | None = None


class ReviewRequest(Input):
    commits: Line | None = None
    """A range or a revision in the server's repository, in place of uploaded patches."""
    base: Line | None = None
    """What to apply the patches to. The default is their base-commit, or HEAD."""
    target: Lines = Field([])
    only: Lines = Field([])


class ReviewView(Gate):
    style: Literal["json", "markdown", "commit"] = "json"


@route("GET", "/reviews", Permission.READ)
def list_reviews(call: Call, query: Paging) -> Page[Review]:
    """Lists reviews, the latest first."""
    return query.page(partial(reviews.list_reviews, call.tracker), lambda review: Review(**_fields(review)))


@route("POST", "/reviews", Permission.REVIEW, 202)
def start_review(call: Call, query: ReviewRequest) -> Review:
    """Measures a diff or an mbox, plain or gzip, which runs its code. Sending the same again resumes it."""
    tracker, upload = call.tracker, read_body()
    if query.commits and (upload or query.base):
        raise InputError("give either `commits`, or patches in the body with an optional `base`")
    refuse_server_files(tracker.repository.resolve_range(query.commits or query.base or "HEAD"))
    if query.commits:
        series = series_of_commits(tracker, query.commits)
    else:
        series = series_of_patches(tracker, parse_patches({"upload.patch": upload}), query.base)
    targets = list(dict.fromkeys(query.target))
    review = reviews.start_review(tracker, series, targets=targets, selection=Selection(query.only))
    call.launcher.follow_review(review)
    return Review(**_fields(review))


@route("GET", "/reviews/<int:review_id>", Permission.READ)
def get_review(call: Call, review_id: int, query: ReviewView) -> ReviewResult:
    """Returns one review, with its report once it is done."""
    rules = query.rules(call)
    try:
        review = reviews.get_review(call.tracker, review_id)
    except UnreachableError:
        raise
    except UserError as error:
        raise NotFound(str(error)) from error
    if not review.finished_at:
        return ReviewResult(**_fields(review))
    try:
        report = review_report(call.tracker, review)
    except NotYetError:
        return ReviewResult.model_validate(_fields(review) | {"state": "pending"})
    fired = check_rules(rules, series_comparisons(call.tracker, review)) if rules else []
    return ReviewResult(**_fields(review), problem=report.problem, fired=fired, report=_styled(report, query.style))


def _styled(report: ReviewReport, style: str) -> Any:
    if style == "commit":
        return report.series.commit_message if report.series else ""
    return summary(report) if style == "markdown" else json.loads(report_json(report))


def _fields(review: schema.Review) -> dict[str, Any]:
    error = None if review.finished_at else _obstacle(review)
    state = "done" if review.finished_at else "failed" if error else "pending"
    times = {"created_at": review.created_at, "finished_at": review.finished_at}
    return {"id": review.id, "title": review.title, "state": state, "error": error, **times}


def _obstacle(review: schema.Review) -> str | None:
    if problem := why_unfinished(member.run for member in review.members):
        return problem
    error = reviews.ReviewRuns(review).error_of(0)
    return error and f"the base cannot be measured: {error}"
