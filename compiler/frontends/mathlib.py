"""Expands the library functions that no GPU has an instruction for, about as briefly as drivers do.

Each takes a builder and scalars of one type. The accuracy is that of single-precision graphics code at any width.
"""

import math
from collections.abc import Sequence

from ..ir import Builder, Type, Value, const, ops
from ..ir.types import I32, int_type

# atan(x) / x as a polynomial in x squared, on [0, 1], from the constant term up.
_ATAN = (0.99997726, -0.33262347, 0.19354346, -0.11643287, 0.05265332, -0.01172120)
# acos(x) / sqrt(1 - x) as a polynomial in x, on [0, 1].
_ACOS = (1.5707288, -0.2121144, 0.0742610, -0.0187293)
# asin(x) / x as a polynomial in x squared, on [0, 0.5].
_ASIN = (1.0, 0.1651, 0.0943)


def _like(x: Value, number: float) -> Value:
    return const(x.type, number)


def scale(b: Builder, x: Value, factor: float) -> Value:
    return b.emit(ops.FMUL, x, _like(x, factor))


def _polynomial(b: Builder, x: Value, coefficients: Sequence[float]) -> Value:
    result = _like(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = b.emit(ops.FFMA, result, x, _like(x, coefficient))
    return result


def _odd_polynomial(b: Builder, x: Value, coefficients: Sequence[float]) -> Value:
    return b.emit(ops.FMUL, x, _polynomial(b, b.emit(ops.FMUL, x, x), coefficients))


def _is_negative(b: Builder, x: Value) -> Value:
    return b.emit(ops.FLT, x, _like(x, 0))


def _subtract_from_if(b: Builder, condition: Value, number: float, x: Value) -> Value:
    return b.emit(ops.SELECT, condition, b.emit(ops.FSUB, _like(x, number), x), x)


def _negate_if(b: Builder, condition: Value, x: Value) -> Value:
    return b.emit(ops.SELECT, condition, b.emit(ops.FNEG, x), x)


def exp(b: Builder, x: Value) -> Value:
    return b.emit(ops.FEXP2, scale(b, x, math.log2(math.e)))


def exp10(b: Builder, x: Value) -> Value:
    return b.emit(ops.FEXP2, scale(b, x, math.log2(10)))


def log(b: Builder, x: Value) -> Value:
    return scale(b, b.emit(ops.FLOG2, x), math.log(2))


def log10(b: Builder, x: Value) -> Value:
    return scale(b, b.emit(ops.FLOG2, x), math.log10(2))


def tan(b: Builder, x: Value) -> Value:
    return b.emit(ops.FDIV, b.emit(ops.FSIN, x), b.emit(ops.FCOS, x))


def _acos_of_magnitude(b: Builder, magnitude: Value) -> Value:
    root = b.emit(ops.FSQRT, b.emit(ops.FSUB, _like(magnitude, 1), magnitude))
    return b.emit(ops.FMUL, root, _polynomial(b, magnitude, _ACOS))


def acos(b: Builder, x: Value) -> Value:
    return _subtract_from_if(b, _is_negative(b, x), math.pi, _acos_of_magnitude(b, b.emit(ops.FABS, x)))


def asin(b: Builder, x: Value) -> Value:
    # Going through acos loses all precision near zero.
    magnitude = b.emit(ops.FABS, x)
    far = b.emit(ops.FSUB, _like(x, math.pi / 2), _acos_of_magnitude(b, magnitude))
    is_near = b.emit(ops.FLT, magnitude, _like(x, 0.5))
    return b.emit(ops.SELECT, is_near, _odd_polynomial(b, x, _ASIN), _negate_if(b, _is_negative(b, x), far))


def atan(b: Builder, x: Value) -> Value:
    magnitude = b.emit(ops.FABS, x)
    angle = _odd_polynomial(b, b.emit(ops.FMIN, magnitude, b.emit(ops.FRCP, magnitude)), _ATAN)
    angle = _subtract_from_if(b, b.emit(ops.FLT, _like(x, 1), magnitude), math.pi / 2, angle)
    return _negate_if(b, _is_negative(b, x), angle)


def atan2(b: Builder, y: Value, x: Value) -> Value:
    rise, run = b.emit(ops.FABS, y), b.emit(ops.FABS, x)
    # Saturation turns the NaN of 0 / 0 into 0.
    slope = b.emit(ops.FSAT, b.emit(ops.FDIV, b.emit(ops.FMIN, rise, run), b.emit(ops.FMAX, rise, run)))
    angle = _subtract_from_if(b, b.emit(ops.FLT, run, rise), math.pi / 2, _odd_polynomial(b, slope, _ATAN))
    angle = _subtract_from_if(b, _is_negative(b, x), math.pi, angle)
    return _negate_if(b, _is_negative(b, y), angle)


def _half_sum_of_exponentials(b: Builder, op: ops.Op, x: Value) -> Value:
    rising = exp(b, x)
    return scale(b, b.emit(op, rising, b.emit(ops.FRCP, rising)), 0.5)


def sinh(b: Builder, x: Value) -> Value:
    return _half_sum_of_exponentials(b, ops.FSUB, x)


def cosh(b: Builder, x: Value) -> Value:
    return _half_sum_of_exponentials(b, ops.FADD, x)


def tanh(b: Builder, x: Value) -> Value:
    # 1 - 2 / (e^2x + 1) stays finite when the exponential overflows.
    rising = b.emit(ops.FEXP2, scale(b, x, 2 * math.log2(math.e)))
    return _polynomial(b, b.emit(ops.FRCP, b.emit(ops.FADD, rising, _like(x, 1))), (1, -2))


def _log_of_sum_with_root(b: Builder, x: Value, addend: float) -> Value:
    return log(b, b.emit(ops.FADD, x, b.emit(ops.FSQRT, b.emit(ops.FFMA, x, x, _like(x, addend)))))


def asinh(b: Builder, x: Value) -> Value:
    return _negate_if(b, _is_negative(b, x), _log_of_sum_with_root(b, b.emit(ops.FABS, x), 1))


def acosh(b: Builder, x: Value) -> Value:
    return _log_of_sum_with_root(b, x, -1)


def atanh(b: Builder, x: Value) -> Value:
    ratio = b.emit(ops.FDIV, b.emit(ops.FADD, _like(x, 1), x), b.emit(ops.FSUB, _like(x, 1), x))
    return scale(b, b.emit(ops.FLOG2, ratio), math.log(2) / 2)


def _remainder_after(b: Builder, rounding: ops.Op, x: Value, y: Value) -> Value:
    return b.emit(ops.FSUB, x, b.emit(ops.FMUL, y, b.emit(rounding, b.emit(ops.FDIV, x, y))))


def mod(b: Builder, x: Value, y: Value) -> Value:
    """Emits the float remainder with the divisor's sign, as in GLSL."""
    return _remainder_after(b, ops.FFLOOR, x, y)


def remainder(b: Builder, x: Value, y: Value) -> Value:
    """Emits the float remainder with the dividend's sign, as in C's fmod."""
    return _remainder_after(b, ops.FTRUNC, x, y)


def clamp(b: Builder, x: Value, low: Value, high: Value) -> Value:
    if low is _like(x, 0) and high is _like(x, 1):
        return b.emit(ops.FSAT, x)
    return b.emit(ops.FMIN, b.emit(ops.FMAX, x, low), high)


def step(b: Builder, edge: Value, x: Value) -> Value:
    return b.emit(ops.SELECT, b.emit(ops.FLT, x, edge), _like(x, 0), _like(x, 1))


def smoothstep(b: Builder, low: Value, high: Value, x: Value) -> Value:
    t = b.emit(ops.FSAT, b.emit(ops.FDIV, b.emit(ops.FSUB, x, low), b.emit(ops.FSUB, high, low)))
    return b.emit(ops.FMUL, b.emit(ops.FMUL, t, t), _polynomial(b, t, (3, -2)))


def copysign(b: Builder, magnitude: Value, sign: Value) -> Value:
    bits = int_type(sign.type.bits)
    sign_bit = 1 << (bits.bits - 1)
    low = b.emit(ops.AND, b.bitcast(magnitude, bits), const(bits, sign_bit - 1))
    high = b.emit(ops.AND, b.bitcast(sign, bits), const(bits, sign_bit))
    return b.bitcast(b.emit(ops.OR, low, high), sign.type)


def round_away(b: Builder, x: Value) -> Value:
    """Rounds to the nearest integer, with ties away from zero."""
    whole = b.emit(ops.FTRUNC, x)
    rounds_up = b.emit(ops.FGE, b.emit(ops.FABS, b.emit(ops.FSUB, x, whole)), _like(x, 0.5))
    return b.emit(ops.FADD, whole, copysign(b, b.emit(ops.SELECT, rounds_up, _like(x, 1), _like(x, 0)), x))


def is_nan(b: Builder, x: Value) -> Value:
    return b.emit(ops.FNE, x, x)


def is_inf(b: Builder, x: Value) -> Value:
    return b.emit(ops.FEQ, b.emit(ops.FABS, x), _like(x, math.inf))


def dot(b: Builder, xs: Sequence[Value], ys: Sequence[Value]) -> Value:
    total = b.emit(ops.FMUL, xs[0], ys[0])
    for x, y in zip(xs[1:], ys[1:], strict=True):
        total = b.emit(ops.FADD, total, b.emit(ops.FMUL, x, y))
    return total


def length(b: Builder, xs: Sequence[Value]) -> Value:
    return b.emit(ops.FABS, xs[0]) if len(xs) == 1 else b.emit(ops.FSQRT, dot(b, xs, xs))


def cross(b: Builder, xs: Sequence[Value], ys: Sequence[Value]) -> list[Value]:
    return [
        b.emit(ops.FSUB, b.emit(ops.FMUL, xs[i], ys[j]), b.emit(ops.FMUL, xs[j], ys[i]))
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]


def smod(b: Builder, x: Value, y: Value) -> Value:
    """Emits the integer remainder that takes the divisor's sign."""
    rest, zero = b.emit(ops.SREM, x, y), _like(x, 0)
    is_off = b.emit(ops.AND, b.emit(ops.INE, rest, zero), b.emit(ops.SLT, b.emit(ops.XOR, rest, y), zero))
    return b.emit(ops.SELECT, is_off, b.emit(ops.IADD, rest, y), rest)


def resize(b: Builder, x: Value, type: Type, signed: bool = False) -> Value:
    """Truncates or extends an integer to a type."""
    if x.type is type:
        return x
    return b.emit(ops.TRUNC if type.bits < x.type.bits else ops.SEXT if signed else ops.ZEXT, x, type=type)


def byte_swap(b: Builder, x: Value) -> Value:
    result: Value = _like(x, 0)
    for shift in range(0, x.type.bits, 8):
        byte = b.emit(ops.AND, b.emit(ops.LSHR, x, const(I32, shift)), _like(x, 0xFF))
        result = b.emit(ops.OR, result, b.emit(ops.SHL, byte, const(I32, x.type.bits - 8 - shift)))
    return result
