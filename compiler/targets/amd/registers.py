"""Allocates both register files, and turns the copies and the spill code into real instructions.

SGPRs spill to the lanes of VGPRs that are set aside for them, and VGPRs spill to scratch memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...ir.types import I32, PRIVATE
from ..machine import (
    Allocation,
    Constant,
    Move,
    Operand,
    Reg,
    RegisterClass,
    RegisterFile,
    Unit,
    allocate,
    lower_copies,
)
from . import isa
from .abi import SCRATCH_RING
from .chip import Chip
from .isa import memory_opcode
from .opcode import ISA, GfxLevel, Instr, Opcode, Program
from .operands import FLAT_SCRATCH_HI, FLAT_SCRATCH_LO, OFF, SGPRS, VGPRS, ZERO, inline_name, sgpr, vgpr

_LANE_SLOTS = RegisterFile("lanes for spilled SGPRs")
_SCRATCH_SLOTS = RegisterFile("words of scratch memory")


class Registers(NamedTuple):
    scalar: Allocation
    vector: Allocation
    scratch: int
    """Bytes for each lane."""
    copies: int


@dataclass(frozen=True)
class _Spiller:
    slots: RegisterFile
    spill: Opcode
    fill: Opcode

    def slot_class(self, cls: RegisterClass) -> RegisterClass:
        return RegisterClass(self.slots, cls.size, per_lane=cls.per_lane)

    def store(self, slot: Reg, reg: Reg) -> list[Instr]:
        return [Instr(self.spill, (slot,), (reg,))]

    def load(self, reg: Reg, slot: Reg) -> list[Instr]:
        return [Instr(self.fill, (reg,), (slot,))]


def allocate_registers(program: Program, chip: Chip, sgprs: int, vgprs: int, private_bytes: int) -> Registers:
    # One SGPR is held back, in case VGPRs spill and need it for their address.
    scalar = allocate(program, SGPRS, sgprs - 1, _Spiller(_LANE_SLOTS, isa.SPILL_SGPR, isa.FILL_SGPR))
    lanes = allocate(program, _LANE_SLOTS, None).used if scalar.spilled else 0
    set_aside = -(-lanes // chip.wave_size)
    vector = allocate(program, VGPRS, vgprs - set_aside, _Spiller(_SCRATCH_SLOTS, isa.SPILL_VGPR, isa.FILL_VGPR))
    scratch = private_bytes + (4 * allocate(program, _SCRATCH_SLOTS, None).used if vector.spilled else 0)

    mover = _Mover()
    lower_copies(program, mover.encode)
    spill_code = _SpillCode(chip, vector.used, Reg(sgpr(), max(scalar.used, SCRATCH_RING.size)), private_bytes)
    if scalar.spilled or vector.spilled:
        for block in program.blocks:
            block.instrs = [new for instr in block.instrs for new in spill_code.expand(instr)]
    setup = _scratch_setup(chip) if scratch else []
    if vector.spilled:
        setup.append(Instr(isa.S_MOV, (spill_code.base,), (ZERO,)))
        scalar.used = spill_code.base.units.stop
    program.blocks[0].instrs[1:1] = setup
    vector.used += set_aside
    return Registers(scalar, vector, scratch, mover.count)


def _scratch_setup(chip: Chip) -> list[Instr]:
    op = isa.S_MOV if chip.level is GfxLevel.GFX9 else isa.S_SETREG
    halves = [Reg(sgpr(), number) for number in SCRATCH_RING.units]
    return [Instr(op, (to,), (half,)) for to, half in zip((FLAT_SCRATCH_LO, FLAT_SCRATCH_HI), halves, strict=True)]


@dataclass(frozen=True)
class _SpillCode:
    chip: Chip
    first_vgpr: int
    base: Reg
    """Holds zero, except around a slot that is out of an instruction's reach."""
    first_byte: int

    def expand(self, instr: Instr) -> list[Instr]:
        is_spill = instr.op in (isa.SPILL_SGPR, isa.SPILL_VGPR)
        if not is_spill and instr.op not in (isa.FILL_SGPR, isa.FILL_VGPR):
            return [instr]
        slot, reg = (instr.defs[0], instr.args[0]) if is_spill else (instr.args[0], instr.defs[0])
        assert isinstance(slot, Reg) and isinstance(reg, Reg)
        move = self._through_lane if reg.file is SGPRS else self._through_scratch
        return [new for units in zip(slot.units, reg.units, strict=True) for new in move(*units, is_spill)]

    def _through_lane(self, slot: int, number: int, is_spill: bool) -> list[Instr]:
        row, column = divmod(slot, self.chip.wave_size)
        holder, lane = Reg(vgpr(), self.first_vgpr + row), Constant(column)
        if is_spill:
            return [Instr(isa.V_WRITELANE, (holder,), (Reg(sgpr(), number), lane))]
        return [Instr(isa.V_READLANE, (Reg(sgpr(), number),), (holder, lane))]

    def _through_scratch(self, slot: int, number: int, is_spill: bool) -> list[Instr]:
        reach = self.chip.offsets["scratch"].stop
        page, offset = divmod(self.first_byte + 4 * slot, reach)
        reg, attrs = Reg(vgpr(), number), {"offset": offset, "space": PRIVATE, "types": [I32]}
        if is_spill:
            access = Instr(memory_opcode("scratch_store_dword", "store"), (), (OFF, self.base, reg), attrs)
        else:
            access = Instr(memory_opcode("scratch_load_dword", "load"), (reg,), (OFF, self.base), attrs)
        if not page:
            return [access]
        there, back = (Instr(isa.S_MOV, (self.base,), (Constant(to),)) for to in (page * reach, 0))
        return [there, access, back]


