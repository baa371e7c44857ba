"""The list of reviews, and one review: its series patch by patch, with the reviewer's questions answered.

URL: /reviews?page=2, and /review?id=3&patch=2. Without `patch` it shows the whole series.
"""

from typing import Any

from dash import html
from dash.development.base_component import Component

from ...reports.reviews.answers import Answers, PatchReport, ReviewReport, TargetAnswers, Total
from ...reports.reviews.markdown import sections, verification_sentence
from ...reports.wording import count_of
from ...support.errors import UnreachableError, UserError
from ...tracker.project import Tracker
from ...tracker.queue.status import batch_progress
from ...tracker.reviews.reporting import report_of
from ...tracker.reviews.stages import ReviewRuns, get_review, list_reviews
from ...tracker.runs import short_sha
from ...tracker.storage.schema import Review
from .. import urls
from ..markdown import from_markdown
from ..parts import (
    ROWS_PER_PAGE,
    Cell,
    advice,
    badge,
    card,
    change_cell,
    choice,
    count_cell,
    date,
    footnote,
    headline_first,
    log,
    metric_label,
    notice,
    number,
    page_window,
    pager,
    progress_bar,
    relative,
    row,
    side_by_side,
    table,
    toolbar,
)
from ..sections import Content, NotFoundError, Page
from ..widgets import copy_button

_TONES = {"helped": "helped", "HURT": "hurt", "unchanged": "quiet"}
_MOST_REMARKS = 10


def draw_list(tracker: Tracker, query: urls.Query) -> Content:
    reviews = list_reviews(tracker, *page_window(query))
    hint = advice("Review a branch or patch files with", "shaderdelta review main..HEAD", ". It then appears here.")
    if not reviews and query.page == 1:
        return [toolbar("Reviews"), notice("There are no reviews yet.", hint)]
    listing = table(("Review", "Patches", "On top of", "Started"), map(_listed, reviews[:ROWS_PER_PAGE]), "words")
    parts = [listing, pager(urls.REVIEWS, query, len(reviews) > ROWS_PER_PAGE), footnote(hint)]
    return [toolbar("Reviews"), html.Section(parts, className="card")]


def _listed(review: Review) -> list[Cell]:
    series = ReviewRuns(review).outline.series
    title = html.A(review.title, href=urls.link(urls.REVIEW, id=review.id))
    state = None if review.finished_at else badge("not finished", "quiet")
    return [[title, state], str(len(series.patches)), html.Code(short_sha(series.base)), date(review.created_at)]


def _find(tracker: Tracker, query: urls.Query) -> Review:
    try:
        return get_review(tracker, query.number("id") or 0)
    except UnreachableError:
        raise
    except UserError as error:
        raise NotFoundError("This project has no such review.") from error


def finished_report(tracker: Tracker, query: urls.Query) -> ReviewReport:
    return report_of(tracker, _find(tracker, query))


def _chosen_patch(report: ReviewReport, query: urls.Query) -> PatchReport | None:
    place = query.number("patch") or 0
    return report.patches[place - 1] if 1 <= place <= len(report.patches) else None


def chosen_answers(report: ReviewReport, query: urls.Query) -> Answers | None:
    patch = _chosen_patch(report, query)
    return patch.answers if patch else report.series


def draw(tracker: Tracker, query: urls.Query) -> Content:
    review = _find(tracker, query)
    if not review.finished_at:
        return [toolbar(review.title), _unfinished(tracker, review)]
    report = report_of(tracker, review)
    buttons = [
        copy_button("Copy summary", urls.link(f"{urls.EXPORT}/review.md", id=review.id)),
        copy_button("Copy as commit message", query.link(f"{urls.EXPORT}/review.txt"))
        if chosen_answers(report, query)
        else None,
    ]
    origin = [f"{len(report.patches)} on top of ", html.Code(report.base)]
    parts = [toolbar(report.title, html.Div(buttons, className="buttons"))]
    if report.problem:
        hint = html.P("Mend that patch, and review the series again. What follows covers the patches before it.")
        parts.append(html.Div([log(report.problem), hint], className="notice bad"))
    parts += [notice(*report.notes)] if report.notes else []
    parts.append(card("Patches", _patches(report, query), about=origin))
    if answers := chosen_answers(report, query):
        parts += _answers(answers)
    return parts


def _unfinished(tracker: Tracker, review: Review) -> Component:
    waiting = {member.run.batch_id for member in review.members}
    if batches := [batch for id_, batch in batch_progress(tracker).items() if id_ in waiting]:
        return progress_bar(batches, "What changed is verified next, and then the answers appear here.")
    hint = advice("If it does not go on by itself, finish it with", f"shaderdelta review --id {review.id}")
    return notice("This review is not finished.", hint, html.A("The queue lists any run that failed.", href=urls.QUEUE))


def _patches(report: ReviewReport, query: urls.Query) -> Component:
    targets = [each.target for each in report.series.targets] if report.series else [""]
    chosen = query.number("patch") if _chosen_patch(report, query) else None
    entries: list[tuple[int | None, str, Answers | None]] = [(None, "The whole series", report.series)]
    entries += [(place, f"{place}. {patch.subject}", patch.answers) for place, patch in enumerate(report.patches, 1)]
    rows = []
    for place, title, answers in entries[len(report.patches) == 1 :]:
        is_chosen = place == chosen or len(report.patches) == 1
        verdicts: list[Cell] = [html.Td("Not measured", className="quiet", colSpan=len(targets))]
        if answers:
            verdicts = [html.Td(each.verdict, className="hurt" if each.failures else "") for each in answers.targets]
        link = choice(title, query.link(urls.REVIEW, patch=place), is_chosen)
        rows.append(row([link, *verdicts], "chosen" if is_chosen else ""))
    return table(("Patch", *targets), rows, "words patches")


def _answers(answers: Answers) -> list[Component]:
    notes = list(dict.fromkeys([*(note for each in answers.targets for note in each.notes), *answers.notes]))
    questions = [
        html.Details(
            [html.Summary(question), from_markdown(text)],
            open=not question.startswith("Examples"),
            className="card question",
        )
        for question, text in sections(answers)
    ]
    alarms = [alarm for each in answers.targets for alarm in _alarms(each)]
    totals = side_by_side(*map(_totals, answers.targets))
    return [*alarms, totals, *([notice(*(f"Note: {note}" for note in notes))] if notes else []), *questions]


def _alarms(target: TargetAnswers) -> list[Component]:
    cards = []
    for title, remarks in (("Failures", target.failures), ("Register pressure", target.pressure.setbacks)):
        lines: list[Any] = [
            html.Li(
                [html.A(each.program.name, href=urls.program(*target.runs, each.program._asdict())), log(each.text)]
            )
            for each in remarks[:_MOST_REMARKS]
        ]
        if len(remarks) > len(lines):
            lines.append(html.Li(f"and {len(remarks) - len(lines):,} more"))
        if lines:
            about = f"{count_of(len(remarks), 'program')} on {target.target}"
            cards.append(card(title, html.Ul(lines), about=about, kind="programs hurt-edge"))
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


LIST_PAGE = Page(urls.REVIEWS, urls.REVIEWS, {"reviews": draw_list})
PAGE = Page(urls.REVIEW, urls.REVIEWS, {"review": draw})
