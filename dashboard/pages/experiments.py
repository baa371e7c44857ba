"""Draws the list of experiments, and the form that starts one from the knobs' own types and help.

URL: /experiments?page=2
"""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dash import ALL, MATCH, Dash, Input, Output, Patch, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...reports.experiments.design import DEFAULT_CONSTRAINTS, PIPELINE, Axis, Design
from ...reports.wording import count_of
from ...service.experiments import knobs_at, list_experiments, start_experiment
from ...service.projects import Project
from ...service.tasks import status_of
from ...service.values import Experiment, Knob, Revision, RunState, side_name
from ...support.text import decode
from ...support.toml import parse_toml
from .. import urls
from ..components.formatting import date, headline_first
from ..components.layout import Cell, badge, card, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, table
from ..components.widgets import file_input
from ..framework.actions import Action, Done, Fields, field, form
from ..framework.sections import Content, Page, shared_cache
from .experiment import varied
from .tasks import state_badge, unit_link

_AXES = "axes"
_MAX_AXES = 8  # With two values each, that is as many candidates as an experiment may have.


@dataclass(frozen=True)
class _Variables:
    """Holds what an experiment can vary in the compiler at HEAD."""

    knobs: Mapping[str, Knob]  # Each with the value that it has at that commit.
    takes_pipelines: bool


@dataclass(frozen=True)
class _Head:
    project: Project = dataclasses.field(hash=False)
    revision: Revision


def _variables(project: Project) -> _Variables:
    return _variables_at(_Head(project, project.resolve("HEAD")))


@shared_cache(2)
def _variables_at(head: _Head) -> _Variables:
    """Lists the knobs, which starts the compiler but builds nothing."""
    knobs, takes_pipelines = knobs_at(head.project, head.revision)
    # The switches go last: there is one for each pass, and thresholds are what is usually sought.
    knobs.sort(key=lambda knob: (knob.name.endswith(".enabled"), knob.name))
    return _Variables({knob.name: knob for knob in knobs}, takes_pipelines)


def draw_title(_project: Project, _query: urls.Query) -> Content:
    return toolbar("Experiments")


def draw_form(project: Project, _query: urls.Query) -> Content:
    variables = _variables(project)
    metrics = headline_first(metric.name for metric in project.metric_table)
    objective = html.Select([html.Option("automatic", value=""), *map(html.Option, metrics)], name="objective")
    pipelines = [
        field("Pipeline files", file_input("pipelines")),
        html.P("Each is tried in place of the commit's. With knobs too, they make a grid.", className="help"),
    ]
    goal = [
        field("Baseline", dcc.Input(name="revision", value="HEAD")),
        field("Only these shaders", dcc.Input(name="only", placeholder="all, or such as water/*", autoComplete="off")),
        field("Objective", objective),
        field("Never recommend", dcc.Input(name="constraints", value=", ".join(DEFAULT_CONSTRAINTS))),
        field("Name", dcc.Input(name="name", placeholder="optional", autoComplete="off")),
        html.Button("Start experiment", className="main"),
    ]
    fields = form(
        "experiment",
        html.Div([_axis(0, list(variables.knobs))], id=_AXES),
        *([html.Div(pipelines, className="fields files")] if variables.takes_pipelines else []),
        html.Div(goal, className="fields"),
    )
    about = f"on {' and '.join(project.settings.targets)}. Several knobs in one row are tied to the same value."
    return card("New experiment", fields, about=about, kind="experiment-form")


def _part(name: str, axis: object) -> dict[str, Any]:
    return {"part": name, "axis": axis}


def _axis(place: int, names: Sequence[str]) -> Component:
    chooser = dcc.Dropdown(names, id=_part("knobs", place), multi=True, placeholder="Choose a knob", closeOnSelect=True)
    values = dcc.Input(id=_part("values", place), name=f"values{place}", autoComplete="off")
    # A form is submitted with its inputs' values, and a dropdown is no input.
    chosen = dcc.Input(id=_part("chosen", place), name=f"knobs{place}", type="hidden")
    components = [
        field("And, for a grid" if place else "Vary", chooser),
        field("Values", values),
        html.Div(id=_part("help", place), className="help"),
        chosen,
    ]
    return html.Div(components, className="fields axis")


