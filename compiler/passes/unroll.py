"""Unrolls loops, fully or by a factor.

Either way the body is repeated inside the same loop, so that every break stays a break. After a full unroll the loop
runs once, and folding and `remove_dead_control_flow` take away the counter, its exits and the loop itself.
"""

from functools import partial

from .. import limits
from ..ir import Builder, Function, Instr, Loop, Phi, Value, const, edit, ops, ssa
from ..ir.clone import clone_region
from ..ir.types import BOOL, PRIVATE
from ..knobs import Knob
from ..runner import Context, function_pass
from .arms import falls_through
from .speculation import cost_of
from .trip_count import CountedExit, counted_exit

# The defaults are Mesa's.
MAX_TRIPS = Knob("unroll.max_trips", 32, "The most trips to unroll fully.", maximum=limits.UNROLLED_TRIPS)
MAX_COST = Knob("unroll.max_cost", 832, "The highest cost of all the trips of a fully unrolled loop together.")
FACTOR = Knob("unroll.factor", 1, "Copies of the body in innermost loops that remain.", minimum=1, maximum=256)


@function_pass(MAX_TRIPS, MAX_COST, FACTOR)
def unroll(function: Function, context: Context) -> None:
    """Unroll loops with a small, known trip count, and repeat the body of others by a factor."""
    room = limits.UNROLLED_INSTRUCTIONS - len(function.body.instrs())
    for loop in function.body.loops():
        if loop.hint == "rolled" or not falls_through(loop.body):
            continue
        if len(loop.header.preds) > 2:
            context.refused("the loop has a continue")
            continue
        forced = loop.hint == "unroll"
        if not forced and loop.factor == 1 and loop.body.loops():
            context.refused("the loop holds another")
            continue
        instrs = loop.body.instrs()
        worth_counting = limits.UNROLLED_TRIPS.__ge__ if forced else partial(context.knobs.allows, MAX_TRIPS)
        exit = counted_exit(loop, worth_counting)
        if loop.factor == 1 and exit and (forced or _is_worth_it(instrs, exit.trips, context)):
            copies, fully = exit.trips + 1, True
        else:
            copies, fully = loop.factor if loop.factor > 1 else context.knobs[FACTOR], False
        if copies == 1 and not fully:
            context.refused("over budget" if exit else "the trip count is unknown or too high")
        elif copies * (len(instrs) + 1) > room:
            context.refused("the program would be too large")
        else:
            room -= copies * len(instrs)
            repeat_body(loop, copies, fully, exit)
            context.fired()


def _is_worth_it(instrs: list[Instr], trips: int, context: Context) -> bool:
    # Constant indices let an array leave memory, which is worth more than the size.
    indexes_array = any(instr.op is ops.PTRADD and instr.result.type is PRIVATE for instr in instrs)
    return indexes_array or context.knobs.allows(MAX_COST, trips * cost_of(instrs))


def repeat_body(loop: Loop, copies: int, fully: bool, exit: CountedExit | None) -> None:
    ssa.close_loop(loop)
    phis = list(loop.header.phis)
    updates = {phi.result: phi.input_from(loop.body.last) for phi in phis}
    current = {phi.result: phi.input_from(loop.before) if fully else phi.result for phi in phis}
    body = edit.cut(loop.header, loop.body.last)
    builder = Builder(loop.header)
    for index in range(copies):
        values = dict(current)
        clone_region(body, builder, values)
        if exit and not fully and index != exit.trips % copies:
            _never_taken(exit, values)
        current = {value: values.get(update, update) for value, update in updates.items()}
    for phi in phis:
        phi.set_input(loop.body.last, current[phi.result])
    edit.delete(body)
    if fully:
        for phi in phis:
            phi.remove()
        builder.jump(ops.BREAK)
    loop.hint, loop.factor = "rolled", 1


def _never_taken(exit: CountedExit, values: dict[Value, Value]) -> None:
    """With a known trip count, only one of the copies can be the one that leaves."""
    condition = exit.node.condition
    jumps = [arm.last.jump for arm in exit.node.arms]
    if condition in values and not isinstance(condition.instr, Phi) and not all(jumps):
        values[condition].replace_uses(const(BOOL, jumps[0] is None))
