"""Draws one review: its series patch by patch, with the reviewer's questions answered.

URL: /review?id=3&patch=2. Without `patch` it shows the whole series.
"""

from dash import html
from dash.development.base_component import Component

from ...reports.reviews.answers import Answers, PatchReport, ReviewReport, TargetAnswers, Total
from ...reports.reviews.markdown import sections, verification_sentence
from ...reports.wording import count_of
from ...service.projects import Project
from ...service.reviews import follow_review, get_review, problem_in_full
from ...service.runs import get_run
from ...service.tasks import NeedsBuildError
from ...service.values import Review
from .. import urls
from ..components.formatting import headline_first, metric_label, number, relative, without_commands
from ..components.layout import (
    Cell,
    card,
    choice,
    footnote,
    log,
    notice,
    side_by_side,
    toolbar,
)
from ..components.markdown import from_markdown
from ..components.tables import change_cell, count_cell, part_of, row, table
from ..components.widgets import copy_button
from ..framework.actions import offer
from ..framework.sections import Content, Page
from ..security.access import visitor_access
from .compile_time import latest_card
from .reviews import TERMS
from .run_pair import RunPair
from .tasks import unit_notice

_TONES = {"helped": "helped", "HURT": "hurt", "unchanged": "quiet"}
_FIRST_REMARKS = 10


def _find(project: Project, query: urls.Query) -> Review:
    return get_review(project, query.number("id") or 0)


def _chosen_patch(report: ReviewReport, query: urls.Query) -> PatchReport | None:
    place = query.number("patch") or 0
    return report.patches[place - 1] if 1 <= place <= len(report.patches) else None


def chosen_answers(report: ReviewReport, query: urls.Query) -> Answers | None:
    patch = _chosen_patch(report, query)
    return patch.answers if patch else report.series


def draw(project: Project, query: urls.Query) -> Content:
    review = _find(project, query)
    try:
        status, report = follow_review(project, review, visitor_access(project))
    except NeedsBuildError:
        reason = "The answers are not stored. To find them, the server has to build the compiler with these patches."
        return [toolbar(review.title), offer(reason, "Build them", "retry-unit", review=str(review.id))]
    if report is None:
        waiting = "The patches are measured, what changed is verified, and then the answers appear here."
        return [toolbar(review.title), unit_notice(review, status, waiting)]
    buttons = [copy_button("Copy summary", urls.link(f"{urls.EXPORT}/review.md", id=review.id))]
    if chosen_answers(report, query):
        buttons.append(copy_button("Copy as commit message", query.link(f"{urls.EXPORT}/review.txt")))
    components = [toolbar(report.title, html.Div(buttons, className="buttons"))]
    if problem := problem_in_full(review, report):
        rest = "What follows covers the patches before it." if report.series else "Nothing was measured."
        hint = html.P(f"Mend that patch, and review the series again. {rest}")
        components.append(html.Div([log(without_commands(problem, TERMS)), hint], className="notice bad"))
    components += [notice(*report.notes)] if report.notes else []
    components.append(card("Patches", _patches(report, query), about=["on top of ", html.Code(report.base)]))
    if answers := chosen_answers(report, query):
        components += _answers(answers, query)
        pairs = (RunPair.of(project, *(get_run(project, id_) for id_ in each.runs)) for each in answers.targets)
        components.append(side_by_side(*map(latest_card, pairs)))
    return components


def _patches(report: ReviewReport, query: urls.Query) -> Component:
    targets = [each.target for each in report.series.targets] if report.series else [""]
    chosen = query.number("patch") if _chosen_patch(report, query) else None
    measured = sum(patch.answers is not None for patch in report.patches)
    together = "The whole series" if measured == len(report.patches) else f"Patches 1 to {measured} together"
    entries: list[tuple[int | None, str, Answers | None]] = [(None, together, report.series)] if measured > 1 else []
    entries += [(place, f"{place}. {patch.subject}", patch.answers) for place, patch in enumerate(report.patches, 1)]
    rows = []
    for place, title, answers in entries:
        is_chosen = place == (chosen or entries[0][0])
        verdicts: list[Cell] = [html.Td("Not measured", className="quiet", colSpan=len(targets))]
        if answers:
            verdicts = [html.Td(each.verdict, className="hurt" if each.failures else "") for each in answers.targets]
        link = choice(title, query.narrowed(urls.REVIEW, patch=None if place is None else str(place)), is_chosen)
        rows.append(row([link, *verdicts], "chosen" if is_chosen else ""))
    return table(("Patch", *targets), rows, "words patches")


def _answers(answers: Answers, query: urls.Query) -> list[Component]:
    notes = list(dict.fromkeys([*(note for each in answers.targets for note in each.notes), *answers.notes]))
    questions = [
        html.Details(
            [html.Summary(question), from_markdown(text)],
            open=not question.startswith("Examples"),
            className="card question",
        )
        for question, text in sections(answers)
    ]
    failures = [failure for each in answers.targets for failure in _failure_cards(each, query)]
    totals = side_by_side(*map(_totals, answers.targets))
    return [*failures, totals, *([notice(*(f"Note: {note}" for note in notes))] if notes else []), *questions]


def _failure_cards(target: TargetAnswers, query: urls.Query) -> list[Component]:
    cards = []
    for title, remarks in (("Failures", target.failures), ("Register pressure", target.pressure.setbacks)):
        part = part_of(len(remarks), urls.REVIEW, query, f"{target.target}_{title.split()[0].lower()}", _FIRST_REMARKS)
        lines = [
            html.Li(
                [html.A(each.program.name, href=urls.program(*target.runs, each.program._asdict())), log(each.text)]
            )
            for each in remarks[part.rows]
        ]
        if lines:
            about = f"{count_of(len(remarks), 'program')} on {target.target}"
            cards.append(card(title, html.Ul(lines), part.pager, about=about, kind="programs hurt-edge"))
    return cards


def _totals(target: TargetAnswers) -> Component:
    changed = headline_first(name for name, total in target.totals.items() if total.helped or total.hurt)
    rows = [_total(name, target.totals[name]) for name in changed]
    listing = table(("Metric", "Total", "Change", "helped", "HURT"), rows) if rows else footnote(target.verdict)
    programs = html.A("See the programs", href=urls.link(urls.COMPARISON, before=target.runs[0], after=target.runs[1]))
    return card(target.target, listing, about=verification_sentence(target.verification), tools=programs)


def _total(name: str, total: Total) -> list[Cell]:
    return [
        metric_label(name),
        f"{number(total.before)} → {number(total.after)}",
        change_cell(relative(total.before, total.after), _TONES[total.direction]),
        count_cell(total.helped, "helped"),
        count_cell(total.hurt, "hurt"),
    ]


PAGE = Page(urls.REVIEW, urls.REVIEWS, {"review": draw})
