"""Removes control flow that decides nothing: constant ifs, unreachable code, idle and one-trip loops."""

from ..ir import TRUE, Block, Function, If, Loop, Region, edit, ops
from ..ir.memory import has_side_effect
from ..runner import Context, function_pass
from .arms import is_dead_end, move_arm, resolve_phis
from .unwrap import Unwrapper, runs_once


@function_pass()
def remove_dead_control_flow(function: Function, context: Context) -> None:
    """Remove constant and empty ifs, unreachable code, and loops that do nothing or run only once."""
    _clean(function.body, context)
    unwrapper = Unwrapper(function)
    for loop in function.body.loops():
        if runs_once(loop):
            unwrapper.unwrap(loop)
            context.fired()
    unwrapper.finish()


def _clean(region: Region, context: Context) -> None:
    block = region.first
    while (node := block.next) is not None:
        if isinstance(node, If) and node.condition.is_literal:
            _keep_one_arm(node, node.then if node.condition is TRUE else node.orelse)
            context.fired()
            continue
        for child in node.arms if isinstance(node, If) else (node.body,):
            _clean(child, context)
        if _is_idle(node):
            edit.remove(node)
            context.fired()
            continue
        block = node.after
        if is_dead_end(block) and (block.next or block.first):
            edit.delete(edit.cut(block, region.last))
            context.fired()
    if isinstance(region.owner, Loop) and block.jump and block.jump.op is ops.CONTINUE:
        edit.remove_jump(block, edit.inputs_from(block).__getitem__)
        context.fired()


def _keep_one_arm(node: If, arm: Region) -> None:
    if arm.last.jump:
        move_arm(arm, node.before)  # the jump deletes the if, with all that follows it
    else:
        resolve_phis(node, arm)
        move_arm(arm, node.before)
        edit.remove(node)


def _is_idle(node: If | Loop) -> bool:
    if node.after.phis:
        return False
    if isinstance(node, If):
        return all(arm.is_empty for arm in node.arms)
    # A loop with a way out is taken to end.
    blocks = node.body.blocks()
    inside = set(blocks)
    return bool(node.after.preds) and not any(_shows_outside(block, inside) for block in blocks)


def _shows_outside(block: Block, inside: set[Block]) -> bool:
    return any(
        has_side_effect(instr)
        or instr.op is ops.RETURN
        or any(user.block not in inside for result in instr.results for user in result.uses)
        for instr in block.all_instrs()
    )
