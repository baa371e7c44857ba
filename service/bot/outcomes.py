"""Judges a review by the project's rules, for a commit status and for the top of a comment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...reports.reviews.answers import ReviewReport
from ...reports.wording import count_of
from ...tracker.forges.interface import State
from ...tracker.history.rule_checks import RuleChecker, rules_for
from ...tracker.privacy.public import withholding
from ...tracker.reviews.records import ReviewRuns
from ...tracker.reviews.reporting import compare_span
from ...tracker.storage.schema import Review, RunState
from ..projects import Project
from ..reviews import follow_review, get_review
from ..tasks import Access, NeedsBuildError, retry_unit


@dataclass(frozen=True)
class Outcome:
    state: State
    headline: str
    causes: Sequence[str] = ()
    review_id: int | None = None
    report: ReviewReport | None = None


Outcomes = Mapping[str, Outcome]
"""The reviews of one commit, by the flags that they were given."""


def outcome_of(project: Project, review_id: int, fired: Sequence[str] = ()) -> Outcome:
    """Returns how a review stands, fit to post. `fired` has any rules that have fired beside the project's."""
    review = get_review(project, review_id)
    try:
        status, report = follow_review(project, review, Access.WRITER)
    except NeedsBuildError:
        status, report = retry_unit(project, review), None
    if report:
        with withholding(project):
            return _judge(project, get_review(project, review_id), report, fired)
    if status.state in (RunState.PENDING, RunState.DONE):
        return Outcome(State.PENDING, "The review is under way.", review_id=review_id)
    if status.state == RunState.CANCELLED:
        return Outcome(State.CANCELLED, f"Review {review_id} was cancelled.", review_id=review_id)
    headline = f"Review {review_id} could not be finished. The dashboard has the cause."
    return Outcome(State.ERROR, headline, review_id=review_id)


def _judge(project: Project, review: Review, report: ReviewReport, fired: Sequence[str]) -> Outcome:
    """Applies the rules that would make the series a regression."""
    causes = [*_causes(project, ReviewRuns(review)), *fired]
    if report.problem:
        return Outcome(State.FAILURE, "Not every patch could be measured.", causes, review.id, report)
    if causes:
        return Outcome(State.FAILURE, f"{count_of(len(causes), 'rule')} fired.", causes, review.id, report)
    return Outcome(State.SUCCESS, "No rule fired.", causes, review.id, report)


def _causes(project: Project, runs: ReviewRuns) -> list[str]:
    checker, causes = RuleChecker(project), []
    for span in runs.spans[:1]:
        for (before, after), comparison in zip(runs.pairs(span), compare_span(project, runs, span), strict=True):
            own = dict(checker.causes(before, after))
            # What could not be checked must not pass.
            for rule in rules_for(project, comparison.common_metrics):
                if rule.name == "miscompiled" and (count := comparison.unverified.height):
                    own.setdefault(rule.text, f"{count_of(count, 'changed program')} could not be verified")
                elif not rule.is_event and not comparison.shared_count:
                    own.setdefault(rule.text, str(rule.check(comparison)))
            causes += [f"{rule} on {after.target}: {cause}" for rule, cause in own.items()]
    return causes
