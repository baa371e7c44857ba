"""What the arithmetic behind an integer says about its lowest and its highest bits."""

from . import ops
from .values import Const, Value

_MAX_DEPTH = 6


def alignment_of(value: Value, depth: int = _MAX_DEPTH) -> int:
    """Returns a power of two that divides the value."""
    if isinstance(value, Const):
        return value.bits & -value.bits or 1 << value.type.bits
    instr = value.instr
    if instr is None or not depth:
        return 1
    op, args = instr.op, instr.args
    if op is ops.SHL:
        count = args[1].bits % value.type.bits if isinstance(args[1], Const) else 0
        return alignment_of(args[0], depth - 1) << count
    if op is ops.IMUL:
        return alignment_of(args[0], depth - 1) * alignment_of(args[1], depth - 1)
    if op is ops.AND:
        return max(alignment_of(arg, depth - 1) for arg in args)
    if op in (ops.IADD, ops.ISUB, ops.OR, ops.ZEXT, ops.SEXT):
        return min(alignment_of(arg, depth - 1) for arg in args)
    return 1
