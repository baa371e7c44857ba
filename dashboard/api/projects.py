"""Reports the server's health and its project."""

from typing import Literal

from ...tracker.queue.status import latest_runs
from ...tracker.tokens import Permission
from .models import Output, Page, Paging
from .routing import Call, route


class Health(Output):
    status: Literal["ok"]


class Project(Output):
    name: str
    toolchain: str
    targets: list[str]
    rules: list[str]
    private: bool


@route("GET", "/health", None)
def get_health(call: Call) -> Health:
    """Answers 200 where the server can read its database, and else 503."""
    latest_runs(call.tracker, limit=1)
    return Health(status="ok")


@route("GET", "/projects", Permission.READ)
def list_projects(call: Call, query: Paging) -> Page[Project]:
    """Lists the project that this server serves. Others in the same database have their own servers and tokens."""
    return query.page(lambda _, offset: [call.tracker.settings][offset:], Project.model_validate)
