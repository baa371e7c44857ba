"""Draws a comparison's totals and intervals, with the targets side by side."""

from collections.abc import Mapping
from typing import Any

from dash import html
from dash.development.base_component import Component

from ...reports.statistics import MetricChange
from ...reports.wording import count_of
from ...service.projects import Project
from ...service.values import compile_time
from .. import urls
from ..components.formatting import headline_first, marked, metric_label, number, percentage, relative, tone
from ..components.layout import Cell, card, footnote, notice
from ..components.tables import change_cell, count_cell, row
from ..framework.sections import Content
from .run_pair import RunPair

_COLUMNS = ("Total", "Change", "helped", "HURT", "Mean change, 95%")
_MAX_TARGETS = 4


def draw(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    if pair.unmeasured or not pair.comparison.shared_count:
        return None
    targets = {target: each for target, each in pair.on_each_target().items() if not each.unmeasured}
    kept = sorted(targets, key=lambda target: targets[target] != pair)[:_MAX_TARGETS]
    others = [html.A(target, href=each.link_from(query)) for target, each in targets.items() if target not in kept]
    targets = {target: each for target, each in targets.items() if target in kept}
    metrics = headline_first(dict.fromkeys(name for each in targets.values() for name in each.comparison.metrics))
    if pair.is_one_run:
        return _one_run(targets, metrics)

    changed = [name for name in metrics if any(name in each.changed_metrics for each in targets.values())]
    rows = [
        row(
            [
                html.A(metric_label(name), href=_metric_link(name, pair, targets, query)),
                *(cell for each in targets.values() for cell in _cells(each.comparison.metrics.get(name))),
            ],
            "chosen" if name == query.get("metric") else "",
        )
        for name in changed
    ]
    same = ", ".join(name for name in metrics if name not in changed)
    totals = card(
        "Totals",
        _table(targets, _COLUMNS, rows) if rows else None,
        footnote(f"Unchanged in every program: {same}.") if same else None,
        footnote(html.Span(["Other targets:", *others], className="links")) if others else None,
        *_compile_times(targets),
        about="over the programs that both sides compiled. The interval is of the mean change in an affected program.",
    )
    return [*_other_verdicts(pair, targets, query), totals]


def _compile_times(targets: Mapping[str, RunPair]) -> list[Component]:
    """Shows the compile times of each target where both runs have one."""
    return [
        footnote(f"On {target}, {compile_time(None if each.is_one_run else each.before, each.after)}.")
        for target, each in targets.items()
        if None not in (each.before.compile_seconds, each.after.compile_seconds)
    ]


def _metric_link(metric: str, pair: RunPair, targets: Mapping[str, RunPair], query: urls.Query) -> str:
    """Returns the address of the programs in which a metric changed, on this target if there are any."""
    changed = next(each for each in (pair, *targets.values()) if metric in each.changed_metrics)
    return query.narrowed(urls.COMPARISON, before=str(changed.before.id), after=str(changed.after.id), metric=metric)


def _has_failures(pair: RunPair) -> bool:
    return bool(pair.comparison.lost.height or pair.comparison.miscompiled.height)


def _other_verdicts(pair: RunPair, targets: Mapping[str, RunPair], query: urls.Query) -> list[Component]:
    """Gives the verdict on each other target that has another grade, or failures of its own."""
    return [
        notice(
            [html.A(f"On {target}", href=each.link_from(query)), f": {each.comparison.verdict}"],
            tone="bad" if _has_failures(each) else "calm",
        )
        for target, each in targets.items()
        if each != pair
        and (_has_failures(each) or each.comparison.assessment.grade != pair.comparison.assessment.grade)
    ]


def _one_run(targets: Mapping[str, RunPair], metrics: list[str]) -> Component:
    changes = [each.comparison.metrics for each in targets.values()]
    rows = [
        row([metric_label(name), *(number(each[name].after) if name in each else "" for each in changes)])
        for name in metrics
    ]
    return card("Totals", _table(targets, ("Total",), rows), *_compile_times(targets), kind="narrow")


def _table(targets: Mapping[str, RunPair], columns: tuple[str, ...], rows: list[Component]) -> Component:
    names: list[Any] = [
        html.Th([html.B(target), f" {_coverage(each)}"], colSpan=len(columns), className="group")
        for target, each in targets.items()
    ]
    headings = [
        html.Th(name, className="" if place else "group") for _ in targets for place, name in enumerate(columns)
    ]
    head = html.Thead([html.Tr([html.Th(), *names], className="targets"), html.Tr([html.Th("Metric"), *headings])])
    return html.Div(html.Table([head, html.Tbody(rows)], className="totals"), className="scrolls")


def _coverage(pair: RunPair) -> str:
    return count_of(pair.comparison.shared_count, "program") + (" so far" if pair.pending else "")


def _cells(change: MetricChange | None) -> list[Cell]:
    if change is None:
        return [html.Td(colSpan=len(_COLUMNS), className="group")]
    if not change.affected:
        return [html.Td(number(change.after), className="group quiet"), html.Td(colSpan=len(_COLUMNS) - 1)]
    before, after = change.affected_before, change.affected_after
    among = f"In affected programs: {number(before)} → {number(after)} ({percentage(relative(before, after))})"
    return [
        html.Td(f"{number(change.before)} → {number(change.after)}", title=among, className="group"),
        change_cell(change.relative, tone(change.worsening)),
        count_cell(change.helped.count, "helped"),
        count_cell(change.hurt.count, "hurt"),
        _interval(change),
    ]


def _interval(change: MetricChange) -> Component:
    if (interval := change.relative_interval) is None:
        return html.Td("too few", className="quiet")
    kind = change.verdict if change.verdict in ("helped", "hurt") else "quiet"
    text = marked(f"{percentage(interval.low)} to {percentage(interval.high)}", str(kind))
    return html.Td(text, className=kind, title="Inconclusive" if kind == "quiet" else None)
