"""Walks the IR's tree and selects its control flow: scalar branches where lanes agree, and masks where they may not.

A divergent if becomes:

            s_and_saveexec_b64 saved, condition
            s_cbranch_execz invert
            ...
    invert: s_andn2_b64 exec, saved, exec
            s_cbranch_execz merge
            ...
    merge:  s_mov_b64 exec, saved

A break, continue or discard takes its lanes out of the masks that would bring them back too early. The wave then goes
on to the end of the arm, and leaves a loop when no lane is left in it. No loop, memory access or scalar branch runs
without an active lane: wherever the last one may have gone, a branch skips ahead.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ... import ir
from ...errors import UnsupportedError
from ...ir import ops
from ...ir.types import BOOL
from ..lowering import is_address_part
from ..machine import Operand, Reg, Undefined, without_nots
from . import (
    isa,
    select_floats,
    select_images,
    select_integers,
    select_interface,
    select_masks,
    select_memory,
    select_ngg,
    select_packed,
)
from .abi import Preload
from .emitter import Emitter
from .opcode import ISA, Block, GfxLevel, Instr, Opcode, Program
from .operands import M0, SGPRS
from .reductions import select_reduction
from .select_masks import set_scc

# ACO's guesses at how often a block runs.
_TRIPS = (8, 4, *[2] * 22, 1)  # by depth. The last goes for all deeper loops, so that cycles fit in 64 bits.
_UNIFORM_ARM, _DIVERGENT_ARM = 0.5, 0.75

_VALUES: dict[ops.Op, Callable[[Emitter, ir.Instr], Operand]] = {
    **select_integers.VALUES,
    **select_packed.VALUES,
    **select_masks.VALUES,
    **select_interface.VALUES,
    **select_ngg.VALUES,
    ops.REDUCE: select_reduction,
}
_SELECTORS = (
    select_floats.SELECTORS
    | select_memory.SELECTORS
    | select_images.SELECTORS
    | select_interface.SELECTORS
    | select_ngg.SELECTORS
)


@dataclass
class _Loop:
    header: Block
    exit: Block
    latch: Block | None = None
    """Where the lanes that ended a trip early are switched on again."""
    members: Reg | None = None
    """With a latch, the lanes that are still in the loop."""
    outer_masks: int = 0
    """How many of the saved masks are from outside."""
    breaks: list[Block] = field(default_factory=list)


def select(e: Emitter) -> Program:
    _Walker(e).run()
    link_waves(e.program)
    return e.program


def link_waves(program: Program) -> None:
    """Sets the wave's edges from the branches."""
    for block in program.blocks:
        block.wave_preds = []
    for block, following in zip(program.blocks, [*program.blocks[1:], None], strict=True):
        last = block.instrs[-1] if block.instrs else None
        if last and "target" in last.attrs:
            last.attrs["target"].wave_preds.append(block)
        if following and not (last and last.op in (isa.S_BRANCH, isa.S_ENDPGM)):
            following.wave_preds.append(block)


