"""Holds the memory, outputs and discards of one run of a program. The interpreter and the simulators act through it.

`lanes` holds the numbers of the lanes that take part. Every other array has an element for each of them, or just one.
Values may come typed or as raw bits.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..ir import Block, Instr, Type, ops
from ..ir.arithmetic import Lanes, raw_bits
from ..ir.types import CONSTANT, PRIVATE, SHARED, UNIFORM
from .addresses import private_addresses, shared_addresses
from .errors import StepLimitError
from .inputs import SeededInputs, as_type
from .memory import Memory

OutputKey = tuple[str, int, int]
"""An output's name, index and component."""

TEXEL_STRIDE = 4
"""Bytes from one component of a storage image to the next."""


class Execution:
    def __init__(self, inputs: SeededInputs, subgroup_size: int) -> None:
        self.inputs = inputs
        self.subgroup_size = subgroup_size
        self.memory = Memory(inputs.memory)
        self.outputs: dict[OutputKey, Lanes] = {}
        """Raw bits, widened to 64."""
        self.has_output: dict[OutputKey, Lanes] = {}
        self.discarded = np.zeros(inputs.lane_count, bool)
        self.blocks_run: set[Block] = set()
        """Empty for machine code."""
        self.steps = 0
        # Machine code is longer than its IR, and a simulator may count each subgroup's steps anew.
        self.step_limit = 2 * inputs.step_limit * -(-inputs.lane_count // subgroup_size)

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > self.step_limit:
            raise StepLimitError(self.step_limit, self.blocks_run)

    def run_subgroups(self, start: Callable[[Lanes], Iterator[object]]) -> None:
        """Runs all subgroups, switching between them at barriers.

        `start` takes a subgroup's lanes, and returns a generator that yields at each barrier.
        """
        lanes, size = self.inputs.lanes, self.subgroup_size
        running = [start(lanes[first : first + size]) for first in range(0, len(lanes), size)]
        ended = object()
        with np.errstate(all="ignore"):
            while running:
                running = [subgroup for subgroup in running if next(subgroup, ended) is not ended]

    def system(self, name: str, component: int = 0) -> Lanes:
        """Returns a system value for every lane of the workgroup."""
        return self.inputs.system(name, component, self.subgroup_size)

    def load(self, space: Type, lanes: Lanes, addresses: Lanes, type: Type) -> Lanes:
        """Loads a value for each lane.

        Shared and private addresses are 32-bit offsets in any layout, and all others are 64-bit addresses.
        """
        draw = self.inputs.draw_setting if space in (UNIFORM, CONSTANT) else self.inputs.draw_data
        cells = self.memory.cells_to_read(_flat(space, lanes, addresses), type, draw)
        return self.memory.read(cells, type)

    def store(self, space: Type, lanes: Lanes, addresses: Lanes, values: Lanes) -> None:
        if len(lanes):
            self.memory.write(self.memory.cells(_flat(space, lanes, addresses), values.itemsize), values)

    def atomic(
        self,
        space: Type,
        lanes: Lanes,
        addresses: Lanes,
        operation: str,
        type: Type,
        data: Lanes,
        expected: Lanes | None = None,
    ) -> Lanes:
        if not len(lanes):
            return np.zeros(0, type.dtype)
        cells = self.memory.cells_to_read(_flat(space, lanes, addresses), type, self.inputs.draw_data)
        operands = [as_type(operand, type) for operand in (data, expected) if operand is not None]
        return self.memory.update(cells, operation, type, *operands)

    def image(self, instr: Instr, lanes: Lanes, args: Sequence[Lanes]) -> list[Lanes]:
        """Executes any image opcode.

        The instruction gives only the attributes and types; `args` has an array for each role.
        """
        if instr.op.effect is ops.Effect.TEXTURE:
            return [_for_each(lanes, result) for result in self.inputs.texture(instr, args)]
        space, texels = instr.args[0].type, self.inputs.texel_addresses(instr, args)
        data = [as_type(args[index], instr.args[index].type) for index in data_positions(instr)]
        if instr.op is ops.IMAGE_ATOMIC:
            return [self.atomic(space, lanes, texels, instr.attrs["operation"], instr.result.type, *data)]
        for index, values in enumerate(data):
            self.store(space, lanes, texels + index * TEXEL_STRIDE, values)
        types = [result.type for result in instr.results]
        return [self.load(space, lanes, texels + index * TEXEL_STRIDE, type) for index, type in enumerate(types)]

    def output(self, name: str, index: int, component: int, lanes: Lanes, values: Lanes) -> None:
        key, count = (name, index, component), self.inputs.lane_count
        if key not in self.outputs:
            self.outputs[key], self.has_output[key] = np.zeros(count, np.uint64), np.zeros(count, bool)
        self.outputs[key][lanes], self.has_output[key][lanes] = raw_bits(values), True

    def discard(self, lanes: Lanes) -> None:
        """Marks lanes as discarded or demoted.

        Their outputs no longer count, but the caller must suppress their stores.
        """
        self.discarded[lanes] = True


def data_positions(instr: Instr) -> list[int]:
    """Returns which arguments an image store or atomic writes or compares."""
    return [index for index, role in enumerate(instr.attrs["roles"]) if role in ("data", "expected")]


def _for_each(lanes: Lanes, values: Lanes) -> Lanes:
    return values if values.size == len(lanes) else values.repeat(len(lanes))


def _flat(space: Type, lanes: Lanes, addresses: Lanes) -> Lanes:
    addresses = _for_each(lanes, addresses)
    if space is PRIVATE:
        return private_addresses(lanes, addresses)
    return shared_addresses(addresses) if space is SHARED else addresses.astype(np.uint64, copy=False)
