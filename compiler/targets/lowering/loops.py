"""Passes each value that leaves a loop through a phi, so that it can be uniform inside and divergent outside."""

from ...ir import Builder, Instr, Loop, Phi, Value
from ...runner import Context, module_pass
from ..nesting import Nesting
from .addresses import is_address_part
from .small_values import SMALL, widen_phi
from .wide_values import split_phi


@module_pass(required=True)
def close_loops(context: Context) -> None:
    """Pass each value that leaves a loop through a phi."""
    function = context.module.entry
    nesting = Nesting(function)
    # Inner loops come first. What leaves both them and the loop around them is then a phi of that loop's own.
    for loop in function.body.loops():
        # An address cannot go through a phi, but the numbers that it is made of can.
        for part in filter(is_address_part, reversed(nesting.own_instrs(loop))):
            for user in [user for user in part.result.uses if not nesting.holds(loop, user.block)]:
                _repeat_for(part, user)
                context.fired()
        values = [value for instr in nesting.own_instrs(loop) for value in instr.results]
        phis = [_exit_phi(loop, value, uses) for value in values if (uses := nesting.uses_after(loop, value))]
        for phi in phis:
            if phi.result.type in SMALL:
                widen_phi(phi)
            elif phi.result.type.bits == 64:
                split_phi(phi)
        context.fired(len(phis))


def _exit_phi(loop: Loop, value: Value, uses: list[tuple[Instr, int]]) -> Phi:
    phi = loop.after.add_phi(Phi(value.type))
    for pred in loop.after.preds:
        phi.add_input(pred, value)
    for user, index in uses:
        user.set_arg(index, phi.result)
    return phi


def _repeat_for(part: Instr, user: Instr) -> None:
    part.result.replace_uses(Builder.at(user).emit(part.op, *part.args, type=part.result.type), [user])
