"""Explains why one program differs between two sides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ..stages import format_label
from .cycles import Block, Stretch, stretches_of
from .diff import Diff
from .passes import BACK_END, FRONT_END, PassChange, PassRecord, PassRow, Step, pass_changes, pass_rows

# By whether the pass fired before the change, and after it.
_HOW_IT_DIFFERS = {
    (True, True): "fires on both sides, with different results",
    (True, False): "fired before the change, and no longer does",
    (False, True): "fires after the change, and did not before",
}


class ProgramKey(NamedTuple):
    shader: str
    entry: str | None
    stage: str | None
    variant: str | None

    @property
    def name(self) -> str:
        """The program's name, as `measurements.describe` spells it."""
        entry = f"({self.entry})" if self.entry not in (None, "main") else ""
        return " ".join(filter(None, (self.shader, format_label(self.stage, self.variant), entry)))


@dataclass(frozen=True)
class Details:
    """The details that a compiler reports on request. A part is empty if it was not requested, or is not supported."""

    passes: Mapping[str, PassRecord] = field(default_factory=dict)
    opcodes: Mapping[str, int] = field(default_factory=dict)
    blocks: Sequence[Block] = ()
    trace: Sequence[Step] = ()
    ir: str | None = None
    """The optimised IR, from a compiler that gives no trace."""
    whole_file: Mapping[str, str] = field(default_factory=dict)
    """An `asm` or `ir` that covers all of the shader's programs. It is shown, and nothing is counted from it."""


@dataclass(frozen=True)
class CompiledProgram:
    status: str | None = None
    """The status, or None where this side has no such program."""
    error: str | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    code_hash: str | None = None
    assembly: str | None = None
    details: Details = Details()
    scheduler: str | None = None


@dataclass(frozen=True)
class Explanation:
    program: ProgramKey
    target: str
    before: CompiledProgram
    after: CompiledProgram
    notes: Sequence[str] = ()
    """Notes on what is missing, and why."""

    @property
    def changes(self) -> dict[str, tuple[float, float]]:
        """The metrics that changed, before and after."""
        old, new = self.before.metrics, self.after.metrics
        return {name: (old[name], new[name]) for name in old if name in new and old[name] != new[name]}

    @property
    def scheduler(self) -> tuple[str, str] | None:
        """The scheduler's mode before and after, if it changed."""
        old, new = self.before.scheduler, self.after.scheduler
        return (old, new) if old and new and old != new else None

    @cached_property
    def whole_file(self) -> dict[str, Diff]:
        old, new = self.before.details.whole_file, self.after.details.whole_file
        return {key: Diff(old[key], new[key]) for key in old if key in new}

    @cached_property
    def assembly(self) -> Diff | None:
        old, new = self.before.assembly, self.after.assembly
        return None if old is None or new is None else Diff(old, new)

    @cached_property
    def ir(self) -> Diff | None:
        """The IR's diff at the first difference, or else after all passes."""
        if self.first_difference is not None:
            return self.passes[self.first_difference].diff()
        old, new = self.before.details.ir, self.after.details.ir
        return None if old is None or new is None else Diff(old, new)

    @cached_property
    def stretches(self) -> list[Stretch]:
        blocks = self.before.details.blocks, self.after.details.blocks
        return stretches_of(self.assembly, *blocks) if all(blocks) and self.assembly else []

    @property
    def pass_changes(self) -> list[PassChange]:
        old, new = self.before.details, self.after.details
        changes = pass_changes(old.passes, new.passes) if old.opcodes and new.opcodes else []
        return sorted(changes, key=lambda change: change.name != self.first_pass)

    @cached_property
    def passes(self) -> list[PassRow]:
        return list(pass_rows(self.before.details.trace, self.after.details.trace))

    @property
    def is_same(self) -> bool:
        old, new = self.before, self.after
        return (old.status, old.code_hash) == (new.status, new.code_hash) and not self.changes

    @cached_property
    def first_difference(self) -> int | None:
        """The index in `passes` of the first difference.

        It is the back end's if the IR is the same throughout and the result is not.
        """
        differing = (
            index
            for index, row in enumerate(self.passes)
            if row.differs or (row.name == BACK_END and row.changed_before and row.changed_after and not self.is_same)
        )
        first = next(differing, None)
        # Once one side has failed, the other's passes differ from it without being the cause.
        later = self.passes[first:]
        both_go_on = any(row.changed_before for row in later) and any(row.changed_after for row in later)
        return first if both_go_on else None

    @property
    def first_pass(self) -> str | None:
        """The name of the first pass that differs, which may be FRONT_END or BACK_END."""
        return None if self.first_difference is None else self.passes[self.first_difference].name

    @property
    def cause(self) -> str:
        """A sentence that says where the two sides first differ."""
        if self.first_difference is None:
            if self.is_same:
                return "The two sides are the same."
            if self.passes:
                return "The IR is the same on both sides until one of them fails."
            return "The first pass that differs is not known."
        row = self.passes[self.first_difference]
        if row.name == BACK_END:
            return "First difference: the back end. The IR is the same after every pass."
        if row.name == FRONT_END:
            return "First difference: the front end, before any pass."
        how = _HOW_IT_DIFFERS[row.changed_before, row.changed_after]
        undone = " The result is the same in the end." if self.is_same else ""
        return f"First difference: {row.name} {how}.{undone}"
