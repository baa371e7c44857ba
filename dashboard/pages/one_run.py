"""Finds the run for a page that shows only one: that of `after=4`, or else the latest on `target=vega`."""

from dash.development.base_component import Component

from ...service.history import measured_targets, tip_run
from ...service.projects import Project
from ...service.runs import runs_on_each_target
from ...service.values import Run
from ...support.errors import NotFoundError
from .. import urls
from ..components.layout import tabs
from .run_pair import find_run


def shown_run(project: Project, query: urls.Query) -> Run:
    if "after" in query:
        run, problem = find_run(project, query.number("after")), "This project has no such run."
    else:
        target = query.get("target") or measured_targets(project)[0]
        run, problem = tip_run(project, target), f"No commits have been measured on {target}."
    if run is None:
        raise NotFoundError(problem)
    return run


def target_tabs(project: Project, run: Run, path: str, query: urls.Query) -> Component:
    """Links to the same view on each target: of the same commit where that was measured, and else of the latest."""
    same = runs_on_each_target(project, run) if "after" in query else {}
    links = {
        name: query.link(path, after=same[name].id, target=None)
        if name in same
        else query.link(path, after=None, target=name)
        for name in measured_targets(project)
    }
    return tabs(links, run.target, "Target")
