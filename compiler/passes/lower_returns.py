"""Leaves each function with at most one return, at its end.

The body goes into a loop that runs once, and each return becomes a break out of it. A return inside other loops sets a
flag, and leaves them one by one. Then the outer loop is unwrapped.
"""

from ..ir import FALSE, TRUE, Block, Builder, Function, If, Loop, Variable, edit, ops
from ..ir.cfg import enclosing_loop
from ..ir.types import BOOL
from ..runner import Context, function_pass
from .unwrap import Unwrapper


@function_pass()
def lower_returns(function: Function, context: Context) -> None:
    """Replace early returns with ifs and breaks."""
    context.fired(remove_early_returns(function))


def remove_early_returns(function: Function) -> int:
    """Returns how many there were."""
    body = function.body
    returns = [block.jump for block in body.blocks() if block.jump and block.jump.op is ops.RETURN]
    early = [jump for jump in returns if jump.block is not body.last]
    if not early:
        return 0

    unwrapper = Unwrapper(function)
    results = [unwrapper.variable(type) for type in function.result_types]
    returned = unwrapper.variable(BOOL)
    for jump in returns:
        for variable, value in zip(results, jump.args, strict=True):
            Builder(jump.block).store(variable, value)
    if body.last.jump:
        edit.remove_jump(body.last)

    code = edit.cut(body.first, body.last)
    builder = Builder(body.first)
    builder.store(returned, FALSE)
    wrapper = builder.begin_loop()
    edit.add_jump(edit.paste(code, wrapper.header), ops.BREAK)
    guarded: dict[If | Loop, None] = {}
    for jump in early:
        guarded.update(dict.fromkeys(_lower(jump.block, wrapper, returned)))
    for node in guarded:
        builder.end(node)
        builder.begin_if(builder.load(BOOL, returned))
        builder.jump(ops.BREAK)

    if results:
        builder.end(wrapper)
        builder.jump(ops.RETURN, list(map(builder.load, function.result_types, results)))
    unwrapper.unwrap(wrapper)
    unwrapper.finish()
    return len(early)


def _lower(block: Block, wrapper: Loop, returned: Variable) -> list[If | Loop]:
    """Replaces one return, and lists the ifs and loops after which the flag must lead to a break."""
    Builder(block).store(returned, TRUE)
    edit.remove_jump(block)
    left: list[If | Loop] = []
    loop = enclosing_loop(block)
    while loop is not None and loop is not wrapper:
        left.append(loop)
        loop = enclosing_loop(loop.before)
    owner = block.region.owner
    if left and isinstance(owner, If):
        # `thread_jumps` moves this break up into the arm once the join has its phis. That is the edit which Mesa got
        # wrong on returns in loops, and which `faults.stale_phi_sources` gets wrong again.
        return [owner, *left]
    edit.add_jump(block, ops.BREAK)
    return left
