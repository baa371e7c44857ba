"""Finds how often a loop repeats, by running the constant part of it."""

from collections.abc import Callable
from typing import NamedTuple

from .. import limits
from ..ir import TRUE, Const, If, Instr, Loop, Phi, Value, ops
from ..ir.values import fold

_MAX_INSTRUCTIONS = 32


class CountedExit(NamedTuple):
    node: If
    trips: int
    """How often the exit is passed before it is taken. Other exits may end the loop sooner."""


def counted_exit(loop: Loop, worth_counting: Callable[[int], bool] = lambda trips: True) -> CountedExit | None:
    """The first exit to be taken among those that every trip passes. The loop has no continue."""
    found = []
    for node in loop.body:
        if isinstance(node, If) and (recurrence := _recurrence(node.condition, loop)):
            for arm in node.arms:
                if arm.last.jump and arm.last.jump.op is ops.BREAK:
                    trips = _count(node.condition, arm is node.then, recurrence, loop, worth_counting)
                    found += [] if trips is None else [CountedExit(node, trips)]
    return min(found, key=lambda exit: exit.trips, default=None)


def _recurrence(condition: Value, loop: Loop) -> list[Instr] | None:
    """The phis and arithmetic behind a condition, if they start from constants and read nothing else."""
    instrs: dict[Instr, None] = {}
    pending = [condition]
    while pending:
        value = pending.pop()
        instr = value.instr
        if isinstance(value, Const) or instr in instrs:
            continue
        if instr is None or len(instrs) == _MAX_INSTRUCTIONS:
            return None
        if instr.op.function is None and not (isinstance(instr, Phi) and instr.block is loop.header):
            return None
        instrs[instr] = None
        pending += instr.args
    return list(instrs)


def _count(
    condition: Value, leaves_on: bool, recurrence: list[Instr], loop: Loop, worth_counting: Callable[[int], bool]
) -> int | None:
    phis = [instr for instr in recurrence if isinstance(instr, Phi)]
    known: dict[Value, Const] = {}
    source, trips = loop.before, 0
    while trips <= limits.UNROLLED_TRIPS and worth_counting(trips):
        known = {phi.result: _evaluate(phi.input_from(source), known) for phi in phis}
        if (_evaluate(condition, known) is TRUE) == leaves_on:
            return trips
        source, trips = loop.body.last, trips + 1
    return None


def _evaluate(value: Value, known: dict[Value, Const]) -> Const:
    if isinstance(value, Const):
        return value
    if value not in known:
        assert value.instr is not None
        known[value] = fold(value.instr.op, value.type, [_evaluate(arg, known) for arg in value.instr.args])
    return known[value]
