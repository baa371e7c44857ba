"""Lists and reports reviews, and starts them from uploaded patches or from commits."""

import json
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

from flask import g
from pydantic import Field

from ...reports.reviews.answers import ReviewReport
from ...reports.reviews.markdown import summary
from ...reports.rules import check_rules, idle_gates
from ...service import reviews, values
from ...service.projects import Project
from ...service.tasks import Status, cancel_unit, retry_unit, status_of
from ...service.tokens import Permission
from ...service.values import RunState
from ...support.errors import InputError
from ..security.access import visitor_access
from .comparisons import Gate
from .models import Input, Line, Lines, Output, Page, Paging, Report, Time
from .routing import read_body, route


class Review(Output):
    id: int
    title: str
    state: Literal["pending", "done", "failed"]
    """A review that was cancelled is failed."""
    percent: int
    """How far it has got. It never falls."""
    error: str | None
    created_at: Time
    finished_at: Time | None


class ReviewResult(Review):
    problem: str | None = None
    """Why some patches have no results, such as one that does not apply or build. A gate should fail on it."""
    fired: list[str] | None = None
    """A sentence for each rule of `fail_on` that fired."""
    warnings: list[str] | None = None
    """A sentence for each rule of `fail_on` that cannot fire."""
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
def list_reviews(project: Project, query: Paging) -> Page[Review]:
    """Lists reviews, the latest first."""
    return query.page(partial(reviews.list_reviews, project), partial(_show, project))


@route("POST", "/reviews", Permission.REVIEW, 202)
def start_review(project: Project, query: ReviewRequest) -> Review:
    """Measures a diff or an mbox, plain or gzip, which runs its code. Sending the same again resumes it."""
    upload = read_body()
    if query.commits and (upload or query.base):
        raise InputError("give either `commits`, or patches in the body with an optional `base`")
    source = [query.commits] if query.commits else reviews.Upload({"upload.patch": upload}, g.token_name)
    return _show(project, reviews.start_review(project, source, base=query.base, targets=query.target, only=query.only))


@route("GET", "/reviews/<int:review_id>", Permission.READ)
def get_review(project: Project, review_id: int, query: ReviewView) -> ReviewResult:
    """Returns one review, with its report once it is done."""
    rules = query.rules(project)
    status, report = reviews.follow_review(project, reviews.get_review(project, review_id), visitor_access(project))
    review = reviews.get_review(project, review_id)  # It may have finished meanwhile.
    if report is None:
        return ReviewResult(**_fields(review, status))
    comparisons = reviews.series_comparisons(project, review) if rules else []
    return ReviewResult(
        **_fields(review, status),
        problem=report.problem,
        fired=check_rules(rules, comparisons) if rules else [],
        warnings=idle_gates(rules, comparisons),
        report=_styled(report, query.style),
    )


@route("POST", "/reviews/<int:review_id>/cancel", Permission.WRITE)
def cancel_review(project: Project, review_id: int) -> Review:
    """Cancels a pending review, with those of its runs that no other review or experiment needs."""
    review = reviews.get_review(project, review_id)
    return Review(**_fields(review, cancel_unit(project, review)))


@route("POST", "/reviews/<int:review_id>/retry", Permission.WRITE, 202)
def retry_review(project: Project, review_id: int) -> Review:
    """Resumes a review that was cancelled, retries one that failed, or builds what its report needs."""
    review = reviews.get_review(project, review_id)
    return Review(**_fields(review, retry_unit(project, review)))


def _styled(report: ReviewReport, style: str) -> Any:
    if style == "commit":
        return report.series.commit_message if report.series else ""
    return summary(report) if style == "markdown" else json.loads(reviews.report_json(report))


def _show(project: Project, review: values.Review) -> Review:
    return Review(**_fields(review, status_of(project, review)))


def _fields(review: values.Review, status: Status) -> dict[str, Any]:
    times = {"created_at": review.created_at, "finished_at": review.finished_at}
    state = status.state if status.state in (RunState.PENDING, RunState.DONE) else RunState.FAILED
    return {"id": review.id, "title": review.title, **times, **asdict(status), "state": state}
