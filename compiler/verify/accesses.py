"""Performs the interpreter's loads, stores and atomics, through any kind of pointer.

Private and shared pointers are addresses in a `Layout`. All others are 64-bit addresses, even where the IR
gives them 32 bits. `active` is a mask over all lanes.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ..ir import Module, Type, Variable, ops
from ..ir.arithmetic import Lanes, raw_bits
from ..ir.interface import ATOMIC_OPERATIONS
from ..ir.types import GENERIC, GLOBAL, PRIVATE, READ_ONLY_SPACES, SHARED, UNIFORM
from .addresses import APERTURES, REGION_SHIFT, SHARED_REGION, add_offset, shared_addresses
from .errors import InconclusiveError
from .execution import Execution
from .inputs import BOUND_SPACES, DYNAMIC_SHARED_MEMORY
from .local_memory import Layout, PrivateMemory
from .shadow import Hazards, Shadow
from .tracked import Tracked, choose, either, some


class Accesses:
    def __init__(self, module: Module, execution: Execution, hazards: Hazards, layout_shift: int) -> None:
        self._inputs = execution.inputs
        self._memory = execution.memory
        self.shadow = Shadow(execution.memory, hazards)
        self._module, self._layout_shift = module, layout_shift
        self._shared = Layout([variable for variable in module.variables if variable.type is SHARED], layout_shift)
        for variable in self._shared.numbers:
            if variable.initializer:
                addresses = shared_addresses(np.arange(len(variable.initializer)) + self._shared.address_of(variable))
                content = Tracked(np.frombuffer(variable.initializer, np.uint8))
                self.shadow.write(self._memory.cells(addresses, 1), np.zeros(len(addresses), int), content)
                self.shadow.end_phase()

    @cached_property
    def private(self) -> PrivateMemory:
        return PrivateMemory(self._module, self._inputs.lane_count, self._layout_shift)

    def address_of(self, variable: Variable) -> Lanes:
        if variable.type in APERTURES:
            layout = self._shared if variable.type is SHARED else self.private.layout
            return np.array([layout.address_of(variable)], np.uint32)
        return np.array([self._inputs.start_of(variable)], np.uint64)

    def load(self, space: Type, pointer: Tracked, offset: int, type: Type, active: Lanes) -> Tracked:
        _refuse_bound_pointer(type)
        if space is PRIVATE:
            value = self.private.load(pointer.lanes, offset, type, active)
        elif space is UNIFORM and len(pointer.lanes) == 1 and pointer.undefined is None:
            known, key = self._inputs.uniforms, (pointer.lanes.item(), offset, type)
            if key not in known:
                known[key] = self._load_constant(_addresses(space, pointer.lanes, offset), type, active).lanes
            value = Tracked(known[key])
        elif space in READ_ONLY_SPACES:
            value = self._load_constant(_addresses(space, pointer.lanes, offset), type, active)
        elif space is GENERIC:
            value = Tracked(np.zeros(1, type.dtype))
            for part, lanes, mask in _split_generic(pointer.lanes, active):
                value = choose(mask, self.load(part, Tracked(lanes), offset, type, mask), value)
        else:
            lanes = active.nonzero()[0]
            addresses = _gather(_addresses(space, pointer.lanes, offset), lanes)
            cells = self._memory.cells_to_read(addresses, type, self._inputs.draw_data)
            undefined = either(
                self.shadow.read(cells, lanes, addresses, type), self._out_of_bounds(space, addresses, type)
            )
            value = self._scatter(lanes, self._memory.read(cells, type), undefined)
        return value if pointer.undefined is None else Tracked(value.lanes, either(value.undefined, pointer.undefined))

    def store(
        self, space: Type, pointer: Lanes, offset: int, type: Type, value: Tracked, active: Lanes
    ) -> Lanes | None:
        """Stores a value.

        Returns the lanes that stored outside their private variables, and so may have broken anything.
        """
        _refuse_bound_pointer(type)
        if space is PRIVATE:
            return self.private.store(pointer, offset, value, active)
        if space is GENERIC:
            parts = _split_generic(pointer, active)
            return either(*[self.store(part, lanes, offset, type, value, mask) for part, lanes, mask in parts])
        lanes = active.nonzero()[0]
        addresses = _gather(_addresses(space, pointer, offset), lanes)
        if self._out_of_bounds(space, addresses, type) is not None:
            self.shadow.mark_undefined(SHARED_REGION)
        undefined = None if value.undefined is None else _gather(value.undefined, lanes)
        self.shadow.write(
            self._memory.cells(addresses, type.size), lanes, Tracked(_gather(value.lanes, lanes), undefined)
        )
        return None

    def atomic(
        self,
        space: Type,
        pointer: Tracked,
        offset: int,
        operation: str,
        type: Type,
        operands: Sequence[Tracked],
        active: Lanes,
        is_used: bool,
    ) -> Tracked:
        """Performs an atomic. One whose result is unused counts as no read, so it cannot race as one."""
        if space is GENERIC:
            value = Tracked(np.zeros(1, type.dtype))
            for part, lanes, mask in _split_generic(pointer.lanes, active):
                within = Tracked(lanes, pointer.undefined)
                value = choose(mask, self.atomic(part, within, offset, operation, type, operands, mask, is_used), value)
            return value
        if space is PRIVATE:
            return self._private_atomic(pointer, offset, operation, type, operands, active)
        lanes = active.nonzero()[0]
        addresses = _gather(_addresses(space, pointer.lanes, offset), lanes)
        if self._out_of_bounds(space, addresses, type) is not None:
            self.shadow.mark_undefined(SHARED_REGION)
        cells = self._memory.cells_to_read(addresses, type, self._inputs.draw_data)
        undefined = self.shadow.read(cells, lanes, addresses, type) if is_used else None
        found = self._memory.update(cells, operation, type, *[_gather(operand.lanes, lanes) for operand in operands])
        undefined_operands = either(*[operand.undefined for operand in operands])
        self.shadow.update(
            cells, lanes, operation, type, None if undefined_operands is None else _gather(undefined_operands, lanes)
        )
        value = self._scatter(lanes, found, undefined)
        return Tracked(value.lanes, either(value.undefined, pointer.undefined))

    def mark_undefined(self, space: Type, pointer: Lanes | None, mask: Lanes) -> None:
        """Marks all that these lanes' pointer could reach as undefined. With no pointer, that is the whole space."""
        if space is GENERIC:
            everywhere = [(part, None, mask) for part in (*APERTURES, GLOBAL)]
            for part, lanes, within in everywhere if pointer is None else _split_generic(pointer, mask):
                self.mark_undefined(part, lanes, within)
        elif space is SHARED:
            self.shadow.mark_undefined(SHARED_REGION)
        elif space is PRIVATE:
            self.private.mark_undefined(pointer.item() if pointer is not None and len(pointer) == 1 else None, mask)
        elif pointer is None:
            self.shadow.mark_undefined(None)
        else:
            for region in set((_gather(pointer, mask.nonzero()[0]) >> REGION_SHIFT).tolist()):
                self.shadow.mark_undefined(region)

    def _load_constant(self, addresses: Lanes, type: Type, active: Lanes) -> Tracked:
        lanes = active.nonzero()[0] if len(addresses) > 1 else None
        cells = self._memory.cells_to_read(
            addresses if lanes is None else addresses[lanes], type, self._inputs.draw_setting
        )
        value = Tracked(self._memory.read(cells, type), self.shadow.read_constant(cells))
        return value if lanes is None else self._scatter(lanes, value.lanes, value.undefined)

    def _private_atomic(
        self, pointer: Tracked, offset: int, operation: str, type: Type, operands: Sequence[Tracked], active: Lanes
    ) -> Tracked:
        old, new = self.load(PRIVATE, pointer, offset, type, active), operands[0].lanes
        if (op := ATOMIC_OPERATIONS[operation]) is not None:
            new = ops.evaluate(op, type, [old.lanes, new])
        elif operation == "compare_exchange":
            new = np.where(raw_bits(old.lanes) == raw_bits(operands[1].lanes), new, old.lanes)
        undefined = either(old.undefined, *[operand.undefined for operand in operands])
        if self.private.store(pointer.lanes, offset, Tracked(new, undefined), active) is not None:
            raise InconclusiveError("an atomic is out of bounds")
        return old

    def _out_of_bounds(self, space: Type, addresses: Lanes, type: Type) -> Lanes | None:
        """Returns the lanes whose access is out of bounds.

        Only shared memory has bounds: buffers and global memory have no end.
        """
        if space is not SHARED:
            return None
        offsets = addresses.astype(np.uint32)
        return some(self._shared.are_outside(offsets, type.size) & (offsets < DYNAMIC_SHARED_MEMORY))

    def _scatter(self, lanes: Lanes, values: Lanes, undefined: Lanes | None) -> Tracked:
        def spread(array: Lanes) -> Lanes:
            whole = np.zeros(self._inputs.lane_count, array.dtype)
            whole[lanes] = array
            return whole

        return Tracked(spread(values), None if undefined is None else spread(undefined))


