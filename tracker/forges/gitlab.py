"""Talks to GitLab through python-gitlab."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import Any

import gitlab
import requests
from gitlab.const import AccessLevel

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

_MAX_DESCRIPTION_LENGTH = 255
_STATES = {
    State.PENDING: "running",
    State.SUCCESS: "success",
    State.FAILURE: "failed",
    State.ERROR: "failed",
    State.CANCELLED: "canceled",
}


class GitLab(Forge):
    head_reference = "refs/merge-requests/{}/head"

    def __init__(self, settings: ForgeSettings, token: str) -> None:
        super().__init__(settings, token)
        session = requests.Session()
        session.hooks["response"].append(self._raise_rate_limit)
        self._client = gitlab.Gitlab(
            settings.url.removesuffix("/api/v4"),
            oauth_token=token,  # Unlike PRIVATE-TOKEN, this header does not follow a redirect to another host.
            timeout=TIMEOUT_SECONDS,
            per_page=PAGE_SIZE,
            keep_base_url=True,
            session=session,
        )
        self._project = self._client.projects.get(settings.project, lazy=True)

    @cached_property
    def own_name(self) -> str:
        with self._asking("read the token's user"):
            self._client.auth()
            return str(self._client.user and self._client.user.username)

    def merge_requests(self, only_open: bool = False) -> Iterator[MergeRequest]:
        state = "opened" if only_open else "all"
        with self._asking("list the merge requests"):
            for each in self._project.mergerequests.list(
                iterator=True, state=state, order_by="updated_at", sort="desc"
            ):
                yield _merge_request(each.attributes)

    def merge_request(self, number: int) -> MergeRequest:
        with self._asking(f"read merge request {number}"):
            return _merge_request(self._project.mergerequests.get(number).attributes)

    def merged_by(self, commit: CommitDetails, later: Sequence[str]) -> MergeRequest | None:
        with self._asking("find a commit's merge request"):
            found = self._project.commits.get(commit.sha, lazy=True).merge_requests(get_all=True)
            merged = (_merge_request(each) for each in found if each["state"] == "merged")
            return min(merged, key=lambda request: request.number, default=None)

    def may_write(self, user: User) -> bool:
        try:
            with self._asking("read the members"):
                member = self._project.members_all.get(user.id)
                return bool(member.state == "active" and member.access_level >= AccessLevel.DEVELOPER)
        except RequestError as error:
            if error.status == 404:
                return False
            raise

    def was_pushed_before(self, request: MergeRequest, comment: Comment) -> bool:
        with self._asking(f"list the versions of merge request {request.number}"):
            versions = self._project.mergerequests.get(request.number, lazy=True).diffs.list(iterator=True)
            latest_first = sorted(versions, key=lambda version: version.id, reverse=True)
            of_head = takewhile(lambda version: version.head_commit_sha == request.head, latest_first)
            return any(_seconds(version.created_at) < comment.created_at for version in of_head)

    def comments(self, number: int) -> list[Comment]:
        with self._asking(f"list the comments on merge request {number}"):
            notes = self._project.mergerequests.get(number, lazy=True).notes
            return [
                Comment(note.id, _user(note.author), note.body, _seconds(note.created_at))
                for note in notes.list(iterator=True, order_by="created_at", sort="asc")
                if not note.system  # These quote commits' subjects under the name of whoever pushed.
            ]

    def add_comment(self, number: int, body: str) -> None:
        with self._asking(f"comment on merge request {number}"):
            self._project.mergerequests.get(number, lazy=True).notes.create({"body": body})

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:
        with self._asking(f"edit the comment on merge request {number}"):
            self._project.mergerequests.get(number, lazy=True).notes.update(comment.id, {"body": body})

    def set_status(self, request: MergeRequest, commit: str, name: str, status: CommitStatus) -> None:
        """Sets the status in the merge request's pipeline, and ends it in any other where it is still running."""
        fields = {
            "name": name,
            "state": _STATES[status.state],
            "description": status.description[:_MAX_DESCRIPTION_LENGTH],
        }
        fields |= {"target_url": status.url} if status.url else {}
        with self._asking("set a commit's status"):
            statuses = self._project.commits.get(commit, lazy=True).statuses
            running: list[dict[str, Any]] = [
                {key: each.attributes[key] for key in ("ref", "pipeline_id") if key in each.attributes}
                for each in statuses.list(iterator=True, name=name)
                if each.status == "running"
            ]
            if status.state == State.PENDING:  # GitLab refuses to start a status that is running.
                places = [] if running else [self._pipeline_of(request, commit)]
            elif status.state == State.CANCELLED:
                places = running
            else:
                own = self._pipeline_of(request, commit)
                places = running if own in running or (running and "pipeline_id" not in own) else [*running, own]
            for place in places:
                statuses.create(fields | place)

    def _pipeline_of(self, request: MergeRequest, commit: str) -> dict[str, Any]:
        """Names the pipeline to join. A new one could take its place on the merge request, and hide its failures."""
        found = self._project.mergerequests.get(request.number)
        pipeline = found.attributes.get("head_pipeline")
        if pipeline and (pipeline["sha"], pipeline["project_id"]) == (commit, found.project_id):
            return {"ref": pipeline["ref"], "pipeline_id": pipeline["id"]}
        is_fork = found.source_project_id != found.project_id
        return {"ref": self.head_reference.format(request.number) if is_fork else request.source_branch}

    def _raise_rate_limit(self, response: requests.Response, **_options: object) -> None:
        """Raises before the library can sleep through the limit, which would hold up the watcher."""
        if response.status_code == 429:
            raise self._rate_limit(response.headers, "ratelimit-reset")

    @contextmanager
    def _asking(self, action: str) -> Iterator[None]:
        """Turns the library's errors into ours, and drops them, since they hold the request with its token."""
        try:
            yield
        except gitlab.GitlabError as error:
            if error.response_code is None or error.response_code < 400:
                raise self._misunderstood() from None
            raise self._failure(action, error.error_message, error.response_code) from None
        except requests.RequestException as error:
            raise self._unanswered(error) from None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self._misunderstood() from None


def _merge_request(fields: dict[str, Any]) -> MergeRequest:
    return MergeRequest(
        number=fields["iid"],
        url=fields["web_url"],
        author=_user(fields["author"]),
        is_open=fields["state"] in ("opened", "locked"),  # It is locked while it is being merged.
        head=fields["sha"] or "",  # It has none until its first diff is made.
        source=fields["source_project_id"] and str(fields["source_project_id"]),
        source_branch=fields["source_branch"],
        target_branch=fields["target_branch"],
        updated_at=_seconds(fields["updated_at"]),
    )


def _user(fields: dict[str, Any]) -> User:
    return User(fields["id"], fields["username"])


def _seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()
