"""Reads the SIDE forms of the command line, and finds or requests their runs."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from sqlalchemy import select

from ..reports.experiments.design import PIPELINE
from ..support.errors import InputError, UnreachableError
from ..support.text import read_text
from .git import Revision
from .imports import imported_runs
from .project import Tracker
from .queue.planning import Request
from .queue.scheduling import request_runs
from .runs import check_finished, get_run, load_measurements, no_such_run, side_name
from .shaders import Selection, project_shaders
from .storage.schema import Run, RunState

Side = Request | Run

_RUN_ID = re.compile(r"(run:)?([0-9]{1,40})")
_PATCHED = re.compile(r"([0-9a-f]{7,})\+([0-9a-f]{7,})")


def parse_side(tracker: Tracker, text: str) -> Side:
    """Takes `REV`, `REV:knob=value,knob=value`, `REV:pipeline=FILE`, or a run's id as `12` or `run:12`."""
    if numbered := _RUN_ID.fullmatch(text):
        run = get_run(tracker, int(numbered[2]))
        is_revision = not numbered[1] and len(text) >= 4 and tracker.repository.find(text) is not None
        if run and is_revision:
            raise InputError(f"{text} is both a run and a commit. Write run:{text} or {text}^0.")
        if run:
            return run
        if not is_revision:
            raise no_such_run(int(numbered[2]))
    # Git has colons of its own, in `:/text` and `main@{10:30}`.
    if ":" not in text or tracker.repository.find(text):
        return Request(_resolve(tracker, text))
    revision, assignments = text.split(":", 1)
    pairs = [assignment.partition("=") for assignment in re.split("[,:]", assignments)]
    if not all(knob.strip() and equals for knob, equals, _ in pairs):
        raise InputError(f"expected REV:KNOB=VALUE, such as HEAD:fold_phis.threshold=8, but got '{text}'")
    knobs = {knob.strip(): value.strip() for knob, _, value in pairs}
    pipeline = read_text(Path(knobs[PIPELINE])) if PIPELINE in knobs else None
    return Request(_resolve(tracker, revision), knobs, pipeline)


def _resolve(tracker: Tracker, text: str) -> Revision:
    """Also takes `COMMIT+DIFF`, which is how a review names a patched revision."""
    if not (patched := _PATCHED.fullmatch(text)):
        return tracker.repository.resolve(text)
    stored = select(Run.patch).where(Run.project_id == tracker.project_id, Run.patch.startswith(patched[2]))
    with tracker.database.read() as session:
        patch = session.scalar(stored.limit(1))
    if patch is None:
        raise InputError(
            f"no review in this project has measured {text}. Run `shaderdelta review` on the patches first."
        )
    return Revision(tracker.repository.resolve(patched[1]).sha, worktree=True, patch=patch)


def request_sides(
    tracker: Tracker, before: Side, after: Side, targets: Sequence[str], selection: Selection
) -> list[tuple[Run, Run]]:
    """The pair of runs for each target, with jobs queued for those that have not been measured."""
    sides = (before, after)
    given = [side for side in sides if isinstance(side, Run)]
    for run in given:
        if targets and list(targets) != [run.target]:
            raise InputError(f"run {run.id} is on {run.target}, which --target cannot change")
    if isinstance(before, Run) and isinstance(after, Run):
        return [(before, after)]

    imported = [_imported(tracker, side) for side in sides]
    imported_on_both = [target for target in imported[0] if target in imported[1]]
    targets = targets or [run.target for run in given] or imported_on_both or tracker.settings.targets
    to_measure = [target for target in targets if target not in imported_on_both]
    for target in to_measure:
        lone = imported[0].get(target) or imported[1].get(target)
        if lone and (lone in given or target not in tracker.settings.targets):
            raise InputError(
                f"only {side_name(lone)} has an imported run on {target}. Add the other side with `shaderdelta import`."
            )

    requests = [side for side in sides if isinstance(side, Request)]
    requested = iter(request_runs(tracker, requests, to_measure, selection) if to_measure else [{}, {}])
    old, new = (
        {side.target: side} if isinstance(side, Run) else own | next(requested)
        for side, own in zip(sides, imported, strict=True)
    )
    return [(old[target], new[target]) for target in targets]


def shader_names(tracker: Tracker, sides: Sequence[Side]) -> set[str]:
    """Those of the sides that are stored runs, and the corpus as it is now if the others need measuring."""
    stored = [run for side in sides for run in ([side] if isinstance(side, Run) else _imported(tracker, side).values())]
    names = {name for run in stored for name in load_measurements(tracker, run).frame["shader"]}
    if any(isinstance(side, Request) and not _imported(tracker, side) for side in sides):
        names.update(shader.name for shader in project_shaders(tracker))
    return names


def _imported(tracker: Tracker, side: Side) -> dict[str, Run]:
    if isinstance(side, Run):
        return {side.target: side} if side.imported else {}
    return {} if side.knobs or side.revision.patch else imported_runs(tracker, side.revision)


def finished_pairs(
    pairs: Sequence[tuple[Run, Run]], wait: Callable[[Sequence[Run]], Sequence[Run]]
) -> list[tuple[Run, Run]]:
    """What `request_sides` gave, with every run done. `wait` returns the same runs once none is pending."""
    runs: Sequence[Run] = [run for pair in pairs for run in pair]
    check_done(run for run in runs if run.state == RunState.BROKEN)
    runs = wait(runs)
    check_done(runs)
    return list(zip(runs[::2], runs[1::2], strict=True))


def check_done(runs: Iterable[Run]) -> None:
    """For runs that have been waited for, all of which are needed."""
    for run in runs:
        if run.state == RunState.BROKEN:
            raise InputError(f"{side_name(run)} cannot be measured: {run.error}")
        check_finished([run])
        if run.state == RunState.PENDING:
            raise UnreachableError(f"run {run.id} was queued again meanwhile")
