"""What the rest of the product takes for granted of any target. A new entry in `TARGETS` is tested here unasked."""

import pytest

from shaderdelta.compiler import back_end
from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir import format_module, parse_module
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.runner import Pass, Runner
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.corpus import bundled_corpus
from tests.compiler.generator import generate

pytestmark = pytest.mark.parametrize("target", TARGETS)

COMMON_METRICS = {"instructions", "cycles", "registers", "code_size", "spills", "fills", "loops", "branches", "copies"}
SOME_SHADERS = sorted([*bundled_corpus().rglob("*.spv"), *bundled_corpus().rglob("*.ll")])[7::25]


@pytest.fixture(scope="module")
def optimized():
    """As the passes leave them, with whatever order their edits gave to edges, phi inputs and use lists."""
    modules = [generate(seed, size=6) for seed in range(6)]
    for path in SOME_SHADERS:
        modules.append(read_shader("llvm" if path.suffix == ".ll" else "spirv", path.read_bytes())[0].translate())
    for module in modules:
        Runner(module, Knobs(configure().knobs)).run(configure().steps)
    return modules


def code_for(module, target):
    return [code for code, _ in back_end.generate(module, target, Knobs({}), None, False)]


def test_the_code_follows_from_the_text_alone_and_not_from_its_names(target, optimized):
    """Machine code is reused wherever the text is equal."""
    for module in optimized:
        twin = parse_module(format_module(module))
        twin.entry.name = "other"
        for number, variable in enumerate(reversed(twin.variables)):
            variable.name = f"v{number}"
        ours, theirs = (code_for(each, target) for each in (module, twin))
        assert [(code.blocks, code.metrics) for code in ours] == [(code.blocks, code.metrics) for code in theirs]


def test_the_common_metrics_agree_with_the_listing(target, optimized):
    for code in (code for module in optimized[::3] for code in code_for(module, target)):
        assert set(code.metrics) >= COMMON_METRICS
        assert code.metrics["instructions"] == sum(len(block.lines) for block in code.blocks)
        assert code.metrics["cycles"] == round(sum(block.cycles for block in code.breakdown))


def test_the_knobs_are_named_after_the_target_and_can_be_set(target):
    for knob in TARGETS[target].knobs:
        assert knob.name.startswith(f"{target}.")
        assert knob.name in configure().knobs


def test_the_lowering_is_out_of_reach_of_the_optimisers_knobs(target):
    for step in back_end.lowering_for(target):
        for each in [step] if isinstance(step, Pass) else step:
            assert each.required and not each.knobs, each.name


def test_the_cycles_of_deep_loops_fit_in_64_bits(target):
    depth, opening = 80, "loop {\nstore @data, 1\nif %done {\nbreak\n}\n"
    head = "compute shader\nvar @data: buffer size=4 binding=(0 0)\nentry main() {\n%done: bool = input location=0\n"
    for code in code_for(parse_module(head + opening * depth + "}\n" * (depth + 1)), target):
        assert code.metrics["loops"] == depth
        assert max(code.metrics.values()) < 2**50
