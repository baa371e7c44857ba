"""Leaves only the subgroup reductions and scans that the target can select.

Bools are counted in a ballot, and small numbers are widened. A 64-bit value takes a series of shuffles, which adds
floats in another order than `reduce` does.
"""

from ...ir import TRUE, Const, Function, Instr, Value, const, ops
from ...ir.interface import MAX_SUBGROUP_SIZE, REDUCTIONS
from ...ir.types import BOOL, F16, F32, I32, I64
from ...runner import Context, Pass, function_pass
from .code import Code
from .features import Features

_SIGNED = (ops.SMIN, ops.SMAX)


def expand_reductions(features: Features) -> Pass:
    @function_pass(inexact=True, required=True)
    def expand_reductions(function: Function, context: Context) -> None:
        """Build the subgroup reductions of the types that the target lacks."""
        for instr in function.body.instrs():
            if instr.op is not ops.REDUCE:
                continue
            type = instr.result.type
            if type.bits < 32 or (type.bits == 64 and not features.wide_reductions):
                expansion = _by_ballot if type is BOOL else _by_pointer_jumping if type.bits == 64 else _widened
                instr.replace_with(expansion(Code.at(instr), instr))
                context.fired()

    return expand_reductions


def identity_of(instr: Instr) -> Const:
    """Returns what an inactive lane gives to a reduction."""
    type = instr.result.type
    return const(type, REDUCTIONS[instr.attrs["combine"]].identity(type.bits))


def _lanes_that_count(code: Code, instr: Instr) -> Value:
    """Returns, for each lane, the mask of those that its result combines."""
    scan, cluster = instr.attrs["scan"], instr.attrs["cluster"]
    if scan is None and cluster == MAX_SUBGROUP_SIZE:
        return const(I64, -1)
    lane = code.emit(ops.SYSTEM, type=I32, name="lane_id")
    if scan is None:
        return code(ops.SHL, const(I64, 2**cluster - 1), code(ops.AND, lane, -cluster))
    return code(ops.IADD, code(ops.SHL, const(I64, 2 if scan == "inclusive" else 1), lane), -1)


def _by_ballot(code: Code, instr: Instr) -> Value:
    op, value = REDUCTIONS[instr.attrs["combine"]].op, instr.args[0]
    ballot = code.emit(ops.BALLOT, code(ops.NOT, value) if op is ops.AND else value)
    lanes = code(ops.AND, ballot, _lanes_that_count(code, instr))
    if op is ops.XOR:
        return code(ops.INE, code(ops.AND, code(ops.BIT_COUNT, lanes), 1), 0)
    return code(ops.IEQ if op is ops.AND else ops.INE, lanes, 0)


def _widened(code: Code, instr: Instr) -> Value:
    op, value = REDUCTIONS[instr.attrs["combine"]].op, instr.args[0]
    if value.type is F16:
        return code(ops.FCONVERT, code.repeat(instr, [code(ops.FCONVERT, value, type=F32)], F32), type=F16)
    word = code.repeat(instr, [code.resize(value, I32, ops.SEXT if op in _SIGNED else ops.ZEXT)], I32)
    if op in _SIGNED and instr.attrs["scan"] == "exclusive":  # the first lane has the identity of 32 bits
        word = code(op, word, identity_of(instr).number)
    return code.resize(word, value.type)


def _by_pointer_jumping(code: Code, instr: Instr) -> Value:
    """Scans the list of active lanes. Each takes in the total of the lane that it points to, and then that pointer."""
    op, total, scan = REDUCTIONS[instr.attrs["combine"]].op, instr.args[0], instr.attrs["scan"]
    lane = code.emit(ops.SYSTEM, type=I32, name="lane_id")
    members = code(ops.AND, code.emit(ops.BALLOT, TRUE), _lanes_that_count(code, instr))
    previous = link = code(ops.FIND_MSB, code(ops.AND, members, code(ops.IADD, code(ops.SHL, const(I64, 1), lane), -1)))
    for _ in range(instr.attrs["cluster"].bit_length() - 1):
        is_linked = code(ops.SGE, link, 0)
        source = code(ops.SELECT, is_linked, link, lane)
        total = code(ops.SELECT, is_linked, code(op, code.emit(ops.READ_LANE, total, source), total), total)
        link = code.emit(ops.READ_LANE, link, source)
    if scan is None:
        return code.emit(ops.READ_LANE, total, code(ops.FIND_MSB, members))
    if scan == "inclusive":
        return total
    is_first = code(ops.SLT, previous, 0)
    below = code.emit(ops.READ_LANE, total, code(ops.SELECT, is_first, lane, previous))
    return code(ops.SELECT, is_first, identity_of(instr), below)
