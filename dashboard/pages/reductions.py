"""Draws the lists of reductions and timings, and the form on a program's page that starts a reduction.

URL: /runs?reductions_page=2&timings_page=2
"""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from ...reports.options import REDUCTION_BUDGET
from ...service import reductions
from ...service.projects import Project
from ...service.tasks import task_status
from ...service.timings import list_timings
from ...service.values import Task
from ...support.errors import InputError
from .. import urls
from ..components.formatting import date, headline_first
from ..components.layout import card
from ..components.tables import part_of, table
from ..framework.actions import Action, Done, Fields, field, form
from ..framework.sections import Content
from .run_pair import RunPair
from .tasks import state_badge, unit_link

_MAX_LISTED, _FIRST_ROWS = 300, 5


def draw_lists(project: Project, query: urls.Query) -> Content:
    lists = {
        "Reductions": reductions.list_reductions(project, _MAX_LISTED),
        "Timings": list_timings(project, _MAX_LISTED),
    }
    cards = []
    for title, tasks in lists.items():
        part = part_of(len(tasks), urls.RUNS, query, title.lower(), first=_FIRST_ROWS)
        cards += [card(title, _listing(project, tasks[part.rows]), part.pager)] if tasks else []
    return cards


def draw_form(project: Project, query: urls.Query) -> Content:
    """Offers to reduce the shader of a program's page, if it got worse."""
    pair, shader = RunPair.find(project, query), query.get("shader", "")
    if not pair.has_compilers or pair.before.target != pair.after.target or shader in pair.comparison.set_aside.shaders:
        return None
    try:
        symptoms = {each.word: each for each in reductions.symptoms_in(project, pair.before, pair.after, shader)}
    except InputError:  # The page's first section says that there is no such shader.
        return None
    if not symptoms:
        return None
    options = [html.Option(str(symptoms[word]), value=word) for word in headline_first(symptoms)]
    controls = [field("Keep it", html.Select(options, name="keep")), html.Button("Reduce", className="main")]
    hidden = {"before": str(pair.before.id), "after": str(pair.after.id), "shader": shader}
    earlier = reductions.reductions_of(project, pair.before, pair.after, shader)
    return card(
        "Reduce",
        form("reduce", html.Div(controls, className="fields"), **hidden),
        _listing(project, earlier) if earlier else None,
        about="the shader to a small one that still shows this, for a bug report",
    )


def _listing(project: Project, tasks: Sequence[Task]) -> Component:
    rows = [
        (
            [unit_link(task), state_badge(task_status(project, task))],
            task.runs[1].target,
            task.progress,
            date(task.created_at),
        )
        for task in tasks
    ]
    return table(("Name", "Target", "Result", "Started"), rows, "words")


def _start(project: Project, fields: Fields) -> Done:
    pair = RunPair.find(project, urls.Query(f"before={fields.text('before')}&after={fields.text('after')}"))
    shader, symptom = str(fields.get("shader")), reductions.symptom_named(project, fields.text("keep"))
    task = reductions.start_reduction(project, pair.before, pair.after, shader, symptom, REDUCTION_BUDGET)
    return Done(go_to=urls.link(urls.REDUCTION, id=task.id))


ACTIONS = {"reduce": Action(_start)}
