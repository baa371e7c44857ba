"""Float operations and conversions that can be built, bit for bit, from simpler ones."""

import math

import numpy as np

from ...ir import Instr, Type, Value, const, ops
from ...ir.types import F32, F64, I32, I64, int_type
from ...runner import Context, Pass, module_pass
from .code import Code, Expansion, expand
from .features import Features

_WORD = 2.0**32


def expand_exact(features: Features) -> Pass:
    def replacement(instr: Instr) -> Value | None:
        op = instr.op
        if op in _EXPANSIONS and not features.has(op, instr.args[0].type):
            return _EXPANSIONS[op](Code.at(instr), *instr.args)
        if op in _CONVERSIONS and I64 in (instr.args[0].type, instr.result.type) and op not in features.int64:
            return _CONVERSIONS[op](Code.at(instr), instr.args[0], instr.result.type)
        return None

    @module_pass(required=True)
    def expand_exact(context: Context) -> None:
        """Build the rounding, exponent and 64-bit conversion operations that the target lacks."""
        context.fired(expand(context.module.entry, _EXPANSIONS | _CONVERSIONS, replacement))

    return expand_exact


def _sign(code: Code, x: Value) -> Value:
    not_positive = code(ops.SELECT, code(ops.FLT, x, 0), -1, 0, type=x.type)
    return code(ops.SELECT, code(ops.FLT, 0, x), 1, not_positive)


def _with_sign_of(code: Code, magnitude: Value, x: Value) -> Value:
    bits = int_type(x.type.bits)
    sign = code(ops.AND, code.cast(x, bits), 1 << (bits.bits - 1))
    return code.cast(code(ops.OR, code.cast(magnitude, bits), sign), x.type)


def _round(code: Code, x: Value) -> Value:
    """Rounds by adding a number so large that it leaves no room for a fraction."""
    large = 2.0 ** np.finfo(x.type.dtype).nmant
    size = code(ops.FABS, x)
    rounded = code(ops.FADD, code(ops.FADD, size, large), -large)
    return code(ops.SELECT, code(ops.FLT, size, large), _with_sign_of(code, rounded, x), x)


def _floor(code: Code, x: Value) -> Value:
    nearest = code(ops.FROUND, x)
    return code(ops.SELECT, code(ops.FLT, x, nearest), code(ops.FADD, nearest, -1), nearest)


def _ceil(code: Code, x: Value) -> Value:
    return code(ops.FNEG, code(ops.FFLOOR, code(ops.FNEG, x)))


def _truncate(code: Code, x: Value) -> Value:
    return _with_sign_of(code, code(ops.FFLOOR, code(ops.FABS, x)), x)


def _fraction(code: Code, x: Value) -> Value:
    return code(ops.FSUB, x, code(ops.FFLOOR, x))


def _power_of_two(code: Code, exponent: Value, type: Type) -> Value:
    layout, bits = np.finfo(type.dtype), int_type(type.bits)
    biased = code.resize(code(ops.IADD, exponent, layout.maxexp - 1), bits)
    return code.cast(code(ops.SHL, biased, layout.nmant), type)


def _ldexp(code: Code, x: Value, exponent: Value) -> Value:
    """Scales in three steps. The first two stop short of the subnormal numbers, so that only the last one rounds."""
    layout = np.finfo(x.type.dtype)
    lowest, highest = layout.minexp, layout.maxexp - 1
    for _ in range(2):
        down = code(ops.SELECT, code(ops.SLT, exponent, lowest), lowest + layout.nmant + 1, 0)
        step = code(ops.SELECT, code(ops.SLT, highest, exponent), highest, down)
        x = code(ops.FMUL, x, _power_of_two(code, step, x.type))
        exponent = code(ops.ISUB, exponent, step)
    rest = code(ops.SMIN, code(ops.SMAX, exponent, lowest), highest)
    return code(ops.FMUL, x, _power_of_two(code, rest, x.type))


