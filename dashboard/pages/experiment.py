"""Draws one experiment: the recommendation, curves against the knob or a grid's heat map, and every candidate.

URL: /experiment?name=folds&objective=registers&target=gen9
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any, Self

from dash import html
from dash.development.base_component import Component

from ...reports.experiments.analysis import Analysis
from ...reports.experiments.conclusions import conclusions
from ...reports.experiments.design import Design
from ...reports.experiments.outcomes import Effect
from ...reports.experiments.render import remarks, short_label
from ...tracker.comparisons import contents_of
from ...tracker.experiments import analyse, get_experiment, runs_of
from ...tracker.project import Tracker
from ...tracker.queue.status import BatchProgress
from ...tracker.runs import side_name
from ...tracker.storage.schema import Experiment, Run, RunState
from .. import urls
from ..components import charts
from ..components.formatting import metric_label, percentage, tone
from ..components.layout import Cell, badge, card, notice, progress_bar, side_by_side, tabs, toolbar
from ..components.tables import change_cell, count_cell, heat_cell, row, table
from ..components.widgets import copy_button
from ..framework.sections import Content, Page, or_not_found, shared_cache
from .comparison import unmeasured_notice
from .run_pair import progress_of


@dataclass(frozen=True)
class ExperimentView:
    """Holds an experiment at one moment. Equal views have the same analysis."""

    version: str
    design: Design
    tracker: Tracker = field(compare=False)
    experiment: Experiment = field(compare=False)
    pending: Sequence[BatchProgress] = field(compare=False)

    @classmethod
    def find(cls, tracker: Tracker, query: urls.Query) -> Self:
        with or_not_found("This project has no such experiment"):
            experiment = get_experiment(tracker, query.get("name", ""))
        runs, design = runs_of(experiment), Design.from_json(experiment.design)
        pending = progress_of(tracker, runs)
        contents = [(run.id, contents_of(run)) for run in runs]
        version = repr((id(tracker), contents, [batch.shaders_done for batch in pending]))
        design = replace(design, objective=query.get("objective", design.objective))
        return cls(version, design, tracker, experiment, pending)

    @property
    def runs(self) -> list[Run]:
        return runs_of(self.experiment)

    @property
    def is_done(self) -> bool:
        return all(run.state == RunState.DONE for run in self.runs)

    @property
    def analysis(self) -> Analysis:
        return _analyse(self)

    def links(self, target: str, metric: str) -> list[str]:
        """Returns the address of each candidate's comparison with the baseline."""
        baseline, *candidates = (run for run in self.runs if run.target == target)
        return [urls.comparison(baseline, run, metric=metric) for run in candidates]


@shared_cache(2)
def _analyse(view: ExperimentView) -> Analysis:
    return analyse(view.tracker, view.experiment, view.design)


def varied(design: Design) -> str:
    """Names the varied knobs as `a = b by c`, where a and b are tied."""
    return " by ".join(" = ".join(axis.knobs) for axis in design.axes)


def draw(tracker: Tracker, query: urls.Query) -> Content:
    view = ExperimentView.find(tracker, query)
    name, baseline, design = view.experiment.name, view.runs[0], view.design
    scope: list[Any] = [html.B(varied(design)), ", against ", html.Code(side_name(baseline))]
    exports = [
        copy_button("Copy as Markdown", query.link(f"{urls.EXPORT}/experiment.md")),
        html.A("JSON", href=query.link(f"{urls.EXPORT}/experiment.json"), download="", className="button"),
    ]
    buttons = html.Div(exports if view.is_done else [], className="buttons")
    components: list[Component] = [
        html.Div([html.P([*scope, f" {baseline.commit.subject}"]), buttons], className="subhead")
    ]
    if unmeasured := next((run for run in view.runs if run.error), None):
        return [toolbar(name), *components, unmeasured_notice(unmeasured)]
    if view.pending:
        components.append(progress_bar(view.pending, "The recommendation waits for the last shader."))
        if not any(batch.shaders_done for batch in view.pending):
            return [toolbar(name), *components]

    analysis = view.analysis
    headline = (metric for each in analysis.targets.values() for metric in each.headline_metrics)
    metrics = list(dict.fromkeys([*headline, analysis.objective]))
    objectives = {metric: query.link(urls.EXPERIMENT, objective=metric) for metric in metrics}
    if view.is_done:
        first, *others = conclusions(analysis)
        components.append(notice(html.B(first), *others, tone="verdict"))
    if len(design.axes) == 1:
        components.append(side_by_side(*(_curves(view, metric) for metric in metrics)))
    else:
        components.append(side_by_side(*(_heat_map(view, target) for target in analysis.targets)))
    heading = toolbar(name, tabs(objectives, analysis.objective, "Objective"))
    return [heading, *components, _candidates(view, metrics, query)]


def _effects(analysis: Analysis, target: str, metric: str) -> list[Effect | None]:
    outcomes = analysis.targets[target].outcomes
    return [outcome.effect(metric) if outcome.comparison.shared_count else None for outcome in outcomes]


