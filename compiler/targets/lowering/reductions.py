"""Leaves only the subgroup reductions and scans of 32-bit values.

Bools are counted in a ballot, and small numbers are widened. A 64-bit value takes a loop over the active lanes, which
adds floats in another order than `reduce` does.
"""

from ...ir import TRUE, Const, Function, Instr, Phi, Value, const, ops
from ...ir.interface import REDUCTIONS, WIDEST_SUBGROUP
from ...ir.types import BOOL, F16, F32, I32, I64
from ...runner import Context, function_pass
from .code import Code

_SIGNED = (ops.SMIN, ops.SMAX)


@function_pass(inexact=True, required=True)
def expand_reductions(function: Function, context: Context) -> None:
    """Build the subgroup reductions of values that are not 32 bits wide."""
    for instr in function.body.instrs():
        if instr.op is ops.REDUCE and (type := instr.result.type).bits != 32:
            expansion = _by_ballot if type is BOOL else _lane_by_lane if type.bits == 64 else _widened
            instr.replace_with(expansion(Code.at(instr), instr))
            context.fired()


def identity_of(instr: Instr) -> Const:
    """What an inactive lane gives to a reduction."""
    type = instr.result.type
    return const(type, REDUCTIONS[instr.attrs["combine"]].identity(type.bits))


def _lanes_that_count(code: Code, instr: Instr) -> Value:
    """For each lane, the mask of those that its result combines."""
    scan, cluster = instr.attrs["scan"], instr.attrs["cluster"]
    if scan is None and cluster == WIDEST_SUBGROUP:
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


def _lane_by_lane(code: Code, instr: Instr) -> Value:
    counted = _lanes_that_count(code, instr)
    starts = code.emit(ops.BALLOT, TRUE), identity_of(instr)
    loop = code.begin_loop("rolled")
    phis = [Phi(start.type) for start in starts]
    remaining, total = (phi.result for phi in phis)
    lane = code(ops.FIND_LSB, remaining)
    combined = code(REDUCTIONS[instr.attrs["combine"]].op, total, code.emit(ops.READ_LANE, instr.args[0], lane))
    if not counted.is_literal:
        counts = code(ops.INE, code(ops.AND, code(ops.LOW, code(ops.LSHR, counted, lane)), 1), 0)
        combined = code(ops.SELECT, counts, combined, total)
    remaining = code(ops.AND, remaining, code(ops.IADD, remaining, -1))
    code.repeat_until(loop, code(ops.IEQ, remaining, 0), zip(phis, starts, (remaining, combined), strict=True))
    return combined
