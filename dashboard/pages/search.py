"""Draws what the header's search box finds: shaders, commits and reviews.

URL: /search?q=foam&before=3&after=4. With two runs, a program leads to its page in their comparison.
"""

from contextlib import suppress

from dash import html
from dash.development.base_component import Component

from ...reports.wording import count_of
from ...service.lookup import FoundShader, find_commits, find_shaders, history_runs_of
from ...service.projects import Project
from ...service.reviews import list_reviews
from ...support.errors import NotFoundError
from .. import urls
from ..components.layout import Cell, card, notice, toolbar
from ..components.tables import commit_cell, part_of, table
from ..framework.sections import Content, Page
from .run_pair import RunPair
from .tasks import unit_link

_ROWS_PER_PAGE = 15
_MAX_PROGRAMS = 6


def draw(project: Project, query: urls.Query) -> Content:
    hint = "Type part of a shader's name or of a commit's subject, or a hash, a branch or a tag."
    if not (text := query.get("q", "").strip()):
        return [toolbar("Search"), notice(hint)]
    cards = [found for find in (_shaders, _commits, _reviews) if (found := find(project, text, query)) is not None]
    return [toolbar(f"Search for “{text}”"), *(cards or [notice("Nothing that has been measured matches.", hint)])]


def _shaders(project: Project, text: str, query: urls.Query) -> Component | None:
    pair = None
    with suppress(NotFoundError):
        pair = RunPair.find(project, query)
    if not (shaders := find_shaders(project, text, [pair.after, pair.before] if pair else [])):
        return None
    part = part_of(len(shaders), urls.SEARCH, query, "shaders", size=_ROWS_PER_PAGE)
    rows = [_shader_row(found, pair) for found in shaders[part.rows]]
    listing = table(("Shader", "Programs"), rows, "words headless")
    return card(count_of(len(shaders), "shader"), listing, part.pager)


def _shader_row(found: FoundShader, pair: RunPair | None) -> list[Cell]:
    own_page = urls.shader(found.name, found.run)
    is_viewed = pair and found.run.id in (pair.before.id, pair.after.id)
    before, after = (pair.before, pair.after) if pair and is_viewed else (found.run, found.run)
    programs = [
        html.A(name.removeprefix(found.name).strip() or "all", href=urls.program(before.id, after.id, key))
        for name, key in list(found.programs.items())[:_MAX_PROGRAMS]
    ]
    if more := len(found.programs) - len(programs):
        programs.append(html.A(f"{more:,} more", href=own_page))
    place = f"in run {after.id} on {after.target}" if before is after else "in the comparison"
    return [html.A(found.name, href=own_page), html.Span([*programs, html.Small(place)], className="links")]


def _commits(project: Project, text: str, query: urls.Query) -> Component | None:
    if not (commits := find_commits(project, text)):
        return None
    part = part_of(len(commits), urls.SEARCH, query, "commits", size=_ROWS_PER_PAGE)
    rows: list[list[Cell]] = []
    for commit, pairs in history_runs_of(project, commits[part.rows]):
        links = {run.target: urls.comparison(before, run) for before, run in pairs}
        links["all runs"] = urls.link(urls.RUNS, commit=commit.sha)
        anchors = html.Span([html.A(name, href=href) for name, href in links.items()], className="links")
        rows.append([commit_cell(commit, next(iter(links.values()))), anchors])
    return card(count_of(len(commits), "commit"), table(("Commit", "Targets"), rows, "words headless"), part.pager)


def _reviews(project: Project, text: str, query: urls.Query) -> Component | None:
    if not (reviews := list_reviews(project, text=text)):
        return None
    part = part_of(len(reviews), urls.SEARCH, query, "reviews", size=_ROWS_PER_PAGE)
    listing = table(("Review",), ([unit_link(review)] for review in reviews[part.rows]), "words headless")
    return card(count_of(len(reviews), "review"), listing, part.pager)


PAGE = Page(urls.SEARCH, urls.SEARCH, {"search": draw})
