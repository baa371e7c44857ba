"""Gets queued runs measured: by Celery workers where there is a broker, and otherwise by a local pool."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from ..support.errors import UnreachableError
from ..tracker.project import Tracker
from ..tracker.queue import jobs
from ..tracker.queue.status import BatchProgress, batch_progress, live_workers
from ..tracker.runs import get_runs
from ..tracker.storage.schema import Run
from .pool import local_pool

if TYPE_CHECKING:
    from .broker import Broker

BROKER_VARIABLE = "SHADERDELTA_BROKER_URL"

_POLL_SECONDS = 0.2
_RECONCILE_SECONDS = 3
_POLL_SECONDS_PER_JOB = 2e-5  # Counting a long queue takes time that workers could use.
_SECONDS_BEFORE_NO_WORKER_IS_NEWS = 5
_BATCHES_AT_ONCE = 100  # Every claim of the local pool names them.
# A woken worker goes on until the queue is empty, so more messages than workers' threads are of no use.
_MOST_MESSAGES = 256
_LONGEST_OUTAGE_SECONDS = 60


@dataclass(frozen=True)
class Progress:
    """Counts compiles: one shader, under one configuration, for one target."""

    done: int
    total: int
    problems: Sequence[str]


def configured_broker() -> "Broker | None":
    if not (url := os.environ.get(BROKER_VARIABLE)):
        return None
    from .broker import Broker  # Celery is slow to import.

    return Broker(url)


def wake_workers(tracker: Tracker, runs: Iterable[Run], broker: "Broker") -> None:
    batch_ids = sorted({run.batch_id for run in runs if run.batch_id})[:_MOST_MESSAGES]
    broker.announce(jobs.queued_jobs(tracker.database, batch_ids, _MOST_MESSAGES))


def lack_of_workers(tracker: Tracker, waiting_since: float) -> str | None:
    """A warning, once a worker that is starting has had time to sign on."""
    if time.monotonic() - waiting_since > _SECONDS_BEFORE_NO_WORKER_IS_NEWS and not live_workers(tracker):
        return "no worker is running. Start one with `shaderdelta worker`."
    return None


def wait_for_runs(
    tracker: Tracker, runs: Collection[Run], broker: "Broker | None", cores: int, report: Callable[[Progress], None]
) -> dict[int, Run]:
    """Returns the runs by id, once none is pending. If it is interrupted, the jobs stay queued for the next call."""
    candidates = Counter(batch_id for batch_id, _ in {(run.batch_id, run.inputs) for run in runs} if batch_id)
    if candidates:
        _wait_for_batches(tracker, runs, candidates, broker, cores, report)
    return {run.id: run for run in get_runs(tracker, [run.id for run in runs])}


def _wait_for_batches(
    tracker: Tracker,
    runs: Collection[Run],
    candidates: Counter[int],
    broker: "Broker | None",
    cores: int,
    report: Callable[[Progress], None],
) -> None:
    database = tracker.database
    started = reconciled = time.monotonic()
    total, unattended = 0, None
    with ExitStack() as stack:
        if broker:
            wake_workers(tracker, runs, broker)
        next_batches = sorted(candidates)[:_BATCHES_AT_ONCE]
        pool = None if broker else stack.enter_context(local_pool(database, cores, next_batches))

        while batches := _unfinished(tracker, candidates):
            problems = [f"a job was handed back: {batch.error}" for batch in batches.values() if batch.error]
            if pool:
                pool.give_up_declined(batches)
                next_batches[:] = islice(batches, _BATCHES_AT_ONCE)
            elif broker and time.monotonic() - reconciled > _RECONCILE_SECONDS:
                reconciled = time.monotonic()
                with suppress(UnreachableError):  # Workers announce overdue jobs too, and Redis may come back.
                    broker.announce(jobs.reconcile(database))
                    unattended = lack_of_workers(tracker, started)
            problems += filter(None, [unattended])

            total = total or sum(batch.shaders * candidates[id_] for id_, batch in batches.items())
            left = sum((batch.shaders - batch.shaders_done) * candidates[id_] for id_, batch in batches.items())
            report(Progress(total - left, total, problems))
            time.sleep(_POLL_SECONDS + sum(batch.jobs_queued for batch in batches.values()) * _POLL_SECONDS_PER_JOB)
    report(Progress(total, total, []))


def _unfinished(tracker: Tracker, batch_ids: Collection[int]) -> dict[int, BatchProgress]:
    """Waits out a restart of the database, as the workers do."""
    deadline = time.monotonic() + _LONGEST_OUTAGE_SECONDS
    while True:
        try:
            return {id_: batch for id_, batch in batch_progress(tracker).items() if id_ in batch_ids}
        except UnreachableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)
