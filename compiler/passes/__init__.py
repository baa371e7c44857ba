"""The target-independent passes. `pipeline.toml`, beside this package, gives their usual order."""

from ..runner import Pass
from . import (
    algebraic,
    bitcast_phis,
    copies,
    cse,
    dead_code,
    dead_control_flow,
    fast_math,
    fold_addresses,
    fold_constants,
    fold_phis,
    forward_memory,
    inline,
    licm,
    lower_indirect,
    lower_returns,
    merge_ifs,
    merge_stores,
    promote,
    simplify_ifs,
    speculate,
    split_aggregates,
    thread_jumps,
    unroll,
)

PASSES: dict[str, Pass] = {
    step.name: step
    for step in (
        algebraic.algebraic,
        bitcast_phis.bitcast_phis,
        copies.propagate_copies,
        copies.remove_trivial_phis,
        cse.cse,
        dead_code.remove_dead_code,
        dead_control_flow.remove_dead_control_flow,
        fast_math.fast_math,
        fold_addresses.fold_addresses,
        fold_constants.fold_constants,
        fold_phis.fold_phis,
        forward_memory.forward_memory,
        inline.inline,
        licm.licm,
        lower_indirect.lower_indirect,
        lower_returns.lower_returns,
        merge_ifs.merge_ifs,
        merge_stores.merge_stores,
        promote.promote,
        simplify_ifs.simplify_ifs,
        speculate.speculate,
        split_aggregates.split_aggregates,
        thread_jumps.thread_jumps,
        unroll.unroll,
    )
}
