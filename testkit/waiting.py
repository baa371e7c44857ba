"""Helpers for tests that start servers and other processes."""

import socket
import time


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, *, ignoring=(), seconds=120):
    """The first true value of `condition()`. The limit is only there to end a test that has already failed."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except ignoring:
            pass
        time.sleep(0.05)
    raise TimeoutError(f"{condition} did not come true in {seconds} seconds")
