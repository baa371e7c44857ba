"""Draws the history and the source of a shader, for its own page and for those of its programs."""

from collections.abc import Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from ...reports.metrics import MetricTable
from ...service.history import shader_history
from ...service.projects import Project
from ...service.shaders import Source, source_of
from ...service.values import ProgramChange, Run, ShaderStep
from .. import urls
from ..components.formatting import change_text, headline_first, number, tone_of
from ..components.layout import Cell, badge, card, suspects_badge
from ..components.tables import commit_cell, part_of, row, table
from ..components.widgets import source_listing
from ..framework.sections import Content, shared_cache
from .run_pair import RunPair

_MAX_STEPS, _MAX_PROGRAMS, _MAX_METRICS = 20, 4, 3
_MAX_INCLUDES = 8
_FEW_LINES = 20


def draw_history(project: Project, query: urls.Query) -> Content:
    run = RunPair.find(project, query).after
    steps = shader_history(project, query.get("shader", ""), run.target, run.commit)
    return history_card(project, steps, run, urls.PROGRAM, query)


def history_card(
    project: Project, steps: Sequence[ShaderStep], run: Run, path: str, query: urls.Query
) -> Component | None:
    if not steps:
        return None
    part = part_of(len(steps), path, query, "history", size=_MAX_STEPS)
    rows = [
        row(_cells(project.metric_table, step, query), "chosen" if step.run.id == run.id else "")
        for step in steps[::-1][part.rows]
    ]
    listing = table(("Commit", "What changed"), rows, "words history headless")
    chart = html.A("Chart", href=urls.shader(query.get("shader", ""), run)) if path == urls.PROGRAM else None
    about = f"the commits up to this one that changed this shader on {run.target}"
    return card("History", listing, part.pager, about=about, tools=chart)


def _cells(metrics: MetricTable, step: ShaderStep, query: urls.Query) -> list[Cell]:
    program = {key: query.get(key) for key in ("shader", "entry", "stage", "variant")}
    href = urls.link(urls.PROGRAM, before=(step.before or step.run).id, after=step.run.id, **program)
    event = (
        None if step.event == "changed" else badge("first measured" if step.event == "first" else step.event, "quiet")
    )
    shader = query.get("shader", "")
    lines: list[Component] = [
        html.Div([html.Small(each.name.removeprefix(shader)), *_changes(metrics, each, href)], className="links")
        for each in step.programs[:_MAX_PROGRAMS]
    ]
    if len(step.programs) > _MAX_PROGRAMS:
        lines.append(html.A(f"{len(step.programs) - _MAX_PROGRAMS} more programs", href=href))
    return [commit_cell(step.run.commit, href, event, suspects_badge(step.suspects)), lines]


def _changes(metrics: MetricTable, program: ProgramChange, href: str) -> list[Any]:
    before, after = program.before, program.after
    if not after:
        return [html.Span(f"{'LOST: ' if before else ''}{(program.problem or 'gone')[:200]}", className="hurt")]
    if not before:
        return [html.Span(f"{name} {number(after[name])}") for name in headline_first(after)[:_MAX_METRICS]]
    changed = headline_first(name for name in after if before.get(name, after[name]) != after[name])
    spans: list[Component] = [
        html.Span(
            f"{name} {change_text(metrics[name], before[name], after[name])}",
            className=tone_of(metrics[name], after[name] - before[name]),
        )
        for name in changed[:_MAX_METRICS]
    ]
    if others := changed[_MAX_METRICS:]:
        spans.append(html.A(f"{len(others)} more", href=href, title=", ".join(others)))
    return spans or [html.Small("other code at equal counts" if program.code_changed else "no change")]


@shared_cache(4)
def _source(question: tuple[RunPair, str]) -> Source | None:
    pair, shader = question
    return next(filter(None, (source_of(pair.project, run, shader) for run in (pair.after, pair.before))), None)


def draw_source(project: Project, query: urls.Query) -> Content:
    return source_card(RunPair.find(project, query), query.get("shader", ""), urls.PROGRAM, query)


def source_card(pair: RunPair, shader: str, path: str, query: urls.Query) -> Component | None:
    if (source := _source((pair, shader))) is None:
        return None
    if not source.text:
        return card("Source", about=source.origin)
    part = part_of(len(source.includes), path, query, "includes", size=_MAX_INCLUDES)
    shown = list(source.includes.items())[part.rows]
    includes = [
        html.Details(
            [html.Summary(name), source_listing(text, name, share=1 / len(shown))],
            open=source.text.count("\n") < _FEW_LINES,  # Then the code is all in there.
            className="include",
        )
        for name, text in shown
    ]
    return card("Source", source_listing(source.text, "The source"), *includes, part.pager, about=source.origin)
