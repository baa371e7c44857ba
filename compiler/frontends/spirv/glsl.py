"""The extended instruction set GLSL.std.450, and AMD's functions of three values."""

import math
from collections.abc import Callable
from functools import cache, partial

from ...errors import CompileError
from ...ir import Builder, Value, Variable, const, ops
from ...ir.memory import root_of
from ...ir.types import F16, F32, I32, PRIVATE
from .. import mathlib
from .alu import as_i32, bitcast, reinterpret
from .binary import Words
from .composites import columns_of
from .function_scope import FunctionScope
from .scope import Handler, Handlers, Scalars, per_component
from .types import SpirvType

_OPCODES = {
    "Round": ops.FROUND,
    "RoundEven": ops.FROUND,
    "Trunc": ops.FTRUNC,
    "Floor": ops.FFLOOR,
    "Ceil": ops.FCEIL,
    "Fract": ops.FFRACT,
    "FAbs": ops.FABS,
    "SAbs": ops.IABS,
    "FSign": ops.FSIGN,
    "Sin": ops.FSIN,
    "Cos": ops.FCOS,
    "Pow": ops.FPOW,
    "Exp2": ops.FEXP2,
    "Log2": ops.FLOG2,
    "Sqrt": ops.FSQRT,
    "InverseSqrt": ops.FRSQ,
    "FMin": ops.FMIN,
    "NMin": ops.FMIN,
    "SMin": ops.SMIN,
    "UMin": ops.UMIN,
    "FMax": ops.FMAX,
    "NMax": ops.FMAX,
    "SMax": ops.SMAX,
    "UMax": ops.UMAX,
    "FMix": ops.FLERP,
    "Fma": ops.FFMA,
}


def _clamp(at_least: ops.Op, at_most: ops.Op, b: Builder, x: Value, low: Value, high: Value) -> Value:
    return b.emit(at_most, b.emit(at_least, x, low), high)


def _find_bit(op: ops.Op, b: Builder, x: Value) -> Value:
    return mathlib.resize(b, b.emit(op, x), x.type, signed=True)


def _find_signed_msb(b: Builder, x: Value) -> Value:
    return _find_bit(ops.FIND_MSB, b, b.emit(ops.XOR, x, b.emit(ops.ASHR, x, const(I32, x.type.bits - 1))))


_UNARY: dict[str, Callable[[Builder, Value], Value]] = {
    "SSign": lambda b, x: _clamp(ops.SMAX, ops.SMIN, b, x, const(x.type, -1), const(x.type, 1)),
    "Radians": lambda b, x: mathlib.scale(b, x, math.pi / 180),
    "Degrees": lambda b, x: mathlib.scale(b, x, 180 / math.pi),
    "Tan": mathlib.tan,
    "Asin": mathlib.asin,
    "Acos": mathlib.acos,
    "Atan": mathlib.atan,
    "Sinh": mathlib.sinh,
    "Cosh": mathlib.cosh,
    "Tanh": mathlib.tanh,
    "Asinh": mathlib.asinh,
    "Acosh": mathlib.acosh,
    "Atanh": mathlib.atanh,
    "Exp": mathlib.exp,
    "Log": mathlib.log,
    "FindILsb": partial(_find_bit, ops.FIND_LSB),
    "FindUMsb": partial(_find_bit, ops.FIND_MSB),
    "FindSMsb": _find_signed_msb,
}
_BINARY: dict[str, Callable[[Builder, Value, Value], Value]] = {
    "Atan2": mathlib.atan2,
    "Step": mathlib.step,
    "Ldexp": lambda b, x, exponent: b.emit(ops.FLDEXP, x, as_i32(b, exponent)),
}
_TERNARY: dict[str, Callable[[Builder, Value, Value, Value], Value]] = {
    "FClamp": mathlib.clamp,
    "NClamp": mathlib.clamp,
    "SClamp": partial(_clamp, ops.SMAX, ops.SMIN),
    "UClamp": partial(_clamp, ops.UMAX, ops.UMIN),
    "SmoothStep": mathlib.smoothstep,
}

HANDLERS = Handlers[FunctionScope]({name: per_component(op) for name, op in _OPCODES.items()})
HANDLERS.update({name: per_component(function, 1) for name, function in _UNARY.items()})
HANDLERS.update({name: per_component(function, 2) for name, function in _BINARY.items()})
HANDLERS.update({name: per_component(function, 3) for name, function in _TERNARY.items()})
HANDLERS.update(PackDouble2x32=bitcast, UnpackDouble2x32=bitcast)


