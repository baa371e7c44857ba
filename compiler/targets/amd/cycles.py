"""Estimates the cycles of one wave as ACO does, block by block. What is in flight carries into the following blocks.

On GCN a wave finishes each instruction before the next. On RDNA it issues one in each cycle, and stalls for operands
and for busy units. On both it pays for memory at the waits.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from itertools import zip_longest
from typing import NamedTuple

from . import isa
from .abi import BUFFER_DESCRIPTOR_WORDS
from .chip import Chip
from .opcode import SCC, Block, Format, GfxLevel, Instr, InstrClass, Program
from .waits import WAITS, counter_of, units_of

_GCN_ISSUE_PERIOD = 4
_RDNA_SIMD_LANES = 32
_MAX_IN_FLIGHT = 64
"""On one counter. This bounds the work at every later block."""
_SCALAR_CLASSES = frozenset((InstrClass.SALU, InstrClass.SMEM, InstrClass.BRANCH, InstrClass.OTHER))


class Estimate(NamedTuple):
    stalls: dict[Block, list[int]]
    """Before each instruction."""
    issue: dict[Block, int]
    latency: float
    busiest: float
    """The cycles for which the most used unit is taken."""


def completion_of(instr: Instr, chip: Chip) -> int:
    """Returns the cycles until an access ends. Descriptors and constant offsets are likely to hit the scalar cache."""
    if instr.op.format is Format.SMEM and len(instr.args) > 1 and instr.args[0].size == BUFFER_DESCRIPTOR_WORDS:
        return chip.uncached_scalar_load
    return chip.costs[instr.op.cls].completion


def estimate(program: Program, chip: Chip, workgroup_lanes: int) -> Estimate:
    stalls: dict[Block, list[int]] = {}
    clocks: dict[Block, _Clock] = {}
    use: defaultdict[str, float] = defaultdict(float)
    is_gcn = chip.level is GfxLevel.GFX9
    passes = 1 if is_gcn else -(-min(chip.wave_size, workgroup_lanes) // _RDNA_SIMD_LANES)
    repeats = {cls: 1 if cls in _SCALAR_CLASSES else passes for cls in InstrClass}
    for block in program.blocks:
        preds = [clocks[pred] for pred in block.wave_preds if pred in clocks]
        clock = clocks[block] = _GcnClock(chip, preds) if is_gcn else _RdnaClock(chip, preds)
        stalls[block] = [clock.issue(instr, repeats[instr.op.cls]) for instr in block.instrs]
        for cls, count in Counter([instr.op.cls for instr in block.instrs]).items():
            for unit, cycles in chip.costs[cls].units.items():
                use[unit] += cycles * count * repeats[cls] * block.weight
    issue = {block: clock.now - sum(stalls[block]) for block, clock in clocks.items()}
    latency = sum(clock.now * block.weight for block, clock in clocks.items())
    return Estimate(stalls, issue, latency, max(use.values(), default=0))


class _Clock:
    """Keeps the time within one block, which starts with the worst of what its predecessors left unfinished."""

    def __init__(self, chip: Chip, preds: list["_Clock"]) -> None:
        self.now = 0
        self._chip = chip
        self._in_flight: dict[str, list[int]] = {}
        """For each counter, the times at which its operations end."""
        for counter in chip.max_waits:
            latest_first = (
                [end - pred.now for end in pred._in_flight[counter][::-1][:_MAX_IN_FLIGHT]] for pred in preds
            )
            self._in_flight[counter] = [max(ends) for ends in zip_longest(*latest_first, fillvalue=0)][::-1]
        self._ready: dict[Hashable, int] = {}
        """The time from which each register can be read, and each unit is free."""
        for pred in preds:
            for place, time in pred._ready.items():
                if time - pred.now > self._ready.get(place, 0):
                    self._ready[place] = time - pred.now

    def issue(self, instr: Instr, repeats: int) -> int:
        """Advances past an instruction that is issued `repeats` times, and returns the cycles that it stalls."""
        raise NotImplementedError

    def _wait(self, instr: Instr) -> int:
        """Retires the operations that a wait or the end of the program covers, and returns when the last one ends."""
        if instr.op is isa.S_ENDPGM:
            return max(self._retire(counter, 0) for counter in self._in_flight)
        return max(self._retire(counter, left) for counter, left in instr.attrs.items())

    def _retire(self, counter: str, left: int) -> int:
        ends = self._in_flight[counter]
        count = max(len(ends) - left, 0)
        time = max(ends[:count], default=0)
        del ends[:count]
        return time


class _GcnClock(_Clock):
    def issue(self, instr: Instr, repeats: int) -> int:
        stall = 0
        if instr.op in WAITS or instr.op is isa.S_ENDPGM:
            stall = max(0, self._wait(instr) - self.now)
            stall += -stall % _GCN_ISSUE_PERIOD
        cost = self._chip.costs[instr.op.cls]
        self.now += stall + cost.latency
        if cost.completion and (counter := counter_of(instr, self._chip)):
            self._in_flight[counter].append(self.now + completion_of(instr, self._chip))
        return stall


class _RdnaClock(_Clock):
    def issue(self, instr: Instr, repeats: int) -> int:
        op, chip, ready, before = instr.op, self._chip, self._ready, self.now
        cost, counter = chip.costs[op.cls], counter_of(instr, chip)
        operands: list[Hashable] = [*units_of(instr.args), *(op.reads if op.format is Format.SALU else ())]
        times = [self.now, *(ready.get(place, 0) for place in (ready if op is isa.S_ENDPGM else operands))]
        if op in WAITS or op is isa.S_ENDPGM:
            times.append(self._wait(instr))
        elif counter:  # a full counter holds up the next operation
            times.append(self._retire(counter, chip.max_waits[counter]))
        self.now = max(times)
        for _ in range(repeats):
            start = max([self.now, *(ready.get(unit, 0) for unit in cost.units)])
            for unit, cycles in cost.units.items():
                ready[unit] = start + cycles
            self.now = start + 1
        latency = cost.latency
        if counter:
            latency = completion_of(instr, chip)
            self._in_flight[counter].append(self.now + latency)
        for place in (*units_of(instr.defs), *(SCC if op.writes == SCC else ())):
            ready[place] = max(ready.get(place, 0), start + latency)
        return self.now - before - repeats
