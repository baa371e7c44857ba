"""Talks to GitHub through PyGithub."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar
from urllib.parse import quote, urlsplit

import github
import requests
from github.GithubObject import NonCompletableGithubObject
from github.PaginatedList import PaginatedList
from pydantic import BaseModel

from ..git import CommitDetails
from .interface import (
    PAGE_SIZE,
    TIMEOUT_SECONDS,
    Comment,
    CommitStatus,
    Forge,
    MergeRequest,
    RequestError,
    State,
    User,
)
from .settings import ForgeSettings

_MAX_DESCRIPTION_LENGTH = 140
_ACTIONS_USER = "github-actions[bot]"

Model = TypeVar("Model", bound=BaseModel)


class _Account(BaseModel):
    id: int
    login: str


_GHOST = _Account(id=0, login="ghost")  # Stands for an account that has been deleted.


class _Repository(BaseModel):
    full_name: str
    owner: _Account


class _Branch(BaseModel):
    ref: str
    sha: str
    repo: _Repository | None


class Pull(BaseModel):
    number: int
    html_url: str
    user: _Account | None
    state: Literal["open", "closed"]
    head: _Branch
    base: _Branch
    updated_at: datetime
    merged_at: datetime | None = None

    def as_merge_request(self) -> MergeRequest:
        author, source = self.user or _GHOST, self.head.repo
        return MergeRequest(
            number=self.number,
            url=self.html_url,
            author=User(author.id, author.login),
            is_open=self.state == "open",
            head=self.head.sha,
            source=source.full_name if source else None,
            source_branch=self.head.ref,
            target_branch=self.base.ref,
            updated_at=self.updated_at.timestamp(),
            is_authors_branch=source is not None and (source == self.base.repo or source.owner == author),
        )


class _Comment(BaseModel):
    id: int
    user: _Account | None
    body: str = ""
    created_at: datetime


class _Permission(BaseModel):
    permission: str


class _Activity(BaseModel):
    after: str
    timestamp: datetime


class _Created(BaseModel):
    id: int


class _Item(NonCompletableGithubObject):
    """Holds an item of a list as it came. PyGithub's own classes make a request for each field that is absent."""

    def _initAttributes(self) -> None:
        pass

    def _useAttributes(self, attributes: Any) -> None:
        pass


