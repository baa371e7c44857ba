"""Selects subgroup reductions and scans, as ACO does: all lanes are switched on, and each step doubles the reach.

Until registers are allocated, a reduction is one instruction. So nothing else can come to run under its mask.
"""

from collections.abc import Sequence
from dataclasses import replace

from ... import ir
from ...ir import ops
from ...ir.interface import REDUCTIONS
from ..lowering import identity_of
from ..machine import Constant, Operand, Reg, words_of
from . import dpp, isa
from .chip import Chip
from .dpp import ROW, Dpp
from .emitter import Emitter
from .isa_compute import S_BCNT_B64
from .opcode import ISA, Format, GfxLevel, Instr, Opcode
from .operands import EXEC_HI, EXEC_LO, ZERO, inline_name, sgpr, vgpr, word
from .select_integers import compute, vector_opcode

_WITHIN_ROWS = (dpp.quad_perm(1, 0, 3, 2), dpp.quad_perm(2, 3, 0, 1), dpp.ROW_HALF_MIRROR, dpp.ROW_MIRROR)
_SCAN_WITHIN_ROWS = tuple(map(dpp.row_shr, (1, 2, 4, 8)))
_TWO_ROWS = 2 * ROW
_LAST_OF_ROW = word(-1)
"""As both selectors of `v_permlanex16_b32`."""

_BITWISE = (ops.AND, ops.OR, ops.XOR)
_WIDE_TESTS = {ops.SMIN: "lt_i64", ops.SMAX: "gt_i64", ops.UMIN: "lt_u64", ops.UMAX: "gt_u64"}
_IDEMPOTENT = (ops.AND, ops.OR, *_WIDE_TESTS)


def select_reduction(e: Emitter, instr: ir.Instr) -> Operand:
    op, type = REDUCTIONS[instr.attrs["combine"]].op, instr.result.type
    scan, cluster = instr.attrs["scan"], min(instr.attrs["cluster"], e.chip.wave_size)
    value, size = e.operand(instr.args[0]), words_of(type)
    if not e.is_divergent(instr.args[0]):
        if op in _IDEMPOTENT and scan != "exclusive":
            return value
        if op is ops.IADD and size == 1 and cluster == e.chip.wave_size:
            count = _count_lanes(e, scan)
            return count if value == Constant(1) else compute(e, ops.IMUL, value, count)

    identity = e.words(Constant(identity_of(instr).bits, size))
    args = [e.vector(value), *(e.scalar(part) if _is_literal(part) else part for part in identity)]
    result = Reg(vgpr(size) if e.is_divergent(instr.result) else sgpr(size))
    permutes = e.chip.level > GfxLevel.GFX9 and cluster > ROW
    total, spare = e.whole_wave if size == 1 else e.remember("wide temporaries", lambda: _wide_temporaries(e))
    needs_spare = permutes or cluster == _TWO_ROWS or not _word_opcode(op, type)
    scalars = [Reg(e.lm.cls), *[Reg(sgpr(2))] * (permutes or size > 1)]
    for reg in scalars:
        reg.spillable = False
    defs = [result, scalars[0], total, *[spare] * (needs_spare or size > 1), *scalars[1:]]
    e.emit(isa.REDUCE, defs, args, combine=op, type=type, scan=scan, cluster=cluster)
    return result


def _is_literal(operand: Operand) -> bool:
    return isinstance(operand, Constant) and inline_name(operand) is None


def _wide_temporaries(e: Emitter) -> list[Reg]:
    regs = [Reg(replace(reg.cls, size=2)) for reg in e.whole_wave]
    for reg in regs:
        reg.spillable = False
    return regs


