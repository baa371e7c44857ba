"""Explains how two stored runs differ: in the programs of one shader, or as groups of like changes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ...reports.comparison import Comparison
from ...reports.diffs.explanation import CompiledProgram, Explanation, ProgramKey
from ...reports.reviews.answers import Grouping
from ...reports.reviews.grouping import group_programs
from ...reports.reviews.sampling import changed_programs, programs_to_diff
from ...support.errors import InputError, unknown_name
from ..lookalikes import lookalike_groups
from ..project import Tracker
from ..runs import load_measurements, side_name
from ..shaders import matches
from ..storage.schema import Run
from .inspection import Inspector, UnavailableError, stored_sides

_EVERYTHING = ("passes", "blocks", "trace", "asm", "ir")


def explain_programs(tracker: Tracker, before: Run, after: Run, shader: str, deep: bool = True) -> list[Explanation]:
    """One for each program of the shader. `deep` asks both compilers about their passes, which takes seconds."""
    measured = [load_measurements(tracker, run) for run in (before, after)]
    sides = [stored_sides(tracker, side, [shader]) for side in measured]
    if not any(sides):
        raise unknown_name("shader", shader, {name for side in measured for name in side.frame["shader"]})
    notes = []
    versions = {version for side in measured for version in side.frame.filter(shader=shader)["shader_hash"] if version}
    if len(versions) > 1:
        notes.append("the shader itself was edited between the two runs.")
    with Inspector(tracker) as inspector:
        for index, run in enumerate((before, after) if deep else ()):
            try:
                sides[index] = inspector.with_details(run, sides[index], [shader], _EVERYTHING)
            except UnavailableError as error:
                notes.append(f"no passes for {side_name(run)}: {error}.")
    if not all(any(side.assembly for side in each.values()) for each in sides):
        notes.append("there is no assembly to compare.")

    keys = list(dict.fromkeys([*sides[0], *sides[1]]))
    with_variants = {key._replace(variant=None) for key in keys if key.variant}
    return [
        Explanation(key, after.target, _side_of(key, sides[0]), _side_of(key, sides[1]), notes)
        for key in keys
        if key not in with_variants and (key.stage or len(keys) == 1)
    ]


def _side_of(key: ProgramKey, sides: Mapping[ProgramKey, CompiledProgram]) -> CompiledProgram:
    """A failure stands for the variants, or the entry points, that it kept from being compiled."""
    for candidate in (key, key._replace(variant=None), ProgramKey(key.shader, None, None, None)):
        if candidate in sides:
            return sides[candidate]
    siblings = (side for other, side in sides.items() if other._replace(variant=key.variant) == key)
    # A dropped variant went through the same passes as the others.
    return next((CompiledProgram(details=replace(side.details, blocks=())) for side in siblings), CompiledProgram())


def explain_from_storage(tracker: Tracker, comparison: Comparison, programs: Sequence[ProgramKey]) -> list[Explanation]:
    """With assembly and no details."""
    shaders = {program.shader for program in programs}
    old, new = (stored_sides(tracker, side, shaders) for side in (comparison.before, comparison.after))
    target = comparison.target or ""
    return [Explanation(key, target, _paired(key, old), _paired(key, new)) for key in programs]


def _paired(key: ProgramKey, sides: Mapping[ProgramKey, CompiledProgram]) -> CompiledProgram:
    """A comparison pairs a program with one from a log that names no entry point."""
    return (
        sides.get(key)
        or sides.get(key._replace(entry=None))
        or sides.get(key._replace(entry="main"))
        or CompiledProgram()
    )


def group_changes(tracker: Tracker, before: Run, after: Run, comparison: Comparison) -> Grouping:
    """The changed programs of these runs' comparison, by their diff and by their source."""
    changed = changed_programs(comparison)
    explanations = explain_from_storage(tracker, comparison, programs_to_diff(comparison))
    return group_programs(changed, explanations, lookalike_groups(tracker, after if after.corpus else before))


def find_shader(text: str, names: Collection[str]) -> str:
    """The one shader that a name, a glob or the path of its file stands for."""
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
