"""Register allocation for one file: coalesce, place each group in the lowest units that are free, spill and retry.

Groups are placed in the order in which they start, which packs them tightly. If that fails, they are placed again with
the costliest to spill first, and those that are then left over go to memory. In the end `second_chance` puts
them back into registers wherever there is room.
"""

import math
from collections import Counter
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import groupby
from operator import attrgetter
from typing import Any

from ...errors import UnsupportedError
from ...timers import timed
from .coalesce import Coalescing, Group
from .liveness import Liveness, Segment, joined
from .placement import Placement
from .program import Program, Reg, RegisterFile
from .second_chance import keep_in_registers
from .spill import SpillCounts, Spiller, spill


class OutOfRegistersError(UnsupportedError):
    """Without a spiller, the program is as it was. With one, single instructions need more than the file has."""


@dataclass
class Allocation(SpillCounts):
    used: int = 0
    """One more than the highest unit in use, leaving out special registers."""


@timed("register allocation")
def allocate(
    program: Program[Any],
    file: RegisterFile,
    size: int | None,
    spiller: Spiller | None = None,
    spill_everywhere: bool = False,
) -> Allocation:
    """Numbers a file's registers. Its spill slots belong to another file, to be allocated later.

    A file of slots has no `size`. Any other grows, if need be, to hold the registers that the hardware has fixed.
    With `spill_everywhere`, a spilled value is loaded for every use, even where it could have stayed in a register.
    """
    result = Allocation()
    headroom = 0
    slots: set[Reg] = set()
    while True:
        liveness = Liveness(program, (file,))
        _protect_waiting_lanes(program, liveness)
        coalescing = Coalescing(program, file, liveness.ranges)
        groups = sorted(coalescing.groups, key=attrgetter("start"))
        if size is None:
            result.used = _number(_place_slots(groups))
            return result
        groups.sort(key=attrgetter("is_fixed"), reverse=True)
        size = max([size, *(reg.units.stop for reg in liveness.ranges if reg.number is not None)])

        placement = Placement(coalescing, liveness.points, size)
        left_over = []
        if not all(map(placement.place, groups)):
            groups = _by_spill_cost(program, groups)
            placement = Placement(coalescing, liveness.points, size)
            left_over = [group for group in groups if not placement.place(group)]
        if not left_over:
            if slots and not spill_everywhere:
                keep_in_registers(program, slots, placement, coalescing, result)
            result.used = _number(placement.bases, size)
            return result

        if spiller is not None:
            # Spill code needs registers too. Leaving it more room each time keeps the rounds few.
            headroom = min(max(1, 2 * headroom), size // 4)
            placement = Placement(coalescing, liveness.points, size - headroom)
            left_over += [group for group in groups if not placement.place(group)]
        webs = [web for group in dict.fromkeys(left_over) for web in _spillable_webs(group)]
        if spiller is None or not webs:
            raise OutOfRegistersError(f"the program does not fit in {size} {file.name}")
        slots |= spill(program, webs, spiller, result)


def _number(bases: dict[Group, int], size: float = math.inf) -> int:
    """Gives every register its place, and says how much of the file is used."""
    used = 0
    for group, base in bases.items():
        for reg, offset in group.members.items():
            reg.number = base + offset
        if base < size and base + len(group.units) > used:
            used = base + len(group.units)
    return used


def _place_slots(groups: list[Group]) -> dict[Group, int]:
    """Places spill slots by linear scan, since there can be thousands. A group reuses an ended one's place."""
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


def _protect_waiting_lanes(program: Program[Any], liveness: Liveness) -> None:
    """Keeps a write for the whole wave from the masked-off lanes, where one file has both kinds of register.

    Their values are live somewhere in the same divergent stretch of code, or on the way into it. So the wave's register
    claims all of that.
    """
    if len({reg.cls.per_lane for reg in liveness.ranges}) < 2:
        return
    claims: dict[Reg, list[Segment]] = {}
    for is_divergent, run in groupby(program.blocks, key=attrgetter("is_divergent")):
        if is_divergent:
            blocks = list(run)
            stretch = [liveness.spans[blocks[0]][0] - 1, liveness.spans[blocks[-1]][1]]
            for reg in {reg for block in blocks for instr in block.instrs for reg in instr.defs}:
                if reg in liveness.ranges and not reg.cls.per_lane:
                    claims.setdefault(reg, []).append(stretch)
    for reg, stretches in claims.items():
        liveness.ranges[reg] = joined(liveness.ranges[reg] + stretches)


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
            return (0 if group.is_fixed else 1), group.start
        room = sum(end - start for tenancies in group.units for start, end, _ in tenancies)
        return 2, -sum(traffic[reg] for reg in group.members) / room

    return sorted(groups, key=rank)


def _spillable_webs(group: Group) -> list[list[Reg]]:
    """Returns the sets of members that lie exactly on one another, and so can share a slot."""
    webs: dict[tuple[int, int], list[Reg]] = {}
    for reg, offset in group.members.items():
        if reg.spillable:
            webs.setdefault((offset, reg.size), []).append(reg)
    return list(webs.values())
