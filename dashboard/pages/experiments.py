"""Draws the list of experiments, under the form that starts one.

URL: /experiments?filter=fold&page=2
"""

from dash import html

from ...service.experiments import Outline, list_experiments, outline
from ...service.projects import Project
from ...service.values import side_name
from .. import urls
from ..components.formatting import date
from ..components.layout import Cell, card, filter_box, footnote, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, table
from ..framework.sections import Content, Page
from .experiment import shader_filter, varied
from .experiment_form import START, draw_form, register
from .tasks import state_badge, unit_link

_COLUMNS = ("Name", "Verdict", "State", "Varies", "Shaders", "Baseline", "Author", "Started")


def draw_title(_project: Project, _query: urls.Query) -> Content:
    return toolbar("Experiments")


def draw_list(project: Project, query: urls.Query) -> Content:
    text = query.get("filter", "").replace("\0", "").strip()
    experiments = list_experiments(project, *page_window(query), text)
    if not experiments and not text and query.page == 1:
        return notice("There are no experiments yet.", "Choose a knob above to start the first.")
    rows = [_row(outline(project, experiment)) for experiment in experiments[:ROWS_PER_PAGE]]
    return card(
        "Earlier experiments",
        table(_COLUMNS, rows, "words experiments") if rows else footnote("No experiment matches."),
        pager(urls.EXPERIMENTS, query, len(experiments) > ROWS_PER_PAGE),
        tools=filter_box("Filter", "filter", "name or author"),
    )


def _row(found: Outline) -> list[Cell]:
    experiment = found.experiment
    return [
        unit_link(experiment),
        found.verdict,
        state_badge(found.status) or found.status.state,
        f"{varied(found.design)}: {found.design.extent}",
        shader_filter(experiment) or "all",
        html.Code(side_name(experiment.runs[0])),
        experiment.author,
        date(experiment.created_at),
    ]


PAGE = Page(
    urls.EXPERIMENTS,
    urls.EXPERIMENTS,
    {"title": draw_title, "new-experiment": draw_form, "experiments": draw_list},
    actions={"experiment": START},
    callbacks=[register],
)
