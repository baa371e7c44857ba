"""Selects loads, stores and atomics, and fetches the descriptors that they need."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...ir import Instr, Type, Value, Variable, ops
from ...ir.types import BUFFER, PRIVATE, READ_ONLY_SPACES, SHARED, UNIFORM
from ..lowering import address_of
from ..machine import Constant, Operand, Reg, Undefined
from . import isa
from .abi import BUFFER_DESCRIPTOR_WORDS, SIZE_WORD, Descriptor, Preload, is_push_constants
from .emitter import Emitter
from .isa import memory_opcode
from .operands import OFF, ZERO, is_vector, sgpr, vgpr
from .select_integers import add, add_wide, compute

_ATOMICS = {"exchange": "swap", "compare_exchange": "cmpswap"}
_LDS_ATOMICS = {
    "add": "add_u",
    "and": "and_b",
    "or": "or_b",
    "xor": "xor_b",
    "smin": "min_i",
    "smax": "max_i",
    "umin": "min_u",
    "umax": "max_u",
    "fadd": "add_f",
    "fmin": "min_f",
    "fmax": "max_f",
    "exchange": "wrxchg_b",
    "compare_exchange": "cmpst_b",
}


class _Place(NamedTuple):
    """An address, as one family of instructions takes it."""

    family: str
    args: list[Operand]
    offset: int


def descriptor(e: Emitter, pointer: Value, words: int, offset: int = 0) -> Reg:
    """Loads the descriptor that a pointer stands for, or leads to."""
    root, element = (pointer, None) if pointer.type.bits == 64 else address_of(pointer)[:2]

    def load() -> Reg:
        if pointer.type.bits == 64:
            place, variable = _scalar_place(e, "s", e.scalar(e.operand(pointer)), None, offset), None
        else:
            assert isinstance(root, Variable)
            binding, variable = e.abi.bindings[root], root
            index = e.operand(element) if element else ZERO
            if isinstance(index, Constant):
                step: Operand = Constant(index.bits * binding.stride % 2**32)
            else:
                step = compute(e, ops.SHL, e.scalar(index), Constant(binding.stride.bit_length() - 1))
            place = _scalar_place(e, "s", e.table(Preload("set", (binding.set,))), step, binding.offset + offset)
        return scalar_load(e, place, words, descriptor=Descriptor(variable, offset))

    return e.remember(("descriptor", root, element, words, offset), load)


def table_load(e: Emitter, table: Reg, offset: int, words: int, **attrs: Any) -> Reg:
    return scalar_load(e, _scalar_place(e, "s", table, None, offset), words, **attrs)


def scalar_load(e: Emitter, place: _Place, words: int, is_invariant: bool = True, **attrs: Any) -> Reg:
    op = memory_opcode(f"{place.family}_load_{dwords(words)}", "load", is_invariant)
    return e.make(op, sgpr(words), place.args, offset=place.offset, **attrs)


def dwords(count: int) -> str:
    return "dword" if count == 1 else f"dwordx{count}"


def atomic_name(operation: str) -> str:
    return "atomic_" + _ATOMICS.get(operation, operation)


def _fit(e: Emitter, family: str, variable: Operand | None, constant: int) -> tuple[Operand | None, int]:
    """Splits a 32-bit offset into a register and what the instruction can hold."""
    if isinstance(variable, Constant | Undefined):
        variable, constant = None, constant + getattr(variable, "bits", 0)
    constant = (constant + 2**31) % 2**32 - 2**31
    if constant in e.chip.offsets[family]:
        return variable, constant
    rest = constant % e.chip.offsets[family].stop if constant > 0 else 0
    return add(e, variable, constant - rest), rest


def _scalar_place(e: Emitter, family: str, base: Reg, variable: Operand | None, constant: int) -> _Place:
    variable, constant = _fit(e, family, variable, constant)
    return _Place(family, [base, e.scalar(variable)] if variable else [base], constant)


def _flat_place(e: Emitter, base: Operand, variable: Operand | None, constant: int, is_scalar: bool) -> _Place:
    """Splits a 64-bit address. The hardware takes a register's offset as unsigned, which only the whole offset is."""
    family = "s" if is_scalar else "global"
    if variable is not None:
        variable, constant = add(e, variable, constant), 0
    elif constant not in e.chip.offsets[family]:
        base, constant = add_wide(e, base, Constant(constant % 2**64, 2)), 0
    if is_scalar:
        return _Place(family, [e.scalar(base), e.scalar(variable)] if variable else [e.scalar(base)], constant)
    if is_vector(base):
        return _Place(family, [base, OFF], constant)
    return _Place(family, [e.vector(variable or ZERO), e.scalar(base)], constant)


