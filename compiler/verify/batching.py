"""Interprets a vertex or fragment shader on several sets of inputs at once, with their lanes side by side.

NumPy takes little longer over a few hundred lanes than over 64. Where lanes share no memory that they write, they
cannot tell the difference, so only what reads the inputs has to be done for each set in turn.
"""

import copy
from collections.abc import Sequence

import numpy as np

from ..ir import Block, Instr, ops
from ..ir.arithmetic import Lanes, any_lane
from ..ir.types import GENERIC, PRIVATE, SHARED
from .decoding import DecodedModule
from .errors import InconclusiveError
from .inputs import SeededInputs
from .interpreter import DEFAULT_SUBGROUP_SIZE, Interpretation, Interpreter
from .shadow import Hazards
from .tracked import Tracked

_WIDTH = DEFAULT_SUBGROUP_SIZE
"""The lanes of one set. No quad or subgroup reaches into the next."""

_READS_INPUTS = frozenset(
    (ops.INPUT, ops.INPUT_AT, ops.SYSTEM, ops.ARGUMENT, ops.BUFFER_SIZE, ops.LOAD, ops.IMAGE_LOAD)
) | {op for op in ops.OPS.values() if op.effect is ops.Effect.TEXTURE}


def can_batch(decoded: DecodedModule) -> bool:
    if decoded.module.stage == "compute" or decoded.module.workgroup_size or decoded.may_reveal_addresses:
        return False
    for instr in decoded.instrs:
        if instr.op in (ops.STORE, ops.ATOMIC, ops.IMAGE_STORE, ops.IMAGE_ATOMIC):
            if instr.args[0].type is not PRIVATE:
                return False
        elif instr.op is ops.LOAD and instr.args[0].type is GENERIC:
            return False
    return True


def interpret_batch(
    decoded: DecodedModule, input_sets: Sequence[SeededInputs], subgroup_size: int = DEFAULT_SUBGROUP_SIZE
) -> list[Interpretation]:
    """Returns the run that `interpret` would give for each set, or no runs at all if any of them reaches a limit."""
    joined = copy.copy(input_sets[0])
    joined.lane_count = _WIDTH * len(input_sets)
    joined.lanes = np.arange(joined.lane_count)
    try:
        whole, *runs = (
            Interpretation(decoded.module, inputs, subgroup_size, Hazards()) for inputs in (joined, *input_sets)
        )
        with np.errstate(all="ignore"):
            _BatchInterpreter(decoded, whole, runs).run()
    except InconclusiveError:
        return []
    for index, run in enumerate(runs):
        own = slice(index * _WIDTH, (index + 1) * _WIDTH)
        run.discarded, run.poisoned, run.output_types = whole.discarded[own], whole.poisoned[own], whole.output_types
        run.outputs, run.has_output, run.undefined_outputs = (
            {key: lanes[own] for key, lanes in each.items()}
            for each in (whole.outputs, whole.has_output, whole.undefined_outputs)
        )
    return runs


class _BatchInterpreter(Interpreter):
    def __init__(self, decoded: DecodedModule, whole: Interpretation, runs: list[Interpretation]) -> None:
        super().__init__(decoded, whole)
        self._parts = [(index * _WIDTH, run, Interpreter(decoded, run)) for index, run in enumerate(runs)]
        for variable in decoded.module.variables:
            if variable.type not in (PRIVATE, SHARED):
                for run in runs:
                    run.inputs.start_of(variable)  # which puts a table into that set's memory

    def _count(self, block: Block, steps: int) -> None:
        active = self._active.tobytes()
        for first, run, _ in self._parts:
            if active.find(1, first, first + _WIDTH) >= 0:
                run.blocks_run.add(block)
                run.step(steps)

    def results_of(self, instr: Instr, args: list[Tracked], active: Lanes) -> list[Tracked] | None:
        if instr.op not in _READS_INPUTS or (instr.op is ops.LOAD and instr.args[0].type is PRIVATE):
            return super().results_of(instr, args, active)
        found = []
        for first, _, part in self._parts:
            own = slice(first, first + _WIDTH)
            is_running = any_lane(mask := active[own])
            found.append(part.results_of(instr, [_part(arg, own) for arg in args], mask) if is_running else None)
        filler = next(filter(None, found))
        return list(map(_joined, zip(*[results or filler for results in found], strict=True)))


def _part(value: Tracked, own: slice) -> Tracked:
    lanes, undefined = value.lanes, value.undefined
    return Tracked(
        lanes[own] if len(lanes) > 1 else lanes,
        undefined[own] if undefined is not None and len(undefined) > 1 else undefined,
    )


def _joined(parts: Sequence[Tracked]) -> Tracked:
    lanes = np.concatenate([part.lanes if len(part.lanes) > 1 else part.lanes.repeat(_WIDTH) for part in parts])
    undefined = None
    for index, part in enumerate(parts):
        if part.undefined is not None:
            undefined = np.zeros(len(lanes), bool) if undefined is None else undefined
            undefined[index * _WIDTH : (index + 1) * _WIDTH] = part.undefined
    return Tracked(lanes, undefined)
