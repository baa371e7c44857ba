"""Arithmetic, logic, comparisons and conversions."""

from collections.abc import Callable
from functools import partial, reduce

from ...errors import CompileError
from ...ir import Builder, Const, Type, Value, const, ops
from ...ir.types import F16, I8, I32, I64, int_type
from .. import mathlib
from .binary import Words
from .scope import Handlers, Scalars, Scope, components, per_component
from .types import SpirvType

_OPCODES = {
    "FNegate": ops.FNEG,
    "FAdd": ops.FADD,
    "FSub": ops.FSUB,
    "FMul": ops.FMUL,
    "FDiv": ops.FDIV,
    "VectorTimesScalar": ops.FMUL,
    "MatrixTimesScalar": ops.FMUL,
    "SNegate": ops.INEG,
    "IAdd": ops.IADD,
    "ISub": ops.ISUB,
    "IMul": ops.IMUL,
    "SDiv": ops.SDIV,
    "UDiv": ops.UDIV,
    "SRem": ops.SREM,
    "UMod": ops.UREM,
    "Not": ops.NOT,
    "BitwiseAnd": ops.AND,
    "BitwiseOr": ops.OR,
    "BitwiseXor": ops.XOR,
    "BitReverse": ops.BIT_REVERSE,
    "LogicalNot": ops.NOT,
    "LogicalAnd": ops.AND,
    "LogicalOr": ops.OR,
    "LogicalNotEqual": ops.XOR,
    "Select": ops.SELECT,
    "IEqual": ops.IEQ,
    "INotEqual": ops.INE,
    "PtrEqual": ops.IEQ,
    "PtrNotEqual": ops.INE,
    "SLessThan": ops.SLT,
    "SGreaterThanEqual": ops.SGE,
    "ULessThan": ops.ULT,
    "UGreaterThanEqual": ops.UGE,
    "FOrdEqual": ops.FEQ,
    "FUnordNotEqual": ops.FNE,
    "FOrdLessThan": ops.FLT,
    "FOrdGreaterThanEqual": ops.FGE,
    "ConvertFToS": ops.F2S,
    "ConvertFToU": ops.F2U,
    "ConvertSToF": ops.S2F,
    "ConvertUToF": ops.U2F,
}

_Binary = Callable[[Builder, Value, Value], Value]


def _compare(op: ops.Op, swap: bool = False, invert: bool = False) -> _Binary:
    def compare(b: Builder, x: Value, y: Value) -> Value:
        result = b.emit(op, y, x) if swap else b.emit(op, x, y)
        return b.emit(ops.NOT, result) if invert else result

    return compare


def _is_less_or_greater(b: Builder, x: Value, y: Value) -> Value:
    return b.emit(ops.OR, b.emit(ops.FLT, x, y), b.emit(ops.FLT, y, x))


def as_i32(b: Builder, x: Value) -> Value:
    """An index, a count or an exponent of any width."""
    return mathlib.resize(b, x, I32, signed=True)


def _shift(op: ops.Op) -> _Binary:
    return lambda b, x, count: b.emit(op, x, as_i32(b, count))


_BINARY_FUNCTIONS: dict[str, _Binary] = {
    "FMod": mathlib.mod,
    "FRem": mathlib.remainder,
    "SMod": mathlib.smod,
    "ShiftLeftLogical": _shift(ops.SHL),
    "ShiftRightLogical": _shift(ops.LSHR),
    "ShiftRightArithmetic": _shift(ops.ASHR),
    "LogicalEqual": _compare(ops.XOR, invert=True),
    "SGreaterThan": _compare(ops.SLT, swap=True),
    "SLessThanEqual": _compare(ops.SGE, swap=True),
    "UGreaterThan": _compare(ops.ULT, swap=True),
    "ULessThanEqual": _compare(ops.UGE, swap=True),
    "FOrdGreaterThan": _compare(ops.FLT, swap=True),
    "FOrdLessThanEqual": _compare(ops.FGE, swap=True),
    "FUnordLessThan": _compare(ops.FGE, invert=True),
    "FUnordGreaterThanEqual": _compare(ops.FLT, invert=True),
    "FUnordGreaterThan": _compare(ops.FGE, swap=True, invert=True),
    "FUnordLessThanEqual": _compare(ops.FLT, swap=True, invert=True),
    "FOrdNotEqual": _is_less_or_greater,
    "FUnordEqual": lambda b, x, y: b.emit(ops.NOT, _is_less_or_greater(b, x, y)),
}


