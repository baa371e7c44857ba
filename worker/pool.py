"""The local pool: a thread for each core, which feeds a compiler process from the job table."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..tracker.queue.jobs import Scope
from .executor import Executor

_IDLE_SECONDS = 0.5


@contextmanager
def local_pool(executor: Executor, size: int, scope: Callable[[], Scope | None]) -> Iterator[Callable[[], None]]:
    """Executes jobs until the block ends, and then hands back those in hand. It yields a function that wakes it.

    `scope` is asked before each claim, and may return None to leave the pool idle.
    """
    news = threading.Condition()

    def wake() -> None:
        with news:
            news.notify_all()

    def work() -> None:
        while not executor.stopping.is_set():
            if (wanted := scope()) and executor.execute_next(wanted):
                wake()  # A finished job may have queued others.
            else:
                with news:
                    news.wait(0 if executor.stopping.is_set() else _IDLE_SECONDS)

    threads = [threading.Thread(target=work, daemon=True) for _ in range(size)]
    try:
        for thread in threads:
            thread.start()
        yield wake
    finally:
        executor.stop()
        wake()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()
