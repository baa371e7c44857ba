"""The work of the back ends and of the verifier grows linearly. It is counted in executed lines, and never timed."""

from functools import partial

import pytest

from shaderdelta.compiler import back_end
from shaderdelta.compiler.ir import parse_module
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.compiler.verify import SeededInputs
from shaderdelta.compiler.verify.decoding import DecodedModule
from shaderdelta.compiler.verify.interpreter import interpret
from tests.compiler.passes.test_growth import lines_executed

EVENLY_SPACED_SIZES = (20, 40, 60)
FEW_REGISTERS = {
    **{f"{target}.max_{file}": size for target in ("vega", "rdna2") for file, size in (("vgprs", 16), ("sgprs", 24))},
    "gen9.registers": 20,
}

START = """compute shader workgroup=(8 1 1)
var @data: buffer size=65536 binding=(0 0)
var @table: uniform size=65536 binding=(0 1)
entry main() {
%v0: i32 = system name=local_id
%byte: i32 = shl %v0, 2
%own: buffer = ptradd @data, %byte
"""


def program(*parts):
    return parse_module(START + "\n".join(line for part in parts for line in part) + "\n}")


def values_kept_across_ifs(size):
    """Both the live values and the blocks grow, and nearly all the values are spilled."""
    ifs = [
        f"%c{k}: bool = ult %v0, {k}\nif %c{k} {{\na{k}:\n%a{k}: i32 = imul %v{k}, %v0\n}} else {{\n"
        f"b{k}:\n%b{k}: i32 = not %v{k}\n}}\n%v{k + 1}: i32 = phi [a{k}: %a{k}], [b{k}: %b{k}]"
        for k in range(size)
    ]
    return program(ifs, [f"store %own, %v{k} offset={64 * k}" for k in range(size)])


def nested_ifs(size):
    """A mask is saved at each level."""
    ifs = [f"%c{k}: bool = ine %v0, {k + 1}\nif %c{k} flatten {{\nstore %own, {k}" for k in range(size)]
    return program(ifs, "}" * size)


def nested_loops(size):
    """A value leaves each of them."""
    heads = [
        f"loop {{\n%x{k}: i32 = load %own\n%c{k}: bool = ieq %x{k}, 999\nif %c{k} {{\nbreak\n}}" for k in range(size)
    ]
    tails = [f"%d{k}: bool = ine %x{k}, 998\nif %d{k} {{\nbreak\n}}\n}}\nstore %own, %x{k}" for k in range(size)]
    return program(heads, reversed(tails))


def undefined_branches(size):
    arm = "{\nstore %own, 1\ndemote false\n}"
    return program(f"%c{k}: bool = ult %v0, undef:i32\nif %c{k} {arm}" for k in range(size))


def assert_linear(work, shape):
    work(shape(EVENLY_SPACED_SIZES[0]))  # fills the caches
    small, medium, large = (lines_executed(partial(work, shape(size))) for size in EVENLY_SPACED_SIZES)
    assert (large - medium) / (medium - small) < 1.05


@pytest.mark.parametrize("shape", [values_kept_across_ifs, nested_ifs, nested_loops])
@pytest.mark.parametrize("target", TARGETS)
def test_compiling(target, shape):
    assert_linear(lambda module: back_end.generate(module, target, Knobs(FEW_REGISTERS), None, False), shape)


@pytest.mark.parametrize("shape", [nested_loops, undefined_branches])
def test_interpreting(shape):
    assert_linear(lambda module: interpret(DecodedModule(module), SeededInputs(module)), shape)


@pytest.mark.parametrize("target", TARGETS)
def test_a_long_chain_of_loads_needs_no_deep_stack(target):
    steps = [f"%p{k}: uniform = ptradd @table, %v{k}\n%v{k + 1}: i32 = load %p{k}" for k in range(600)]
    (variant,) = back_end.generate(program(steps, ["store %own, %v600"]), target, Knobs({}), None, False)
    assert variant.code.metrics["instructions"] > 600
