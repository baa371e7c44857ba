"""Lays out the interpreter's private and shared variables, and holds each lane's private memory."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..ir import Module, Type, Variable
from ..ir.arithmetic import Lanes
from ..ir.types import PRIVATE
from .errors import InconclusiveError
from .inputs import DYNAMIC_SHARED_MEMORY
from .memory import from_bytes, to_bytes
from .noise import mix
from .tracked import DEFINED, UNDEFINED, Tracked, byte_states, choose, some, undefined_reads

_ALIGNMENT = 256
_ADDRESS_MASK = 2**32 - 1
_MAX_PRIVATE_BYTES = 2**26
_GARBAGE = mix(0, np.arange(509)).view(np.uint8)


class Layout:
    """Spreads variables far apart, so that an address alone tells its variable, and whether it is in bounds."""

    def __init__(self, variables: Sequence[Variable], shift: int = 0) -> None:
        """Gives each variable an address. Layouts with different shifts share none."""
        # An odd number of units, or an index of 2**k could land on another variable.
        self.stride = (
            DYNAMIC_SHARED_MEMORY // (len(variables) + 3) // _ALIGNMENT * 7 // 9 - 2 * shift | 1
        ) * _ALIGNMENT
        self.numbers = {variable: number for number, variable in enumerate(variables, 1)}
        self.sizes = np.array([0, *(variable.size for variable in variables), 0])
        if self.sizes.max() > self.stride:
            raise InconclusiveError("its variables are too large to lay out")

    def address_of(self, variable: Variable) -> int:
        return self.numbers[variable] * self.stride

    def split(self, address: int) -> tuple[int, int]:
        """Returns the variable's number, and the offset in it."""
        number, offset = divmod(address, self.stride)
        return min(number, len(self.sizes) - 1), offset

    def split_all(self, addresses: Lanes) -> tuple[Lanes, Lanes]:
        numbers, offsets = np.divmod(addresses.astype(np.int64), self.stride)
        return np.minimum(numbers, len(self.sizes) - 1), offsets

    def are_outside(self, addresses: Lanes, size: int) -> Lanes:
        numbers, offsets = self.split_all(addresses)
        return np.asarray(offsets + size > self.sizes[numbers])


_Pending = tuple[Tracked, Lanes, int]
"""A stored value, and the lanes that stored it, both as a mask and as an integer for quick tests of inclusion."""


