"""Loop-invariant code motion.

Code under an if stays in its arm: it may rarely run, and its result would hold a register through the whole loop.
"""

from bisect import bisect_right

from ..ir import Block, Function, Instr, Loop, Region
from ..ir.memory import is_invariant_load
from ..ir.ops import Effect
from ..runner import Context, function_pass
from .speculation import why_not_speculate


@function_pass()
def licm(function: Function, context: Context) -> None:
    """Move what every trip of a loop computes alike to before the loop."""
    order = {block: index for index, block in enumerate(function.body.blocks())}
    _hoist(function.body, [], order, context)


def _hoist(region: Region, loops: list[Loop], order: dict[Block, int], context: Context) -> None:
    """`loops` are those round the region with no if in between, the outermost first."""
    for node in region:
        if not isinstance(node, Block):
            for inner in node.regions:
                _hoist(inner, [*loops, node] if isinstance(node, Loop) else [], order, context)
        elif loops:
            for instr in filter(_may_move, node.instrs()):
                ready = max((order[arg.instr.block] for arg in instr.args if arg.instr), default=0)
                outermost = bisect_right(loops, ready, key=lambda loop: order[loop.header])
                if outermost < len(loops):
                    node.detach(instr)
                    loops[outermost].before.insert(instr)
                    context.fired()


def _may_move(instr: Instr) -> bool:
    """A derivative changes as neighbours leave, and a load from memory that can be written as the loop stores."""
    return (instr.op.effect is Effect.NONE or is_invariant_load(instr)) and not why_not_speculate(instr)
