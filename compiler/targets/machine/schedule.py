"""List scheduling within each block, which hides latency for as long as registers allow.

Of the instructions whose operands have arrived, the one at the head of the longest chain of latencies goes next. Going
ahead of its turn lengthens its results' lives over everything that it passes. If that would take a file over its limit
at any of those places, the oldest instruction goes instead. So a block never needs more than the limit, or than it did
before. On allocated code, with no limits, the same scheduler works on the physical registers.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

from .liveness import Liveness
from .program import Instr, Program, Reg, RegisterFile


class Timing(NamedTuple):
    issue: Callable[[Instr[Any]], int]
    """Cycles until the next instruction can start."""
    latency: Callable[[Instr[Any]], int]
    """Further cycles until its results can be read."""
    window: int = 128
    """The most instructions that one may pass. This also keeps the time linear."""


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
        room = {file: [limit - live for live in pressures[file][start + 2 : end : 2]] for file, limit in limits.items()}
        budget = _Budget(instrs, room, liveness.live_out[block])
        order: list[int] = []
        for stop in [*(index for index, instr in enumerate(instrs) if instr.is_barrier), len(instrs)]:
            stretch = range(len(order), stop)
            order += _order(instrs, stretch, latencies, timing, budget)
            if stop < len(instrs):
                budget.take(stop, stop)
                order.append(stop)
        block.instrs = [instrs[index] for index in order]


class _Budget:
    """The units that are still free as each instruction, in its first place, reads its arguments."""

    def __init__(self, instrs: Sequence[Instr[Any]], room: dict[RegisterFile, list[int]], live_out: set[Reg]) -> None:
        self._instrs = instrs
        self._room = room
        self._live_out = live_out
        self._reads = [{arg for arg in instr.args if type(arg) is Reg and arg.file in room} for instr in instrs]
        self._readers = Counter(reg for regs in self._reads for reg in regs)

    def take(self, index: int, oldest: int) -> bool:
        """Accounts for an instruction going before the oldest one, unless there is no room for that."""
        if index > oldest and self._room:
            growth = dict.fromkeys(self._room, 0)
            for reg in self._instrs[index].defs:
                if reg.file in growth:
                    growth[reg.file] += reg.size
            for reg in self._reads[index]:
                if self._readers[reg] == 1 and reg not in self._live_out:
                    growth[reg.file] -= reg.size
            passed = slice(oldest, index + 1)
            if any(units > 0 and min(self._room[file][passed]) < units for file, units in growth.items()):
                return False
            for file, units in growth.items():
                if units:
                    self._room[file][passed] = [free - units for free in self._room[file][passed]]
        for reg in self._reads[index]:
            self._readers[reg] -= 1
        return True


def _order(
    instrs: Sequence[Instr[Any]], stretch: range, latencies: list[int], timing: Timing, budget: _Budget
) -> list[int]:
    """Schedules a stretch without barriers."""
    followers = dependences(instrs, stretch, latencies)
    blockers = dict.fromkeys(stretch, 0)
    heights: dict[int, int] = {}
    for index in reversed(stretch):
        height = latencies[index]
        for follower, delay in followers[index]:
            blockers[follower] += 1
            height = max(height, delay + heights[follower])
        heights[index] = height

    earliest = dict.fromkeys(stretch, 0)
    waiting: list[tuple[int, int]] = []  # by the time at which the operands arrive
    ready: list[tuple[int, int]] = []  # by height
    done: dict[int, None] = {}
    clock = 0
    oldest = horizon = stretch.start
    while oldest < stretch.stop:
        while horizon < stretch.stop and horizon <= oldest + timing.window:
            if not blockers[horizon]:
                heappush(waiting, (earliest[horizon], horizon))
            horizon += 1
        while waiting and (waiting[0][0] <= clock or waiting[0][1] in done):
            index = heappop(waiting)[1]
            heappush(ready, (-heights[index], index))
        while ready and ready[0][1] in done:
            heappop(ready)

        index = (ready or waiting)[0][1]
        if not budget.take(index, oldest):
            index = oldest
            budget.take(index, oldest)
        done[index] = None
        clock = max(clock, earliest[index]) + timing.issue(instrs[index])
        for follower, delay in followers[index]:
            earliest[follower] = max(earliest[follower], clock + delay)
            blockers[follower] -= 1
            if not blockers[follower] and follower < horizon:
                heappush(waiting, (earliest[follower], follower))
        while oldest in done:
            oldest += 1
    return list(done)


def dependences(
    instrs: Sequence[Instr[Any]], stretch: range, latencies: list[int]
) -> dict[int, list[tuple[int, int]]]:
    """For each instruction, those that must follow it, and by how many cycles."""
    followers: dict[int, list[tuple[int, int]]] = {index: [] for index in stretch}
    writer: dict[Hashable, int] = {}
    readers: dict[Hashable, list[int]] = {}
    for index in stretch:
        instr = instrs[index]
        for place in _places(instr.args, instr.op.reads):
            if place in writer:
                followers[writer[place]].append((index, 0 if type(place) is str else latencies[writer[place]]))
            readers.setdefault(place, []).append(index)
        for place in _places(instr.defs, instr.op.writes):
            if place in writer and writer[place] != index:
                followers[writer[place]].append((index, 0 if type(place) is str else latencies[writer[place]]))
            for reader in readers.pop(place, ()):
                if reader != index:
                    followers[reader].append((index, 0))
            writer[place] = index
    return followers


def _places(operands: Sequence[object], state: tuple[str, ...]) -> list[Hashable]:
    places: list[Hashable] = list(state)
    for operand in operands:
        if type(operand) is Reg:
            if operand.number is None:
                places.append(operand)
            else:
                places += [(operand.file, unit) for unit in operand.units]
    return places
