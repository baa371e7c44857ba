"""Lists, starts and reports experiments."""

from functools import partial
from json import loads
from typing import Any

from pydantic import Field
from werkzeug.exceptions import NotFound

from ...reports.experiments.design import DEFAULT_CONSTRAINTS, Axis, Design
from ...reports.experiments.render import render_lines
from ...support.errors import UnreachableError, UserError
from ...tracker import experiments
from ...tracker.runs import side_name
from ...tracker.shaders import Selection
from ...tracker.storage import schema
from ...tracker.tokens import Permission
from ..security.access import refuse_server_files
from .models import Input, Line, Lines, Output, Page, Paging, Report, Style, Time
from .routing import Call, route
from .runs import State


class Experiment(Output):
    name: str
    vary: list[str]
    state: State
    """Pending while any run is. Then done, or the state of the first run that is not."""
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
    objective: Line | None = None
    constraints: Lines = Field(list(DEFAULT_CONSTRAINTS))
    targets: Lines = Field([])
    only: Lines = Field([])


class ExperimentView(Input):
    style: Style = "json"


@route("GET", "/experiments", Permission.READ)
def list_experiments(call: Call, query: Paging) -> Page[Experiment]:
    """Lists experiments, the latest first."""
    return query.page(partial(experiments.list_experiments, call.tracker), _show)


@route("POST", "/experiments", Permission.WRITE, 202)
def start_experiment(call: Call, json: ExperimentRequest) -> Experiment:
    """Queues an A/B test, a sweep or a grid. Starting the same one again resumes it."""
    design = Design(tuple(map(Axis.parse, json.vary)), json.objective, tuple(json.constraints))
    revision = call.tracker.repository.resolve(json.revision)
    refuse_server_files([revision], (value for axis in design.axes for value in axis.values))
    experiment = experiments.start_experiment(
        call.tracker,
        design,
        revision,
        name=json.name,
        targets=list(dict.fromkeys(json.targets)),
        selection=Selection(json.only),
        replace=json.replace,
    )
    call.launcher.start(experiments.runs_of(experiment))
    return _show(experiment)


@route("GET", "/experiments/<path:name>", Permission.READ)
def get_experiment(call: Call, name: str, query: ExperimentView) -> ExperimentResult:
    """Returns one experiment, with its report once it is done."""
    try:
        experiment = experiments.get_experiment(call.tracker, name)
    except UnreachableError:
        raise
    except UserError as error:
        raise NotFound(str(error)) from error
    report = None
    if _show(experiment).state == "done":
        baseline = side_name(experiments.runs_of(experiment)[0])
        text = "\n".join(render_lines(name, baseline, experiments.analyse(call.tracker, experiment), query.style))
        report = loads(text) if query.style == "json" else text
    return ExperimentResult(**_fields(experiment), report=report)


def _show(experiment: schema.Experiment) -> Experiment:
    return Experiment(**_fields(experiment))


def _fields(experiment: schema.Experiment) -> dict[str, Any]:
    runs = experiments.runs_of(experiment)
    states = [str(run.state) for run in runs if run.state != schema.RunState.DONE] or ["done"]
    return {
        "name": experiment.name,
        "vary": [f"{axis.name}={','.join(axis.values)}" for axis in Design.from_json(experiment.design).axes],
        "state": "pending" if "pending" in states else states[0],
        "runs": [run.id for run in runs],
        "created_at": experiment.created_at,
    }
