"""Implements sparse, byte-addressed memory: its initial content, and one run's copy of it.

Pages are made when first touched. Runs on the same inputs share a page table, so a byte has one index, its *cell*,
in each of them. An access is a matrix of cells, with a row a lane and a column a byte.
"""

from collections.abc import Callable

import numpy as np

from ..ir import Type, ops
from ..ir.arithmetic import Lanes, any_lane, raw_bits
from ..ir.interface import ATOMIC_OPERATIONS
from ..ir.types import I32
from .addresses import REGION_SHIFT, is_local
from .errors import InconclusiveError
from .noise import Distribution, mix

_PAGE = 64
_MAX_PAGES = 2**18
_MAX_KNOWN_ADDRESSES = 2**17
_BYTES = {size: np.arange(size) for size in (1, 2, 4, 8)}

Draw = Callable[[Lanes, Type], Lanes]
"""Makes values of a type from hashes."""


def grown(array: Lanes, size: int) -> Lanes:
    """Returns the array if it is long enough, or else a longer copy that is padded with zeros."""
    return array if len(array) >= size else np.concatenate([array, np.zeros(2 * size - len(array), array.dtype)])


def to_bytes(values: Lanes) -> Lanes:
    return np.ascontiguousarray(values).view(np.uint8).reshape(len(values), -1)


def from_bytes(rows: Lanes, type: Type) -> Lanes:
    return rows[:, 0] != 0 if type.kind == "bool" else rows.view(type.dtype)[:, 0]


