"""Puts ifs into the form that the other passes look for, and uses what a branch says about its condition."""

from bisect import bisect_left

from ..ir import FALSE, TRUE, Builder, Function, If, Value, edit, ops
from ..ir.dominance import Dominance
from ..ir.ssa import use_block
from ..runner import Context, function_pass
from .arms import falls_through, resolve_phis


@function_pass()
def simplify_ifs(function: Function, context: Context) -> None:
    """Remove negated conditions, use known conditions inside arms, and flatten the else after a jump."""
    ifs = function.body.ifs()
    for node in ifs:
        context.fired(_remove_negation(node) + _lift_arm_beside_jump(node) + _replace_flag_phis(node))
    testing: dict[Value, list[If]] = {}
    for node in ifs:
        if len(node.condition.uses) > 1:
            testing.setdefault(node.condition, []).append(node)
    if testing:
        dominance = Dominance(function)
        context.fired(sum(_use_known_condition(*pair, dominance) for pair in testing.items()))


def _remove_negation(node: If) -> bool:
    negation = node.condition.defined_by(ops.NOT)
    if negation:
        node.branch.set_arg(0, negation.args[0])
        edit.swap_arms(node)
    return negation is not None


def _lift_arm_beside_jump(node: If) -> bool:
    """Turns `if %c { break } else { A }` into `if %c { break }; A`."""
    for jumping, other in (node.arms, node.arms[::-1]):
        if jumping.last.jump and falls_through(other) and not other.is_empty:
            resolve_phis(node, other)
            edit.paste(edit.cut(other.first, other.last), node.after, node.after.first)
            return True
    return False


def _replace_flag_phis(node: If) -> int:
    """Replaces each phi of true and false with the condition itself."""
    following = node.after.next
    feeds_jump = isinstance(following, If) and any(arm.last.jump for arm in following.arms)
    if feeds_jump or any(arm.last.jump for arm in node.arms):
        return 0  # `thread_jumps` does better with the phi
    count = 0
    for phi in list(node.after.phis):
        inputs = phi.input_from(node.then.last), phi.input_from(node.orelse.last)
        if inputs in ((TRUE, FALSE), (FALSE, TRUE)):
            phi.replace_with(node.condition if inputs[0] is TRUE else Builder.at(phi).emit(ops.NOT, node.condition))
            count += 1
    return count


def _use_known_condition(condition: Value, ifs: list[If], dominance: Dominance) -> int:
    """Replaces a condition with its value inside its if. Only the last if before a use is asked."""
    ifs = sorted(ifs, key=lambda node: dominance.order[node.before])
    starts = [dominance.order[node.before] for node in ifs]
    count = 0
    for user in list(condition.uses):
        for index, arg in enumerate(user.args):
            if arg is not condition or not dominance.is_reachable(block := use_block(user, index)):
                continue
            earlier = bisect_left(starts, dominance.order[block])
            for arm, known in zip(ifs[earlier - 1].arms if earlier else (), (TRUE, FALSE), strict=False):
                if dominance.dominates(arm.first, block):
                    user.set_arg(index, known)
                    count += 1
    return count
