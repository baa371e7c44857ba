"""Turns a lowered module into machine code over virtual registers.

The hardware keeps an instruction pointer for each lane, so uniform and divergent control flow take the same
instructions.
"""

from ... import ir
from ...ir import ops
from ..lowering import is_address_part
from ..machine import Reg, remove_dead_code
from . import isa, select_alu, select_interface, select_sends
from .emitter import Emitter
from .flow import loop_weight
from .isa import Instruction

_SELECTORS = select_alu.SELECTORS | select_sends.SELECTORS | select_interface.SELECTORS
_JUMPS = {ops.BREAK: isa.BREAK, ops.CONTINUE: isa.CONTINUE}


def select(module: ir.Module, push_limit: int) -> Emitter:
    e = Emitter(module, push_limit)
    body = module.entry.body
    if any(instr.op is ops.DISCARD or instr.op is ops.DEMOTE for instr in body.instrs()):
        select_interface.track_live_pixels(e)
    outputs: list[ir.Instr] = []
    depths = {body: 0}
    for block in body.blocks():
        owner = block.region.owner
        if isinstance(owner, ir.If | ir.Loop):
            depths[block.region] = depths[owner.before.region] + isinstance(owner, ir.Loop)
        e.enter(block)
        e.block.weight = loop_weight(depths[block.region])
        e.block.is_divergent = block.region is not body
        if isinstance(block.prev, ir.If):
            e.append(Instruction(isa.ENDIF))
        e.read_phis(block.phis)
        for instr in block.instrs():
            if instr.op is ops.OUTPUT:
                outputs.append(instr)
            elif not is_address_part(instr):
                _SELECTORS[instr.op](e, instr)
        _end_block(e, block)
    select_interface.end_thread(e, outputs)
    e.finish()
    _connect(e)
    remove_dead_code(e.program)
    _write_unread_results_to_null(e.program)
    return e


def _end_block(e: Emitter, block: ir.Block) -> None:
    node, owner = block.next, block.region.owner
    if isinstance(node, ir.If):
        condition = select_alu.condition_of(e, node.condition)
        e.predicate(e.append(Instruction(isa.IF)), condition)
        return
    for successor in block.succs:
        e.write_phis(successor.phis, block)
    if node is not None:
        e.append(Instruction(isa.DO))
        return
    ends_loop = isinstance(owner, ir.Loop)
    if block.jump and block.jump.op in _JUMPS and not (ends_loop and block.jump.op is ops.CONTINUE):
        e.append(Instruction(_JUMPS[block.jump.op]))
    if ends_loop:
        e.append(Instruction(isa.WHILE))
    elif isinstance(owner, ir.If) and block.region is owner.then:
        e.append(Instruction(isa.ELSE))


def _connect(e: Emitter) -> None:
    """Lanes follow the IR's edges. The thread goes through the blocks in order, and back at the end of each loop."""
    previous = None
    for block, selected in e.blocks.items():
        selected.lane_preds = [e.blocks[pred] for pred in block.preds]
        selected.wave_preds = [previous] if previous else []
        if block.prev is None and isinstance(block.region.owner, ir.Loop):
            selected.wave_preds.append(e.blocks[block.region.last])
        previous = selected


def _write_unread_results_to_null(program: isa.Program) -> None:
    read = {arg for instr in program.instrs() for arg in instr.args if type(arg) is Reg}
    for instr in program.instrs():
        if isinstance(instr, Instruction) and instr.condition and instr.defs[0] not in read:
            instr.defs = instr.defs[-1:]
