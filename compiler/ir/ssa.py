"""Puts phis where definitions meet."""

from collections.abc import Callable, Collection
from functools import cached_property

from .cfg import Block, Function, Loop
from .dominance import Dominance
from .types import Type
from .values import Instr, Phi, Value, undef


class SsaVariable:
    """Something assigned in several blocks, on its way to becoming SSA values.

    Visit the blocks in program order, calling `assign` and `value_in`; then call `finish`. Only the phis that some
    `value_in` needs are made.
    """

    def __init__(
        self, dominance: Dominance, type: Type, assigned_in: Collection[Block], *, loop_carried: bool = True
    ) -> None:
        self.type = type
        self._dominance = dominance
        self._assigned_in = assigned_in
        self._loop_carried = loop_carried
        self._values: dict[Block, Value] = {}
        self._unfinished: list[Phi] = []

    def assign(self, block: Block, value: Value) -> None:
        self._values[block] = value

    def value_in(self, block: Block) -> Value:
        """Returns the value after the assignments made so far in this block."""
        source: Block | None = block
        while source is not None and source not in self._values and source not in self._joins:
            dominator = self._dominance.idom.get(source)
            source = dominator if dominator is None or dominator in self._values else self._nearest(dominator)
        if source is None:
            return undef(self.type)
        if source not in self._values:
            self._unfinished.append(source.add_phi(Phi(self.type)))
            self._values[source] = self._unfinished[-1].result
        return self._values[source]

    def finish(self) -> None:
        while self._unfinished:
            phi = self._unfinished.pop()
            for pred in phi.block.preds:
                phi.add_input(pred, self.value_in(pred))

    @cached_property
    def _joins(self) -> set[Block]:
        """Where a phi may be needed. Most variables are read in the block that assigns them, and never ask."""
        joins = set()
        pending = list(self._assigned_in)
        while pending:
            for join in self._dominance.frontiers[pending.pop()]:
                is_header = join.prev is None and isinstance(join.region.owner, Loop)
                if join not in joins and (self._loop_carried or not is_header):
                    joins.add(join)
                    pending.append(join)
        return joins

    @cached_property
    def _nearest(self) -> Callable[[Block], Block | None]:
        return self._dominance.nearest_among({*self._assigned_in, *self._joins})


def use_block(user: Instr, index: int) -> Block:
    """Returns where an argument is read. A phi reads at the end of the predecessor."""
    return user.sources[index] if isinstance(user, Phi) else user.block


def repair(function: Function) -> None:
    """Routes each value through phis to the uses that it no longer dominates, with undef on the other paths.

    This is for new edges that no execution follows from before the definition to the use, as when a flag guards the
    use. Such a value cannot be needed from an earlier trip of a loop, so no loop header gets a phi.
    """
    dominance = Dominance(function)
    stranded: dict[Value, list[tuple[Instr, int]]] = {}
    for user in function.body.instrs():
        for index, value in enumerate(user.args):
            if value.instr is not None and not dominance.dominates(value.instr.block, use_block(user, index)):
                stranded.setdefault(value, []).append((user, index))
    for value, uses in stranded.items():
        assert value.instr is not None
        variable = SsaVariable(dominance, value.type, [value.instr.block], loop_carried=False)
        variable.assign(value.instr.block, value)
        for user, index in uses:
            user.set_arg(index, variable.value_in(use_block(user, index)))
        variable.finish()


def close_loop(loop: Loop) -> None:
    """Makes every value that leaves a loop pass through a phi after it, so that more exits can be added."""
    blocks = loop.body.blocks()
    inside = set(blocks)
    for value in [result for block in blocks for instr in block.all_instrs() for result in instr.results]:
        outside = [
            (user, index)
            for user in value.uses
            if user.block not in inside
            for index, arg in enumerate(user.args)
            if arg is value and use_block(user, index) not in inside
        ]
        if outside:
            phi = loop.after.add_phi(Phi(value.type))
            for pred in loop.after.preds:
                phi.add_input(pred, value)
            for user, index in outside:
                user.set_arg(index, phi.result)
