"""Gets a project's jobs executed, by Celery workers or by a local pool, and follows up on the runs that finish."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..support.errors import UnreachableError, UserError
from ..toolchains import default_cache_dir
from ..tracker.checks import check_history, stalled_checks, unchecked_runs
from ..tracker.history.regression_search import update_regressions
from ..tracker.later_runs import awaited_work
from ..tracker.project import Tracker
from ..tracker.queue import jobs
from ..tracker.queue.batches import drop_batch
from ..tracker.queue.jobs import Scope
from ..tracker.queue.status import BatchProgress, batch_progress, live_workers, pending_task_ids, runs_marker
from ..tracker.queue.tasks import advance_tasks, get_tasks, restart_tasks
from ..tracker.runs import get_runs, why_unfinished
from ..tracker.storage.schema import BatchKind, Priority, Regression, Run, Task, TaskKind
from ..worker import configured_broker

if TYPE_CHECKING:
    from ..worker.executor import Executor

_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 0.05, 0.4  # The longer a wait has lasted, the less often it looks.
_POLL_SECONDS_PER_JOB = 2e-5  # Counting a long queue takes time that workers could use.
_TICK_SECONDS = 1
_MAX_UNSETTLED_SECONDS = 15
_RECONCILE_SECONDS = 3
_SECONDS_TO_SIGN_ON = 5  # For a worker that is starting.
_MAX_SCOPE = 100  # Every claim of the local pool names its batches and tasks.
_MAX_OUTAGE_SECONDS = 60
_SECONDS_BEFORE_RETRY = 900
_NO_WORKER = "no worker is running. Start one with `shaderdelta worker`."
_ACTIVITIES = {BatchKind.MEASURE: "Measuring", BatchKind.VERIFY: "Verifying", BatchKind.TRACE: "Tracing passes"}
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """Counts compiles: one shader, under one configuration, for one target. Neither count ever falls."""

    activity: str
    done: int
    total: int
    problems: Sequence[str]
    budgeted: tuple[str, int] | None = None  # The words and the percentage of work that a budget ends, and no count.


class Listener:
    """Hears what a use case has to say while it runs. This one ignores it all."""

    def note(self, text: str) -> None:
        pass

    def regressions_changed(self, changed: Sequence[Regression]) -> None:
        pass

    @contextmanager
    def waiting(self) -> Iterator[Callable[[Progress], None]]:
        """Surrounds a wait for jobs, and yields the function that gets its progress."""
        yield lambda progress: None


class Scheduler:
    """One for an open project. Without a broker, it executes jobs itself while somebody waits or while it serves."""

    def __init__(self, tracker: Tracker, cores: int, listener: Listener) -> None:
        self.broker = configured_broker()
        self._tracker, self._cores, self._listener = tracker, cores, listener
        self._executor: Executor | None = None
        self._wake: Callable[[], None] = lambda: None
        self._scope: Scope | None = None  # What a waiting command needs. Without one, it is all of the project.
        self._reconciled_at = self._attended_at = time.monotonic()

    def submit(self) -> None:
        """Tells the workers of what has just been queued. It does not wait."""
        advance_tasks(self._tracker.database)
        self._wake()
        if self.broker:
            self.broker.announce(self._tracker.database)

    def wait(self, runs: Collection[Run] = (), tasks: Collection[Task] = (), *, recheck: bool = False) -> list[Run]:
        """Returns the runs once they and the tasks have ended, and the history has been brought up to date with them.

        With `recheck`, each run is checked against its baseline even if it is not new. If the wait is interrupted, the
        jobs stay queued for the next call.
        """
        tracker, wanted = self._tracker, [run.id for run in runs]
        known = {run.id: run for run in (*runs, *(run for task in tasks for run in task.runs))}
        is_news = recheck or any(run.batch_id and run.is_history for run in known.values())
        with ExitStack() as stack:
            waiter = _Waiter(self, stack)
            waiter.wait(known.values(), tasks)
            while unchecked := [run for run in get_runs(tracker, known) if _is_due(run, recheck)]:
                checks = check_history(tracker, unchecked, Priority.REQUESTED)
                known |= {run.id: run for task in checks for run in task.runs}
                waiter.wait((), checks)
                is_news, recheck = True, False
        for task in get_tasks(tracker, waiter.task_ids):
            if task.kind == TaskKind.CHECK and task.error and not why_unfinished(task.runs):
                self._listener.note(f"warning: the changes could not all be checked: {task.error}")
        if is_news:
            self._listener.regressions_changed(update_regressions(tracker))
        return get_runs(tracker, wanted)

    @contextmanager
    def executing(self) -> Iterator[None]:
        """Executes jobs in a local pool until the block ends, unless there is a broker or a pool already."""
        if self.broker or self._executor:
            yield
            return
        # A command that has nothing to execute is spared these slow imports.
        from ..worker.executor import Executor
        from ..worker.pool import local_pool

        whole = Scope(project_id=self._tracker.project_id)
        with (
            Executor(self._tracker.database) as self._executor,
            local_pool(self._executor, self._cores, lambda: self._scope or whole) as self._wake,
        ):
            try:
                yield
            finally:
                self._executor = self._scope = None

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Carries on all the project's work in the background until the block ends, whoever queued it and when."""
        stopping = threading.Event()

        def serve() -> None:
            followed, seen, followed_at = None, None, -math.inf
            while not stopping.wait(_TICK_SECONDS if seen else 0):
                try:
                    self.supervise()
                    # A batch stores its runs one by one, and they are best checked together.
                    is_settled = seen == (seen := runs_marker(self._tracker))
                    if seen != followed and (is_settled or time.monotonic() - followed_at > _MAX_UNSETTLED_SECONDS):
                        self.follow_up()
                        followed = seen
                    followed_at = time.monotonic() if seen == followed else followed_at
                except UserError as error:
                    seen = "unknown"
                    _log.warning("%s", error)

        with self.executing():
            (thread := threading.Thread(target=serve, name="scheduler", daemon=True)).start()
            try:
                yield
            finally:
                stopping.set()
                thread.join()

    def follow_up(self, tips: Mapping[str, str] | None = None, *, at_once: bool = False) -> None:
        """Starts the checks of all runs that have finished, and updates the regressions.

        Checks that did not finish well are started again after a while, or `at_once`.
        """
        check_history(self._tracker, unchecked_runs(self._tracker), Priority.TIP)
        restart_tasks(self._tracker, stalled_checks(self._tracker, 0 if at_once else _SECONDS_BEFORE_RETRY))
        with suppress(UnreachableError):  # They are stored, and `supervise` announces them again.
            self.submit()
        self._listener.regressions_changed(update_regressions(self._tracker, tips))

    def supervise(self, own_batches: Container[int | None] = ()) -> list[str]:
        """Keeps the queue moving, and returns what stands in its way. Whoever waits or serves calls it often."""
        database, moment = self._tracker.database, time.monotonic()
        if executor := self._executor:  # It reconciles by itself.
            for batch_id, reason in executor.declined.copy().items():
                if batch_id in own_batches or len(live_workers(database)) == 1:  # Nobody else is coming for it.
                    drop_batch(database, batch_id, reason)
                    executor.declined.pop(batch_id, None)
                    advance_tasks(database)
        elif self.broker and moment - self._reconciled_at > _RECONCILE_SECONDS:
            self._reconciled_at = moment
            try:
                jobs.reconcile(database)
                self.broker.announce(database)
                if live_workers(database) or not jobs.any_queued(database, Scope()):
                    self._attended_at = moment
            except UnreachableError as error:
                return [str(error)]
            return [_NO_WORKER] if moment - self._attended_at > _SECONDS_TO_SIGN_ON else []
        return []