def _quantize(b: Builder, x: Value) -> Value:
    rounded = b.emit(ops.FCONVERT, b.emit(ops.FCONVERT, x, type=F16), type=x.type)
    is_tiny = b.emit(ops.FLT, b.emit(ops.FABS, x), const(x.type, 2.0**-14))
    return b.emit(ops.SELECT, is_tiny, mathlib.scale(b, x, 0), rounded)


def _unless_full_width(b: Builder, count: Value, whole: Value, field: Value) -> Value:
    """Shift counts wrap, so a field as wide as its type needs a case of its own."""
    if isinstance(count, Const):
        return whole if count.bits == whole.type.bits else field
    return b.emit(ops.SELECT, b.emit(ops.IEQ, count, const(count.type, whole.type.bits)), whole, field)


def _field_mask(b: Builder, type: Type, count: Value) -> Value:
    return b.emit(ops.ISUB, b.emit(ops.SHL, const(type, 1), as_i32(b, count)), const(type, 1))


def _insert_field(b: Builder, base: Value, field: Value, offset: Value, count: Value) -> Value:
    offset = as_i32(b, offset)
    mask = b.emit(ops.SHL, _field_mask(b, base.type, count), offset)
    kept = b.emit(ops.AND, base, b.emit(ops.NOT, mask))
    merged = b.emit(ops.OR, kept, b.emit(ops.AND, b.emit(ops.SHL, field, offset), mask))
    return _unless_full_width(b, count, field, merged)


def _extract_field(signed: bool, b: Builder, base: Value, offset: Value, count: Value) -> Value:
    if base.type is I32:
        field = b.emit(ops.SBFE if signed else ops.UBFE, base, as_i32(b, offset), as_i32(b, count))
    else:
        field = b.emit(ops.AND, b.emit(ops.LSHR, base, as_i32(b, offset)), _field_mask(b, base.type, count))
        if signed:
            spare = b.emit(ops.ISUB, const(I32, base.type.bits), as_i32(b, count))
            field = b.emit(ops.ASHR, b.emit(ops.SHL, field, spare), spare)
    return _unless_full_width(b, count, base, field)


HANDLERS = Handlers[Scope]({name: per_component(op) for name, op in _OPCODES.items()})
HANDLERS.update({name: per_component(function, 2) for name, function in _BINARY_FUNCTIONS.items()})
HANDLERS.update(
    IsNan=per_component(mathlib.is_nan, 1),
    IsInf=per_component(mathlib.is_inf, 1),
    QuantizeToF16=per_component(_quantize, 1),
    BitFieldInsert=per_component(_insert_field, 4),
    BitFieldSExtract=per_component(partial(_extract_field, True), 3),
    BitFieldUExtract=per_component(partial(_extract_field, False), 3),
)


