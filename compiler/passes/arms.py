"""Questions and moves that the passes over ifs share."""

from collections.abc import Iterable, Mapping

from ..ir import Block, If, Instr, Region, Value, edit


def is_dead_end(block: Block) -> bool:
    """Returns whether control never comes out of the if or loop before this block."""
    node = block.prev
    if isinstance(node, If):
        # A straight arm settles it without a descent through the other.
        return not any(map(is_straight, node.arms)) and not any(map(falls_through, node.arms))
    return node is not None and not block.preds


def falls_through(region: Region) -> bool:
    return region.last.jump is None and not is_dead_end(region.last)


def is_straight(arm: Region) -> bool:
    """Returns whether the arm is one block, with no jump."""
    return arm.first is arm.last and arm.last.jump is None


def inputs_to_join(node: If, arm: Region) -> dict[Value, Value]:
    """Returns what each phi after the if is, for the lanes that took this arm."""
    return {phi.result: phi.input_from(arm.last) for phi in node.after.phis}


def resolve_phis(node: If, arm: Region) -> None:
    """Replaces the phis after the if with their inputs from the only arm that will reach them."""
    for phi in list(node.after.phis):
        phi.replace_with(phi.input_from(arm.last))


def substitute(instrs: Iterable[Instr], values: Mapping[Value, Value]) -> None:
    for instr in instrs:
        for index, arg in enumerate(instr.args):
            if arg in values:
                instr.set_arg(index, values[arg])


def move_arm(arm: Region, block: Block) -> None:
    """Moves an arm's code to the end of a block in the same loop. If the arm ends in a jump, so will the block."""
    end = edit.paste(edit.cut(arm.first, arm.last), block)
    if jump := arm.last.jump:
        edit.add_jump(end, jump.op, list(jump.args), edit.inputs_from(arm.last).__getitem__)