class _Mover:
    def __init__(self) -> None:
        self.count = 0

    def encode(self, moves: list[Move]) -> Sequence[Instr]:
        code: list[Instr] = []
        index = 0
        while index < len(moves):
            paired = _paired(*moves[index : index + 2]) if index + 1 < len(moves) else None
            code += [paired] if paired else _single(moves[index])
            index += 2 if paired else 1
        self.count += len(code)
        return code


def _operand(place: Unit | Operand) -> Operand:
    return _register(place) if isinstance(place, Unit) else place


def _register(unit: Unit) -> Reg:
    return Reg(vgpr() if unit.file is VGPRS else sgpr(), unit.number)


def _single(move: Move) -> list[Instr]:
    target, source = _register(move.target), _operand(move.source)
    if move.is_swap:
        assert isinstance(source, Reg)
        if target.file is VGPRS:
            return [Instr(isa.V_SWAP, (target, source), (source, target))]
        return [Instr(ISA["s_xor_b32"], (reg,), (target, source)) for reg in (target, source, target)]
    if target.file is VGPRS:
        return [Instr(isa.V_MOV, (target,), (source,))]
    is_from_vgpr = isinstance(source, Reg) and source.file is VGPRS
    return [Instr(isa.V_READFIRSTLANE if is_from_vgpr else isa.S_MOV, (target,), (source,))]


def _paired(low: Move, high: Move) -> Instr | None:
    """Returns one `s_mov_b64` for two moves, if they allow it."""
    if low.is_swap or high.is_swap or not _is_pair(low.target, high.target):
        return None
    source: Operand
    if isinstance(low.source, Unit) and _is_pair(low.source, high.source):
        source = Reg(sgpr(2), low.source.number)
    elif isinstance(low.source, Constant) and isinstance(high.source, Constant):
        source = Constant(low.source.bits | high.source.bits << 32, 2)
        if inline_name(source) is None:
            return None
    else:
        return None
    return Instr(isa.S_MOV_B64, (Reg(sgpr(2), low.target.number),), (source,))


def _is_pair(low: Unit, high: Unit | Operand) -> bool:
    return low.file is SGPRS and low.number % 2 == 0 and high == Unit(SGPRS, low.number + 1)
