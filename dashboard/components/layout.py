"""Builds headings, cards, notices and links."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from ...reports.assessment import Assessment, Grade
from ...service.values import BatchProgress
from .. import urls
from .formatting import grade_tone
from .widgets import Widget

_MAX_LOG_LENGTH = 4000

Cell = Component | str | list[Any] | None


def toolbar(title: str, *tools: Component | None) -> Component:
    return html.Div([html.H1(title), *tools], className="toolbar")


def choice(children: Cell, href: str, is_chosen: bool, kind: str = "", title: str | None = None) -> Component:
    """Returns one of several links that each show another view."""
    current: dict[str, Any] = {"aria-current": "true"} if is_chosen else {}
    return html.A(children, href=href, title=title, className=f"{kind} chosen" if is_chosen else kind, **current)


def tabs(links: Mapping[str, str], chosen: str | None, label: str) -> Component:
    choices = [choice(name, href, name == chosen) for name, href in links.items()]
    return html.Nav([html.Span(label), *choices], className="tabs")


def notice(*sentences: Cell, tone: str = "calm") -> Component:
    return html.Div([html.P(sentence) for sentence in sentences], className=f"notice {tone}", role="status")


def command_hint(before: str, command: str, after: str = ".") -> list[Any]:
    """Returns a sentence with a command in it."""
    return [f"{before} ", html.Code(command), after]


def verdict_notice(assessment: Assessment, *notes: Cell) -> Component:
    kind = "bad" if assessment.grade == Grade.BROKEN else f"{grade_tone(assessment.grade)}-edge"
    return notice(html.B(assessment.sentence), *notes, tone=f"{kind} verdict")


def badge(text: str, tone: str, title: str | None = None) -> Component:
    return html.Span(text, title=title, className=f"badge {tone}")


def suspects_badge(suspects: int) -> Component | None:
    """Returns a badge for a commit whose change may come from unmeasured commits before it."""
    others = "the one" if suspects == 2 else f"one of the {suspects - 1:,}"
    return badge(f"or {others} before", "quiet") if suspects > 1 else None


def filter_box(label: str, key: str, placeholder: str) -> Component:
    """Returns a box that shows one value of the address, and changes it as the user types."""
    return Widget("SearchBox", name=key, label=label, placeholder=placeholder)


def card(title: str, *children: Component | None, about: Cell = None, tools: Cell = None, kind: str = "") -> Component:
    heading = html.Div([html.H2(title), html.Small(about), html.Div(tools, className="tools")], className="heading")
    return html.Section([heading, *children], className=f"card {kind}")


def footnote(text: Cell) -> Component:
    return html.P(text, className="footnote")


def side_by_side(*cards: Component | None) -> Component:
    return html.Div([each for each in cards if each is not None], className="side-by-side")


def log(text: str, limit: int = _MAX_LOG_LENGTH) -> Component:
    """Shows a message's first line, with the rest collapsed. A long one keeps its end, where the cause is."""
    first, _, rest = text.partition("\n")
    first = first if len(first) <= limit else f"{first[:limit]}…"
    rest = rest if len(rest) <= limit else f"…{rest[-limit:]}"
    return html.Div(html.Details([html.Summary(first), rest]) if rest else first, className="log")


def progress_bar(batches: Sequence[BatchProgress], text: str) -> Component:
    done, total = sum(batch.shaders_done for batch in batches), sum(batch.shaders for batch in batches)
    words: list[Any] = [text]
    if not any(batch.jobs_running for batch in batches) and done < total:
        words += [" No job is running yet. ", html.A("See the queue.", href=urls.link(urls.QUEUE))]
    return progress_notice(f"Measuring: {done / max(total, 1):.0%}.", words, done, total)


def progress_notice(heading: str, text: Cell, done: int, total: int, button: Component | None = None) -> Component:
    words = html.P([html.B(f"{heading} "), html.Span(text)])
    return html.Div([words, html.Progress(value=str(done), max=total), button], className="notice progress")
