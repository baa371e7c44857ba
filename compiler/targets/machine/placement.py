"""One attempt to place groups in a register file: where they wish to be, or else in the lowest free units."""

from functools import cache

from .coalesce import Affinity, Coalescing, Group
from .program import Reg


class Placement:
    def __init__(self, coalescing: Coalescing, points: int, size: int) -> None:
        self.bases: dict[Group, int] = {}
        """The first unit of each group that has been placed."""
        self._group_of = coalescing.group_of
        self._size = size
        self._points = points
        self._taken = bytearray()
        """A row for each unit so far, with a byte for each point."""
        self._partners: dict[Reg, list[Affinity]] = {}
        for outer, inner, offset in coalescing.leftovers:
            self._partners.setdefault(inner, []).append(Affinity(outer, inner, offset))
            self._partners.setdefault(outer, []).append(Affinity(inner, outer, -offset))

    def place(self, group: Group) -> bool:
        """Says whether there was room."""
        for base in self._wishes(group):
            if self._conflict(group, base) is None:
                self._take(group, base)
                return True
        assert not group.is_fixed, "two fixed registers overlap"
        # Sets of bases have a byte for each, like the columns of the table. A point at which one base is taken tends
        # to be crowded, so its column rules out many more.
        bases = _bases(self._size, len(group.units), group.align)
        conflict: tuple[int, int] | None = 0, group.units[0][0][0]
        while conflict is not None:
            offset, point = conflict
            bases &= ~int.from_bytes(self._taken[offset * self._points + point :: self._points], "little")
            if not bases:
                return False
            base = (bases & -bases).bit_length() // 8
            conflict = self._conflict(group, base)
        self._take(group, base)
        return True

    def join(self, group: Group, later: Group) -> bool:
        """Lets a group of one register live on until another's end, and take its place. Returns whether it could."""
        base, later_base, before = self.bases.pop(group), self.bases.pop(later), group.units
        self._mark(group, base, 0)
        self._mark(later, later_base, 0)
        start, end = min(group.start, later.start), max(before[0][-1][1], later.units[0][-1][1])
        group.units = [[(start, end, group)] for _ in before]
        if self._conflict(group, base) is None:
            self._take(group, base)
        elif not self.place(group):
            group.units = before
            self._take(group, base)
            self._take(later, later_base)
            return False
        return True

    def _wishes(self, group: Group) -> list[int]:
        """Returns the places that the hardware demands, or that would save a copy or a longer encoding."""
        wishes = []
        for reg, offset in group.members.items():
            if reg.number is not None:
                return [reg.number]
            if reg.hint is None and reg not in self._partners:
                continue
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
        return list(dict.fromkeys(wishes)) if len(wishes) > 1 else wishes

    def _conflict(self, group: Group, base: int) -> tuple[int, int] | None:
        """Returns an offset in the group, and a point at which the unit that it would get is taken."""
        row = base * self._points
        for tenancies in group.units:
            for start, end, _ in tenancies:
                if (found := self._taken.find(1, row + start, row + end)) >= 0:
                    return row // self._points - base, found - row
            row += self._points
        return None

    def _take(self, group: Group, base: int) -> None:
        self.bases[group] = base
        if (missing := (base + len(group.units)) * self._points - len(self._taken)) > 0:
            self._taken += bytes(missing)
        self._mark(group, base, 1)

    def _mark(self, group: Group, base: int, is_taken: int) -> None:
        row, byte = base * self._points, b"\1" if is_taken else b"\0"
        for tenancies in group.units:
            for start, end, _ in tenancies:
                self._taken[row + start : row + end] = byte * (end - start)
            row += self._points


@cache
def _bases(size: int, units: int, align: int) -> int:
    """Returns every place in a file at which a group could start."""
    return sum(1 << 8 * base for base in range(0, size - units + 1, align))
