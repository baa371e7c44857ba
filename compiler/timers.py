"""Adds up the CPU time of each pass, for `compare --compile-time`."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_seconds: ContextVar[defaultdict[str, float] | None] = ContextVar("seconds", default=None)
_innermost: ContextVar[str | None] = ContextVar("innermost", default=None)


@contextmanager
def timing_passes(wanted: bool) -> Iterator[dict[str, float]]:
    """Yields a dict that the block fills with the seconds of each pass, if they are wanted."""
    seconds: defaultdict[str, float] = defaultdict(float)
    token = _seconds.set(seconds if wanted else None)
    try:
        yield seconds
    finally:
        _seconds.reset(token)


def is_timing() -> bool:
    return _seconds.get() is not None


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Counts a block or a function under this name. What is timed within it counts only under its own."""
    if (seconds := _seconds.get()) is None:
        yield
        return
    outer, token, start = _innermost.get(), _innermost.set(name), time.process_time()
    try:
        yield
    finally:
        elapsed = time.process_time() - start
        _innermost.reset(token)
        seconds[name] += elapsed
        if outer:
            seconds[outer] -= elapsed
