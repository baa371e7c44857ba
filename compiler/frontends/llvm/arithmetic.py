"""Translates arithmetic, comparisons and casts, one scalar at a time.

The IR has no arithmetic on `i1`, and no odd widths. Those are widened, computed, and narrowed again.
"""

from collections.abc import Callable, Sequence
from functools import partial

from ...errors import CompileError
from ...ir import Type, Value, const, ops
from ...ir.types import BOOL, I8, I32, I64, int_type
from .. import mathlib
from .emitter import Emitter
from .types import LlvmType, Scalar

_INTEGER_OPS = {
    "add": ops.IADD,
    "sub": ops.ISUB,
    "mul": ops.IMUL,
    "udiv": ops.UDIV,
    "sdiv": ops.SDIV,
    "urem": ops.UREM,
    "srem": ops.SREM,
    "shl": ops.SHL,
    "lshr": ops.LSHR,
    "ashr": ops.ASHR,
}
_UNADJUSTED_OPS = {
    "and": ops.AND,
    "or": ops.OR,
    "xor": ops.XOR,
    "fadd": ops.FADD,
    "fsub": ops.FSUB,
    "fmul": ops.FMUL,
    "fdiv": ops.FDIV,
}
_SHIFTS = (ops.SHL, ops.LSHR, ops.ASHR)
_SIGNED = (ops.SDIV, ops.SREM, ops.ASHR, ops.SMIN, ops.SMAX, ops.IABS, ops.SLT, ops.SGE)

# Each predicate's opcode, and whether it swaps the operands.
_INTEGER_TESTS = {
    "eq": (ops.IEQ, False),
    "ne": (ops.INE, False),
    "slt": (ops.SLT, False),
    "sgt": (ops.SLT, True),
    "sge": (ops.SGE, False),
    "sle": (ops.SGE, True),
    "ult": (ops.ULT, False),
    "ugt": (ops.ULT, True),
    "uge": (ops.UGE, False),
    "ule": (ops.UGE, True),
}
_FLOAT_TESTS: dict[str, Callable[[Emitter, Value, Value], Value]] = {
    "true": lambda b, x, y: const(BOOL, True),
    "oeq": lambda b, x, y: b.emit(ops.FEQ, x, y),
    "une": lambda b, x, y: b.emit(ops.FNE, x, y),
    "olt": lambda b, x, y: b.emit(ops.FLT, x, y),
    "ogt": lambda b, x, y: b.emit(ops.FLT, y, x),
    "oge": lambda b, x, y: b.emit(ops.FGE, x, y),
    "ole": lambda b, x, y: b.emit(ops.FGE, y, x),
    "one": lambda b, x, y: b.emit(ops.OR, b.emit(ops.FLT, x, y), b.emit(ops.FLT, y, x)),
    "uno": lambda b, x, y: b.emit(ops.OR, mathlib.is_nan(b, x), mathlib.is_nan(b, y)),
}
_OPPOSITES = {"false": "true", "ult": "oge", "ugt": "ole", "uge": "olt", "ule": "ogt", "ueq": "one", "ord": "uno"}


def widen(b: Emitter, value: Value, bits: int, type: Type, signed: bool = False) -> Value:
    """Extends or truncates an integer of `bits` bits to a type."""
    if value.type is BOOL:
        return b.emit(ops.SELECT, value, const(type, -1 if signed else 1), const(type, 0))
    if signed and bits < min(value.type.bits, type.bits):
        spare = const(I32, value.type.bits - bits)
        value = b.emit(ops.ASHR, b.emit(ops.SHL, value, spare), spare)
    return mathlib.resize(b, value, type, signed)


def narrow(b: Emitter, value: Value, scalar: Scalar) -> Value:
    """Truncates an integer to a scalar's width, zero-extended in the IR type that holds that scalar."""
    if scalar.type is BOOL:
        return b.with_number(ops.INE, b.with_number(ops.AND, value, 1), 0)
    value = mathlib.resize(b, value, scalar.type)
    return value if scalar.bits == scalar.type.bits else b.with_number(ops.AND, value, (1 << scalar.bits) - 1)


def _computed_in(scalar: Scalar) -> Type:
    return I8 if scalar.type is BOOL else scalar.type


def integer_op(b: Emitter, op: ops.Op, scalar: Scalar, *args: Value) -> Value:
    wide = [widen(b, arg, scalar.bits, _computed_in(scalar), op in _SIGNED) for arg in args]
    if op in _SHIFTS:
        wide[1] = mathlib.resize(b, wide[1], I32)
    result = b.emit(op, *wide)
    return result if result.type is BOOL else narrow(b, result, scalar)


def binary(b: Emitter, opcode: str, scalar: Scalar, x: Value, y: Value) -> Value:
    if opcode in _INTEGER_OPS:
        return integer_op(b, _INTEGER_OPS[opcode], scalar, x, y)
    return mathlib.remainder(b, x, y) if opcode == "frem" else b.emit(_UNADJUSTED_OPS[opcode], x, y)


def compare_integers(b: Emitter, predicate: str, scalar: Scalar, x: Value, y: Value) -> Value:
    if predicate not in _INTEGER_TESTS:
        raise CompileError(f"`icmp` has no predicate `{predicate}`")
    op, swapped = _INTEGER_TESTS[predicate]
    args = [y, x] if swapped else [x, y]
    if x.type.kind == "pointer":
        return b.emit(op, *[_as_integer(b, arg) if op in _SIGNED else arg for arg in args])
    return integer_op(b, op, scalar, *args)


