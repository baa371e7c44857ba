"""Looks up the translation of an intrinsic by name, and translates the target-independent ones."""

import re
from collections.abc import Callable
from functools import lru_cache, partial, reduce

from ...errors import CompileError
from ...ir import FALSE, Const, Value, const, ops
from ...ir.types import I32
from .. import mathlib
from . import amdgpu, copies, images, queries
from .arithmetic import integer_op
from .call import Call, Intrinsic, alu, lanewise, no_op
from .emitter import Emitter
from .errors import unsupported

_TYPE_SUFFIXES = re.compile(r"(\.(v[0-9]+)?([if][0-9]+|bf16|p[0-9]\w*|sl_\w+))+$")
_MANGLED = re.compile(r"_Z([0-9]{1,2})(\w+)", re.ASCII)
_FLOAT_PARAMETERS = re.compile(r"(Dv[0-9]+_|[fd]|Dh|S_)+")


@lru_cache(maxsize=1024)
def find_intrinsic(name: str) -> Intrinsic | None:
    if name.startswith("llvm."):
        stem = _TYPE_SUFFIXES.sub("", name[:200]).removeprefix("llvm.").removeprefix("experimental.")
        return _INTRINSICS.get(stem) or images.find(stem)
    if mangled := _MANGLED.fullmatch(name):  # OpenCL's built-in functions, where no library was linked in
        stem, parameters = mangled[2][: int(mangled[1])], mangled[2][int(mangled[1]) :]
        is_math = _FLOAT_PARAMETERS.fullmatch(parameters) is not None
        return _OPENCL_MATH.get(stem.removeprefix("native_")) if is_math else queries.OPENCL_FUNCTIONS.get(stem)
    return None


def _any_width(op: ops.Op) -> Intrinsic:
    count = len(op.signature.args)
    return lambda call: [integer_op(call.b, op, call.type.lane, *lane) for lane in call.lanes(count)]


def _check_width(call: Call) -> None:
    scalar = call.type_of(0).lane
    if scalar.type.kind != "int" or scalar.bits != scalar.type.bits:
        raise unsupported(f"@{call.instruction.keyword} on {scalar}")


def _native_width(count: int, function: Callable[..., Value]) -> Intrinsic:
    def translate(call: Call) -> list[Value]:
        _check_width(call)
        return [function(call.b, *lane) for lane in call.lanes(count)]

    return translate


def _leading_zeros(b: Emitter, x: Value) -> Value:
    return mathlib.resize(b, b.emit(ops.ISUB, const(I32, x.type.bits - 1), b.emit(ops.FIND_MSB, x)), x.type)


def _trailing_zeros(b: Emitter, x: Value) -> Value:
    return mathlib.resize(b, b.with_number(ops.UMIN, b.emit(ops.FIND_LSB, x), x.type.bits), x.type)


def _funnel_shift(is_left: bool, b: Emitter, high: Value, low: Value, amount: Value) -> Value:
    near, far, towards, away = (high, low, ops.SHL, ops.LSHR) if is_left else (low, high, ops.LSHR, ops.SHL)
    last = high.type.bits - 1
    count = b.with_number(ops.AND, mathlib.resize(b, amount, I32), last)
    if isinstance(count, Const) and count.bits:
        incoming = b.emit(away, far, const(I32, last + 1 - count.bits))
    else:  # in two steps, since a shift by the whole width would wrap
        incoming = b.emit(away, b.emit(away, far, const(I32, 1)), b.with_number(ops.XOR, count, last))
    return b.emit(ops.OR, b.emit(towards, near, count), incoming)


def _overflows(b: Emitter, op: ops.Op, signed: bool, x: Value, y: Value, result: Value) -> Value:
    if op is ops.IMUL:
        expected = b.emit(ops.ASHR, result, const(I32, x.type.bits - 1)) if signed else const(x.type, 0)
        return b.emit(ops.INE, b.emit(ops.SMUL_HIGH if signed else ops.UMUL_HIGH, x, y), expected)
    if not signed:
        return b.emit(ops.ULT, result, x) if op is ops.IADD else b.emit(ops.ULT, x, y)
    # A sum is below x just when y is negative, and a difference is negative just when x is below y.
    lesser, greater, negative = (result, x, y) if op is ops.IADD else (x, y, result)
    return b.emit(ops.XOR, b.emit(ops.SLT, lesser, greater), b.with_number(ops.SLT, negative, 0))


