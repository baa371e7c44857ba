"""Draws one experiment: the recommendation, curves against the knob or a grid's heat map, and every candidate.

URL: /experiment?name=folds&objective=registers&target=gen9
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any, Self
from urllib.parse import urlencode

from dash import html
from dash.development.base_component import Component

from ...reports.comparison import Comparison
from ...reports.experiments.analysis import Analysis
from ...reports.experiments.conclusions import conclusions
from ...reports.experiments.design import Design
from ...reports.experiments.outcomes import Effect
from ...reports.experiments.render import remarks, render_lines, short_label
from ...service.experiments import analyse, follow_experiment, get_experiment
from ...service.projects import Project
from ...service.tasks import Access, NeedsBuildError, Status, status_of
from ...service.values import BatchProgress, Experiment, Run, RunState, side_name
from .. import urls
from ..components import charts
from ..components.formatting import metric_label, percentage, sentence, tone
from ..components.layout import Cell, badge, card, notice, progress_notice, side_by_side, tabs, toolbar
from ..components.tables import change_cell, count_cell, heat_cell, row, table
from ..components.widgets import copy_button
from ..framework.actions import Action, Done, Fields, offer
from ..framework.sections import Content, Page, shared_cache
from ..security.access import visitor_access
from .comparison import unmeasured_notice
from .run_pair import progress_of, version_key
from .tasks import unit_notice


@dataclass(frozen=True)
class ExperimentView:
    """Holds an experiment at one moment. Equal views have the same analysis."""

    version: str
    design: Design
    project: Project = field(compare=False)
    experiment: Experiment = field(compare=False)
    pending: Sequence[BatchProgress] = field(compare=False)
    status: Status = field(compare=False)
    check: Status | None = field(compare=False)
    """The verification of the candidate for this objective. None where a look at the page may not start it."""

    @classmethod
    def find(cls, project: Project, query: urls.Query) -> Self:
        return cls.of(project, query.get("name", ""), query.get("objective"))

    @classmethod
    def of(cls, project: Project, name: str, objective: str | None = None) -> Self:
        design = Design.from_json((experiment := get_experiment(project, name)).design)
        design = replace(design, objective=objective or design.objective)
        status = status_of(project, experiment)
        check: Status | None = status
        if status.state == RunState.DONE:
            try:
                check = follow_experiment(project, experiment, design, visitor_access(project))
            except NeedsBuildError:
                check = None
        experiment = get_experiment(project, name)  # Its runs must be no older than those statuses.
        pending = progress_of(project, experiment.runs)
        return cls(version_key(project, experiment.runs, pending), design, project, experiment, pending, status, check)

    @property
    def runs(self) -> list[Run]:
        return self.experiment.runs

    @property
    def is_final(self) -> bool:
        """Returns whether every run is done, and the candidate that would be recommended has been verified."""
        return {(self.check or self.status).state, *(run.state for run in self.runs)} == {RunState.DONE}

    @property
    def analysis(self) -> Analysis:
        return _analyse(self)

    def report(self, style: str) -> str:
        lines = render_lines(self.experiment.name, side_name(self.runs[0]), self.analysis, style)
        return "".join(f"{line}\n" for line in lines)

    def links(self, target: str, metric: str) -> list[str]:
        """Returns the address of each candidate's comparison with the baseline."""
        baseline, *candidates = (run for run in self.runs if run.target == target)
        return [urls.comparison(baseline, run, metric=metric) for run in candidates]


@shared_cache(2)
def _analyse(view: ExperimentView) -> Analysis:
    return analyse(view.project, view.experiment, view.design)


def varied(design: Design) -> str:
    """Names the varied knobs as `a = b by c`, where a and b are tied."""
    return " by ".join(" = ".join(axis.knobs) for axis in design.axes)


