"""Withholds the names that a patched compiler chose, such as a pass's or a metric's, since they could spell a shader.

A name stays if it is known already: the compiler gave it before the patch, or the patch or our own compiler spells it.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import resources
from pathlib import Path

from sqlalchemy import select

from ...reports.stages import RASTER_AND_COMPUTE_STAGES
from ..project import Tracker
from ..queue.orders import order_of
from ..storage import blobs
from ..storage.schema import Blob, Run, RunState
from .audience import outsiders

_PLAIN_NAME = re.compile(r"main|SIMD\d\d?|W\d\d|\.?(L?BB|[Bb]|block_?)[\d_]{1,12}|[0-9a-f]{1,64}")
_SCHEDULER_MODES = ("top-down", "non-lifo", "lifo", "post", "none")  # Intel's.


def name_filter(
    tracker: Tracker, run: Run, names_in: Callable[[Run], Iterable[str]] = lambda _: ()
) -> Callable[[str], str]:
    """Returns the function that gives a name from this run, or an alias where the current audience may not see it.

    `names_in` lists the names of the same kind in the run without the patch.
    """
    if not outsiders() or not run.patch:
        return str
    base = _unpatched(tracker, run)
    orders = order_of(tracker, run), base and order_of(tracker, base)
    if orders[0] and orders[1] and orders[0].compiler == orders[1].compiler:  # The patch only sets knobs.
        return str
    known = {*RASTER_AND_COMPUTE_STAGES, *_SCHEDULER_MODES, *(metric.name for metric in tracker.metric_table)}
    known.update(names_in(base) if base else ())
    with tracker.database.read() as session:
        patch = blobs.get(session, Blob, [run.patch]).get(run.patch, b"").decode(errors="replace")

    @cache
    def visible(name: str) -> str:
        parts = name.split(":", 1)  # A target's own passes are named `target:pass`.
        if name in known or _PLAIN_NAME.fullmatch(name) or all(part in patch or part in _own_code() for part in parts):
            return name
        return f"withheld-{blobs.value_hash(name)[:8]}"

    return visible


def _unpatched(tracker: Tracker, run: Run) -> Run | None:
    alike = select(Run).filter_by(commit_id=run.commit_id, target=run.target, environment=run.environment)
    alike = alike.filter_by(corpus=run.corpus, worktree=False, pipeline=None, state=RunState.DONE)
    with tracker.database.read() as session:
        return next((other for other in session.scalars(alike.order_by(Run.id)) if not other.knobs), None)


@cache
def _own_code() -> str:
    folder = Path(str(resources.files("shaderdelta.compiler")))
    return "\n".join(path.read_text(encoding="utf-8") for path in folder.rglob("*.py"))