def _count_lanes(e: Emitter, scan: str | None) -> Reg:
    """Returns how many lanes are active: in all, or up to each one."""
    is_wave64 = e.chip.wave_size > _TWO_ROWS
    if scan is None:
        return e.salu(S_BCNT_B64 if is_wave64 else ISA["s_bcnt1_i32_b32"], e.lm.exec)
    count = e.make(isa.V_MBCNT_LO, vgpr(), [EXEC_LO, Constant(int(scan == "inclusive"))])
    return e.make(isa.V_MBCNT_HI, vgpr(), [EXEC_HI, count]) if is_wave64 else count


def _opcode(op: ops.Op, type: ir.Type) -> Opcode:
    return ISA[f"v_{op.name[1:]}_{type}"] if type.kind == "float" else vector_opcode(op)


def _word_opcode(op: ops.Op, type: ir.Type) -> Opcode | None:
    """Returns the opcode that combines each word alone and can read other lanes, if there is one."""
    opcode = _opcode(op, type)
    return opcode if (type.bits == 32 or op in _BITWISE) and opcode.format is not Format.VOP3 else None


def _words(reg: Operand) -> list[Reg]:
    assert isinstance(reg, Reg)
    return [Reg(replace(reg.cls, size=1, align=1), number) for number in reg.units]


def expand_reduction(instr: Instr, chip: Chip) -> list[Instr]:
    """Returns the real instructions."""
    return _Expansion(instr, chip).run()


