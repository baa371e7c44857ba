"""List scheduling within each block, which hides latency for as long as registers allow.

Of the instructions whose operands have arrived, the one at the head of the longest chain of latencies goes next. Going
ahead of its turn lengthens its results' lives over everything that it passes. If that would take a file over its limit
at any of those places, it waits until they are behind. So a block never needs more than the limit, or than it did
before. On allocated code, with no limits, the same scheduler works on the physical registers.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import chain
from typing import Any, NamedTuple

from ...timers import timed
from .liveness import Liveness
from .program import Instr, Program, Reg, RegisterFile

_MAX_DISTANCE = 128
"""The most instructions that one may pass. This also keeps the time linear."""


class Timing(NamedTuple):
    issue: Callable[[Instr[Any]], int]
    """Cycles until the next instruction can start."""
    latency: Callable[[Instr[Any]], int]
    """Further cycles until its results can be read."""


@timed("scheduling")
def schedule(
    program: Program[Any], timing: Timing, limits: Mapping[RegisterFile, int], liveness: Liveness | None = None
) -> None:
    """Gives each block a new list. `liveness`, if the caller has it already, must cover the files with limits."""
    liveness = liveness or Liveness(program, limits)
    pressures = {file: liveness.pressure(file) for file in limits}
    for block in program.blocks:
        instrs = block.instrs
        latencies = list(map(timing.latency, instrs))
        if not any(latencies):
            continue
        start, end = liveness.spans[block]
        room = {}
        for file, limit in limits.items():
            pairs = zip(pressures[file][start + 2 : end : 2], pressures[file][start + 3 : end : 2], strict=True)
            room[file] = [limit - (reading if reading > writing else writing) for reading, writing in pairs]
        budget = _Budget(instrs, room, liveness.live_out[block])
        order: list[int] = []
        for stretch in stretches(instrs):
            if len(stretch) > 1 and any(latencies[stretch.start : stretch.stop]):
                order += _Stretch(instrs, stretch, latencies, timing).order(budget)
            else:
                order += stretch
                for index in stretch:
                    budget.advance(index, index)
        block.instrs = [instrs[index] for index in order]


def stretches(instrs: Sequence[Instr[Any]]) -> Iterator[range]:
    """Yields the places within which a block's instructions may move: each barrier alone, and the runs between them."""
    start = 0
    for index, instr in enumerate(instrs):
        if instr.is_barrier:
            yield from filter(None, (range(start, index), range(index, index + 1)))
            start = index + 1
    if start < len(instrs):
        yield range(start, len(instrs))


class _Budget:
    """The units that are still free at each instruction, in its first place."""

    def __init__(self, instrs: Sequence[Instr[Any]], room: dict[RegisterFile, list[int]], live_out: set[Reg]) -> None:
        self._instrs = instrs
        self._room = room
        self._live_out = live_out
        self._no_growth = dict.fromkeys(room, 0)
        self._reads: list[list[Reg]] = []
        for instr in instrs:
            self._reads.append(regs := [])
            for arg in instr.args:
                if type(arg) is Reg and arg.file in room and arg not in regs:
                    regs.append(arg)
        self._readers = dict(Counter(chain.from_iterable(self._reads)))

    def advance(self, index: int, oldest: int, may_grow: bool = True) -> int | None:
        """Accounts for an instruction going before the oldest one, or else gives the last place that it cannot pass."""
        readers = self._readers
        if index > oldest and self._room:
            growth = self._no_growth.copy()
            for reg in self._instrs[index].defs:
                if reg.file in growth:
                    growth[reg.file] += reg.size
            for reg in self._reads[index]:
                if readers[reg] == 1 and reg not in self._live_out:
                    growth[reg.file] -= reg.size
            for file, units in growth.items():
                if units > 0 and not may_grow:
                    return oldest
                if units > 0 and min(room := self._room[file][oldest:index]) < units:
                    return index - 1 - next(back for back, free in enumerate(reversed(room)) if free < units)
            for file, units in growth.items():
                if units:
                    room = self._room[file]
                    room[oldest:index] = [free - units for free in room[oldest:index]]
        for reg in self._reads[index]:
            readers[reg] -= 1
        return None


