"""Executes jobs. The local pool and the Celery workers both do it through `Executor.execute_next`."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Self

from ..support.errors import InputError, UnreachableError, UserError
from ..toolchains import BuildError, CompilerChangedError, MissingProgramError
from ..tracker.checks import check_steps
from ..tracker.experiments import experiment_steps
from ..tracker.explanations import trace_steps
from ..tracker.first_passes import first_passes_steps
from ..tracker.project import Tracker
from ..tracker.queue import jobs, tasks
from ..tracker.queue.batches import abandon_batch, drop_batch
from ..tracker.queue.jobs import Claim, Scope
from ..tracker.queue.paired import basis_of
from ..tracker.reviews.reporting import review_steps
from ..tracker.storage.database import Database
from ..tracker.storage.schema import BatchKind, RunState, Task, TaskKind
from .paired import PairedJob, PairedSession
from .session import CompilerSession, UnsuitableError

_STEPS = {
    TaskKind.CHECK: check_steps,
    TaskKind.TRACE: trace_steps,
    TaskKind.FIRST_PASSES: first_passes_steps,
    TaskKind.EXPERIMENT: experiment_steps,
    TaskKind.REVIEW: review_steps,
}
_HEARTBEAT_SECONDS = 3.0
_SECONDS_BEFORE_RECONSIDERING = 60  # A missing compiler may have been installed since.
_log = logging.getLogger(__name__)


class Executor:
    """One for a process, shared by its threads. While it is open, it renews their leases and reconciles the queue.

    `announce` is called whenever there may be new jobs for other workers.
    """

    def __init__(self, database: Database, announce: Callable[[], None] = lambda: None) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.stopping = threading.Event()
        self.declined: dict[int, str] = {}  # The batches whose compiler this worker lacks, and why.
        self._database, self._announce = database, announce
        self._lock = threading.Lock()
        self._idle: list[CompilerSession] = []
        self._busy: dict[Claim, CompilerSession | PairedSession] = {}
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
        """Signs off. The caller has already waited for the threads that execute jobs."""
        self.stop()
        for thread in self._housekeepers:
            thread.join()
        for session in self._idle:
            session.close()
        with suppress(UnreachableError):
            jobs.sign_off(self._database, self.name)

    def stop(self) -> None:
        """Interrupts the compilers. Each thread then hands its job back, which does not count as a failure."""
        with self._lock:
            self.stopping.set()
            for session in self._busy.values():
                session.interrupt()

    def narrowed(self, scope: Scope) -> Scope:
        """Returns the scope without the batches that this worker has declined."""
        return replace(scope, declined=list(self.declined))

    def execute_next(self, scope: Scope | None = None) -> bool:
        """Claims the first job in the scope and executes it. Returns whether there was one."""
        scope = self.narrowed(scope or Scope())
        try:
            if self.stopping.is_set() or not (held := jobs.claim(self._database, self.name, scope)):
                return False
            self._execute(held)
            self._announce()
        except UnreachableError as error:
            _log.warning("%s", error)  # The lease will run out, and the job will be queued again.
            return False
        return True

    def _execute(self, held: Claim) -> None:
        with self._lock:
            session = self._busy[held] = self._session_for(held)
            if self.stopping.is_set():
                session.interrupt()
        try:
            stored = self._carry_out(session, held)
            _log.info("job %d %s", held.job_id, "done" if stored else "had passed to another worker")
        except Exception as error:
            session.close()
            self._hand_back(held, error)
        finally:
            with self._lock:
                kept = self._busy.pop(held, None)
                if isinstance(kept, CompilerSession):
                    self._idle.append(kept)
            if not isinstance(kept, CompilerSession):
                session.close()

    def _session_for(self, held: Claim) -> CompilerSession | PairedSession:
        if held.batch.kind == BatchKind.PAIRED:
            return PairedSession(self._database)
        return self._idle.pop() if self._idle else CompilerSession(self._database)

    def _carry_out(self, session: CompilerSession | PairedSession, held: Claim) -> bool:
        if isinstance(session, PairedSession):
            return self._run_paired(session, held)
        if held.batch.kind == BatchKind.STEP:
            return self._take_step(held)
        is_second_try = held.batch.kind == BatchKind.MEASURE and held.order.part is not None
        output = session.compile(held.order, held.shard, afresh=is_second_try)
        session.report_system_files(held.batch.project_id)
        return jobs.complete(self._database, held, output)

    def _take_step(self, held: Claim) -> bool:
        tracker, task = self._task_of(held)
        step = tasks.next_step(task, _STEPS[task.kind](tracker, task))
        return tasks.store_step(self._database, task, held.job_id, held.attempt, step)

    def _run_paired(self, session: PairedSession, held: Claim) -> bool:
        # These load the whole built-in compiler, which other jobs need not wait for.
        from .reducing import reduce_shader
        from .timing import time_compilers

        tracker, task = self._task_of(held)
        job = PairedJob(tracker, task, held, session)
        run = {TaskKind.REDUCTION: reduce_shader, TaskKind.TIMING: time_compilers}[task.kind]
        result = tasks.Result(basis_of(job.budget), run(job))
        return tasks.store_step(self._database, task, held.job_id, held.attempt, result)

    def _task_of(self, held: Claim) -> tuple[Tracker, Task]:
        with self._database.read() as session:
            task = session.get_one(Task, held.batch.task_id)
        return Tracker.on_worker(self._database, task.project_id, task.request["settings"]), task

    def _hand_back(self, held: Claim, error: Exception) -> None:
        _log.info("job %d: %s", held.job_id, error, exc_info=not isinstance(error, UserError))
        if self.stopping.is_set():
            jobs.release(self._database, held)
        elif isinstance(error, UnsuitableError | CompilerChangedError | MissingProgramError):
            self.declined[held.batch.id] = str(error)
            jobs.decline(self._database, held, str(error))
        elif isinstance(error, BuildError):
            drop_batch(self._database, held.batch.id, str(error), RunState.BROKEN)
        elif isinstance(error, InputError) and held.batch.kind in (BatchKind.STEP, BatchKind.PAIRED):
            abandon_batch(self._database, held.batch.id, str(error), RunState.BROKEN)
        else:
            jobs.fail(self._database, held, str(error) if isinstance(error, UserError) else repr(error))

    def _repeat(self, chore: Callable[[list[Claim]], None]) -> None:
        while not self.stopping.wait(_HEARTBEAT_SECONDS):
            with self._lock:
                held = list(self._busy)
            try:
                chore(held)
            except Exception as error:  # If the thread ended, the leases of jobs in good health would run out.
                _log.warning("%s", error)

    def _beat(self, held: list[Claim]) -> None:
        jobs.heartbeat(self._database, self.name, held)
        self._interrupt(jobs.unwanted(self._database, held) if held else ())
        if time.monotonic() - self._reconsidered_at > _SECONDS_BEFORE_RECONSIDERING:
            self._reconsidered_at, self.declined = time.monotonic(), {}

    def _interrupt(self, job_ids: Collection[int]) -> None:
        """Stops the compilers of these jobs. Their sessions are of no more use."""
        with self._lock:
            for held in [held for held in self._busy if held.job_id in job_ids]:
                self._busy.pop(held).interrupt()

    def _reconcile(self, held: list[Claim]) -> None:
        jobs.reconcile(self._database, held)
        self._announce()