def _curves(view: ExperimentView, metric: str) -> Component:
    analysis, [axis] = view.analysis, view.design.axes
    is_numeric = all(value.removeprefix("-").isdecimal() for value in axis.values)
    values: list[Any] = [int(value) if is_numeric else charts.label(value) for value in axis.values]
    order = sorted(range(len(values)), key=lambda index: values[index] if is_numeric else index)
    traces = []
    for target, (colour, dash, symbol) in zip(analysis.targets, cycle(charts.LINES)):
        effects, links = _effects(analysis, target, metric), view.links(target, metric)
        points = [(index, effect.total) for index in order if (effect := effects[index]) and effect.total]
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers" if is_numeric else "markers",
                "name": charts.label(target),
                "x": [values[index] for index, _ in points],
                "y": [total.value for _, total in points],
                "error_y": {
                    "array": [total.interval.high - total.value for _, total in points],
                    "arrayminus": [total.value - total.interval.low for _, total in points],
                    "thickness": 1,
                    "width": 2,
                },
                "line": {"color": colour, "dash": dash, "width": 1.5},
                "marker": {"symbol": symbol, "size": 7},
                "text": [
                    charts.label(f"{axis.values[i]} on {target}: {percentage(total.value)}") for i, total in points
                ],
                "hoverinfo": "text",
                "customdata": [links[index] for index, _ in points],
            }
        )
    ticks = {"tickvals": values, "tickangle": 0} if is_numeric and len(values) <= 8 else {}
    figure = charts.chart(
        f"The change in {metric} at each value. The table of candidates has the same figures.",
        traces,
        240,
        xaxis=charts.axis(axis.short_name, type="linear" if is_numeric else "category", showgrid=False, **ticks),
        yaxis=charts.axis(tickformat=".3~%", zeroline=True, rangemode="tozero"),
        showlegend=True,
        margin={"l": 50, "t": 32},
    )
    return card(metric_label(metric), figure, about="95% intervals")


def _heat_map(view: ExperimentView, target: str) -> Component:
    """Draws the objective's change at each point of a grid, with the last axis across."""
    analysis = view.analysis
    *down, across = view.design.axes
    effects, links = _effects(analysis, target, analysis.objective), view.links(target, analysis.objective)
    largest = max((abs(effect.change.relative or 0) for effect in effects if effect), default=0)
    outcomes = analysis.targets[target].outcomes
    cells = [
        _grid_cell(effect, outcome.comparison.lost.height, largest, link, label) if effect else None
        for effect, outcome, link, label in zip(effects, outcomes, links, analysis.labels, strict=True)
    ]
    width, points = len(across.values), view.design.points
    rows = [[", ".join(points[start][:-1]), *cells[start : start + width]] for start in range(0, len(cells), width)]
    about = f"down: {' and '.join(axis.name for axis in down)}; across: {across.name}"
    return card(f"{analysis.objective} on {target}", table(["", *across.values], rows, "heat-map"), about=about)


def _grid_cell(effect: Effect, lost: int, largest: float, link: str, label: str) -> Component:
    """Draws one point of the grid, with its LOST count, since losing programs can make a total look better."""
    warning = badge(f"{lost:,} LOST", "hurt") if lost else None
    return heat_cell(effect.change.relative, tone(effect.change.worsening), largest, link, label, warning)


def _candidates(view: ExperimentView, metrics: Sequence[str], query: urls.Query) -> Component:
    analysis = view.analysis
    target = query["target"] if query.get("target") in analysis.targets else next(iter(analysis.targets))
    effects = {metric: _effects(analysis, target, metric) for metric in metrics}
    recommended = analysis.recommendations[0].candidate if view.is_done else None
    rows = []
    for index, link in enumerate(view.links(target, analysis.objective)):
        label = [
            html.A(short_label(analysis, index), href=link),
            badge("recommended", "helped") if index == recommended else None,
        ]
        own = (effects[metric][index] for metric in metrics)
        changes = [change_cell(each.change.relative, tone(each.change.worsening)) if each else None for each in own]
        remark = html.Td("; ".join(remarks(analysis, target, index)) if view.is_done else "", className="remark")
        cells = [label, *changes, *_evidence(effects[analysis.objective][index]), remark]
        rows.append(row(cells, "chosen" if index == recommended else ""))
    objective = analysis.objective
    headings: Sequence[Cell] = (
        "Candidate",
        *metrics,
        f"95% interval of {objective}",
        "helped",
        "HURT",
        "Groups",
        html.Th("Remarks", className="remark"),
    )
    targets = tabs({name: query.link(urls.EXPERIMENT, target=name) for name in analysis.targets}, target, "Target")
    about = "change in totals" + ("" if view.is_done else ", in the shaders that are done so far")
    return card("Candidates", table(headings, rows, "candidates"), about=about, tools=targets)


def _evidence(effect: Effect | None) -> list[Cell]:
    if effect is None:
        return [None] * 4
    interval = effect.total.interval if effect.total and effect.change.affected else None
    return [
        f"{percentage(interval.low)} to {percentage(interval.high)}" if interval else None,
        count_cell(effect.change.helped.count, "helped"),
        count_cell(effect.change.hurt.count, "hurt"),
        html.Td(f"{effect.groups:,}", title="Groups of look-alike shaders that changed"),
    ]


PAGE = Page(urls.EXPERIMENT, urls.EXPERIMENTS, {"experiment": draw}, has_charts=True)
