"""Draws the verdict on compile time, or the button that asks for it. Comparisons and reviews have it as a section.

URL: /timing?id=3
"""

from dash import html
from dash.development.base_component import Component

from ...reports.compile_time.analysis import CompileTime
from ...reports.compile_time.render import PASS_HEADINGS, SHADER_HEADINGS, pass_rows, shader_rows
from ...reports.compile_time.verdict import method_sentence, verdict_sentence
from ...reports.options import TIMING_BUDGET
from ...service import timings
from ...service.projects import Project
from ...service.tasks import task_status
from ...service.values import RunState, Task
from .. import urls
from ..components.formatting import marked, sentence
from ..components.layout import card, footnote, toolbar
from ..components.tables import table
from ..framework.actions import Action, Done, Fields, form
from ..framework.sections import Content, Page
from .run_pair import RunPair
from .tasks import unit_notice

_TONES = {"slower": "hurt", "faster": "helped"}


def draw_timing(project: Project, query: urls.Query) -> Content:
    task = timings.get_timing(project, query.number("id") or 0)
    pair = RunPair.of(project, *task.runs)
    comparison = html.A("The comparison", href=pair.link(), className="button")
    return [toolbar(timings.title_of(task), comparison), _card(pair, task)]


def draw_compile_time(project: Project, query: urls.Query) -> Content:
    pair = RunPair.find(project, query)
    return None if pair.is_one_run else latest_card(pair)


def latest_card(pair: RunPair) -> Component | None:
    """Shows the latest timing of a pair whose compilers can be run."""
    if not pair.has_compilers or pair.before.target != pair.after.target:
        return None
    return _card(pair, timings.latest_timing(pair.project, pair.before, pair.after))


def _card(pair: RunPair, task: Task | None) -> Component:
    parts, button = [], None
    if task and task.state != RunState.DONE:
        parts.append(unit_notice(task, task_status(pair.project, task), f"{task.progress or 'It has not started'}."))
    else:
        sides = {"before": str(pair.before.id), "after": str(pair.after.id)}
        button = form("time", html.Button("Time them again" if task else "Time both compilers"), **sides)
    if task is None:
        parts.append(footnote(f"It has not been measured. That takes up to {TIMING_BUDGET} s."))
    elif task.state != RunState.PENDING and (result := timings.compile_time_of(pair.project, task)):
        parts += _verdict(result)
    return card("Compile time", *parts, about=f"on {pair.after.target}", tools=button, kind="compile-time")


def _verdict(result: CompileTime) -> list[Component]:
    tone = _TONES.get(result.verdict)
    verdict = html.P(
        html.B(marked(sentence(verdict_sentence(result)), tone or "quiet"), className=tone), className="heading"
    )
    tables = ((SHADER_HEADINGS, shader_rows(result)), (PASS_HEADINGS, pass_rows(result)))
    return [verdict, *(table(headings, rows) for headings, rows in tables if rows), footnote(method_sentence(result))]


def _start(project: Project, fields: Fields) -> Done:
    pair = RunPair.find(project, urls.Query(f"before={fields.text('before')}&after={fields.text('after')}"))
    timings.start_timing(project, pair.before, pair.after, TIMING_BUDGET)
    return Done()


PAGE = Page(urls.TIMING, urls.RUNS, {"timing": draw_timing}, actions={"time": Action(_start)})
