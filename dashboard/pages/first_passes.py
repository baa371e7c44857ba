"""Draws a comparison's changed programs, counted by the first pass at which the two runs differ."""

from dash import html

from ...reports.reviews.answers import FirstPass
from ...reports.reviews.first_passes import HEADINGS, scope_of, total_change
from ...service.comparisons import first_passes_so_far, start_first_passes
from ...service.projects import Project
from ...service.values import RunState
from ...support.errors import InputError
from .. import urls
from ..components.formatting import sentence
from ..components.layout import Cell, card, footnote, progress_notice
from ..components.tables import count_cell, part_of, table
from ..framework.actions import Action, Done, Fields, offer
from ..framework.sections import Content
from .run_pair import RunPair

_ROWS_PER_PAGE = 20


def draw(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    if not _can_be_traced(pair):
        return None
    status, found = first_passes_so_far(project, pair.before, pair.after)
    if status and status.state == RunState.PENDING:
        return progress_notice("Tracing the changed programs.", "Each is compiled again.", status.percent, 100)
    if found is None:
        why = sentence(status.error) if status and status.error else ""
        reason = f"Which pass makes the difference? Both compilers have to compile the changed shaders again. {why}"
        return offer(reason, "Trace them", "trace-changes", before=str(pair.before.id), after=str(pair.after.id))
    part = part_of(len(found.passes), urls.COMPARISON, query, "passes", size=_ROWS_PER_PAGE)
    rows = [_row(pair, each, query) for each in found.passes[part.rows]]
    notes = [footnote(sentence(note)) for note in found.notes]
    listing = table(HEADINGS, rows, "words") if rows else None
    return card("Passes", listing, part.pager, *notes, about=scope_of(found))


def _can_be_traced(pair: RunPair) -> bool:
    if pair.is_one_run or pair.pending or pair.unmeasured or pair.before.imported or pair.after.imported:
        return False
    return bool(pair.comparison.affected.height or pair.comparison.code_changed.height)


def _row(pair: RunPair, first: FirstPass, query: urls.Query) -> list[Cell]:
    program = first.programs[0]
    link = html.A(program.name, href=urls.program(pair.before.id, pair.after.id, program._asdict(), query))
    counts = (count_cell(first.helped, "helped"), count_cell(first.hurt, "hurt"))
    return [html.Code(first.name), f"{len(first.programs):,}", *counts, total_change(first), link]


def _trace(project: Project, fields: Fields) -> Done:
    pair = RunPair.find(project, urls.Query(f"before={fields.text('before')}&after={fields.text('after')}"))
    if not _can_be_traced(pair):
        raise InputError("these runs have no changed programs to trace")
    start_first_passes(project, pair.before, pair.after)
    return Done()


ACTIONS = {"trace-changes": Action(_trace)}
