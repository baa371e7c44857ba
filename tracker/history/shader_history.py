"""The commits at which one shader's programs changed. It reads only that shader's rows, however large the corpus."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl
from sqlalchemy import select

from ...reports.measurements import describe
from ..project import Tracker
from ..storage.database import in_groups
from ..storage.schema import Commit, LayerEntry, Measurement, Metric, Program, Run, RunState
from .lines import History

Metrics = Mapping[str, float]


@dataclass(frozen=True)
class ProgramChange:
    """A side is None where the program did not compile, or where there is nothing to compare it with."""

    name: str
    before: Metrics | None
    after: Metrics | None
    problem: str | None = None
    code_changed: bool = False


@dataclass(frozen=True)
class ShaderStep:
    """Only `changed` is the commit's doing. The other events give the values that later changes start from."""

    run: Run
    before: Run | None
    event: Literal["first", "changed", "added", "edited", "removed"]
    programs: Sequence[ProgramChange]
    suspects: int = 1  # Above 1, the cause may be in the unmeasured or broken commits just before this one.


class _Result(NamedTuple):
    shader_hash: str | None
    metrics: Metrics | None
    code_hash: str | None
    problem: str | None


_Results = dict[str, _Result]  # By program name.


def shader_names(tracker: Tracker) -> list[str]:
    """Every shader that the project has measured."""
    with tracker.database.read() as session:
        return sorted(
            session.scalars(select(Program.shader).where(Program.project_id == tracker.project_id).distinct())
        )


def shader_history(tracker: Tracker, shader: str, target: str, tip: Commit | None = None) -> list[ShaderStep]:
    """Oldest first, along the first parents of `tip`, which by default is the first of `History.tips`."""
    history = History(tracker, target, finished_only=True)
    tip = tip or next(iter(history.tips()), None)
    line = [(history.baseline(run), run) for run in (history.runs(tip) if tip else ()) if run.state == RunState.DONE]
    results = _read_results(tracker, shader, [run for pair in line for run in pair if run])

    steps = []
    shown: _Results = {}
    for before, run in line:
        old, new = results[(before or run).id], results[run.id]
        # A run is compared with a baseline of its own corpus version if there is one, so the edit may come first.
        if old != shown:
            steps.append(_new_start(before or run, shown, old, is_first=run is line[0][1]))
        if _versions(old) != _versions(new):
            steps.append(_new_start(run, old, new, is_first=False))
        elif before and (changes := list(_changes(old, new))):
            suspects = sum(commit.distance for commit in history.commits_between(before, run))
            steps.append(ShaderStep(run, before, "changed", changes, suspects))
        shown = new
    return steps


def _versions(results: _Results) -> set[str | None]:
    return {result.shader_hash for result in results.values()}


def _new_start(run: Run, old: _Results, new: _Results, is_first: bool) -> ShaderStep:
    programs = [ProgramChange(name, None, result.metrics, result.problem) for name, result in new.items()]
    if is_first or _versions(old) == _versions(new):
        return ShaderStep(run, None, "first", programs)
    return ShaderStep(run, None, "removed" if not new else "edited" if old else "added", programs)


def _changes(old: _Results, new: _Results) -> Iterator[ProgramChange]:
    absent = _Result(None, None, None, None)
    for name in old | new:
        before, after = old.get(name, absent), new.get(name, absent)
        code_changed = bool(before.code_hash and after.code_hash) and before.code_hash != after.code_hash
        if before.metrics is not None and after.metrics is not None:
            differs = code_changed or any(
                before.metrics.get(metric, value) != value for metric, value in after.metrics.items()
            )
        else:
            differs = before.metrics != after.metrics or after.problem not in (None, before.problem)
        if differs:
            yield ProgramChange(name, before.metrics, after.metrics, after.problem, code_changed)


def _read_results(tracker: Tracker, shader: str, runs: Sequence[Run]) -> dict[int, _Results]:
    """By run id."""
    layers: dict[int | None, dict[int, Measurement | None]] = defaultdict(dict)
    with tracker.database.read() as session:
        own = select(Program).where(Program.project_id == tracker.project_id, Program.shader == shader)
        programs = session.scalars(own).all()
        of_project = select(Metric.name).where(Metric.project_id == tracker.project_id)
        metrics = session.scalars(of_project.order_by(Metric.position)).all()
        entries = select(LayerEntry.layer_id, LayerEntry.program_id, Measurement).outerjoin(Measurement)
        entries = entries.where(LayerEntry.program_id.in_([program.id for program in programs]))
        for some in in_groups({layer for run in runs for layer in (run.snapshot_id, run.delta_id) if layer}):
            for layer_id, program_id, entry in session.execute(entries.where(LayerEntry.layer_id.in_(some))):
                layers[layer_id][program_id] = entry

    columns = ("shader", "entry", "stage", "variant", "label")
    rows = [[getattr(program, column) for column in columns] for program in programs]
    names = describe(pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row"))
    named = sorted(zip(names, programs, strict=True), key=lambda pair: (len(pair[0]), pair[0]))  # SIMD8 before SIMD16.
    results = {}
    for run in runs:
        found = layers[run.snapshot_id] | layers[run.delta_id]
        results[run.id] = {
            name: _result(program, measurement, metrics)
            for name, program in named
            if (measurement := found.get(program.id))
        }
    return results


def _result(program: Program, measurement: Measurement, names: Sequence[str]) -> _Result:
    if measurement.status != "ok":
        problem = ": ".join(filter(None, (measurement.status, measurement.error)))
        return _Result(program.shader_hash, None, None, problem)
    values = zip(names, json.loads(measurement.metrics), strict=False)
    metrics = {name: value for name, value in values if value is not None}
    return _Result(program.shader_hash, metrics, measurement.code_hash, None)
