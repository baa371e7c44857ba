"""Selects loads, stores and atomics, and fetches the descriptors that they need."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...ir import Instr, Type, Value, Variable, ops
from ...ir.memory import is_invariant_load
from ...ir.types import BUFFER, I32, PRIVATE, SHARED, UNIFORM
from ..lowering import address_of, alignment_of_pointer
from ..machine import Constant, Operand, Reg, Undefined
from . import isa
from .abi import BUFFER_DESCRIPTOR_WORDS, SIZE_WORD, Descriptor, Preload, is_push_constants
from .emitter import Emitter
from .isa import memory_opcode
from .opcode import GfxLevel
from .operands import OFF, ZERO, is_vector, sgpr, vgpr, word
from .select_integers import add, add_wide, compute, extract
from .uniform_results import settle

_LDS_ALIGNMENTS = {1: 1, 2: 8, 3: 16, 4: 16}
"""For each number of words."""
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
    offset = address_of(access.args[0]).offset
    variable = e.operand(offset) if offset else None
    return _place_at(e, access.args[0], variable, access.attrs["offset"] + skipped, is_scalar)


def _place_at(e: Emitter, pointer: Value, variable: Operand | None, constant: int, is_scalar: bool) -> _Place:
    """Returns the address of an offset from the root of a pointer."""
    root = address_of(pointer).root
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


def _pieces(access: Instr, count: int, sizes: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yields the first word and the size of each instruction. In the LDS, a wide one must be aligned."""
    start = 0
    while start < count:
        alignment = _alignment(access, 4 * start) if access.args[0].type is SHARED else _LDS_ALIGNMENTS[4]
        size = next(size for size in sizes if size <= count - start and _LDS_ALIGNMENTS[size] <= alignment)
        yield start, size
        start += size


def _alignment(access: Instr, skipped: int) -> int:
    return math.gcd(alignment_of_pointer(access.args[0]), access.attrs["offset"] + skipped)


def _attrs(access: Instr, place: _Place, types: list[Type], skipped: int) -> dict[str, Any]:
    """Returns what the simulator needs to know of an access. With its `alignment`, it may be paired with another."""
    attrs = {"offset": place.offset, "space": access.args[0].type, "types": types}
    if place.family == "ds" and not access.attrs["volatile"]:
        attrs["alignment"] = max(_alignment(access, skipped), types[0].size)
    return attrs


def _is_scalar_load(e: Emitter, load: Instr) -> bool:
    """The scalar cache does not see stores. Only a kernel may use it for memory that it writes later."""
    space = load.args[0].type
    if space in (PRIVATE, SHARED) or e.is_divergent(load.result) or load.attrs["volatile"]:
        return False
    size = load.result.type.size
    if size < 4:  # it must not straddle two words
        return is_invariant_load(load) and space in (UNIFORM, BUFFER) and _alignment(load, 0) >= size
    is_unwritten = is_invariant_load(load) or (space is not BUFFER and not e.memory_was_written)
    return is_unwritten and load.attrs["offset"] % 4 == 0


def _small_scalar_load(e: Emitter, load: Instr) -> Operand:
    """Loads the word that holds a byte or a half, and extracts that."""
    pointer, offset, bits = load.args[0], load.attrs["offset"], Constant(load.result.type.bits)
    variable = e.operand(part) if (part := address_of(pointer).offset) else None
    if alignment_of_pointer(pointer) >= 4 or not isinstance(variable, Reg):
        offset += variable.bits if isinstance(variable, Constant) else 0
        variable, shift = variable if isinstance(variable, Reg) else None, Constant(offset % 4 * 8)
        place = _place_at(e, pointer, variable, offset - offset % 4, is_scalar=True)
        return extract(e, False, scalar_load(e, place, 1, space=pointer.type, types=[I32]), shift, bits)
    address = add(e, e.scalar(variable), offset)
    place = _place_at(e, pointer, compute(e, ops.AND, address, word(-4)), 0, is_scalar=True)
    loaded = scalar_load(e, place, 1, space=pointer.type, types=[I32])
    return extract(e, False, loaded, compute(e, ops.SHL, address, Constant(3)), bits)


def _load(e: Emitter, instr: Instr) -> None:
    pointer, results, offset = instr.args[0], instr.results, instr.attrs["offset"]
    if isinstance(pointer, Variable) and is_push_constants(pointer) and results[0].type.size == 4:
        used = {offset + 4 * index: result for index, result in enumerate(results) if result.uses}
        if e.abi.inline_push_constants.issuperset(used):
            e.values.update({result: e.abi.register(Preload("push_constant", (at,))) for at, result in used.items()})
            return
    is_scalar, is_invariant = _is_scalar_load(e, instr), is_invariant_load(instr)
    if is_scalar and results[0].type.size < 4:
        e.values[instr.result] = _small_scalar_load(e, instr)
        return
    for start, count in _pieces(instr, len(results), (4, 2, 1) if is_scalar else (4, 3, 2, 1)):
        place, types = (
            _place(e, instr, 4 * start, is_scalar),
            [result.type for result in results[start : start + count]],
        )
        if is_scalar:
            loaded = scalar_load(e, place, count, is_invariant, space=pointer.type, types=types)
        else:
            name = _vector_name(place.family, "load", types[0], count)
            op = memory_opcode(name, "load", is_invariant, instr.attrs["volatile"])
            loaded = e.make(op, vgpr(count), place.args, **_attrs(instr, place, types, 4 * start))
        for result, part in zip(results[start:], e.words(loaded), strict=False):
            settle(e, result, part)


def _store(e: Emitter, instr: Instr) -> None:
    pointer, *values = instr.args
    for start, count in _pieces(instr, len(values), (4, 3, 2, 1)):
        stored = values[start : start + count]
        data = e.vector_tuple([e.operand(value) for value in stored])
        place = _place(e, instr, 4 * start)
        op = memory_opcode(_vector_name(place.family, "store", stored[0].type, count), "store")
        with e.writing_memory(pointer.type):
            e.emit(op, (), [*place.args, data], **_attrs(instr, place, [value.type for value in stored], 4 * start))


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
    """Waits for the accesses that others must see. A wave sees its own in order, and on GFX9 so does a workgroup."""
    size, orders = e.module.workgroup_size, instr.attrs["orders"]
    has_other_waves = size is None or math.prod(size) > e.chip.wave_size
    counters = ["lgkmcnt"] if has_other_waves or orders == "device" else []
    if orders == "device" or (orders == "workgroup" and has_other_waves and e.chip.level > GfxLevel.GFX9):
        counters += ["vmcnt", "vscnt"]
    if counters:
        e.emit(isa.FENCE, counters=counters)
    if instr.op is ops.BARRIER and has_other_waves:
        e.emit(isa.S_BARRIER, counters=counters)


SELECTORS: dict[ops.Op, Callable[[Emitter, Instr], None]] = {
    ops.LOAD: _load,
    ops.STORE: _store,
    ops.ATOMIC: _atomic,
    ops.BUFFER_SIZE: _buffer_size,
    ops.BARRIER: _synchronize,
    ops.FENCE: _synchronize,
}