def _normalized(code: Code, x: Value) -> tuple[Value, Value, Value]:
    """Returns the bits of x, scaled out of the subnormals, that scale's exponent, and whether x has an exponent."""
    layout = np.finfo(x.type.dtype)
    size = code(ops.FABS, x)
    is_tiny = code(ops.FLT, size, float(layout.smallest_normal))
    scaled = code(ops.SELECT, is_tiny, code(ops.FMUL, x, 2.0**layout.nmant), x)
    is_regular = code(ops.AND, code(ops.FLT, 0, size), code(ops.FLT, size, math.inf))
    return code.cast(scaled, int_type(x.type.bits)), code(ops.SELECT, is_tiny, layout.nmant, 0), is_regular


def _exponent(code: Code, x: Value) -> Value:
    layout = np.finfo(x.type.dtype)
    bits, scale, is_regular = _normalized(code, x)
    field = code(ops.AND, code.resize(code(ops.LSHR, bits, layout.nmant), I32), (1 << layout.nexp) - 1)
    return code(ops.SELECT, is_regular, code(ops.ISUB, code(ops.IADD, field, layout.minexp), scale), 0)


def _mantissa(code: Code, x: Value) -> Value:
    bits, _, is_regular = _normalized(code, x)
    sign_and_fraction = code(ops.AND, bits, ~const(x.type, math.inf).bits)
    mantissa = code.cast(code(ops.OR, sign_and_fraction, const(x.type, 0.5).bits), x.type)
    return code(ops.SELECT, is_regular, mantissa, x)


def _unsigned_to_float(code: Code, x: Value, type: Type) -> Value:
    low, high = code(ops.LOW, x), code(ops.HIGH, x)
    if type is F64:
        return code(ops.FADD, code(ops.FMUL, code(ops.U2F, high, type=F64), _WORD), code(ops.U2F, low, type=F64))
    # Keep the top 32 bits, and remember in the lowest of them whether any others were set.
    dropped = code(ops.IADD, code(ops.FIND_MSB, high), 1)
    kept = code(ops.LSHR, x, dropped)
    sticky = code(ops.SELECT, code(ops.INE, code(ops.SHL, kept, dropped), x), 1, 0)
    rounded = code(ops.U2F, code(ops.OR, code(ops.LOW, kept), sticky), type=F32)
    return code(ops.FMUL, rounded, _power_of_two(code, dropped, F32))


def _signed_to_float(code: Code, x: Value, type: Type) -> Value:
    size = code(ops.U2F, code(ops.IABS, x), type=type)
    return code(ops.SELECT, code(ops.SLT, code(ops.HIGH, x), 0), code(ops.FNEG, size), size)


def _float_to_unsigned(code: Code, x: Value, type: Type) -> Value:
    high = code(ops.F2U, code(ops.FMUL, x, 1 / _WORD), type=I32)
    rest = code(ops.FSUB, x, code(ops.FMUL, code(ops.U2F, high, type=x.type), _WORD))
    low = code(ops.SELECT, code(ops.FGE, x, _WORD * _WORD), -1, code(ops.F2U, rest, type=I32))
    return code(ops.PACK, low, high, type=type)


def _float_to_signed(code: Code, x: Value, type: Type) -> Value:
    size = code(ops.F2U, code(ops.FABS, x), type=type)
    negative = code(ops.INEG, code(ops.UMIN, size, 1 << 63))
    return code(ops.SELECT, code(ops.FLT, x, 0), negative, code(ops.UMIN, size, (1 << 63) - 1))


_EXPANSIONS: dict[ops.Op, Expansion] = {
    ops.FSIGN: _sign,
    ops.FROUND: _round,
    ops.FFLOOR: _floor,
    ops.FCEIL: _ceil,
    ops.FTRUNC: _truncate,
    ops.FFRACT: _fraction,
    ops.FLDEXP: _ldexp,
    ops.FEXPONENT: _exponent,
    ops.FMANTISSA: _mantissa,
}
_CONVERSIONS: dict[ops.Op, Expansion] = {
    ops.U2F: _unsigned_to_float,
    ops.S2F: _signed_to_float,
    ops.F2U: _float_to_unsigned,
    ops.F2S: _float_to_signed,
}
