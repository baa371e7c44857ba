"""Draws the sections of the program page that are about its shader as a whole: the history and the source."""

from typing import Any

from dash import html
from dash.development.base_component import Component

from ...reports.metrics import MetricTable
from ...service.history import shader_history
from ...service.projects import Project
from ...service.shaders import Source, source_of
from ...service.values import ProgramChange, ShaderStep
from .. import urls
from ..components.formatting import change_text, headline_first, number, tone_of
from ..components.layout import Cell, badge, card, command_hint, footnote, suspects_badge
from ..components.tables import commit_cell, row, table
from ..components.widgets import source_listing
from ..framework.sections import Content, shared_cache
from .run_pair import RunPair

_MAX_STEPS, _MAX_PROGRAMS, _MAX_METRICS = 20, 4, 3
_MAX_INCLUDES = 8
_FEW_LINES = 20


def draw_history(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    steps = shader_history(project, query.get("shader", ""), pair.after.target)
    rows = [
        row(_cells(project.metric_table, step, query), "chosen" if step.run.id == pair.after.id else "")
        for step in steps[::-1][:_MAX_STEPS]
    ]
    if not rows:
        return None
    rest = footnote(command_hint(f"To list {len(steps) - len(rows):,} more, use", "shaderdelta history"))
    listing = table(("Commit", "What changed"), rows, "words history headless")
    about = f"the commits that changed this shader on {pair.after.target}"
    return card("History", listing, rest if len(steps) > len(rows) else None, about=about)


def _cells(metrics: MetricTable, step: ShaderStep, query: urls.Query) -> list[Cell]:
    href = query.link(urls.PROGRAM, before=(step.before or step.run).id, after=step.run.id, **{"pass": None})
    event = (
        None if step.event == "changed" else badge("first measured" if step.event == "first" else step.event, "quiet")
    )
    shader = query.get("shader", "")
    lines = [
        html.Div([html.Small(each.name.removeprefix(shader)), *_changes(metrics, each)], className="links")
        for each in step.programs[:_MAX_PROGRAMS]
    ]
    if len(step.programs) > _MAX_PROGRAMS:
        lines.append(html.Div(f"and {len(step.programs) - _MAX_PROGRAMS} more programs", className="quiet"))
    return [commit_cell(step.run.commit, href, event, suspects_badge(step.suspects)), lines]


def _changes(metrics: MetricTable, program: ProgramChange) -> list[Any]:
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
        spans.append(html.Small(f"and {len(others)} more", title=", ".join(others)))
    return spans or [html.Small("other code at equal counts" if program.code_changed else "no change")]


@shared_cache(4)
def _source(question: tuple[RunPair, str]) -> Source | None:
    pair, shader = question
    return next(filter(None, (source_of(pair.project, run, shader) for run in (pair.after, pair.before))), None)


def draw_source(project: Project, query: urls.Query) -> Content:
    if (source := _source((RunPair.find(project, query), query.get("shader", "")))) is None:
        return None
    if not source.text:
        return card("Source", about=source.origin)
    shown = list(source.includes.items())[:_MAX_INCLUDES]
    includes = [
        html.Details(
            [html.Summary(name), source_listing(text, name, share=1 / len(shown))],
            open=source.text.count("\n") < _FEW_LINES,  # Then the code is all in there.
            className="include",
        )
        for name, text in shown
    ]
    rest = footnote(f"It includes {more:,} more.") if (more := len(source.includes) - len(shown)) else None
    return card("Source", source_listing(source.text, "The source"), *includes, rest, about=source.origin)
