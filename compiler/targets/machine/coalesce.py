"""Gathers registers that copies join into groups, which are allocated as one, so that those copies vanish.

A register lies at an offset in its group, so the parts of a tuple can be computed in place. Two registers may share a
unit while both are live if they hold the same value (Boissinot and others, "Revisiting out-of-SSA translation").
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from .liveness import Segment
from .program import Instr, Operand, Program, Reg, RegisterFile

Tenancy = tuple[int, int, Hashable]
"""A segment, and the value that the unit holds during it."""


class Affinity(NamedTuple):
    """A copy would vanish if `inner` lay `offset` units into `outer`."""

    outer: Reg
    inner: Reg
    offset: int


class Group:
    __slots__ = ("align", "is_fixed", "members", "start", "units")

    def __init__(self, reg: Reg, units: list[list[Tenancy]]) -> None:
        self.members = {reg: 0}
        """Each register, with its offset."""
        self.units = units
        """When each unit is taken, sorted and without overlaps."""
        self.align = reg.cls.align
        self.start = units[0][0][0]
        self.is_fixed = reg.number is not None
        """The hardware decides its place. Such a register stays alone."""


class Coalescing:
    def __init__(self, program: Program[Any], file: RegisterFile, ranges: dict[Reg, list[Segment]]) -> None:
        self.group_of: dict[Reg, Group] = {}
        self.leftovers: list[Affinity] = []
        """The copies that stay, unless the allocator happens to put both sides in one place."""
        copies = [
            (instr, block.weight, pairs)
            for block in program.blocks
            for instr in block.instrs
            if instr.op.is_copy and (pairs := list(_affinities(instr, file)))
        ]
        originals = _originals(program, [pair for _, _, pairs in copies for pair in pairs])
        for reg, segments in ranges.items():
            units: list[list[Tenancy]] = []
            for unit in range(reg.size):
                value = reg, unit
                value = originals.get(value, value)
                units.append(tenancies := [])
                for start, end in segments:
                    tenancies.append((start, end, value))
            self.group_of[reg] = Group(reg, units)

        # Taking a tuple apart is free only if its parts stay where they are, so that comes first.
        copies.sort(key=lambda copy: (len(copy[0].defs) <= len(copy[0].args), -copy[1]))
        for _, _, pairs in copies:
            for affinity in pairs:
                if not self._merge(affinity):
                    self.leftovers.append(affinity)

    @property
    def groups(self) -> list[Group]:
        return list(dict.fromkeys(self.group_of.values()))

    def _merge(self, affinity: Affinity) -> bool:
        if affinity.outer.number is not None or affinity.inner.number is not None:
            return False  # A fixed place would bind the whole group, for all its life.
        if affinity.outer.cls.per_lane != affinity.inner.cls.per_lane:
            return False
        host, guest = self.group_of[affinity.outer], self.group_of[affinity.inner]
        shift = host.members[affinity.outer] + affinity.offset - guest.members[affinity.inner]
        if host is guest:
            return shift == 0
        if (len(guest.units), len(guest.members)) > (len(host.units), len(host.members)):
            host, guest, shift = guest, host, -shift
        if shift < 0 or shift + len(guest.units) > len(host.units) or shift % guest.align:
            return False
        for unit, theirs in enumerate(guest.units, shift):
            ours = host.units[unit]
            if _collide(ours, theirs) if len(ours) > len(theirs) else _collide(theirs, ours):
                return False

        for unit, theirs in enumerate(guest.units, shift):
            ours = host.units[unit]
            host.units[unit] = _absorb(ours, theirs) if len(ours) > len(theirs) else _absorb(theirs, ours)
        for reg, offset in guest.members.items():
            host.members[reg] = offset + shift
            self.group_of[reg] = host
        host.align = max(host.align, guest.align)
        host.start = min(host.start, guest.start)
        return True


def _affinities(copy: Instr[Any], file: RegisterFile) -> Iterator[Affinity]:
    """Yields each result with each register that it receives units from.

    The offset is negative for a part of a tuple.
    """
    args = iter(copy.args)
    arg: Operand | None = None
    start = arg_start = arg_end = 0
    for reg in copy.defs:
        end = start + reg.size
        while True:
            if arg_end > start and type(arg) is Reg and arg.file is file and reg.file is file:
                yield Affinity(reg, arg, arg_start - start)
            if arg_end >= end:
                break
            arg = next(args)
            arg_start, arg_end = arg_end, arg_end + arg.size
        start = end


def _originals(program: Program[Any], affinities: list[Affinity]) -> dict[tuple[Reg, int], tuple[Reg, int]]:
    """Returns, for each unit that only ever holds a copy of another, the first unit of that chain."""
    writes = Counter([reg for instr in program.instrs() for reg in instr.defs] if affinities else ())
    originals: dict[tuple[Reg, int], tuple[Reg, int]] = {}
    for written, read, offset in affinities:
        if writes[written] == writes[read] == 1:
            for unit in range(max(0, offset), min(written.size, offset + read.size)):
                source = (read, unit - offset)
                originals[written, unit] = originals.get(source, source)
    return originals


def _overlapping(tenancies: list[Tenancy], start: int, end: int) -> slice:
    first = bisect_left(tenancies, (start,))
    if first and tenancies[first - 1][1] > start:
        first -= 1
    return slice(first, bisect_left(tenancies, (end,), first))


def _collide(many: list[Tenancy], few: list[Tenancy]) -> bool:
    for start, end, value in few:
        for other in many[_overlapping(many, start, end)]:
            if other[2] != value:
                return True
    return False


def _absorb(many: list[Tenancy], few: list[Tenancy]) -> list[Tenancy]:
    for start, end, value in few:
        place = _overlapping(many, start, end)
        if same := many[place]:
            start, end = min(start, same[0][0]), max(end, same[-1][1])
        many[place] = [(start, end, value)]
    return many
