"""Loop-invariant code motion.

Code under an if stays in its arm: it may rarely run, and its result would hold a register through the whole loop.
Large loops are left alone too. They are short of registers already, and have the most to hoist.
"""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from ..ir import Block, Function, Instr, Loop, Region
from ..ir.memory import is_invariant_load
from ..ir.ops import Effect
from ..knobs import Knob
from ..runner import Context, function_pass
from .speculation import why_not_speculate

# The default is that of Mesa's `nir_opt_gcm`.
MAX_SIZE = Knob("licm.max_size", 100, "The most instructions in a loop that code is moved out of.")


@function_pass(MAX_SIZE)
def licm(function: Function, context: Context) -> None:
    """Move what every trip of a loop computes alike to before the loop."""
    order = {block: index for index, block in enumerate(function.body.blocks())}
    sizes = list(accumulate((len(block.instrs()) for block in order), initial=0))

    def is_small(loop: Loop) -> bool:
        return context.knobs.allows(MAX_SIZE, sizes[order[loop.after]] - sizes[order[loop.header]])

    context.fired(_hoist(function.body, [], order, is_small))


def _hoist(region: Region, loops: list[Loop], order: dict[Block, int], is_small: Callable[[Loop], bool]) -> int:
    """Returns how many instructions it moved. `loops` are those that they may leave, the outermost first."""
    count = 0
    for node in region:
        if not isinstance(node, Block):
            around = [*loops, node] if isinstance(node, Loop) and is_small(node) else []
            for inner in node.regions:
                count += _hoist(inner, around, order, is_small)
        elif loops:
            for instr in filter(_may_move, node.instrs()):
                ready = max((order[arg.instr.block] for arg in instr.args if arg.instr), default=0)
                outermost = bisect_right(loops, ready, key=lambda loop: order[loop.header])
                if outermost < len(loops):
                    node.detach(instr)
                    loops[outermost].before.insert(instr)
                    count += 1
    return count


def _may_move(instr: Instr) -> bool:
    """Returns whether it may be hoisted. A derivative may not, nor a load from memory that can be written."""
    return (instr.op.effect is Effect.NONE or is_invariant_load(instr)) and not why_not_speculate(instr)