def spacecast(pointer: Lanes, source: Type, target: Type) -> Lanes:
    if target in APERTURES:
        return pointer.astype(np.uint32)
    return pointer.astype(np.uint64) | APERTURES[source] << 32 if source in APERTURES else pointer


def is_private(space: Type, pointer: Lanes) -> Lanes:
    return np.asarray(pointer >> 32 == APERTURES[PRIVATE] if space is GENERIC else [space is PRIVATE])


def _split_generic(pointer: Lanes, active: Lanes) -> Iterator[tuple[Type, Lanes, Lanes]]:
    """Yields each space that some lanes point into, with the pointer cast to that space, and those lanes."""
    for space, aperture in APERTURES.items():
        if (mask := some(active & (pointer >> 32 == aperture))) is not None:
            yield space, pointer.astype(np.uint32), mask
            active = active & ~mask
    if np.count_nonzero(active):
        yield GLOBAL, pointer, active


def _addresses(space: Type, pointer: Lanes, offset: int) -> Lanes:
    if space is SHARED:
        return shared_addresses(pointer + offset % 2**32)
    if not offset:
        return pointer
    step = np.array([offset % 2**64], np.uint64)
    return add_offset(pointer, step) if space in BOUND_SPACES else pointer + step


def _gather(array: Lanes, lanes: Lanes) -> Lanes:
    return array[lanes] if len(array) > 1 else array.repeat(len(lanes))


def _refuse_bound_pointer(type: Type) -> None:
    if type in BOUND_SPACES:
        raise InconclusiveError(f"it keeps a {type} pointer in memory")
