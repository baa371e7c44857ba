"""Requests comparisons of compile time, and reads their samples."""

from typing import Any

import polars as pl
from pydantic import TypeAdapter

from ..reports.compile_time.samples import Samples
from ..support.errors import InputError
from .project import Tracker
from .queue.paired import paired_of, paired_request
from .queue.tasks import TaskRequest, result_of
from .runs import load_measurements
from .shaders import ListedShader, Selection, load_listing
from .storage.schema import Run, RunState, Task, TaskKind

SAMPLES: TypeAdapter[Samples | None] = TypeAdapter(Samples | None)


def timing_request(tracker: Tracker, before: Run, after: Run, selection: Selection, budget: float) -> TaskRequest:
    """Returns the latest such timing if it has not finished, and else a new one: a time is never reused."""
    if str(selection) == after.selection:  # The run has nothing else.
        selection = Selection()
    affected = None if selection.affected is None else sorted(selection.affected)
    subject: dict[str, Any] = {"selection": {"globs": list(selection.globs), "affected": affected}}
    for task in paired_of(tracker, TaskKind.TIMING, before, after):
        if task.request["subject"]["selection"] == subject["selection"]:
            subject = subject | {"follows": task.id} if task.state == RunState.DONE else task.request["subject"]
            break
    return paired_request(tracker, TaskKind.TIMING, before, after, subject, budget)


def selection_of(task: Task) -> Selection:
    """Returns which of its runs' shaders a timing is about."""
    return Selection(**task.request["subject"]["selection"])


def samples_of(tracker: Tracker, task: Task) -> Samples | None:
    return SAMPLES.validate_json(result_of(tracker, task) or b"null")


def shaders_to_time(tracker: Tracker, task: Task) -> list[ListedShader]:
    """Returns the selected shaders that both runs have in the same version, and compiled whole."""
    old, new = (_compiled_shaders(tracker, run) for run in task.runs)
    if not (shared := sorted(old & new)):
        raise InputError("no shader compiles on both sides, so there is nothing to time")
    chosen = selection_of(task).choose([shader.name for shader in shared])
    return [shader for shader in shared if shader.name in chosen]


def _compiled_shaders(tracker: Tracker, run: Run) -> set[ListedShader]:
    frame = load_measurements(tracker, run).frame
    failed = set(frame.filter(~pl.col("status").is_in(["ok", "miscompiled"]))["shader"])
    return {shader for shader in load_listing(tracker.database, run.corpus or "") if shader.name not in failed}
