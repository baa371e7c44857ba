"""Lists the passes whose work a checkpoint keeps. It is taken when the pipeline first reaches any other pass.

Pass files that this module does not load cannot affect the IR there. Leaving a pass out is never wrong: it only brings
the checkpoint forward, to just before that pass.
"""

from .passes.algebraic import algebraic
from .passes.copies import propagate_copies, remove_trivial_phis
from .passes.cse import cse
from .passes.dead_code import remove_dead_code
from .passes.dead_control_flow import remove_dead_control_flow
from .passes.fast_math import fast_math
from .passes.find_tables import find_tables
from .passes.fold_addresses import fold_addresses
from .passes.fold_constants import fold_constants
from .passes.forward_memory import forward_memory
from .passes.inline import inline
from .passes.lower_indirect import lower_indirect
from .passes.lower_returns import lower_returns
from .passes.promote import promote
from .passes.simplify_ifs import simplify_ifs
from .passes.split_aggregates import split_aggregates
from .passes.thread_jumps import thread_jumps
from .passes.unroll import unroll

EARLY_PASSES = frozenset(
    step.name
    for step in (
        *(lower_returns, fold_addresses, split_aggregates, promote, inline, propagate_copies, remove_trivial_phis),
        *(fold_constants, algebraic, cse, forward_memory, remove_dead_code, remove_dead_control_flow, thread_jumps),
        *(simplify_ifs, fast_math, unroll, find_tables, lower_indirect),
    )
)
