"""Where each register holds a value that will still be read.

The program is numbered in points, two for each instruction: it reads at the first and writes at the second. A live
range is a sorted list of half-open segments of points. A per-lane register has gaps in the arms that its lanes skip.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from heapq import heapify, heappop, heappush
from itertools import accumulate
from typing import Any

from .program import Block, Program, Reg, RegisterFile

Segment = list[int]
"""Its first point, and the one after its last."""

_BATCH = 1024
"""Registers that are followed through the blocks together, as the bits of one number. One at a time, long lives would
cost registers times blocks. All at once, so would short ones."""

_Sets = dict[int, int]
"""For the position of a block, some of a batch's registers."""


class Liveness:
    def __init__(self, program: Program[Any], files: Collection[RegisterFile]) -> None:
        self.ranges: dict[Reg, list[Segment]] = {}
        self.live_out: dict[Block[Any], set[Reg]] = {block: set() for block in program.blocks}
        """Of the registers that a block reads or writes, those that live on after it."""
        self.spans: dict[Block[Any], tuple[int, int]] = {}
        """Each block's points. Its instructions start two in, so that even an empty block has some."""
        self.points = 0
        self._blocks = program.blocks
        self._read_first: dict[Reg, list[int]] = defaultdict(list)
        """The positions of the blocks that read a register before they write it."""
        last_segments = [self._scan(position, files) for position in range(len(program.blocks))]

        self._last_segments: dict[Reg, dict[int, Segment]] = {reg: {} for reg in self._read_first}
        for position, segments in enumerate(last_segments):
            for reg in segments.keys() & self._last_segments.keys():
                self._last_segments[reg][position] = segments[reg]
        positions = {block: position for position, block in enumerate(program.blocks)}
        for per_lane in (False, True):
            if regs := [reg for reg in self._read_first if reg.cls.per_lane == per_lane]:
                edges = (block.lane_preds if per_lane else block.wave_preds for block in program.blocks)
                preds = [[positions[pred] for pred in sources] for sources in edges]
                for start in range(0, len(regs), _BATCH):
                    self._extend_upwards(regs[start : start + _BATCH], preds)

    def pressure(self, file: RegisterFile) -> list[int]:
        """Returns how many of a file's units are live at each point."""
        changes = [0] * (self.points + 1)
        for reg, segments in self.ranges.items():
            if reg.file is file:
                for start, end in segments:
                    changes[start] += reg.size
                    changes[end] -= reg.size
        return list(accumulate(changes))

    def _scan(self, position: int, files: Collection[RegisterFile]) -> dict[Reg, Segment]:
        """Finds the segments within a block, and gives each register's last."""
        block, ranges = self._blocks[position], self.ranges
        latest: dict[Reg, Segment] = {}
        start = point = self.points
        for instr in block.instrs:
            point += 2
            for arg in instr.args:
                if type(arg) is Reg and arg.file in files:
                    if arg in latest:
                        latest[arg][1] = point + 1
                    else:
                        latest[arg] = segment = [start, point + 1]
                        ranges.setdefault(arg, []).append(segment)
                        self._read_first[arg].append(position)
            for reg in instr.defs:
                if reg.file in files:
                    written = point if instr.op.early_clobber else point + 1
                    if reg in latest and latest[reg][1] >= written:
                        latest[reg][1] = point + 2
                    else:
                        latest[reg] = segment = [written, point + 2]
                        ranges.setdefault(reg, []).append(segment)
        self.points = point + 2
        self.spans[block] = (start, self.points)
        return latest

    def _extend_upwards(self, batch: Sequence[Reg], preds: list[list[int]]) -> None:
        """Makes registers live on every path from their definitions to the blocks that read them first."""
        read_first: _Sets = defaultdict(int)
        touched: _Sets = defaultdict(int)
        for bit, reg in enumerate(batch):
            for position in self._read_first[reg]:
                read_first[position] |= 1 << bit
            for position in self._last_segments[reg]:
                touched[position] |= 1 << bit
        live_out = _live_out(read_first, touched, preds)

        for bit, reg in enumerate(batch):
            for position, segment in self._last_segments[reg].items():
                if live_out[position] >> bit & 1:
                    block = self._blocks[position]
                    segment[1] = self.spans[block][1]
                    self.live_out[block].add(reg)
        for bit, first, last in _runs({position: regs & ~touched[position] for position, regs in live_out.items()}):
            self.ranges[batch[bit]].append([self.spans[self._blocks[first]][0], self.spans[self._blocks[last]][1]])
        for reg in batch:
            self.ranges[reg] = joined(self.ranges[reg])


def _live_out(read_first: _Sets, touched: _Sets, preds: list[list[int]]) -> _Sets:
    """Sweeps upwards over the blocks that have news. What crosses a back edge waits for the next sweep."""
    live_out: _Sets = defaultdict(int)
    news = dict(read_first)
    queue = [(0, -position) for position in news]
    heapify(queue)
    while queue:
        sweep, key = heappop(queue)
        position = -key
        live_in = news.pop(position)
        for pred in preds[position]:
            passing = live_in & ~live_out[pred] & ~touched[pred]
            live_out[pred] |= live_in
            if passing:
                if pred not in news:
                    heappush(queue, (sweep + (pred >= position), -pred))
                news[pred] = news.get(pred, 0) | passing
    return live_out


def _runs(sets: _Sets) -> Iterator[tuple[int, int, int]]:
    """Yields each bit, with the first and the last position of each unbroken run of the sets that have it."""
    firsts = {}
    for position in sorted(sets):
        for bit in _bits(sets[position] & ~sets.get(position - 1, 0)):
            firsts[bit] = position
        for bit in _bits(sets[position] & ~sets.get(position + 1, 0)):
            yield bit, firsts[bit], position


def _bits(number: int) -> Iterator[int]:
    while number:
        bit = number.bit_length() - 1
        yield bit
        number ^= 1 << bit


def joined(segments: list[Segment]) -> list[Segment]:
    """Sorts segments, and makes one of those that touch."""
    found: list[Segment] = []
    for start, end in sorted(segments):
        if not found or start > found[-1][1]:
            found.append([start, end])
        elif end > found[-1][1]:
            found[-1][1] = end
    return found
