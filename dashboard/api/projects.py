"""Reports the server's health and its project."""

from typing import Literal

from ...service.projects import Project
from ...service.runs import latest_runs
from ...service.tokens import Permission
from .models import Output, Page, Paging
from .routing import route


class Health(Output):
    status: Literal["ok"]


class ProjectSettings(Output):
    name: str
    toolchain: str
    targets: list[str]
    rules: list[str]
    private: bool


@route("GET", "/health", None)
def get_health(project: Project) -> Health:
    """Answers 200 where the server can read its database, and else 503."""
    latest_runs(project, limit=1)
    return Health(status="ok")


@route("GET", "/projects", Permission.READ)
def list_projects(project: Project, query: Paging) -> Page[ProjectSettings]:
    """Lists the project that this server serves. Others in the same database have their own servers and tokens."""
    return query.page(lambda _, offset: [project.settings][offset:], ProjectSettings.model_validate)
