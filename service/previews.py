"""Reports on a comparison while it is being measured, with the likeliest shaders first."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from ..reports.partial import partial_summary
from ..support.errors import UserError
from ..tracker.comparisons import compare_runs, last_affected
from ..tracker.queue.likely import FIRST_SHADERS, put_first
from ..tracker.queue.status import batch_progress
from ..tracker.storage.schema import Run
from .projects import Project

_MIN_SHADERS = 4 * FIRST_SHADERS
_POLL_SECONDS = 0.15
_PAUSE_PER_COST = 20  # So that previews take at most a twentieth of one core.


@contextmanager
def previewing(project: Project, pairs: Sequence[tuple[Run, Run]]) -> Iterator[None]:
    """Gives the listener partial results until the block ends, if there is much to measure."""
    pending = {run.batch_id for pair in pairs for run in pair}
    batches = {id_ for id_, each in batch_progress(project).items() if id_ in pending and each.shaders >= _MIN_SHADERS}
    if not batches:
        yield
        return
    if len(batches) == 1 or not project.settings.build:  # Or else the builds would take turns.
        put_first(project, batches, _likely_shaders(project))
    stopping = threading.Event()
    (thread := threading.Thread(target=_preview, args=(project, pairs, batches, stopping), name="preview")).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _likely_shaders(project: Project) -> set[str]:
    """Returns those that changed in the last comparison, since the next edit tends to be to the same pass."""
    with suppress(UserError):
        return set(last_affected(project))
    return set()


def _preview(project: Project, pairs: Sequence[tuple[Run, Run]], batches: set[int], stopping: threading.Event) -> None:
    """Reports after the first few shaders, and then whenever there are four times as many."""
    due, pause = FIRST_SHADERS // 3, _POLL_SECONDS
    while not stopping.wait(pause):
        started = time.thread_time()
        with suppress(UserError):  # Whoever waits for the runs reports it.
            left = [each for id_, each in batch_progress(project).items() if id_ in batches]
            if not left:
                return
            done, total = min((each.shaders_done, each.shaders) for each in left)
            if due <= done < total:
                due = 4 * done
                for before, after in pairs:
                    if summary := partial_summary(compare_runs(project, before, after), total):
                        project.listener.note(summary)
        pause = max(_POLL_SECONDS, _PAUSE_PER_COST * (time.thread_time() - started))
