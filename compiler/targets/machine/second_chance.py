"""Keeps a spilled value in a register from one use to the next in a block, wherever a register is free that long.

So a value is in memory only across the places that are short of registers. The shortest gaps are bridged first, which
leaves in memory what is needed last, as Belady's rule would. This runs on a finished placement, and so cannot fail.
"""

from typing import Any, NamedTuple

from .coalesce import Coalescing
from .placement import Placement
from .program import Block, Instr, Operand, Program, Reg
from .spill import SpillCounts


class _Gap(NamedTuple):
    length: int
    holder: Reg
    """The temporary that last held the value."""
    fill: Instr[Any]


def keep_in_registers(
    program: Program[Any], slots: set[Reg], placement: Placement, coalescing: Coalescing, counts: SpillCounts
) -> None:
    """Removes the fills that a register can stand in for, and then the spills that nothing reads."""
    renamed: dict[Operand, Reg] = {}

    def current(reg: Reg) -> Reg:
        while reg in renamed:
            reg = renamed[reg]
        return reg

    gone: set[Instr[Any]] = set()
    gaps = [gap for block in program.blocks for gap in _gaps(block, slots, coalescing)]
    for _, holder, fill in sorted(gaps, key=lambda gap: gap.length):
        holder, (filled,) = current(holder), fill.defs
        if placement.join(coalescing.group_of[holder], coalescing.group_of[filled]):
            renamed[filled] = holder
            gone.add(fill)
            counts.fills -= filled.size

    read = {arg for instr in program.instrs() if instr not in gone for arg in instr.args if arg in slots}
    for slot in slots - read:
        counts.spilled -= slot.size
    for block in program.blocks:
        kept = []
        for instr in block.instrs:
            if instr.defs and instr.defs[0] in slots and instr.defs[0] not in read:
                counts.spills -= 0 if instr.op.is_copy else instr.args[0].size
            elif instr not in gone:
                instr.defs = list(map(current, instr.defs))
                instr.args = [current(arg) if type(arg) is Reg else arg for arg in instr.args]
                kept.append(instr)
        block.instrs = kept


def _gaps(block: Block[Any], slots: set[Reg], coalescing: Coalescing) -> list[_Gap]:
    """Returns each fill whose value an earlier temporary of the block has held, in the same lanes."""
    gaps = []
    holders: dict[Operand, tuple[Reg, int]] = {}
    slot_of: dict[Operand, Operand] = {}
    for place, instr in enumerate(block.instrs):
        if instr.is_barrier:
            holders = {slot: held for slot, held in holders.items() if not held[0].cls.per_lane}
        is_fill = len(instr.args) == 1 and instr.args[0] in slots
        if not is_fill and not (instr.defs and instr.defs[0] in slots):
            continue
        slot, reg = (instr.args[0], instr.defs[0]) if is_fill else (instr.defs[0], instr.args[0])
        earlier = holders.pop(slot, None)
        if not isinstance(reg, Reg) or reg.spillable or len(coalescing.group_of[reg].members) > 1:
            continue
        if is_fill and earlier and earlier[0].cls == reg.cls:
            gaps.append(_Gap(place - earlier[1], earlier[0], instr))
        # A temporary may be overwritten in place, so it can stand in for only one slot.
        if reg.number is None and slot_of.setdefault(reg, slot) is slot:
            holders[slot] = reg, place
    return gaps
