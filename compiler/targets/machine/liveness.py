"""Where each register holds a value that will still be read.

The program is numbered in points, two for each instruction: it reads at the first and writes at the second. A live
range is a sorted list of half-open segments of points. A per-lane register has gaps in the arms that its lanes skip.
"""

from collections.abc import Collection
from itertools import accumulate
from typing import Any

from .program import Block, Program, Reg, RegisterFile

Segment = list[int]
"""Its first point, and the one after its last."""


class Liveness:
    def __init__(self, program: Program[Any], files: Collection[RegisterFile]) -> None:
        self.ranges: dict[Reg, list[Segment]] = {}
        self.live_out: dict[Block[Any], set[Reg]] = {block: set() for block in program.blocks}
        self.spans: dict[Block[Any], tuple[int, int]] = {}
        """Each block's points. Its instructions start two in, so that even an empty block has some."""
        self.points = 0
        self._last_segments: dict[Block[Any], dict[Reg, Segment]] = {}
        self._live_in: dict[Reg, list[Block[Any]]] = {}
        for block in program.blocks:
            self._scan(block, files)
        for reg, blocks in self._live_in.items():
            self._extend_upwards(reg, blocks)

    def pressure(self, file: RegisterFile) -> list[int]:
        """How many of a file's units are live at each point."""
        changes = [0] * (self.points + 1)
        for reg, segments in self.ranges.items():
            if reg.file is file:
                for start, end in segments:
                    changes[start] += reg.size
                    changes[end] -= reg.size
        return list(accumulate(changes))

    def _scan(self, block: Block[Any], files: Collection[RegisterFile]) -> None:
        ranges = self.ranges
        latest = self._last_segments[block] = {}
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
                        self._live_in.setdefault(arg, []).append(block)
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

    def _extend_upwards(self, reg: Reg, pending: list[Block[Any]]) -> None:
        """Makes a register live on every path from its definitions to the blocks that read it first."""
        segments = self.ranges[reg]
        per_lane = reg.cls.per_lane
        while pending:
            block = pending.pop()
            for pred in block.lane_preds if per_lane else block.wave_preds:
                live_out = self.live_out[pred]
                if reg in live_out:
                    continue
                live_out.add(reg)
                if segment := self._last_segments[pred].get(reg):
                    segment[1] = self.spans[pred][1]
                else:
                    segments.append(list(self.spans[pred]))
                    pending.append(pred)
        self.ranges[reg] = joined(segments)


def joined(segments: list[Segment]) -> list[Segment]:
    """Sorts segments, and makes one of those that touch."""
    found: list[Segment] = []
    for start, end in sorted(segments):
        if found and start <= found[-1][1]:
            found[-1][1] = max(found[-1][1], end)
        else:
            found.append([start, end])
    return found
