"""The first page: a trend for each metric, and what each commit helped and HURT.

URL: /?target=vega&tip=SHA&metric=cycles&page=2
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from dash import Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component

from ...reports.wording import count_of
from ...tracker.comparisons import MetricSummary
from ...tracker.history import History, Step, measured_targets, trend
from ...tracker.project import Tracker
from ...tracker.runs import short_sha
from ...tracker.schema import Commit
from .. import urls
from ..parts import (
    CHANGED,
    HELPED,
    HURT,
    badge,
    card,
    metric_label,
    notice,
    number,
    percentage,
    progress_bar,
    table,
    tabs,
    tone,
)
from .trend import step_link, trend_figure

_COMMITS_PER_PAGE = 50
_MOST_TIPS = 6


def layout(_tracker: Tracker, query: urls.Query) -> Component:
    """The chart stands outside what is replaced as results arrive, so that it does not flicker."""
    chart = dcc.Graph(id="trend", config={"displayModeBar": False}, style={"height": 230}, responsive=True)
    return html.Div(
        [
            dcc.Store(id="commits-query", data={key: query.get(key) for key in ("target", "tip", "metric")}),
            dcc.Store(id="commits-page", data=query.number("page") or 1),
            html.Div(id="commits-top"),
            html.Section([html.Div(id="metric-tiles"), chart], id="trend-card", className="card", hidden=True),
            html.Div(id="commit-list"),
        ]
    )


def register(app: Dash, tracker: Tracker) -> None:
    @app.callback(
        Output("commits-top", "children"),
        Output("metric-tiles", "children"),
        Output("trend", "figure"),
        Output("trend-card", "hidden"),
        Output("commit-list", "children"),
        Input("commits-query", "data"),
        State("commits-page", "data"),
        Input(CHANGED, "data"),
    )
    def fill(view: dict[str, str | None], page: int, _marker: str) -> tuple[Any, ...]:
        targets = measured_targets(tracker)
        target = view["target"] or targets[0]
        history = History(tracker, target) if target in targets else None
        tips = history.tips() if history else []
        tip = next((tip for tip in tips if short_sha(tip.sha) == view["tip"]), tips[0] if tips else None)
        top = [_toolbar(view, targets, target, tips, tip)]
        if history is None or tip is None:
            advice: list[Any] = [
                "Measure some with ",
                html.Code("shaderdelta run HEAD~10..HEAD"),
                ". This page then fills in.",
            ]
            return (
                [*top, notice(f"No commits have been measured on {target}.", html.Span(advice))],
                None,
                {},
                True,
                None,
            )

        steps = history.line(tip)
        if pending := list({step.run.batch_id: step.progress for step in steps if step.progress}.values()):
            top.append(progress_bar(pending, "Figures in grey cover only the shaders that are done so far."))
        totals = (step.summary.totals for step in steps[::-1] if step.summary and step.summary.compiled)
        metrics = list(dict.fromkeys(chain.from_iterable(totals)))
        listing = _commit_list(steps, metrics, view, page)
        if not metrics:
            return top, None, {}, True, listing
        metric = view["metric"] if view["metric"] in metrics else metrics[0]
        assert metric is not None
        return top, _tiles(tracker, steps, metrics, metric, view), trend_figure(steps, metric), False, listing

    app.clientside_callback(  # type: ignore[no-untyped-call]
        "click => window.shaderdelta.open(click.points[0].customdata)",
        Input("trend", "clickData"),
        prevent_initial_call=True,
    )


def _link(view: dict[str, str | None], **changes: object) -> str:
    return urls.link(urls.COMMITS, **view | changes)


def _toolbar(
    view: dict[str, str | None], targets: Sequence[str], target: str, tips: Sequence[Commit], tip: Commit | None
) -> Component:
    parts: list[Component] = [html.H1("Commits")]
    if tip and len(tips) > 1:
        names = [short_sha(each.sha) for each in dict.fromkeys([*tips[:_MOST_TIPS], tip])]
        parts.append(tabs({name: _link(view, tip=name) for name in names}, short_sha(tip.sha), "Up to"))
    parts.append(tabs({name: _link(view, target=name) for name in targets}, target, "Target"))
    return html.Div(parts, className="toolbar")


def _tiles(
    tracker: Tracker, steps: Sequence[Step], metrics: Sequence[str], chosen: str, view: dict[str, str | None]
) -> list[Component]:
    tiles = []
    for metric in metrics:
        totals = [total for total in trend(steps, metric) if total is not None]
        if not any(totals) and metric != chosen:
            continue
        first, change = totals[0], totals[-1] - totals[0]
        worsening = -change if tracker.metric_table[metric].higher_is_better else change
        relative = change / abs(first) if first else (None if change else 0)
        parts = [
            html.Span(metric),
            html.B(number(totals[-1])),
            html.Span(percentage(relative), className=tone(worsening)),
        ]
        kind = "chosen" if metric == chosen else ""
        tiles.append(dcc.Link(parts, href=_link(view, metric=metric), className=kind))
    direction = "Higher" if tracker.metric_table[chosen].higher_is_better else "Lower"
    caption = (
        f"Total {metric_label(chosen)} since the first commit. "
        f"{direction} is better. Shaders that were added, edited, removed or LOST do not move the line."
    )
    return [html.Nav(tiles, className="tiles"), html.P(caption, className="caption")]


def _commit_list(steps: Sequence[Step], metrics: Sequence[str], view: dict[str, str | None], page: int) -> Component:
    pages = -(-len(steps) // _COMMITS_PER_PAGE)
    page = min(page, pages)
    shown = steps[::-1][(page - 1) * _COMMITS_PER_PAGE : page * _COMMITS_PER_PAGE]
    changes = (item for step in steps if step.summary for item in step.summary.metrics.items())
    changed = {metric for metric, change in changes if change.helped or change.hurt}
    columns = [metric for metric in metrics if metric in changed]
    headings = [html.Th(heading.replace("_", " ")) for heading in ("Commit", *(columns or [""]))]
    legend = [html.Span(f"{HELPED} helped", className="helped"), html.Span(f"{HURT} HURT", className="hurt")]
    title = [count_of(len(steps), "commit"), html.Small(["programs ", *legend, " against the commit before"])]
    pager = [
        dcc.Link(text, href=_link(view, page=other))
        for text, other in (("Newer", page - 1), ("Older", page + 1))
        if 1 <= other <= pages
    ]
    rows = [_row(step, columns) for step in shown]
    others = [metric for metric in metrics if metric not in changed]
    footnote = html.P(f"No commit changed {', '.join(others)}.", className="footnote", hidden=not (columns and others))
    return card(title, table(headings, rows, "commits"), footnote, html.Nav(pager, className="pager"))


def _row(step: Step, metrics: Sequence[str]) -> Component:
    commit = step.run.commit
    date = datetime.fromtimestamp(commit.committed_at, UTC).date()
    subject = dcc.Link(
        commit.subject or "(no subject)", href=step_link(step), title=commit.subject, className="subject"
    )
    details: list[Any] = [html.Code(short_sha(commit.sha)), f" {commit.author}, {date} ", *_badges(step)]
    cells: list[Component] = [html.Td([subject, html.Div(details, className="details")])]
    if step.summary and step.before and any(change.helped or change.hurt for change in step.summary.metrics.values()):
        cells += [_counts(step.summary.metrics.get(metric)) for metric in metrics]
    else:
        kind = "remark hurt" if step.run.error else "remark"
        cells.append(html.Td(_remark(step), colSpan=max(1, len(metrics)), className=kind))
    return html.Tr(cells, className="pending" if step.progress else "")


def _counts(change: MetricSummary | None) -> Component:
    if change is None:
        return html.Td(title="Not measured on both sides")
    if not change.helped and not change.hurt:
        return html.Td("·", className="quiet")
    counts = ((HELPED, change.helped, "helped"), (HURT, change.hurt, "hurt"))
    lines = [html.Div(f"{mark} {count:,}", className=kind) for mark, count, kind in counts if count]
    return html.Td(lines, title=f"{number(change.before)} → {number(change.after)} ({percentage(change.relative)})")


def _badges(step: Step) -> list[Component]:
    if step.run.error:
        return [badge(step.run.state, "hurt")]
    if not (summary := step.summary) or not step.before:
        return []
    counts = (
        (summary.miscompiled, "miscompiled", "hurt"),
        (summary.lost, "LOST", "hurt"),
        (summary.gained, "GAINED", "helped"),
        (summary.set_aside, "not compared", "quiet"),
    )
    return [badge(f"{count:,} {words}", kind) for count, words, kind in counts if count]


def _remark(step: Step) -> str:
    """Says why a row has no counts, so that "nothing ran" never looks like "nothing changed"."""
    if step.run.error:
        return step.run.error
    if step.progress:
        return f"Measuring: {step.progress.shaders_done:,} of {step.progress.shaders:,} shaders"
    if step.summary is None:
        return "Measuring"
    if step.before:
        return step.summary.verdict
    not_compiled = f", and {step.summary.not_compiled:,} did not" if step.summary.not_compiled else ""
    return f"Baseline: {count_of(step.summary.compiled, 'program')} compiled{not_compiled}."
