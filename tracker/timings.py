"""Requests comparisons of compile time, and reads their samples."""

from typing import Any

import polars as pl
from pydantic import TypeAdapter

from ..reports.compile_time.samples import Samples
from ..support.errors import InputError
from .project import Tracker
from .queue.paired import find_paired, paired_request
from .queue.tasks import TaskRequest, result_of
from .runs import load_measurements
from .shaders import ListedShader, Selection, load_listing
from .storage.schema import Run, Task, TaskKind

SAMPLES: TypeAdapter[Samples | None] = TypeAdapter(Samples | None)


def timing_request(tracker: Tracker, before: Run, after: Run, selection: Selection, budget: float) -> TaskRequest:
    return paired_request(tracker, TaskKind.TIMING, before, after, _subject(selection), budget)


def find_timing(tracker: Tracker, before: Run, after: Run, selection: Selection) -> Task | None:
    return find_paired(tracker, TaskKind.TIMING, before, after, _subject(selection))


def _subject(selection: Selection) -> dict[str, Any]:
    affected = None if selection.affected is None else sorted(selection.affected)
    return {"globs": list(selection.globs), "affected": affected}


def samples_of(tracker: Tracker, task: Task) -> Samples | None:
    return SAMPLES.validate_json(result_of(tracker, task) or b"null")


def shaders_to_time(tracker: Tracker, task: Task) -> list[ListedShader]:
    """Returns the selected shaders that both runs have in the same version, and compiled whole."""
    old, new = (_compiled_shaders(tracker, run) for run in task.runs)
    if not (shared := sorted(old & new)):
        raise InputError("no shader compiles on both sides, so there is nothing to time")
    chosen = Selection(**task.request["subject"]).choose([shader.name for shader in shared])
    return [shader for shader in shared if shader.name in chosen]


def _compiled_shaders(tracker: Tracker, run: Run) -> set[ListedShader]:
    frame = load_measurements(tracker, run).frame
    failed = set(frame.filter(~pl.col("status").is_in(["ok", "miscompiled"]))["shader"])
    return {shader for shader in load_listing(tracker.database, run.corpus or "") if shader.name not in failed}
