"""The list of experiments, and the form that starts one, which is built from the knobs' own types and help.

URL: /experiments?page=2
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dash import MATCH, Dash, Input, Output, dcc, html
from dash.development.base_component import Component

from ...reports.experiments.design import DEFAULT_CONSTRAINTS, Axis, Design
from ...reports.wording import count_of
from ...support.errors import UserError
from ...toolchains.interface import Knob
from ...tracker.experiments import list_experiments, runs_of, start_experiment
from ...tracker.git import Revision
from ...tracker.project import Tracker
from ...tracker.queue.planning import Broken, Request, plan
from ...tracker.runs import side_name
from ...tracker.storage.schema import Experiment, RunState
from .. import urls
from ..access import refuse_server_files
from ..actions import Done, Fields, form
from ..launcher import Launcher
from ..parts import ROWS_PER_PAGE, Cell, badge, card, date, headline_first, notice, page_window, pager, table, toolbar
from ..sections import Content, Page, shared

_AXES = ("Vary", "And, for a grid")


@dataclass(frozen=True)
class _Head:
    revision: Revision
    project: int
    tracker: Tracker = field(compare=False)


@shared(2)
def _knobs_at(head: _Head) -> dict[str, Knob]:
    """Each with the value that it has at that commit. Asking starts the compiler."""
    [planned] = plan(head.tracker, [Request(head.revision)])
    if planned.description is None:
        raise UserError(f"No experiment can start, since HEAD cannot be measured: {planned.error}")
    values = {} if isinstance(planned, Broken) else planned.configuration["knobs"]
    return {knob.name: replace(knob, default=values.get(knob.name, knob.default)) for knob in planned.description.knobs}


def _knobs(tracker: Tracker) -> dict[str, Knob]:
    return _knobs_at(_Head(tracker.repository.resolve("HEAD"), id(tracker), tracker))


def draw_form(tracker: Tracker, _query: urls.Query) -> Content:
    # The switches go last: there is one for each pass, and thresholds are what is usually sought.
    names = sorted(_knobs(tracker), key=lambda name: (name.endswith(".enabled"), name))
    metrics = headline_first(metric.name for metric in tracker.metric_table)
    objective = html.Select([html.Option("automatic", value=""), *map(html.Option, metrics)], name="objective")
    goal = [
        _field("Baseline", dcc.Input(name="revision", value="HEAD")),
        _field("Objective", objective),
        _field("Never recommend", dcc.Input(name="constraints", value=", ".join(DEFAULT_CONSTRAINTS))),
        _field("Name", dcc.Input(name="name", placeholder="optional", autoComplete="off")),
        html.Button("Start experiment", className="main"),
    ]
    axes = [_axis(place, title, names) for place, title in enumerate(_AXES)]
    fields = form("experiment", *axes, html.Div(goal, className="fields"))
    about = f"on {' and '.join(tracker.settings.targets)}. Several knobs in one row are tied to the same value."
    return [toolbar("Experiments"), card("New experiment", fields, about=about, kind="experiment-form")]


def _field(label: str, control: Component) -> Component:
    return html.Label([html.Span(label), control])


def _part(name: str, axis: object) -> dict[str, Any]:
    return {"part": name, "axis": axis}


def _axis(place: int, title: str, names: Sequence[str]) -> Component:
    chooser = dcc.Dropdown(names, id=_part("knobs", place), multi=True, placeholder="Choose a knob", closeOnSelect=True)
    values = dcc.Input(id=_part("values", place), name=f"values{place}", autoComplete="off")
    # A form is submitted with its inputs' values, and a dropdown is no input.
    chosen = dcc.Input(id=_part("chosen", place), name=f"knobs{place}", type="hidden")
    parts = [
        _field(title, chooser),
        _field("Values", values),
        html.Div(id=_part("help", place), className="help"),
        chosen,
    ]
    return html.Div(parts, className="fields axis")


def register(app: Dash, tracker: Tracker) -> None:
    @app.callback(
        Output(_part("chosen", MATCH), "value"),
        Output(_part("values", MATCH), "value"),
        Output(_part("help", MATCH), "children"),
        Input(_part("knobs", MATCH), "value"),
        prevent_initial_call=True,
    )
    def describe_knobs(names: list[str] | None) -> tuple[str, str, list[Component]]:
        by_name = _knobs(tracker)
        knobs = [by_name[name] for name in names or () if name in by_name]
        lines: list[Component] = [html.P([html.B(_takes(knob)), f" {knob.help}"]) for knob in knobs]
        return ",".join(knob.name for knob in knobs), ", ".join(suggested_values(knobs[0])) if knobs else "", lines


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
    """The other choices, or a sweep around a number's present value."""
    if knob.type == "int" and isinstance(knob.default, int):
        now = knob.default
        around = {now // 2, now, now * 2, now * 4, 0} if now > 0 else {0, 1, 2, 4}
        lowest = min(around) if knob.minimum is None else knob.minimum
        highest = max(around) if knob.maximum is None else knob.maximum
        return [str(value) for value in sorted({min(max(value, lowest), highest) for value in around})]
    choices = ("false", "true") if knob.type == "bool" else knob.choices or ()
    return [choice for choice in choices if choice != _typed(knob.default)]


def _start(tracker: Tracker, launcher: Launcher, fields: Fields) -> Done:
    given = ((fields.text(f"knobs{place}"), fields.text(f"values{place}")) for place in range(len(_AXES)))
    axes = tuple(Axis.parse(f"{knobs}={values}") for knobs, values in given if knobs)
    rules = tuple(rule for text in fields.text("constraints").split(",") if (rule := text.strip()) not in ("", "none"))
    design = Design(axes, fields.text("objective") or None, rules)
    revision = tracker.repository.resolve(fields.text("revision") or "HEAD")
    refuse_server_files([revision], (value for axis in axes for value in axis.values))
    experiment = start_experiment(tracker, design, revision, name=fields.text("name") or None)
    launcher.start(runs_of(experiment))
    return Done(go_to=urls.link(urls.EXPERIMENT, name=experiment.name))


def draw_list(tracker: Tracker, query: urls.Query) -> Content:
    experiments = list_experiments(tracker, *page_window(query))
    if not experiments and query.page == 1:
        return notice("There are no experiments yet.", "Choose a knob above to start the first.")
    listing = table(("Name", "Varies", "Baseline", "Started"), map(_listed, experiments[:ROWS_PER_PAGE]), "words")
    return card("Earlier experiments", listing, pager(urls.EXPERIMENTS, query, len(experiments) > ROWS_PER_PAGE))


def _listed(experiment: Experiment) -> list[Cell]:
    design, runs = Design.from_json(experiment.design), runs_of(experiment)
    states = dict.fromkeys(run.state for run in runs if run.state != RunState.DONE)
    name = html.A(experiment.name, href=urls.link(urls.EXPERIMENT, name=experiment.name))
    return [
        [name, *(badge(state, "quiet" if state == RunState.PENDING else "hurt") for state in states)],
        f"{' by '.join(axis.name for axis in design.axes)}: {count_of(len(design.points), 'candidate')}",
        html.Code(side_name(runs[0])),
        date(experiment.created_at),
    ]


PAGE = Page(
    urls.EXPERIMENTS,
    urls.EXPERIMENTS,
    {"new-experiment": draw_form, "experiments": draw_list},
    actions={"experiment": _start},
    callbacks=[register],
)
