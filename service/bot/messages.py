"""Words the bot's comments, in Markdown, and its commit statuses."""

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import urlencode

from ...reports.reviews.markdown import summary
from ...reports.styles.markdown import and_more, code, escape
from ...tracker.forges.interface import CommitStatus, MergeRequest, State
from ...tracker.history.regression_search import BROKEN
from ...tracker.runs import short_sha
from ...tracker.storage.schema import Regression, RegressionState
from .commands import COMMAND
from .outcomes import Outcome, Outcomes

MAX_COMMENT_LENGTH = 65_000  # GitHub takes 65,536 characters, and the others take more.

_MAX_LINE_LENGTH = 500
_MAX_CAUSES = 10
_CUT = "\n\nThe rest does not fit in a comment.\n"


class Messages:
    def __init__(self, dashboard: str | None) -> None:
        self._dashboard = dashboard

    def status(self, outcome: Outcome) -> CommitStatus:
        description = " ".join([outcome.headline, "; ".join(outcome.causes)]).strip()
        return CommitStatus(outcome.state, description, self._review_url(outcome))

    def review(self, request: MergeRequest, outcomes: Outcomes, reply: str | None = None) -> str:
        """Returns the comment on a merge request: a line for each review of its head, and the last one's report.

        A finished review with flags comes last, since somebody has just asked for it.
        """
        head, lines = code(short_sha(request.head)), [escape(reply), ""] if reply else []
        if not outcomes:
            lines += [f"**Commit {head} has not been reviewed.**", ""]
        report = None
        for arguments, outcome in sorted(outcomes.items(), key=lambda item: (bool(item[1].report), item[0])):
            flags = f", with {code(arguments)}" if arguments else ""
            lines += [f"Commit {head}{flags}: **{escape(outcome.headline)}** {self._links(outcome)}".rstrip(), ""]
            lines += _bullets(outcome.causes)
            report = outcome.report
        is_lacking = not outcomes or any(each.state in (State.ERROR, State.CANCELLED) for each in outcomes.values())
        if request.is_open and (reply or is_lacking):
            ask = code(f"{COMMAND} review {request.head}")
            lines += [f"Anyone with write access can ask for a review, with the comment {ask}.", ""]
        body = summary(report) if report else ""
        return _fitted(lines, MAX_COMMENT_LENGTH - len(body)) + body

    def regressions(self, regressions: Iterable[Regression]) -> str:
        lines = ["**This merge request brought in a regression.**", ""]
        for regression in regressions:
            links = _joined(
                {"Compare": self.regression_url(regression), "Accept it": self._url("/regressions")}
                if state_of(regression) == RegressionState.OPEN
                else {}
            )
            lines += [f"{escape(regression_headline(regression))} {links}".rstrip(), ""]
            lines += _bullets(regression_causes(regression))
        return _fitted(lines, MAX_COMMENT_LENGTH)

    def regression_url(self, regression: Regression) -> str | None:
        if BROKEN in regression.causes:
            return None
        return self._url("/compare", before=regression.before_id, after=regression.after_id)

    def _links(self, outcome: Outcome) -> str:
        targets = outcome.report.series.targets if outcome.report and outcome.report.series else []
        pairs = {
            f"All programs on {each.target}": self._url("/compare", before=each.runs[0], after=each.runs[1])
            for each in targets
        }
        return _joined({f"Review {outcome.review_id}": self._review_url(outcome), **pairs})

    def _review_url(self, outcome: Outcome) -> str | None:
        return self._url("/review", id=outcome.review_id) if outcome.review_id else None

    def _url(self, path: str, **query: int) -> str | None:
        return self._dashboard and f"{self._dashboard}{path}?{urlencode(query)}".removesuffix("?")


def state_of(regression: Regression) -> str:
    return "withdrawn" if regression.withdrawn else str(regression.state)


def regression_headline(regression: Regression) -> str:
    commit = f"{short_sha(regression.commit.sha)} ({regression.commit.subject[:_MAX_LINE_LENGTH]})"
    where = commit if regression.suspects == 1 else f"one of the {regression.suspects} commits that end at {commit}"
    fix = f" by {short_sha(regression.fixed_by.sha)}" if regression.fixed_by and not regression.withdrawn else ""
    return f"Regression {regression.id} on {regression.target}, from {where}, is {state_of(regression)}{fix}."


def regression_causes(regression: Regression) -> list[str]:
    """Returns a line for each rule that fired. It leaves out a build's error, which may quote a private shader."""
    return [
        "the commit does not build, or its compiler does not start" if rule == BROKEN else f"{rule}: {cause}"
        for rule, cause in regression.causes.items()
    ]


def _bullets(causes: Sequence[str]) -> Iterator[str]:
    yield from (f"- {escape(cause[:_MAX_LINE_LENGTH])}" for cause in causes[:_MAX_CAUSES])
    yield from [""] if causes else []
    yield from and_more(len(causes) - _MAX_CAUSES)


def _joined(links: dict[str, str | None]) -> str:
    return " · ".join(f"[{escape(text)}]({url})" for text, url in links.items() if url)


def _fitted(lines: Iterable[str], room: int) -> str:
    """Joins as many whole lines as fit."""
    text = "".join(f"{line}\n" for line in lines)
    return text if len(text) <= room else text[: room - len(_CUT)].rpartition("\n")[0] + _CUT
