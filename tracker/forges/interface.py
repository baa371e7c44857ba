"""Defines what the bot needs from a forge, and the ways in which a forge fails."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from ...support.credentials import FORGE_TOKEN
from ...support.errors import UnreachableError
from ...support.text import printable
from ..git import CommitDetails
from .settings import ForgeSettings

TIMEOUT_SECONDS = 30
PAGE_SIZE = 100

_UNSTATED_WAIT_SECONDS = 60  # What GitHub asks for where a rate limit names no time.
_MAX_CAUSE_LENGTH = 300


class OutageError(UnreachableError):
    """No request can succeed for now."""


class TokenError(OutageError):
    """The forge does not accept the token."""


class RateLimitError(OutageError):
    def __init__(self, url: str, seconds: float) -> None:
        super().__init__(f"{url} has reached its rate limit, and asks for a pause of {seconds:.0f} seconds")
        self.seconds = seconds


class RequestError(UnreachableError):
    """The forge turned down one request, or failed at it. Others may still succeed."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class User:
    id: int
    name: str


@dataclass(frozen=True)
class MergeRequest:
    number: int
    url: str
    author: User
    is_open: bool
    head: str
    source: str | None  # The repository that holds its branch, unless that has been deleted.
    source_branch: str
    target_branch: str
    updated_at: float
    is_authors_branch: bool = True  # False for a branch in a third party's fork, to which that party can push.


@dataclass(frozen=True)
class Comment:
    id: int
    author: User
    body: str
    created_at: float


class State(StrEnum):
    PENDING = "pending"
    SUCCESS = "success"
    FAILURE = "failure"  # A rule fired, or a patch does not build.
    ERROR = "error"  # The review could not be made.
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class CommitStatus:
    state: State
    description: str
    url: str | None = None


class Forge(ABC):
    """One repository on a forge. No method retries, since a repeated request could post twice."""

    head_reference: ClassVar[str]
    """The git reference of a merge request's last commit, with `{}` for its number."""

    def __init__(self, settings: ForgeSettings, token: str) -> None:
        self.settings, self._token = settings, token

    @property
    @abstractmethod
    def own_name(self) -> str:
        """Returns the name of the token's user."""

    @abstractmethod
    def merge_requests(self, only_open: bool = False) -> Iterator[MergeRequest]:
        """Yields the most recently updated first. It fetches each page when it is reached."""

    @abstractmethod
    def merge_request(self, number: int) -> MergeRequest: ...

    @abstractmethod
    def merged_by(self, commit: CommitDetails, later: Sequence[str]) -> MergeRequest | None:
        """Returns the merge request that brought in a commit. `later` has the branch's next commits."""

    @abstractmethod
    def may_write(self, user: User) -> bool: ...

    @abstractmethod
    def was_pushed_before(self, request: MergeRequest, comment: Comment) -> bool:
        """Returns whether the forge's own records show that the head arrived before the comment.

        A commit's dates cannot show that, since its author chooses them.
        """

    @abstractmethod
    def comments(self, number: int) -> list[Comment]:
        """Returns the comments, oldest first."""

    @abstractmethod
    def add_comment(self, number: int, body: str) -> None: ...

    @abstractmethod
    def edit_comment(self, number: int, comment: Comment, body: str) -> None: ...

    @abstractmethod
    def set_status(self, request: MergeRequest, commit: str, name: str, status: CommitStatus) -> None: ...

    def _failure(self, action: str, cause: object, status: int) -> UnreachableError:
        """Returns the error for an answer with a status of 400 or more."""
        url, text = self.settings.url, self._quoted(cause)
        if status == 401:
            return TokenError(f"{url} does not accept the token in {FORGE_TOKEN}: {text}")
        if status in (502, 503, 504):
            return OutageError(f"cannot reach {url}: it answers with status {status}")
        return RequestError(f"{url}/{self.settings.project}: cannot {action}: {text} (status {status})", status)

    def _unanswered(self, error: BaseException) -> OutageError:
        """Returns the error for a connection that failed, with the cause that is at the bottom of the libraries'."""
        while inner := error.__cause__ or error.__context__:
            error = inner
        return OutageError(f"cannot reach {self.settings.url}: {self._quoted(error)}")

    def _misunderstood(self) -> RequestError:
        kind, url = self.settings.kind, self.settings.url
        return RequestError(f"{url} does not answer as {kind} would. Check `kind` and `url` in [forge].", 0)

    def _quoted(self, cause: object) -> str:
        return printable(" ".join(str(cause).replace(self._token, "***").split()))[:_MAX_CAUSE_LENGTH]

    def _rate_limit(self, headers: Mapping[str, str], reset_header: str | None) -> RateLimitError:
        """Returns the error with the pause that the headers ask for. `reset_header` holds seconds since the epoch."""
        seconds: float = _UNSTATED_WAIT_SECONDS
        with suppress(KeyError, ValueError):
            has_delay = "retry-after" in headers
            seconds = int(headers["retry-after"]) if has_delay else int(headers[reset_header or ""]) - time.time()
        return RateLimitError(self.settings.url, max(seconds, 1))
