"""Compares a run with the interpreter's: bit for bit, with NaNs equal, wherever the interpreter's is defined."""

from collections.abc import Hashable

import numpy as np

from ..ir import Type
from ..ir.arithmetic import Lanes, raw_bits
from ..ir.types import F32, I32, float_type
from .addresses import REGION_SHIFT
from .execution import Execution, OutputKey
from .inputs import as_type
from .interpreter import Interpretation
from .tracked import DEFINED, UNDEFINED


def difference(expected: Interpretation, actual: Execution) -> str | None:
    """Describes the first difference, if there is one."""
    found = _in_discards(expected, actual) or _in_outputs(expected, actual) or _in_memory(expected, actual)
    return found and f"{found} (seed {expected.inputs.seed})"


def observations(run: Interpretation) -> set[Hashable]:
    """Returns the outputs and memory regions that a comparison with this run would test.

    A NaN equals any other, so it does not count.
    """
    seen: set[Hashable] = set()
    if (run.discarded & ~run.poisoned).any():
        seen.add("discard")
    for key, type in run.output_types.items():
        values = as_type(run.outputs[key], type)[_lanes_that_count(run, key)]
        if (values == values).any():
            seen.add(key)
    if len(written := run.accesses.shadow.written_cells()):
        defined = written[run.accesses.shadow.states_of(written) == DEFINED]
        seen.update(np.unique(run.inputs.memory.addresses_of(defined) >> REGION_SHIFT).tolist())
    return seen


def mark_differences_undefined(expected: Interpretation, other: Interpretation) -> None:
    """Makes undefined whatever differs between two valid runs of one module."""
    expected.poisoned |= other.poisoned | (expected.discarded != other.discarded)
    for key, undefined in expected.undefined_outputs.items():
        undefined |= expected.outputs[key] != other.outputs[key] if key in other.outputs else True
    addresses = expected.inputs.memory.addresses_of(_changed_cells(expected, other))
    for region in np.unique(addresses >> REGION_SHIFT).tolist():
        expected.accesses.shadow.mark_undefined(region)


def _lanes_that_count(run: Interpretation, key: OutputKey) -> Lanes:
    return np.asarray(~(run.undefined_outputs[key] | run.discarded | run.poisoned))


def _in_discards(expected: Interpretation, actual: Execution) -> str | None:
    for lane in np.flatnonzero((expected.discarded != actual.discarded) & ~expected.poisoned):
        return f"lane {lane} {'should' if expected.discarded[lane] else 'should not'} be discarded"
    return None


def _in_outputs(expected: Interpretation, actual: Execution) -> str | None:
    for key, type in sorted(expected.output_types.items()):
        name, counts = "output {}[{}].{}".format(*key), _lanes_that_count(expected, key)
        for lane in np.flatnonzero(counts & ~actual.has_output.get(key, np.False_)):
            return f"{name} is not written in lane {lane}"
        if key in actual.outputs:
            wanted, found = (as_type(run.outputs[key], type) for run in (expected, actual))
            is_equal = (raw_bits(wanted) == raw_bits(found)) | (wanted != wanted) & (found != found)
            for lane in np.flatnonzero(counts & ~is_equal):
                return f"{name} in lane {lane} is {_show(found[[lane]], type)}, not {_show(wanted[[lane]], type)}"
    return None


def _changed_cells(first: Execution, second: Execution) -> Lanes:
    size = first.inputs.memory.size
    first.memory.sync_pages()
    second.memory.sync_pages()
    return np.flatnonzero(first.memory.data[:size] != second.memory.data[:size])


def _in_memory(expected: Interpretation, actual: Execution) -> str | None:
    initial, shadow = expected.inputs.memory, expected.accesses.shadow
    if not len(cells := _changed_cells(expected, actual)):
        return None
    states = shadow.states_of(cells)
    wrong = [cells[states == DEFINED]]
    for size in np.unique(states[(states != DEFINED) & (states != UNDEFINED)]).tolist():
        # Any NaN will do. One that is not aligned, or was partly overwritten, goes unchecked.
        floats = np.unique(cells[states == size] // size)[:, None] * size + np.arange(size)
        is_whole = (shadow.states_of(floats.ravel()).reshape(floats.shape) == size).all(axis=1)
        is_nan, was_nan = (np.isnan(run.memory.read(floats, float_type(8 * size))) for run in (actual, expected))
        wrong.append(floats[is_whole & was_nan & ~is_nan, 0])
    addresses = initial.addresses_of(np.concatenate(wrong))
    if not len(addresses):
        return None
    address = int(addresses.min()) & ~3
    word = initial.span(address, 4)[None]
    wanted, found = (_show_word(run.memory.read(word, I32)) for run in (expected, actual))
    writer = shadow.last_writer(word[0])
    source = "which nothing should write" if writer is None else f"from lane {writer}"
    return f"{expected.inputs.describe(address)}, {source}, holds {found}, not {wanted}"


def _show(value: Lanes, type: Type) -> str:
    return f"{value[0]!s} ({raw_bits(value).item():#x})" if type.kind != "bool" else str(value[0]).lower()


def _show_word(word: Lanes) -> str:
    """Formats a word of memory as a float if it looks like one, and otherwise as an integer."""
    as_float = word.view(F32.dtype)
    is_float = 1e-30 < abs(as_float.item()) < 1e30
    return _show(as_float, F32) if is_float else _show(word, I32)
