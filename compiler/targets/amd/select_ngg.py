"""Selects the opcodes that only a primitive shader has."""

from collections.abc import Callable

from ...ir import Instr, ops
from ..machine import Operand
from . import isa, ngg_abi
from .abi import Preload
from .emitter import Emitter
from .operands import M0, OFF
from .select_interface import count_lanes_below, export_outputs


def _allocate(e: Emitter, instr: Instr) -> None:
    e.salu(isa.S_MOV, e.operand(instr.args[0]), into=M0)
    e.emit(isa.S_SENDMSG, (), [M0], message="sendmsg(MSG_GS_ALLOC_REQ)")


def _set_vertex(e: Emitter, instr: Instr) -> None:
    for name, value in zip(("vertex_id", "instance_id"), instr.args, strict=True):
        e.replaced_preloads[Preload(name)] = e.operand(value)


def _export_primitive(e: Emitter, instr: Instr) -> None:
    args = [e.vector(e.operand(instr.args[0])), OFF, OFF, OFF]
    e.emit(isa.EXP, (), args, destination="prim", outputs=[], done=True, vm=False)


def _count_below(e: Emitter, instr: Instr) -> Operand:
    mask, base = map(e.operand, instr.args)
    return count_lanes_below(e, e.salu(e.lm.and_, mask, e.lm.exec), base)


VALUES: dict[ops.Op, Callable[[Emitter, Instr], Operand]] = {
    ngg_abi.PRELOAD: lambda e, instr: e.abi.register(instr.attrs["preload"]),
    ngg_abi.COUNT_BELOW: _count_below,
}
SELECTORS: dict[ops.Op, Callable[[Emitter, Instr], None]] = {
    ngg_abi.ALLOCATE: _allocate,
    ngg_abi.SET_VERTEX: _set_vertex,
    ngg_abi.EXPORT_PRIMITIVE: _export_primitive,
    ngg_abi.EXPORT_VERTEX: lambda e, _: export_outputs(e),
}
