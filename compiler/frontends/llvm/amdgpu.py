"""Translates AMDGPU's arithmetic, cross-lane and buffer intrinsics."""

import math
from functools import partial, reduce

import numpy as np

from ...errors import CompileError
from ...ir import FALSE, Const, Type, Value, const, ops
from ...ir.types import BUFFER, I32, I64, UNIFORM, int_type
from .. import mathlib
from .call import Call, Intrinsic, alu, effect, lanewise, no_op
from .emitter import Emitter

# The bit of a class mask for each class, in the order of their encodings: zero, subnormal, normal, infinity, NaNs.
_POSITIVE_CLASSES = (6, 7, 8, 9, 0, 1)
_NEGATIVE_CLASSES = (5, 4, 3, 2, 0, 1)


def float_class(call: Call) -> list[Value]:
    if call.scalar(0).type.kind != "float":
        raise CompileError(f"@{call.instruction.keyword} cannot take {call.type_of(0)}")
    return [_is_in_classes(call.b, x, call.constant(1)) for x in call.values(0)]


def _is_in_classes(b: Emitter, x: Value, mask: int) -> Value:
    """Tests whether a float is in any class of the mask.

    Each class is a range of encodings, and adjacent ones merge.
    """
    normal, infinity, sign = 1 << np.finfo(x.type.dtype).nmant, const(x.type, math.inf).bits, 1 << (x.type.bits - 1)
    starts = [0, 1, normal, infinity, infinity + 1, infinity + normal // 2]
    positive, negative = ([mask >> bit & 1 for bit in bits] for bits in (_POSITIVE_CLASSES, _NEGATIVE_CLASSES))
    if positive == negative:
        x, wanted, starts = b.emit(ops.FABS, x), positive, [*starts, sign]
    else:
        wanted, starts = positive + negative, [*starts, *(sign + start for start in starts), 2 * sign]
    edges = [start for start, now, before in zip(starts, [*wanted, 0], [0, *wanted], strict=True) if now != before]
    bits = b.bitcast(x, int_type(x.type.bits))
    tests = [
        b.with_number(ops.IEQ, bits, low)
        if high == low + 1
        else b.with_number(ops.ULT, b.with_number(ops.IADD, bits, -low), high - low)
        for low, high in zip(edges[::2], edges[1::2], strict=True)
    ]
    return reduce(partial(b.emit, ops.OR), tests) if tests else FALSE


def _median(b: Emitter, x: Value, y: Value, z: Value) -> Value:
    if isinstance(y, Const) and isinstance(z, Const) and y.number <= z.number:
        return mathlib.clamp(b, x, y, z)
    return b.emit(ops.FMAX, b.emit(ops.FMIN, x, y), b.emit(ops.FMIN, b.emit(ops.FMAX, x, y), z))


def _in_revolutions(op: ops.Op, b: Emitter, x: Value) -> Value:
    return b.emit(op, mathlib.scale(b, x, math.tau))


def _multiply_24(extract: ops.Op, b: Emitter, x: Value, y: Value) -> Value:
    return b.emit(ops.IMUL, *(b.emit(extract, factor, const(I32, 0), const(I32, 24)) for factor in (x, y)))


def _count_lower_lanes(half: ops.Op, b: Emitter, mask: Value, start: Value) -> Value:
    lower_lanes = b.with_number(ops.IADD, b.emit(ops.SHL, const(I64, 1), b.system("lane_id")), -1)
    return b.emit(ops.IADD, b.emit(ops.BIT_COUNT, b.emit(ops.AND, b.emit(half, lower_lanes), mask)), start)


def _ballot(call: Call) -> list[Value]:
    return [call.b.convert(ops.TRUNC, call.b.emit(ops.BALLOT, call.scalar(0)), call.type.lane.type)]


def _permute(b: Emitter, byte_address: Value, x: Value) -> Value:
    return b.emit(ops.READ_LANE, x, b.emit(ops.UBFE, byte_address, const(I32, 2), const(I32, 6)))


def _buffer_address(call: Call, space: Type, first: int, offsets: int) -> Value:
    """Returns the address that a descriptor argument and the offsets after it select."""
    buffer = call.context.resources.buffer(call.values(first), space)
    offset = reduce(partial(call.b.emit, ops.IADD), [call.scalar(first + 1 + index) for index in range(offsets)])
    return call.b.emit(ops.PTRADD, buffer, offset)


def _buffer_load(space: Type, offsets: int, call: Call) -> list[Value]:
    return call.context.memory.load(call.type, _buffer_address(call, space, 0, offsets))


def _buffer_store(call: Call) -> list[Value]:
    call.context.memory.store(call.type_of(0), _buffer_address(call, BUFFER, 1, 2), call.values(0))
    return []


_OPS = {
    "rcp": ops.FRCP,
    "rsq": ops.FRSQ,
    "sqrt": ops.FSQRT,
    "exp2": ops.FEXP2,
    "log": ops.FLOG2,
    "fract": ops.FFRACT,
    "ldexp": ops.FLDEXP,
    "fdiv.fast": ops.FDIV,
    "fmad.ftz": ops.FFMA,
    "frexp.mant": ops.FMANTISSA,
    "ubfe": ops.UBFE,
    "sbfe": ops.SBFE,
    "readfirstlane": ops.READ_FIRST,
    "readlane": ops.READ_LANE,
}
_BY_NAME: dict[str, Intrinsic] = {
    **{name: alu(op) for name, op in _OPS.items()},
    **dict.fromkeys(("s.waitcnt", "s.sleep", "s.setprio", "sched.barrier", "sched.group.barrier"), no_op),
    "frexp.exp": lambda call: [mathlib.resize(call.b, call.b.emit(ops.FEXPONENT, call.scalar(0)), call.type.lane.type)],
    "class": float_class,
    "fmed3": lanewise(3, _median),
    "sin": lanewise(1, partial(_in_revolutions, ops.FSIN)),
    "cos": lanewise(1, partial(_in_revolutions, ops.FCOS)),
    "mul.u24": lanewise(2, partial(_multiply_24, ops.UBFE)),
    "mul.i24": lanewise(2, partial(_multiply_24, ops.SBFE)),
    "mbcnt.lo": lanewise(2, partial(_count_lower_lanes, ops.LOW)),
    "mbcnt.hi": lanewise(2, partial(_count_lower_lanes, ops.HIGH)),
    "ballot": _ballot,
    "ds.bpermute": lanewise(2, _permute),
    "wavefrontsize": lambda call: [call.b.system("subgroup_size")],
    "wave.barrier": effect(ops.FENCE),
    "s.buffer.load": partial(_buffer_load, UNIFORM, 1),
    "raw.buffer.load": partial(_buffer_load, BUFFER, 2),
    "raw.buffer.store": _buffer_store,
}
INTRINSICS = {f"amdgcn.{name}": intrinsic for name, intrinsic in _BY_NAME.items()}
