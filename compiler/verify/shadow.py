"""Tracks which bytes of the memory that lanes share are undefined, races included.

Merging ifs, or a narrower subgroup, changes the order in which lanes reach memory between two barriers. So where
several lanes touch a byte in one such *phase*, only what every order gives is defined. A read can race with a later
write, which is not known in time: the run is then repeated with the hazards that it found.
"""

from dataclasses import dataclass, field

import numpy as np

from ..ir import Type
from ..ir.arithmetic import Lanes, any_lane
from .addresses import REGION_SHIFT, is_local
from .memory import Memory, grown, to_bytes
from .tracked import DEFINED, UNDEFINED, Tracked, byte_states, either, rows_with, some, undefined_reads

# What happened to a byte in a phase, as bits.
_READ, _WRITTEN, _ORDER_MATTERS = 1, 2, 4
_COMMUTING = {
    operation: 8 << index
    for index, operation in enumerate(("add", "and", "or", "xor", "smin", "smax", "umin", "umax", "fmin", "fmax"))
}
_NOBODY, _SEVERAL = 0, -1
_NO_CELLS = np.zeros(0, np.int64)


@dataclass
class Hazards:
    """The races and wild writes that earlier runs found, which a run must know from its start."""

    racy_reads: dict[int, tuple[Lanes, Lanes]] = field(default_factory=dict)
    """For each phase, the cells whose reads race, and who changes each. A lane does not race with itself."""
    undefined_regions: set[int] = field(default_factory=set)
    """The regions that are written at unknown places."""
    all_regions_undefined: bool = False
    """Whether that holds for all regions but shared and private memory."""
    discoveries: int = 0