def _with_overflow(op: ops.Op, signed: bool, call: Call) -> list[Value]:
    _check_width(call)
    lanes = [(x, y, call.b.emit(op, x, y)) for x, y in call.lanes(2)]
    return [result for _, _, result in lanes] + [_overflows(call.b, op, signed, *lane) for lane in lanes]


def _saturating(op: ops.Op, signed: bool, b: Emitter, x: Value, y: Value) -> Value:
    result = b.emit(op, x, y)
    limit: Value = const(x.type, -1 if op is ops.IADD else 0)
    if signed:  # a result that has wrapped has the wrong sign
        sign = b.emit(ops.ASHR, result, const(I32, x.type.bits - 1))
        limit = b.with_number(ops.XOR, sign, 1 << (x.type.bits - 1))
    return b.emit(ops.SELECT, _overflows(b, op, signed, x, y, result), limit, result)


def _propagating_nan(op: ops.Op, b: Emitter, x: Value, y: Value) -> Value:
    result = b.emit(op, x, y)
    either = b.emit(ops.OR, mathlib.is_nan(b, x), mathlib.is_nan(b, y))
    return b.emit(ops.SELECT, either, const(x.type, float("nan")), result)


def _integer_power(b: Emitter, x: Value, exponent: Value) -> Value:
    magnitude = b.emit(ops.FPOW, b.emit(ops.FABS, x), b.emit(ops.S2F, exponent, type=x.type))
    is_odd = b.with_number(ops.INE, b.with_number(ops.AND, exponent, 1), 0)
    return b.emit(ops.SELECT, is_odd, mathlib.copysign(b, magnitude, x), magnitude)


def _frexp(call: Call) -> list[Value]:
    return [call.b.emit(op, x) for op in (ops.FMANTISSA, ops.FEXPONENT) for x in call.values(0)]


def _reduction(op: ops.Op, call: Call) -> list[Value]:
    """Translates a vector reduction. Float sums and products take their starting value as the first argument."""
    values = call.values(0) + (call.values(1) if op in (ops.FADD, ops.FMUL) else [])
    is_float = values[0].type.kind == "float"
    return [reduce(partial(call.b.emit, op) if is_float else partial(integer_op, call.b, op, call.type.lane), values)]


def _on_floats(count: int, function: Callable[..., Value]) -> Intrinsic:
    def translate(call: Call) -> list[Value]:
        if call.scalar(0).type.kind != "float":
            raise CompileError(f"@{call.instruction.keyword} cannot take {call.type_of(0)}")
        return [function(call.b, *lane) for lane in call.lanes(count)]

    return translate


def _first_argument(call: Call) -> list[Value]:
    return call.values(0)


