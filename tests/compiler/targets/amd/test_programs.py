"""Whole programs through the optimiser, the back end and the simulator: generated ones, and some bundled shaders."""

from functools import cache

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.corpus import bundled_corpus
from tests.compiler.generator import generate, random_settings, try_program
from tests.compiler.targets.amd.compiling import SHRUNK, assert_llvm_agrees, target_and_knobs

SOME_SHADERS = sorted([*bundled_corpus().rglob("*.spv"), *bundled_corpus().rglob("*.ll")])[5::10]
SHRUNK_KNOBS = {f"vega.{name}": value for name, value in SHRUNK.items()}


@pytest.mark.parametrize(
    ("chip", "pressure", "seeds"),
    [
        ("vega", 0, range(50)),
        ("vega", 30, range(50, 80)),
        ("wave64", 0, range(80, 92)),
        ("wave32", 30, range(100, 112)),
    ],
)
def test_generated_programs(chip, pressure, seeds):
    target, knobs = target_and_knobs(chip, SHRUNK if pressure else {})
    verdicts = []
    for seed in seeds:
        verdicts += try_program(generate(seed, pressure=pressure), random_settings(seed) | knobs, [target])[1]
    assert sum(verdict.name == "match" for verdict in verdicts) >= 0.95 * len(verdicts)


@cache
def bundled_programs():
    configurations = [configure(), configure(settings=SHRUNK_KNOBS)]
    return [
        program
        for path in SOME_SHADERS
        for program in compile_shader(
            "llvm" if path.suffix == ".ll" else "spirv", path.read_bytes(), configurations, ["vega"], verify=True
        )
    ]


def test_bundled_shaders_with_full_and_shrunken_register_files():
    programs = bundled_programs()
    assert [program.error for program in programs if program.status != "ok"] == []
    assert sum(program.verified == "match" for program in programs) >= 0.95 * len(programs)
    shrunk = [program.code.metrics for program in programs if program.configuration == 1]
    assert max(metrics["registers"] for metrics in shrunk) <= SHRUNK["max_vgprs"]
    assert sum(metrics["spilled_vgprs"] > 0 for metrics in shrunk) >= 3
    assert sum(metrics["spilled_sgprs"] > 0 for metrics in shrunk) >= 3


def test_llvm_agrees_on_their_encodings():
    assert_llvm_agrees([program.code for program in bundled_programs()])


def test_the_blocks_add_up_to_the_cycles():
    for program in bundled_programs():
        assert round(sum(block.cycles for block in program.code.breakdown)) == program.code.metrics["cycles"]


@pytest.mark.parametrize(("chip", "paths"), [("wave64", SOME_SHADERS[::4]), ("wave32", SOME_SHADERS[2::4])])
def test_bundled_shaders_on_rdna2(chip, paths):
    target, knobs = target_and_knobs(chip, {})
    programs = [
        program
        for path in paths
        for program in compile_shader(
            "llvm" if path.suffix == ".ll" else "spirv",
            path.read_bytes(),
            [configure(settings=knobs)],
            [target],
            verify=True,
        )
    ]
    assert {(program.error, program.verified) for program in programs} == {(None, "match")}
    assert_llvm_agrees([program.code for program in programs], chip)