def _is_due(run: Run, recheck: bool) -> bool:
    return not run.batch_id and (recheck or run.needs_check)


def _count_by_batch(work: Iterable[tuple[int | None, str | None]]) -> Counter[int]:
    """Takes each run's batch and inputs, and counts the configurations and targets in each batch."""
    return Counter(batch_id for batch_id, _ in set(work) if batch_id)


class _Waiter:
    """One wait, which may take in more work as it goes. The pool and the display start only once they are needed."""

    def __init__(self, scheduler: Scheduler, stack: ExitStack) -> None:
        self._scheduler, self._tracker, self._stack = scheduler, scheduler._tracker, stack
        self._report: Callable[[Progress], None] | None = None
        self._owns_pool = scheduler._executor is None
        self.task_ids: set[int] = set()  # All that it has waited for.
        self._sizes: dict[int, int] = {}  # The compiles of each batch that has been seen.
        self._activity = _ACTIVITIES[BatchKind.MEASURE]

    def wait(self, runs: Collection[Run], tasks: Collection[Task]) -> None:
        scheduler = self._scheduler
        candidates = _count_by_batch((run.batch_id, run.inputs) for run in runs)
        self.task_ids |= {task.id for task in tasks}
        is_first, started = True, time.monotonic()
        while any(unfinished := self._unfinished(candidates, {task.id for task in tasks})):
            task_ids, batches = unfinished
            if self._owns_pool:
                scheduler._scope = Scope(batch_ids=sorted(batches)[:_MAX_SCOPE], task_ids=task_ids[:_MAX_SCOPE])
            if is_first:
                self._start()
                scheduler.submit()
            is_first = False
            self._show(batches, candidates, scheduler.supervise(batches))
            pause = min(_MIN_POLL_SECONDS + (time.monotonic() - started) / 30, _MAX_POLL_SECONDS)
            time.sleep(pause + sum(batch.jobs_queued for batch in batches.values()) * _POLL_SECONDS_PER_JOB)
        self._show({}, candidates, [])

    def _start(self) -> None:
        scheduler = self._scheduler
        if self._report is None:
            if self._tracker.settings.build and not self._tracker.build_dir:
                builds = "each worker's cache folder" if scheduler.broker else default_cache_dir() / "builds"
                scheduler._listener.note(f"Each commit is built first. The builds and their logs are in {builds}.")
            self._report = self._stack.enter_context(scheduler._listener.waiting())
            self._stack.enter_context(scheduler.executing())

    def _unfinished(self, batch_ids: Counter[int], task_ids: set[int]) -> tuple[list[int], dict[int, BatchProgress]]:
        """Returns those of the tasks and batches that are left. It waits out a restart of the database.

        The batches of any runs that the tasks have added since are added to `batch_ids`.
        """
        deadline = time.monotonic() + _MAX_OUTAGE_SECONDS
        while True:
            try:
                batch_ids |= _count_by_batch(awaited_work(self._tracker, task_ids))
                pending, batches = task_ids & pending_task_ids(self._tracker), batch_progress(self._tracker).items()
                return sorted(pending), {
                    id_: each for id_, each in batches if id_ in batch_ids or each.task_id in pending
                }
            except UnreachableError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)

    def _show(self, batches: Mapping[int, BatchProgress], candidates: Counter[int], problems: list[str]) -> None:
        self._sizes |= {id_: batch.shaders * (candidates[id_] or 1) for id_, batch in batches.items()}
        left = sum((batch.shaders - batch.shaders_done) * (candidates[id_] or 1) for id_, batch in batches.items())
        kinds = {batch.kind for batch in batches.values()}
        self._activity = next((words for kind, words in _ACTIVITIES.items() if kind in kinds), self._activity)
        if any(batch.finds_flips for batch in batches.values()):
            self._activity = "Finding where decisions flip"
        problems += [f"a job was handed back: {batch.error}" for batch in batches.values() if batch.error]
        if self._report:
            total = sum(self._sizes.values())
            self._report(Progress(self._activity, total - left, total, problems, self._budgeted(batches)))

    def _budgeted(self, batches: Mapping[int, BatchProgress]) -> tuple[str, int] | None:
        ids = [batch.task_id or 0 for batch in batches.values() if batch.kind == BatchKind.PAIRED]
        tasks = get_tasks(self._tracker, ids) if ids else []
        for task in tasks:
            found = f"{task.progress}. {task.percent}% of the budget is used." if task.progress else "starting"
            return f"{str(task).capitalize()}: {found}", task.percent
        return None