def _place(e: Emitter, access: Instr, skipped: int = 0, is_scalar: bool = False) -> _Place:
    pointer = access.args[0]
    root, _, offset = address_of(pointer)
    variable, constant = e.operand(offset) if offset else None, access.attrs["offset"] + skipped
    if pointer.type.bits == 64:
        return _flat_place(e, e.operand(root), variable, constant, is_scalar)
    if isinstance(root, Variable) and is_push_constants(root):
        return _flat_place(e, e.table(Preload("push_constants")), variable, constant, is_scalar)
    if pointer.type in (UNIFORM, BUFFER):
        resource = descriptor(e, pointer, BUFFER_DESCRIPTOR_WORDS)
        if is_scalar:
            return _scalar_place(e, "s_buffer", resource, variable, constant)
        variable, constant = _fit(e, "buffer", variable, constant)
        if variable and is_vector(variable):
            return _Place("buffer", [variable, resource, ZERO], constant)
        return _Place("buffer", [OFF, resource, e.scalar(variable) if variable else ZERO], constant)

    base = e.operand(root)
    if isinstance(base, Constant):
        constant += base.bits
    else:
        parts = (base, variable)
        variable = e.remember(parts, lambda: compute(e, ops.IADD, *filter(None, parts))) if variable else base
    family = "ds" if pointer.type is SHARED else "scratch"
    variable, constant = _fit(e, family, variable, constant)
    if family == "ds":
        return _Place(family, [e.vector(variable or ZERO)], constant)
    if variable and is_vector(variable):
        return _Place(family, [variable, OFF], constant)
    return _Place(family, [OFF, e.scalar(variable or ZERO)], constant)


def _vector_name(family: str, access: str, type: Type, words: int) -> str:
    if family == "ds":
        kind = "u" if access == "load" and type.size < 4 else "b"
        return f"ds_{'read' if access == 'load' else 'write'}_{kind}{type.bits * words}"
    small = {1: "byte", 2: "short"}.get(type.size)
    return f"{family}_{access}_{('u' if access == 'load' else '') + small if small else dwords(words)}"


def _pieces(count: int, sizes: Sequence[int]) -> Iterator[tuple[int, int]]:
    start = 0
    while start < count:
        size = next(size for size in sizes if size <= count - start)
        yield start, size
        start += size


def _load(e: Emitter, instr: Instr) -> None:
    pointer, types = instr.args[0], [result.type for result in instr.results]
    is_invariant = pointer.type in READ_ONLY_SPACES and not instr.attrs["volatile"]
    is_scalar = (
        pointer.type not in (PRIVATE, SHARED)
        and not e.is_divergent(instr.results[0])
        and types[0].size == 4
        and instr.attrs["offset"] % 4 == 0
        and (is_invariant or not (e.memory_was_written or instr.attrs["volatile"]))
    )
    words: list[Operand] = []
    for start, count in _pieces(len(types), (4, 2, 1) if is_scalar else (4, 3, 2, 1)):
        place = _place(e, instr, 4 * start, is_scalar)
        attrs = {"space": pointer.type, "types": types[start : start + count]}
        if is_scalar:
            loaded = scalar_load(e, place, count, is_invariant, **attrs)
        else:
            name = _vector_name(place.family, "load", types[0], count)
            op = memory_opcode(name, "load", is_invariant, instr.attrs["volatile"])
            loaded = e.make(op, vgpr(count), place.args, offset=place.offset, **attrs)
        words += e.words(loaded)
    e.values.update(zip(instr.results, words, strict=True))


def _store(e: Emitter, instr: Instr) -> None:
    pointer, *values = instr.args
    data = e.vector_tuple([e.operand(value) for value in values])
    place = _place(e, instr)
    op = memory_opcode(_vector_name(place.family, "store", values[0].type, len(values)), "store")
    attrs = {"offset": place.offset, "space": pointer.type, "types": [value.type for value in values]}
    with e.writing_memory(pointer.type):
        e.emit(op, (), [*place.args, data], **attrs)


def _atomic(e: Emitter, instr: Instr) -> None:
    pointer, *values = instr.args
    type, operation = instr.result.type, instr.attrs["operation"]
    operands = [e.operand(value) for value in values]
    place = _place(e, instr)
    size = operands[0].size
    attrs = {"offset": place.offset, "space": pointer.type, "types": [type], "operation": operation}
    data = [e.vector(operand) for operand in operands[::-1]] if place.family == "ds" else []
    if data:
        returns = instr.is_used or operation == "exchange"
        stem, kind = _LDS_ATOMICS[operation].split("_")
        name = f"ds_{stem}{'_rtn' if returns else ''}_{kind}{type.bits}"
    else:
        returns = instr.is_used
        name = f"{place.family}_{atomic_name(operation)}{'_x2' if size == 2 else ''}"
        data = [e.collect(vgpr(size * len(operands)), operands)]
    # A buffer atomic leaves the old value in its data registers.
    result = data[0] if place.family == "buffer" else Reg(vgpr(size))
    with e.writing_memory(pointer.type):
        e.emit(memory_opcode(name, "atomic"), [result] if returns else [], [*place.args, *data], **attrs)
    if returns:
        e.values[instr.result] = e.joined(e.words(result)[:size])


def _buffer_size(e: Emitter, instr: Instr) -> None:
    e.values[instr.result] = e.words(descriptor(e, instr.args[0], BUFFER_DESCRIPTOR_WORDS))[SIZE_WORD]


def _synchronize(e: Emitter, instr: Instr) -> None:
    e.emit(isa.FENCE)
    size = e.module.workgroup_size
    if instr.op is ops.BARRIER and (size is None or size[0] * size[1] * size[2] > e.chip.wave_size):
        e.emit(isa.S_BARRIER)


SELECTORS: dict[ops.Op, Callable[[Emitter, Instr], None]] = {
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.ATOMIC: _atomic,
    ops.BUFFER_SIZE: _buffer_size,
    ops.BARRIER: _synchronize,
    ops.FENCE: _synchronize,
}
