"""Chooses the loops to unroll as Mesa's `nir_opt_loop_unroll` does, or by a factor. `repeat_body` does the work."""

from collections.abc import Sequence
from functools import partial

from .. import limits
from ..ir import Function, Instr, Loop, Variable, ops
from ..ir.cfg import enclosing_loop
from ..ir.memory import is_plain_access
from ..ir.types import I64, PRIVATE, SHARED
from ..knobs import Knob
from ..runner import Context, function_pass
from .arms import falls_through
from .repeat_body import peel, repeat_body
from .trip_count import CountedExit, counted_exits, exits_of, indexed_arrays

# The defaults are Mesa's.
MAX_TRIPS = Knob("unroll.max_trips", 32, "The most trips to unroll fully.", maximum=limits.MAX_UNROLLED_TRIPS)
MAX_COST = Knob("unroll.max_cost", 832, "The highest cost of all the trips of a fully unrolled loop together.")
FACTOR = Knob("unroll.factor", 1, "Copies of the body in innermost loops that remain.", minimum=1, maximum=256)
GUESS_TRIPS = Knob(
    "unroll.guess_trips", True, "Where the trip count is unknown, peel as many trips as an indexed array has elements."
)

_MAX_EXITS = 2
"""Of a loop with an exit that cannot be counted."""
_VECTOR_WIDTH = 4
_WIDE_DIVISION_COST = 100

# NIR instructions for each of ours, where that is not one.
_NIR_COSTS = {
    **dict.fromkeys((ops.PHI, ops.BRANCH, *ops.JUMPS, ops.COPY, ops.BITCAST, ops.PTRADD, ops.ELEMENT), 0),
    **dict.fromkeys((ops.FSUB, ops.ISUB, ops.FDIV, ops.FSIN, ops.FCOS), 2),
    **dict.fromkeys((ops.FLERP, ops.FPOW), 3),
}


@function_pass(MAX_TRIPS, MAX_COST, FACTOR, GUESS_TRIPS)
def unroll(function: Function, context: Context) -> None:
    """Unroll loops with a small, known trip count, and repeat the body of others by a factor."""
    loops = function.body.loops()
    outer_loops = {enclosing_loop(loop.before) for loop in loops}
    room = limits.MAX_UNROLLED_INSTRUCTIONS - len(function.body.instrs()) if loops else 0
    for loop in loops:
        if loop.hint == "rolled" or not falls_through(loop.body):
            continue
        if len(loop.header.preds) > 2:
            context.refused("the loop has a continue")
        elif loop in outer_loops and loop.factor == 1 and not counted_exits(loop, lambda trips: trips <= 1):
            context.refused("the loop holds another")
        else:
            room -= _unroll_within(room, loop, context, is_innermost=loop not in outer_loops)


def trip_cost(instrs: Sequence[Instr]) -> int:
    """Returns the cost of a loop's body as NIR counts it. Array indexing is free, and a vector is one access."""
    cost = components = 0
    for instr in instrs:
        op, previous = instr.op, instr.prev
        if op is ops.LOAD or op is ops.STORE:
            is_same_vector = previous is not None and previous.op is op and previous.args[0] is instr.args[0]
            components = components + 1 if is_same_vector else 0
            cost += components % _VECTOR_WIDTH == 0
        elif op in ops.DIVISIONS and instr.result.type is I64:
            cost += _WIDE_DIVISION_COST
        elif op not in (ops.SHL, ops.IMUL) or any(user.op is not ops.PTRADD for user in instr.result.uses):
            cost += _NIR_COSTS.get(op, 1)
    return cost


def _unroll_within(room: int, loop: Loop, context: Context, is_innermost: bool) -> int:
    """Returns how many instructions it wrote."""
    instrs = loop.body.instrs()
    worth_counting = (lambda _: True) if loop.hint == "unroll" else partial(context.knobs.allows, MAX_TRIPS)
    exits = counted_exits(loop, worth_counting, guess=is_innermost and context.knobs[GUESS_TRIPS])
    exit = exits[0] if exits else None
    reason = _refusal(loop, instrs, exits, context) if loop.factor == 1 else "the source gives a factor"
    if exit and not reason:
        copies = exit.trips + 1
    elif (copies := loop.factor if loop.factor > 1 else context.knobs[FACTOR]) == 1:
        context.refused(str(reason))
        return 0
    if copies * (len(instrs) + 1) > room:
        context.refused("the program would be too large")
        return 0
    if reason:
        repeat_body(loop, copies, False, exit if exit and exit.certainty == "exact" else None)
    elif exit and exit.certainty == "guessed":
        peel(loop, exit.trips, _overruns(loop, exit.trips))
    else:
        repeat_body(loop, copies, True, exit)
    context.fired()
    return copies * len(instrs)


def _overruns(loop: Loop, trips: int) -> list[Instr]:
    """Returns the accesses that, after so many trips, have moved past the end of a private or shared variable."""
    found = []
    for pointer, (_, start, _, step), stride in indexed_arrays(loop):
        assert pointer.instr is not None
        variable, lowest = pointer.instr.args[0], (start.number + trips * step.number) * stride
        if isinstance(variable, Variable) and variable.type in (PRIVATE, SHARED) and step.number > 0:
            accesses = [user for user in pointer.uses if is_plain_access(user) and user.args[0] is pointer]
            inside = [access for access in accesses if enclosing_loop(access.block) is loop]
            found += [access for access in inside if variable.size <= lowest + access.attrs["offset"] < 2**31]
    return found


def _refusal(loop: Loop, instrs: list[Instr], counted: list[CountedExit], context: Context) -> str | None:
    """Returns why the loop is not to be unrolled to its first counted exit."""
    exits = exits_of(loop)
    if exits is None:
        return "a break is nested in another if"
    is_guess = bool(counted) and counted[0].certainty == "guessed"
    if not counted or (is_guess and (len(exits) > 1 or not counted[0].trips)):
        return "the trip count is unknown or too high"
    if len(exits) - sum(exit.certainty == "exact" for exit in counted[1:]) > _MAX_EXITS:
        return "the loop has too many exits"
    # Constant indices let an array leave memory, which is worth more than the size.
    if loop.hint == "unroll" or (not is_guess and any(each.type is PRIVATE for each, _, _ in indexed_arrays(loop))):
        return None
    return None if context.knobs.allows(MAX_COST, counted[0].trips * trip_cost(instrs)) else "over budget"