class _Expansion:
    """GFX10 has no DPP across rows, so it permutes and reads lanes instead."""

    def __init__(self, instr: Instr, chip: Chip) -> None:
        self._result, self._saved, self._total, *rest = instr.defs
        self._spare, self._scalar = [*rest, self._total, self._total][:2]  # not touched where there are none
        self._value, *self._identity = instr.args
        self._op, self._type = instr.attrs["combine"], instr.attrs["type"]
        self._scan, self._cluster = instr.attrs["scan"], instr.attrs["cluster"]
        self._chip = chip
        self._code: list[Instr] = []

    def run(self) -> list[Instr]:
        chip, scan, cluster = self._chip, self._scan, self._cluster
        self._fill_inactive_lanes()
        if scan == "exclusive":
            self._shift_up()
        for step in _SCAN_WITHIN_ROWS if scan else _WITHIN_ROWS[: cluster.bit_length() - 1]:
            self._take_in(step)
        if cluster > ROW and chip.level > GfxLevel.GFX9:
            self._permute_rows()
        elif cluster > _TWO_ROWS:
            self._take_in(dpp.ROW_BCAST_15)
            self._take_in(dpp.ROW_BCAST_31)
        elif cluster == _TWO_ROWS:
            self._each_word(isa.DS_SWAP_ROWS, self._spare, self._total)
            self._combine()
        self._emit(chip.lane_mask.mov, chip.lane_mask.exec, self._saved)
        if self._result.file is self._total.file:
            self._each_word(isa.V_MOV, self._result, self._total)
        else:
            self._each_word(isa.V_READLANE, self._result, self._total, Constant(chip.wave_size - 1))
        return self._code

    def _emit(self, op: Opcode, result: Reg, *args: Operand, **attrs: Dpp) -> None:
        self._code.append(Instr(op, (result,), args, attrs))

    def _each_word(self, op: Opcode, result: Reg, source: Reg, *more: Operand, **attrs: Dpp) -> None:
        for to, part in zip(_words(result), _words(source), strict=False):
            self._emit(op, to, part, *more, **attrs)

    def _fill_inactive_lanes(self) -> None:
        lm = self._chip.lane_mask
        self._emit(lm.or_saveexec, self._saved, lm.all)
        for total, value, identity in zip(_words(self._total), _words(self._value), self._identity, strict=True):
            if isinstance(identity, Reg):  # the mask takes the constant bus
                self._emit(isa.V_MOV, total, identity)
            self._emit(isa.V_CNDMASK, total, total if isinstance(identity, Reg) else identity, value, self._saved)

    def _shift_up(self) -> None:
        """Moves each value up one lane, and gives the first lane the identity."""
        if self._chip.level is GfxLevel.GFX9:
            self._each_word(isa.V_MOV, self._total, self._total, dpp=dpp.WAVE_SHR)
        else:
            self._total, self._spare = self._spare, self._total
            self._each_word(isa.V_MOV, self._total, self._spare, dpp=dpp.row_shr(1)._replace(reads_zero=True))
            for lane in range(ROW, self._chip.wave_size, ROW):
                self._each_word(isa.V_READLANE, self._scalar, self._spare, Constant(lane - 1))
                self._each_word(isa.V_WRITELANE, self._total, self._scalar, Constant(lane))
        for total, identity in zip(_words(self._total), self._identity, strict=True):
            if identity != ZERO:
                self._emit(isa.V_WRITELANE, total, identity, ZERO)

    def _take_in(self, step: Dpp) -> None:
        """Combines each lane's total with that of the lane which the step names."""
        if opcode := _word_opcode(self._op, self._type):
            for total in _words(self._total):
                self._emit(opcode, total, total, total, dpp=step)
            return
        # A move fetches the other lanes. Those that it skips must add nothing.
        if step not in _WITHIN_ROWS:
            for spare, identity in zip(_words(self._spare), self._identity, strict=True):
                self._emit(isa.V_MOV, spare, identity)
        self._each_word(isa.V_MOV, self._spare, self._total, dpp=step)
        self._combine()

    def _permute_rows(self) -> None:
        """Combines the rows of each pair, and then the pairs. A scan changes only the upper one of each two."""
        self._each_word(isa.V_PERMLANEX16, self._spare, self._total, _LAST_OF_ROW, _LAST_OF_ROW)
        self._scan_only(-1 << ROW, -1 << ROW)
        self._combine()
        if self._cluster > _TWO_ROWS:
            self._each_word(isa.V_READLANE, self._scalar, self._total, Constant(_TWO_ROWS - 1))
            self._scan_only(0, -1)
            if self._total.size == 1:
                self._emit(_opcode(self._op, self._type), self._total, _words(self._scalar)[0], self._total)
            else:
                self._each_word(isa.V_MOV, self._spare, self._scalar)
                self._combine()

    def _scan_only(self, *masks: int) -> None:
        for half, bits in zip((EXEC_LO, EXEC_HI)[: self._cluster // _TWO_ROWS], masks, strict=False):
            if self._scan:
                self._emit(isa.S_MOV, half, word(bits))

    def _combine(self) -> None:
        """Combines the spare register, which it may overwrite, into the total."""
        op, total, spare = self._op, self._total, self._spare
        if total.size == 1 or self._type.kind == "float":
            self._emit(_opcode(op, self._type), total, spare, total)
            return
        mask = Reg(self._chip.lane_mask.cls, self._scalar.number)
        (low, high), (other_low, other_high) = _words(total), _words(spare)
        pairs: Sequence[tuple[Reg, Reg]] = ((low, other_low), (high, other_high))
        if op is ops.IADD:
            self._code.append(Instr(ISA["v_add_co_u32"], (low, mask), (other_low, low)))
            self._code.append(Instr(ISA["v_addc_co_u32"], (high, mask), (other_high, high, mask)))
        elif op is ops.IMUL:
            for step, result, *args in (
                (ops.IMUL, high, high, other_low),
                (ops.IMUL, other_high, other_high, low),
                (ops.IADD, high, high, other_high),
                (ops.UMUL_HIGH, other_high, low, other_low),
                (ops.IADD, high, high, other_high),
                (ops.IMUL, low, low, other_low),
            ):
                self._emit(vector_opcode(step), result, *args)
        elif op in _WIDE_TESTS:
            self._emit(ISA[f"v_cmp_{_WIDE_TESTS[op]}"], mask, spare, total)
            for own, other in pairs:
                self._emit(isa.V_CNDMASK, own, own, other, mask)
        else:
            for own, other in pairs:
                self._emit(vector_opcode(op), own, other, own)
