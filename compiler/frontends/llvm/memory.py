"""Emits loads, stores and atomics of whole LLVM values, folding loads from variables whose contents are known."""

from collections.abc import Callable, Sequence
from typing import Any

from ...errors import CompileError
from ...ir import Const, Type, Value, Variable, const, ops
from ...ir.types import GENERIC, I32, READ_ONLY_SPACES, int_type
from .arithmetic import narrow
from .emitter import Emitter
from .errors import unsupported
from .types import LlvmType, Scalar, Vector

Field = Callable[[int, Type], Value | None]
"""Returns the value that a load of a type at an offset would give, or None if the load has to be emitted."""

# Each operation's name in the IR, and what is first done to the data.
_ATOMICS: dict[str, tuple[str, ops.Op | None]] = {
    **{name: (name, None) for name in ("add", "and", "or", "xor", "umin", "umax", "fadd", "fmin", "fmax")},
    "xchg": ("exchange", None),
    "min": ("smin", None),
    "max": ("smax", None),
    "sub": ("add", ops.INEG),
    "fsub": ("fadd", ops.FNEG),
}


class Memory:
    def __init__(self, b: Emitter) -> None:
        self._b = b
        self.fields: dict[Value, Field] = {}
        """The readers of the variables that stand for launch data."""

    def offset(self, pointer: Value, size: int) -> Value:
        if not size:
            return pointer
        if (add := pointer.defined_by(ops.PTRADD)) and isinstance(step := add.args[1], Const):
            pointer, size = add.args[0], size + step.number  # or a walk through an array would leave a long chain
        return self._b.emit(ops.PTRADD, pointer, const(int_type(_checked(pointer).type.bits), size))

    def load(self, type: LlvmType, pointer: Value, volatile: bool = False) -> list[Value]:
        _check_layout(type)
        base, start = split_address(pointer)
        return [self._load_scalar(scalar, base, start + offset, volatile) for offset, scalar in type.parts]

    def store(self, type: LlvmType, pointer: Value, values: Sequence[Value], volatile: bool = False) -> None:
        _check_layout(type)
        base, start = split_address(pointer)
        for (offset, scalar), value in zip(type.parts, values, strict=True):
            if scalar.stored_size == value.type.size:
                self.store_at(base, start + offset, value, volatile)
                continue
            for position, piece in _pieces(scalar):
                bits = self._b.emit(ops.TRUNC, self._b.emit(ops.LSHR, value, const(I32, 8 * position)), type=piece)
                self.store_at(base, start + offset + position, bits, volatile)

    def load_at(self, type: Type, base: Value, offset: int, volatile: bool = False) -> Value:
        if isinstance(base, Variable) and not volatile:
            if base.type in READ_ONLY_SPACES and 0 <= offset <= len(base.initializer or b"") - type.size:
                return base.initial_value(type, offset)
            if base in self.fields and (value := self.fields[base](offset, type)):
                return value
        return self._b.add(ops.LOAD, (base,), (type,), **_attrs(offset, volatile)).result

    def store_at(self, base: Value, offset: int, value: Value, volatile: bool = False) -> None:
        self._b.add(ops.STORE, (_writable(base), value), **_attrs(offset, volatile))

    def atomic(self, operation: str, pointer: Value, data: Value) -> Value:
        if operation not in _ATOMICS:
            raise unsupported(f"the atomic operation `{operation}`")
        name, prepare = _ATOMICS[operation]
        if name != "exchange" and data.type.kind != ("float" if name.startswith("f") else "int"):
            raise CompileError(f"the atomic operation `{operation}` cannot take {data.type}")
        return self._atomic(name, pointer, self._b.emit(prepare, data) if prepare else data)

    def compare_exchange(self, pointer: Value, expected: Value, data: Value) -> list[Value]:
        old = self._atomic("compare_exchange", pointer, data, expected)
        return [old, self._b.emit(ops.IEQ, old, expected)]

    def _atomic(self, operation: str, pointer: Value, *data: Value) -> Value:
        base, offset = split_address(pointer)
        return self._b.emit(ops.ATOMIC, _writable(base), *data, type=data[0].type, offset=offset, operation=operation)

    def _load_scalar(self, scalar: Scalar, base: Value, offset: int, volatile: bool) -> Value:
        b, type = self._b, scalar.type
        if scalar.bits == type.bits:
            return self.load_at(type, base, offset, volatile)
        value: Value = const(type, 0)
        for position, piece in _pieces(scalar):
            bits = b.convert(ops.ZEXT, self.load_at(piece, base, offset + position, volatile), type)
            value = b.emit(ops.OR, b.emit(ops.SHL, bits, const(I32, 8 * position)), value)
        return narrow(b, value, scalar)


def split_address(pointer: Value) -> tuple[Value, int]:
    """Splits an address into a base, in the most specific address space known, and a constant offset."""
    offset = 0
    _checked(pointer)
    while (instr := pointer.instr) is not None:
        if instr.op is ops.PTRADD and isinstance(step := instr.args[1], Const) and abs(offset + step.number) < 2**30:
            offset += step.number
        elif instr.op is not ops.SPACECAST or not (pointer.type is GENERIC or isinstance(instr.args[0], Variable)):
            break
        pointer = instr.args[0]
    return pointer, offset


def _checked(pointer: Value) -> Value:
    if pointer.type.kind != "pointer":
        raise CompileError(f"expected a pointer, found {pointer.type}")
    return pointer


def _writable(pointer: Value) -> Value:
    if pointer.type in READ_ONLY_SPACES:
        raise unsupported("a write to constant memory")
    return pointer


def _attrs(offset: int, volatile: bool) -> dict[str, Any]:
    """Returns the attributes of an access. Most have none, and then share the opcode's defaults."""
    return {"offset": offset, "volatile": volatile} if offset or volatile else {}


def _check_layout(type: LlvmType) -> None:
    if isinstance(type, Vector) and type.lane.bits % 8:
        raise unsupported(f"{type} in memory")


def _pieces(scalar: Scalar) -> list[tuple[int, Type]]:
    """Returns the offsets and types of the accesses that cover an integer of an odd width, such as `i24`."""
    size = scalar.stored_size
    return [(size & -2 * piece, int_type(8 * piece)) for piece in (8, 4, 2, 1) if size & piece]