class Shadow:
    def __init__(self, memory: Memory, hazards: Hazards) -> None:
        self._memory = memory
        self._hazards = hazards
        self._phase = 0
        self._size = 0
        self._states = np.zeros(0, np.uint8)
        self._writers = np.zeros(0, np.int32)
        """The last lane to write, plus one."""
        self._rivals = np.zeros(0, np.int32)
        """Whose changes race with the reads of this phase."""
        self._users = np.zeros(0, np.int32)
        """In this phase: a lane's number plus one, nobody, or several."""
        self._changers = np.zeros(0, np.int32)
        """Likewise, for writes and atomics alone."""
        self._events = np.zeros(0, np.uint16)
        self._touched = [_NO_CELLS]
        """The cells of this phase, so that a barrier costs no more than the accesses before it."""
        self._begin_phase()

    def read_constant(self, cells: Lanes) -> Lanes | None:
        return some(rows_with(self._memory.initial.is_undefined[cells]))

    def read(self, cells: Lanes, lanes: Lanes, addresses: Lanes, type: Type) -> Lanes | None:
        """Records a read, and returns which of the lanes get an undefined value."""
        self._note(cells, lanes, _READ)
        undefined = undefined_reads(self._states[cells], type)
        if self._phase in self._hazards.racy_reads:
            rivals = self._rivals[cells]
            undefined = either(undefined, some(rows_with((rivals != _NOBODY) & (rivals != lanes[:, None] + 1))))
        return either(undefined, self._in_undefined_region(addresses))

    def write(self, cells: Lanes, lanes: Lanes, value: Tracked) -> None:
        """Records and performs a write. Several lanes may write one byte if they write the same value."""
        self._sync_pages()
        data, content, states = self._memory.data, to_bytes(value.lanes), byte_states(value)
        disagrees = (self._events[cells] & _WRITTEN != 0) & (data[cells] != content)
        self._memory.write(cells, value.lanes)
        disagrees |= data[cells] != content
        self._states[cells] = DEFINED if states is None else states[:, None]
        if states is not None:
            disagrees |= states[:, None] != DEFINED
        self._note(cells, lanes, _WRITTEN)
        self._events[cells[disagrees]] |= _ORDER_MATTERS
        self._writers[cells] = lanes[:, None] + 1

    def update(self, cells: Lanes, lanes: Lanes, operation: str, type: Type, undefined: Lanes | None) -> None:
        """Records an atomic whose operands were undefined in the given lanes."""
        self._note(cells, lanes, _COMMUTING.get(operation, _ORDER_MATTERS))
        self._writers[cells] = lanes[:, None] + 1
        result = self._memory.read(cells, type)
        undefined = either(undefined, undefined_reads(self._states[cells], type), some(result != result))
        self._states[cells] = DEFINED
        if undefined is not None:
            self._states[cells[undefined]] = UNDEFINED

    def mark_undefined(self, region: int | None) -> None:
        """Marks a region as undefined, or all but shared and private memory if none is given."""
        hazards = self._hazards
        if region is None:
            hazards.discoveries += not hazards.all_regions_undefined
            hazards.all_regions_undefined = True
        elif region not in hazards.undefined_regions:
            hazards.discoveries += 1
            hazards.undefined_regions.add(region)

    def end_phase(self) -> None:
        touched = np.concatenate(self._touched)
        contended = touched[self._users[touched] == _SEVERAL]
        events = self._events[contended]
        changes = events & ~np.uint16(_READ)
        self._states[contended[(np.bitwise_count(changes) > 1) | (changes == _ORDER_MATTERS)]] = UNDEFINED
        racy = contended[(changes != 0) & (changes != events)]
        known, _ = self._hazards.racy_reads.get(self._phase, (_NO_CELLS, _NO_CELLS))
        before, found = self._rivals[racy], self._changers[racy]
        rivals = np.where((before == _NOBODY) | (before == found), found, _SEVERAL)
        if any_lane(rivals != before):
            self._rivals[racy], known = rivals, np.union1d(racy, known)
            self._hazards.racy_reads[self._phase] = known, self._rivals[known]
            self._hazards.discoveries += 1
        self._users[touched] = self._changers[touched] = self._rivals[known] = _NOBODY
        self._events[touched] = 0
        self._touched = [_NO_CELLS]
        self._phase += 1
        self._begin_phase()

    def states_of(self, cells: Lanes) -> Lanes:
        """Returns the states of cells at the end of the run, when shared and private memory are gone."""
        self._sync_pages()
        addresses = self._memory.initial.addresses_of(cells)
        is_gone = either(is_local(addresses), self._in_undefined_region(addresses))
        assert is_gone is not None
        return np.where(is_gone, UNDEFINED, self._states[cells])

    def written_cells(self) -> Lanes:
        return np.flatnonzero(self._writers)

    def last_writer(self, cells: Lanes) -> int | None:
        writer = int(self._writers[cells].max())
        return None if writer == _NOBODY else writer - 1

    def _begin_phase(self) -> None:
        self._sync_pages()
        if self._phase in self._hazards.racy_reads:
            cells, rivals = self._hazards.racy_reads[self._phase]
            self._rivals[cells] = rivals

    def _note(self, cells: Lanes, lanes: Lanes, event: int) -> None:
        self._sync_pages()
        names, before = lanes[:, None] + 1, self._users[cells]
        if any_lane(is_new := before == _NOBODY):
            self._touched.append(cells[is_new])
        _claim(self._users, cells, names, before)
        if event != _READ:
            _claim(self._changers, cells, names, self._changers[cells])
        self._events[cells] |= event

    def _in_undefined_region(self, addresses: Lanes) -> Lanes | None:
        hazards = self._hazards
        if not hazards.undefined_regions and not hazards.all_regions_undefined:
            return None
        is_undefined = np.isin(addresses >> REGION_SHIFT, list(hazards.undefined_regions))
        return some(is_undefined | ~is_local(addresses) if hazards.all_regions_undefined else is_undefined)

    def _sync_pages(self) -> None:
        initial = self._memory.initial
        if initial.size > self._size:
            self._states, self._writers, self._rivals, self._users, self._changers, self._events = (
                grown(array, initial.size)
                for array in (self._states, self._writers, self._rivals, self._users, self._changers, self._events)
            )
            new = slice(self._size, initial.size)
            self._states[new] = initial.is_undefined[new] * np.uint8(UNDEFINED)
            self._size = initial.size


def _claim(owners: Lanes, cells: Lanes, names: Lanes, before: Lanes) -> None:
    """Gives each cell to its lane, or to several if another lane has it or claims it too."""
    owners[cells] = names
    is_contended = (before != _NOBODY) & (before != names) | (owners[cells] != names)
    owners[cells[is_contended]] = _SEVERAL
