"""Keeps every core's child busy, from threads."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, lookahead: int
) -> Generator[Result, None, None]:
    """Maps as `Executor.map` does, but does not wait for its threads when abandoned.

    Each thread may run `lookahead` items ahead of a slow one, which bounds the results held in memory.
    """
    executor = ThreadPoolExecutor(threads, thread_name_prefix="toolchain")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            while pending and (pending[0].done() or len(pending) >= threads * lookahead):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