def _resize(signed: bool, op: ops.Op | None, scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    b = scope.b
    values = [b.emit(op, x) if op else x for (x,) in components(scope, type, operands, 1)]
    return [mathlib.resize(b, x, type.scalars[0], signed) for x in values]


def _reduce(op: ops.Op, scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    first, *others = scope.value(operands[0])
    return [reduce(partial(scope.b.emit, op), others, first)]


def _with_overflow(op: ops.Op, overflow: ops.Op | None, scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    """The result, then its high half, its carry or its borrow."""
    b = scope.b
    lows, highs = [], []
    for x, y in zip(scope.value(operands[0]), scope.value(operands[1]), strict=True):
        lows.append(b.emit(op, x, y))
        if overflow is not None:
            highs.append(b.emit(overflow, x, y))
        else:
            wraps = b.emit(ops.ULT, lows[-1], x) if op is ops.IADD else b.emit(ops.ULT, x, y)
            highs.append(b.emit(ops.SELECT, wraps, const(x.type, 1), const(x.type, 0)))
    return lows + highs


def _integer_dot(signs: tuple[bool, bool], scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    b, (wide,) = scope.b, type.scalars
    vectors = []
    for id, signed in zip(operands[:2], signs, strict=True):
        vector = scope.value(id)
        vector = reinterpret(b, vector, I8) if len(vector) == 1 else vector
        vectors.append([mathlib.resize(b, x, wide, signed) for x in vector])
    products = [b.emit(ops.IMUL, x, y) for x, y in zip(*vectors, strict=True)]
    return [reduce(partial(b.emit, ops.IADD), products[1:], products[0])]


@HANDLERS.register("FConvert")
def _convert_float(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    """Accepts a conversion to the same type, which glslang writes and drivers take."""
    to = type.scalars[0]
    return [
        x if x.type is to else scope.b.emit(ops.FCONVERT, x, type=to) for (x,) in components(scope, type, operands, 1)
    ]


HANDLERS.update(
    SConvert=partial(_resize, True, None),
    UConvert=partial(_resize, False, None),
    BitCount=partial(_resize, False, ops.BIT_COUNT),
    Any=partial(_reduce, ops.OR),
    All=partial(_reduce, ops.AND),
    IAddCarry=partial(_with_overflow, ops.IADD, None),
    ISubBorrow=partial(_with_overflow, ops.ISUB, None),
    SMulExtended=partial(_with_overflow, ops.IMUL, ops.SMUL_HIGH),
    UMulExtended=partial(_with_overflow, ops.IMUL, ops.UMUL_HIGH),
    SDot=partial(_integer_dot, (True, True)),
    UDot=partial(_integer_dot, (False, False)),
    SUDot=partial(_integer_dot, (True, False)),
)


@HANDLERS.register("Bitcast")
def bitcast(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return reinterpret(scope.b, scope.value(operands[0]), type.scalars[0])


@HANDLERS.register("ConvertUToPtr", "ConvertPtrToU")
def _convert_pointer(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    b, source, (target,) = scope.b, scope.scalar(operands[0]), type.scalars
    return [b.bitcast(mathlib.resize(b, b.bitcast(source, _bits_of(source.type)), _bits_of(target)), target)]


def _bits_of(type: Type) -> Type:
    if type.kind == "bool":
        raise CompileError("a bool has no bits to reinterpret")
    return int_type(type.bits)


def reinterpret(b: Builder, scalars: Scalars, type: Type) -> Scalars:
    """The same bits as scalars of another type, the lowest first."""
    if scalars[0].type.bits != type.bits:
        source, bits = _bits_of(scalars[0].type), _bits_of(type)
        scalars = [b.bitcast(x, source) for x in scalars]
        if bits.bits < source.bits:
            scalars = [piece for x in scalars for piece in _split(b, x, bits)]
        else:
            count = bits.bits // source.bits
            scalars = [_merge(b, scalars[start : start + count], bits) for start in range(0, len(scalars), count)]
    return [b.bitcast(x, type) for x in scalars]


def _split(b: Builder, x: Value, type: Type) -> Scalars:
    if x.type is type:
        return [x]
    if x.type is I64:
        return [piece for half in (ops.LOW, ops.HIGH) for piece in _split(b, b.emit(half, x), type)]
    shifted = [b.emit(ops.LSHR, x, const(I32, shift)) for shift in range(type.bits, x.type.bits, type.bits)]
    return [b.emit(ops.TRUNC, piece, type=type) for piece in (x, *shifted)]


def _merge(b: Builder, pieces: Scalars, type: Type) -> Value:
    if type is I64:
        middle = len(pieces) // 2
        return b.emit(ops.PACK, _merge(b, pieces[:middle], I32), _merge(b, pieces[middle:], I32))
    whole = mathlib.resize(b, pieces[0], type)
    for index, piece in enumerate(pieces[1:], 1):
        shifted = b.emit(ops.SHL, mathlib.resize(b, piece, type), const(I32, index * piece.type.bits))
        whole = b.emit(ops.OR, whole, shifted)
    return whole
