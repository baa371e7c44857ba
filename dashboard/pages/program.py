"""Draws one program in two runs: what changed, the pass that did it, its assembly, cycles, history and source.

URL: /program?before=3&after=4&shader=water/foam.frag&stage=fragment&variant=SIMD16&pass=7&listing=whole
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from dash import html
from dash.development.base_component import Component

from ...reports.diffs.cycles import Stretch, largest_first, signed
from ...reports.diffs.explanation import CompiledProgram, Explanation, ProgramKey
from ...reports.diffs.passes import BACK_END, PassRow
from ...service.comparisons import explain_programs, trace_programs
from ...service.privacy import is_withheld
from ...service.projects import Project
from ...service.tasks import Access, BusyError, NeedsBuildError
from ...support.errors import InputError, NotFoundError
from .. import urls
from ..components.formatting import (
    headline_first,
    marked,
    metric_label,
    number,
    percentage,
    relative,
    sentence,
    tone,
    tone_of,
)
from ..components.layout import Cell, card, choice, footnote, log, notice, progress_bar, tabs, toolbar
from ..components.tables import part_of, table
from ..components.widgets import diff_listing, source_listing
from ..framework.actions import Action, Done, Fields, offer
from ..framework.sections import Content, Page, shared_cache
from ..security.access import visitor_access
from . import reductions
from .comparison import side_lines
from .run_pair import RunPair
from .shader_sections import draw_history, draw_source
from .tasks import verification_notices

_MAX_TABS, _MAX_STRETCHES = 12, 12
_CHANGED_IR = {(True, True): "", (True, False): "only before", (False, True): "only after"}
_SET_ASIDE = {
    "edited": "The shader itself was edited between these runs",
    "added": "The shader was added between these runs",
    "removed": "The shader was removed between these runs",
    "left_out": "Only one of these runs measured the shader",
}


@shared_cache(16)
def _from_storage(question: tuple[RunPair, str]) -> list[Explanation]:
    pair, shader = question
    try:
        return explain_programs(pair.project, pair.before, pair.after, shader)
    except InputError as error:
        raise NotFoundError(f"These runs have no such program{' yet' if pair.pending else ''}: {error}") from error


def _find(project: Project, query: urls.Query) -> tuple[RunPair, Explanation, list[Explanation]]:
    """Returns the runs, the program that the URL names (or the shader's first changed one), and all its programs."""
    pair = RunPair.find(project, query)
    if not (programs := _from_storage((pair, query.get("shader", "")))):
        raise NotFoundError("These runs have no such program.")

    def distance(each: Explanation) -> tuple[int, bool]:
        own = each.program._replace(entry=each.program.entry or "main")._asdict()
        return sum(own[key] != value for key, value in ({"entry": "main"} | query).items() if key in own), each.is_same

    return pair, min(programs, key=distance), programs


def _with_details(pair: RunPair, stored: Explanation) -> Explanation | None:
    """Returns the explanation with its passes, or None while the job that traces them is pending."""
    programs = trace_programs(
        pair.project, pair.before, pair.after, stored.program.shader, visitor_access(pair.project)
    )
    return next((each for each in programs or () if each.program == stored.program), None)


def _with_any_details(pair: RunPair, stored: Explanation) -> Explanation:
    """Returns the explanation with whatever details there are. The section of passes says why there are none."""
    with suppress(NeedsBuildError, BusyError):
        return (pair.has_compilers and _with_details(pair, stored)) or stored
    return stored


def _build(project: Project, fields: Fields) -> Done:
    pair, chosen, _ = _find(project, urls.Query(fields.text("view")))
    if not pair.has_compilers:
        raise InputError("these runs have no compilers to ask")
    trace_programs(project, pair.before, pair.after, chosen.program.shader, Access.REQUEST)
    return Done()


def draw_changes(project: Project, query: urls.Query) -> Content:
    pair, chosen, programs = _find(project, query)
    siblings = sorted(programs, key=lambda each: each.is_same)[:_MAX_TABS] if len(programs) > _MAX_TABS else programs
    links = {_short_name(each.program): _link(pair, each.program, query) for each in (*siblings, chosen)}
    if more := len(programs) - len(links):
        links[f"{more:,} more"] = urls.shader(chosen.program.shader, pair.after if chosen.after.status else pair.before)
    elsewhere = chosen.program._replace(variant=None)
    targets = {target: _link(each, elsewhere, query) for target, each in pair.on_each_target().items()}
    tools = [tabs(links, _short_name(chosen.program), "Program") if len(links) > 1 else None]
    back = html.A("Back to the comparison", href=pair.link(**query.comparison_view), className="button")
    components = [
        toolbar(chosen.program.name, *tools, tabs(targets, pair.after.target, "Target")),
        html.Div([side_lines(pair), back], className="subhead"),
    ]
    why_aside = None if pair.pending or pair.is_one_run else _why_set_aside(pair, chosen.program.shader)
    if pair.pending:
        components.append(progress_bar(pair.pending, "This program may be missing from a side until that is done."))
    elif why_aside:
        components.append(notice(f"{why_aside}, so it counts as neither helped nor HURT."))
    components += verification_notices(pair)
    if _is_private(pair, chosen):
        sign_in = html.A("Sign in", href=urls.link(urls.SIGN_IN), target="_self")
        components.append(notice(["This shader is private. ", sign_in, " to see its source, IR, assembly and errors."]))
    for label, side in {"Before": chosen.before, "After": chosen.after}.items():
        is_explained = (pair.is_one_run and label == "Before") or (why_aside and side.status is None)
        if side.status != "ok" and not is_explained:
            components.append(_failure(label, side))
    return [*components, *_metrics(project, chosen)]


def _is_private(pair: RunPair, explanation: Explanation) -> bool:
    """Returns whether this visitor may not see the program's code on some side that has it."""
    sides = ((pair.before, explanation.before), (pair.after, explanation.after))
    return any(side.status and is_withheld(run, explanation.program.shader) for run, side in sides)


def _why_set_aside(pair: RunPair, shader: str) -> str | None:
    return next((words for why, words in _SET_ASIDE.items() if shader in getattr(pair.comparison.set_aside, why)), None)


def _short_name(key: ProgramKey) -> str:
    return key.name.removeprefix(key.shader).strip() or "all"


def _link(pair: RunPair, key: ProgramKey, query: urls.Query) -> str:
    return urls.program(pair.before.id, pair.after.id, key._asdict(), query)


def _failure(label: str, side: CompiledProgram) -> Component:
    kind = "bad" if label == "After" or side.status == "miscompiled" else "calm"
    if side.status is None:
        hint = "Its compiler did not keep this variant, or the shader is not in that run."
        return notice(html.B(f"{label}: there is no such program."), hint, tone=kind)
    return html.Div([html.P(html.B(f"{label}: {side.status}.")), log(side.error or "")], className=f"notice {kind}")


def _is_correct(explanation: Explanation) -> bool:
    return "miscompiled" not in (explanation.before.status, explanation.after.status)


def _metrics(project: Project, explanation: Explanation) -> list[Component]:
    changes, values = explanation.changes, explanation.after.metrics or explanation.before.metrics
    is_correct = _is_correct(explanation)
    tiles = []
    for name in headline_first(changes):
        before, after = changes[name]
        kind = tone_of(project.metric_table[name], after - before) if is_correct else "quiet"
        change = html.Span(marked(percentage(relative(before, after)), kind), className=kind)
        tiles.append(html.Div([html.Span(metric_label(name)), html.B(f"{number(before)} → {number(after)}"), change]))
    same = " · ".join(
        f"{name}\N{NO-BREAK SPACE}{number(values[name])}" for name in headline_first(values) if name not in changes
    )
    whose = "Unchanged" if explanation.before.metrics and explanation.after.metrics else "On the side that compiled"
    components = [html.Div(tiles, className="tiles") if tiles else None, footnote(f"{whose}: {same}") if same else None]
    if explanation.scheduler:
        components.append(footnote(f"The scheduler's mode changed: {' → '.join(explanation.scheduler)}."))
    components += (
        [] if is_correct else [footnote("Miscompiled code counts in no total, and is neither helped nor HURT.")]
    )
    return [html.Section(components, className="card")] if values else []


def draw_passes(project: Project, query: urls.Query) -> Content:
    pair, stored, _ = _find(project, query)
    if not pair.has_compilers:
        return None
    try:
        explanation = _with_details(pair, stored)
    except NeedsBuildError:
        reason = "To show the passes, the server has to build both compilers, unless those builds are still there."
        return offer(reason, "Build them", "build-passes", view=urlencode(query))
    if explanation is None:
        return notice("Asking both compilers what each pass did.", tone="waiting")
    traced = {label: side for label in ("before", "after") if (side := getattr(explanation, label)).details.trace}
    if pair.is_one_run and traced:
        return _one_sides_passes(pair, stored, explanation.after, None, query)
    if len(traced) == 1:
        [(label, side)] = traced.items()
        return _one_sides_passes(pair, stored, side, f"Only the {label} side has passes.", query)
    if not (passes := explanation.passes):
        notes = [note for note in explanation.notes if note not in stored.notes]
        notes = notes or ["the compilers reported no passes for this program."]
        return card("Passes", *(footnote(sentence(note)) for note in notes))
    first, asked = explanation.first_difference, query.number("pass")
    if asked is None or asked >= len(passes):
        asked = first if first is not None else _last_shared(passes)
    steps = [
        choice(
            [html.Span(each.name), html.Small("first difference" if index == first else _remark(each))],
            query.link(urls.PROGRAM, **{"pass": index}),
            index == asked,
            "differs" if each.differs or index == first else "",
        )
        for index, each in enumerate(passes)
    ]
    ir = html.P("The IR is private.", className="caption") if _is_private(pair, stored) else _ir(passes[asked], query)
    viewer = html.Div([html.Nav(steps, className="pass-list"), ir], className="passes")
    tallies = [f"{each.name}: {each.before} → {each.after}" for each in explanation.pass_changes]
    counts = html.Details([html.Summary("How often each pass fired"), *map(html.P, tallies)], className="footnote")
    about = html.B(explanation.cause, className="cause")
    return card("Passes", viewer, counts if tallies else None, about=about, tools=_listing_tabs(query))


def _one_sides_passes(
    pair: RunPair, stored: Explanation, side: CompiledProgram, about: str | None, query: urls.Query
) -> Component:
    """Shows the IR after each pass, where there is no other side to compare it with."""
    trace = [step for step in side.details.trace if step.name != BACK_END] or side.details.trace
    asked = query.number("pass")
    asked = len(trace) - 1 if asked is None or asked >= len(trace) else asked
    steps = [
        choice(html.Span(step.name), query.link(urls.PROGRAM, **{"pass": index}), index == asked)
        for index, step in enumerate(trace)
    ]
    if text := trace[asked].ir:
        ir = source_listing(text, f"The IR after {trace[asked].name}")
    else:
        ir = html.P(
            f"The IR is {'private' if _is_private(pair, stored) else 'too large to show'}.", className="caption"
        )
    return card("Passes", html.Div([html.Nav(steps, className="pass-list alone"), ir], className="passes"), about=about)


def _last_shared(passes: Sequence[PassRow]) -> int:
    both = (
        index for index, row in enumerate(passes) if row.changed_before and row.changed_after and row.name != BACK_END
    )
    return max(both, default=0)


def _remark(row: PassRow) -> str:
    return _CHANGED_IR[row.changed_before, row.changed_after]


def _ir(row: PassRow, query: urls.Query) -> Component:
    diff = row.diff()
    if diff is None:
        return html.P("The IR is too large to show.", className="caption")
    outcome = f"differs: {diff.summary}" if row.differs else "is the same on both sides"
    caption = html.P(["After ", html.B(row.name), f", the IR {outcome}."], className="caption")
    return html.Div([caption, diff_listing(diff, f"The IR after {row.name}", query.get("listing") == "whole")])


def _listing_tabs(query: urls.Query) -> Component:
    links = {"Changes": query.link(urls.PROGRAM, listing=None), "Whole": query.link(urls.PROGRAM, listing="whole")}
    return tabs(links, "Whole" if query.get("listing") == "whole" else "Changes", "")


def draw_assembly(project: Project, query: urls.Query) -> Content:
    pair, explanation, _ = _find(project, query)
    if not (explanation.before.assembly or explanation.after.assembly):  # Some toolchains print code only on request.
        explanation = _with_any_details(pair, explanation)
    before, after = explanation.before.assembly, explanation.after.assembly
    if (diff := explanation.assembly) and before != after:
        listing = diff_listing(diff, "The assembly", query.get("listing") == "whole")
        return card("Assembly", listing, about=diff.summary, tools=_listing_tabs(query))
    if only := after or before:
        about = "the same on both sides" if before == after else f"of the {'after' if after else 'before'} side"
        return card("Assembly", source_listing(only, "The assembly"), about=None if pair.is_one_run else about)
    if whole_file := explanation.whole_file.get("asm"):
        listing = diff_listing(whole_file, "The whole file's assembly", query.get("listing") == "whole")
        about = "of the whole file, which could not be split by program"
        return card("Assembly", listing, about=about, tools=_listing_tabs(query))
    if pair.after.imported:
        return notice("An imported run holds only numbers.", "To see code and passes, let a toolchain measure it.")
    return None


def draw_cycles(project: Project, query: urls.Query) -> Content:
    pair, stored, _ = _find(project, query)
    stretches = _with_any_details(pair, stored).stretches
    changed = largest_first(stretches)
    ranked = changed or sorted(stretches, key=lambda each: -each.after.cycles)
    if not ranked:
        return None
    largest = max(max(each.before.cycles, each.after.cycles) for each in ranked) or 1
    part = part_of(len(ranked), urls.PROGRAM, query, "cycles", first=_MAX_STRETCHES)
    rows = [_stretch(each, largest, _is_correct(stored)) for each in ranked[part.rows]]
    legend: list[Any] = [
        "Before and after: ",
        html.I(className="issue"),
        " issuing ",
        html.I(className="stall"),
        " waiting",
    ]
    heading = legend if all(each.before.is_split and each.after.is_split for each in ranked) else "Before and after"
    listing = table(("Blocks", heading, "Before", "After", "Change", "Why"), rows, "cycles")
    about = "estimated, in the blocks where they moved" if changed else "estimated, by block"
    return card("Cycles", listing, part.pager, about=about)


def _stretch(stretch: Stretch, largest: float, is_correct: bool) -> list[Cell]:
    bars = [
        html.Div(
            [
                html.I(className=kind, style={"width": f"{cycles / largest:.1%}"})
                for kind, cycles in (("issue", side.issue), ("stall", side.stalls))
            ]
        )
        for side in (stretch.before, stretch.after)
    ]
    kind = tone(stretch.change) if is_correct else "quiet"
    change = marked(signed(stretch.change), kind)
    totals = (number(stretch.before.cycles), number(stretch.after.cycles))
    return [
        html.Code(stretch.name),
        html.Td(bars, className="stack"),
        *totals,
        html.Td(change, className=kind),
        stretch.why,
    ]


PAGE = Page(
    urls.PROGRAM,
    urls.RUNS,
    {
        "changes": draw_changes,
        "passes": draw_passes,
        "assembly": draw_assembly,
        "cycles": draw_cycles,
        "reduce": reductions.draw_form,
        "history": draw_history,
        "source": draw_source,
    },
    actions={"build-passes": Action(_build), **reductions.ACTIONS},
)
