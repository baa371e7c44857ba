"""Draws the list of reviews, and the form that starts one.

URL: /reviews?page=2
"""

from dash import dcc, html

from ...support.errors import InputError
from ...tracker.project import Tracker
from ...tracker.reviews.patch_files import parse_patches
from ...tracker.reviews.series import series_of_commits, series_of_patches
from ...tracker.reviews.stages import ReviewRuns, list_reviews, start_review
from ...tracker.runs import short_sha
from ...tracker.shaders import Selection
from ...tracker.storage.schema import Review
from ...tracker.tokens import Permission
from .. import urls
from ..components.formatting import date
from ..components.layout import Cell, badge, card, command_hint, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, table
from ..components.widgets import file_input
from ..framework.actions import Action, Done, Fields, field, form
from ..framework.sections import Content, Page
from ..launcher import Launcher
from ..security.access import refuse_server_files


def draw_form(tracker: Tracker, _query: urls.Query) -> Content:
    controls = [
        field("Commits", dcc.Input(name="commits", placeholder="such as main..topic", autoComplete="off")),
        field("Or patch files", file_input("patches")),
        field("Apply the files to", dcc.Input(name="base", placeholder="their base, or HEAD", autoComplete="off")),
        field("Only these shaders", dcc.Input(name="only", placeholder="all, or such as water/*", autoComplete="off")),
        html.Button("Start review", className="main"),
    ]
    about = f"on {' and '.join(tracker.settings.targets)}. Commits are those of the server's repository."
    return [toolbar("Reviews"), card("New review", form("review", html.Div(controls, className="fields")), about=about)]


def _start(tracker: Tracker, launcher: Launcher, fields: Fields) -> Done:
    commits, base, patches = fields.text("commits"), fields.text("base"), fields.files("patches")
    if bool(commits) == bool(patches):
        raise InputError("give either commits or patch files")
    if commits and base:
        raise InputError("commits have their own base. Give a range, such as main..topic.")
    refuse_server_files(tracker.repository.resolve_range(commits or base or "HEAD"))
    if commits:
        series = series_of_commits(tracker, commits)
    else:
        series = series_of_patches(tracker, parse_patches(patches), base or None)
    review = start_review(tracker, series, selection=Selection(fields.words("only")))
    launcher.follow_review(review)
    return Done(go_to=urls.link(urls.REVIEW, id=review.id))


def draw_list(tracker: Tracker, query: urls.Query) -> Content:
    reviews = list_reviews(tracker, *page_window(query))
    if not reviews and query.page == 1:
        return notice(
            "There are no reviews yet.", command_hint("Start one above, or with", "shaderdelta review main..HEAD")
        )
    listing = table(("Review", "Patches", "On top of", "Started"), map(_list_row, reviews[:ROWS_PER_PAGE]), "words")
    return card("Earlier reviews", listing, pager(urls.REVIEWS, query, len(reviews) > ROWS_PER_PAGE))


def _list_row(review: Review) -> list[Cell]:
    series = ReviewRuns(review).outline.series
    title = html.A(review.title, href=urls.link(urls.REVIEW, id=review.id))
    state = None if review.finished_at else badge("not finished", "quiet")
    return [[title, state], str(len(series.patches)), html.Code(short_sha(series.base)), date(review.created_at)]


PAGE = Page(
    urls.REVIEWS,
    urls.REVIEWS,
    {"new-review": draw_form, "reviews": draw_list},
    actions={"review": Action(_start, Permission.REVIEW)},
)
