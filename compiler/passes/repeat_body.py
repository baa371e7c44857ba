"""How a loop is unrolled. Whether it is worth it is for `unroll` and the targets to say.

The body is repeated inside the same loop, so that every break stays a break. After a full unroll the loop runs once,
and folding and `remove_dead_control_flow` take away the counter, its exits and the loop itself.
"""

from ..ir import Builder, If, Loop, Phi, Value, const, edit, ops, ssa
from ..ir.clone import clone_region
from ..ir.types import BOOL
from .arms import falls_through
from .trip_count import CountedExit


def is_straight_loop(loop: Loop) -> bool:
    """Its only control flow is one exit."""
    node = loop.header.next
    is_one_if = isinstance(node, If) and node.after.next is None and all(arm.first is arm.last for arm in node.arms)
    return is_one_if and falls_through(loop.body) and len(loop.header.preds) == 2


def repeat_body(loop: Loop, copies: int, fully: bool, exit: CountedExit | None) -> None:
    """The loop has no continue. With `fully`, the copies cover all of its trips."""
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
