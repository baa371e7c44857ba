"""Unrolls the loops that `overlap_loads` marked, for a target on which that pays."""

from ... import limits
from ...ir import Function
from ...passes.copies import remove_trivial_phis
from ...passes.dead_control_flow import remove_dead_control_flow
from ...passes.fold_addresses import fold_addresses
from ...passes.fold_constants import fold_constants
from ...passes.repeat_body import is_straight_loop, repeat_body
from ...passes.trip_count import counted_exits
from ...runner import Context, Runner, function_pass
from .clean_up import required

# Takes away the counter, the exits and the loop itself, and moves what the counter added into the accesses.
_CLEAN_UP = [required(step) for step in (fold_constants, remove_dead_control_flow, remove_trivial_phis, fold_addresses)]


@function_pass(required=True)
def unroll_marked_loops(function: Function, context: Context) -> None:
    """Unroll the loops whose loads can then overlap."""
    marked = [loop for loop in function.body.loops() if loop.hint == "overlap" and is_straight_loop(loop)]
    room = limits.MAX_UNROLLED_INSTRUCTIONS - len(function.body.instrs()) if marked else 0
    for loop in marked:
        exit = next(iter(counted_exits(loop)), None)
        if exit and exit.certainty == "exact" and (size := (exit.trips + 1) * len(loop.body.instrs())) <= room:
            room -= size
            repeat_body(loop, exit.trips + 1, True, exit)
            context.fired()
    # Only then, so that other programs still show what turning these passes off does.
    if context.changes:
        Runner(context.module, context.knobs).run([_CLEAN_UP])
