"""Defines a value with the lanes in which it is undefined, and propagates those through ALU operations.

An undefined lane still holds something: garbage, as on a GPU. So one run serves both as the behaviour to compare and
as the statement of which behaviours are allowed.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..ir import Instr, Type, ops
from ..ir.arithmetic import LaneFunction, Lanes, any_lane, raw_bits
from ..ir.types import BOOL
from .addresses import add_offset, offset_within
from .inputs import BOUND_SPACES

DEFINED, UNDEFINED = 0, 255
"""The state of a byte of memory. A state in between is the size of the NaN, with any payload, that it is part of."""


@dataclass(slots=True, eq=False)
class Tracked:
    """A value and its undefined lanes, which never change. Each array has an element for every lane, or one for all."""

    lanes: Lanes
    undefined: Lanes | None = None


def some(mask: Lanes | None) -> Lanes | None:
    """Returns the mask, or None if it is empty, which keeps the usual case fast."""
    return mask if mask is not None and any_lane(mask) else None


def rows_with(matrix: Lanes) -> Lanes:
    return np.asarray(matrix.any(axis=1))


def either(*masks: Lanes | None) -> Lanes | None:
    found = None
    for mask in masks:
        if mask is not None:
            found = mask if found is None else found | mask
    return found


def choose(mask: Lanes, chosen: Tracked, other: Tracked) -> Tracked:
    lanes = np.where(mask, chosen.lanes, other.lanes)
    if chosen.undefined is None and other.undefined is None:
        return Tracked(lanes)
    first, second = (False if side.undefined is None else side.undefined for side in (chosen, other))
    return Tracked(lanes, some(np.where(mask, first, second)))


def computed_nans(lanes: Lanes) -> Lanes | None:
    """Returns the lanes that hold the NaN which arithmetic produces.

    A pass may change its bits, as when `x * 1` becomes `x`. Any other NaN was only moved.
    """
    if lanes.dtype.kind != "f" or not any_lane(np.isnan(lanes)):
        return None
    return some(raw_bits(np.abs(lanes)) == raw_bits(np.full(1, np.nan, lanes.dtype)))


def byte_states(value: Tracked) -> Lanes | None:
    """Returns the state of the bytes that each lane stores, or None if all are defined."""
    nans = computed_nans(value.lanes)
    if nans is None and value.undefined is None:
        return None
    states = np.zeros(1, np.uint8) if nans is None else nans * np.uint8(value.lanes.itemsize)
    return states if value.undefined is None else np.where(value.undefined, np.uint8(UNDEFINED), states)


def undefined_reads(states: Lanes, type: Type) -> Lanes | None:
    """Returns which rows of byte states give an undefined value.

    A NaN can be read back only as the float that it was.
    """
    if not np.count_nonzero(states):
        return None
    undefined = rows_with(states)
    return some(undefined & rows_with(states != type.size) if type.kind == "float" else undefined)


@cache
def lane_function(op: ops.Op, type: Type) -> LaneFunction | None:
    """Returns what `compute` does with defined arguments, or None if the result may be undefined all the same."""
    if op is ops.BITCAST or op in ops.DIVISIONS:
        return None
    return add_offset if op is ops.PTRADD and type in BOUND_SPACES else ops.evaluator(op, type)


def compute(instr: Instr, args: list[Tracked]) -> Tracked:
    """Evaluates any ALU opcode."""
    op, type = instr.op, instr.results[0].type
    if op is ops.SELECT:
        chosen = choose(args[0].lanes, args[1], args[2])
        return Tracked(chosen.lanes, either(chosen.undefined, args[0].undefined))
    operands, undefined = [arg.lanes for arg in args], either(*[arg.undefined for arg in args])
    if op is ops.PTRADD and type in BOUND_SPACES:
        return Tracked(add_offset(*operands), undefined)
    if op is ops.BITCAST:
        return _bitcast(args[0], instr.args[0].type, type)
    if op in ops.DIVISIONS:
        undefined = either(undefined, some(operands[1] == 0))
    elif undefined is not None and type is BOOL and op in (ops.AND, ops.OR):
        # These are selects in disguise: one defined argument can settle them.
        for arg in args:
            settles = arg.lanes == (op is ops.OR)
            undefined = undefined & ~(settles if arg.undefined is None else settles & ~arg.undefined)
        undefined = some(undefined)
    return Tracked(ops.evaluate(op, type, operands), undefined)


def _bitcast(value: Tracked, source: Type, type: Type) -> Tracked:
    """Evaluates a bitcast.

    A pointer into a bound space is held as a whole address, of which the IR's 32 bits are only the offset.
    """
    if source is type:
        return value
    bits = offset_within(value.lanes) if source in BOUND_SPACES else value.lanes
    if type in BOUND_SPACES:
        return Tracked(raw_bits(bits).astype(np.uint64), np.ones(1, bool))
    return Tracked(bits.view(type.dtype), either(value.undefined, computed_nans(bits)))