def compare_floats(b: Emitter, predicate: str, scalar: Scalar, x: Value, y: Value) -> Value:
    if predicate in _OPPOSITES:
        return b.emit(ops.NOT, _FLOAT_TESTS[_OPPOSITES[predicate]](b, x, y))
    if predicate not in _FLOAT_TESTS:
        raise CompileError(f"`fcmp` has no predicate `{predicate}`")
    return _FLOAT_TESTS[predicate](b, x, y)


def _as_integer(b: Emitter, value: Value) -> Value:
    return value if value.type is BOOL else b.bitcast(value, int_type(value.type.bits))


def _resize(b: Emitter, value: Value, source: Scalar, target: Scalar, signed: bool = False) -> Value:
    if source.bits == target.bits:
        raise CompileError(f"the cast leaves {source} as it is")
    wide = widen(b, value, source.bits, value.type if target.type is BOOL else target.type, signed)
    return narrow(b, wide, target) if signed or target.bits < source.bits else wide


def _convert_float(b: Emitter, value: Value, source: Scalar, target: Scalar) -> Value:
    return b.emit(ops.FCONVERT, value, type=target.type)


def _from_pointer(b: Emitter, value: Value, source: Scalar, target: Scalar) -> Value:
    return narrow(b, _as_integer(b, value), target)


def _to_float(op: ops.Op, b: Emitter, value: Value, source: Scalar, target: Scalar) -> Value:
    if value.type is BOOL:
        return b.emit(ops.SELECT, value, const(target.type, -1 if op is ops.S2F else 1), const(target.type, 0))
    return b.emit(op, widen(b, value, source.bits, value.type, op is ops.S2F), type=target.type)


def _to_pointer(b: Emitter, value: Value, source: Scalar, target: Scalar) -> Value:
    return b.bitcast(widen(b, value, source.bits, int_type(target.bits)), target.type)


def _to_integer(b: Emitter, op: ops.Op, value: Value, target: Scalar) -> Value:
    return narrow(b, b.emit(op, value, type=_computed_in(target)), target)


# Each cast, with the kinds that it goes between.
CASTS: dict[str, tuple[Callable[[Emitter, Value, Scalar, Scalar], Value], tuple[str, str]]] = {
    **dict.fromkeys(("trunc", "zext"), (_resize, ("int", "int"))),
    **dict.fromkeys(("fptrunc", "fpext"), (_convert_float, ("float", "float"))),
    **dict.fromkeys(("ptrtoint", "ptrtoaddr"), (_from_pointer, ("pointer", "int"))),
    "sext": (partial(_resize, signed=True), ("int", "int")),
    "fptoui": (lambda b, x, _, target: _to_integer(b, ops.F2U, x, target), ("float", "int")),
    "fptosi": (lambda b, x, _, target: _to_integer(b, ops.F2S, x, target), ("float", "int")),
    "uitofp": (partial(_to_float, ops.U2F), ("int", "float")),
    "sitofp": (partial(_to_float, ops.S2F), ("int", "float")),
    "inttoptr": (_to_pointer, ("int", "pointer")),
    "addrspacecast": (lambda b, x, _, target: b.convert(ops.SPACECAST, x, target.type), ("pointer", "pointer")),
}


def bitcast(b: Emitter, values: Sequence[Value], source: LlvmType, target: LlvmType) -> list[Value]:
    """Reinterprets values as another type. If vector lengths differ, the first element is the least significant."""
    old, new = source.lane, target.lane
    if old.bits * source.scalar_count != new.bits * target.scalar_count:
        raise CompileError(f"{source} and {target} differ in size")
    if old.bits == new.bits:
        # Before LLVM 3.4, this also changed address spaces.
        op = ops.SPACECAST if old.type.kind == new.type.kind == "pointer" else ops.BITCAST
        return [b.convert(op, value, new.type) for value in values]
    pieces = [_as_integer(b, value) for value in values]
    starts = range(0, len(target.parts) * new.bits, new.bits)
    return [b.bitcast(_gather_bits(b, pieces, old.bits, start, new), new.type) for start in starts]


def _gather_bits(b: Emitter, pieces: list[Value], piece_bits: int, start: int, scalar: Scalar) -> Value:
    first, last = start // piece_bits, (start + scalar.bits - 1) // piece_bits
    if (piece_bits, scalar.bits) == (32, 64):
        return b.emit(ops.PACK, pieces[first], pieces[last])
    if (piece_bits, scalar.bits) == (64, 32):
        return b.emit(ops.HIGH if start % 64 else ops.LOW, pieces[first])
    type = I64 if max(piece_bits, scalar.bits) > 32 else I32
    total = None
    for index in range(first, last + 1):
        shift = index * piece_bits - start
        piece = widen(b, pieces[index], piece_bits, type)
        piece = b.emit(ops.SHL if shift > 0 else ops.LSHR, piece, const(I32, abs(shift)))
        total = piece if total is None else b.emit(ops.OR, total, piece)
    assert total is not None
    if scalar.type.kind in ("int", "bool"):
        return narrow(b, total, scalar)
    return mathlib.resize(b, total, int_type(scalar.bits))
