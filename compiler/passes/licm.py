"""Loop-invariant code motion."""

from ..ir import Block, Function
from ..ir.memory import is_invariant_load
from ..ir.ops import Effect
from ..runner import Context, function_pass
from .speculation import why_not_speculate


@function_pass()
def licm(function: Function, context: Context) -> None:
    """Move what every trip of a loop computes alike to before the loop."""
    for loop in function.body.loops():
        inside = set(loop.body.blocks())
        # Code under an if stays: it may rarely run, and its result would hold a register through the whole loop.
        for block in [node for node in loop.body if isinstance(node, Block)]:
            for instr in block.instrs():
                if any(arg.instr is not None and arg.instr.block in inside for arg in instr.args):
                    continue
                # A derivative changes as neighbours leave, and any other load as the loop stores.
                is_steady = instr.op.effect is Effect.NONE or is_invariant_load(instr)
                if is_steady and not why_not_speculate(instr):
                    block.detach(instr)
                    loop.before.insert(instr)
                    context.fired()
