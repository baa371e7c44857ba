"""Chooses the loops to unroll, fully or by a factor. `repeat_body` does the work."""

from functools import partial

from .. import limits
from ..ir import Function, Instr, Loop, ops
from ..ir.cfg import enclosing_loop
from ..ir.types import PRIVATE
from ..knobs import Knob
from ..runner import Context, function_pass
from .arms import falls_through
from .repeat_body import repeat_body
from .speculation import cost_of
from .trip_count import counted_exit

# The defaults are Mesa's.
MAX_TRIPS = Knob("unroll.max_trips", 32, "The most trips to unroll fully.", maximum=limits.UNROLLED_TRIPS)
MAX_COST = Knob("unroll.max_cost", 832, "The highest cost of all the trips of a fully unrolled loop together.")
FACTOR = Knob("unroll.factor", 1, "Copies of the body in innermost loops that remain.", minimum=1, maximum=256)


@function_pass(MAX_TRIPS, MAX_COST, FACTOR)
def unroll(function: Function, context: Context) -> None:
    """Unroll loops with a small, known trip count, and repeat the body of others by a factor."""
    loops = function.body.loops()
    outer_loops = {enclosing_loop(loop.before) for loop in loops}
    room = limits.UNROLLED_INSTRUCTIONS - len(function.body.instrs()) if loops else 0
    for loop in loops:
        if loop.hint == "rolled" or not falls_through(loop.body):
            continue
        if len(loop.header.preds) > 2:
            context.refused("the loop has a continue")
        elif loop in outer_loops and loop.hint != "unroll" and loop.factor == 1:
            context.refused("the loop holds another")
        else:
            room -= _unroll_within(room, loop, context)


def _unroll_within(room: int, loop: Loop, context: Context) -> int:
    """Returns how many instructions it wrote."""
    instrs, forced = loop.body.instrs(), loop.hint == "unroll"
    exit = counted_exit(loop) if forced else counted_exit(loop, partial(context.knobs.allows, MAX_TRIPS))
    if loop.factor == 1 and exit and (forced or _is_worth_it(instrs, exit.trips, context)):
        copies, fully = exit.trips + 1, True
    else:
        copies, fully = loop.factor if loop.factor > 1 else context.knobs[FACTOR], False
    if copies == 1 and not fully:
        context.refused("over budget" if exit else "the trip count is unknown or too high")
        return 0
    if copies * (len(instrs) + 1) > room:
        context.refused("the program would be too large")
        return 0
    repeat_body(loop, copies, fully, exit)
    context.fired()
    return copies * len(instrs)


def _is_worth_it(instrs: list[Instr], trips: int, context: Context) -> bool:
    # Constant indices let an array leave memory, which is worth more than the size.
    indexes_array = any(instr.op is ops.PTRADD and instr.result.type is PRIVATE for instr in instrs)
    return indexes_array or context.knobs.allows(MAX_COST, trips * cost_of(instrs))
