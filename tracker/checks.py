"""Checks a comparison before it is trusted: failures that differ are measured again, and changed code is verified."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, replace

import polars as pl
from sqlalchemy import or_, select, update

from ..reports.comparison import Comparison
from .comparisons import compare_runs, why_not_verified
from .history.lines import History
from .project import Tracker
from .queue.orders import Recompile, order_of
from .queue.reuse import FAILURES
from .queue.tasks import Result, Steps, TaskRequest, add_task
from .runs import contents_of, layers_of, load_measurements
from .storage.blobs import value_hash
from .storage.database import in_groups, lock_project, now
from .storage.layers import shaders_with_status
from .storage.schema import BatchKind, Priority, Run, RunState, Task, TaskKind, TaskRun
from .storage.scopes import scope_of
from .storage.verdicts import MISCOMPILED

Pair = tuple[Run, Run]

_MAX_RETRY_SECONDS = 86_400


def check_request(tracker: Tracker, pairs: Iterable[Pair]) -> TaskRequest | None:
    """Returns the task that checks these (before, after) pairs, or None where there is nothing to check."""
    pairs = [(old, new) for old, new in pairs if new.inputs and old.inputs != new.inputs]
    runs = [run for pair in pairs for run in pair]
    if not any(run.batch_id for run in runs) and not any(
        each.shaders for step in _steps(tracker, runs) for each in step
    ):
        return None
    return TaskRequest(TaskKind.CHECK, value_hash([run.key for run in runs]), runs, _basis(tracker, runs))


def _basis(tracker: Tracker, runs: Sequence[Run]) -> str:
    return value_hash(tracker.settings.verify, [contents_of(run) for run in runs])


def check_steps(tracker: Tracker, task: Task) -> Steps:
    yield from _steps(tracker, task.runs)
    return Result(_basis(tracker, task.runs))


def _steps(tracker: Tracker, runs: Sequence[Run]) -> Iterator[Iterable[Recompile]]:
    pairs = [pair for pair in zip(runs[::2], runs[1::2], strict=True) if all(map(_is_done, pair))]
    yield confirm_failures(tracker, pairs)
    yield from verify_changes(tracker, pairs)


def _is_done(run: Run) -> bool:
    return run.state == RunState.DONE


def confirm_failures(tracker: Tracker, pairs: Iterable[Pair]) -> Iterator[Recompile]:
    """Yields a new compile of each shader that failed on one side only."""
    for before, after in pairs:
        if contents_of(before) == contents_of(after):
            continue
        if not any(failed := [failed_shaders(tracker, run) for run in (before, after)]):
            continue
        comparison = compare_runs(tracker, before, after)
        for run, own, missing in zip((before, after), failed, (comparison.gained, comparison.lost), strict=True):
            if (shaders := own & set(missing["shader"])) and (order := order_of(tracker, run)):
                yield Recompile(BatchKind.MEASURE, order, shaders)


def failed_shaders(tracker: Tracker, run: Run) -> set[str]:
    with tracker.database.read() as session:
        return shaders_with_status(session, stored, FAILURES) if (stored := layers_of(run)) else set()


def verify_changes(tracker: Tracker, pairs: Collection[Pair]) -> Iterator[Iterable[Recompile]]:
    """Yields two steps: verifying the code that changed, then the earlier code of whatever was miscompiled."""
    pairs = [(old, new) for old, new in pairs if not why_not_verified(tracker, new)]
    compared = [
        (old, new, compare_runs(tracker, old, new)) for old, new in pairs if contents_of(old) != contents_of(new)
    ]
    changed = [(after, set(comparison.unverified["shader"])) for _, after, comparison in compared]
    yield _verify(tracker, [*changed, *((after, _disputed(tracker, before, after)) for before, after in pairs)])
    yield _verify(tracker, ((before, _unverified_before(comparison)) for before, _, comparison in compared))


def _disputed(tracker: Tracker, before: Run, after: Run) -> set[str]:
    """Returns the shaders that only other compilers' verifiers found miscompiled. A patch may dispute only its own."""
    order = order_of(tracker, after)
    with tracker.database.read() as session:
        codes = tracker.verdict_reader.condemned_by_others(
            session, order.fingerprint if order else "", scope_of(after.inputs)
        )
    if codes.is_empty():
        return set()
    old, new = (load_measurements(tracker, run).frame.filter(status=MISCOMPILED) for run in (before, after))
    codes = codes.filter(~codes.is_in(old["code_hash"].implode())) if after.worktree else codes
    return set(new.filter(pl.col("code_hash").is_in(codes.implode()))["shader"])


