"""Passes each value that leaves a loop through a phi, so that it can be uniform inside and divergent outside."""

from ...ir import Builder, Instr, ssa
from ...runner import Context, module_pass
from .addresses import is_address_part
from .small_values import SMALL, widen_phi
from .wide_values import split_phi


@module_pass(required=True)
def close_loops(context: Context) -> None:
    """Pass each value that leaves a loop through a phi."""
    body = context.module.entry.body
    for loop in body.loops():
        inside = set(loop.body.blocks())
        # An address cannot go through a phi, but the numbers that it is made of can.
        for part in filter(is_address_part, reversed(loop.body.instrs())):
            for user in [user for user in part.result.uses if user.block not in inside]:
                _repeat_for(part, user)
                context.fired()
        known = len(loop.after.phis)
        ssa.close_loop(loop)
        for phi in loop.after.phis[known:]:
            if phi.result.type in SMALL:
                widen_phi(phi)
            elif phi.result.type.bits == 64:
                split_phi(phi)
            context.fired()


def _repeat_for(part: Instr, user: Instr) -> None:
    part.result.replace_uses(Builder.at(user).emit(part.op, *part.args, type=part.result.type), [user])