class _Walker:
    def __init__(self, e: Emitter) -> None:
        self._e = e
        self._plan = e.plan
        self._lm = e.lm
        self._weight = 1.0
        self._loops: list[_Loop] = []
        self._masks: list[Operand] = []
        """Every saved mask that will become `exec` again, outermost first."""
        self._rejoin: Block | None = None
        """Where lanes are next switched on. None where there is always an active one."""
        self._jumps = self._discards = 0
        """How many have taken lanes away so far."""
        self._early_end: Block | None = None

    def run(self) -> None:
        e = self._e
        entry = e.block
        if self._region(e.module.entry.body) and not e.chip.uses_ngg(e.module.stage):
            select_interface.export_outputs(e)
        e.emit(isa.S_ENDPGM)
        if self._early_end:
            e.start(self._early_end)
            select_interface.export_nothing(e)
            e.emit(isa.S_ENDPGM)
        body, entry.instrs, e.block = entry.instrs, [], entry
        self._prologue()
        entry.instrs += body
        for instr in e.program.instrs():
            if instr.op is isa.COPY and instr.defs[0].file is SGPRS and sum(type(a) is Reg for a in instr.args) > 1:
                instr.op = isa.SCALAR_SHUFFLE

    def _prologue(self) -> None:
        e = self._e
        e.abi.assign_registers()
        fixed = dict(e.abi.preloads)
        e.emit(isa.START, list(fixed.values()))
        if e.module.stage == "vertex":
            e.emit(isa.S_SETPRIO, priority=3)  # as ACO does, to get the vertex fetches under way
        if e.chip.uses_ngg(e.module.stage):  # the shader itself finds out which lanes have work
            e.salu(self._lm.mov, self._lm.all, into=self._lm.exec)
        if e.live_lanes is not None:
            e.salu(self._lm.mov, self._lm.exec, into=e.live_lanes)
        if self._plan.needs_helpers:
            e.salu(self._lm.wqm, self._lm.exec, into=self._lm.exec)
        if primitive_mask := fixed.pop(Preload("primitive_mask"), None):
            e.salu(isa.S_MOV, primitive_mask, into=M0)
        if fixed:
            e.emit(isa.COPY, [e.abi.copies[preload] for preload in fixed], list(fixed.values())).is_barrier = True

    # Blocks and edges.

    def _start(self, block: Block, *lane_preds: Block) -> Block:
        block.weight, block.is_divergent = self._weight, bool(self._masks)
        block.lane_preds += lane_preds
        return self._e.start(block)

    def _branch(self, op: Opcode, target: Block, **attrs: bool) -> None:
        """Ends the block. Lanes go on into the next one."""
        block = self._e.block
        self._e.emit(op, (), (), target=target, **attrs)
        self._start(Block(), block)

    def _skip_if_empty(self) -> None:
        if self._rejoin:
            self._branch(isa.S_CBRANCH_EXECZ, self._rejoin)

    @contextmanager
    def _inside(self, factor: float, rejoin: Block | None, *masks: Operand) -> Iterator[None]:
        outer = self._weight, self._rejoin, self._masks
        self._weight, self._rejoin, self._masks = self._weight * factor, rejoin, [*self._masks, *masks]
        with self._e.scope():
            yield
        self._weight, self._rejoin, self._masks = outer

    def _region(self, region: ir.Region) -> bool:
        """Selects a region, and says whether control reaches its end."""
        for node in region:
            if isinstance(node, ir.If):
                self._if(node)
            elif isinstance(node, ir.Loop):
                self._loop(node)
            elif self._plan.is_reachable(node):
                self._block(node)
            else:
                return False
        if region.last.jump:
            self._jump(region.last)
        return region.last.jump is None

    def _block(self, block: ir.Block) -> None:
        e = self._e
        e.read_phis(block.phis)
        for instr in block.instrs():
            op = instr.op
            if op in _SELECTORS:
                if instr not in e.absorbed:
                    _SELECTORS[op](e, instr)
            elif is_address_part(instr):
                continue
            elif op in _VALUES:
                e.values[instr.result] = _VALUES[op](e, instr)
            elif op is ops.DISCARD or op is ops.DEMOTE:
                self._discard(instr)
            else:
                raise UnsupportedError(f"{e.chip.name} has no instruction for `{op}`")

    # Phis.

    def _write_phis(self, target: ir.Block, source: ir.Block, merges: bool = False) -> None:
        """Copies into a block's phis. With `merges`, other lanes may have written their bits of the masks already."""
        e = self._e
        masks = [phi for phi in target.phis if phi.result.type is BOOL and merges]
        for phi in masks:
            carrier, bits = e.carrier(phi), e.operand(phi.input_from(source))
            if bits == self._lm.all:
                e.salu(self._lm.or_, carrier, self._lm.exec, into=carrier)
            elif not isinstance(bits, Undefined):
                e.salu(self._lm.andn2, carrier, self._lm.exec, into=carrier)
                if bits != self._lm.none:
                    e.salu(self._lm.or_, carrier, e.salu(self._lm.and_, bits, self._lm.exec), into=carrier)
        # A mask and a word never share a copy, so that every copy into SGPRs is seen to be one.
        plain = [phi for phi in target.phis if not (merges and phi.result.type is BOOL)]
        for is_scalar in (False, True):
            e.write_phis([phi for phi in plain if (e.carrier(phi).file is SGPRS) == is_scalar], source)

    def _declare_masks(self, join: ir.Block) -> None:
        """Starts the life of each mask that will be written in parts."""
        for phi in join.phis:
            if phi.result.type is BOOL:
                self._e.emit(isa.COPY, [self._e.carrier(phi)], [Undefined(self._lm.cls.size)])

    # Ifs.

    def _if(self, node: ir.If) -> None:
        e, plan = self._e, self._plan
        condition, is_inverted = without_nots(node.condition)
        first, second = node.arms
        # An arm that never comes back goes first, and the other is then simply the code after the if.
        if plan.falls_through(first) and (not plan.falls_through(second) or (first.is_empty and not second.is_empty)):
            first, second, is_inverted = second, first, not is_inverted
        arms = [first, second] if plan.falls_through(first) else [first]
        before = self._jumps + self._discards
        if e.is_divergent(node):
            self._masked_arms(node, arms, condition, is_inverted)
            if self._jumps + self._discards > before:
                self._skip_if_empty()
        else:
            self._branching_arms(node, arms, condition, is_inverted)
        if len(arms) == 1 and self._region(second):
            self._write_phis(node.after, second.last)

    def _masked_arms(self, node: ir.If, arms: list[ir.Region], condition: ir.Value, is_inverted: bool) -> None:
        e = self._e
        comparison = self._comparison_into_exec(node, is_inverted)
        if len(arms) == 2:
            self._declare_masks(node.after)
        saved = self._narrow(e.operand(condition), is_inverted, comparison)
        fork = e.block
        ends = [] if len(arms) == 2 else [fork]
        for arm in arms:
            if arm is not arms[0]:
                e.salu(self._lm.andn2, saved, self._lm.exec, into=self._lm.exec)
                e.block.lane_preds.append(fork)  # or else every life that spans the if would have a gap here
                fork = e.block
                fork.is_divergent = True
            following = Block()
            e.emit(isa.S_CBRANCH_EXECZ, target=following, flatten=node.hint == "flatten")
            with self._inside(_DIVERGENT_ARM, following, saved):
                self._start(Block(), fork)
                if self._region(arm):
                    self._write_phis(node.after, arm.last, merges=arm is not arms[0])
                    ends.append(e.block)
            self._start(following)
        e.block.lane_preds += ends
        e.salu(self._lm.mov, saved, into=self._lm.exec)

    def _comparison_into_exec(self, node: ir.If, is_inverted: bool) -> Instr | None:
        """Returns a `v_cmpx` for an if whose condition has just been compared and has no other use, from GFX10 on."""
        e, (condition, _) = self._e, without_nots(node.condition)
        last = e.block.instrs[-1] if e.block.instrs else None
        if e.chip.level is GfxLevel.GFX9 or len(condition.uses) > 1 or not last or not last.op.opposite:
            return None
        if last.defs[0] is not e.operand(condition):
            return None
        comparison = Instr(ISA[last.op.opposite] if is_inverted else last.op, (e.lm.exec,), last.args, last.attrs)
        comparison.is_barrier = True
        return comparison

    def _narrow(self, condition: Operand, is_inverted: bool, comparison: Instr | None) -> Operand:
        """Leaves active only the lanes of a condition, or of its `v_cmpx`, and returns the mask as it was."""
        e, lm = self._e, self._lm
        is_full = e.chip.uses_ngg(e.module.stage) and not self._masks  # then nothing need be saved
        if not is_full and not comparison:
            return e.make(lm.andn1_saveexec if is_inverted else lm.and_saveexec, lm.cls, [e.scalar(condition)])
        saved = lm.all if is_full else self._copy_of_exec()
        if comparison:
            e.block.instrs.append(comparison)
        else:
            e.salu(lm.not_ if is_inverted else lm.mov, condition, into=lm.exec)
        return saved

    def _branching_arms(self, node: ir.If, arms: list[ir.Region], condition: ir.Value, is_inverted: bool) -> None:
        e = self._e
        starts, merge = [Block() for _ in arms], Block()
        target = starts[1] if len(arms) == 2 else merge
        set_scc(e, condition)
        e.emit(isa.S_CBRANCH_SCC1 if is_inverted else isa.S_CBRANCH_SCC0, target=target)
        fork = e.block
        ends = [] if len(arms) == 2 else [fork]
        for arm, start in zip(arms, starts, strict=True):
            with self._inside(_UNIFORM_ARM, self._rejoin):
                self._start(start, fork)
                if self._region(arm):
                    self._write_phis(node.after, arm.last)
                    e.emit(isa.S_BRANCH, target=merge)
                    ends.append(e.block)
        self._start(merge, *ends)

    # Loops.

    def _loop(self, node: ir.Loop) -> None:
        e, plan = self._e, self._plan
        e.memory_was_written |= node in plan.writing
        loop = _Loop(Block(), Block())
        self._write_phis(node.header, node.before)
        entered = []
        if plan.is_masked(node):
            self._declare_masks(node.after)
            entered = [self._copy_of_exec()]
        if node in plan.latched:
            loop.latch, loop.members = Block(), self._copy_of_exec()
        loop.outer_masks = len(self._masks) + len(entered)
        jumps, discards = self._jumps, self._discards

        trips = _TRIPS[min(len(self._loops), len(_TRIPS) - 1)]
        self._loops.append(loop)
        with self._inside(trips, loop.latch, *entered, *filter(None, [loop.members])):
            self._start(loop.header, e.block)
            if self._region(node.body):
                self._jump(node.body.last)
            if loop.latch and loop.members:
                self._start(loop.latch)
                e.salu(self._lm.mov, loop.members, into=self._lm.exec)
                e.emit(isa.S_CBRANCH_EXECNZ, target=loop.header)
        self._loops.pop()

        self._start(loop.exit, *loop.breaks)
        self._jumps = jumps
        if entered:
            e.salu(self._lm.mov, entered[0], into=self._lm.exec)
        if self._discards > discards:
            self._skip_if_empty()

    def _copy_of_exec(self) -> Reg:
        return self._e.salu(self._lm.mov, self._lm.exec)

    def _jump(self, block: ir.Block) -> None:
        """Selects a break, a continue or the end of a loop's body."""
        e, loop = self._e, self._loops[-1]
        is_break = block.jump is not None and block.jump.op is ops.BREAK
        target = block.succs[0]
        self._write_phis(target, block, merges=self._plan.is_masked_join(target) if is_break else bool(loop.latch))
        arrivals = loop.breaks if is_break else loop.header.lane_preds
        if self._rejoin is None:
            arrivals.append(e.block)
            e.emit(isa.S_BRANCH, target=loop.exit if is_break else loop.header)
            return
        masks = self._masks[loop.outer_masks + (bool(loop.latch) and not is_break) :]
        self._take_out(self._lm.exec, masks[::-1])
        if is_break:  # the outermost of those masks holds all the lanes that are left in the loop
            self._branch(isa.S_CBRANCH_SCC0, loop.exit, is_idle_when_empty=True)
        arrivals.append(e.block)
        self._jumps += 1
        e.emit(isa.S_BRANCH, target=self._rejoin)

    def _take_out(self, lanes: Operand, masks: list[Operand]) -> None:
        """Clears some lanes in each mask. SCC then says whether the last mask has any left."""
        for mask in masks:
            assert isinstance(mask, Reg)  # a primitive shader's outermost mask is constant, but no lane leaves that
            self._e.salu(self._lm.andn2, mask, lanes, into=mask)

    def _discard(self, instr: ir.Instr) -> None:
        e = self._e
        self._early_end = self._early_end or Block()
        lanes = e.operand(instr.args[0])
        if self._masks or instr.op is ops.DEMOTE or e.live_lanes:
            lanes = e.salu(self._lm.and_, lanes, self._lm.exec)
        # The last of these holds every lane that is left.
        masks = [*(self._masks[::-1] if instr.op is ops.DISCARD else []), *filter(None, [e.live_lanes])]
        self._take_out(lanes, [self._lm.exec, *masks] if instr.op is ops.DISCARD else masks)
        self._branch(isa.S_CBRANCH_SCC0, self._early_end, is_idle_when_empty=True)
        if instr.op is ops.DISCARD:
            self._discards += 1
            self._skip_if_empty()
