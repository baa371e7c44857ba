"""Draws the list of reviews, and the form that starts one.

URL: /reviews?filter=fold&page=2
"""

from typing import Any

from dash import html

from ...reports.reviews.answers import ReviewReport
from ...service.projects import Project
from ...service.reviews import Upload, list_reviews, outline_of, start_review, stored_report
from ...service.tasks import status_of
from ...service.tokens import Permission
from ...service.values import Review, RunState, short_sha
from ...support.errors import InputError
from .. import urls
from ..components.formatting import date, without_commands
from ..components.layout import Cell, card, command_hint, filter_box, footnote, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, table
from ..components.widgets import file_input, text_input
from ..framework.actions import Action, Done, Fields, field, form
from ..framework.sections import Content, Page
from .tasks import state_badge, unit_link

TERMS = {"--base": "Apply the files to", "--only": "Only these shaders"}
_COLUMNS = ("Review", "Verdict", "State", "Shaders", "Author", "Started")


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
    source = [commits] if commits else Upload(patches, fields.text("by") or None)
    review = start_review(project, source, base=base or None, only=fields.words("only"))
    return Done(go_to=urls.link(urls.REVIEW, id=review.id))


def draw_list(project: Project, query: urls.Query) -> Content:
    text = query.get("filter", "").strip()
    reviews = list_reviews(project, *page_window(query), text)
    if not reviews and not text and query.page == 1:
        hint = command_hint("Start one above, or with", "shaderdelta review main..HEAD")
        return notice("There are no reviews yet.", hint)
    rows = [_list_row(project, review) for review in reviews[:ROWS_PER_PAGE]]
    return card(
        "Earlier reviews",
        table(_COLUMNS, rows, "words reviews") if rows else footnote("No review matches."),
        pager(urls.REVIEWS, query, len(reviews) > ROWS_PER_PAGE),
        tools=filter_box("Filter", "filter", "title or author"),
    )


def _list_row(project: Project, review: Review) -> list[Cell]:
    outline, status = outline_of(review), status_of(project, review)
    count, base = len(outline.series.patches), short_sha(outline.series.base)
    details: list[Any] = [f"{count:,} patches on {base} " if count > 1 else f"1 patch on {base} "]
    if url := review.merge_request_url:
        details.append(html.A("merge request", href=url, rel="noreferrer"))
    shaders = [*outline.globs, *([] if outline.affected is None else ["those affected before"])]
    unknown = html.Small("Open it to see.") if status.state == RunState.DONE else None
    return [
        [unit_link(review), html.Div(details, className="details")],
        _verdicts(report) if (report := stored_report(project, review)) else unknown,
        state_badge(status) or status.state,
        ", ".join(shaders) or "all",
        review.author,
        date(review.created_at),
    ]


def _verdicts(report: ReviewReport) -> Cell:
    """Gives the whole series' verdict on each target. That of the patches before a broken one is not it."""
    if report.problem or not report.series:
        return html.Span(without_commands(report.problem or "", TERMS).partition("\n")[0], className="hurt")
    return [
        html.Div([html.B(f"{each.target}: "), each.verdict], className="hurt" if each.failures else "")
        for each in report.series.targets
    ]


PAGE = Page(
    urls.REVIEWS,
    urls.REVIEWS,
    {"new-review": draw_form, "reviews": draw_list},
    actions={"review": Action(_start, Permission.REVIEW, TERMS)},
)
