"""The interpreter, with the SPIR-V front end, against a real Vulkan driver on every bundled compute shader."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir.types import BUFFER, UNIFORM
from shaderdelta.compiler.verify import InconclusiveError, SeededInputs
from shaderdelta.compiler.verify.addresses import REGION_SHIFT
from shaderdelta.compiler.verify.compare import observations
from shaderdelta.compiler.verify.decoding import DecodedModule
from shaderdelta.compiler.verify.interpreter import interpret
from shaderdelta.compiler.verify.tracked import DEFINED
from testkit.programs import ROOT, lacking

SHADERS = sorted((ROOT / "corpus" / "shaders").glob("*/*.comp.spv"))

# Vulkan lets a driver fuse, reorder and approximate float arithmetic. Integers must be equal.
TOLERANCE = {"rtol": 1e-3, "atol": 1e-4}

SEEDS = (0, 3, 5, 2, 6, 9)
WORLDS_A_SHADER = 2
LARGEST = {BUFFER: 2**22, UNIFORM: 2**16}


class Dispatch:
    """One run of the interpreter, with its buffers cut to a size that a driver can be given."""

    def __init__(self, spirv, module, seed):
        inputs = SeededInputs(module, seed)
        inputs.workgroup_count = (1, 1, 1)
        self.spirv, self.run = spirv, interpret(DecodedModule(module), inputs)
        touched = inputs.memory.addresses_of(np.flatnonzero(inputs.memory.is_fixed[: inputs.memory.size]))
        self.cells = {}
        for variable in [variable for variable in module.variables if variable.type in LARGEST]:
            start = inputs.start_of(variable)
            offsets = touched[touched >> REGION_SHIFT == start >> REGION_SHIFT] - np.uint64(start)
            size = max(int(offsets.max(initial=0)) + 1, variable.size)
            if size > LARGEST[variable.type]:
                raise InconclusiveError("it goes outside any real buffer")
            self.cells[variable] = inputs.memory.span(start, -(-size // 4) * 4)
        self.run.memory.sync_pages()

    def job(self):
        initial = {variable: self.run.inputs.memory.data[cells].tobytes() for variable, cells in self.cells.items()}
        bound = {each.binding[1]: (each.type is UNIFORM, content) for each, content in initial.items() if each.binding}
        return self.spirv, bound, next((content for each, content in initial.items() if not each.binding), b"")

    def disagreements(self, results):
        """(binding, word, ours, theirs) for each defined word that differs by more than the tolerance."""
        found = []
        for variable in [variable for variable in self.cells if variable.type is BUFFER]:
            cells = self.cells[variable]
            ours, theirs = (
                self.run.memory.data[cells].view(np.uint32),
                np.frombuffer(results[variable.binding[1]], "u4"),
            )
            is_defined = (self.run.accesses.shadow.states_of(cells).reshape(-1, 4) == DEFINED).all(axis=1)
            for word in np.flatnonzero(is_defined & ~agree(ours, theirs)):
                found.append((variable.binding[1], int(word), hex(ours[word]), hex(theirs[word])))
        return found


def agree(ours, theirs):
    """Memory has no types. Read as floats, ordinary integers are subnormal or NaN, and those get no tolerance."""
    first, second = ours.view(np.float32), theirs.view(np.float32)
    with np.errstate(all="ignore"):
        are_floats = [(values == 0) | (np.abs(values) >= np.finfo(np.float32).tiny) for values in (first, second)]
        return (ours == theirs) | (are_floats[0] & are_floats[1] & np.isclose(first, second, **TOLERANCE))


def dispatches_of(path):
    spirv, found = path.read_bytes(), []
    module = read_shader("spirv", spirv)[0].translate()
    for seed in SEEDS:
        try:
            dispatch = Dispatch(spirv, module, seed)
        except InconclusiveError:
            continue
        found += [dispatch] if observations(dispatch.run) else []
        if len(found) == WORLDS_A_SHADER:
            break
    return found


def run_on_lavapipe(dispatches):
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")) or lacking(
        "lavapipe", "mesa-vulkan-drivers"
    )
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("lavapipe.py")],
        input=pickle.dumps([dispatch.job() for dispatch in dispatches]),
        capture_output=True,
        env=os.environ | {"VK_ICD_FILENAMES": str(drivers[0]), "MESA_SHADER_CACHE_DISABLE": "true"},
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


@pytest.mark.parametrize("app", sorted({path.parent.name for path in SHADERS}))
def test_buffers_end_as_they_do_on_lavapipe(app):
    by_shader = {path.name: dispatches_of(path) for path in SHADERS if path.parent.name == app}
    assert all(by_shader.values())
    named = [(name, dispatch) for name, dispatches in by_shader.items() for dispatch in dispatches]
    results = run_on_lavapipe([dispatch for _, dispatch in named])
    wrong = {
        (name, dispatch.run.inputs.seed): (len(found), found[:3])
        for (name, dispatch), result in zip(named, results, strict=True)
        if (found := dispatch.disagreements(result))
    }
    assert not wrong


def test_the_comparison_notices_a_wrong_result():
    dispatch = dispatches_of(SHADERS[0])[0]
    untouched = {binding: content for binding, (_, content) in dispatch.job()[1].items()}
    assert dispatch.disagreements(untouched)
    assert not agree(np.array([3, 2**32 - 1], np.uint32), np.array([4, 2**32 - 2], np.uint32)).any()
