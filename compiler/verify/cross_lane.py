"""Evaluates derivatives and subgroup operations, and finds the lanes in which they are undefined.

`unsure` marks the lanes that another valid run could have sent elsewhere, and so made active or inactive here.
"""

import numpy as np

from ..ir import Instr, const, ops
from ..ir.arithmetic import Lanes
from ..ir.interface import REDUCTIONS
from .noise import any_bits, mix
from .tracked import Tracked, choose, either, some


def across_lanes(instr: Instr, args: list[Tracked], active: Lanes, unsure: Lanes, subgroup_size: int) -> Tracked:
    op, lanes = instr.op, np.arange(len(active))
    values = np.broadcast_to(args[0].lanes, active.shape)
    undefined = np.broadcast_to(False if args[0].undefined is None else args[0].undefined, active.shape)
    if op in (ops.DDX, ops.DDY):
        is_undefined = _in_group(undefined | unsure, 4) | (lanes >= len(lanes) & ~3)
        result = Tracked(_derivative(instr, values), some(is_undefined))
        return _garbage_where(_in_group(~active, 4), result, instr)
    first, starts = lanes - lanes % subgroup_size, lanes[::subgroup_size]
    if op is ops.BALLOT:
        bits = (values & active).astype(np.uint64) << (lanes - first).astype(np.uint64)
        ballots = np.bitwise_or.reduceat(bits, starts)[lanes // subgroup_size]
        return Tracked(ballots, some(_in_group(undefined & active | unsure, subgroup_size)))
    if op is ops.READ_FIRST:
        sources = np.minimum.reduceat(np.where(active, lanes, lanes[-1]), starts)[lanes // subgroup_size]
        return Tracked(values[sources], some(undefined[sources] | _in_group(unsure, subgroup_size)))
    if op is ops.REDUCE:
        cluster = min(instr.attrs["cluster"], subgroup_size)
        return Tracked(_reduce(instr, values, active, cluster), some(_in_group(undefined & active | unsure, cluster)))
    wanted = first + args[1].lanes
    sources = np.minimum(wanted, lanes[-1])
    result = Tracked(values[sources], either(some((undefined | unsure)[sources]), args[1].undefined))
    return _garbage_where((args[1].lanes >= subgroup_size) | (wanted != sources) | ~active[sources], result, instr)


def _derivative(instr: Instr, values: Lanes) -> Lanes:
    """Computes a derivative. A coarse one takes the top row, or the left column, for all four lanes of a quad."""
    lanes, step = np.arange(len(values)), 1 if instr.op is ops.DDX else 2
    first = lanes & ~step if instr.attrs["fine"] else lanes & ~3
    return ops.evaluate(ops.FSUB, instr.result.type, [values.take(first + step, mode="clip"), values[first]])


def _reduce(instr: Instr, values: Lanes, active: Lanes, cluster: int) -> Lanes:
    type, scan, row = instr.result.type, instr.attrs["scan"], instr.attrs["row"]
    op, identity_at = REDUCTIONS[instr.attrs["combine"]]
    identity, places = const(type, identity_at(type.bits)).lanes, np.arange(cluster)
    padded = np.concatenate([np.where(active, values, identity), identity.repeat(-len(active) % cluster)])
    totals = padded.reshape(-1, cluster)
    if scan == "exclusive":
        totals = np.where(places > 0, totals[:, places - 1], identity)
    for reach in (1 << power for power in range(cluster.bit_length() - 1)):
        if reach < row:
            sources, takes_in = places - reach, places % row >= reach
        else:
            sources, takes_in = (places & -reach) - 1, places & reach != 0
        totals = np.where(takes_in, ops.evaluate(op, type, [totals[:, sources], totals]), totals)
    return (totals.ravel() if scan else totals[:, -1].repeat(cluster))[: len(active)]


def _in_group(mask: Lanes, size: int) -> Lanes:
    """Returns, for each lane, whether the mask holds anywhere in its quad or subgroup."""
    return np.logical_or.reduceat(mask, np.arange(0, len(mask), size)).repeat(size)[: len(mask)]


def _garbage_where(mask: Lanes, result: Tracked, instr: Instr) -> Tracked:
    """Replaces the masked lanes with garbage.

    Here an inactive lane often holds the right value, which would hide a wrongly moved instruction.
    """
    if not np.count_nonzero(mask):
        return result
    garbage = any_bits(mix(1, np.arange(len(mask))), instr.result.type)
    return choose(mask, Tracked(garbage.astype(result.lanes.dtype), mask), result)
