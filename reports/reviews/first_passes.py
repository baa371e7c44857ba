"""Counts changed programs by the first pass at which the two sides differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..diffs.cycles import signed
from ..diffs.explanation import Explanation, ProgramKey
from ..metrics import MetricTable
from ..styles.common import for_terminal
from ..wording import aligned, count_of
from .answers import Changes, FirstPass, FirstPasses
from .sampling import LEADING_METRICS, by_interest, direction_of

NOT_KNOWN = "not known"
HEADINGS = ("First differs at", "Programs", "helped", "HURT", "Their change", "Such as")

_MAX_METRICS = 2


class _Traced(NamedTuple):
    program: ProgramKey
    changes: Changes


def count_first_passes(explanations: Iterable[Explanation], changed: int, table: MetricTable) -> FirstPasses:
    """Counts those explanations that have both sides' passes. They are read once, so they need not fit in memory."""
    by_pass: dict[str, list[_Traced]] = defaultdict(list)
    for each in explanations:
        if each.passes:
            by_pass[each.first_pass or NOT_KNOWN].append(_Traced(each.program, each.changes))
    passes = (_first_pass(name, programs, table) for name, programs in sorted(by_pass.items()))
    return FirstPasses(changed, sorted(passes, key=lambda each: -len(each.programs)))


def _first_pass(name: str, traced: Sequence[_Traced], table: MetricTable) -> FirstPass:
    directions = Counter(direction_of(each.changes, table) for each in traced)
    changes: dict[str, float] = defaultdict(int)
    for metric, (old, new) in (item for each in traced for item in each.changes.items()):
        changes[metric] += new - old
    programs = [each.program for each in sorted(traced, key=lambda each: by_interest(each.changes)[-1])]
    return FirstPass(name, programs, directions["helped"], directions["HURT"], dict(changes))


def scope_of(found: FirstPasses) -> str:
    """Returns a sentence that says which programs were counted."""
    changed = count_of(found.changed, "changed program")
    if not found.changed:
        return "No program changed."
    if found.traced == found.changed:
        return f"{changed}, by the first pass that differs."
    if found.traced:
        return f"{found.traced:,} of {changed}, by the first pass that differs. The others were not traced."
    return f"The passes of the {changed} are not known."


def total_change(first: FirstPass) -> str:
    """Returns the leading metrics' change in these programs, such as `-14 instructions, +80 cycles`."""
    names = [name for name in LEADING_METRICS[::-1] if name in first.changes] or list(first.changes)[:_MAX_METRICS]
    return ", ".join(f"{signed(first.changes[name])} {name}" for name in names) or "none"


def counts_of(first: FirstPass) -> list[str]:
    return [f"{count:,}" for count in (len(first.programs), first.helped, first.hurt)]


def first_passes_document(found: FirstPasses) -> dict[str, Any]:
    passes = {each.name: vars(each) | {"programs": [key._asdict() for key in each.programs]} for each in found.passes}
    return {"changed": found.changed, "passes": passes, "notes": found.notes}


def first_passes_lines(target: str, found: FirstPasses) -> Iterator[str]:
    """Yields the counts for the terminal."""
    return map(for_terminal, _lines(target, found))


def _lines(target: str, found: FirstPasses) -> Iterator[str]:
    yield f"{target}: {scope_of(found)}"
    if found.passes:
        rows = [(each.name, *counts_of(each), total_change(each), each.programs[0].name) for each in found.passes]
        yield from ("", *aligned([HEADINGS, *rows], right=(1, 2, 3)))
    if found.notes:
        yield from ("", *(f"note: {note}" for note in found.notes))
