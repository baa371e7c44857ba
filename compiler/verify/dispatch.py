"""Runs a module on given data rather than on seeded data, to test a front end or the interpreter itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ..ir import Module
from ..ir.arithmetic import Lanes
from ..ir.types import BUFFER, UNIFORM
from .addresses import global_address
from .decoding import DecodedModule
from .execution import OutputKey
from .inputs import SeededInputs, as_type
from .interpreter import DEFAULT_SUBGROUP_SIZE, Interpretation, interpret

BufferKey = tuple[int, int] | int | str | None
"""A set and binding, the offset of a kernel's pointer argument, a global's name, or None for push constants."""


@dataclass(frozen=True)
class Results:
    buffers: dict[BufferKey, Lanes]
    outputs: dict[OutputKey, Lanes]
    """The last workgroup's outputs, with an element for each lane. `discarded` is likewise the last workgroup's."""
    discarded: Lanes


def run_module(
    module: Module,
    buffers: Mapping[BufferKey, Lanes] | None = None,
    arguments: Mapping[int, np.generic] | None = None,
    inputs: Mapping[tuple[int, int], Any] | None = None,
    workgroups: tuple[int, int, int] = (1, 1, 1),
    subgroup_size: int = DEFAULT_SUBGROUP_SIZE,
    step_limit: int = 10_000_000,
) -> Results:
    """Runs a module's workgroups in turn.

    `arguments` go by offset, and `inputs` by location and component. What is not given is seeded.
    """
    contents = {key: np.ascontiguousarray(array) for key, array in (buffers or {}).items()}
    decoded = DecodedModule(module)
    for z, y, x in product(*map(range, reversed(workgroups))):
        seeded = SeededInputs(module)
        seeded.workgroup_id, seeded.workgroup_count, seeded.step_limit = (x, y, z), workgroups, step_limit
        seeded.given_inputs = {key: np.asarray(values) for key, values in (inputs or {}).items()}
        for offset, value in (arguments or {}).items():
            seeded.memory.provide(seeded.arguments + offset, value.tobytes())
        addresses = {key: _bind(module, seeded, key, array) for key, array in contents.items()}
        run = interpret(decoded, seeded, subgroup_size)
        contents = {key: _read_back(run, addresses[key], array) for key, array in contents.items()}
    outputs = {key: as_type(run.outputs[key], type) for key, type in run.output_types.items()}
    return Results(contents, outputs, run.discarded)


def _bind(module: Module, seeded: SeededInputs, key: BufferKey, array: Lanes) -> int:
    named = [
        variable
        for variable in module.variables
        if key == (variable.binding if variable.type in (UNIFORM, BUFFER) else variable.name)
    ]
    address = seeded.start_of(named[0]) if named else global_address("argument", key)
    if isinstance(key, int):
        seeded.memory.provide(seeded.arguments + key, address.to_bytes(8, "little"))
    seeded.memory.provide(address, array.tobytes())
    seeded.buffer_sizes[address] = array.nbytes
    return address


def _read_back(run: Interpretation, address: int, like: Lanes) -> Lanes:
    run.memory.sync_pages()
    return run.memory.data[run.inputs.memory.span(address, like.nbytes)].view(like.dtype).reshape(like.shape)
