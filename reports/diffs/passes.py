"""Compares what the passes did on two sides: how often each fired or refused, and where the IR first differs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .diff import Diff

FRONT_END, BACK_END = "front end", "back end"


@dataclass(frozen=True)
class PassRecord:
    fired: int = 0
    refused: dict[str, int] = field(default_factory=dict)
    """The number of places that the pass left unchanged in the end, for each reason."""

    def __str__(self) -> str:
        reasons = ", ".join(f"{count} {reason}" for reason, count in Counter(self.refused).most_common())
        return f"fired {self.fired}" + (f", refused: {reasons}" if reasons else "")


@dataclass(frozen=True)
class PassChange:
    name: str
    before: PassRecord
    after: PassRecord


def total_records(programs: Iterable[Mapping[str, PassRecord]]) -> dict[str, PassRecord]:
    totals: dict[str, PassRecord] = {}
    for records in programs:
        for name, record in records.items():
            total = totals.get(name, PassRecord())
            totals[name] = PassRecord(total.fired + record.fired, Counter(total.refused) + Counter(record.refused))
    return totals


def pass_changes(before: Mapping[str, PassRecord], after: Mapping[str, PassRecord]) -> list[PassChange]:
    """Returns the passes that behaved differently.

    Those whose refusals changed come first, since clean-up passes have none.
    """
    changes = [
        PassChange(name, before.get(name, PassRecord()), after.get(name, PassRecord()))
        for name in sorted({*before, *after})
    ]
    return sorted(
        (change for change in changes if change.before != change.after),
        key=lambda change: (
            change.before.refused == change.after.refused,
            -abs(change.after.fired - change.before.fired),
        ),
    )


class Step(NamedTuple):
    """A pass that changed the IR."""

    name: str
    tried: Sequence[str]
    """The passes that ran since the step before, and changed nothing."""
    hash: str
    ir: str | None


@dataclass(frozen=True)
class PassRow:
    """A pass that changed the IR on either side, with each side's IR once it has run."""

    name: str
    changed_before: bool
    changed_after: bool
    before: Step = field(repr=False)
    after: Step = field(repr=False)

    @property
    def differs(self) -> bool:
        return self.before.hash != self.after.hash

    def diff(self) -> Diff | None:
        """Returns the diff of the two sides' IR, or None if the trace was too long to keep it."""
        return None if self.before.ir is None or self.after.ir is None else Diff(self.before.ir, self.after.ir)


def pass_rows(before: Sequence[Step], after: Sequence[Step]) -> Iterator[PassRow]:
    """Walks both traces in step. Each begins with the front end, and one that failed ends early."""
    if not before or not after:
        return
    known = [{name for step in side for name in (step.name, *step.tried)} for side in (before, after)]
    old = new = 0
    while old < len(before) or new < len(after):
        if old == len(before) or new == len(after):
            takes_old, takes_new = old < len(before), new < len(after)
        elif before[old].name == after[new].name:
            takes_old = takes_new = True
        else:
            takes_old = _step_order(before[old], after[new], known[1]) <= _step_order(after[new], before[old], known[0])
            takes_new = not takes_old
        name = before[old].name if takes_old else after[new].name
        old, new = old + takes_old, new + takes_new
        yield PassRow(name, takes_old, takes_new, before[max(old - 1, 0)], after[max(new - 1, 0)])


def _step_order(step: Step, other: Step, known_to_other: set[str]) -> tuple[bool, bool, bool, int]:
    """Returns a key that orders the two sides' next steps.

    A pass comes first if the other side ran it without effect before its own next change, or never runs it.
    """
    return step.name == BACK_END, step.name not in other.tried, step.name in known_to_other, len(step.tried)
