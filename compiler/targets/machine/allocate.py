"""Register allocation for one file: coalesce, place each group in the lowest units that are free, spill and retry.

Groups are placed in the order in which they start, which packs them tightly. If that fails, they are placed again with
the costliest to spill first, and those that are then left over go to memory.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from itertools import chain, groupby
from typing import Any

from ...errors import UnsupportedError
from .coalesce import Affinity, Coalescing, Group
from .liveness import Liveness, joined
from .program import Program, Reg, RegisterFile
from .spill import SpillCounts, Spiller, spill


class OutOfRegistersError(UnsupportedError):
    """Without a spiller, the program is as it was. With one, single instructions need more than the file has."""


@dataclass
class Allocation(SpillCounts):
    used: int = 0
    """One more than the highest unit in use, leaving out special registers."""


def allocate(program: Program[Any], file: RegisterFile, size: int | None, spiller: Spiller | None = None) -> Allocation:
    """Numbers a file's registers. Its spill slots belong to another file, to be allocated later.

    A file of slots has no `size`. Any other grows, if need be, to hold the registers that the hardware has fixed.
    """
    result = Allocation()
    headroom = 0
    while True:
        liveness = Liveness(program, (file,))
        _protect_waiting_lanes(program, liveness)
        coalescing = Coalescing(program, file, liveness.ranges)
        groups = sorted(coalescing.groups, key=lambda group: (not _is_fixed(group), group.start))
        if size is None:
            result.used = _number(_place_slots(groups))
            return result
        size = max([size, *(reg.units.stop for reg in liveness.ranges if reg.number is not None)])
        attempt = partial(_Placement, coalescing, liveness.points)

        for rotates in (True, False) if file.round_robin else (False,):
            placement = attempt(size, rotates)
            if all(map(placement.place, groups)):
                result.used = _number(placement.bases, size)
                return result
        groups = _by_spill_cost(program, groups)
        placement = attempt(size)
        left_over = [group for group in groups if not placement.place(group)]
        if not left_over:
            result.used = _number(placement.bases, size)
            return result

        if spiller is not None:
            # Spill code needs registers too. Leaving it more room each time keeps the rounds few.
            headroom = min(max(1, 2 * headroom), size // 4)
            placement = attempt(size - headroom)
            left_over += [group for group in groups if not placement.place(group)]
        webs = [web for group in dict.fromkeys(left_over) for web in _spillable_webs(group)]
        if spiller is None or not webs:
            raise OutOfRegistersError(f"the program does not fit in {size} {file.name}")
        spill(program, webs, spiller, result)


def _number(bases: dict[Group, int], size: float = math.inf) -> int:
    """Gives every register its place, and says how much of the file is used."""
    for group, base in bases.items():
        for reg, offset in group.members.items():
            reg.number = base + offset
    return max((base + len(group.units) for group, base in bases.items() if base < size), default=0)


def _place_slots(groups: list[Group]) -> dict[Group, int]:
    """A plain linear scan, since there can be thousands. A group takes the place of one as wide that has ended."""
    bases = {}
    ends: dict[tuple[int, int], list[tuple[int, int]]] = {}
    top = 0
    for group in groups:
        alike = ends.setdefault((len(group.units), group.align), [])
        if alike and alike[0][0] <= group.start:
            bases[group] = heappop(alike)[1]
        else:
            bases[group] = top + -top % group.align
            top = bases[group] + len(group.units)
        heappush(alike, (max(tenancies[-1][1] for tenancies in group.units), bases[group]))
    return bases


class _Placement:
    def __init__(self, coalescing: Coalescing, points: int, size: int, rotates: bool = False) -> None:
        self.bases: dict[Group, int] = {}
        self._group_of = coalescing.group_of
        self._size = size
        self._points = points
        self._rotates = rotates
        self._next = 0
        """Where the search for a free unit begins."""
        self._taken: list[bytearray] = []
        """For each unit so far, a byte for each point."""
        self._partners: dict[Reg, list[Affinity]] = {}
        for outer, inner, offset in coalescing.leftovers:
            self._partners.setdefault(inner, []).append(Affinity(outer, inner, offset))
            self._partners.setdefault(outer, []).append(Affinity(inner, outer, -offset))

    def place(self, group: Group) -> bool:
        base = next((base for base in self._wishes(group) if self._is_free(group, base)), None)
        if base is None and (base := self._first_free(group)) is None:
            return False
        self.bases[group] = base
        while len(self._taken) < base + len(group.units):
            self._taken.append(bytearray(self._points))
        for unit, tenancies in enumerate(group.units, base):
            for start, end, _ in tenancies:
                self._taken[unit][start:end] = b"\1" * (end - start)
        return True

    def _wishes(self, group: Group) -> list[int]:
        """The places that the hardware demands, or that would save a copy or a longer encoding."""
        wishes = []
        for reg, offset in group.members.items():
            if reg.number is not None:
                return [reg.number]
            partners = self._partners.get(reg, [])
            if isinstance(reg.hint, Reg):
                partners = [*partners, Affinity(reg.hint, reg, 0)]
            elif reg.hint is not None and reg.size == len(group.units):
                wishes.append(reg.hint)
            for partner, _, distance in partners:
                home = self._group_of.get(partner)
                if home is not None and home in self.bases:
                    base = self.bases[home] + home.members[partner] + distance - offset
                    if 0 <= base <= self._size - len(group.units) and base % group.align == 0:
                        wishes.append(base)
        return list(dict.fromkeys(wishes))

    def _first_free(self, group: Group) -> int | None:
        assert not _is_fixed(group), "two fixed registers overlap"
        taken = self._taken
        start, end, _ = group.units[0][0]
        bases = range(0, self._size - len(group.units) + 1, group.align)
        first = -(-self._next // group.align)
        for base in chain(bases[first:], bases[:first]):
            if base >= len(taken) or (taken[base].find(1, start, end) < 0 and self._is_free(group, base)):
                if self._rotates:
                    self._next = base + len(group.units)
                return base
        return None

    def _is_free(self, group: Group, base: int) -> bool:
        for row, tenancies in zip(self._taken[base : base + len(group.units)], group.units, strict=False):
            for start, end, _ in tenancies:
                if row.find(1, start, end) >= 0:
                    return False
        return True


def _is_fixed(group: Group) -> bool:
    return next(iter(group.members)).number is not None


def _protect_waiting_lanes(program: Program[Any], liveness: Liveness) -> None:
    """Where one file has both kinds of register, a write for the whole wave must spare the lanes that are masked off.

    Their values are live somewhere in the same divergent stretch of code, so the wave's register claims all of it.
    """
    if len({reg.cls.per_lane for reg in liveness.ranges}) < 2:
        return
    for is_divergent, run in groupby(program.blocks, key=lambda block: block.is_divergent):
        if is_divergent:
            blocks = list(run)
            stretch = [liveness.spans[blocks[0]][0], liveness.spans[blocks[-1]][1]]
            for reg in {reg for block in blocks for instr in block.instrs for reg in instr.defs}:
                if reg in liveness.ranges and not reg.cls.per_lane:
                    liveness.ranges[reg] = joined([*liveness.ranges[reg], stretch])


def _by_spill_cost(program: Program[Any], groups: list[Group]) -> list[Group]:
    """Sorts groups by the memory traffic that spilling them would cause, for the room that it would make."""
    traffic: Counter[Reg] = Counter()
    for block in program.blocks:
        for instr in block.instrs:
            for operand in (*instr.defs, *instr.args):
                if type(operand) is Reg:
                    traffic[operand] += math.ceil(16 * block.weight) * operand.size

    def rank(group: Group) -> tuple[int, float]:
        if not any(reg.spillable for reg in group.members):
            return (0 if _is_fixed(group) else 1), group.start
        room = sum(end - start for tenancies in group.units for start, end, _ in tenancies)
        return 2, -sum(traffic[reg] for reg in group.members) / room

    return sorted(groups, key=rank)


def _spillable_webs(group: Group) -> list[list[Reg]]:
    """The members that lie exactly on one another can share a slot."""
    webs: dict[tuple[int, int], list[Reg]] = {}
    for reg, offset in group.members.items():
        if reg.spillable:
            webs.setdefault((offset, reg.size), []).append(reg)
    return list(webs.values())
