"""Explains how two stored runs differ: in the programs of one shader, or as groups of like changes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from ..reports.comparison import Comparison
from ..reports.diffs.explanation import CompiledProgram, Explanation, ProgramKey
from ..reports.reviews.answers import Grouping
from ..reports.reviews.grouping import group_programs
from ..reports.reviews.sampling import changed_programs, programs_to_diff
from ..support.errors import InputError, unknown_name
from .lookalikes import lookalike_groups
from .privacy.audience import counting_code
from .project import Tracker
from .queue.tasks import Result, Steps, TaskRequest
from .runs import load_measurements, side_name
from .shaders import matches
from .storage.blobs import value_hash
from .storage.schema import Run, Task, TaskKind
from .traces import EVERYTHING, NoTraceError, Programs, Traces, stored_programs


def trace_request(tracker: Tracker, before: Run, after: Run, shader: str) -> TaskRequest:
    """Returns the task that asks both runs' compilers what each pass did to a shader."""
    key, runs = value_hash(before.key, after.key, shader), [before, after]
    return TaskRequest(TaskKind.TRACE, key, runs, _basis(_traces(tracker, runs, shader)), {"shader": shader})


def trace_steps(tracker: Tracker, task: Task) -> Steps:
    traces = _traces(tracker, task.runs, task.request["shader"])
    yield (wanted for each in traces for wanted in each.missing())
    return Result(_basis(traces))


def _traces(tracker: Tracker, runs: Sequence[Run], shader: str) -> list[Traces]:
    return [Traces(tracker, run, [shader], EVERYTHING) for run in runs]


def _basis(traces: Sequence[Traces]) -> str:
    return value_hash([list(each.found) for each in traces])


def explain_programs(
    tracker: Tracker, before: Run, after: Run, shader: str, trace: Task | None = None
) -> list[Explanation]:
    """Explains each program of a shader: with its passes if `trace` has finished, and else from its assembly."""
    measured = [load_measurements(tracker, run) for run in (before, after)]
    sides = [stored_programs(tracker, side, [shader]) for side in measured]
    if not any(sides):
        raise unknown_name("shader", shader, {name for side in measured for name in side.frame["shader"]})
    notes = []
    versions = {version for side in measured for version in side.frame.filter(shader=shader)["shader_hash"] if version}
    if len(versions) > 1:
        notes.append("the shader itself was edited between the two runs.")
    why_missing = trace.error if trace else None
    for index, run in enumerate((before, after) if trace else ()):
        try:
            traces = Traces(tracker, run, [shader], EVERYTHING)
            sides[index], why = traces.added_to(shader, sides[index], why_missing), traces.why_no_passes(shader)
        except NoTraceError as error:
            why = str(error)
        if why:
            notes.append(f"no passes for {side_name(run)}: {why}.")
    if not all(any(side.assembly or "asm" in side.details.whole_file for side in each.values()) for each in sides):
        notes.append("there is no assembly to compare.")

    keys = list(dict.fromkeys([*sides[0], *sides[1]]))
    with_variants = {key._replace(variant=None) for key in keys if key.variant}
    return [
        Explanation(key, after.target, _program_at(key, sides[0]), _program_at(key, sides[1]), notes)
        for key in keys
        if key not in with_variants and (key.stage or len(keys) == 1)
    ]


def _program_at(key: ProgramKey, sides: Programs) -> CompiledProgram:
    """Finds a program, or else the failure that kept its variant or entry point from being compiled."""
    for candidate in (key, key._replace(variant=None), ProgramKey(key.shader, None, None, None)):
        if candidate in sides:
            return sides[candidate]
    siblings = (side for other, side in sides.items() if other._replace(variant=key.variant) == key)
    # A dropped variant went through the same passes as the others.
    return next((CompiledProgram(details=replace(side.details, blocks=())) for side in siblings), CompiledProgram())


def explain_from_storage(tracker: Tracker, comparison: Comparison, programs: Sequence[ProgramKey]) -> list[Explanation]:
    """Explains these programs from their assembly, with no details."""
    shaders = {program.shader for program in programs}
    old, new = (stored_programs(tracker, side, shaders) for side in (comparison.before, comparison.after))
    target = comparison.target or ""
    return [Explanation(key, target, _paired(key, old), _paired(key, new)) for key in programs]


def _paired(key: ProgramKey, sides: Programs) -> CompiledProgram:
    """Finds the program that a comparison paired with this one, which may come from a log with no entry points."""
    spellings = (key, key._replace(entry=None), key._replace(entry="main"))
    return next((sides[each] for each in spellings if each in sides), CompiledProgram())


def group_changes(tracker: Tracker, before: Run, after: Run, comparison: Comparison) -> Grouping:
    """Groups the changed programs of these runs' comparison, by their diff and by their source."""
    changed = changed_programs(comparison)
    with counting_code():
        explanations = explain_from_storage(tracker, comparison, programs_to_diff(comparison))
    return group_programs(changed, explanations, lookalike_groups(tracker, after if after.corpus else before))


def find_shader(text: str, names: Collection[str]) -> str:
    """Returns the one shader that a name, a glob or the path of its file stands for."""
    path = "/" + text.replace("\\", "/")
    spellings = (path, path.removesuffix(".spv"))
    if by_path := [name for name in names if any(each.endswith(f"/{name}") for each in spellings)]:
        return max(by_path, key=len)
    found = sorted(name for name in names if matches(name, text) or matches(name, f"{text}.*"))
    if len(found) > 1:
        raise InputError(f"'{text}' matches {len(found)} shaders, such as {found[0]} and {found[1]}. Name one.")
    if not found:
        raise unknown_name("shader", text, names)
    return found[0]