def register(app: Dash, project: Project) -> None:
    @app.callback(
        Output(_part("chosen", MATCH), "value"),
        Output(_part("values", MATCH), "value"),
        Output(_part("help", MATCH), "children"),
        Input(_part("knobs", MATCH), "value"),
        prevent_initial_call=True,
    )
    def describe_knobs(names: list[str] | None) -> tuple[str, str, list[Component]]:
        by_name = _variables(project).knobs
        knobs = [by_name[name] for name in names or () if name in by_name]
        lines: list[Component] = [html.P([html.B(_takes(knob)), f" {knob.help}"]) for knob in knobs]
        return ",".join(knob.name for knob in knobs), ", ".join(suggested_values(knobs[0])) if knobs else "", lines

    @app.callback(Output(_AXES, "children"), Input(_part("knobs", ALL), "value"), prevent_initial_call=True)
    def add_axis(chosen: list[list[str] | None]) -> Patch:
        """Adds a row to the form once every row has a knob."""
        if not chosen or not all(chosen) or len(chosen) >= _MAX_AXES:
            raise PreventUpdate
        rows = Patch()
        rows.append(_axis(len(chosen), list(_variables(project).knobs)))
        return rows


def _typed(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _takes(knob: Knob) -> str:
    if knob.type == "bool" or knob.choices:
        kind = " or ".join(knob.choices or ("true", "false"))
    elif knob.type == "int":
        limits = "".join(
            f" {word} {limit:,}" for word, limit in (("from", knob.minimum), ("to", knob.maximum)) if limit is not None
        )
        kind = f"whole numbers{limits}, or a range such as 1..8"
    else:
        kind = "text"
    return f"Takes {kind}" + ("." if knob.default is None else f"; now {_typed(knob.default)}.")


def suggested_values(knob: Knob) -> list[str]:
    """Returns the knob's other choices, or a sweep around a number's present value."""
    if knob.type == "int" and isinstance(knob.default, int):
        now = knob.default
        around = {now // 2, now, now * 2, now * 4, 0} if now > 0 else {0, 1, 2, 4}
        lowest = min(around) if knob.minimum is None else knob.minimum
        highest = max(around) if knob.maximum is None else knob.maximum
        return [str(value) for value in sorted({min(max(value, lowest), highest) for value in around})]
    choices = ("false", "true") if knob.type == "bool" else knob.choices or ()
    return [choice for choice in choices if choice != _typed(knob.default)]


def _start(project: Project, fields: Fields) -> Done:
    pipelines = {name: decode(data) for name, data in fields.files("pipelines").items()}
    given = ((fields.text(f"knobs{place}"), fields.text(f"values{place}")) for place in range(_MAX_AXES))
    axes = [Axis((PIPELINE,), tuple(pipelines))] if pipelines else []
    axes += [Axis.parse(f"{knobs}={values}") for knobs, values in given if knobs]
    rules = tuple(rule for rule in fields.words("constraints") if rule != "none")
    design = Design(tuple(axes), fields.text("objective") or None, rules)
    project.refuse_server_files([], (value for name, text in pipelines.items() for value in _values_in(name, text)))
    revision, name = fields.text("revision") or "HEAD", fields.text("name") or None
    experiment = start_experiment(project, design, revision, name=name, only=fields.words("only"), pipelines=pipelines)
    return Done(go_to=urls.link(urls.EXPERIMENT, name=experiment.name))


def _values_in(name: str, pipeline: str) -> Iterator[object]:
    values: list[object] = [parse_toml(pipeline, name)]
    while values:
        match values.pop():
            case dict(keys):
                values += keys.values()
            case list(items):
                values += items
            case value:
                yield value


def draw_list(project: Project, query: urls.Query) -> Content:
    experiments = list_experiments(project, *page_window(query))
    if not experiments and query.page == 1:
        return notice("There are no experiments yet.", "Choose a knob above to start the first.")
    rows = [_list_row(project, experiment) for experiment in experiments[:ROWS_PER_PAGE]]
    listing = table(("Name", "Varies", "Baseline", "Started"), rows, "words")
    return card("Earlier experiments", listing, pager(urls.EXPERIMENTS, query, len(experiments) > ROWS_PER_PAGE))


def _list_row(project: Project, experiment: Experiment) -> list[Cell]:
    design, runs = Design.from_json(experiment.design), experiment.runs
    broken = badge("broken", "hurt") if any(run.state == RunState.BROKEN for run in runs) else None
    return [
        [unit_link(experiment), state_badge(status_of(project, experiment)) or broken],
        f"{varied(design)}: {count_of(len(design.points), 'candidate')}",
        html.Code(side_name(runs[0])),
        date(experiment.created_at),
    ]


PAGE = Page(
    urls.EXPERIMENTS,
    urls.EXPERIMENTS,
    {"title": draw_title, "new-experiment": draw_form, "experiments": draw_list},
    actions={"experiment": Action(_start)},
    callbacks=[register],
)
