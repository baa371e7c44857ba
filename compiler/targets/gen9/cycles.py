"""The two cycle estimates. Both walk the final code in order, count both arms of an if, and weigh a loop ten times.

The estimate of 2018 starts every block afresh: a result that is still on its way when a block ends is never waited for.
The current one carries the state of every register and unit through the whole program.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ..machine import Operand, Reg, RegisterFile, words_of
from . import isa, timing
from .encoding import Native
from .isa import GRF_WORDS, Port

Step = tuple[int, int]
"""The cycles that an instruction takes to issue, and those for which it stalls."""


class Estimate(NamedTuple):
    steps: list[list[Step]]
    """For each block."""
    busiest: int = 0
    """The weighted time for which the most used unit is busy."""


WeightedBlocks = Sequence[tuple[int, Sequence[Native]]]

_FILES = (isa.LANES, isa.SCALARS, isa.FLAGS, isa.LANE_SLOTS, isa.SCALAR_SLOTS)
_QUARTERS = 4


def _places(operands: Sequence[Operand], native: Native) -> list[int]:
    """Returns a number for each GRF, scalar word or part of a flag."""
    first, lanes = (native.first, native.lanes) if native.instr.lanes is None else (0, _QUARTERS * GRF_WORDS)
    places: list[int] = []
    for reg in operands:
        if type(reg) is Reg:
            places += _places_of(reg.file, reg.number, reg.size, first, lanes)
    return places


@cache
def _places_of(file: RegisterFile, number: int, size: int, first: int, lanes: int) -> tuple[int, ...]:
    is_scalar = file is isa.SCALARS or file is isa.SCALAR_SLOTS
    quarters = range(1) if is_scalar else range(first // GRF_WORDS, (first + lanes) // GRF_WORDS)
    starts = [(unit * len(_FILES) + _FILES.index(file)) * _QUARTERS for unit in range(number, number + size)]
    return tuple(start + quarter for start in starts for quarter in quarters)


def per_block(blocks: WeightedBlocks) -> Estimate:
    steps: list[list[Step]] = []
    for _, natives in blocks:
        ready: dict[int, int] = {}
        clock = 0
        steps.append([])
        for native in natives:
            instr = native.instr
            written = _places(instr.defs, native)
            start = max([clock, *(ready.get(place, 0) for place in _places(instr.args, native) + written)])
            issue = timing.ISSUE_CYCLES * (2 if native.lanes > GRF_WORDS else 1)
            steps[-1].append((issue, start - clock))
            clock = start + issue
            ready.update(dict.fromkeys(written, clock + timing.latency_in_2018(instr)))
    return Estimate(steps)


def whole_program(blocks: WeightedBlocks) -> Estimate:
    steps: list[list[Step]] = []
    ready: dict[int | str, int] = defaultdict(int)
    """When each register, and each unit, can be used."""
    busy: dict[str, int] = defaultdict(int)
    clock = 0
    for weight, natives in blocks:
        steps.append([])
        for native in natives:
            instr = native.instr
            grfs = max(1, native.lanes // GRF_WORDS) * words_of(instr.kind.type)
            cost = timing.cost_of(instr)
            issue, taken, latency = timing.cycles_at(cost, grfs)
            if instr.message and instr.message.port is Port.SAMPLER:
                parameters = sum(arg.size for arg in instr.args if type(arg) is Reg and arg.file is isa.LANES)
                latency += timing.SAMPLER_CYCLES_PER_PARAMETER * parameters * grfs

            written = _places(instr.defs, native)
            end = clock
            for place in _places(instr.args, native) + written:
                if ready[place] > end:
                    end = ready[place]
            end += issue
            if cost.unit:
                end = max(end, ready[cost.unit])
                ready[cost.unit] = end + taken
                busy[cost.unit] += taken * weight
            steps[-1].append((issue, end - clock - issue))
            clock = end

            for place in written:
                ready[place] = clock + latency
            if instr.condition:
                for place in _places(instr.defs[-1:], native):
                    ready[place] += timing.FLAG_DELAY
    return Estimate(steps, max(busy.values(), default=0))
