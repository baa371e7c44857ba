"""Draws the first page: open regressions, a trend for each metric, and what each commit helped and HURT.

URL: /?target=vega&branch=main&metric=cycles&page=2
"""

from collections.abc import Sequence
from itertools import chain, takewhile

from dash import html
from dash.development.base_component import Component

from ...reports.wording import count_of
from ...service.history import History, measured_targets, named_tips
from ...service.projects import Project
from ...service.queue import batch_progress
from ...service.regressions import count_regressions, list_regressions, runs_being_checked
from ...service.values import RegressionState, Step
from .. import urls
from ..components.formatting import headline_first
from ..components.layout import card, command_hint, notice, progress_bar, progress_notice, tabs, toolbar
from ..components.tables import table
from ..framework.sections import Content, Page
from .commit_list import awaits_comparing, commit_list
from .regressions import cause_cell, regression_cell
from .trend import trend_card

_MAX_TIPS = 5
_MAX_REGRESSIONS = 4

# Runs that no command has compared, as after many imports, are compared for a while each time that the page is drawn.
_COMPARING_SECONDS = 0.5
_PREVIEW_SECONDS = 3  # Pending runs are compared anew each time, so all of that has to fit.


def draw(project: Project, query: urls.Query) -> Content:
    targets = measured_targets(project)
    target = query.get("target", targets[0])
    history = History(project, target) if target in targets else None
    tips = named_tips(project, history) if history else {}
    branch = query["branch"] if query.get("branch") in tips else next(iter(tips), None)

    target_links = {name: query.link(urls.OVERVIEW, target=name, page=None) for name in targets}
    tools = (_branch_tabs(list(tips), branch, query) if branch else None, tabs(target_links, target, "Target"))
    components = [toolbar("Overview", *tools)]
    seconds = _PREVIEW_SECONDS if batch_progress(project) else _COMPARING_SECONDS
    steps = history.line(tips[branch], seconds) if history and branch else []
    if not steps:
        hint = command_hint("Measure some with", "shaderdelta run HEAD~10..HEAD", ". This page then fills in.")
        return [*components, notice(f"No commits have been measured on {target}.", hint)]

    components += _open_regressions(project)
    if pending := list({step.run.batch_id: step.progress for step in steps if step.progress}.values()):
        components.append(progress_bar(pending, "Those commits' figures cover only the shaders that are done so far."))
    states = {each.commit_id: str(each.state) for each in list_regressions(project, target=target)}
    # The trend adds up each commit's change, so it cannot reach back past one that is not known.
    known = list(takewhile(lambda step: not awaits_comparing(step), reversed(steps)))[::-1]
    if len(known) < len(steps):
        components.append(_comparing_notice(steps))
    metrics = _metrics(known)
    metric = query["metric"] if query.get("metric") in metrics else next(iter(metrics), None)
    if metric:
        components.append(trend_card(project.metric_table, known, metrics, metric, states, query))
    return [*components, commit_list(steps, metrics, metric, states, runs_being_checked(project), query)]


def _comparing_notice(steps: Sequence[Step]) -> Component:
    """Says how many commits are left to compare. While it shows, assets/connection.js has the page drawn again."""
    left = sum(map(awaits_comparing, steps))
    heading = f"Comparing: {count_of(left, 'commit')} to go."
    progress = progress_notice(heading, "The trend grows as they are done.", len(steps) - left, len(steps))
    return html.Div(progress, className="ticks")


def _branch_tabs(names: Sequence[str], chosen: str, query: urls.Query) -> Component:
    shown = names if "branches" in query else dict.fromkeys([*names[:_MAX_TIPS], chosen])
    links = {name: query.link(urls.OVERVIEW, branch=name, page=None) for name in shown}
    if more := len(names) - len(links):
        links[f"{more:,} more"] = query.link(urls.OVERVIEW, branches="all")
    return tabs(links, chosen, "Branch")


def _metrics(steps: Sequence[Step]) -> list[str]:
    totals = (step.summary.totals for step in steps[::-1] if step.summary and step.summary.compiled)
    return headline_first(dict.fromkeys(chain.from_iterable(totals)))


def _open_regressions(project: Project) -> list[Component]:
    """Lists the open regressions of every target, so that choosing one hides nothing."""
    count = count_regressions(project).get(RegressionState.OPEN, 0)
    if not count:
        return []
    latest = list_regressions(project, RegressionState.OPEN, limit=_MAX_REGRESSIONS)
    rows = [(regression_cell(each), each.target, cause_cell(each)) for each in latest]
    everything = html.A("All regressions", href=urls.link(urls.REGRESSIONS))
    listing = table(("Commit", "Target", "Why"), rows, "words headless")
    return [card(count_of(count, "open regression"), listing, tools=everything, kind="hurt-edge regressions")]


PAGE = Page(urls.OVERVIEW, urls.OVERVIEW, {"overview": draw}, has_charts=True)
