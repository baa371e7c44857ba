"""Lists, starts and reports experiments."""

from dataclasses import asdict
from functools import partial
from json import loads
from typing import Any

import flask
from pydantic import Field

from ...reports.experiments.design import DEFAULT_CONSTRAINTS, Axis, Design
from ...service import experiments, values
from ...service.projects import Project
from ...service.tasks import cancel_unit, retry_unit
from ...service.tokens import Permission
from ..pages.experiment import ExperimentView
from .models import Input, Line, Lines, Output, Page, Paging, Report, Style, Time
from .routing import route
from .runs import State


class Experiment(Output):
    name: str
    vary: list[str]
    search: int | None
    """How many candidates it tries, if it is a search."""
    only: str | None
    """Its filter, such as `--only 'sky/*'`. Null for the whole corpus."""
    author: str | None
    verdict: str | None
    """Its outcome in a few words, once it is done."""
    state: State
    """Pending until its runs are done and its best candidate is verified. Broken if a run is."""
    percent: int
    """How far it has got. It never falls."""
    error: str | None
    runs: list[int]
    """The baseline's come first."""
    created_at: Time


class ExperimentResult(Experiment):
    report: Report | None


class ExperimentRequest(Input):
    vary: Lines
    """Each as for --vary, such as `fold_phis.threshold=2,4,8`. Two make a grid."""
    revision: Line = "HEAD"
    name: Line | None = None
    replace: bool = False
    """Take the name from an earlier experiment."""
    search: int | None = None
    """Try only this many candidates, each batch chosen from the results so far."""
    seed: int = 0
    """Decides a search's candidates, and the apps held out."""
    objective: Line | None = None
    constraints: Lines = Field(list(DEFAULT_CONSTRAINTS))
    targets: Lines = Field([])
    only: Lines = Field([])


class ReportStyle(Input):
    style: Style = "json"


@route("GET", "/experiments", Permission.READ)
def list_experiments(project: Project, query: Paging) -> Page[Experiment]:
    """Lists experiments, the latest first."""
    return query.page(partial(experiments.list_experiments, project), partial(_show, project))


@route("POST", "/experiments", Permission.WRITE, 202)
def start_experiment(project: Project, json: ExperimentRequest) -> Experiment:
    """Queues an A/B test, a sweep, a grid or a search. Starting the same one again resumes it."""
    design = Design(tuple(map(Axis.parse, json.vary)), json.objective, tuple(json.constraints), json.search, json.seed)
    experiment = experiments.start_experiment(
        project,
        design,
        json.revision,
        name=json.name,
        targets=json.targets,
        only=json.only,
        replace=json.replace,
        author=flask.g.token_name,
    )
    return _show(project, experiment)


@route("GET", "/experiments/<path:name>", Permission.READ)
def get_experiment(project: Project, name: str, query: ReportStyle) -> ExperimentResult:
    """Returns one experiment, with its report once it is done."""
    view, report = ExperimentView.of(project, name), None
    if view.is_final:
        text = view.report(query.style)
        report = loads(text) if query.style == "json" else text.removesuffix("\n")
    return ExperimentResult(
        **_fields(experiments.outline(project, view.experiment, view.check or view.status)), report=report
    )


@route("POST", "/experiments/<path:name>/cancel", Permission.WRITE)
def cancel_experiment(project: Project, name: str) -> Experiment:
    """Cancels a pending experiment, with those of its runs that no other experiment or review needs."""
    cancel_unit(project, experiments.get_experiment(project, name))
    return _show(project, experiments.get_experiment(project, name))


@route("POST", "/experiments/<path:name>/retry", Permission.WRITE, 202)
def retry_experiment(project: Project, name: str) -> Experiment:
    """Resumes an experiment that was cancelled, or retries one that failed."""
    retry_unit(project, experiments.get_experiment(project, name))
    return _show(project, experiments.get_experiment(project, name))


def _show(project: Project, experiment: values.Experiment) -> Experiment:
    return Experiment(**_fields(experiments.outline(project, experiment)))


def _fields(outline: experiments.Outline) -> dict[str, Any]:
    experiment = outline.experiment
    return {
        "name": experiment.name,
        "vary": [f"{axis.name}={','.join(axis.values)}" for axis in outline.design.axes],
        "search": outline.design.search,
        "only": experiment.runs[0].selection,
        "author": experiment.author,
        "verdict": outline.verdict,
        "runs": [run.id for run in experiment.runs],
        "created_at": experiment.created_at,
        **asdict(outline.status),
    }
