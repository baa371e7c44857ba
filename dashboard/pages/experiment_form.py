"""Draws the form that starts an experiment, from the knobs' own types and help."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dash import ALL, MATCH, Dash, Input, Output, Patch, State, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from ...reports.experiments.design import DEFAULT_CONSTRAINTS, PIPELINE, Axis, Design
from ...service.experiments import Choices, choices_at, start_experiment
from ...service.projects import Project
from ...service.values import Knob, Revision
from ...support.errors import InputError
from ...support.text import decode
from .. import urls
from ..components.formatting import headline_first
from ..components.layout import card
from ..components.widgets import file_input, text_input
from ..framework.actions import Action, Done, Fields, field, form
from ..framework.sections import Content, shared_cache

_AXES = "axes"
_MAX_AXES = 8  # With two values each, that is as many candidates as an experiment may have.
_TERMS = {
    "--rev": "Baseline",
    "--only": "Only these shaders",
    "--constraint": "Never recommend",
    "--pipeline": "Pipeline files",
    "--search": "Candidates to search",
    "--seed": "Seed",
}


@dataclass(frozen=True)
class _Head:
    project: Project = dataclasses.field(hash=False)
    revision: Revision


@shared_cache(2)
def _choices_at(head: _Head) -> Choices:
    return choices_at(head.project, head.revision)


def _choices(project: Project) -> Choices:
    return _choices_at(_Head(project, project.resolve("HEAD")))


def _knobs(project: Project) -> dict[str, Knob]:
    # The switches go last: there is one for each pass, and thresholds are what is usually sought.
    knobs = sorted(_choices(project).knobs, key=lambda knob: (knob.name.endswith(".enabled"), knob.name))
    return {knob.name: knob for knob in knobs}


def draw_form(project: Project, _query: urls.Query) -> Content:
    choices = _choices(project)
    metrics = [html.Option("automatic", value=""), *map(html.Option, headline_first(choices.metrics))]
    pipelines = [
        field(_TERMS["--pipeline"], file_input("pipelines")),
        html.P("Each is tried in place of the commit's. With knobs too, they make a grid.", className="help"),
    ]
    search = [
        field(_TERMS["--search"], text_input("search", "none: try them all")),
        field(_TERMS["--seed"], text_input("seed", "0")),
        html.P("A search tries only that many, and tests its choice on apps that it held out.", className="help"),
    ]
    goal = [
        field(_TERMS["--rev"], text_input("revision", value="HEAD")),
        field(_TERMS["--only"], text_input("only", "all, or such as water/*")),
        field("Objective", html.Select(metrics, name="objective")),
        field(_TERMS["--constraint"], text_input("constraints", value=", ".join(DEFAULT_CONSTRAINTS))),
        field("Name", text_input("name", "optional")),
        html.Button("Start experiment", className="main"),
    ]
    fields = form(
        "experiment",
        html.Div([_axis(0, list(_knobs(project)))], id=_AXES),
        *([html.Div(pipelines, className="fields files")] if choices.takes_pipelines else []),
        html.Div(search, className="fields budget"),
        html.Div(goal, className="fields"),
    )
    about = f"on {' and '.join(project.settings.targets)}. Several knobs in one row are tied to the same value."
    return card("New experiment", fields, about=about, kind="experiment-form")


def _part(name: str, axis: object) -> dict[str, Any]:
    return {"part": name, "axis": axis}


def _axis(place: int, names: Sequence[str]) -> Component:
    chooser = dcc.Dropdown(names, id=_part("knobs", place), multi=True, placeholder="Choose a knob", closeOnSelect=True)
    values = html.Div(text_input(f"values{place}"), id=_part("values", place))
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
        Output(_part("values", MATCH), "children"),
        Output(_part("help", MATCH), "children"),
        Input(_part("knobs", MATCH), "value"),
        State(_part("knobs", MATCH), "id"),
        prevent_initial_call=True,
    )
    def describe_knobs(names: list[str] | None, row: dict[str, Any]) -> tuple[str, Component, list[Component]]:
        """Suggests values as a placeholder, which cannot overwrite what is typed. It counts if nothing is."""
        by_name = _knobs(project)
        knobs = [by_name[name] for name in names or () if name in by_name]
        lines: list[Component] = [html.P([html.B(_takes(knob)), f" {knob.help}"]) for knob in knobs]
        values = text_input(f"values{row['axis']}", ", ".join(suggested_values(knobs[0])) if knobs else "")
        return ",".join(knob.name for knob in knobs), values, lines

    @app.callback(Output(_AXES, "children"), Input(_part("knobs", ALL), "value"), prevent_initial_call=True)
    def add_axis(chosen: list[list[str] | None]) -> Patch:
        """Adds a row to the form once every row has a knob."""
        if not chosen or not all(chosen) or len(chosen) >= _MAX_AXES:
            raise PreventUpdate
        rows = Patch()
        rows.append(_axis(len(chosen), list(_knobs(project))))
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
    axes = (*([Axis((PIPELINE,), tuple(pipelines))] if pipelines else []), *_axes(project, fields))
    rules = tuple(rule for rule in fields.words("constraints") if rule != "none")
    search, seed = (_whole_number(fields, key) for key in ("search", "seed"))
    experiment = start_experiment(
        project,
        Design(axes, fields.text("objective") or None, rules, search, seed or 0),
        fields.text("revision") or "HEAD",
        name=fields.text("name") or None,
        only=fields.words("only"),
        pipelines=pipelines,
        author=fields.text("by") or None,
    )
    return Done(go_to=urls.link(urls.EXPERIMENT, name=experiment.name))


def _axes(project: Project, fields: Fields) -> Iterator[Axis]:
    for place in range(_MAX_AXES):
        knobs, values = fields.words(f"knobs{place}"), fields.words(f"values{place}")
        if values and not knobs:
            raise InputError(f"the values '{', '.join(values)}' have no knob. Choose one, or empty that field.")
        if knobs:
            if not values and (knob := _knobs(project).get(knobs[0])):
                values = suggested_values(knob)
            if not values:
                raise InputError(f"{knobs[0]} has no values to try. Give some, with commas between.")
            yield Axis.parse(f"{','.join(knobs)}={','.join(values)}")


def _whole_number(fields: Fields, key: str) -> int | None:
    text = fields.text(key)
    if text and not (text.isdecimal() and len(text) < 20):
        raise InputError(f"--{key} must be a whole number, not '{text}'")
    return int(text) if text else None


START = Action(_start, terms=_TERMS)
