"""Executes jobs. The local pool and the Celery workers both do it through `Executor.execute_next`."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Collection, Container, Sequence
from contextlib import suppress
from typing import Self

from ..support.errors import UnreachableError, UserError
from ..toolchains import BuildError
from ..tracker.queue import jobs
from ..tracker.queue.batches import abandon_batch
from ..tracker.queue.jobs import Claim
from ..tracker.storage.database import Database
from ..tracker.storage.schema import RunState
from .bench import Bench, UnsuitableError

Announce = Callable[[Sequence[int]], None]

_HEARTBEAT_SECONDS = 3.0
_SECONDS_BEFORE_RECONSIDERING = 60  # A missing compiler may have been installed since.
_log = logging.getLogger(__name__)


class Executor:
    """One for a process, shared by its threads. While it is open, it renews their leases and reconciles the queue."""

    def __init__(self, database: Database, announce: Announce | None = None) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.stopping = threading.Event()
        self._declined: dict[int, str] = {}  # The batches whose compiler this worker lacks, and why.
        self._database = database
        self._announce = announce
        self._lock = threading.Lock()
        self._news = threading.Condition(self._lock)
        self._benches: dict[int, Bench] = {}
        self._held: dict[int, Claim] = {}
        # Reconciling may store a large run, which takes longer than a lease lasts. So each has a thread.
        chores = (self._beat, self._reconcile)
        self._housekeepers = [threading.Thread(target=self._repeat, args=[chore], daemon=True) for chore in chores]
        self._reconsidered_at = time.monotonic()

    def __enter__(self) -> Self:
        jobs.heartbeat(self._database, self.name, [])
        for thread in self._housekeepers:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        """The caller has already waited for the threads that execute jobs."""
        self.stop()
        for thread in self._housekeepers:
            thread.join()
        for bench in self._benches.values():
            bench.clear()
        with suppress(UnreachableError):
            jobs.sign_off(self._database, self.name)

    def stop(self) -> None:
        """Interrupts the compilers. Each thread then hands its job back, which does not count as a failure."""
        with self._lock:
            self.stopping.set()
            self._news.notify_all()
            for bench in self._benches.values():
                bench.interrupt()

    def rest(self, seconds: float) -> None:
        """Waits that long, or until `wake` or `stop`."""
        with self._lock:
            if not self.stopping.is_set():
                self._news.wait(seconds)

    def wake(self) -> None:
        with self._lock:
            self._news.notify_all()

    def give_up_declined(self, batch_ids: Container[int | None]) -> None:
        """Fails those of these batches that it declined. For a local pool, where nobody else is coming for them."""
        for batch_id, reason in self._declined.copy().items():
            if batch_id in batch_ids:
                abandon_batch(self._database, batch_id, f"this machine declined it: {reason}")

    def execute_next(self, *, batch_ids: Collection[int] | None = None) -> bool:
        """Claims a job and executes it. Returns whether there was one."""
        with self._lock:
            if self.stopping.is_set():
                return False
            bench = self._benches.setdefault(threading.get_ident(), Bench(self._database))
            declined = list(self._declined)
        try:
            held = jobs.claim(self._database, self.name, batch_ids=batch_ids, declined=declined)
            if held:
                self._execute(bench, held)
        except UnreachableError as error:
            _log.warning("%s", error)  # The lease will run out, and the job will be queued again.
            return False
        return held is not None

    def _execute(self, bench: Bench, held: Claim) -> None:
        with self._lock:
            self._held[threading.get_ident()] = held
        try:
            stored = jobs.complete(self._database, held, *bench.measure(held.order, held.shard))
            _log.info("job %d %s", held.job_id, "done" if stored else "had passed to another worker")
        except UnreachableError:
            raise
        except Exception as error:
            bench.clear()
            self._hand_back(held, error)
        finally:
            with self._lock:
                del self._held[threading.get_ident()]
                was_dropped = self._benches.get(threading.get_ident()) is not bench
            if was_dropped:
                bench.clear()

    def _hand_back(self, held: Claim, error: Exception) -> None:
        if self.stopping.is_set():
            jobs.release(self._database, held)
        elif isinstance(error, BuildError):
            _log.info("job %d: %s", held.job_id, error)
            abandon_batch(self._database, held.batch_id, str(error), RunState.BROKEN)
        elif isinstance(error, UnsuitableError):
            _log.info("declined job %d: %s", held.job_id, error)
            with self._lock:
                self._declined[held.batch_id] = str(error)
            jobs.release(self._database, held, f"{self.name} declined it: {error}")
        else:
            expected = isinstance(error, UserError)
            _log.info("job %d failed: %s", held.job_id, error, exc_info=not expected)
            jobs.fail(self._database, held, str(error) if expected else repr(error))

    def _drop(self, job_ids: Collection[int]) -> None:
        """Stops the compilers of these jobs. An interrupted bench is of no more use, so its thread gets a new one."""
        with self._lock:
            for thread, held in self._held.items():
                if held.job_id in job_ids and (bench := self._benches.pop(thread, None)):
                    bench.interrupt()

    def _repeat(self, chore: Callable[[list[Claim]], None]) -> None:
        while not self.stopping.wait(_HEARTBEAT_SECONDS):
            with self._lock:
                held = list(self._held.values())
            try:
                chore(held)
            except Exception as error:  # If the thread ended, the leases of jobs in good health would run out.
                _log.warning("%s", error)

    def _beat(self, held: list[Claim]) -> None:
        jobs.heartbeat(self._database, self.name, held)
        if held:
            self._drop(jobs.unwanted(self._database, held))
        if time.monotonic() - self._reconsidered_at > _SECONDS_BEFORE_RECONSIDERING:
            with self._lock:
                self._reconsidered_at = time.monotonic()
                self._declined.clear()

    def _reconcile(self, held: list[Claim]) -> None:
        overdue = jobs.reconcile(self._database, held)
        if self._announce:
            self._announce(overdue)
