"""Whole programs through the optimiser, the back end and the simulator: generated ones, and some bundled shaders."""

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.corpus import bundled_corpus
from tests.compiler.generator import generate, random_settings, try_program

SOME_SHADERS = sorted([*bundled_corpus().rglob("*.spv"), *bundled_corpus().rglob("*.ll")])[::12]


@pytest.mark.parametrize(("registers", "pressure", "seeds"), [(128, 0, range(40)), (20, 30, range(40, 70))])
def test_generated_programs(registers, pressure, seeds):
    verdicts = []
    for seed in seeds:
        settings = random_settings(seed) | {"gen9.registers": registers}
        verdicts += try_program(generate(seed, pressure=pressure), settings, ["gen9"])[1]
    assert sum(verdict.name == "match" for verdict in verdicts) >= 0.95 * len(verdicts)


def test_bundled_shaders_with_a_full_and_a_shrunken_register_file():
    configurations = [configure(), configure(settings={"gen9.registers": 16})]
    programs = [
        program
        for path in SOME_SHADERS
        for program in compile_shader(
            "llvm" if path.suffix == ".ll" else "spirv", path.read_bytes(), configurations, ["gen9"], verify=True
        )
    ]
    assert [program.error for program in programs if program.status != "ok"] == []
    assert sum(program.verified == "match" for program in programs) >= 0.95 * len(programs)
    assert sum(program.code.metrics["spills"] > 0 for program in programs) >= 3
