"""Writes explanations for the terminal, and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ..styles.common import for_terminal, paint
from ..wording import number, signed_percent
from .cycles import largest_first, signed
from .diff import Diff
from .explanation import Explanation

_COLOURS = {"+": "green", "-": "red", "<": "yellow", ">": "yellow"}
_MAX_STRETCHES = 10
_MAX_PASSES = 8
_SIDE_FIELDS = ("status", "error", "metrics", "code_hash", "scheduler")
_WHOLE_FILE = {"asm": "Assembly", "ir": "IR"}


def explanation_lines(explanation: Explanation, context: int = 3, colour: bool = False) -> Iterator[str]:
    """Yields the lines of an explanation for the terminal."""
    return map(for_terminal, _lines(explanation, context, colour))


def _lines(explanation: Explanation, context: int, colour: bool) -> Iterator[str]:
    yield f"{explanation.program.name} on {explanation.target}"
    if not explanation.before.status == explanation.after.status == "ok":
        for name, side in (("before", explanation.before), ("after", explanation.after)):
            outcome = f"{side.status or 'no such program'}{f': {side.error}' if side.error else ''}"
            yield from f"  {name}: {outcome}".replace("\n", "\n    ").split("\n")
    for name, (old, new) in explanation.changes.items():
        yield f"  {name}: {number(old)} -> {number(new)} ({signed_percent(old, new)})"
    if explanation.scheduler:
        yield f"  scheduler: {' -> '.join(explanation.scheduler)}"
    yield from ("", explanation.cause)
    passes = explanation.pass_changes
    yield from (f"  {change.name}: {change.before} -> {change.after}" for change in passes[:_MAX_PASSES])
    if len(passes) > _MAX_PASSES:
        yield f"  and {len(passes) - _MAX_PASSES} more, which --style json lists"

    if explanation.first_difference is not None:
        row = explanation.passes[explanation.first_difference]
        if row.differs:
            yield from _diff_lines(f"IR after {row.name}", explanation.ir, context, colour)
    elif explanation.ir and explanation.ir.size:
        yield from _diff_lines("IR after all passes", explanation.ir, context, colour)
    if explanation.assembly and not explanation.is_same:
        yield from _diff_lines("Assembly", explanation.assembly, context, colour)
    if stretches := largest_first(explanation.stretches):
        yield from ("", "Estimated cycles by block:")
        yield from (f"  {each.name}: {signed(each.change)} ({each.why})" for each in stretches[:_MAX_STRETCHES])
        if rest := stretches[_MAX_STRETCHES:]:
            yield f"  {len(rest)} more: {signed(sum(each.change for each in rest))}"
    for key, diff in explanation.whole_file.items():
        yield from ("", f"{_WHOLE_FILE[key]} of the whole file, which could not be split by program:")
        yield from _coloured(diff, context, colour)
    if explanation.notes:
        yield from ("", *(f"note: {note}" for note in explanation.notes))


def _diff_lines(title: str, diff: Diff | None, context: int, colour: bool) -> Iterator[str]:
    yield from ("", f"{title}: {diff.summary if diff else 'too large to keep'}")
    yield from _coloured(diff, context, colour) if diff else ()


def _coloured(diff: Diff, context: int, colour: bool) -> Iterator[str]:
    return (paint(line, _COLOURS.get(line[0]), colour) for line in diff.unified(context))


def explanation_document(explanation: Explanation, context: int = 3) -> dict[str, Any]:
    sides = {"before": explanation.before, "after": explanation.after}
    return {
        **explanation.program._asdict(),
        "target": explanation.target,
        **{name: {field: getattr(side, field) for field in _SIDE_FIELDS} for name, side in sides.items()},
        "cause": explanation.cause,
        "first_difference": explanation.first_pass,
        "ir": _diff_document(explanation.ir, context),
        "assembly": _diff_document(explanation.assembly, context),
        "whole_file": {key: list(diff.unified(context)) for key, diff in explanation.whole_file.items()},
        "passes": {each.name: {name: vars(getattr(each, name)) for name in sides} for each in explanation.pass_changes},
        "cycles": [asdict(stretch) for stretch in explanation.stretches],
        "notes": explanation.notes,
    }


def _diff_document(diff: Diff | None, context: int) -> dict[str, Any] | None:
    if diff is None:
        return None
    counts = {"added": diff.added, "removed": diff.removed, "altered": diff.altered, "moved": diff.moved}
    return {**counts, "diff": list(diff.unified(context))}
