"""What the toolchains report when they are asked for `times`."""

import pytest

from shaderdelta.compiler import counters
from shaderdelta.corpus import Shader, find_shaders
from shaderdelta.toolchains import Settings, open_toolchain
from testkit.programs import require_program
from testkit.projects import real_shaders

KERNEL = b"define amdgpu_ps float @twice(float %x) {\n  %y = fadd float %x, %x\n  ret float %y\n}\n"


@pytest.fixture
def can_count(monkeypatch):
    """Counts the kernel's own clock in place of instructions, which few virtual machines offer."""
    monkeypatch.setattr(counters, "INSTRUCTIONS", counters.Event(1, 1))
    monkeypatch.setattr(counters, "_MIN_COVERAGE", 0)
    with counters.Counter() as counter:
        sum(range(1000))
    return counter.count(0) is not None


def timed(name, shader):
    with open_toolchain(name, Settings(jobs=1)) as toolchain:
        target = toolchain.describe().targets[0]
        [[program]] = toolchain.measure([shader], [toolchain.configure({})], [target], emit=["times"])
    return program


def test_llvm_times_the_passes_of_both_programs(can_count):
    require_program("llc", package="llvm")
    program = timed("llvm", Shader("twice.ll", "", "llvm", KERNEL))
    assert {"InstCombinePass", "AMDGPU DAG->DAG Pattern Instruction Selection"} <= program.pass_seconds.keys()
    assert not [name for name in program.pass_seconds if name == "Total" or "#" in name or "%" in name]
    assert program.seconds > 0
    assert bool(program.retired) == can_count


def test_the_built_in_compiler_times_each_pass_once():
    program = timed("builtin", *find_shaders(real_shaders()[:1]))
    assert program.pass_seconds["fold_phis"] > 0
    assert sum(program.pass_seconds.values()) <= program.seconds
