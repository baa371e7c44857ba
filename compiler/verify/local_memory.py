"""Lays out the interpreter's private and shared variables, and holds each lane's private memory."""

from collections.abc import Sequence

import numpy as np

from ..ir import Module, Type, Variable
from ..ir.arithmetic import Lanes
from ..ir.types import PRIVATE
from .errors import InconclusiveError
from .inputs import DYNAMIC_SHARED_MEMORY
from .memory import from_bytes, to_bytes
from .noise import mix
from .tracked import DEFINED, UNDEFINED, Tracked, byte_states, some, undefined_reads

_ALIGNMENT = 256
_MAX_PRIVATE_BYTES = 2**26
_GARBAGE = mix(0, np.arange(509)).view(np.uint8)


class Layout:
    """Spreads variables far apart, so that an address alone tells its variable, and whether it is in bounds."""

    def __init__(self, variables: Sequence[Variable], shift: int = 0) -> None:
        """Gives each variable an address. Layouts with different shifts share none."""
        # An odd number of units, or an index of 2**k could land on another variable.
        self._stride = (
            DYNAMIC_SHARED_MEMORY // (len(variables) + 3) // _ALIGNMENT * 7 // 9 - 2 * shift | 1
        ) * _ALIGNMENT
        self.numbers = {variable: number for number, variable in enumerate(variables, 1)}
        self.sizes = np.array([0, *(variable.size for variable in variables), 0])
        if self.sizes.max() > self._stride:
            raise InconclusiveError("its variables are too large to lay out")

    def address_of(self, variable: Variable) -> int:
        return self.numbers[variable] * self._stride

    def split(self, address: int) -> tuple[int, int]:
        """Returns the variable's number, and the offset in it."""
        number, offset = divmod(address, self._stride)
        return min(number, len(self.sizes) - 1), offset

    def split_all(self, addresses: Lanes) -> tuple[Lanes, Lanes]:
        numbers, offsets = np.divmod(addresses.astype(np.int64), self._stride)
        return np.minimum(numbers, len(self.sizes) - 1), offsets

    def are_outside(self, addresses: Lanes, size: int) -> Lanes:
        numbers, offsets = self.split_all(addresses)
        return np.asarray(offsets + size > self.sizes[numbers])


class PrivateMemory:
    """Private memory, as a row of bytes for each lane.

    Most accesses are to one aligned address in all lanes, which is a column.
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
        self.data = np.resize(_GARBAGE, (lane_count, width))
        self._states = np.full((lane_count, width), UNDEFINED, np.uint8)
        self._state_columns = {size: self._states.view(f"u{size}") for size in (1, 2, 4, 8)}
        for variable in variables:
            if variable.initializer is not None:
                start, content = self._span(variable).start, variable.initializer[: variable.size]
                self.data[:, start : start + len(content)] = np.frombuffer(content, np.uint8)
                self._states[:, start : start + len(content)] = DEFINED

    def enter(self, variables: Sequence[Variable]) -> None:
        """Marks a function's variables as undefined, as they are at the start of each call."""
        if variables:
            self._states[:, self._span(variables[0]).start : self._span(variables[-1]).stop] = UNDEFINED

    def mark_undefined(self, address: int | None, mask: Lanes) -> None:
        """Makes the variable at an address undefined, or else all of them."""
        start, size = (0, self._states.shape[1]) if address is None else self._extents[self.layout.split(address)[0]]
        self._states[mask, start : start + size] = UNDEFINED

    def load(self, pointer: Lanes, offset: int, type: Type, active: Lanes) -> Tracked:
        size = type.size
        if (column := self._column(pointer, offset, size)) is not None:
            lanes = self.data[:, column] != 0 if type.kind == "bool" else self.data.view(type.dtype)[:, column].copy()
            if not np.count_nonzero(self._state_columns[size][:, column]):
                return Tracked(lanes)
            states = self._states[:, column * size : column * size + size]
        else:
            cells, is_outside = self._cells(pointer, offset, size)
            lanes, states = from_bytes(self.data[self._rows, cells], type), self._states[self._rows, cells]
            states[is_outside] = UNDEFINED
        undefined = undefined_reads(states, type)
        return Tracked(lanes, None if undefined is None else some(undefined & active))

    def store(self, pointer: Lanes, offset: int, value: Tracked, active: Lanes) -> Lanes | None:
        """Stores a value, and returns the lanes that are out of bounds."""
        size, states = value.lanes.itemsize, byte_states(value)
        if (column := self._column(pointer, offset, size)) is not None:
            np.copyto(self.data.view(value.lanes.dtype)[:, column], value.lanes, where=active)
            if states is None:
                np.copyto(self._state_columns[size][:, column], DEFINED, where=active)
            else:
                np.copyto(self._states[:, column * size : column * size + size], states[:, None], where=active[:, None])
            return None
        cells, is_outside = self._cells(pointer, offset, size)
        places = self._rows[active], cells[active]
        self.data[places] = to_bytes(np.broadcast_to(value.lanes, active.shape)[active])
        self._states[places] = DEFINED if states is None else np.broadcast_to(states, active.shape)[active, None]
        return some(is_outside & active)

    def _span(self, variable: Variable) -> slice:
        start, size = self._extents[self.layout.numbers[variable]]
        return slice(start, start + size)

    def _column(self, pointer: Lanes, offset: int, size: int) -> int | None:
        if len(pointer) > 1:
            return None
        number, within = self.layout.split((pointer.item() + offset) % 2**32)
        start, limit = self._extents[number]
        return (start + within) // size if within + size <= limit and within % size == 0 else None

    def _cells(self, pointer: Lanes, offset: int, size: int) -> tuple[Lanes, Lanes]:
        numbers, offsets = self.layout.split_all(np.broadcast_to(pointer + offset % 2**32, len(self._rows)))
        is_outside = offsets + size > self.layout.sizes[numbers]
        firsts = np.where(is_outside, self._starts[-1], self._starts[numbers] + offsets)
        return firsts[:, None] + np.arange(size), is_outside
