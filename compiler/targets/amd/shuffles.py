"""Selects reads of another lane whose number differs from lane to lane.

`ds_bpermute_b32` does that, but from GFX10 on only within each 32 lanes. In a wave of 64, the values then reach the
other half through two shared VGPRs, which have 32 lanes that both halves see.
"""

from ..machine import Constant, Operand, Reg
from . import dpp, isa
from .chip import Chip
from .emitter import Emitter
from .opcode import ISA, GfxLevel, Instr
from .operands import EXEC_HI, EXEC_LO, ZERO, vgpr, word

HALF_WAVE = 32

_SHARED = {"is_shared": True}
_IN_LOW_HALF, _IN_HIGH_HALF = (dpp.quad_perm(0, 1, 2, 3)._replace(row_mask=rows) for rows in (0b0011, 0b1100))


def select_shuffle(e: Emitter, value: Operand, lane: Operand) -> Reg:
    address = e.valu(ISA["v_lshlrev_b32"], Constant(2), lane)
    if e.chip.level is GfxLevel.GFX9 or e.chip.wave_size == HALF_WAVE:
        return e.make(isa.DS_BPERMUTE, vgpr(), [address, value])
    half = e.valu(ISA["v_and_b32"], Constant(HALF_WAVE), lane)
    low, high = e.words(e.valu(ISA["v_cmp_ne_u32"], ZERO, half))
    crosses = e.pair(low, e.salu(ISA["s_not_b32"], high))
    result, saved = Reg(vgpr()), Reg(e.lm.cls)
    saved.spillable = False
    e.emit(isa.SHUFFLE, [result, saved, *e.whole_wave[:2]], [address, value, crosses])
    return result


def expand_shuffle(instr: Instr, chip: Chip) -> list[Instr]:
    (result, saved, from_low, from_high), (address, value, crosses) = instr.defs, instr.args
    lm = chip.lane_mask

    def enable(low: int, high: int) -> list[Instr]:
        return [Instr(isa.S_MOV, (half,), (word(bits),)) for half, bits in ((EXEC_LO, low), (EXEC_HI, high))]

    return [
        Instr(isa.DS_BPERMUTE, (result,), (address, value)),
        Instr(lm.mov, (saved,), (lm.exec,)),
        *enable(0, -1),
        Instr(isa.V_MOV, (from_high,), (value,), _SHARED),
        Instr(lm.not_, (lm.exec,), (lm.exec,)),
        Instr(isa.V_MOV, (from_low,), (value,), _SHARED),
        Instr(isa.DS_BPERMUTE, (from_high,), (address, from_high), _SHARED),
        Instr(lm.not_, (lm.exec,), (lm.exec,)),
        Instr(isa.DS_BPERMUTE, (from_low,), (address, from_low), _SHARED),
        Instr(lm.and_, (lm.exec,), (saved, crosses)),
        Instr(isa.V_MOV, (result,), (from_high,), {"dpp": _IN_LOW_HALF}),
        Instr(isa.V_MOV, (result,), (from_low,), {"dpp": _IN_HIGH_HALF}),
        Instr(lm.mov, (lm.exec,), (saved,)),
    ]
