"""The commits at which one shader's programs changed. It reads only that shader's rows, however large the corpus."""

import json
from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import polars as pl
from sqlalchemy import literal, null, select
from sqlalchemy.orm import Session

from ...reports.measurements import describe
from ..privacy.results import visible_error
from ..project import Tracker
from ..runs import layers_of
from ..storage.database import in_groups
from ..storage.layers import Layers, metric_names
from ..storage.schema import Commit, DeltaEntry, Measurement, Program, Run, RunState, SnapshotEntry, Verdict
from ..storage.verdicts import MISCOMPILED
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
    """Returns every shader that the project has measured."""
    with tracker.database.read() as session:
        return sorted(
            session.scalars(select(Program.shader).where(Program.project_id == tracker.project_id).distinct())
        )


def shader_history(tracker: Tracker, shader: str, target: str, tip: Commit | None = None) -> list[ShaderStep]:
    """Returns a shader's changes up to `tip`, oldest first. The default is the first of `History.tips`."""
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
    """Returns the shader's results by run id."""
    with tracker.database.read() as session:
        own = select(Program).where(Program.project_id == tracker.project_id, Program.shader == shader)
        programs = session.scalars(own).all()
        metrics = metric_names(session, tracker.project_id)
        stored = {layers for run in runs if (layers := layers_of(run))}
        measurements = _read_measurements(session, [program.id for program in programs], stored)
        versions = Verdict.shader_hash.in_({program.shader_hash for program in programs})
        verdicts = select(Verdict).filter_by(project_id=tracker.project_id, result=MISCOMPILED).where(versions)
        wrong = {(v.shader_hash, v.entry, v.stage, v.code_hash): v.error for v in session.scalars(verdicts)}

    columns = ("shader", "entry", "stage", "variant", "label")
    rows = [[getattr(program, column) for column in columns] for program in programs]
    names = describe(pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row"))
    named = sorted(zip(names, programs, strict=True), key=lambda pair: (len(pair[0]), pair[0]))  # SIMD8 before SIMD16.
    results = {
        layers: {
            name: _result(program, measurement, metrics, wrong)
            for name, program in named
            if (measurement := found.get(program.id))
        }
        for layers, found in measurements.items()
    }
    return {run.id: results[layers] for run in runs if (layers := layers_of(run))}


def _read_measurements(
    session: Session, program_ids: Sequence[int], wanted: Collection[Layers]
) -> dict[Layers, dict[int, Measurement | None]]:
    """Returns the measurements in each of these layers, by program id."""
    deltas: dict[int, list[int]] = defaultdict(list)
    for layers in sorted(wanted):
        deltas[layers.snapshot_id].append(layers.delta)
    found: dict[Layers, dict[int, Measurement | None]] = {layers: {} for layers in wanted}
    # A snapshot's entry holds for every delta, until a delta's entry is laid over it.
    spans: dict[type[SnapshotEntry | DeltaEntry], tuple[Any, Any]] = {
        SnapshotEntry: (literal(0), null()),
        DeltaEntry: (DeltaEntry.first_delta, DeltaEntry.last_delta),
    }
    for model, span in spans.items():
        entries = select(model.snapshot_id, model.program_id, *span, Measurement).outerjoin(Measurement)
        for some in in_groups(deltas):
            own = entries.where(model.snapshot_id.in_(some), model.program_id.in_(program_ids))
            for snapshot_id, program_id, first, last, measurement in session.execute(own):
                numbers = deltas[snapshot_id]
                for delta in numbers[bisect_left(numbers, first) : None if last is None else bisect(numbers, last)]:
                    found[Layers(snapshot_id, delta)][program_id] = measurement
    return found


def _result(
    program: Program, measurement: Measurement, names: Sequence[str], wrong: Mapping[Any, str | None]
) -> _Result:
    code = (program.shader_hash, program.entry or "", program.stage or "", measurement.code_hash)
    is_wrong = code in wrong and not measurement.verified
    status, error = (MISCOMPILED, wrong[code]) if is_wrong else (measurement.status, measurement.error)
    if status != "ok":
        error = visible_error(program.shader, program.shader_hash, status, error)
        return _Result(program.shader_hash, None, None, ": ".join(filter(None, (status, error))))
    values = zip(names, json.loads(measurement.metrics), strict=False)
    metrics = {name: value for name, value in values if value is not None}
    return _Result(program.shader_hash, metrics, measurement.code_hash, None)
