"""Draws the workers, the pending work with its time left, and the runs that did not finish well.

URL: /queue?page=2&jobs_page=2&failures_page=2
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from dash import html
from dash.development.base_component import Component

from ...reports.wording import count_of, some_of
from ...service.projects import Project
from ...service.queue import batch_progress, live_workers, pending_runs
from ...service.runs import cancel_runs, latest_runs, retry_runs
from ...service.tasks import Status, Unit, list_unfinished, waiting_units
from ...service.values import BatchProgress, Run, RunState, side_name
from .. import urls
from ..components.formatting import without_commands
from ..components.layout import Cell, badge, card, command_hint, log, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, page_window, pager, part_of, table
from ..framework.actions import Action, Done, Fields, form
from ..framework.sections import Content, Page
from . import tasks

_RUNS_SEARCHED = 500
_TASK_WORK = {"verify": "Verifying changed programs", "trace": "Tracing passes"}


class Pace:
    """Times each batch from when it is first seen to be running. A wait in the queue says nothing of its speed."""

    def __init__(self) -> None:
        self._first_seen: dict[int, tuple[float, int]] = {}

    def seconds_left(self, batches: Mapping[int, BatchProgress], moment: float) -> dict[int, float]:
        """Estimates the time left for each running batch that has advanced since it was first seen."""
        running = {id_: batch for id_, batch in batches.items() if batch.jobs_running}
        known = self._first_seen
        self._first_seen = known = {id_: known.get(id_, (moment, batch.shaders_done)) for id_, batch in running.items()}
        return {
            id_: (running[id_].shaders - running[id_].shaders_done) * (moment - since) / advance
            for id_, (since, done) in known.items()
            if (advance := running[id_].shaders_done - done) > 0
        }


_PACE = Pace()


def draw_work(project: Project, query: urls.Query) -> Content:
    batches, workers = batch_progress(project), live_workers(project.database)
    runs: dict[int | None, list[Run]] = defaultdict(list)
    for run in pending_runs(project):
        runs[run.batch_id].append(run)
    seconds = _PACE.seconds_left(batches, time.monotonic())
    listed = sorted((id_ for id_ in batches if batches[id_].shaders), key=lambda id_: not batches[id_].jobs_running)

    components = [toolbar("Queue")]
    if batches and not workers:
        hint = command_hint("Start a worker with", "shaderdelta worker")
        components.append(notice(html.B("Nothing is executing these jobs."), hint, tone="bad"))
    if units := list_unfinished(project, *page_window(query)):
        listing = table(("Name", "Progress", ""), (_unit(*each) for each in units[:ROWS_PER_PAGE]), "words units")
        rest = pager(urls.QUEUE, query, len(units) > ROWS_PER_PAGE)
        components.append(card("Requested work", listing, rest, about="those that have not finished"))
    if listed:
        part = part_of(len(listed), urls.QUEUE, query, "jobs")
        waiting = waiting_units(project, {id_: batches[id_] for id_ in listed[part.rows]})
        rows = [_batch(runs[id_], batches[id_], seconds.get(id_), units) for id_, units in waiting.items()]
        listing = table(("Work", "Progress", "Time left", ""), rows, "words batches")
        left = sum(batch.shaders - batch.shaders_done for batch in batches.values())
        components.append(card("Jobs", listing, part.pager, about=f"{count_of(left, 'shader')} to go"))
    elif not batches:
        components.append(
            notice("The queue is empty.", command_hint("Measure commits with", "shaderdelta run HEAD~10..HEAD"))
        )
    if workers:
        names = [(worker.name, f"{worker.jobs_done:,}") for worker in workers]
        components.append(card("Workers", table(("Name", "Jobs done"), names), about=str(len(workers)), kind="narrow"))
    return components


def _unit(unit: Unit, status: Status) -> list[Cell]:
    progress = [html.Progress(value=str(status.percent), max=100), html.Small(f" {status.percent}%")]
    why = log(without_commands(status.error)) if status.error and status.state != RunState.CANCELLED else None
    button = html.Div(tasks.unit_button(unit, status), className="buttons")
    return [[tasks.unit_link(unit), tasks.state_badge(status), why], progress, button]


def _batch(runs: Sequence[Run], batch: BatchProgress, seconds: float | None, units: Sequence[Unit]) -> list[Cell]:
    counts = f" {batch.shaders_done:,} of {batch.shaders:,} shaders, {count_of(batch.jobs_running, 'job')} running"
    progress = [html.Progress(value=str(batch.shaders_done), max=batch.shaders), html.Small(counts)]
    words = "Finding where decisions flip" if batch.finds_flips else _TASK_WORK.get(batch.kind)
    work: list[Component] = _describe(runs) if runs else [html.Span(words or "Measuring failures again")]
    work += [
        html.Div([f"For the {tasks.kind_of(unit)} ", tasks.unit_link(unit)], className="details") for unit in units
    ]
    return [
        [*work, log(f"A job was handed back: {batch.error}") if batch.error else None],
        progress,
        _time_left(batch, seconds),
        html.Div(_button("cancel", runs) if runs else None, className="buttons"),
    ]


def _time_left(batch: BatchProgress, seconds: float | None) -> str:
    if seconds is None:
        return "not known yet" if batch.jobs_running else "waiting"
    return "under a minute" if seconds < 60 else f"about {seconds / 60:,.0f} min"


def _describe(runs: Sequence[Run]) -> list[Component]:
    names, targets = (list(dict.fromkeys(each)) for each in (map(side_name, runs), (run.target for run in runs)))
    subject = html.A(runs[0].subject or "(no subject)", href=urls.comparison(None, runs[0]), className="subject")
    return [subject, html.Div(f"{some_of(names, shown=2)} on {', '.join(targets)}", className="details")]


def _button(action: str, runs: Iterable[Run]) -> Component:
    return form(action, html.Button(action.title()), runs=" ".join(str(run.id) for run in runs))


def draw_failures(project: Project, query: urls.Query) -> Content:
    alike: dict[tuple[int, str, str], list[Run]] = defaultdict(list)
    for run in latest_runs(project, _RUNS_SEARCHED):
        if run.error:
            alike[run.commit_id, run.state, run.error].append(run)
        elif run.timeouts and run.state == RunState.DONE:
            alike[run.commit_id, "timeouts", f"{count_of(run.timeouts, 'program')} ran out of time"].append(run)
    part = part_of(len(alike), urls.QUEUE, query, "failures")
    rows = [
        (
            _describe(runs),
            badge(state, "quiet" if state == RunState.CANCELLED else "hurt"),
            log(error),
            html.Div(_button("retry", runs), className="buttons"),
        )
        for (_, state, error), runs in list(alike.items())[part.rows]
    ]
    listing = table(("Runs", "State", "Log", ""), rows, "words failures")
    about, everything = f"among the latest {_RUNS_SEARCHED} runs", html.A("All runs", href=urls.link(urls.RUNS))
    return card("Not finished", listing, part.pager, about=about, tools=everything) if rows else None


def _cancel(project: Project, fields: Fields) -> Done:
    return Done(f"Cancelled {count_of(len(cancel_runs(project, fields.ids('runs'))), 'run')}.")


def _retry(project: Project, fields: Fields) -> Done:
    if not (runs := retry_runs(project, fields.ids("runs"))):
        return Done("Measuring that again would change nothing. Mend the commit, and measure the new one.")
    return Done(f"Queued {count_of(len(runs), 'run')} again.")


PAGE = Page(
    urls.QUEUE,
    urls.QUEUE,
    {"work": draw_work, "unfinished": draw_failures},
    actions={"cancel": Action(_cancel), "retry": Action(_retry), **tasks.ACTIONS},
    ticks=True,
)
