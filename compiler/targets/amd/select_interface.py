"""Selects what enters and leaves a shader: inputs, system values, a kernel's arguments and the exports."""

from collections.abc import Callable

from ...ir import Instr, Undef, ops
from ...ir.types import BOOL, CONSTANT
from ..machine import Constant, Operand, words_of
from . import isa
from .abi import BUFFER_DESCRIPTOR_WORDS, Descriptor, InputWord, OutputWord, Preload
from .emitter import Emitter
from .isa import memory_opcode
from .operands import M0, OFF, ZERO, vgpr
from .select_integers import compute
from .select_masks import as_word, nonzero
from .select_memory import dwords, table_load

_CHANNELS = 4
_ATTRIBUTE_BYTES = 16

# The export that takes each built-in output, and its channel there if that is not the component.
_BUILT_INS = {
    "position": ("pos0", None),
    "point_size": ("pos1", 0),
    "layer": ("pos1", 2),
    "viewport": ("pos1", 3),
    "clip_distance": ("pos2", None),
    "cull_distance": ("pos3", None),
    "depth": ("mrtz", 0),
    "stencil": ("mrtz", 1),
    "sample_mask": ("mrtz", 2),
    "second_source": ("mrt1", None),
}

# The hardware counts from zero in each draw.
_INDICES = {"vertex_index": ("vertex_id", "base_vertex"), "instance_index": ("instance_id", "base_instance")}


def _input(e: Emitter, instr: Instr) -> Operand:
    words = InputWord.all_of(instr)
    if e.module.stage == "fragment":
        value = e.joined([_interpolate(e, instr, part) for part in words])
    elif e.abi.passes_parameters:
        value = e.joined([e.abi.register(Preload("parameter", part)) for part in words])
    else:
        location = instr.attrs["location"]
        fetched = e.remember(("attribute", location), lambda: _fetch(e, location))
        value = e.joined([fetched[part] for part in words])
    return nonzero(e, value) if instr.result.type is BOOL else value


def _interpolate(e: Emitter, instr: Instr, part: InputWord) -> Operand:
    e.abi.register(Preload("primitive_mask"))
    interpolation = instr.attrs["interpolation"]
    if instr.op is ops.INPUT_AT:
        place = [e.vector(e.operand(arg)) for arg in (instr.args[0], instr.args[-1])]
        return e.make(isa.INTERPOLATE, vgpr(), [*place, M0], input=part, at=instr)
    if interpolation in (None, "flat"):
        return e.make(isa.V_INTERP_MOV, vgpr(), [M0], input=part)
    weights = [e.abi.register(Preload("barycentric", (interpolation, instr.attrs["sampling"], k))) for k in (0, 1)]
    return e.make(isa.INTERPOLATE, vgpr(), [*weights, M0], input=part)


def _fetch(e: Emitter, location: int) -> dict[InputWord, Operand]:
    """Loads what the shader reads of one vertex attribute. All attributes share a buffer, in 32-bit formats."""
    table = e.table(Preload("vertex_buffers"))
    buffer = e.remember(
        "vertex buffer", lambda: table_load(e, table, 0, BUFFER_DESCRIPTOR_WORDS, descriptor=Descriptor(None))
    )
    index = _index(e, "vertex_index")
    wanted: list[InputWord | None] = []
    for part in e.abi.inputs[location]:
        previous = wanted[-1] if wanted else None
        wanted += [None] * (part.component - previous.component - 1 if previous else 0)
        wanted.append(part)
    fetched: dict[InputWord, Operand] = {}
    for start in range(0, len(wanted), _CHANNELS):
        parts = wanted[start : start + _CHANNELS]
        offset = (_ATTRIBUTE_BYTES * location + 4 * (e.abi.inputs[location][0].component + start)) % 4096
        op = memory_opcode(f"buffer_load_{dwords(len(parts))}", "load", is_invariant=True)
        loaded = e.make(op, vgpr(len(parts)), [index, buffer, ZERO], offset=offset, inputs=parts)
        fetched |= {part: value for part, value in zip(parts, e.words(loaded), strict=True) if part}
    return fetched


def _index(e: Emitter, name: str) -> Operand:
    counter, base = _INDICES[name]
    count = e.replaced_preloads.get(Preload(counter)) or e.abi.register(Preload(counter))
    parts = e.abi.register(Preload("system", (base, 0))), count
    return e.remember(name, lambda: compute(e, ops.IADD, *parts))


def _system(e: Emitter, instr: Instr) -> Operand:
    name = instr.attrs["name"]
    if name in _INDICES:
        return _index(e, name)
    if name == "subgroup_size":
        return Constant(e.chip.wave_size)
    if name == "lane_id":
        return count_lanes_below(e, e.lm.all, ZERO)
    value = e.abi.register(Preload("system", (name, instr.attrs["component"])))
    return nonzero(e, value) if instr.result.type is BOOL else value


