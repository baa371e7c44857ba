"""Draws the workers, the pending work with its time left, and the runs that did not finish well.

URL: /queue
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from dash import html
from dash.development.base_component import Component

from ...reports.wording import count_of, some_of
from ...tracker.project import Tracker
from ...tracker.queue.cancelling import cancel_runs, pending_runs, retry_runs
from ...tracker.queue.status import BatchProgress, batch_progress, latest_runs, live_workers
from ...tracker.runs import get_runs, side_name
from ...tracker.storage.schema import Run, RunState
from .. import urls
from ..components.layout import Cell, badge, card, command_hint, footnote, log, notice, toolbar
from ..components.tables import ROWS_PER_PAGE, table
from ..framework.actions import Action, Done, Fields, form
from ..framework.sections import Content, Page
from ..launcher import Launcher

_RUNS_SEARCHED = 500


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


def draw_work(tracker: Tracker, _query: urls.Query) -> Content:
    batches, workers = batch_progress(tracker), live_workers(tracker)
    runs: dict[int | None, list[Run]] = defaultdict(list)
    for run in pending_runs(tracker):
        runs[run.batch_id].append(run)
    seconds = _PACE.seconds_left(batches, time.monotonic())
    listed = sorted(batches.keys() & runs.keys(), key=lambda id_: (not batches[id_].jobs_running, id_))

    components = [toolbar("Queue")]
    if listed and not workers:
        hint = command_hint("Start a worker with", "shaderdelta worker", ", or resume a batch here.")
        components.append(notice(html.B("Nothing is executing these jobs."), hint, tone="bad"))
    if listed:
        rows = [_batch(runs[id_], batches[id_], seconds.get(id_), not workers) for id_ in listed[:ROWS_PER_PAGE]]
        rest = footnote(f"{len(listed) - len(rows):,} more are waiting.") if len(listed) > len(rows) else None
        listing = table(("Runs", "Progress", "Time left", ""), rows, "words batches")
        left = sum(batch.shaders - batch.shaders_done for batch in batches.values())
        components.append(card("In hand", listing, rest, about=f"{count_of(left, 'shader')} to go"))
    else:
        components.append(
            notice("The queue is empty.", command_hint("Measure commits with", "shaderdelta run HEAD~10..HEAD"))
        )
    if workers:
        names = [(worker.name, f"{worker.jobs_done:,}") for worker in workers]
        components.append(card("Workers", table(("Name", "Jobs done"), names), about=str(len(workers)), kind="narrow"))
    return components


def _batch(runs: Sequence[Run], batch: BatchProgress, seconds: float | None, is_stalled: bool) -> list[Cell]:
    counts = f" {batch.shaders_done:,} of {batch.shaders:,} shaders, {count_of(batch.jobs_running, 'job')} running"
    progress = [html.Progress(value=str(batch.shaders_done), max=batch.shaders), html.Small(counts)]
    buttons = [_button("resume", runs)] * is_stalled + [_button("cancel", runs)]
    return [
        [*_describe(runs), log(f"A job was handed back: {batch.error}") if batch.error else None],
        progress,
        _time_left(batch, seconds),
        html.Div(buttons, className="buttons"),
    ]


def _time_left(batch: BatchProgress, seconds: float | None) -> str:
    if seconds is None:
        return "not known yet" if batch.jobs_running else "waiting"
    return "under a minute" if seconds < 60 else f"about {seconds / 60:,.0f} min"


def _describe(runs: Sequence[Run]) -> list[Component]:
    names, targets = (list(dict.fromkeys(each)) for each in (map(side_name, runs), (run.target for run in runs)))
    subject = html.A(runs[0].commit.subject or "(no subject)", href=urls.comparison(None, runs[0]), className="subject")
    return [subject, html.Div(f"{some_of(names, shown=2)} on {', '.join(targets)}", className="details")]


def _button(action: str, runs: Iterable[Run]) -> Component:
    return form(action, html.Button(action.title()), runs=" ".join(str(run.id) for run in runs))


def draw_failures(tracker: Tracker, _query: urls.Query) -> Content:
    alike: dict[tuple[int, str, str], list[Run]] = defaultdict(list)
    for run in latest_runs(tracker, _RUNS_SEARCHED):
        if run.error:
            alike[run.commit_id, run.state, run.error].append(run)
        elif run.timeouts and run.state == RunState.DONE:
            alike[run.commit_id, "timeouts", f"{count_of(run.timeouts, 'program')} ran out of time"].append(run)
    rows = [
        (
            _describe(runs),
            badge(state, "quiet" if state == RunState.CANCELLED else "hurt"),
            log(error),
            html.Div(_button("retry", runs), className="buttons"),
        )
        for (_, state, error), runs in list(alike.items())[:ROWS_PER_PAGE]
    ]
    listing = table(("Runs", "State", "Log", ""), rows, "words failures")
    return card("Not finished", listing, about=f"among the latest {_RUNS_SEARCHED} runs") if rows else None


def _cancel(tracker: Tracker, _launcher: Launcher, fields: Fields) -> Done:
    return Done(f"Cancelled {count_of(len(cancel_runs(tracker, fields.ids('runs'))), 'run')}.")


def _retry(tracker: Tracker, launcher: Launcher, fields: Fields) -> Done:
    if not (runs := retry_runs(tracker, fields.ids("runs"))):
        return Done("Measuring that again would change nothing. Mend the commit, and measure the new one.")
    launcher.follow_runs(runs)
    return Done(f"Queued {count_of(len(runs), 'run')} again.")


def _resume(tracker: Tracker, launcher: Launcher, fields: Fields) -> Done:
    launcher.follow_runs(runs := get_runs(tracker, fields.ids("runs")))
    return Done(f"Resumed {count_of(len(runs), 'run')}.")


PAGE = Page(
    urls.QUEUE,
    urls.QUEUE,
    {"work": draw_work, "unfinished": draw_failures},
    actions={"cancel": Action(_cancel), "retry": Action(_retry), "resume": Action(_resume)},
    ticks=True,
)