_FLOAT_OPS = {
    "fabs": ops.FABS,
    "sqrt": ops.FSQRT,
    "floor": ops.FFLOOR,
    "ceil": ops.FCEIL,
    "trunc": ops.FTRUNC,
    "rint": ops.FROUND,
    "nearbyint": ops.FROUND,
    "roundeven": ops.FROUND,
    "sin": ops.FSIN,
    "cos": ops.FCOS,
    "exp2": ops.FEXP2,
    "log2": ops.FLOG2,
    "pow": ops.FPOW,
    "fma": ops.FFMA,
    "fmuladd": ops.FFMA,
    "minnum": ops.FMIN,
    "maxnum": ops.FMAX,
    "minimumnum": ops.FMIN,
    "maximumnum": ops.FMAX,
    "ldexp": ops.FLDEXP,
}
_LIBRARY = (
    *(mathlib.exp, mathlib.exp10, mathlib.log, mathlib.log10, mathlib.tan, mathlib.asin, mathlib.acos, mathlib.atan),
    *(mathlib.sinh, mathlib.cosh, mathlib.tanh),
)
_MATH: dict[str, Intrinsic] = {
    **{name: alu(op) for name, op in _FLOAT_OPS.items()},
    **{function.__name__: _on_floats(1, function) for function in _LIBRARY},
    "atan2": _on_floats(2, mathlib.atan2),
    "copysign": _on_floats(2, mathlib.copysign),
    "round": _on_floats(1, mathlib.round_away),
}
_OPENCL_MATH: dict[str, Intrinsic] = {
    **_MATH,
    **dict.fromkeys(("fmin", "min"), alu(ops.FMIN)),
    **dict.fromkeys(("fmax", "max"), alu(ops.FMAX)),
    "mad": alu(ops.FFMA),
    "powr": alu(ops.FPOW),
    "rsqrt": alu(ops.FRSQ),
    "recip": alu(ops.FRCP),
    "divide": alu(ops.FDIV),
    "clamp": _on_floats(3, mathlib.clamp),
}
_EXTREMES = {"smin": ops.SMIN, "smax": ops.SMAX, "umin": ops.UMIN, "umax": ops.UMAX}
_SUMS = {"add": ops.IADD, "sub": ops.ISUB}
_REDUCTIONS = {
    **_EXTREMES,
    "add": ops.IADD,
    "mul": ops.IMUL,
    "and": ops.AND,
    "or": ops.OR,
    "xor": ops.XOR,
    "fadd": ops.FADD,
    "fmul": ops.FMUL,
    "fmin": ops.FMIN,
    "fmax": ops.FMAX,
}
_SIGNS = {"s": True, "u": False}
_HINTS = (
    *("lifetime.start", "lifetime.end", "invariant.end", "assume", "donothing", "sideeffect", "prefetch"),
    *("dbg.value", "dbg.declare", "dbg.label", "dbg.assign", "dbg.addr", "noalias.scope.decl", "trap", "debugtrap"),
)
_IDENTITIES = ("expect", "expect.with.probability", "canonicalize", "ssa.copy", "arithmetic.fence")

_INTRINSICS: dict[str, Intrinsic] = {
    **_MATH,
    **dict.fromkeys(_HINTS, no_op),
    **dict.fromkeys(_IDENTITIES, _first_argument),
    **{name: _any_width(op) for name, op in _EXTREMES.items()},
    **{f"vector.reduce.{name}": partial(_reduction, op) for name, op in _REDUCTIONS.items()},
    **{
        f"{sign}{name}.with.overflow": partial(_with_overflow, op, signed)
        for name, op in {**_SUMS, "mul": ops.IMUL}.items()
        for sign, signed in _SIGNS.items()
    },
    **{
        f"{sign}{name}.sat": _native_width(2, partial(_saturating, op, signed))
        for name, op in _SUMS.items()
        for sign, signed in _SIGNS.items()
    },
    "abs": _any_width(ops.IABS),
    "ctpop": _any_width(ops.BIT_COUNT),
    "ctlz": _native_width(1, _leading_zeros),
    "cttz": _native_width(1, _trailing_zeros),
    "bswap": _native_width(1, mathlib.byte_swap),
    "bitreverse": _native_width(1, lambda b, x: b.emit(ops.BIT_REVERSE, x)),
    "fshl": _native_width(3, partial(_funnel_shift, True)),
    "fshr": _native_width(3, partial(_funnel_shift, False)),
    "minimum": lanewise(2, partial(_propagating_nan, ops.FMIN)),
    "maximum": lanewise(2, partial(_propagating_nan, ops.FMAX)),
    "powi": lanewise(2, _integer_power),
    "frexp": _frexp,
    "is.fpclass": amdgpu.float_class,
    "is.constant": lambda call: [FALSE],
    "invariant.start": lambda call: [const(call.type.lane.type, 0)],
    **copies.INTRINSICS,
    **queries.INTRINSICS,
    **amdgpu.INTRINSICS,
}
