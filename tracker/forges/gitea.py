"""Talks to Gitea, whose API follows GitHub's but for what is here."""

from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import BaseModel

from ..git import CommitDetails
from .github import GitHub, Pull
from .interface import PAGE_SIZE, Comment, MergeRequest, RequestError, User

_MAX_COMMITS_AHEAD = 50


class _Event(BaseModel):
    id: int
    type: str
    body: str


class _Push(BaseModel):
    commit_ids: list[str] | None


class _Message(BaseModel):
    message: str


class _Commit(BaseModel):
    commit: _Message


class Gitea(GitHub):
    seconds_between_writes = None
    _latest_first: ClassVar[dict[str, Any]] = {"sort": "recentupdate", "limit": PAGE_SIZE}

    def _api_url(self) -> str:
        return f"{self.settings.url.removesuffix('/api/v1')}/api/v1"

    def merged_by(self, commit: CommitDetails, later: Sequence[str]) -> MergeRequest | None:
        """Looks along the branch, since Gitea knows only the last of the commits that a rebase brought in."""
        action = "find a commit's pull request"
        for sha in [commit.sha, *later[:_MAX_COMMITS_AHEAD]]:
            try:
                pull = self._request(action, Pull, "GET", f"{self._repository}/commits/{sha}/pull")
            except RequestError as error:
                if error.status == 404:
                    continue
                raise
            path, query = f"{self._repository}/pulls/{pull.number}/commits", {"files": "false", "verification": "false"}
            subjects = (_subject(each.commit.message) for each in self._list(action, _Commit, path, query))
            return pull.as_merge_request() if sha == commit.sha or _subject(commit.subject) in subjects else None
        return None

    def may_write(self, user: User) -> bool:
        try:
            return super().may_write(user)
        except RequestError as error:
            hint = ". Make the token's user an administrator of the repository." if error.status == 403 else ""
            raise RequestError(f"{error}{hint}", error.status) from None

    def was_pushed_before(self, request: MergeRequest, comment: Comment) -> bool:
        """Compares ids, which pushes and comments draw from one sequence."""
        events = self._list("list the pushes", _Event, f"{self._repository}/issues/{request.number}/timeline")
        push = max((event for event in events if event.type == "pull_push"), key=lambda event: event.id, default=None)
        if push is None or push.id > comment.id:
            return False
        with self._asking("list the pushes"):
            return (_Push.model_validate_json(push.body).commit_ids or [])[-1:] == [request.head]


def _subject(message: str) -> str:
    return " ".join(message.strip().partition("\n\n")[0].split())
