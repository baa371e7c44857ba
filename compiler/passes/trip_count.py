"""Finds how often a loop repeats, for the loops that Mesa's `nir_loop_analyze` understands.

An exit must compare an induction variable, which starts at a constant and moves by a constant, with a limit.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from .. import limits
from ..ir import TRUE, Const, If, Instr, Loop, Phi, Value, Variable, const, ops
from ..ir.memory import root_of
from ..ir.types import BOOL
from ..ir.values import fold

_STEPS = (ops.IADD, ops.FADD)
_RESIZES = (ops.TRUNC, ops.ZEXT, ops.SEXT)

Certainty = Literal["exact", "at most", "guessed"]


class CountedExit(NamedTuple):
    node: If
    trips: int
    """How often the exit is passed before it is taken. Other exits may end the loop sooner."""
    certainty: Certainty = "exact"
    """A guess is the length of an array that the induction variable indexes."""

    @property
    def leaves_on(self) -> bool:
        """The value of the condition with which the loop ends."""
        return self.node.then.last.jump is not None


class Induction(NamedTuple):
    phi: Phi
    start: Const
    update: Instr
    step: Const


def exits_of(loop: Loop) -> list[If] | None:
    """Returns the ifs of the body that end an arm with a break, or None if the loop has any other jump."""
    exits = [node for node in loop.body if isinstance(node, If) and any(arm.last.jump for arm in node.arms)]
    is_plain = len(loop.header.preds) == 2 and len(loop.after.preds) == len(exits)
    return exits if is_plain and all(any(arm.last in loop.after.preds for arm in node.arms) for node in exits) else None


def counted_exits(
    loop: Loop, worth_counting: Callable[[int], bool] = lambda trips: True, guess: bool = False
) -> list[CountedExit]:
    """Returns the exits whose trips can be counted, the first to be taken first and guesses last."""
    found = [exit for node in exits_of(loop) or () if (exit := _count(node, loop, worth_counting, guess))]
    return sorted(found, key=lambda exit: (exit.certainty == "guessed", exit.trips))


def induction_of(value: Value, loop: Loop) -> Induction | None:
    """Returns the induction variable that a value is, before or after its update."""
    instr = value.instr
    candidates = [value] if instr is None or instr.op not in _STEPS else instr.args
    for phi in (each.instr for each in candidates):
        if isinstance(phi, Phi) and phi.block is loop.header:
            start, update = phi.input_from(loop.before), phi.input_from(loop.body.last).instr
            if isinstance(start, Const) and update and update.op in _STEPS and instr in (phi, update):
                step = update.args[update.args[0] is phi.result]
                if phi.result in update.args and isinstance(step, Const):
                    return Induction(phi, start, update, step)
    return None


def indexed_arrays(loop: Loop) -> Iterator[tuple[Value, Induction, int]]:
    """Yields each pointer that an induction variable moves, with that variable and the stride in bytes."""
    for instr in loop.body.instrs():
        if instr.op is ops.PTRADD:
            index, stride = _without_scale(instr.args[1])
            if induction := induction_of(index, loop):
                yield instr.result, induction, stride


def _without_scale(offset: Value) -> tuple[Value, int]:
    stride = 1
    while instr := offset.instr:
        if instr.op in (ops.IMUL, ops.SHL) and isinstance(factor := instr.args[1], Const):
            stride *= factor.bits if instr.op is ops.IMUL else 1 << factor.bits % offset.type.bits
        elif instr.op not in _RESIZES:
            break
        offset = instr.args[0]
    return offset, stride


def _count(node: If, loop: Loop, worth_counting: Callable[[int], bool], guess: bool) -> CountedExit | None:
    leaves_on = CountedExit(node, 0).leaves_on
    for test, ends_on, certainty in _tests(node.condition, leaves_on):
        for place in (0, 1):
            induction = induction_of(test.args[place], loop)
            if induction is None or not (bound := _limit(test.args[1 - place], induction, loop, guess)):
                continue
            limit, limit_certainty = bound
            if limit_certainty == "at most" and not _ends_sooner_below(test, place, ends_on):
                continue
            value, trips = induction.start, 0
            while trips <= limits.MAX_UNROLLED_TRIPS and worth_counting(trips):
                following = fold(induction.update.op, value.type, (value, induction.step))
                compared = value if test.args[place] is induction.phi.result else following
                if (fold(test.op, BOOL, (limit, compared) if place else (compared, limit)) is TRUE) == ends_on:
                    return CountedExit(node, trips, certainty if limit_certainty == "exact" else limit_certainty)
                value, trips = following, trips + 1
    return None


def _tests(
    condition: Value, leaves_on: bool, certainty: Certainty = "exact"
) -> Iterator[tuple[Instr, bool, Certainty]]:
    """Yields the comparisons that end the loop on their own, each with the value at which it does."""
    instr = condition.instr
    if instr is None or instr.op.function is None:
        return
    if instr.op is ops.NOT:
        yield from _tests(instr.args[0], not leaves_on, certainty)
    elif instr.op is (ops.OR if leaves_on else ops.AND) and certainty == "exact":
        for arg in instr.args:
            yield from _tests(arg, leaves_on, "at most")
    elif len(instr.args) == 2 and instr.args[0].type is not BOOL:
        yield instr, leaves_on, certainty


def _limit(value: Value, induction: Induction, loop: Loop, guess: bool) -> tuple[Const, Certainty] | None:
    if isinstance(value, Const):
        return value, "exact"
    if (least := value.defined_by(ops.SMIN)) and (caps := [arg for arg in least.args if isinstance(arg, Const)]):
        return caps[0], "at most"
    lengths = [
        length
        for pointer, index, stride in (indexed_arrays(loop) if guess else ())
        if index == induction and isinstance(root := root_of(pointer), Variable)
        if (length := root.array_lengths.get(stride))
    ]
    return (const(value.type, min(lengths)), "guessed") if lengths else None


def _ends_sooner_below(test: Instr, place: int, ends_on: bool) -> bool:
    """Returns whether a lower signed limit can only end the loop sooner. `place` is that of the induction variable."""
    return test.op in (ops.SLT, ops.SGE) and ((test.op is ops.SGE) == ends_on) == (place == 0)
