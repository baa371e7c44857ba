"""Subgroup reductions and scans, as ACO does them: all lanes are switched on, and each DPP step doubles the reach.

Until registers are allocated, a reduction is one instruction. So nothing else can come to run under its mask.
"""

from ... import ir
from ...ir.interface import REDUCTIONS
from ..lowering import identity_of
from ..machine import Constant, Operand, Reg
from . import dpp, isa
from .dpp import Dpp
from .emitter import Emitter
from .isa import ISA, Format, Instr, Opcode
from .operands import ALL_LANES, EXEC, MASK, WAVE_SIZE, ZERO, inline_name, sgpr, vgpr
from .select_integers import vector_opcode

_WITHIN_ROWS = (dpp.quad_perm(1, 0, 3, 2), dpp.quad_perm(2, 3, 0, 1), dpp.ROW_HALF_MIRROR, dpp.ROW_MIRROR)
_SCAN_WITHIN_ROWS = tuple(map(dpp.row_shr, (1, 2, 4, 8)))
_ACROSS_ROWS = (dpp.ROW_BCAST_15, dpp.ROW_BCAST_31)
_TWO_ROWS = 2 * dpp.ROW


def select_reduction(e: Emitter, instr: ir.Instr) -> Operand:
    op = REDUCTIONS[instr.attrs["combine"]].op
    combine = ISA[f"v_{op.name[1:]}_f32"] if instr.result.type.kind == "float" else vector_opcode(op)
    scan, cluster = instr.attrs["scan"], instr.attrs["cluster"]
    identity = Constant(identity_of(instr).bits)
    args = [e.vector(e.operand(instr.args[0])), identity if inline_name(identity) else e.scalar(identity)]
    result, saved = Reg(vgpr() if e.is_divergent(instr.result) else sgpr()), Reg(MASK)
    saved.spillable = False
    temporaries = e.whole_wave[: 2 if combine.format is Format.VOP3 or cluster == _TWO_ROWS else 1]
    e.emit(isa.REDUCE, [result, saved, *temporaries], args, combine=combine, scan=scan, cluster=cluster)
    return result


def expand_reduction(instr: Instr) -> list[Instr]:
    (result, saved, total, *spare), (value, identity) = instr.defs, instr.args
    combine, scan, cluster = instr.attrs["combine"], instr.attrs["scan"], instr.attrs["cluster"]

    code = [Instr(isa.S_OR_SAVEEXEC, (saved,), (ALL_LANES,))]
    if isinstance(identity, Reg):  # the mask takes the constant bus
        code.append(Instr(isa.V_MOV, (total,), (identity,)))
    code.append(Instr(isa.V_CNDMASK, (total,), (total if isinstance(identity, Reg) else identity, value, saved)))
    if scan == "exclusive":
        code.append(Instr(isa.V_MOV, (total,), (total,), {"dpp": dpp.WAVE_SHR}))
        if identity != ZERO:
            code.append(Instr(isa.V_WRITELANE, (total,), (identity, ZERO)))
    steps = _SCAN_WITHIN_ROWS if scan else _WITHIN_ROWS[: cluster.bit_length() - 1]
    for step in steps + (_ACROSS_ROWS if cluster == WAVE_SIZE else ()):
        code += _combine(combine, total, step, spare, identity)
    if cluster == _TWO_ROWS:
        code.append(Instr(isa.DS_SWAP_ROWS, spare, (total,)))
    code.append(Instr(isa.S_MOV_B64, (EXEC,), (saved,)))

    if cluster == _TWO_ROWS:
        return [*code, Instr(combine, (result,), (total, *spare))]
    if scan or cluster < WAVE_SIZE:
        return [*code, Instr(isa.V_MOV, (result,), (total,))]
    return [*code, Instr(isa.V_READLANE, (result,), (total, Constant(WAVE_SIZE - 1)))]


def _combine(op: Opcode, total: Reg, step: Dpp, spare: list[Reg], identity: Operand) -> list[Instr]:
    if op.format is not Format.VOP3:
        return [Instr(op, (total,), (total, total), {"dpp": step})]
    # The long encoding has no DPP, so a move fetches the other lanes. Those that it skips must add nothing.
    preset = [] if step in _WITHIN_ROWS else [Instr(isa.V_MOV, spare, (identity,))]
    return [*preset, Instr(isa.V_MOV, spare, (total,), {"dpp": step}), Instr(op, (total,), (*spare, total))]
