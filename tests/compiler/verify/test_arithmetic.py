"""The ALU opcodes' definitions, which folding, the interpreter and the simulators all trust, against plain Python."""

import math
import struct
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from shaderdelta.compiler.ir import ops
from shaderdelta.compiler.ir.arithmetic import raw_bits
from shaderdelta.compiler.ir.types import BOOL
from tests.compiler.generator.expressions import FORMS

FLOAT_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -0.3, 3.0, 255.9, -128.9, 6e4, 2.0**31, -(2.0**63), 2.0**64, 1e-40]
FLOAT_EDGES += [math.inf, -math.inf, math.nan]
PACKING = {16: "e", 32: "f", 64: "d"}


def edges(type):
    if type.kind == "float":
        return [rounded(number, type.bits) for number in FLOAT_EDGES]
    top = 2 ** (type.bits - 1)
    return sorted({number % (2 * top) for number in (0, 1, 2, 7, 31, 32, 33, -1, -7, top, top - 1, 0x9E3779B97F4A7C10)})


def rounded(number, bits):
    try:
        return struct.unpack(PACKING[bits], struct.pack(PACKING[bits], number))[0]
    except OverflowError:
        return math.copysign(math.inf, number)


class Int(int):
    """Unsigned, and aware of its width."""

    def __new__(cls, value, bits):
        self = super().__new__(cls, value)
        self.bits, self.signed = bits, value - (value >> (bits - 1) << bits)
        return self


def whole(function):
    """Rounds to a whole float, keeping the sign."""
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def smaller(a, b):
    numbers = [x for x in (a, b) if not math.isnan(x)]
    return min(numbers, key=lambda x: (x, math.copysign(1, x)), default=math.nan)


