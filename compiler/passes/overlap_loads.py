"""Unrolls further where that lets a loop's loads be in flight together, as RADV does and ANV does not.

It pays on only some targets, so it takes two steps. The optimiser, which knows the limits for unrolling, marks the loop
with the hint `overlap`. A target's lowering may then unroll the marked loops.
"""

from dataclasses import replace

from .. import limits
from ..ir import Function, If, Instr, Loop, ops
from ..ir.types import PRIVATE, SHARED
from ..knobs import Knob
from ..runner import Context, Runner, function_pass
from .arms import falls_through
from .copies import remove_trivial_phis
from .dead_control_flow import remove_dead_control_flow
from .fold_constants import fold_constants
from .speculation import cost_of
from .trip_count import counted_exit
from .unroll import MAX_COST, MAX_TRIPS, repeat_body, unroll

SCALE = Knob("overlap_loads.scale", 4, "How many times unroll's limits such a loop may reach.", minimum=1)

# Takes away the counter, the exits and the loop itself.
_CLEAN_UP = [replace(step, required=True) for step in (fold_constants, remove_dead_control_flow, remove_trivial_phis)]


@function_pass(SCALE)
def overlap_loads(function: Function, context: Context) -> None:
    """Mark the loops that a target may unroll beyond the usual limits, so that their loads overlap."""

    def allows(limit: Knob[int], amount: int) -> bool:
        return context.knobs.allows(limit, -(-amount // context.knobs[SCALE]))

    for loop in function.body.loops():
        if loop.hint is not None or not _is_straight(loop) or not context.knobs[unroll.enabled]:
            continue
        instrs = loop.body.instrs()
        if not any(map(_is_slow_load, instrs)):
            continue
        exit = counted_exit(loop, lambda trips: trips <= limits.UNROLLED_TRIPS and allows(MAX_TRIPS, trips))
        if exit and allows(MAX_COST, exit.trips * cost_of(instrs)):
            loop.hint = "overlap"
            context.fired()
        else:
            context.refused("over budget" if exit else "the trip count is unknown or too high")


@function_pass(required=True)
def unroll_marked_loops(function: Function, context: Context) -> None:
    """Unroll the loops whose loads can then overlap."""
    marked = [loop for loop in function.body.loops() if loop.hint == "overlap" and _is_straight(loop)]
    room = limits.UNROLLED_INSTRUCTIONS - len(function.body.instrs()) if marked else 0
    for loop in marked:
        exit = counted_exit(loop, limits.UNROLLED_TRIPS.__ge__)
        if exit and (size := (exit.trips + 1) * len(loop.body.instrs())) <= room:
            room -= size
            repeat_body(loop, exit.trips + 1, True, exit)
            context.fired()
    # Only then, so that other programs still show what turning these passes off does.
    if context.changes:
        Runner(context.module, context.knobs).run([_CLEAN_UP])


def _is_straight(loop: Loop) -> bool:
    """Its only control flow is one exit."""
    node = loop.header.next
    is_one_if = isinstance(node, If) and node.after.next is None and all(arm.first is arm.last for arm in node.arms)
    return is_one_if and falls_through(loop.body) and len(loop.header.preds) == 2


def _is_slow_load(instr: Instr) -> bool:
    """From a texture, or from a computed address outside the chip."""
    if instr.op is ops.LOAD:
        return instr.args[0].instr is not None and instr.args[0].type not in (PRIVATE, SHARED)
    return instr.op.effect is ops.Effect.TEXTURE
