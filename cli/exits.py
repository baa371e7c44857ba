"""The exit statuses that are no error's own, and the signals that end a command."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

FOUND_FAULT = 1  # A rule fired, or a shader did not compile.
INTERRUPTED = 130
PIPE_CLOSED = 141


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Lets a service manager or a CI runner stop a command as cleanly as Ctrl-C does."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
