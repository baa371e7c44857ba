"""Translates memcpy, memmove and memset. A short one becomes loads and stores, and any other a call to a loop."""

from functools import partial

from ...ir import Builder, Const, Function, Phi, Type, Value, const, ops
from ...ir.types import I8, I32, READ_ONLY_SPACES, int_type
from .. import mathlib
from .arithmetic import widen
from .call import Call, Intrinsic
from .errors import unsupported
from .memory import Memory, split_address

_MAX_UNROLLED_ACCESSES = 256


def copy_bytes(memory: Memory, target: Value, source: Value, size: int, alignment: int, volatile: bool = False) -> None:
    """Copies bytes by loading all of them before storing any, so the two ranges may overlap."""
    (target, target_start), (source, source_start) = split_address(target), split_address(source)
    pieces = _pieces(size, alignment)
    values = [memory.load_at(type, source, source_start + offset, volatile) for offset, type in pieces]
    for (offset, _), value in zip(pieces, values, strict=True):
        memory.store_at(target, target_start + offset, value, volatile)


def _pieces(size: int, alignment: int) -> list[tuple[int, Type]]:
    pieces = []
    offset = 0
    while offset < size:
        type = _widest(min(alignment, size - offset))
        pieces.append((offset, type))
        offset += type.size
    return pieces


def _widest(size: int) -> Type:
    return int_type(32 if size >= 4 else 16 if size >= 2 else 8)


def _translate(kind: str, call: Call) -> list[Value]:
    b, memory = call.b, call.context.memory
    target, source, length = call.scalar(0), call.scalar(1), call.scalar(2)
    # Before LLVM 7, the alignment was an argument.
    alignment = max(call.constant(3), 1) if len(call.args) == 5 else call.instruction.alignment
    volatile = bool(call.constant(len(call.args) - 1)) if len(call.args) > 3 else False
    if isinstance(length, Const) and length.bits <= _MAX_UNROLLED_ACCESSES * _widest(alignment).size:
        if kind != "memset":
            copy_bytes(memory, target, source, length.bits, alignment, volatile)
            return []
        base, start = split_address(target)
        for offset, type in _pieces(length.bits, alignment):
            memory.store_at(base, start + offset, _repeated(call, source, type), volatile)
        return []

    unit = _widest(min(alignment, length.bits & -length.bits)) if isinstance(length, Const) else I8
    if split_address(target)[0].type in READ_ONLY_SPACES:
        raise unsupported("a write to constant memory")
    if kind == "memset":
        source = _repeated(call, source, unit)
    else:
        split_address(source)
    args = [target, source, widen(b, length, call.type_of(2).lane.bits, I32)]
    loop = _make_loop(kind, [arg.type for arg in args], unit, volatile)
    b.add(ops.CALL, args, function=call.context.add_callee(loop))
    return []


def _repeated(call: Call, byte: Value, type: Type) -> Value:
    return call.b.with_number(ops.IMUL, widen(call.b, byte, 8, type), 0x01010101)


def _make_loop(kind: str, param_types: list[Type], unit: Type, volatile: bool) -> Function:
    function = Function(kind, param_types)
    target, source, length = function.params
    b = Builder(function.body.first)
    # Memory of two spaces cannot overlap. In one space, a move upwards has to start from the end.
    is_backwards = b.emit(ops.ULT, source, target) if kind == "memmove" and source.type is target.type else None
    loop = b.begin_loop()
    done = loop.header.add_phi(Phi(I32))
    done.add_input(loop.before, const(I32, 0))
    following = b.emit(ops.IADD, done.result, const(I32, unit.size))
    done.add_input(loop.header, following)
    finished = b.begin_if(b.emit(ops.UGE, done.result, length))
    b.jump(ops.BREAK)
    b.end(finished)
    position = done.result
    if is_backwards is not None:
        position = b.emit(ops.SELECT, is_backwards, b.emit(ops.ISUB, length, following), position)

    def advanced(pointer: Value) -> Value:
        return b.emit(ops.PTRADD, pointer, mathlib.resize(b, position, int_type(pointer.type.bits)))

    value = source if kind == "memset" else b.emit(ops.LOAD, advanced(source), type=unit, volatile=volatile)
    b.add(ops.STORE, (advanced(target), value), volatile=volatile)
    return function


INTRINSICS: dict[str, Intrinsic] = {
    name: partial(_translate, name.removesuffix(".inline"))
    for name in ("memcpy", "memcpy.inline", "memmove", "memset", "memset.inline")
}