def _unverified_before(comparison: Comparison) -> set[str]:
    """Returns the miscompiled shaders that may have been wrong before the change too."""
    unverified = comparison.before.frame.filter(pl.col("status") == "ok", pl.col("verified").is_null())
    return set(comparison.miscompiled["shader"]) & set(unverified["shader"])


def _verify(tracker: Tracker, wanted: Iterable[tuple[Run, set[str]]]) -> Iterator[Recompile]:
    """Yields a batch for each configuration. Its targets go together, since they share the run of the shader's IR."""
    merged: dict[str, list[Recompile]] = defaultdict(list)
    for run, shaders in wanted:
        if shaders and (order := order_of(tracker, run)) and order.verifies:
            merged[value_hash(asdict(replace(order, targets=[])))].append(Recompile(BatchKind.VERIFY, order, shaders))
    for alike in merged.values():
        targets_of: dict[str, dict[str, None]] = defaultdict(dict)
        for each in alike:
            for shader in each.shaders:
                targets_of[shader][each.order.targets[0]] = None
        for targets in sorted({tuple(each) for each in targets_of.values()}):
            shaders = {shader for shader, own in targets_of.items() if tuple(own) == targets}
            yield Recompile(BatchKind.VERIFY, replace(alike[0].order, verify=True, targets=list(targets)), shaders)


def unchecked_runs(tracker: Tracker) -> list[Run]:
    """Returns the commits' runs that have finished and have not been checked against their neighbours."""
    with tracker.database.read() as session:
        return list(
            session.scalars(select(Run).filter_by(project_id=tracker.project_id, needs_check=True, batch_id=None))
        )


def check_history(tracker: Tracker, runs: Collection[Run], priority: Priority) -> list[Task]:
    """Starts the check of each finished run against its baseline, and of each run whose baseline it is."""
    ids = {run.id for run in runs if _is_done(run)}
    if not ids:
        return []
    by_step: dict[object, list[Pair]] = defaultdict(list)
    for target in sorted({run.target for run in runs if _is_done(run)}):
        history = History(tracker, target, finished_only=True)
        later = (run for run in history.all_runs() if run.is_history and run.id not in ids)
        for run in [*(run for run in runs if run.id in ids and run.target == target), *later]:
            if (before := history.baseline(run)) and not ids.isdisjoint([before.id, run.id]):
                by_step[before.commit_id, run.commit_id].append((before, run))
    requests = [request for pairs in by_step.values() if (request := check_request(tracker, pairs))]
    with tracker.database.write() as session:
        lock_project(session, tracker.project_id)
        for some in in_groups(ids):
            session.execute(update(Run).where(Run.id.in_(some)).values(needs_check=False))
        return [add_task(session, tracker, request, priority) for request in requests]


def stalled_checks(tracker: Tracker, min_seconds: float = 0) -> list[Task]:
    """Returns the history's checks that ended at least this long ago, without all that they set out to check."""
    with tracker.database.read() as session:
        moment = now(session)
        ended = select(Task).filter_by(project_id=tracker.project_id, kind=TaskKind.CHECK)
        ended = ended.where(Task.error.is_not(None), Task.finished_at <= moment - min_seconds)
        # One that went without a compiler or a verdict is given up in the end.
        recent = or_(Task.state != RunState.DONE, Task.created_at > moment - _MAX_RETRY_SECONDS)
        tasks = session.scalars(ended.where(recent)).all()
    return [task for task in tasks if all(run.is_history and _is_done(run) for run in task.runs)]


def runs_being_checked(tracker: Tracker) -> set[int]:
    """Returns the ids of the runs that wait for a check."""
    checks = select(TaskRun.run_id).join(Task).filter_by(project_id=tracker.project_id, kind=TaskKind.CHECK)
    waiting = select(Run.id).filter_by(project_id=tracker.project_id, needs_check=True)
    with tracker.database.read() as session:
        return set(session.scalars(waiting.union(checks.filter_by(state=RunState.PENDING))))


def unconfirmed_runs(tracker: Tracker) -> set[int]:
    """Returns the ids of the runs whose differences from their neighbours cannot be trusted yet."""
    unfinished = (task for task in stalled_checks(tracker) if task.state != RunState.DONE)
    return runs_being_checked(tracker) | {run.id for task in unfinished for run in task.runs}
