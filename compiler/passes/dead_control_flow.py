"""Removes control flow that decides nothing: constant ifs, unreachable code, idle and one-trip loops."""

from ..ir import TRUE, Block, Function, If, Loop, Region, edit, ops
from ..ir.memory import has_side_effect
from ..runner import Context, function_pass
from .arms import is_dead_end, move_arm, resolve_phis
from .unwrap import Unwrapper, runs_once


@function_pass()
def remove_dead_control_flow(function: Function, context: Context) -> None:
    """Remove constant and empty ifs, unreachable code, and loops that do nothing or run only once."""
    _Cleaner(context).clean(function.body)
    unwrapper = Unwrapper(function)
    for loop in function.body.loops():
        if runs_once(loop):
            unwrapper.unwrap(loop)
            context.fired()
    unwrapper.finish()


class _Cleaner:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._blocks: list[Block] = []
        """Those met so far, in program order. When a loop ends, its own are the last."""
        self._order: dict[Block, int] = {}
        self._latest_effect = -1
        """A block known to have a side effect, which spares the loops round it the search."""

    def clean(self, region: Region) -> None:
        block = self._meet(region.first)
        while (node := block.next) is not None:
            if isinstance(node, If) and node.condition.is_literal:
                _keep_one_arm(node, node.then if node.condition is TRUE else node.orelse)
                self._context.fired()
                continue
            for inner in node.regions:
                self.clean(inner)
            if self._is_idle(node):
                edit.remove(node)
                self._context.fired()
                continue
            block = self._meet(node.after)
            if is_dead_end(block) and (block.next or block.first):
                edit.delete(edit.cut(block, region.last))
                self._context.fired()
        if isinstance(region.owner, Loop) and block.jump and block.jump.op is ops.CONTINUE:
            edit.remove_jump(block, edit.inputs_from(block).__getitem__)
            self._context.fired()

    def _meet(self, block: Block) -> Block:
        self._order[block] = len(self._blocks)
        self._blocks.append(block)
        return block

    def _is_idle(self, node: If | Loop) -> bool:
        if node.after.phis:
            return False
        if isinstance(node, If):
            return node.then.is_empty and node.orelse.is_empty
        # A loop with a way out is taken to end.
        return bool(node.after.preds) and not self._shows_outside(node)

    def _shows_outside(self, loop: Loop) -> bool:
        start = self._order[loop.header]
        if self._latest_effect >= start:
            return True
        for index in range(start, len(self._blocks)):
            for instr in self._blocks[index].all_instrs():
                if has_side_effect(instr) or instr.op is ops.RETURN:
                    self._latest_effect = index
                    return True
                if any(self._order.get(user.block, -1) < start for result in instr.results for user in result.uses):
                    return True
        return False


def _keep_one_arm(node: If, arm: Region) -> None:
    if arm.last.jump:
        move_arm(arm, node.before)  # the jump deletes the if, with all that follows it
    else:
        resolve_phis(node, arm)
        move_arm(arm, node.before)
        edit.remove(node)
