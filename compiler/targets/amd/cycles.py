"""Estimates cycles as ACO does: a wave finishes each instruction before the next, and pays for memory at the waits."""

from collections import defaultdict
from itertools import zip_longest
from typing import NamedTuple

from . import isa
from .abi import BUFFER_DESCRIPTOR_WORDS
from .chip import Chip
from .opcode import Block, Format, Instr, Program
from .waits import COUNTER_OF

_ISSUE_PERIOD = 4


class Estimate(NamedTuple):
    stalls: dict[Block, list[int]]
    """Before each instruction."""
    latency: float
    busiest: float
    """The cycles for which the most used unit is taken."""


def latency_of(instr: Instr, chip: Chip) -> int:
    """A descriptor, or data at a constant offset, is likely to be in the scalar cache."""
    if instr.op.format is Format.SMEM and len(instr.args) > 1 and instr.args[0].size == BUFFER_DESCRIPTOR_WORDS:
        return chip.uncached_scalar_load
    return chip.costs[instr.op.cls].completion


def estimate(program: Program, chip: Chip) -> Estimate:
    stalls: dict[Block, list[int]] = {}
    left_over: dict[Block, dict[str, list[int]]] = {}
    use: defaultdict[str, float] = defaultdict(float)
    latency = 0.0
    for block in program.blocks:
        in_flight = _joined([left_over[pred] for pred in block.wave_preds if pred in left_over])
        clock = 0
        stalls[block] = []
        for instr in block.instrs:
            stall = 0
            if instr.op is isa.S_WAITCNT or instr.op is isa.S_ENDPGM:
                stall = max(0, _finish(in_flight, instr) - clock)
                stall += -stall % _ISSUE_PERIOD
            stalls[block].append(stall)
            cost = chip.costs[instr.op.cls]
            clock += stall + cost.latency
            for unit, cycles in cost.units.items():
                use[unit] += cycles * block.weight
            if counter := COUNTER_OF.get(instr.op.format):
                in_flight[counter].append(clock + latency_of(instr, chip))
        # What a counter can hold bounds the work at every later block.
        left_over[block] = {counter: [end - clock for end in ends[-64:]] for counter, ends in in_flight.items()}
        latency += clock * block.weight
    return Estimate(stalls, latency, max(use.values(), default=0))


def _finish(in_flight: dict[str, list[int]], wait: Instr) -> int:
    """Retires the operations that a wait covers, and gives the time at which the last of them ends."""
    time = 0
    for counter, ends in in_flight.items():
        count = len(ends) - (0 if wait.op is isa.S_ENDPGM else wait.attrs.get(counter, len(ends)))
        if count > 0:
            time = max(time, *ends[:count])
            del ends[:count]
    return time


def _joined(states: list[dict[str, list[int]]]) -> dict[str, list[int]]:
    """Takes the worst of the paths into a block, lined up at their latest operations."""
    joined = {}
    for counter in dict.fromkeys(COUNTER_OF.values()):
        columns = zip_longest(*(state[counter][::-1] for state in states), fillvalue=0)
        joined[counter] = [max(ends) for ends in columns][::-1]
    return joined
