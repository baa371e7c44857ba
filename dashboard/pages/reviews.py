"""Draws the list of reviews, and the form that starts one.

URL: /reviews?page=2
"""

from dash import html

from ...service.projects import Project
from ...service.reviews import Upload, list_reviews, series_of, start_review
from ...service.tasks import status_of
from ...service.tokens import Permission
from ...service.values import Review, short_sha
from ...support.errors import InputError
from .. import urls
from ..components.formatting import date
from ..components.layout import Cell, card, command_hint, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, table
from ..components.widgets import file_input, text_input
from ..framework.actions import Action, Done, Fields, field, form
from ..framework.sections import Content, Page
from .tasks import state_badge, unit_link

TERMS = {"--base": "Apply the files to", "--only": "Only these shaders"}


def draw_form(project: Project, _query: urls.Query) -> Content:
    controls = [
        field("Commits", text_input("commits", "such as main..topic")),
        field("Or patch files", file_input("patches")),
        field(TERMS["--base"], text_input("base", "their base, or HEAD")),
        field(TERMS["--only"], text_input("only", "all, or such as water/*")),
        html.Button("Start review", className="main"),
    ]
    about = f"on {' and '.join(project.settings.targets)}. Commits are those of the server's repository."
    return [toolbar("Reviews"), card("New review", form("review", html.Div(controls, className="fields")), about=about)]


def _start(project: Project, fields: Fields) -> Done:
    commits, base, patches = fields.text("commits"), fields.text("base"), fields.files("patches")
    if bool(commits) == bool(patches):
        raise InputError("give either commits or patch files")
    if commits and base:
        raise InputError("commits have their own base. Give a range, such as main..topic.")
    source = [commits] if commits else Upload(patches)
    review = start_review(project, source, base=base or None, only=fields.words("only"))
    return Done(go_to=urls.link(urls.REVIEW, id=review.id))


def draw_list(project: Project, query: urls.Query) -> Content:
    reviews = list_reviews(project, *page_window(query))
    if not reviews and query.page == 1:
        return notice(
            "There are no reviews yet.", command_hint("Start one above, or with", "shaderdelta review main..HEAD")
        )
    rows = [_list_row(project, review) for review in reviews[:ROWS_PER_PAGE]]
    listing = table(("Review", "Patches", "On top of", "Started"), rows, "words")
    return card("Earlier reviews", listing, pager(urls.REVIEWS, query, len(reviews) > ROWS_PER_PAGE))


def _list_row(project: Project, review: Review) -> list[Cell]:
    series, title = series_of(review), [unit_link(review), state_badge(status_of(project, review))]
    return [title, str(len(series.patches)), html.Code(short_sha(series.base)), date(review.created_at)]


PAGE = Page(
    urls.REVIEWS,
    urls.REVIEWS,
    {"new-review": draw_form, "reviews": draw_list},
    actions={"review": Action(_start, Permission.REVIEW, TERMS)},
)
