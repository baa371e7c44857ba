"""Brings one merge request up to date: its reviews, its comment and its commit status.

Each step works out what should be from what is, so any of them can fail and be done again.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ...support.errors import InputError, UnreachableError
from ...toolchains import NoSandboxError
from ...tracker.forges.interface import CommitStatus, Forge, MergeRequest, RequestError, State, User
from ...tracker.forges.records import details_of, is_wanted, save
from ...tracker.privacy.causes import WITHHELD
from ...tracker.privacy.public import PublicShaders
from ...tracker.remotes import BranchReader, Source
from ...tracker.runs import short_sha
from ...tracker.storage.blobs import value_hash
from ...tracker.storage.schema import FollowedMergeRequest, MergeRequestReview
from ..projects import Project
from ..reviews import PlanningError, get_review, start_review
from ..tasks import cancel_unit
from .commands import Wishes, parse_command, wishes_for
from .outcomes import Outcome, Outcomes, outcome_of
from .posting import Poster

_UNKNOWN = "unknown"  # Stored before a post, which may arrive though its answer is lost.
_SUPERSEDED = CommitStatus(State.CANCELLED, "The merge request has moved on.")


def fetch_range(project: Project, forge: Forge, request: MergeRequest, target: Source) -> str:
    """Fetches a merge request, and returns its commits as a range.

    The target is fetched too. An old copy of it would make others' commits look like part of the merge request.
    """
    git = BranchReader(project.repository.path)
    if target.remote is None:
        raise InputError(f"the repository has no remote to fetch {request.target_branch} and its merge requests from")
    git.fetch(target)
    if git.find(request.head) is None:
        git.fetch_objects(target.remote, forge.head_reference.format(request.number))
    if (head := git.find(request.head)) is None or (tip := git.find(str(target.tracking))) is None:
        missing = request.target_branch if head else short_sha(request.head)
        raise UnreachableError(f"{target.remote} does not have {missing}, of {request.url}")
    return f"{tip}..{head}"


class Reviewer:
    """Reviews the merge requests into some branches."""

    def __init__(
        self,
        project: Project,
        poster: Poster,
        branches: Sequence[str],
        targets: Sequence[str],
        log: Callable[[str], None],
    ) -> None:
        self._project, self._poster, self._targets, self._log = project.for_remote_requests(), poster, targets, log
        sources = map(BranchReader(project.repository.path).source, branches)
        # By their names on the forge.
        self._branches = {each.remote_branch or str(each.local).removeprefix("refs/heads/"): each for each in sources}

    def read(self, followed: FollowedMergeRequest, may_write: Callable[[User], bool]) -> None:
        """Reads the comments, and records the reviews that the head is to get."""
        request, started_at = details_of(followed), time.time()
        if request.is_open:  # Otherwise `review` stops what is under way, and what is finished stays.
            wishes = Wishes({})
            if request.head and request.target_branch in self._branches:
                comments = self._poster.others_comments(request.number)
                wishes = wishes_for(self._poster.forge, request, comments, may_write)
            _record(followed, request, wishes)
        if not request.is_open or started_at > (followed.read_until or 0):
            followed.read_until = None
        save(self._project, followed)

    def review(self, followed: FollowedMergeRequest) -> Outcomes:
        """Starts and cancels whatever is due, and returns how the head's reviews stand."""
        request, outcomes = details_of(followed), {}
        try:
            for row in (row for row in followed.reviews if not row.withdrawn):
                if outcome := self._outcome(row, request):
                    outcomes[row.arguments] = outcome
                row.withdrawn = outcome is None
        finally:  # This comes second, so that the runs which the new reviews share with the old go on.
            save(self._project, followed)
            for row in followed.reviews:
                if row.withdrawn and row.review_id and not is_wanted(self._project, row.review_id):
                    cancel_unit(self._project, get_review(self._project, row.review_id))
        return outcomes

    def set_statuses(self, followed: FollowedMergeRequest, outcomes: Outcomes) -> None:
        """Sets the status from the usual review alone, since flags could make any commit pass."""
        request = details_of(followed)
        for row in list(followed.reviews):
            if row.withdrawn:
                if row.status in (State.PENDING, _UNKNOWN):
                    with suppress(RequestError):  # The forge may have dropped the commit.
                        self._poster.set_status(request, row.sha, _SUPERSEDED)
                followed.reviews.remove(row)
            elif not row.arguments and row.status != outcomes[""].state:
                row.status = _UNKNOWN
                save(self._project, followed)
                self._poster.set_status(request, row.sha, self._poster.messages.status(outcomes[""]))
                row.status = outcomes[""].state
            save(self._project, followed)

    def keep_comment(self, followed: FollowedMergeRequest, outcomes: Outcomes) -> None:
        """Adds no comment until there is something to say or somebody has asked, since only a new one sends mail."""
        request, ended = details_of(followed), [*filter(_has_ended, outcomes.values())]
        is_asked = followed.reply or any(row.command for row in followed.reviews)
        if not (followed.comment_hash or is_asked or ended):
            return
        text = self._poster.messages.review(request, outcomes, followed.reply)
        if followed.comment_hash != value_hash(text):
            followed.comment_hash = _UNKNOWN
            save(self._project, followed)
            self._poster.keep_comment(request.number, "review", text)
            followed.comment_hash = value_hash(text)
            save(self._project, followed)
            if ended:
                self._log(f"{request.url} has its comment: {' '.join(each.headline for each in ended)}")

    def unless_over(self, followed: FollowedMergeRequest, step: Callable[[], None]) -> None:
        """Takes a step, but gives up on a merge request that has been deleted, or that is closed and refuses it."""
        try:
            step()
        except RequestError as error:
            is_deleted = error.status == 404 and self._is_deleted(followed.number)
            if not is_deleted and (details_of(followed).is_open or error.status >= 500):
                raise
            followed.details = followed.details | {"is_open": False}
            followed.read_until, followed.is_settled = None, False
            save(self._project, followed)

    def settle(self, followed: FollowedMergeRequest, outcomes: Outcomes) -> None:
        """Stops looking at a merge request that has all its reports. A failed review may yet be retried."""
        if all(each.report or not each.review_id for each in outcomes.values()) or not details_of(followed).is_open:
            followed.is_settled = True
            save(self._project, followed)

    def _is_deleted(self, number: int) -> bool:
        try:
            self._poster.forge.merge_request(number)
        except RequestError as error:
            return error.status == 404
        return False

    def _outcome(self, row: MergeRequestReview, request: MergeRequest) -> Outcome | None:
        """Returns how a review stands, after starting it if need be, or None if it is no longer wanted."""
        if (row.sha, row.branch) != (request.head, request.target_branch):
            return None
        may_run = request.is_open and row.branch in self._branches
        if may_run and not row.review_id and not row.problem:
            self._start(row, request)
        if row.problem:
            return Outcome(State.ERROR, "The review could not be started.", [row.problem])
        outcome = outcome_of(self._project, row.review_id) if row.review_id else None
        return outcome if outcome and (may_run or _has_ended(outcome)) else None

    def _start(self, row: MergeRequestReview, request: MergeRequest) -> None:
        try:
            command = parse_command(f"review {row.arguments}")
            review = start_review(
                self._project,
                [fetch_range(self._project, self._poster.forge, request, self._branches[row.branch])],
                targets=command.targets or self._targets,
                only=command.only,
                knobs=command.knobs,
                merge_request=request,
            )
        except InputError as error:
            row.problem = self._postable(error, row)
            self._log(f"{request.url} cannot be reviewed at {short_sha(row.sha)}: {error}")
        else:
            row.review_id = review.id
            self._log(f"{request.url} is at {short_sha(row.sha)}, which gets review {review.id}")

    def _postable(self, error: InputError, row: MergeRequestReview) -> str:
        """Returns why a review could not be started, without a compiler's words unless every shader is public."""
        may_quote = isinstance(error, PlanningError) and not isinstance(error.__cause__, NoSandboxError)
        if not may_quote or PublicShaders(self._project).are_all:
            return str(error).partition("\n")[0]
        cause = "a flag was refused, or the base cannot be measured" if row.arguments else "the base cannot be measured"
        return f"{cause}{WITHHELD}. The watcher's log has it."


def _has_ended(outcome: Outcome) -> bool:
    return outcome.state != State.PENDING


def _record(followed: FollowedMergeRequest, request: MergeRequest, wishes: Wishes) -> None:
    """Withdraws the reviews that are no longer wanted, and adds the new ones. Asking again starts one again."""
    is_changed, wanted = followed.reply != wishes.reply, dict(wishes.reviews)
    for row in (row for row in followed.reviews if not row.withdrawn):
        if (row.sha, row.branch) != (request.head, request.target_branch) or row.arguments not in wanted:
            row.withdrawn = is_changed = True
        elif ((command := wanted.pop(row.arguments)) or 0) > (row.command or 0):
            row.command, row.review_id, row.problem, is_changed = command, None, None, True
    followed.reviews += [
        MergeRequestReview(sha=request.head, branch=request.target_branch, arguments=arguments, command=command)
        for arguments, command in wanted.items()
    ]
    followed.reply = wishes.reply
    # A comment that says that the head has not been reviewed names that head.
    is_stale = followed.comment_hash is not None and not wishes.reviews
    followed.is_settled = followed.is_settled and not (is_changed or wanted or is_stale)
