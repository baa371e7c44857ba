"""Selects subgroup reductions and scans, as ACO does: all lanes are switched on, and each step doubles the reach.

Until registers are allocated, a reduction is one instruction. So nothing else can come to run under its mask.
"""

from ... import ir
from ...ir.interface import REDUCTIONS
from ..lowering import identity_of
from ..machine import Constant, Operand, Reg
from . import dpp, isa
from .chip import Chip
from .dpp import ROW, Dpp
from .emitter import Emitter
from .opcode import ISA, Format, GfxLevel, Instr, Opcode
from .operands import EXEC_HI, EXEC_LO, ZERO, inline_name, sgpr, vgpr, word
from .select_integers import vector_opcode

_WITHIN_ROWS = (dpp.quad_perm(1, 0, 3, 2), dpp.quad_perm(2, 3, 0, 1), dpp.ROW_HALF_MIRROR, dpp.ROW_MIRROR)
_SCAN_WITHIN_ROWS = tuple(map(dpp.row_shr, (1, 2, 4, 8)))
_TWO_ROWS = 2 * ROW
_LAST_OF_ROW = word(-1)
"""As both selectors of `v_permlanex16_b32`."""


def select_reduction(e: Emitter, instr: ir.Instr) -> Operand:
    op = REDUCTIONS[instr.attrs["combine"]].op
    combine = ISA[f"v_{op.name[1:]}_f32"] if instr.result.type.kind == "float" else vector_opcode(op)
    scan, cluster = instr.attrs["scan"], min(instr.attrs["cluster"], e.chip.wave_size)
    identity = Constant(identity_of(instr).bits)
    args = [e.vector(e.operand(instr.args[0])), identity if inline_name(identity) else e.scalar(identity)]
    result, saved = Reg(vgpr() if e.is_divergent(instr.result) else sgpr()), Reg(e.lm.cls)
    permutes = e.chip.level > GfxLevel.GFX9 and cluster > ROW
    temporaries = e.whole_wave[: 2 if combine.format is Format.VOP3 or cluster == _TWO_ROWS or permutes else 1]
    scalars = [saved, Reg(sgpr())] if permutes else [saved]
    for reg in scalars:
        reg.spillable = False
    defs = [result, saved, *temporaries, *scalars[1:]]
    e.emit(isa.REDUCE, defs, args, combine=combine, scan=scan, cluster=cluster)
    return result


def expand_reduction(instr: Instr, chip: Chip) -> list[Instr]:
    """Returns the real instructions. GFX10 has no DPP across rows, so it permutes and reads lanes instead."""
    (result, saved, total, *spare), (value, identity) = instr.defs, instr.args
    combine, scan, cluster = instr.attrs["combine"], instr.attrs["scan"], instr.attrs["cluster"]
    lm, is_gfx9 = chip.lane_mask, chip.level is GfxLevel.GFX9

    code = [Instr(lm.or_saveexec, (saved,), (lm.all,))]
    if isinstance(identity, Reg):  # the mask takes the constant bus
        code.append(Instr(isa.V_MOV, (total,), (identity,)))
    code.append(Instr(isa.V_CNDMASK, (total,), (total if isinstance(identity, Reg) else identity, value, saved)))
    if scan == "exclusive":
        if is_gfx9:
            code.append(Instr(isa.V_MOV, (total,), (total,), {"dpp": dpp.WAVE_SHR}))
        else:
            code += _shift_by_rows(total, spare[0], spare[1], chip.wave_size)
            total, spare[0] = spare[0], total
        if identity != ZERO:
            code.append(Instr(isa.V_WRITELANE, (total,), (identity, ZERO)))
    steps = _SCAN_WITHIN_ROWS if scan else _WITHIN_ROWS[: cluster.bit_length() - 1]
    for step in steps + ((dpp.ROW_BCAST_15, dpp.ROW_BCAST_31) if is_gfx9 and cluster > _TWO_ROWS else ()):
        code += _combine(combine, total, step, spare[:1], identity)
    swaps_rows = is_gfx9 and cluster == _TWO_ROWS
    if swaps_rows:
        code.append(Instr(isa.DS_SWAP_ROWS, spare, (total,)))
    elif not is_gfx9 and cluster > ROW:
        code += _permute_rows(combine, total, spare[0], spare[1], cluster, bool(scan))
    code.append(Instr(lm.mov, (lm.exec,), (saved,)))

    if swaps_rows:
        return [*code, Instr(combine, (result,), (total, *spare))]
    if scan or cluster < chip.wave_size or (cluster == _TWO_ROWS and result.file is total.file):
        return [*code, Instr(isa.V_MOV, (result,), (total,))]
    return [*code, Instr(isa.V_READLANE, (result,), (total, Constant(chip.wave_size - 1)))]


def _combine(op: Opcode, total: Reg, step: Dpp, spare: list[Reg], identity: Operand) -> list[Instr]:
    if op.format is not Format.VOP3:
        return [Instr(op, (total,), (total, total), {"dpp": step})]
    # The long encoding has no DPP, so a move fetches the other lanes. Those that it skips must add nothing.
    preset = [] if step in _WITHIN_ROWS else [Instr(isa.V_MOV, spare, (identity,))]
    return [*preset, Instr(isa.V_MOV, spare, (total,), {"dpp": step}), Instr(op, (total,), (*spare, total))]


def _shift_by_rows(source: Reg, shifted: Reg, scalar: Reg, wave_size: int) -> list[Instr]:
    """Moves each value up one lane, and leaves zero in the first."""
    code = [Instr(isa.V_MOV, (shifted,), (source,), {"dpp": dpp.row_shr(1)._replace(reads_zero=True)})]
    for lane in range(ROW, wave_size, ROW):
        code.append(Instr(isa.V_READLANE, (scalar,), (source, Constant(lane - 1))))
        code.append(Instr(isa.V_WRITELANE, (shifted,), (scalar, Constant(lane))))
    return code


def _permute_rows(op: Opcode, total: Reg, spare: Reg, scalar: Reg, cluster: int, is_scan: bool) -> list[Instr]:
    """Combines the rows of each pair, and then the pairs. A scan changes only the upper one of each two."""

    def only(low: int, high: int) -> list[Instr]:
        halves = ((EXEC_LO, low), (EXEC_HI, high))[: cluster // _TWO_ROWS]
        return [Instr(isa.S_MOV, (half,), (word(bits),)) for half, bits in halves if is_scan]

    code = [Instr(isa.V_PERMLANEX16, (spare,), (total, _LAST_OF_ROW, _LAST_OF_ROW))]
    code += [*only(-1 << ROW, -1 << ROW), Instr(op, (total,), (spare, total))]
    if cluster > _TWO_ROWS:
        code.append(Instr(isa.V_READLANE, (scalar,), (total, Constant(_TWO_ROWS - 1))))
        code += [*only(0, -1), Instr(op, (total,), (scalar, total))]
    return code
