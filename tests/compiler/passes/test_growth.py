"""The work of the structuriser and the passes grows linearly. It is counted in executed lines, and never timed."""

import gc
import sys
from functools import partial

import pytest

from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir import format_module
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.runner import Runner
from testkit.programs import require_program
from testkit.shapes import SHAPES, as_spirv

EVENLY_SPACED_SIZES = (4, 32, 60)


@pytest.fixture(autouse=True)
def glslc():
    require_program("glslc", package="glslc")


def lines_executed(work):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    gc.disable()  # A collection would run the finalisers of other tests' garbage.
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(previous)
        gc.enable()
    return count


def optimize(binary):
    module, configuration = read_shader("spirv", binary)[0].translate(), configure()
    runner = Runner(module, Knobs(configuration.knobs))
    runner.run(configuration.steps)
    format_module(module)
    assert not runner.record.warnings


@pytest.mark.parametrize(
    ("shape", "allowance"),
    [
        ("nested_ifs", 1.005),
        ("nested_loops", 1.07),  # a loop's counter may need a phi in every loop round it
        ("distant_uses", 1.005),
        ("constant_conditions", 1.005),
        ("indexed_accesses", 1.005),
    ],
)
def test_later_steps_cost_no_more_than_earlier_ones(shape, allowance):
    binaries = [as_spirv(SHAPES[shape].write(size)) for size in EVENLY_SPACED_SIZES]
    optimize(binaries[-1])  # fills the caches

    small, medium, large = (lines_executed(partial(optimize, binary)) for binary in binaries)

    assert (large - medium) / (medium - small) < allowance
