"""Finds the candidates of an exact curve: the values of a threshold at which some shader's code changes."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Any

from ..reports.experiments.design import MAX_CANDIDATES, Design, Progress, normalise_knob
from ..support.errors import InputError
from .later_runs import baseline_order, plan_candidates
from .project import Tracker
from .queue.orders import Recompile, trace_basis
from .queue.planning import Plan
from .runs import load_measurements
from .shaders import load_listing
from .storage.memos import Memos
from .storage.schema import BatchKind, Experiment, Task


def find_curve(
    tracker: Tracker, task: Task, experiment: Experiment, design: Design
) -> Generator[Iterable[Recompile], None, Progress]:
    """Yields the jobs that follow each shader along the range (worker/flips.py), and returns what they found."""
    values = design.curve
    assert values
    [lowest] = plan_candidates(tracker, experiment, [design.knobs_at([str(values[0])])])
    assert isinstance(lowest, Plan), "its pipeline file is the baseline's"
    sweep = {"knobs": [normalise_knob(knob) for knob in design.axes[0].knobs], "highest": values[-1]}
    order = replace(baseline_order(tracker, experiment), configurations=[lowest.configuration], sweep=sweep)
    bases = {shader.name: trace_basis(order, shader.name) for shader in load_listing(tracker.database, order.corpus)}
    memos: Memos[dict[str, Any]] = Memos(tracker.database, tracker.project_id, "trace", lambda rows: rows[0])
    memos.fetch(bases.values())
    found = {shader: row for shader, basis in bases.items() if (row := memos.get(basis))}
    yield [Recompile(BatchKind.TRACE, order, bases.keys() - found.keys())]
    if len(found) < len(bases):
        raise InputError(f"the values at which the code changes could not be found: {task.error}")

    starts = sorted({values[0], *(value for row in found.values() for value in row["flips"])})
    ends = [row["last"] for row in found.values() if row.get("why") == "too many"]
    if ends := [*ends, *(start - 1 for start in starts[MAX_CANDIDATES:])]:
        raise InputError(
            f"decisions flip at more than {MAX_CANDIDATES} values in {design.axes[0].values[0]}. "
            f"Narrow the range to {values[0]}..{min(ends)}, or search it."
        )
    baselines = (load_measurements(tracker, run).frame for run in experiment.runs)
    compiled = {shader for frame in baselines for shader in frame.filter(status="ok")["shader"]}
    unfollowed = sorted(shader for shader, row in found.items() if "last" in row and shader in compiled)
    return Progress(tuple((str(start),) for start in starts), unfollowed=tuple(unfollowed))
