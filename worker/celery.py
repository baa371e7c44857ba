"""The Celery worker: `celery -A shaderdelta.worker worker` finds `app` here, and `shaderdelta worker` starts it too."""

import logging
import os
import socket
import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from functools import partial

from celery import signals
from kombu import Queue

from ..support.errors import InputError, UnreachableError, UserError
from ..toolchains import toolchain_names
from ..toolchains.interface import usable_cores
from ..tracker.project import open_database
from ..tracker.queue.jobs import Scope, any_queued
from . import BROKER_VARIABLE, configured_broker
from .broker import TASK, Broker, queue_of
from .executor import Executor
from .pool import local_pool

# Celery's consumer can fall silent for good when Redis dies under it, and a worker that lacks a compiler uses up the
# messages meant for others. So a worker that has had no message for this long takes jobs straight from the table.
_SECONDS_OF_SILENCE = 3
_log = logging.getLogger(__name__)


class _Process:
    """What the tasks of one worker process share."""

    def __init__(self, broker: Broker) -> None:
        self.resources = ExitStack()
        database = self._database = self.resources.enter_context(closing(open_database()))
        self.executor = self.resources.enter_context(Executor(database, partial(broker.announce, database)))
        self._lock = threading.Lock()
        self._running, self._heard_at, self._saw_jobs = 0, time.monotonic(), False

    def execute(self, job_id: int) -> bool:
        self._count(1)
        try:
            return self.executor.execute_next(Scope(job_id=job_id))
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._lock:
            self._running, self._heard_at, self._saw_jobs = self._running + change, time.monotonic(), False

    def scope_if_silent(self) -> Scope | None:
        """Returns the jobs to take from the table, once one has waited there through a whole silence."""
        if self._running or time.monotonic() - self._heard_at < _SECONDS_OF_SILENCE:
            return None
        scope = Scope(toolchains=[name for name in toolchain_names() if queue_of(name) in app.amqp.queues.consume_from])
        with suppress(UnreachableError):
            had_waited, self._saw_jobs = self._saw_jobs, any_queued(self._database, self.executor.narrowed(scope))
            if had_waited and self._saw_jobs:
                return scope
        self._heard_at = time.monotonic()
        return None


if (_broker := configured_broker()) is None:
    raise InputError(f"a Celery worker needs {BROKER_VARIABLE}, such as redis://host:6379/0")
app: Broker = _broker
app.conf.task_queues = [Queue(queue_of(name), routing_key=queue_of(name)) for name in (None, *toolchain_names())]
app.conf.worker_concurrency = usable_cores()
_process: _Process


@app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
def execute_job(job_id: int, kind: str) -> str:
    """Executes one job, unless another worker has. `kind` is there for those who watch, as in Flower."""
    return "executed" if _process.execute(job_id) else "skipped"


@signals.worker_init.connect  # type: ignore[untyped-decorator]
def _start(**_: object) -> None:
    global _process
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("shaderdelta").setLevel(logging.INFO)
    try:
        _process = _Process(app)
    except UserError as error:  # Celery would log it and go on.
        _log.error("error: %s", error)
        raise SystemExit(error.exit_status) from error
    _process.resources.enter_context(local_pool(_process.executor, 1, _process.scope_if_silent))
    signals.worker_shutting_down.connect(lambda **_: _process.executor.stop(), weak=False)
    signals.worker_shutdown.connect(lambda **_: _process.resources.close(), weak=False)


def start_worker(concurrency: int, toolchains: Collection[str]) -> None:
    """Runs a worker until it is told to stop. Its node name has the process id, so that a host can run several."""
    queues = [queue_of(name) for name in (None, *toolchains)]
    node = f"shaderdelta.{os.getpid()}@{socket.gethostname()}"
    options = {"without_gossip": True, "without_mingle": True, "quiet": True}
    app.Worker(hostname=node, concurrency=concurrency, queues=queues, **options).start()
