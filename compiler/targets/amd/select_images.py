"""Selects the image instructions. Their address is one tuple of VGPRs, or from GFX10 on any VGPRs (NSA)."""

from collections.abc import Callable
from typing import NamedTuple

from ...ir import Const, Instr, ops
from ..machine import Constant, Operand, Reg, words_of
from .abi import BUFFER_DESCRIPTOR_WORDS, IMAGE_DESCRIPTOR_WORDS, SAMPLER_OFFSET, SAMPLER_WORDS
from .emitter import Emitter
from .isa import memory_opcode
from .lowering import OFFSET_BITS
from .opcode import GfxLevel
from .operands import ZERO, vgpr
from .select_integers import compute
from .select_memory import atomic_name, descriptor
from .uniform_results import settle

_ADDRESS_ORDER = ("bias", "compare", "ddx", "ddy", "coord", "layer", "sample", "lod", "min_lod")
_SUFFIXES = {"compare": "c", "ddx": "d", "bias": "b", "lod": "l", "zero_lod": "lz", "min_lod": "cl", "offset": "o"}
_FILTERED = {ops.SAMPLE: "sample", ops.GATHER: "gather4", ops.QUERY_LOD: "get_lod"}
_QUERIES = (ops.IMAGE_SIZE, ops.IMAGE_LEVELS, ops.IMAGE_SAMPLES)
_UNFILTERED = (ops.FETCH, ops.IMAGE_LOAD, ops.IMAGE_STORE, ops.IMAGE_ATOMIC)
_CHANNELS = 4
_MIDDLE_OF_ROW = Constant(0x3F00_0000)  # 0.5
OFFSET_SPACING = 8
"""Bits from one texel offset to the next."""


class ImageAccess(NamedTuple):
    """How a machine instruction stands for one of the IR's, which is all that the simulator needs."""

    instr: Instr
    sources: list[tuple[str, int]]
    """For each argument: `image`, `sampler`, `address`, `offset`, `data` or `zero`, and its place there."""
    results: list[int]
    """Those that are returned."""
    addresses: int
    """How many of the machine instruction's first arguments make up the address."""


def _image(e: Emitter, instr: Instr) -> None:
    op, roles = instr.op, instr.attrs["roles"]
    by_role: dict[str, list[int]] = {}
    for index, role in enumerate(roles):
        by_role.setdefault(role, []).append(index)
    sources = [(role, 0) for role in roles]
    if "lod" in by_role and op not in _QUERIES and _is_zero(instr, by_role["lod"][0]):
        by_role["zero_lod"] = by_role.pop("lod")
        sources[by_role["zero_lod"][0]] = ("zero", 0)

    address = _address(e, instr, by_role, sources)
    if sum(part.size for part in address) <= e.chip.max_image_addresses:
        registers = [e.vector(word) for part in address for word in e.words(part)]
    else:
        registers = [e.vector_tuple(address)]
    access = ImageAccess(instr, sources, [], len(registers))
    is_buffer = instr.attrs["dim"] == "buffer" and op in _UNFILTERED and _fits_buffer(instr)
    words = BUFFER_DESCRIPTOR_WORDS if is_buffer else IMAGE_DESCRIPTOR_WORDS
    args: list[Operand] = [*registers, descriptor(e, instr.args[0], words)]
    if is_buffer:
        args.append(ZERO)
    elif op in _FILTERED:
        sampler, offset = (instr.args[1], 0) if "sampler" in by_role else (instr.args[0], SAMPLER_OFFSET)
        args.append(descriptor(e, sampler, SAMPLER_WORDS, offset))
    elif "sampler" in by_role:
        args.append(descriptor(e, instr.args[1], SAMPLER_WORDS))

    data = _gather(e, instr, [*by_role.get("data", ()), *by_role.get("expected", ())], "data", sources)
    if data:
        name = _buffer_name(instr, len(data)) if is_buffer else "image_" + _name(instr, by_role)
        _write(e, name, args, data, access)
        return
    everything = list(range(len(instr.results)))
    returned = everything if op is ops.GATHER else [index for index in everything if instr.results[index].uses] or [0]
    if is_buffer:  # which has no mask of channels
        returned = everything[: returned[-1] + 1]
    name = _buffer_name(instr, len(returned)) if is_buffer else "image_" + _name(instr, by_role)
    sizes = [words_of(instr.results[index].type) for index in returned]
    if op is ops.GATHER:
        dmask, size = 1 << instr.attrs["component"], max(_CHANNELS, sum(sizes))
    else:
        dmask, size = (
            sum((2**size - 1) << index * size for index, size in zip(returned, sizes, strict=True)),
            sum(sizes),
        )
    opcode = memory_opcode(name, "load", is_invariant=op is not ops.IMAGE_LOAD)
    loaded = iter(e.words(e.make(opcode, vgpr(size), args, dmask=dmask, image=access._replace(results=returned))))
    for index, size in zip(returned, sizes, strict=True):
        settle(e, instr.results[index], e.joined([next(loaded) for _ in range(size)]))