def divide(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def square_root(x):
    return math.nan if x < 0 else math.sqrt(x)


def scale(x, exponent):
    try:
        return math.ldexp(x, exponent)
    except OverflowError:
        return math.copysign(math.inf, x)


def quotient(a, b):
    return math.trunc(Fraction(a, b))


def field(value, offset, count, is_signed):
    count %= 32
    return (
        Int((value >> offset % 32) % 2**count, count).signed
        if is_signed and count
        else (value >> offset % 32) % 2**count
    )


def saturate(x, low, high):
    return 0 if math.isnan(x) else math.trunc(max(low, min(high, x)))


def where_defined(function):
    """Python raises where IEEE 754 has a special result. Those are not compared."""

    def apply(*args):
        try:
            return function(*args)
        except (ValueError, OverflowError):
            return None

    return apply


DEFINITIONS = {
    "copy": lambda x: x,
    "select": lambda condition, a, b: a if condition else b,
    "fneg": lambda x: -x,
    "fabs": abs,
    "fsat": lambda x: min(x, 1.0) if x > 0 else 0.0,
    "fadd": lambda a, b: a + b,
    "fsub": lambda a, b: a - b,
    "fmul": lambda a, b: a * b,
    "fdiv": divide,
    "ffma": lambda a, b, c: a * b + c,
    "fmin": smaller,
    "fmax": lambda a, b: -smaller(-a, -b),
    "fsign": lambda x: float((x > 0) - (x < 0)),
    "ffloor": whole(math.floor),
    "fceil": whole(math.ceil),
    "ftrunc": whole(math.trunc),
    "fround": whole(round),
    "ffract": lambda x: x - whole(math.floor)(x),
    "frcp": lambda x: divide(1.0, x),
    "fsqrt": square_root,
    "frsq": lambda x: divide(1.0, square_root(x)),
    "fexp2": where_defined(math.exp2),
    "flog2": where_defined(math.log2),
    "fpow": where_defined(math.pow),
    "fsin": where_defined(math.sin),
    "fcos": where_defined(math.cos),
    "fldexp": lambda x, exponent: scale(x, exponent.signed),
    "fmantissa": lambda x: math.frexp(x)[0],
    "fexponent": lambda x: math.frexp(x)[1],
    "ineg": lambda x: -x,
    "iabs": lambda x: abs(x.signed),
    "iadd": lambda a, b: a + b,
    "isub": lambda a, b: a - b,
    "imul": lambda a, b: a * b,
    "smul_high": lambda a, b: a.signed * b.signed >> a.bits,
    "umul_high": lambda a, b: a * b >> a.bits,
    "sdiv": lambda a, b: quotient(a.signed, b.signed) if b else None,
    "udiv": lambda a, b: a // b if b else None,
    "srem": lambda a, b: a.signed - b.signed * quotient(a.signed, b.signed) if b else None,
    "urem": lambda a, b: a % b if b else None,
    "smin": lambda a, b: min(a.signed, b.signed),
    "smax": lambda a, b: max(a.signed, b.signed),
    "umin": min,
    "umax": max,
    "not": lambda x: ~x,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "shl": lambda x, count: x << count % x.bits,
    "lshr": lambda x, count: x >> count % x.bits,
    "ashr": lambda x, count: x.signed >> count % x.bits,
    "ubfe": lambda x, offset, count: field(x, offset, count, is_signed=False),
    "sbfe": lambda x, offset, count: field(x.signed, offset, count, is_signed=True),
    "bit_count": int.bit_count,
    "bit_reverse": lambda x: int(f"{x:0{x.bits}b}"[::-1], 2),
    "find_lsb": lambda x: (x & -x).bit_length() - 1,
    "find_msb": lambda x: x.bit_length() - 1,
    "feq": lambda a, b: a == b,
    "fne": lambda a, b: a != b,
    "flt": lambda a, b: a < b,
    "fge": lambda a, b: a >= b,
    "ieq": lambda a, b: a == b,
    "ine": lambda a, b: a != b,
    "slt": lambda a, b: a.signed < b.signed,
    "sge": lambda a, b: a.signed >= b.signed,
    "ult": lambda a, b: a < b,
    "uge": lambda a, b: a >= b,
    "zext": lambda x: x,
    "sext": lambda x: x.signed,
    "trunc": lambda x: x,
    "fconvert": lambda x: x,
    "s2f": lambda x: float(x.signed),
    "u2f": float,
    "pack": lambda low, high: low + (high << 32),
    "low": lambda x: x,
    "high": lambda x: x >> 32,
}

# These also take the result's width.
SIZED_DEFINITIONS = {
    "flerp": lambda a, b, t, bits: rounded(a * rounded(1 - t, bits), bits) + rounded(b * t, bits),
    "f2s": lambda x, bits: saturate(x, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1),
    "f2u": lambda x, bits: saturate(x, 0, 2**bits - 1),
}

# Maths libraries differ in the last bit of a double.
TRANSCENDENTAL = (ops.FEXP2, ops.FLOG2, ops.FPOW, ops.FSIN, ops.FCOS)


def expected_value(op, args, type):
    value = DEFINITIONS[op.name](*args) if op.name in DEFINITIONS else SIZED_DEFINITIONS[op.name](*args, type.bits)
    if value is None:
        return None
    return rounded(value, type.bits) if type.kind == "float" else int(value) % 2**type.bits


@pytest.mark.parametrize("op", dict.fromkeys(op for op, _, _ in FORMS if op is not ops.BITCAST), ids=str)
def test_edge_values(op):
    for arg_types, type in [(args, result) for other, args, result in FORMS if other is op]:
        rows = list(product(*map(edges, arg_types)))
        columns = [np.array(column, arg.dtype) for column, arg in zip(zip(*rows, strict=True), arg_types, strict=True)]
        with np.errstate(all="ignore"):
            results = ops.evaluate(op, type, columns)
        assert results.dtype == type.dtype
        for row, found in zip(rows, results.tolist(), strict=True):
            args = [x if arg.kind == "float" else Int(x, arg.bits) for x, arg in zip(row, arg_types, strict=True)]
            if (expected := expected_value(op, args, type)) is None:
                continue
            is_close = op in TRANSCENDENTAL and math.isclose(found, expected, rel_tol=1e-15)
            assert is_close or repr(int(found) if type is BOOL else found) == repr(expected), (arg_types, type, row)


def test_only_operations_that_move_bits_keep_a_nans_payload():
    for op, arg_types, type in FORMS:
        if type.kind == "float" and all(arg.kind == "float" for arg in arg_types):
            nans = [(raw_bits(np.full(1, np.nan, arg.dtype)) + 5).view(arg.dtype) for arg in arg_types]
            with np.errstate(all="ignore"):
                result = ops.evaluate(op, type, nans)
            assert (raw_bits(result)[0] % 16 == 5) == op.keeps_nan, (op, type)
