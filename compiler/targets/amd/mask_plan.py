"""Decides, before any code is written, which parts of a program need masks."""

from ...ir import Block, If, Instr, Loop, Module, Region, ops
from ...ir.types import PRIVATE, SHARED
from ..uniformity import Uniformity

_MEMORY_WRITES = (ops.STORE, ops.ATOMIC, ops.IMAGE_STORE, ops.IMAGE_ATOMIC)


class MaskPlan:
    def __init__(self, module: Module, instrs: list[Instr]) -> None:
        self.uniformity = Uniformity(module.entry)
        self._loop_of = self.uniformity.nesting.loop_of
        self._reachable = {module.entry.body.first}
        for block in self.uniformity.nesting.blocks:
            if block in self._reachable:
                self._reachable.update(block.succs)

        self.latched: set[Loop] = set()
        """The loops in which some lanes can end a trip early, by a continue or a discard."""
        self.writing: set[Loop] = set()
        """The loops that write buffers, images or global memory."""
        discarding: set[Loop] = set()
        writes = False
        instrs = [instr for instr in instrs if instr.op.function is None]  # Arithmetic needs no mask.
        for instr in instrs:
            if instr.op is ops.DISCARD:
                self._mark_loops_around(instr.block, discarding)
            elif instr.op is ops.CONTINUE and self.uniformity.is_divergent_jump(instr.block):
                self.latched.update(filter(None, [self._loop_of[instr.block]]))
            elif instr.op in _MEMORY_WRITES and instr.args[0].type is not PRIVATE:
                writes = True
                if instr.args[0].type is not SHARED:
                    self._mark_loops_around(instr.block, self.writing)
        self.latched |= discarding

        self.needs_helpers = module.stage == "fragment" and any(map(_needs_whole_quads, instrs))
        self.needs_live_lanes = (self.needs_helpers and writes) or any(instr.op is ops.DEMOTE for instr in instrs)

    def is_reachable(self, block: Block) -> bool:
        return block in self._reachable

    def falls_through(self, region: Region) -> bool:
        return region.last in self._reachable and region.last.jump is None

    def is_masked(self, loop: Loop) -> bool:
        """Says whether lanes can leave a loop at different times."""
        return loop in self.latched or self.uniformity.is_divergent(loop)

    def is_masked_join(self, block: Block) -> bool:
        """Says whether the lanes that arrive after an if or a loop can have come from different places."""
        node = block.prev
        if isinstance(node, If):
            return self.uniformity.is_divergent(node) and all(map(self.falls_through, node.arms))
        return node is not None and self.is_masked(node)

    def _mark_loops_around(self, block: Block, loops: set[Loop]) -> None:
        while (loop := self._loop_of[block]) and loop not in loops:
            loops.add(loop)
            block = loop.before


def _needs_whole_quads(instr: Instr) -> bool:
    if instr.op is ops.SAMPLE:
        return "lod" not in instr.attrs["roles"] and "ddx" not in instr.attrs["roles"]
    return instr.op is ops.QUERY_LOD or instr.op.effect is ops.Effect.DERIVATIVE