def draw(project: Project, query: urls.Query) -> Content:
    view = ExperimentView.find(project, query)
    name, baseline, design = view.experiment.name, view.runs[0], view.design
    scope: list[Any] = [html.B(varied(design)), ", against ", html.Code(side_name(baseline))]
    exports = [
        copy_button("Copy as Markdown", query.link(f"{urls.EXPORT}/experiment.md")),
        html.A("JSON", href=query.link(f"{urls.EXPORT}/experiment.json"), download="", className="button"),
    ]
    buttons = html.Div(exports if view.is_final else [], className="buttons")
    components: list[Component] = [
        html.Div([html.P([*scope, f" {baseline.commit.subject}"]), buttons], className="subhead")
    ]
    if view.status.state != RunState.DONE:
        waiting = "The recommendation waits until every shader is measured and the best candidate is verified."
        components.append(unit_notice(view.experiment, view.status, waiting))
    elif not view.check or view.check.state != RunState.DONE:
        components.append(_check_notice(view.check, query))
    if broken := next((run for run in view.runs if run.state == RunState.BROKEN), None):
        return [toolbar(name), *components, unmeasured_notice(broken)]
    has_no_results = view.pending and not any(batch.shaders_done for batch in view.pending)
    if has_no_results or any(run.error for run in view.runs):
        return [toolbar(name), *components]

    analysis = view.analysis
    headline = (metric for each in analysis.targets.values() for metric in each.headline_metrics)
    metrics = list(dict.fromkeys([*headline, analysis.objective]))
    objectives = {metric: query.link(urls.EXPERIMENT, objective=metric) for metric in metrics}
    if view.is_final:
        first, *others = conclusions(analysis)
        components.append(notice(html.B(first), *others, tone="verdict"))
    if len(design.axes) == 1:
        components.append(side_by_side(*(_curves(view, metric) for metric in metrics)))
    else:
        components.append(side_by_side(*(_heat_map(view, target) for target in analysis.targets)))
    heading = toolbar(name, tabs(objectives, analysis.objective, "Objective"))
    return [heading, *components, _candidates(view, metrics, query)]


def _check_notice(check: Status | None, query: urls.Query) -> Component:
    if check and check.state == RunState.PENDING:
        return progress_notice(
            "Verifying the best candidate.", "The recommendation waits for that.", check.percent, 100
        )
    why = sentence(check.error or check.state) if check else "The server has to build the compiler for that."
    return offer(f"The best candidate is not verified. {why}", "Verify it", "verify-candidate", view=urlencode(query))


def _verify_candidate(project: Project, fields: Fields) -> Done:
    view = ExperimentView.find(project, urls.Query(fields.text("view")))
    follow_experiment(project, view.experiment, view.design, Access.REQUEST)
    return Done()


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
        _grid_cell(effect, outcome.comparison, largest, link, label) if effect else None
        for effect, outcome, link, label in zip(effects, outcomes, links, analysis.labels, strict=True)
    ]
    width, points = len(across.values), view.design.points
    rows = [[", ".join(points[start][:-1]), *cells[start : start + width]] for start in range(0, len(cells), width)]
    about = f"down: {' and '.join(axis.name for axis in down)}; across: {across.name}"
    return card(f"{analysis.objective} on {target}", table(["", *across.values], rows, "heat-map"), about=about)


def _grid_cell(effect: Effect, comparison: Comparison, largest: float, link: str, label: str) -> Component:
    """Draws one point of the grid, with its failures, since losing programs can make a total look better."""
    warning = badge(failures, "hurt") if (failures := _failures(comparison)) else None
    return heat_cell(effect.change.relative, tone(effect.change.worsening), largest, link, label, warning)


def _failures(comparison: Comparison) -> str:
    counts = {"miscompiled": comparison.miscompiled.height, "LOST": comparison.lost.height}
    return ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def _candidates(view: ExperimentView, metrics: Sequence[str], query: urls.Query) -> Component:
    analysis = view.analysis
    target = query["target"] if query.get("target") in analysis.targets else next(iter(analysis.targets))
    effects = {metric: _effects(analysis, target, metric) for metric in metrics}
    recommended = analysis.recommendations[0].candidate if view.is_final else None
    rows = []
    for index, link in enumerate(view.links(target, analysis.objective)):
        label = [
            html.A(short_label(analysis, index), href=link),
            badge("recommended", "helped") if index == recommended else None,
        ]
        own = (effects[metric][index] for metric in metrics)
        changes = [change_cell(each.change.relative, tone(each.change.worsening)) if each else None for each in own]
        failures = _failures(analysis.targets[target].outcomes[index].comparison)
        remark = "; ".join(remarks(analysis, target, index)) if view.is_final else failures
        evidence = _evidence(effects[analysis.objective][index])
        cells = [label, *changes, *evidence, html.Td(remark, className="remark hurt" if failures else "remark")]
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
    about = "change in totals" + (", in the shaders that are done so far" if view.pending else "")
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


PAGE = Page(
    urls.EXPERIMENT,
    urls.EXPERIMENTS,
    {"experiment": draw},
    actions={"verify-candidate": Action(_verify_candidate)},
    has_charts=True,
)
