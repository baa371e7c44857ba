"""Draws one experiment: the recommendation, its figures, and every candidate.

URL: /experiment?name=folds&objective=registers&target=gen9&page=2
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import urlencode

from dash import html
from dash.development.base_component import Component

from ...reports.experiments.analysis import Analysis
from ...reports.experiments.conclusions import conclusions
from ...reports.experiments.design import Design, Progress
from ...reports.experiments.findings import ablation, trade_off
from ...reports.experiments.goal import GoalError
from ...reports.experiments.outcomes import Effect
from ...reports.experiments.render import best_first, remarks, render_lines, short_label
from ...reports.metrics import HEADLINE_METRICS
from ...service.experiments import analyse, check_question, essential_runs, follow_experiment, get_experiment
from ...service.projects import Project
from ...service.tasks import Access, NeedsBuildError, Status, status_of
from ...service.values import BatchProgress, Experiment, Run, RunState, side_name
from .. import urls
from ..components.formatting import percentage, sentence, tone, without_commands
from ..components.layout import Cell, badge, card, notice, progress_notice, side_by_side, tabs, toolbar
from ..components.tables import change_cell, count_cell, part_of, row, table
from ..components.widgets import copy_button
from ..framework.actions import Action, Done, Fields, offer
from ..framework.sections import Content, Page, shared_cache
from ..security.access import visitor_access
from .comparison import unmeasured_notice
from .experiment_charts import Links, curves, effects_of, failures_of, heat_map, trade_off_chart
from .run_pair import progress_of, version_key
from .tasks import unit_notice


@dataclass(frozen=True)
class ExperimentView:
    """Holds an experiment at one moment. Equal views have the same analysis."""

    version: str
    design: Design
    """With the objective that was asked for. A search has only the candidates that are measured."""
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
        """Raises GoalError where another objective than its own is not reported."""
        status = status_of(project, get_experiment(project, name))
        own = Design.from_json((experiment := get_experiment(project, name)).design)
        if (design := own.with_goal(objective)) != own:
            check_question(project, experiment, design)
            if status.state == RunState.BROKEN and not own.grows:  # Its own objective was not reported.
                status = Status(RunState.DONE, 100)
        check: Status | None = status
        if status.state == RunState.DONE:
            try:
                check = follow_experiment(project, experiment, design, visitor_access(project))
            except NeedsBuildError:
                check = None
        experiment = get_experiment(project, name)  # Its runs must be no older than those statuses.
        design, pending = (
            Design.from_json(experiment.design).with_goal(objective),
            progress_of(project, experiment.runs),
        )
        if design.search:
            design, pending = _measured_part(design, experiment), []
        return cls(version_key(project, experiment.runs, pending), design, project, experiment, pending, status, check)

    @property
    def runs(self) -> Sequence[Run]:
        return essential_runs(self.design, self.experiment.runs)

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

    def links(self, metric: str) -> Links:
        links = {}
        for target in self.analysis.targets:
            baseline, *others = (run for run in self.experiment.runs if run.target == target)
            links[target] = [urls.comparison(baseline, run, metric=metric) for run in others[: len(self.design.points)]]
        return links


def _measured_part(design: Design, experiment: Experiment) -> Design:
    ended = (RunState.DONE, RunState.BROKEN)
    unmeasured = [member.position for member in experiment.members if member.run.state not in ended]
    return (
        replace(design, progress=Progress(tuple(design.points[: max(0, min(unmeasured) - 1)])))
        if unmeasured
        else design
    )


@shared_cache(2)
def _analyse(view: ExperimentView) -> Analysis:
    return analyse(view.project, view.experiment, view.design)


def varied(design: Design) -> str:
    """Names the varied knobs as `a = b by c`, where a and b are tied."""
    return " by ".join(" = ".join(axis.knobs) for axis in design.axes)


def shader_filter(experiment: Experiment) -> str | None:
    """Returns the filter in the form's terms, such as `'sky/*' and 'sea/*'`. None stands for the whole corpus."""
    words = experiment.runs[0].selection
    return words and words.removeprefix("--only ").replace("' --only '", "' and '").replace("--affected", "(affected)")


def draw(project: Project, query: urls.Query) -> Content:
    try:
        view = ExperimentView.find(project, query)
        if view.status.state == RunState.BROKEN:
            check_question(project, view.experiment, view.design)
        return _draw(view, query)
    except GoalError as error:
        choices = _objective_tabs((name for name in HEADLINE_METRICS if name in error.reported), None, query)
        return [toolbar(query.get("name", ""), choices), notice(sentence(str(error)), tone="bad")]


def _draw(view: ExperimentView, query: urls.Query) -> Content:
    name, design = view.experiment.name, view.design
    components = [_subhead(view, query)]
    if view.status.state != RunState.DONE:
        waiting = "The recommendation waits until every shader is measured and the best candidate is verified."
        components.append(unit_notice(view.experiment, view.status, waiting))
    elif not view.check or view.check.state != RunState.DONE:
        components.append(_check_notice(view.check, query))
    if broken := next((run for run in view.runs if run.state == RunState.BROKEN), None):
        return [toolbar(name), *components, unmeasured_notice(broken)]
    has_no_results = not design.points or (view.pending and not any(batch.shaders_done for batch in view.pending))
    if has_no_results or (not design.search and any(run.error for run in view.runs)):
        return [toolbar(name), *components]

    analysis = view.analysis
    headline = (metric for each in analysis.targets.values() for metric in each.headline_metrics)
    metrics = list(dict.fromkeys([*headline, analysis.objective]))
    if view.is_final:
        first, *others = conclusions(analysis)
        components.append(notice(html.B(first), *others, tone="verdict"))
    links = view.links(analysis.objective)
    if design.search:
        found = trade_off(analysis)
        components.append(
            side_by_side(trade_off_chart(analysis, found, links) if found else None, _knobs_that_mattered(analysis))
        )
    if len(design.axes) == 1:
        components.append(side_by_side(*(curves(analysis, metric, view.links(metric)) for metric in metrics)))
    elif not design.search:
        targets = analysis.targets_with(analysis.objective)
        components.append(side_by_side(*(heat_map(analysis, target, links) for target in targets)))
    heading = toolbar(name, _objective_tabs(metrics, analysis.objective, query))
    return [heading, *components, _candidates(view, metrics, query)]


def _objective_tabs(metrics: Iterable[str], chosen: str | None, query: urls.Query) -> Component:
    return tabs({name: query.narrowed(urls.EXPERIMENT, objective=name) for name in metrics}, chosen, "Objective")


def _subhead(view: ExperimentView, query: urls.Query) -> Component:
    baseline, design = view.runs[0], view.design
    scope: list[Any] = [html.B(varied(design)), f": {design.extent}, against ", html.Code(side_name(baseline))]
    scope.append(f" {baseline.commit.subject}")
    if only := shader_filter(view.experiment):
        scope += [html.Br(), html.B(f"Only these shaders: {only}")]
    exports = [
        copy_button("Copy as Markdown", query.link(f"{urls.EXPORT}/experiment.md")),
        html.A("JSON", href=query.link(f"{urls.EXPORT}/experiment.json"), download="", className="button"),
    ]
    return html.Div(
        [html.P(scope), html.Div(exports if view.is_final else [], className="buttons")], className="subhead"
    )


def _check_notice(check: Status | None, query: urls.Query) -> Component:
    if check and check.state == RunState.PENDING:
        return progress_notice(
            "Verifying the best candidate.", "The recommendation waits for that.", check.percent, 100
        )
    why = (
        sentence(without_commands(check.error or check.state))
        if check
        else "The server has to build the compiler for that."
    )
    return offer(f"The best candidate is not verified. {why}", "Verify it", "verify-candidate", view=urlencode(query))


def _verify_candidate(project: Project, fields: Fields) -> Done:
    view = ExperimentView.find(project, urls.Query(fields.text("view")))
    follow_experiment(project, view.experiment, view.design, Access.REQUEST)
    return Done()


def _knobs_that_mattered(analysis: Analysis) -> Component | None:
    rows: list[list[Cell]] = [
        [each.name, each.value, *(change_cell(figure, tone(figure)) for figure in (each.with_all, each.without))]
        for each in ablation(analysis)
    ]
    about = f"the best candidate's change in {analysis.objective}, with each knob put back in turn"
    listing = table(("Knob", "Value", "With it", "Put back"), rows, "ablation")
    return card("Which knobs mattered", listing, about=about) if rows else None


def _candidates(view: ExperimentView, metrics: Sequence[str], query: urls.Query) -> Component:
    analysis, objective = view.analysis, view.analysis.objective
    target = query.get("target", "")
    target = target if target in analysis.targets else (analysis.targets_with(objective) or [*analysis.targets])[0]
    effects = {metric: effects_of(analysis, target, metric) for metric in metrics}
    links = view.links(objective)[target]
    recommended = analysis.recommendations[0].candidate if view.is_final else None
    order = best_first(analysis) if view.design.search else list(range(len(links)))
    part = part_of(len(order), urls.EXPERIMENT, query)
    rows = []
    for index in order[part.rows]:
        label = [
            html.A(short_label(analysis, index), href=links[index]),
            badge("recommended", "helped") if index == recommended else None,
            badge("baseline", "quiet") if view.design.is_baseline(view.design.points[index]) else None,
        ]
        own = (effects[metric][index] for metric in metrics)
        changes = [change_cell(each.change.relative, tone(each.change.worsening)) if each else None for each in own]
        failures = failures_of(analysis.targets[target].outcomes[index].comparison)
        remark = "; ".join(remarks(analysis, target, index)) if view.is_final else failures
        evidence = _evidence(effects[objective][index])
        cells = [label, *changes, *evidence, html.Td(remark, className="remark hurt" if failures else "remark")]
        rows.append(row(cells, "chosen" if index == recommended else ""))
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
    about += "; those that did best in the search come first" if view.design.search else ""
    return card("Candidates", table(headings, rows, "candidates"), part.pager, about=about, tools=targets)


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
