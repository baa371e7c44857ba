"""Unrolls further where that lets a loop's loads be in flight together, as RADV does and ANV does not.

It pays on only some targets, so it takes two steps. The optimiser, which knows the limits for unrolling, marks the loop
with the hint `overlap`. A target's lowering may then unroll the marked loops.
"""

from functools import partial

from ..ir import Function, Instr, ops
from ..ir.types import PRIVATE, SHARED
from ..knobs import Knob
from ..runner import Context, function_pass
from .repeat_body import is_straight_loop
from .trip_count import counted_exits
from .unroll import MAX_COST, MAX_TRIPS, trip_cost, unroll

SCALE = Knob("overlap_loads.scale", 4, "How many times unroll's limits such a loop may reach.", minimum=1)


@function_pass(SCALE)
def overlap_loads(function: Function, context: Context) -> None:
    """Mark the loops that a target may unroll beyond the usual limits, so that their loads overlap."""

    def allows(limit: Knob[int], amount: int) -> bool:
        return context.knobs.allows(limit, -(-amount // context.knobs[SCALE]))

    for loop in function.body.loops():
        if loop.hint is not None or not is_straight_loop(loop) or not context.knobs[unroll.enabled]:
            continue
        instrs = loop.body.instrs()
        if not any(map(_is_slow_access, instrs)):
            continue
        exits = [exit for exit in counted_exits(loop, partial(allows, MAX_TRIPS)) if exit.certainty == "exact"]
        if exits and allows(MAX_COST, exits[0].trips * trip_cost(instrs)):
            loop.hint = "overlap"
            context.fired()
        else:
            context.refused("over budget" if exits else "the trip count is unknown or too high")


def _is_slow_access(instr: Instr) -> bool:
    """Returns whether it reads a texture, or accesses a computed address outside the chip."""
    if instr.op is ops.LOAD or instr.op is ops.STORE:
        return instr.args[0].instr is not None and instr.args[0].type not in (PRIVATE, SHARED)
    return instr.op.effect is ops.Effect.TEXTURE
