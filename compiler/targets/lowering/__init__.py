"""IR-to-IR passes that leave only what a target's instruction selection has to handle.

They take one function without returns. What remains:

- ALU opcodes on bool, i32, f32 and f64 that the target does not lack. Never `fdiv`, `copy`, `spacecast` or a
  division by a constant.
- Phis, selects and reads of other lanes on bool and 32-bit types. A value leaves a loop only through a phi.
- Reductions of 32-bit types, and of 64-bit ones if the target has them.
- i8, i16 and f16 only in conversions to and from 32 bits, in `bitcast`, and where they enter or leave the program.
- i64 and 64-bit pointers only in `pack`, `low`, `high`, `bitcast` and `ballot`, where they enter or leave the program,
  and in the opcodes that the target keeps.
- Addresses that `address_of` can take apart, and no generic accesses. Loads and stores move one item of up to 32 bits,
  or several words.
"""

from ...passes.dead_code import remove_dead_code
from ...runner import Steps
from .addresses import Address, address_of, alignment_of_pointer, is_address_part, resolve_addresses
from .bounds import UpperBounds
from .clean_up import CLEAN_UP, required
from .division import expand_division
from .features import Features
from .floats import expand_exact
from .fusion import fuse_multiply_add
from .generic_pointers import lower_generic_pointers
from .inexact import expand_inexact, widen_halves
from .loops import close_loops
from .merge_accesses import merge_accesses
from .reductions import expand_reductions, identity_of
from .sink import sink
from .small_values import widen_small_values
from .uniform_atomics import merge_uniform_atomics
from .variables import Layout, lay_out, lower_variables
from .wide_values import split_wide_values

__all__ = [
    "Address",
    "Features",
    "Layout",
    "UpperBounds",
    "address_of",
    "alignment_of_pointer",
    "identity_of",
    "is_address_part",
    "lay_out",
    "lowering_steps",
]


def lowering_steps(features: Features) -> Steps:
    return [
        merge_uniform_atomics,
        # The inexact passes stay together, because verification starts afresh after each.
        expand_reductions(features),
        widen_halves(features),
        expand_inexact(features),
        fuse_multiply_add(features),
        # Each of these may leave work for those below it, but none for those above.
        lower_generic_pointers,
        lower_variables,
        resolve_addresses,
        widen_small_values,
        expand_division(features),
        expand_exact(features),
        split_wide_values(features),
        CLEAN_UP,
        merge_accesses(features),
        sink(features),
        close_loops,
        required(remove_dead_code),
    ]