def count_lanes_below(e: Emitter, mask: Operand, base: Operand) -> Operand:
    """Adds to `base` the number of a mask's bits that belong to lower lanes."""
    for op, half in zip((isa.V_MBCNT_LO, isa.V_MBCNT_HI), e.words(mask), strict=False):
        base = e.make(op, vgpr(), [half, base])
    return base


def _argument(e: Emitter, instr: Instr) -> Operand:
    type, offset = instr.result.type, instr.attrs["offset"]
    value = e.joined([_argument_bytes(e, offset + 4 * index, min(type.size, 4)) for index in range(words_of(type))])
    return nonzero(e, compute(e, ops.AND, value, Constant(0xFF))) if type is BOOL else value


def _argument_bytes(e: Emitter, offset: int, size: int) -> Operand:
    """Returns some bytes of the arguments in the low bits of a word. Arguments are loaded four words at a time."""
    start, table = offset - offset % (4 * _CHANNELS), e.abi.register(Preload("arguments"))
    group = e.remember(("arguments", start), lambda: table_load(e, table, start, _CHANNELS, space=CONSTANT))
    value, skipped = e.words(group)[(offset - start) // 4], offset % 4
    if skipped:
        value = compute(e, ops.LSHR, value, Constant(8 * skipped))
    if skipped + size > 4:  # a member of a packed structure
        rest = _argument_bytes(e, offset - skipped + 4, 4)
        value = compute(e, ops.OR, value, compute(e, ops.SHL, rest, Constant(32 - 8 * skipped)))
    return value


def _output(e: Emitter, instr: Instr) -> None:
    e.outputs[instr.attrs["name"], instr.attrs["index"], instr.attrs["component"]] = instr.args[0]


def export_outputs(e: Emitter) -> None:
    """Exports every output, at the end of the program's main path."""
    is_fragment = e.module.stage == "fragment"
    exports: list[tuple[str, dict[int, tuple[OutputWord, Operand]]]] = []
    for (name, number, component), value in sorted(e.outputs.items(), key=_export_order):
        if isinstance(value, Undef):
            continue
        target, channel = _BUILT_INS.get(name, (f"{'mrt' if is_fragment else 'param'}{number}", None))
        words = e.words(as_word(e, value))
        first = (component * len(words) if channel is None else channel) % _CHANNELS
        if (
            not exports
            or exports[-1][0] != target
            or not exports[-1][1].keys().isdisjoint(range(first, first + len(words)))
        ):
            exports.append((target, {}))
        for index, operand in enumerate(words):
            exports[-1][1][first + index] = OutputWord(name, number, component, value.type, index), operand

    if e.live_lanes is not None:
        e.salu(e.lm.mov, e.live_lanes, into=e.lm.exec)
    if is_fragment and not exports:
        exports.append(("null", {}))
    elif e.module.stage == "vertex" and not any(target == "pos0" for target, _ in exports):
        exports.insert(0, ("pos0", {}))
    last = max((index for index, (target, _) in enumerate(exports) if not target.startswith("param")), default=None)
    for index, (target, channels) in enumerate(exports):
        args = [e.vector(channels[channel][1]) if channel in channels else OFF for channel in range(_CHANNELS)]
        outputs = [channels[channel][0] if channel in channels else None for channel in range(_CHANNELS)]
        e.emit(
            isa.EXP, (), args, destination=target, outputs=outputs, done=index == last, vm=is_fragment and index == last
        )


def export_nothing(e: Emitter) -> None:
    """Ends a wave whose lanes have all been discarded."""
    if e.live_lanes is not None:  # helpers may still be active
        e.salu(e.lm.mov, e.lm.none, into=e.lm.exec)
    e.emit(isa.EXP, (), [OFF] * _CHANNELS, destination="null", outputs=[None] * _CHANNELS, done=True, vm=True)


def _export_order(output: tuple[tuple[str, int, int], object]) -> tuple[bool, str, int, int]:
    """Sorts positions first, since the rasteriser is waiting for them."""
    name, number, component = output[0]
    return name not in _BUILT_INS or name == "second_source", _BUILT_INS.get(name, ("",))[0], number, component


VALUES: dict[ops.Op, Callable[[Emitter, Instr], Operand]] = {
    ops.INPUT: _input,
    ops.INPUT_AT: _input,
    ops.SYSTEM: _system,
    ops.ARGUMENT: _argument,
}
SELECTORS: dict[ops.Op, Callable[[Emitter, Instr], None]] = {ops.OUTPUT: _output}