def _write(e: Emitter, name: str, args: list[Operand], data: list[Operand], access: ImageAccess) -> None:
    """Emits a store or an atomic. An atomic leaves the old value in its data registers."""
    instr = access.instr
    whole = e.collect(vgpr(sum(part.size for part in data)), data)
    defs: list[Reg] = [whole] if instr.is_used else []
    opcode = memory_opcode(name, "atomic" if instr.results else "store")
    access = access._replace(results=[0] if defs else [])
    with e.writing_memory(instr.args[0].type):
        e.emit(opcode, defs, [*args, whole], dmask=2**whole.size - 1, image=access)
    if defs:
        e.values[instr.result] = e.joined(e.words(whole)[: words_of(instr.result.type)])


def _is_zero(instr: Instr, index: int) -> bool:
    arg = instr.args[index]
    return isinstance(arg, Const) and arg.bits == 0


def _fits_buffer(instr: Instr) -> bool:
    """Returns whether a buffer instruction can do the access: it takes one index, and channels of 32 bits."""
    roles = [role for role in instr.attrs["roles"] if role not in ("data", "expected")]
    is_wide = any(value.type.bits == 64 for value in (*instr.args[1:], *instr.results))
    channels = max(len(instr.results), len(instr.args) - len(roles))
    return roles == ["image", "coord"] and channels <= _CHANNELS and (instr.op is ops.IMAGE_ATOMIC or not is_wide)


def _buffer_name(instr: Instr, channels: int) -> str:
    if instr.op is ops.IMAGE_ATOMIC:
        return f"buffer_{atomic_name(instr.attrs['operation'])}{'_x2' * (instr.result.type.bits == 64)}"
    return f"buffer_{'store' if instr.op is ops.IMAGE_STORE else 'load'}_format_{'xyzw'[:channels]}"


def _name(instr: Instr, by_role: dict[str, list[int]]) -> str:
    if instr.op in _QUERIES:
        return "get_resinfo"
    if instr.op is ops.IMAGE_ATOMIC:
        return atomic_name(instr.attrs["operation"])
    if instr.op not in _FILTERED:
        return ("store" if instr.op is ops.IMAGE_STORE else "load") + ("_mip" if "lod" in by_role else "")
    return "_".join([_FILTERED[instr.op], *(suffix for role, suffix in _SUFFIXES.items() if role in by_role)])


def _address(e: Emitter, instr: Instr, by_role: dict[str, list[int]], sources: list[tuple[str, int]]) -> list[Operand]:
    parts: list[Operand] = []
    is_one_row = instr.attrs["dim"] == "1d" and e.chip.level is GfxLevel.GFX9  # which has no images of one dimension
    if offsets := by_role.get("offset"):
        parts.append(_packed_offsets(e, [e.operand(instr.args[index]) for index in offsets]))
        for place, index in enumerate(offsets):
            sources[index] = ("offset", place)
    for role in _ADDRESS_ORDER:
        if role in by_role:
            parts += _gather(e, instr, by_role[role], "address", sources, sum(part.size for part in parts))
            if is_one_row and role in ("coord", "ddx", "ddy"):
                parts.append(_MIDDLE_OF_ROW if role == "coord" and instr.op in _FILTERED else ZERO)
    return parts or [ZERO]


def _gather(
    e: Emitter, instr: Instr, indices: list[int], tuple_name: str, sources: list[tuple[str, int]], place: int = 0
) -> list[Operand]:
    parts = [e.operand(instr.args[index]) for index in indices]
    for index, part in zip(indices, parts, strict=True):
        sources[index] = (tuple_name, place)
        place += part.size
    return parts


def _packed_offsets(e: Emitter, offsets: list[Operand]) -> Operand:
    field = 2**OFFSET_BITS - 1
    known = [(o.bits & field) << OFFSET_SPACING * axis for axis, o in enumerate(offsets) if isinstance(o, Constant)]
    packed: Operand = Constant(sum(known))
    for axis, offset in enumerate(offsets):
        if not isinstance(offset, Constant):
            bits = compute(e, ops.AND, offset, Constant(field))
            bits = compute(e, ops.SHL, bits, Constant(OFFSET_SPACING * axis)) if axis else bits
            packed = bits if packed == ZERO else compute(e, ops.OR, packed, bits)
    return packed


SELECTORS: dict[ops.Op, Callable[[Emitter, Instr], None]] = {
    op: _image for op in ops.OPS.values() if "roles" in op.attrs
}
