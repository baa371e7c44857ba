"""Keeps every core's child busy, from threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# How far the other threads may run ahead of one slow item.
_LOOKAHEAD_PER_THREAD = 128


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Like `Executor.map`, but it holds a bounded number of results and doesn't wait for its threads when abandoned."""
    executor = ThreadPoolExecutor(threads, thread_name_prefix="toolchain")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= threads * _LOOKAHEAD_PER_THREAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