class PrivateMemory:
    """Private memory, as a row of bytes for each lane.

    Most accesses are to one aligned address in all lanes, which is a column. Unoptimised code does little else, so
    such a store stays pending, and is handed to the loads that follow. It becomes bytes only when its variable is
    accessed in some other way.
    """

    def __init__(self, module: Module, lane_count: int, shift: int) -> None:
        variables = [variable for variable in module.variables if variable.type is PRIVATE]
        variables += [variable for function in module.functions for variable in function.variables]
        self.layout = Layout(variables, shift)
        padded = -(-self.layout.sizes // 8) * 8
        self._starts = np.cumsum(padded) - padded
        self._extents = list(zip(self._starts.tolist(), self.layout.sizes.tolist(), strict=True))
        width = int(padded.sum()) + 8  # the last bytes take the accesses that are out of bounds
        if width * lane_count > _MAX_PRIVATE_BYTES:
            raise InconclusiveError(f"its lanes need more than {_MAX_PRIVATE_BYTES >> 20} MB of private memory")
        self._rows = np.arange(lane_count)[:, None]
        self._pending: defaultdict[int, dict[int, _Pending]] = defaultdict(dict)
        """By variable and offset. Those of one variable never overlap."""
        self._active, self._active_bits = np.zeros(0, bool), 0
        self._data = np.tile(_GARBAGE, -(-lane_count * width // len(_GARBAGE)))[: lane_count * width].reshape(-1, width)
        self._states = np.full((lane_count, width), UNDEFINED, np.uint8)
        self._state_columns = {size: self._states.view(f"u{size}") for size in (1, 2, 4, 8)}
        for variable in variables:
            if variable.initializer is not None:
                start, content = self._span(variable).start, variable.initializer[: variable.size]
                self._data[:, start : start + len(content)] = np.frombuffer(content, np.uint8)
                self._states[:, start : start + len(content)] = DEFINED

    def arrays(self) -> Iterator[Lanes]:
        """Yields the arrays that hold the content."""
        yield self._data
        for pending in self._pending.values():
            for value, mask, _ in pending.values():
                yield from (value.lanes, mask)

    def enter(self, variables: Sequence[Variable]) -> None:
        """Marks a function's variables as undefined, as they are at the start of each call."""
        if variables:
            self._states[:, self._span(variables[0]).start : self._span(variables[-1]).stop] = UNDEFINED
            for variable in variables:
                self._pending.pop(self.layout.numbers[variable], None)

    def mark_undefined(self, address: int | None, mask: Lanes) -> None:
        """Makes the variable at an address undefined, or else all of them."""
        number = None if address is None else self.layout.split(address)[0]
        for each in list(self._pending) if number is None else [number]:
            self._write_back(each)
        start, size = (0, self._states.shape[1]) if number is None else self._extents[number]
        self._states[mask, start : start + size] = UNDEFINED

    def load(self, pointer: Lanes, offset: int, type: Type, active: Lanes) -> Tracked:
        if active is not self._active:
            self._activate(active)
        if len(pointer) > 1 and len(pointer := _narrowed(pointer, active)) > 1:
            return self._gather(pointer, offset, type, active)
        number, within = divmod((pointer.item() + offset) & _ADDRESS_MASK, self.layout.stride)
        if stored := self._pending[number].get(within):
            value, _, bits = stored
            if value.lanes.dtype == type.dtype and bits | self._active_bits == bits:
                return value if value.undefined is None else Tracked(value.lanes, some(value.undefined & active))
        size = type.size
        if not self._is_column(number, within, size):
            return self._gather(pointer, offset, type, active)
        if stored or self._overlaps_pending(number, within, size):
            self._write_back(number)
        column = (self._extents[number][0] + within) // size
        lanes = self._data[:, column] != 0 if type.kind == "bool" else self._data.view(type.dtype)[:, column].copy()
        if not np.count_nonzero(self._state_columns[size][:, column]):
            return Tracked(lanes)
        return _loaded(lanes, self._states[:, column * size : column * size + size], type, active)

    def store(self, pointer: Lanes, offset: int, value: Tracked, active: Lanes) -> Lanes | None:
        """Stores a value, and returns the lanes that are out of bounds."""
        if active is not self._active:
            self._activate(active)
        if len(pointer) > 1 and len(pointer := _narrowed(pointer, active)) > 1:
            return self._scatter(pointer, offset, value, active)
        number, within = divmod((pointer.item() + offset) & _ADDRESS_MASK, self.layout.stride)
        stored, bits = self._pending[number].get(within), self._active_bits
        if stored and stored[0].lanes.dtype == value.lanes.dtype:
            old, old_mask, old_bits = stored
            if bits | old_bits != bits:
                value, active, bits = choose(active, value, old), active | old_mask, bits | old_bits
        elif not self._is_column(number, within, value.lanes.itemsize):
            return self._scatter(pointer, offset, value, active)
        elif stored or self._overlaps_pending(number, within, value.lanes.itemsize):
            self._write_back(number)
        self._pending[number][within] = value, active, bits
        return None

    def _activate(self, active: Lanes) -> None:
        self._active, self._active_bits = active, int.from_bytes(active.tobytes())

    def _is_column(self, number: int, offset: int, size: int) -> bool:
        return number < len(self._extents) and offset + size <= self._extents[number][1] and offset % size == 0

    def _overlaps_pending(self, number: int, offset: int, size: int) -> bool:
        """Returns whether an aligned access overlaps a pending store that starts elsewhere."""
        if pending := self._pending[number]:
            for other in pending.keys() & range(offset & -8, offset + size):
                if offset < other + pending[other][0].lanes.itemsize:
                    return True
        return False

    def _write_back(self, number: int) -> None:
        for offset, (value, mask, _) in self._pending.pop(number, {}).items():
            size, states = value.lanes.itemsize, byte_states(value)
            column = (self._extents[number][0] + offset) // size
            np.copyto(self._data.view(value.lanes.dtype)[:, column], value.lanes, where=mask)
            if states is None:
                np.copyto(self._state_columns[size][:, column], DEFINED, where=mask)
            else:
                np.copyto(self._states[:, column * size : column * size + size], states[:, None], where=mask[:, None])

    def _gather(self, pointer: Lanes, offset: int, type: Type, active: Lanes) -> Tracked:
        cells, is_outside = self._cells(pointer, offset, type.size)
        states = self._states[self._rows, cells]
        states[is_outside] = UNDEFINED
        return _loaded(from_bytes(self._data[self._rows, cells], type), states, type, active)

    def _scatter(self, pointer: Lanes, offset: int, value: Tracked, active: Lanes) -> Lanes | None:
        cells, is_outside = self._cells(pointer, offset, value.lanes.itemsize)
        places, states = (self._rows[active], cells[active]), byte_states(value)
        self._data[places] = to_bytes(np.broadcast_to(value.lanes, active.shape)[active])
        self._states[places] = DEFINED if states is None else np.broadcast_to(states, active.shape)[active, None]
        return some(is_outside & active)

    def _span(self, variable: Variable) -> slice:
        start, size = self._extents[self.layout.numbers[variable]]
        return slice(start, start + size)

    def _cells(self, pointer: Lanes, offset: int, size: int) -> tuple[Lanes, Lanes]:
        """Returns each lane's bytes in its row, which are then up to date, and the lanes that are out of bounds."""
        numbers, offsets = self.layout.split_all(np.broadcast_to(pointer + offset % 2**32, len(self._rows)))
        for number in set(numbers.tolist()):
            self._write_back(number)
        is_outside = offsets + size > self.layout.sizes[numbers]
        firsts = np.where(is_outside, self._starts[-1], self._starts[numbers] + offsets)
        return firsts[:, None] + np.arange(size), is_outside


def _narrowed(pointer: Lanes, active: Lanes) -> Lanes:
    """Returns a pointer as one element, if it is the same in all active lanes."""
    used = pointer[active]
    return used[:1] if len(used) and used.tobytes() == used[:1].tobytes() * len(used) else pointer


def _loaded(lanes: Lanes, states: Lanes, type: Type, active: Lanes) -> Tracked:
    undefined = undefined_reads(states, type)
    return Tracked(lanes, None if undefined is None else some(undefined & active))
