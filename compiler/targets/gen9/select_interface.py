"""Selects what a shader is given and what it gives back: inputs, system values, discards and outputs."""

from collections.abc import Callable, Sequence
from itertools import groupby

from ... import ir
from ...ir import ops
from ...ir.interface import SYSTEM_VALUES
from ...ir.types import F32
from ..machine import Reg, Undefined, words_of
from . import isa
from .emitter import Condition, Emitter, Read, immediate, plain
from .isa import UD, Action, F, Instruction, Message, Port, Predicate, Source, kind_of
from .payload import DISPATCH_MASK, QUAD_ORIGINS, URB_HANDLES, Barycentrics, Input, Plane, SystemValue
from .select_alu import condition_of
from .select_sends import Draft, signal

_LANE_NUMBERS = isa.Pattern("0x76543210V", tuple(range(32)))
_PLACES_IN_QUAD = isa.Pattern("0x11001010V", (0, 1, 1 << 16, 1 << 16 | 1))
_COMPONENTS = 4
_URB_WRITE_WORDS = 8
_COLOURS = ("location", "second_source")


def _input(e: Emitter, instr: ir.Instr) -> None:
    item = Input.of(instr)
    if not item.is_interpolated:
        e.values[instr.result] = e.delivered(item, words_of(item.type))
        return
    plane = e.payload.share(Plane(item.location, item.component))
    barycentrics = e.delivered(Barycentrics(item.interpolation, item.sampling), 2)
    pln = e.alu(isa.PLN, kind_of(item.type), [plain(plane, F), plain(barycentrics, F)])
    pln.origin = instr
    e.produce(instr.result, pln)


def _system(e: Emitter, instr: ir.Instr) -> None:
    item = SystemValue(instr.attrs["name"], instr.attrs["component"])
    if item.name == "frag_coord" and item.component < 2:
        if e.pixel_places is None:
            e.pixel_places = e.compute(isa.ADD, UD, plain(QUAD_ORIGINS), plain(_PLACES_IN_QUAD)).operand
        whole = e.compute(isa.MOV, F, Read(e.pixel_places, Source(isa.UW, high_half=item.component == 1)))
        e.produce(instr.result, e.alu(isa.ADD, F, [whole, immediate(ir.const(F32, 0.5).bits, F)]))
    elif item.name == "lane_id":
        e.values[instr.result] = e.compute(isa.MOV, UD, plain(_LANE_NUMBERS)).operand
    elif SYSTEM_VALUES[item.name].uniform:
        e.values[instr.result] = e.payload.share(item)
    else:
        e.values[instr.result] = e.delivered(item)


def track_live_pixels(e: Emitter) -> None:
    """Begins a shader that discards."""
    e.live_pixels = Reg(isa.FLAG, isa.LIVE_FLAG)
    e.append(Instruction(isa.MOV, (e.live_pixels,), (DISPATCH_MASK,), UD, [Source(UD)], lanes=1))


def _discard(e: Emitter, instr: ir.Instr) -> None:
    """Selects a discard. A demoted lane runs on for as long as one of its quad is alive."""
    assert e.live_pixels is not None
    condition = None if instr.args[0] is ir.TRUE else condition_of(e, instr.args[0])
    clear = e.alu(isa.MOV, UD, [immediate(0)], to_null=True)
    clear.set_flag("nz", e.live_pixels)
    if condition:
        e.predicate(clear, condition)
    is_dead = Predicate(inverted=True, any_in_quad=instr.op is ops.DEMOTE)
    e.predicate(e.append(Instruction(isa.HALT)), Condition(is_dead, e.live_pixels))


def end_thread(e: Emitter, outputs: Sequence[ir.Instr]) -> None:
    """Sends all outputs, the last of them with the end of the thread."""
    latest = {tuple(output.attrs.values()): output for output in outputs}
    in_order = [latest[key] for key in sorted(latest)]
    if e.live_pixels:
        e.append(Instruction(isa.HALT_TARGET))
    if e.module.stage == "fragment":
        _write_render_targets(e, in_order)
        return
    _write_urb(e, in_order, ends_thread=e.module.stage == "vertex")
    if e.module.stage != "vertex":
        signal(e, "end", Port.SPAWNER, ends_thread=True)


def _slot(output: ir.Instr) -> tuple[str, int, int]:
    return output.attrs["name"], output.attrs["index"], output.attrs["component"] // _COMPONENTS


def _describe(outputs: Sequence[ir.Instr]) -> str:
    groups = groupby(outputs, key=lambda output: (output.attrs["name"], output.attrs["index"]))
    return " ".join(
        f"{name}{index}[{','.join(str(output.attrs['component']) for output in group)}]"
        for (name, index), group in groups
    )


def _write_render_targets(e: Emitter, outputs: list[ir.Instr]) -> None:
    """Sends a message of four components for each colour. Depth and the like travel with the last."""
    colours = [output for output in outputs if output.attrs["name"] in _COLOURS]
    targets = [list(group) for _, group in groupby(colours, key=_slot)] or [[]]
    others = [output for output in outputs if output.attrs["name"] not in _COLOURS]
    for target in targets:
        draft, is_last = Draft(e), target is targets[-1]
        by_component = {output.attrs["component"] % _COMPONENTS: output for output in target}
        arguments = []
        for component in range(_COMPONENTS):
            if output := by_component.get(component):
                arguments.append(draft.add_value(output.args[0]))
            else:
                draft.add(Undefined())
        sent = [*target, *others] if is_last else target
        arguments += [draft.add_value(output.args[0]) for output in sent[len(target) :]]
        text = f"render target write {_describe(sent)}".rstrip()
        draft.send(Message(text, Port.RENDER, Action.OUTPUT, arguments, outputs=sent, ends_thread=is_last), split=False)


def _write_urb(e: Emitter, outputs: list[ir.Instr], ends_thread: bool) -> None:
    """Writes a vertex's outputs: the built-in ones, and then the varyings, packed as linking leaves them."""
    builtins = [output for output in outputs if output.attrs["name"] != "location"]
    varyings = [output for output in outputs if output.attrs["name"] == "location"]
    writes = [
        group[start : start + _URB_WRITE_WORDS]
        for group in (builtins, varyings)
        for start in range(0, len(group), _URB_WRITE_WORDS)
    ]
    for sent in writes or [[]] * ends_thread:
        draft, is_last = Draft(e), ends_thread and (not writes or sent is writes[-1])
        if is_last:  # a thread's last message must come from the top of the register file
            draft.add_header(template=URB_HANDLES)
        else:
            draft.header = URB_HANDLES
        arguments = [draft.add_value(output.args[0]) for output in sent]
        text = f"urb write {_describe(sent)}".rstrip()
        draft.send(Message(text, Port.URB, Action.OUTPUT, arguments, outputs=sent, ends_thread=is_last))


SELECTORS: dict[ops.Op, Callable[[Emitter, ir.Instr], None]] = {
    ops.INPUT: _input,
    ops.SYSTEM: _system,
    ops.DISCARD: _discard,
    ops.DEMOTE: _discard,
}
