"""Finishes the code once registers are known: expands pseudo-instructions, and removes idle branches and writes."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from ...ir.types import BOOL
from ..machine import Reg
from . import isa
from .chip import Chip
from .control_flow import link_waves
from .lane_mask import LaneMask
from .opcode import ISA, SCC, Block, Format, Instr, Program
from .operands import SGPRS, VCC, ZERO, is_vector, sgpr
from .reductions import expand_reduction
from .shuffles import expand_shuffle
from .waits import units_of

_MAX_IDLE_CYCLES = 16
"""Code that takes no longer with no active lane is better run than jumped over."""

_OPPOSITE_BRANCHES = {
    branch: opposite
    for pair in ((isa.S_CBRANCH_SCC0, isa.S_CBRANCH_SCC1), (isa.S_CBRANCH_VCCZ, isa.S_CBRANCH_VCCNZ))
    for branch, opposite in (pair, pair[::-1])
}
_IS_NONZERO = ISA["s_cmp_lg_u32"]
_TESTS_ITS_RESULT = frozenset(
    ISA[f"s_{name}32"] for name in ("and_b", "or_b", "xor_b", "lshl_b", "lshr_b", "ashr_i", "bfe_u", "bfe_i")
)
_ON_VCC = {isa.S_CBRANCH_SCC0: isa.S_CBRANCH_VCCZ, isa.S_CBRANCH_SCC1: isa.S_CBRANCH_VCCNZ}
_VECTOR_MEMORY = (Format.DS, Format.MUBUF, Format.MIMG, Format.FLAT)
# A scalar load does not look at the mask, and its address may mean nothing for want of an active lane.
_NEED_A_LANE = (Format.BRANCH, Format.SMEM, Format.EXP, Format.CONTROL)


def finish_instructions(program: Program, chip: Chip) -> None:
    multiply_add, pseudo = chip.multiply_add, Format.PSEUDO
    for block in program.blocks:
        instrs: list[Instr] = []
        for instr in block.instrs:
            if instr.op is multiply_add:
                instrs.append(_accumulating(instr))
            elif instr.op.format is pseudo:
                instrs += _expanded(instr, chip)
            else:
                instrs.append(instr)
        instrs = _without_repeated_tests(instrs)
        _branch_on_vcc(instrs, chip.lane_mask)
        block.instrs = instrs
    bypasses = _remove_idle_control_flow(program, chip)
    _shorten_jumps(program)
    link_waves(program)
    # As in ACO, the waits and the estimate still reckon with an arm being skipped after its branch has gone.
    kept = set(program.blocks)
    for fork, join in bypasses:
        if fork in kept and fork not in join.wave_preds:
            join.wave_preds.append(fork)


def _accumulating(mad: Instr) -> Instr:
    _, b, addend = mad.args
    is_in_place = type(addend) is Reg and is_vector(addend) and addend.number == mad.defs[0].number
    return (
        Instr(isa.SHORT_FORMS[mad.op].accumulate, mad.defs, mad.args)
        if is_in_place and is_vector(b) and not mad.attrs
        else mad
    )


def _expanded(instr: Instr, chip: Chip) -> list[Instr]:
    if instr.op is isa.INTERPOLATE:
        i, j, m0 = instr.args
        first = Instr(isa.V_INTERP_P1, instr.defs, (i, m0), instr.attrs)
        return [first, Instr(isa.V_INTERP_P2, instr.defs, (j, m0, *instr.defs), instr.attrs)]
    if instr.op is isa.REDUCE:
        return expand_reduction(instr, chip)
    if instr.op is isa.SHUFFLE:
        return expand_shuffle(instr, chip)
    if instr.op is isa.ADDRESS:
        halves = [Reg(sgpr(), number) for number in instr.defs[0].units]
        steps = zip(("s_add_u32", "s_addc_u32"), halves, instr.args, strict=True)
        return [
            Instr(isa.S_GETPC, instr.defs),
            *(Instr(ISA[name], (half,), (half, part)) for name, half, part in steps),
        ]
    return [] if instr.op is isa.START else [instr]


def _without_repeated_tests(instrs: list[Instr]) -> list[Instr]:
    """Drops each scalar comparison whose answer is in SCC already: from an equal one, or from the logic before it."""
    kept = []
    known: Instr | None = None
    """A comparison that would leave SCC as it is."""
    for instr in instrs:
        op = instr.op
        if op.writes == SCC and op.result is BOOL:
            if known and known.op is op and _places(known) == _places(instr):
                continue
            known = instr
        elif op.writes == SCC:
            known = Instr(_IS_NONZERO, (), (*instr.defs, ZERO)) if op in _TESTS_ITS_RESULT else None
        elif known and not set(units_of(known.args)).isdisjoint(units_of(instr.defs)):
            known = None
        kept.append(instr)
    return kept


def _places(instr: Instr) -> list[object]:
    return [arg.units if isinstance(arg, Reg) else arg for arg in instr.args]


def _branch_on_vcc(instrs: list[Instr], lm: LaneMask) -> None:
    """Branches directly on a vector comparison, which leaves the bits of inactive lanes clear."""
    if len(instrs) < 3 or instrs[-1].op not in _ON_VCC or instrs[-2].op is not lm.and_:
        return
    mask, active = instrs[-2].args
    if active is not lm.exec or not isinstance(mask, Reg) or mask.number != VCC:
        return
    for instr in reversed(instrs[:-2]):
        if any(reg is lm.exec or (reg.file is SGPRS and VCC in reg.units) for reg in instr.defs) or instr.is_barrier:
            if instr.op.format is Format.VOPC:
                instrs[-2:] = [Instr(_ON_VCC[instrs[-1].op], (), (mask,), instrs[-1].attrs)]
            return


def _remove_idle_control_flow(program: Program, chip: Chip) -> list[tuple[Block, Block]]:
    """Removes idle branches and mask writes, and returns the lost edges.

    It works backwards, so that an inner if has shrunk before the branch over it is judged.
    """
    bypasses = []
    later: list[Block] = []
    """The blocks that are kept, last first."""
    stand_ins: dict[Block, Block] = {}
    obstacles: dict[Block, int] = {}
    """For each kept block, how many from there on must not run without an active lane, even to flatten an if."""
    needs_exec = True
    for block in reversed(program.blocks):
        if block.instrs and (target := block.instrs[-1].attrs.get("target")):
            target = stand_ins.get(target, target)
            branch = block.instrs[-1]
            if branch.op is not isa.S_CBRANCH_EXECZ:
                is_idle = target is later[-1]
            elif branch.attrs.get("flatten"):
                is_idle = obstacles[later[-1]] == obstacles[target]
            else:
                is_idle = _is_not_worth_skipping(later, target, chip)
            if is_idle:
                block.instrs.pop()
                bypasses.append((block, target))
        block.instrs, needs_exec = _without_dead_mask_writes(block.instrs, needs_exec, chip.lane_mask)
        if block.instrs:
            obstacles[block] = (obstacles[later[-1]] if later else 0) + any(map(_needs_a_lane, block.instrs))
            later.append(block)
        else:
            stand_ins[block] = later[-1]
    program.blocks = later[::-1]
    for block in later:
        branch = block.instrs[-1]
        if (target := branch.attrs.get("target")) in stand_ins:
            branch.attrs = {**branch.attrs, "target": stand_ins[target]}
    return bypasses


def _is_not_worth_skipping(later: list[Block], end: Block, chip: Chip) -> bool:
    """Says whether the code up to `end` does no harm with no lane active, and costs less than a branch over it."""
    blocks = takewhile(lambda block: block is not end, reversed(later))
    scalar, vector = chip.idle_cycles
    cycles = 0
    for instr in (instr for block in blocks for instr in block.instrs):
        cycles += vector if instr.op.format.is_valu else scalar
        if cycles > _MAX_IDLE_CYCLES or _needs_a_lane(instr) or instr.op.format in _VECTOR_MEMORY:
            return False
    return True


def _needs_a_lane(instr: Instr) -> bool:
    if instr.op.format in _NEED_A_LANE:
        return not instr.attrs.get("is_idle_when_empty")
    return instr.op is isa.V_READFIRSTLANE


def _without_dead_mask_writes(instrs: Sequence[Instr], needs_exec: bool, lm: LaneMask) -> tuple[list[Instr], bool]:
    """Returns the code without the unread writes to `exec`, and whether it reads the mask that it starts with."""
    kept = []
    for instr in reversed(instrs):
        if instr.op.format is not Format.SALU:
            needs_exec = instr.op is not isa.S_ENDPGM
        elif instr.op in (lm.mov, lm.andn2) and instr.defs[0] is lm.exec:
            if not needs_exec:
                continue
            needs_exec = lm.exec in instr.args
        elif lm.exec in instr.args or instr.op.is_barrier:
            needs_exec = True
        kept.append(instr)
    return kept[::-1], needs_exec


def _shorten_jumps(program: Program) -> None:
    """Turns a branch over nothing but a jump into the opposite branch."""
    arrivals = Counter(block.instrs[-1].attrs.get("target") for block in program.blocks)
    gone = set()
    for block, middle, after in zip(program.blocks, program.blocks[1:], program.blocks[2:], strict=False):
        branch, jump = block.instrs[-1], middle.instrs[0]
        is_over_jump = jump.op is isa.S_BRANCH and branch.attrs.get("target") is after and not arrivals[middle]
        if is_over_jump and branch.op in _OPPOSITE_BRANCHES:
            block.instrs[-1] = Instr(_OPPOSITE_BRANCHES[branch.op], (), branch.args, jump.attrs)
            gone.add(middle)
    program.blocks = [block for block in program.blocks if block not in gone]