def _of_vectors(name: str, arity: int) -> Callable[[Callable[..., Scalars]], None]:
    """Registers a function of a builder and whole vectors."""

    def register(function: Callable[..., Scalars]) -> None:
        def handle(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
            if len(operands) != arity:
                raise CompileError(f"{name} takes {arity} operands")
            return function(scope.b, *map(scope.value, operands))

        HANDLERS[name] = handle

    return register


def _each(b: Builder, op: ops.Op, xs: Scalars, ys: Scalars) -> Scalars:
    return [b.emit(op, x, y) for x, y in zip(xs, ys, strict=True)]


def _times(b: Builder, xs: Scalars, factor: Value) -> Scalars:
    return [b.emit(ops.FMUL, x, factor) for x in xs]


_of_vectors("Length", 1)(lambda b, xs: [mathlib.length(b, xs)])
_of_vectors("Distance", 2)(lambda b, xs, ys: [mathlib.length(b, _each(b, ops.FSUB, xs, ys))])
_of_vectors("Cross", 2)(mathlib.cross)


@_of_vectors("Normalize", 1)
def _normalize(b: Builder, xs: Scalars) -> Scalars:
    return [b.emit(ops.FSIGN, xs[0])] if len(xs) == 1 else _times(b, xs, b.emit(ops.FRSQ, mathlib.dot(b, xs, xs)))


@_of_vectors("FaceForward", 3)
def _face_forward(b: Builder, normal: Scalars, incident: Scalars, reference: Scalars) -> Scalars:
    cosine = mathlib.dot(b, reference, incident)
    is_facing = b.emit(ops.FLT, cosine, const(cosine.type, 0))
    return [b.emit(ops.SELECT, is_facing, x, b.emit(ops.FNEG, x)) for x in normal]


@_of_vectors("Reflect", 2)
def _reflect(b: Builder, incident: Scalars, normal: Scalars) -> Scalars:
    return _each(b, ops.FSUB, incident, _times(b, normal, mathlib.scale(b, mathlib.dot(b, normal, incident), 2)))


@_of_vectors("Refract", 3)
def _refract(b: Builder, incident: Scalars, normal: Scalars, ratio: Scalars) -> Scalars:
    cosine = mathlib.dot(b, normal, incident)
    (eta,), zero, one = ratio, const(cosine.type, 0), const(cosine.type, 1)
    if eta.type is not cosine.type:
        eta = b.emit(ops.FCONVERT, eta, type=cosine.type)
    sine_squared = b.emit(ops.FSUB, one, b.emit(ops.FMUL, cosine, cosine))
    k = b.emit(ops.FSUB, one, b.emit(ops.FMUL, b.emit(ops.FMUL, eta, eta), sine_squared))
    bend = b.emit(ops.FADD, b.emit(ops.FMUL, eta, cosine), b.emit(ops.FSQRT, k))
    is_reflected = b.emit(ops.FLT, k, zero)
    refracted = _each(b, ops.FSUB, _times(b, incident, eta), _times(b, normal, bend))
    return [b.emit(ops.SELECT, is_reflected, zero, x) for x in refracted]


@HANDLERS.register("ModfStruct")
def _modf(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    xs = scope.value(operands[0])
    wholes = [scope.b.emit(ops.FTRUNC, x) for x in xs]
    return _each(scope.b, ops.FSUB, xs, wholes) + wholes


@HANDLERS.register("FrexpStruct")
def _frexp(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, xs = scope.b, scope.value(operands[0])
    exponents = [mathlib.resize(b, b.emit(ops.FEXPONENT, x), type.scalars[-1], signed=True) for x in xs]
    return [b.emit(ops.FMANTISSA, x) for x in xs] + exponents


def _through_pointer(split: Handler[FunctionScope], scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    """The older forms store their second result."""
    pointer = scope.pointer(operands[1])
    both = split(scope, pointer.type, operands)
    scope.store(pointer, both[type.width :])
    return both[: type.width]


HANDLERS.update(Modf=partial(_through_pointer, _modf), Frexp=partial(_through_pointer, _frexp))

_Indices = tuple[int, ...]


def _minors(scope: FunctionScope, id: int) -> tuple[Callable[[_Indices, _Indices], Value], _Indices]:
    """A function that gives the determinant of some columns and rows, sharing the smaller ones; and all indices."""
    b, matrix = scope.b, columns_of(scope, id)
    if len(matrix) != len(matrix[0]):
        raise CompileError("the matrix is not square")

    @cache
    def minor(columns: _Indices, rows: _Indices) -> Value:
        if len(rows) == 1:
            return matrix[columns[0]][rows[0]]
        terms = [b.emit(ops.FMUL, matrix[columns[0]][row], minor(columns[1:], _without(rows, row))) for row in rows]
        total = terms[0]
        for index, term in enumerate(terms[1:]):
            total = b.emit(ops.FADD if index % 2 else ops.FSUB, total, term)
        return total

    return minor, tuple(range(len(matrix)))


def _without(indices: _Indices, index: int) -> _Indices:
    return tuple(other for other in indices if other != index)


@HANDLERS.register("Determinant")
def _determinant(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    minor, indices = _minors(scope, operands[0])
    return [minor(indices, indices)]


@HANDLERS.register("MatrixInverse")
def _inverse(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, (minor, indices) = scope.b, _minors(scope, operands[0])
    factor = b.emit(ops.FRCP, minor(indices, indices))
    factors = factor, b.emit(ops.FNEG, factor)
    return [
        b.emit(ops.FMUL, minor(_without(indices, row), _without(indices, column)), factors[(row + column) % 2])
        for column in indices
        for row in indices
    ]


def _pack_normalized(bits: int, signed: bool, b: Builder, xs: Scalars) -> Scalars:
    if len(xs) * bits != 32:
        raise CompileError("the vector does not fill a word")
    word: Value = const(I32, 0)
    for index, x in enumerate(xs):
        clamped = mathlib.clamp(b, x, const(F32, -signed), const(F32, 1))
        rounded = b.emit(ops.FROUND, mathlib.scale(b, clamped, (1 << bits - signed) - 1))
        field = b.emit(ops.F2S if signed else ops.F2U, rounded, type=I32)
        if signed:
            field = b.emit(ops.AND, field, const(I32, (1 << bits) - 1))
        word = b.emit(ops.OR, word, b.emit(ops.SHL, field, const(I32, index * bits))) if index else field
    return [word]


def _unpack_normalized(bits: int, signed: bool, b: Builder, word: Scalars) -> Scalars:
    results = []
    for offset in range(0, 32, bits):
        field = b.emit(ops.SBFE if signed else ops.UBFE, word[0], const(I32, offset), const(I32, bits))
        number = b.emit(ops.S2F if signed else ops.U2F, field, type=F32)
        number = b.emit(ops.FDIV, number, const(F32, (1 << bits - signed) - 1))
        results.append(b.emit(ops.FMAX, number, const(F32, -1)) if signed else number)
    return results


for _shape, _bits in (("4x8", 8), ("2x16", 16)):
    for _sign in "SU":
        _of_vectors(f"Pack{_sign}norm{_shape}", 1)(partial(_pack_normalized, _bits, _sign == "S"))
        _of_vectors(f"Unpack{_sign}norm{_shape}", 1)(partial(_unpack_normalized, _bits, _sign == "S"))


@_of_vectors("PackHalf2x16", 1)
def _pack_halves(b: Builder, xs: Scalars) -> Scalars:
    return reinterpret(b, [b.emit(ops.FCONVERT, x, type=F16) for x in xs], I32)


@_of_vectors("UnpackHalf2x16", 1)
def _unpack_halves(b: Builder, word: Scalars) -> Scalars:
    return [b.emit(ops.FCONVERT, half, type=F32) for half in reinterpret(b, word, F16)]


def _interpolate(place: str, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, pointer = scope.b, scope.pointer(operands[0])
    root = root_of(pointer.address)
    if not isinstance(root, Variable) or root not in scope.variables.inputs:
        raise CompileError("only an input variable can be interpolated")
    source, sampling, at = scope.variables.inputs[root], None, list[Value]()
    if place == "centroid":
        sampling = place
    elif place == "sample":
        at = [as_i32(b, scope.scalar(operands[1], "int"))]
    else:
        x, y = scope.value(operands[1])
        at = [offset if offset.type is F32 else b.emit(ops.FCONVERT, offset, type=F32) for offset in (x, y)]
    if pointer.address is root:
        return [source.read(b, scalar, pointer.offset + start, sampling, at) for scalar, start in pointer.type.leaves]
    # With a dynamic index, all of the input is interpolated into a copy, and the same steps are taken in that.
    copy = Variable("interpolated", PRIVATE, root.size)
    scope.function.variables.append(copy)
    source.copy_to(b, copy, sampling, at)
    address: Value = copy
    original = pointer.address
    while original.instr is not None:
        original, distance = original.instr.args
        address = b.emit(ops.PTRADD, address, distance)
    return scope.load(pointer._replace(address=address))


HANDLERS.update(
    {f"InterpolateAt{place}": partial(_interpolate, place.lower()) for place in ("Centroid", "Sample", "Offset")}
)


def _of_three(op: ops.Op, b: Builder, x: Value, y: Value, z: Value) -> Value:
    return b.emit(op, b.emit(op, x, y), z)


def _median(smaller: ops.Op, larger: ops.Op, b: Builder, x: Value, y: Value, z: Value) -> Value:
    return _clamp(larger, smaller, b, z, b.emit(smaller, x, y), b.emit(larger, x, y))


_TRINARY = Handlers[FunctionScope]()
for _kind in "FUS":
    _min, _max = _OPCODES[f"{_kind}Min"], _OPCODES[f"{_kind}Max"]
    _TRINARY[f"{_kind}Min3AMD"] = per_component(partial(_of_three, _min), 3)
    _TRINARY[f"{_kind}Max3AMD"] = per_component(partial(_of_three, _max), 3)
    _TRINARY[f"{_kind}Mid3AMD"] = per_component(partial(_median, _min, _max), 3)

INSTRUCTION_SETS = {"GLSL.std.450": HANDLERS, "SPV_AMD_shader_trinary_minmax": _TRINARY}
