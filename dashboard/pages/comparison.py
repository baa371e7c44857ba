"""Draws the comparison of two runs: the verdict, what failed, the totals, and each affected program.

URL: /compare?before=3&after=4&metric=cycles. Without `before` it shows one run. programs_grid.py adds its own keys.
"""

import polars as pl
from dash import html
from dash.development.base_component import Component

from ...reports.measurements import describe
from ...reports.wording import count_of
from ...service.projects import Project
from ...service.values import Run, RunState, compile_time, side_name
from .. import urls
from ..components.layout import card, command_hint, log, notice, progress_bar, tabs, toolbar, verdict_notice
from ..components.tables import part_of
from ..components.widgets import copy_button
from ..framework.sections import Content, Page
from . import first_passes, programs_grid, spread, totals
from .compile_time import draw_compile_time
from .run_pair import RunPair
from .tasks import verification_notices

_FIRST_ROWS = 5
_MAX_REASON_LENGTH = 1000


def draw_verdict(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    links = {target: each.link_from(query) for target, each in pair.on_each_target().items()}
    chosen = pair.after.target if pair.after.target in links else next(iter(links))
    title, targets = title_of(pair.after), tabs(links, chosen, "Target")
    if pair.unmeasured:
        return [toolbar(title, targets), side_lines(pair), *map(unmeasured_notice, pair.unmeasured)]
    components = [
        toolbar(title, targets),
        html.Div([side_lines(pair), _exports(pair, query)], className="subhead"),
    ]
    if pair.pending:
        components.append(progress_bar(pair.pending, "This page covers only the shaders that are done so far."))
    components += verification_notices(pair)

    comparison = pair.comparison
    if pair.is_one_run:
        other = html.A("Choose a run to compare it with.", href=urls.link(urls.RUNS, after=pair.after.id))
        components.append(notice(html.B(f"{count_of(comparison.shared_count, 'program')} compiled."), other))
    elif comparison.shared_count or not pair.pending:
        notes = [] if pair.pending else comparison.notes
        components.append(verdict_notice(comparison.assessment, *notes))
    return [*components, *_failures(pair, query)]


def title_of(run: Run) -> str:
    if run.worktree and not run.patch_subject:
        return f"{'A patch' if run.patch else 'Uncommitted changes'} on “{run.commit.subject}”"
    return run.subject or "(no subject)"


def side_lines(pair: RunPair) -> Component:
    runs = {"Run": pair.after} if pair.is_one_run else {"Before": pair.before, "After": pair.after}
    lines = [
        html.P(
            [
                html.Span(label),
                html.Code(side_name(run)),
                f" {run.subject} ",
                html.Small(_metadata(run)),
            ],
            title=" ".join(filter(None, (side_name(run), run.version))),
        )
        for label, run in runs.items()
    ]
    return html.Div(lines, className="sides")


def _metadata(run: Run) -> str:
    details = [f"run {run.id} on {run.target}", "imported" if run.imported else None, compile_time(None, run)]
    return ", ".join(filter(None, details))


def unmeasured_notice(run: Run) -> Component:
    if run.state == RunState.BROKEN:
        hint = command_hint("The fault is in that commit. Mend it, and measure the new one with", "shaderdelta run")
    else:
        hint = [html.A("Retry it in the queue.", href=urls.link(urls.QUEUE))]
    components = [html.P(html.B(f"{side_name(run)} could not be measured.")), log(run.error or ""), html.P(hint)]
    return html.Div(components, className="notice bad", role="status")


def _exports(pair: RunPair, query: urls.Query) -> Component:
    def address(extension: str) -> str:
        return urls.link(f"{urls.EXPORT}/comparison.{extension}", before=pair.before.id, after=pair.after.id)

    others = urls.link(urls.RUNS, before=pair.before.id, after=pair.after.id)
    shaders = urls.link(urls.SHADERS, before=pair.before.id, after=pair.after.id, **query.comparison_view)
    buttons = [
        copy_button("Copy as commit message", address("txt")),
        copy_button("Copy as Markdown", address("md")),
        *(html.A(kind.upper(), href=address(kind), download="", className="button") for kind in ("csv", "json")),
        html.A("All shaders", href=shaders, className="button"),
        html.A("Other runs", href=others, className="button"),
    ]
    return html.Div([] if pair.is_one_run else buttons, className="buttons")


def _failures(pair: RunPair, query: urls.Query) -> list[Component]:
    comparison = pair.comparison
    reason = pl.concat_str("status", "error", separator=": ", ignore_nulls=True)
    failures = comparison.failures.with_columns(reason=reason)
    is_miscompiled = pl.col("status") == "miscompiled"
    # A new failure of a shader that both sides have is listed as LOST.
    others = failures.filter(~is_miscompiled).join(comparison.lost, "shader", "anti", maintain_order="left")
    spilling = comparison.started_spilling.with_columns(reason=pl.format("{} went from 0 to {}", "metric", "after"))
    lists = (
        ("Miscompiled", failures.filter(is_miscompiled), "hurt"),
        ("LOST", comparison.lost.filter(~pl.col("reason").str.starts_with("miscompiled").fill_null(False)), "hurt"),
        ("New failures", others.filter("new"), "hurt"),
        ("Started to spill", spilling, "hurt"),
        ("GAINED", comparison.gained.with_columns(reason="before: " + pl.col("reason")), "helped"),
        ("Did not compile" + ("" if pair.is_one_run else " on either side"), others.filter(~pl.col("new")), "quiet"),
        ("Other code at equal counts", comparison.code_changed.with_columns(reason=pl.lit("")), "quiet"),
    )
    return [_programs(pair, query, title, programs, kind) for title, programs, kind in lists if programs.height]


def _programs(pair: RunPair, query: urls.Query, title: str, programs: pl.DataFrame, kind: str) -> Component:
    """Lists programs with their reasons. A list of the kind `quiet` starts collapsed."""
    name = title.split()[0].lower()
    part = part_of(programs.height, urls.COMPARISON, query, name, first=None if kind == "quiet" else _FIRST_ROWS)
    listed = programs[part.rows]
    lines = [
        html.Li(
            [
                html.A(program, href=urls.program(pair.before.id, pair.after.id, key, query)),
                log(key["reason"] or "", _MAX_REASON_LENGTH),
            ]
        )
        for program, key in zip(describe(listed), listed.iter_rows(named=True), strict=True)
    ]
    count = count_of(programs.height, "program")
    if kind == "quiet":
        components = [html.Summary(f"{title}: {count}"), html.Ul(lines), part.pager]
        return html.Details(components, open=f"{name}_page" in query, className="card programs")
    return card(title, html.Ul(lines), part.pager, about=count, kind=f"programs {kind}-edge")


PAGE = Page(
    urls.COMPARISON,
    urls.RUNS,
    {
        "verdict": draw_verdict,
        "totals": totals.draw,
        "spread": spread.draw,
        "first-passes": first_passes.draw,
        "affected": programs_grid.draw,
        "compile-time": draw_compile_time,
    },
    actions=first_passes.ACTIONS,
    has_charts=True,
)
