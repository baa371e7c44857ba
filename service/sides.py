"""Reads the SIDE forms of the command line, and finds or requests their runs."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..reports.experiments.design import PIPELINE
from ..support.errors import InputError
from ..support.text import read_text
from ..tracker.git import Revision
from ..tracker.imports import imported_runs
from ..tracker.project import Tracker
from ..tracker.queue.planning import PipelineFile, Request
from ..tracker.queue.scheduling import RunOptions, request_runs
from ..tracker.runs import find_patch, get_run, get_runs, load_measurements, side_name
from ..tracker.shaders import Selection, project_shaders
from ..tracker.storage.schema import Run
from .projects import Project

Side = Request | Run

_RUN_ID = re.compile(r"(run:)?([0-9]{1,40})")
_PATCHED = re.compile(r"([0-9a-f]{7,})\+([0-9a-f]{7,})")


def parse_side(project: Project, text: str) -> Side:
    """Reads `REV`, `REV:knob=value,knob=value`, `REV:pipeline=FILE`, or a run's id as `12` or `run:12`."""
    if numbered := _RUN_ID.fullmatch(text):
        if numbered[1] or len(text) < 4 or project.repository.find(text) is None:
            return get_run(project, int(numbered[2]))
        if get_runs(project, [int(text)]):
            raise InputError(f"{text} is both a run and a commit. Write run:{text} or {text}^0.")
    # Git has colons of its own, in `:/text` and `main@{10:30}`.
    if ":" not in text or project.repository.find(text):
        return Request(_resolve(project, text))
    revision, assignments = text.split(":", 1)
    pairs = [assignment.partition("=") for assignment in re.split("[,:]", assignments)]
    if not all(knob.strip() and equals for knob, equals, _ in pairs):
        raise InputError(f"expected REV:KNOB=VALUE, such as HEAD:fold_phis.threshold=8, but got '{text}'")
    knobs = {knob.strip(): value.strip() for knob, _, value in pairs}
    if project.is_remote and PIPELINE in knobs:
        raise InputError("a request may not name a pipeline file on the server")
    files = {knobs[PIPELINE]: read_text(Path(knobs[PIPELINE]))} if PIPELINE in knobs else {}
    return request_of(_resolve(project, revision), knobs, files)


def request_of(revision: Revision, assignments: Mapping[str, str], files: Mapping[str, str]) -> Request:
    """Parts what a user assigned into knobs and the name of a pipeline file, whose text must be among `files`."""
    knobs = dict(assignments)
    if (name := knobs.pop(PIPELINE, None)) is not None and name not in files:
        raise InputError(f"give the pipeline file {name} with --pipeline")
    return Request(revision, knobs, None if name is None else PipelineFile(name, files[name]))


def _resolve(tracker: Tracker, text: str) -> Revision:
    """Resolves a revision, or `COMMIT+DIFF`, which is how a review names a patched one."""
    if not (patched := _PATCHED.fullmatch(text)):
        return tracker.repository.resolve(text)
    if (patch := find_patch(tracker, patched[2])) is None:
        raise InputError(
            f"no review in this project has measured {text}. Run `shaderdelta review` on the patches first."
        )
    return Revision(tracker.repository.resolve(patched[1]).sha, worktree=True, patch=patch)


def request_sides(
    tracker: Tracker, before: Side, after: Side, targets: Sequence[str], selection: Selection
) -> list[tuple[Run, Run]]:
    """Returns the pair of runs for each target, after queueing those that have not been measured."""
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
    requested = iter(request_runs(tracker, requests, RunOptions(to_measure, selection)) if to_measure else [{}, {}])
    old, new = (
        {side.target: side} if isinstance(side, Run) else own | next(requested)
        for side, own in zip(sides, imported, strict=True)
    )
    return [(old[target], new[target]) for target in targets]


def shader_names(tracker: Tracker, sides: Sequence[Side]) -> set[str]:
    """Returns the stored sides' shaders, and the corpus as it is now if the others need measuring."""
    stored = [run for side in sides for run in ([side] if isinstance(side, Run) else _imported(tracker, side).values())]
    names = {name for run in stored for name in load_measurements(tracker, run).frame["shader"]}
    if any(can_measure(tracker, side) for side in sides):
        names.update(shader.name for shader in project_shaders(tracker))
    return names


def can_measure(tracker: Tracker, side: Side) -> bool:
    """Returns whether a side stands for a compiler, and not for stored results."""
    return isinstance(side, Request) and not _imported(tracker, side)


def _imported(tracker: Tracker, side: Side) -> dict[str, Run]:
    if isinstance(side, Run):
        return {side.target: side} if side.imported else {}
    return {} if side.knobs or side.pipeline or side.revision.patch else imported_runs(tracker, side.revision)
