"""Works out once what the interpreter needs to know of a module, whatever the inputs."""

from functools import cached_property
from operator import attrgetter

from ..ir import Block, If, Instr, Loop, Module, Region, Value, ops
from ..ir.arithmetic import LaneFunction
from ..ir.ssa import use_block
from ..ir.types import F32, GENERIC, PRIVATE, SHARED
from .tracked import lane_function
from .undef_propagation import UndefRegion, undef_region_at_branch, undef_region_to_end

Step = tuple[Instr, LaneFunction | None]
"""An instruction, and the function that computes it from defined arguments, if it is that simple."""

_IGNORES_NAN_BITS = frozenset(op for op in ops.OPS.values() if op.function and not op.keeps_nan)
_op_of = attrgetter("op")


class DecodedModule:
    """A module for any number of runs. It must not change while this is in use."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.blocks = [block for function in module.functions for block in function.body.blocks()]
        self._steps: dict[Block, list[Step]] = {}
        self._moves: dict[Block, list[tuple[Value, Value]]] = {}
        self._leaving: dict[Loop, list[Value]] = {}
        self._undef_regions: dict[If | Block, UndefRegion] = {}

    @cached_property
    def instrs(self) -> list[Instr]:
        return [instr for block in self.blocks for instr in block.instrs()]

    @cached_property
    def may_reveal_addresses(self) -> bool:
        """Whether a result could depend on where the private and shared variables lie."""
        for instr in self.instrs:
            if instr.op is ops.BITCAST or instr.op is ops.OUTPUT:
                shown = instr.args
            elif instr.op is ops.STORE and instr.args[0].type is not PRIVATE:
                shown = instr.args[1:]
            else:
                continue
            if any(value.type in (PRIVATE, SHARED, GENERIC) for value in shown):
                return True
        return False

    def steps(self, block: Block) -> list[Step]:
        if (steps := self._steps.get(block)) is None:
            steps = self._steps[block] = [(instr, instr.op.function and _function(instr)) for instr in block.instrs()]
        return steps

    def moves(self, block: Block) -> list[tuple[Value, Value]]:
        """Returns each value that the block's one edge sets, with its source."""
        if (moves := self._moves.get(block)) is None:
            target = block.succs[0]
            moves = self._moves[block] = [(phi.result, phi.input_from(block)) for phi in target.phis]
            if isinstance(target.prev, Loop):
                moves += [(value, value) for value in self._values_leaving(target.prev)]
        return moves

    def undef_region(self, start: If | Block) -> UndefRegion:
        """Returns the region of a lane that branches on an undefined value at an if, or goes astray in a block."""
        if start not in self._undef_regions:
            self._undef_regions[start] = (
                undef_region_at_branch(self.module, start)
                if isinstance(start, If)
                else undef_region_to_end(self.module, start)
            )
        return self._undef_regions[start]

    @cached_property
    def _order(self) -> dict[Block, int]:
        return {block: position for position, block in enumerate(self.blocks)}

    def _values_leaving(self, loop: Loop) -> list[Value]:
        """Returns the values that are live out of a loop.

        Later trips overwrite them, so a lane that leaves takes its own along.
        """
        if loop not in self._leaving:
            first, end = self._order[loop.header], self._order[loop.after]
            self._leaving[loop] = [
                value
                for value in self._values_in(loop.body)
                if any(
                    arg is value and not first <= self._order[use_block(user, index)] < end
                    for user in value.uses
                    if not first <= self._order[user.block] < end
                    for index, arg in enumerate(user.args)
                )
            ]
        return self._leaving[loop]

    def _values_in(self, region: Region) -> list[Value]:
        """Returns the values that a region defines. Of an inner loop, it lists only those that are live out."""
        values = []
        pending = list(region)
        while pending:
            node = pending.pop()
            if isinstance(node, Block):
                values += [result for instr in node.all_instrs() for result in instr.results]
            elif isinstance(node, If):
                pending += (*node.then, *node.orelse)
            else:
                values += self._values_leaving(node)
        return values


def _function(instr: Instr) -> LaneFunction | None:
    op, result = instr.op, instr.result
    # Most results go only into more arithmetic, to which one quiet NaN is like another.
    if result.type is F32 and not op.converts and _IGNORES_NAN_BITS.issuperset(map(_op_of, result.uses)):
        return op.function
    return lane_function(op, result.type)