class GitHub(Forge):
    head_reference = "refs/pull/{}/head"
    seconds_between_writes: ClassVar[float | None] = 1  # GitHub asks for this pause.
    _latest_first: ClassVar[dict[str, Any]] = {"sort": "updated", "direction": "desc"}

    def __init__(self, settings: ForgeSettings, token: str) -> None:
        super().__init__(settings, token)
        self._repository = f"/repos/{settings.project}"
        self._client = github.Github(
            base_url=self._api_url(),
            auth=github.Auth.Token(token),
            timeout=TIMEOUT_SECONDS,
            per_page=PAGE_SIZE,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=self.seconds_between_writes,
        ).requester

    def _api_url(self) -> str:
        """Returns the API's address. Only a GitHub Enterprise Server has it on the host of its pages."""
        host = urlsplit(self.settings.url).netloc.casefold().removeprefix("www.").removeprefix("api.")
        if host == "github.com" or host.endswith(".ghe.com"):
            return f"https://api.{host}"
        return f"{self.settings.url.removesuffix('/api/v3')}/api/v3"

    @cached_property
    def own_name(self) -> str:
        try:
            return self._request("read the token's user", _Account, "GET", "/user").login
        except RequestError as error:
            if error.status == 403 and os.environ.get("GITHUB_ACTIONS"):  # A job's token may not ask who it is.
                return _ACTIONS_USER
            raise

    def merge_requests(self, only_open: bool = False) -> Iterator[MergeRequest]:
        query = {"state": "open" if only_open else "all", **self._latest_first}
        pulls = self._list("list the pull requests", Pull, f"{self._repository}/pulls", query)
        return (pull.as_merge_request() for pull in pulls)

    def merge_request(self, number: int) -> MergeRequest:
        path = f"{self._repository}/pulls/{number}"
        return self._request(f"read pull request {number}", Pull, "GET", path).as_merge_request()

    def merged_by(self, commit: CommitDetails, later: Sequence[str]) -> MergeRequest | None:
        pulls = self._list("find a commit's pull request", Pull, f"{self._repository}/commits/{commit.sha}/pulls")
        merged = {pull.merged_at: pull for pull in pulls if pull.merged_at}
        return merged[min(merged)].as_merge_request() if merged else None

    def may_write(self, user: User) -> bool:
        path = f"{self._repository}/collaborators/{quote(user.name, safe='')}/permission"
        try:
            found = self._request("read the users' permissions", _Permission, "GET", path)
        except RequestError as error:
            if error.status == 404:  # An app, or an account that has been deleted.
                return False
            raise
        return found.permission in ("write", "admin", "owner")

    def was_pushed_before(self, request: MergeRequest, comment: Comment) -> bool:
        if request.source is None:
            return False
        query = {"ref": f"refs/heads/{request.source_branch}", "direction": "desc", "per_page": 1}
        try:
            push = next(self._list("list the pushes", _Activity, f"/repos/{request.source}/activity", query), None)
        except RequestError as error:
            if error.status in (403, 404):  # The token cannot read this fork.
                return False
            raise
        return push is not None and push.after == request.head and push.timestamp.timestamp() < comment.created_at

    def comments(self, number: int) -> list[Comment]:
        path = f"{self._repository}/issues/{number}/comments"
        return [
            Comment(each.id, User((user := each.user or _GHOST).id, user.login), each.body, each.created_at.timestamp())
            for each in self._list(f"list the comments on pull request {number}", _Comment, path)
        ]

    def add_comment(self, number: int, body: str) -> None:
        path = f"{self._repository}/issues/{number}/comments"
        self._request(f"comment on pull request {number}", _Created, "POST", path, {"body": body})

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:
        path = f"{self._repository}/issues/comments/{comment.id}"
        self._request(f"edit the comment on pull request {number}", _Created, "PATCH", path, {"body": body})

    def set_status(self, request: MergeRequest, commit: str, name: str, status: CommitStatus) -> None:
        fields = {
            "context": name,
            "state": State.ERROR if status.state == State.CANCELLED else status.state,
            "description": status.description[:_MAX_DESCRIPTION_LENGTH],
            "target_url": status.url,
        }
        self._request("set a commit's status", _Created, "POST", f"{self._repository}/statuses/{commit}", fields)

    def _request(self, action: str, model: type[Model], method: str, path: str, body: object = None) -> Model:
        with self._asking(action):
            return model.model_validate(self._client.requestJsonAndCheck(method, path, input=body)[1])

    def _list(self, action: str, model: type[Model], path: str, query: dict[str, Any] | None = None) -> Iterator[Model]:
        with self._asking(action):
            for item in PaginatedList(_Item, self._client, path, query):
                yield model.model_validate(item.raw_data)

    @contextmanager
    def _asking(self, action: str) -> Iterator[None]:
        """Turns the library's errors into ours, and drops them, since they hold the request with its token."""
        try:
            yield
        except github.GithubException as error:
            headers = error.headers or {}
            is_spent = headers.get("x-ratelimit-remaining") == "0"
            is_limited = is_spent or "retry-after" in headers or isinstance(error, github.RateLimitExceededException)
            if error.status == 429 or (error.status == 403 and is_limited):
                raise self._rate_limit(headers, "x-ratelimit-reset" if is_spent else None) from None
            message = error.data.get("message") if isinstance(error.data, dict) else None
            raise self._failure(action, message or "it gave no reason", error.status) from None
        except requests.RequestException as error:
            raise self._unanswered(error) from None
        except (ValueError, RuntimeError, AssertionError):  # The last two are for redirects and links to other hosts.
            raise self._misunderstood() from None
