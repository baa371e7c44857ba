"""Reviews one merge request and posts the result, as a CI job does."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from time import sleep
from typing import TypeVar

from ...reports.comparison import Comparison
from ...reports.reviews.answers import ReviewReport
from ...reports.rules import Rule
from ...support.errors import InputError
from ...tracker.forges.interface import MergeRequest, OutageError, RateLimitError, TokenError
from ...tracker.remotes import BranchReader
from ...tracker.runs import short_sha
from ..projects import Project
from ..reviews import finish_review, start_review
from .merge_requests import fetch_range
from .outcomes import outcome_of
from .posting import Poster

MAX_ATTEMPTS = 5
MAX_WAIT_SECONDS = 600

T = TypeVar("T")


class PostedReview:
    """The review of a merge request's head. A range of the user's stands in for fetching it."""

    def __init__(self, project: Project, sources: Sequence[str], number: int | None) -> None:
        self._project, self._poster = project, Poster(project)
        if len(sources) > 1 or (sources and ".." not in sources[0]):
            raise InputError("--post reviews a merge request. Give nothing else, or its commits, such as main..HEAD.")
        self._commits = sources[0] if sources else None
        end = project.repository.resolve(self._commits.rpartition("..")[2] or "HEAD") if self._commits else None
        if end and end.worktree:
            raise InputError("--post cannot review uncommitted changes, since no merge request has them")
        self._request = self._patiently(partial(self._find, number or _number_from_ci(), end.sha if end else None))
        self._commit = end.sha if end else self._request.head

    def review(
        self,
        targets: Sequence[str],
        only: Sequence[str],
        affected: bool,
        knobs: Mapping[str, str],
        rules: Sequence[Rule],
        timing_budget: float | None,
    ) -> tuple[ReviewReport, list[Comparison]]:
        project, request = self._project, self._request
        target = BranchReader(project.repository.path).source(request.target_branch)
        commits = self._commits or fetch_range(project, self._poster.forge, request, target)
        review = start_review(
            project,
            [commits],
            targets=targets,
            only=only,
            affected=affected,
            knobs=knobs,
            merge_request=request,
            rules=rules,
        )
        return finish_review(project, review, timing_budget)

    def post(self, report: ReviewReport, fired: Sequence[str]) -> None:
        """Sets the status, and the comment too unless a push has made it out of date."""
        poster, note = self._poster, self._project.listener.note
        outcome = outcome_of(self._project, report.id, fired)
        self._patiently(partial(poster.set_status, self._request, self._commit, poster.messages.status(outcome)))
        request = self._patiently(partial(poster.forge.merge_request, self._request.number))
        if request.head != self._commit:
            note(f"note: {request.url} is at {short_sha(request.head)}, not {short_sha(self._commit)}: no comment.")
            return
        text = poster.messages.review(request, {"": outcome})
        self._patiently(partial(poster.keep_comment, request.number, "review", text))
        note(f"Posted on {request.url}: {outcome.headline}")

    def _find(self, number: int | None, commit: str | None) -> MergeRequest:
        if number:
            return self._poster.forge.merge_request(number)
        commit = commit or self._project.repository.resolve("HEAD").sha
        if found := next((each for each in self._poster.forge.merge_requests(True) if each.head == commit), None):
            return found
        raise InputError(f"no open merge request is at {short_sha(commit)}. Push it, or give --merge-request.")

    def _patiently(self, step: Callable[[], T]) -> T:
        """Takes a step, and waits out a short outage or rate limit."""
        attempts = count(1)
        while True:
            try:
                return step()
            except OutageError as error:
                attempt = next(attempts)
                pause = error.seconds if isinstance(error, RateLimitError) else 2**attempt
                if attempt == MAX_ATTEMPTS or pause > MAX_WAIT_SECONDS or isinstance(error, TokenError):
                    raise
                self._project.listener.note(f"warning: {error}")
                sleep(pause)


def _number_from_ci() -> int | None:
    """Returns the number that GitLab CI, GitHub Actions or Gitea Actions gives a merge request's job."""
    if (number := os.environ.get("CI_MERGE_REQUEST_IID", "")).isdecimal():
        return int(number)
    reference = re.fullmatch(r"refs/pull/(\d+)/\w+", os.environ.get("GITHUB_REF", ""))
    return int(reference[1]) if reference else None
