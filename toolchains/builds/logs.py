"""Keeps the builds' logs, and reports how far a running build has got."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..scripts.shell import tail
from .recipe import Build

_MAX_LOGS = 500
_SECONDS_BETWEEN_REPORTS = 10
# Ninja's `[12/345]`, and the `[ 12%]` of CMake's Makefiles.
_PROGRESS = re.compile(r"^\[ *(\d{1,9}(?:/\d{1,9}|%))\]", re.MULTILINE)
_log = logging.getLogger(__name__)


@contextmanager
def watching_log(log: Path, build: Build) -> Iterator[None]:
    """Starts an empty log, and logs its path, and then the progress that it shows, until the block ends."""
    log.parent.mkdir(exist_ok=True)
    with suppress(OSError):
        for old in sorted(log.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_MAX_LOGS]:
            old.unlink()
    log.write_text("")
    name = build.commit[:10] + (f"+{build.patch[:10]}" if build.patch else "")
    _log.info("Building %s. The log is %s", name, log)
    ended = threading.Event()

    def report() -> None:
        shown = None
        while not ended.wait(_SECONDS_BETWEEN_REPORTS):
            if (found := _PROGRESS.findall(tail(log))) and found[-1] != shown:
                shown = found[-1]
                _log.info("Building %s: %s", name, re.sub(r"/(\d+)", r" of \1 steps", shown))

    (thread := threading.Thread(target=report, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
