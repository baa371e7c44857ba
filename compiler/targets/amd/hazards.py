"""Inserts `s_nop` where one instruction would follow another too closely for the hardware, which does not check."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..machine import Operand, Reg
from . import isa
from .opcode import Block, Format, Instr, Program
from .operands import M0, is_vector
from .waits import units_of

_VECTOR_MEMORY = (Format.MUBUF, Format.MIMG, Format.FLAT)


class Hazard(NamedTuple):
    distance: int
    """The wait states that must lie between the two. Every instruction is one."""
    exposed: Callable[[Instr], Sequence[Operand]]
    """The registers through which the later instruction can be hurt."""
    culprit: Callable[[Instr], Sequence[Operand]]
    """The registers through which the earlier one can hurt."""


def _vector_results(instr: Instr) -> Sequence[Operand]:
    return instr.defs if instr.op.format.is_valu else ()


def _wide_store_data(instr: Instr) -> Sequence[Operand]:
    is_store = instr.op.format in _VECTOR_MEMORY and instr.op.access != "load"
    return instr.args[-1:] if is_store and instr.args[-1].size > 2 else ()


_SGPR_THEN_MEMORY = Hazard(5, lambda instr: [arg for arg in instr.args if not is_vector(arg)], _vector_results)
_SGPR_THEN_LANE_INDEX = Hazard(4, lambda instr: instr.args[1:], _vector_results)
_VGPR_THEN_DPP = Hazard(2, lambda instr: instr.args, _vector_results)
_M0_THEN_INTERPOLATION = Hazard(1, lambda _: [M0], lambda instr: instr.defs)
_STORE_THEN_OVERWRITE = Hazard(1, lambda instr: instr.defs, _wide_store_data)


def hazards_of(instr: Instr) -> Iterator[Hazard]:
    """Yields the hazards that can hurt an instruction."""
    format = instr.op.format
    if format in _VECTOR_MEMORY:
        yield _SGPR_THEN_MEMORY
    elif format.is_valu:
        yield _STORE_THEN_OVERWRITE
        if format is Format.VINTRP:
            yield _M0_THEN_INTERPOLATION
        elif "dpp" in instr.attrs:
            yield _VGPR_THEN_DPP
        elif instr.op is isa.V_READLANE and isinstance(instr.args[1], Reg):
            yield _SGPR_THEN_LANE_INDEX


def wait_states_of(instr: Instr) -> int:
    return int(instr.attrs["count"]) if instr.op is isa.S_NOP else 1


def insert_nops(program: Program) -> None:
    has_wide_stores = any(map(_wide_store_data, program.instrs()))
    for block in program.blocks:
        spaced: list[Instr] = []
        for instr in block.instrs:
            op, missing = instr.op, 0
            if op.function and not has_wide_stores and "dpp" not in instr.attrs:  # no other hazard reaches arithmetic
                spaced.append(instr)
                continue
            for hazard in hazards_of(instr):
                if has_wide_stores or hazard is not _STORE_THEN_OVERWRITE:
                    units = set(units_of(hazard.exposed(instr)))
                    missing = max(missing, _missing(hazard, units, block, spaced, hazard.distance))
            if missing:
                spaced.append(Instr(isa.S_NOP, attrs={"count": missing}))
            spaced.append(instr)
        block.instrs = spaced


def _missing(hazard: Hazard, units: set[int], block: Block, before: list[Instr], distance: int) -> int:
    """Returns the wait states that the worst path lacks. No block is empty, so the search ends within a few."""
    for instr in reversed(before):
        if not units.isdisjoint(units_of(hazard.culprit(instr))):
            return distance
        distance -= wait_states_of(instr)
        if distance <= 0:
            return 0
    return max((_missing(hazard, units, pred, pred.instrs, distance) for pred in block.wave_preds), default=0)