class InitialMemory:
    """The content that memory starts with.

    Memory has no types, yet a count should be small and a colour near 1. So until the content is frozen, a byte is
    drawn to suit the type that first loads it. What the first run never reads holds small integers.
    """

    def __init__(self, seed: int, distribution: Distribution) -> None:
        self.seed = seed
        self.size = 0
        self.data = np.zeros(0, np.uint8)
        self.is_fixed = np.zeros(0, bool)
        self.is_undefined = np.zeros(0, bool)
        self.is_frozen = False
        self._distribution = distribution
        self._slots: dict[int, int] = {}
        self._bounded_regions: list[int] = []
        self._known_cells: dict[tuple[bytes, int], Lanes] = {}
        """Every form of a program makes much the same accesses."""

    def cells(self, addresses: Lanes, size: int) -> Lanes:
        key = addresses.tobytes(), size
        if (cells := self._known_cells.get(key)) is None:
            if len(self._known_cells) * len(addresses) > _MAX_KNOWN_ADDRESSES:
                self._known_cells.clear()
            cells = self._known_cells[key] = self._look_up(addresses, size)
        return cells

    def _look_up(self, addresses: Lanes, size: int) -> Lanes:
        if np.count_nonzero(addresses & (size - 1)):  # it may cross into another page
            return self._find((addresses[:, None] + raw_bits(_BYTES[size])).ravel()).reshape(-1, size)
        return np.asarray(self._find(addresses)[:, None] + _BYTES[size])

    def span(self, address: int, size: int) -> Lanes:
        return self._find(np.arange(address, address + size, dtype=np.uint64))

    def addresses_of(self, cells: Lanes) -> Lanes:
        pages = np.fromiter(self._slots, np.uint64, len(self._slots))
        return np.asarray(pages[cells // _PAGE] * _PAGE + (cells % _PAGE).astype(np.uint64))

    def provide(self, address: int, content: bytes, is_bounded: bool = False) -> None:
        """Sets bytes that no run has touched yet. With `is_bounded`, the rest of their region is undefined."""
        if is_bounded:
            self._bounded_regions.append(address >> REGION_SHIFT)
        cells = self.span(address, len(content))
        self.data[cells] = np.frombuffer(content, np.uint8)
        self.is_fixed[cells], self.is_undefined[cells] = True, False

    def _find(self, addresses: Lanes) -> Lanes:
        pages = (addresses // _PAGE).tolist()
        try:
            starts = np.fromiter(map(self._slots.__getitem__, pages), np.int64, len(pages))
        except KeyError:
            self._add_pages([page for page in dict.fromkeys(pages) if page not in self._slots])
            return self._find(addresses)
        return np.asarray(starts * _PAGE + (addresses % _PAGE).view(np.int64))

    def _add_pages(self, pages: list[int]) -> None:
        if len(self._slots) + len(pages) > _MAX_PAGES:
            raise InconclusiveError(f"it touches more than {_MAX_PAGES * _PAGE >> 20} MB of memory")
        self._slots.update((page, slot) for slot, page in enumerate(pages, len(self._slots)))
        new = slice(self.size, len(self._slots) * _PAGE)
        self.size = new.stop
        self.data, self.is_fixed, self.is_undefined = (
            grown(array, self.size) for array in (self.data, self.is_fixed, self.is_undefined)
        )
        words: Lanes = (np.array(pages, np.uint64)[:, None] * _PAGE + np.arange(0, _PAGE, 4, dtype=np.uint64)).ravel()
        is_garbage = is_local(words)
        if self._bounded_regions:
            is_garbage |= np.isin(words >> REGION_SHIFT, self._bounded_regions)
        hashes = mix(self.seed, words)
        self.data[new] = np.where(is_garbage, hashes.astype(np.uint32), self._distribution.draw(hashes, I32)).view(
            np.uint8
        )
        self.is_fixed[new] = self.is_undefined[new] = np.repeat(is_garbage, 4)


class Memory:
    """One run's copy of the initial memory, with its writes."""

    def __init__(self, initial: InitialMemory) -> None:
        self.initial = initial
        self.data = np.zeros(0, np.uint8)
        self._size = 0

    def cells(self, addresses: Lanes, size: int) -> Lanes:
        cells = self.initial.cells(addresses, size)
        self.sync_pages()
        return cells

    def sync_pages(self) -> None:
        """Copies in the pages that were made since the last access."""
        if (size := self.initial.size) > self._size:
            self.data = grown(self.data, size)
            self.data[self._size : size] = self.initial.data[self._size : size]
            self._size = size

    def cells_to_read(self, addresses: Lanes, type: Type, draw: Draw) -> Lanes:
        cells, initial = self.cells(addresses, type.size), self.initial
        if not initial.is_frozen and any_lane(is_open := ~initial.is_fixed[cells]):
            content = to_bytes(draw(mix(initial.seed, addresses), type))[is_open]
            initial.data[cells[is_open]] = self.data[cells[is_open]] = content
            initial.is_fixed[cells] = True
        return cells

    def read(self, cells: Lanes, type: Type) -> Lanes:
        return from_bytes(self.data[cells], type)

    def write(self, cells: Lanes, values: Lanes) -> None:
        self.data[cells] = to_bytes(values)
        if not self.initial.is_frozen:
            self.initial.is_fixed[cells] = True

    def update(self, cells: Lanes, operation: str, type: Type, data: Lanes, expected: Lanes | None = None) -> Lanes:
        """Performs an atomic, and returns what each lane found.

        Lanes that share an address take turns, lowest first.
        """
        _, firsts, places = np.unique(cells[:, 0], return_index=True, return_inverse=True)
        current, found = self.read(cells[firsts], type), np.empty(len(cells), type.dtype)
        data = np.broadcast_to(data, len(cells))
        expected = data if expected is None else np.broadcast_to(expected, len(cells))
        for turn in _turns(places):
            old = found[turn] = current[places[turn]]
            if (op := ATOMIC_OPERATIONS[operation]) is not None:
                current[places[turn]] = ops.evaluate(op, type, [old, data[turn]])
            elif operation == "exchange":
                current[places[turn]] = data[turn]
            else:
                current[places[turn]] = np.where(raw_bits(old) == raw_bits(expected[turn]), data[turn], old)
        self.write(cells[firsts], current)
        return found


def _turns(places: Lanes) -> list[Lanes]:
    """Splits the lanes into groups in which no place comes twice."""
    order = np.argsort(places, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(places[order], places[order])
    return np.split(order[np.argsort(ranks, kind="stable")], np.cumsum(np.bincount(ranks))[:-1]) if len(order) else []