class _Stretch:
    """Schedules the instructions between two barriers. They are known by their first places in the block."""

    def __init__(self, instrs: Sequence[Instr[Any]], places: range, latencies: list[int], timing: Timing) -> None:
        self._instrs = instrs
        self._places = places
        self._timing = timing
        self._followers = dependences(instrs, places, latencies)
        self._blockers = dict.fromkeys(places, 0)
        self._heights: dict[int, int] = {}
        for index in reversed(places):
            height = latencies[index]
            for follower, delay in self._followers[index]:
                self._blockers[follower] += 1
                if (chain_length := delay + self._heights[follower]) > height:
                    height = chain_length
            self._heights[index] = height
        self._earliest = dict.fromkeys(places, 0)
        self._done: dict[int, None] = {}
        self._clock = 0
        self._oldest = self._horizon = places.start
        self._urgent = 0
        """How many of the instructions before the horizon still have a latency to hide."""
        # Heaps of the instructions whose dependences are met. Those that are done are dropped as they come up.
        self._waiting: list[tuple[int, int]] = []  # by the time at which the operands arrive
        self._ready: list[tuple[int, int]] = []  # by height
        self._crowded: list[tuple[int, int]] = []  # by the place that they cannot pass
        self._idle: list[tuple[int, int]] = []  # the same, for those that give way to the urgent ones

    def order(self, budget: _Budget) -> list[int]:
        while self._oldest < self._places.stop:
            self._admit()
            self._issue(self._choose(budget))
        return list(self._done)

    def _admit(self) -> None:
        while self._horizon < self._places.stop and self._horizon <= self._oldest + _MAX_DISTANCE:
            self._urgent += self._heights[self._horizon] > 0
            if not self._blockers[self._horizon]:
                self._wait(self._horizon)
            self._horizon += 1
        while self._crowded and self._crowded[0][0] < self._oldest:
            self._wait(heappop(self._crowded)[1])
        while self._idle and (not self._urgent or self._idle[0][0] < self._oldest):
            self._wait(heappop(self._idle)[1])
        while self._waiting and self._waiting[0][0] <= self._clock:
            index = heappop(self._waiting)[1]
            heappush(self._ready, (-self._heights[index], index))

    def _wait(self, index: int) -> None:
        heappush(self._waiting, (self._earliest[index], index))

    def _choose(self, budget: _Budget) -> int:
        while self._ready or self._waiting:
            index = heappop(self._ready or self._waiting)[1]
            if index in self._done:
                continue
            # What only fills time must not take the room of what would save some.
            may_grow = self._heights[index] > 0 or not self._urgent
            obstacle = budget.advance(index, self._oldest, may_grow)
            if obstacle is None:
                return index
            heappush(self._crowded if may_grow else self._idle, (obstacle if may_grow else index - 1, index))
        budget.advance(self._oldest, self._oldest)
        return self._oldest

    def _issue(self, index: int) -> None:
        earliest, blockers = self._earliest, self._blockers
        self._done[index] = None
        self._urgent -= self._heights[index] > 0
        start = self._clock if self._clock > earliest[index] else earliest[index]
        clock = self._clock = start + self._timing.issue(self._instrs[index])
        for follower, delay in self._followers[index]:
            if clock + delay > earliest[follower]:
                earliest[follower] = clock + delay
            blockers[follower] -= 1
            if not blockers[follower] and follower < self._horizon:
                self._wait(follower)
        while self._oldest in self._done:
            self._oldest += 1


def dependences(instrs: Sequence[Instr[Any]], stretch: range, latencies: list[int]) -> dict[int, list[tuple[int, int]]]:
    """Returns, for each instruction, those that must follow it, and by how many cycles."""
    followers: dict[int, list[tuple[int, int]]] = {index: [] for index in stretch}
    writer: dict[Hashable, int] = {}
    readers: dict[Hashable, list[int]] = defaultdict(list)
    for index in stretch:
        instr = instrs[index]
        for place in _places(instr.args, instr.op.reads):
            if place in writer:
                followers[writer[place]].append((index, 0 if type(place) is str else latencies[writer[place]]))
            readers[place].append(index)
        for place in _places(instr.defs, instr.op.writes):
            if place in writer and writer[place] != index:
                followers[writer[place]].append((index, 0 if type(place) is str else latencies[writer[place]]))
            for reader in readers.pop(place, ()):
                if reader != index:
                    followers[reader].append((index, 0))
            writer[place] = index
    return followers


def _places(operands: Sequence[object], state: tuple[str, ...]) -> list[Hashable]:
    places: list[Hashable] = [*state]
    for operand in operands:
        if type(operand) is Reg:
            if operand.number is None:
                places.append(operand)
            else:
                places += [(operand.file, unit) for unit in operand.units]
    return places
