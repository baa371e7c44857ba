"""Draws the overview's list of commits, with diverging bars for the programs that each helped and HURT."""

from collections.abc import Container, Mapping, Sequence

from dash import html
from dash.development.base_component import Component

from ...reports.assessment import Grade
from ...reports.wording import count_of
from ...service.values import MetricSummary, RunState, Step
from .. import urls
from ..components.formatting import HELPED, HURT, grade_tone, number, percentage
from ..components.layout import Cell, badge, card, log
from ..components.tables import ROWS_PER_PAGE, commit_cell, pager, row, table

_MAX_COLUMNS = 4


def commit_list(
    steps: Sequence[Step],
    metrics: Sequence[str],
    chosen: str | None,
    regressions: Mapping[int, str],
    unchecked: Container[int],
    query: urls.Query,
) -> Component:
    """Lists a page of commits. `unchecked` has the ids of the runs whose changes are still being verified."""
    start = min((query.page - 1) * ROWS_PER_PAGE, (len(steps) - 1) // ROWS_PER_PAGE * ROWS_PER_PAGE)
    shown = steps[::-1][start : start + ROWS_PER_PAGE]
    changed = {name for step in shown for name in _changes(step)}
    columns = [name for name in metrics if name in changed][:_MAX_COLUMNS]
    if chosen in changed and chosen not in columns:
        columns[-1] = chosen
    counts = (max(change.helped, change.hurt) for step in shown for change in _changes(step).values())
    most = max(counts, default=1)
    rows = [_row(step, columns, most, regressions.get(step.run.commit_id), step.run.id in unchecked) for step in shown]
    legend = [html.Span(f"{HELPED} helped", className="helped"), " and ", html.Span(f"{HURT} HURT", className="hurt")]
    return card(
        count_of(len(steps), "commit"),
        table(["Commit", *(columns or [""]), "Other metrics" if columns else ""], rows, "commits"),
        pager(urls.OVERVIEW, query, start + ROWS_PER_PAGE < len(steps)),
        about=["programs ", *legend, " against the commit before"],
    )


def awaits_comparing(step: Step) -> bool:
    return step.summary is None and all(run.state == RunState.DONE for run in (step.run, step.before or step.run))


def _changes(step: Step) -> dict[str, MetricSummary]:
    metrics = step.summary.metrics if step.summary and step.before else {}
    return {name: change for name, change in metrics.items() if change.helped or change.hurt}


def _row(step: Step, columns: Sequence[str], most: int, regression: str | None, is_unchecked: bool) -> Component:
    checking = badge("verifying", "quiet") if is_unchecked and _changes(step) else None
    cells: list[Cell] = [
        commit_cell(step.run.commit, urls.comparison(step.before, step.run), *_badges(step, regression), checking)
    ]
    if changes := _changes(step):
        cells += [_bars(changes.get(name), most) for name in columns]
        others = [name for name in changes if name not in columns]
        worse = sum(changes[name].worsening > 0 for name in others)
        text = f"{len(others)} changed" + (f", {worse} worse" if worse else "") if others else "·"
        cells.append(html.Td(text, title=", ".join(others), className="quiet"))
    else:
        remark = log(step.run.error) if step.run.error else _remark(step)
        cells.append(html.Td(remark, colSpan=max(1, len(columns)) + 1, className="remark"))
    return row(cells, "pending" if step.progress else "")


def _bars(change: MetricSummary | None, most: int) -> Component:
    if change is None:
        return html.Td("·", className="bars quiet")
    halves = [
        html.Span(f"{mark} {count:,}" if count else "", className=kind, style={"--share": round(count / most, 3)})
        for mark, count, kind in ((HELPED, change.helped, "helped"), (HURT, change.hurt, "hurt"))
    ]
    totals = f"{number(change.before)} → {number(change.after)} ({percentage(change.relative)})"
    return html.Td(halves, title=totals, className="bars")


def _badges(step: Step, regression: str | None) -> list[Component]:
    if step.run.error:
        return [badge(step.run.state, "hurt")]
    badges = [badge(f"regression, {regression}", "hurt" if regression == "open" else "quiet")] if regression else []
    if not (summary := step.summary):
        return badges
    # A row with no bars has the whole verdict, and the rules' word "regression" is not given twice.
    is_graded = _changes(step) and not step.progress and not (regression and summary.grade == Grade.REGRESSION)
    grade = [badge(summary.grade, grade_tone(summary.grade), summary.verdict)] if is_graded else []
    counts = (
        (summary.miscompiled, "miscompiled", "hurt"),
        (summary.lost, "LOST", "hurt"),
        (summary.gained, "GAINED", "helped"),
        (summary.set_aside, "not compared", "quiet"),
    )
    return [*grade, *(badge(f"{count:,} {words}", kind) for count, words, kind in counts if count), *badges]


def _remark(step: Step) -> str:
    """Says why a row has no counts, so that "nothing ran" never looks like "nothing changed"."""
    if step.progress:
        return f"Measuring: {step.progress.shaders_done:,} of {step.progress.shaders:,} shaders"
    if step.summary is None:
        return "Comparing" if awaits_comparing(step) else "Measuring"
    if step.before:
        return step.summary.verdict
    if step.incomparable:
        return "Not compared: the compiler or the settings changed since the commit before."
    not_compiled = f", and {step.summary.not_compiled:,} did not" if step.summary.not_compiled else ""
    return f"Baseline: {count_of(step.summary.compiled, 'program')} compiled{not_compiled}."
