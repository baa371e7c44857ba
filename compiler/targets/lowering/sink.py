"""Moves cheap instructions down to their first use, so that their results hold a register for less time.

An instruction goes into the innermost arm that holds all its uses, but never into or out of a loop.
"""

from ...ir import Block, Function, If, Instr, Loop, ops
from ...ir.dominance import Dominance
from ...ir.memory import is_invariant_load
from ...ir.ssa import use_block
from ...runner import Context, Pass, module_pass
from ..nesting import Nesting
from .addresses import is_address_part
from .features import Features


def sink(features: Features) -> Pass:
    def is_movable(instr: Instr) -> bool:
        if instr.op in features.sinks:
            return instr.op.effect is ops.Effect.NONE or is_invariant_load(instr)
        return is_address_part(instr)

    @module_pass(required=True)
    def sink(context: Context) -> None:
        """Move cheap instructions down to their first use."""
        function = context.module.entry
        movable = dict.fromkeys(filter(is_movable, function.body.instrs()))
        if not movable:
            return
        context.fired(_sink_across_blocks(function, movable))
        for block in dict.fromkeys(instr.block for instr in movable):
            context.fired(_sink_within(block, movable))

    return sink


def _sink_across_blocks(function: Function, movable: dict[Instr, None]) -> int:
    dominance = Dominance(function)
    loop_of = Nesting(function).loop_of

    def can_serve(place: Block, use: Block, home: Block) -> bool:
        return loop_of[place] is loop_of[home] and dominance.dominates(place, use)

    count = 0
    for instr in reversed(movable):
        home = instr.block
        uses = [
            use_block(user, index)
            for result in instr.results
            for user in result.uses
            for index, arg in enumerate(user.args)
            if arg is result
        ]
        place: Block | None = min(uses, key=dominance.order.__getitem__, default=home)
        for use in uses:
            while place and place is not home and not can_serve(place, use, home):
                owner = place.region.owner
                place = owner.before if isinstance(owner, If | Loop) else None
        if place and place is not home and dominance.is_reachable(place) and dominance.dominates(home, place):
            home.detach(instr)
            place.insert(instr, place.first)
            count += 1
    return count


def _sink_within(block: Block, movable: dict[Instr, None]) -> bool:
    before = block.instrs()
    waiting: dict[Instr, None] = {}
    order: list[Instr] = []

    def place(instr: Instr) -> None:
        """Places an instruction after those of its arguments that are waiting, which can be a long chain."""
        waiting.pop(instr, None)
        stack = [instr]
        while stack:
            for arg in stack[-1].args:
                if arg.instr in waiting:
                    del waiting[arg.instr]
                    stack.append(arg.instr)
                    break
            else:
                order.append(stack.pop())

    for instr in before:
        if instr in movable:
            waiting[instr] = None
        else:
            place(instr)
    # A branch's condition goes last.
    condition = block.next.condition.instr if isinstance(block.next, If) else None
    for instr in sorted(waiting, key=lambda instr: instr is condition):
        if instr in waiting:
            place(instr)
    if order == before:
        return False
    for instr in order:
        block.detach(instr)
        block.insert(instr)
    return True
