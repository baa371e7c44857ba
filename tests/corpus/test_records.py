"""Which of a source and its `.spv` is measured, with the real GLSL compiler."""

import os
import subprocess
from pathlib import Path

import pytest

from shaderdelta.corpus import find_shaders
from shaderdelta.toolchains import Settings, check_options, open_toolchain
from testkit.programs import require_program
from testkit.projects import command

SOURCE = "#version 450\nlayout(location = 0) in vec4 v;\nlayout(location = 0) out vec4 c;\nvoid main() {{ c = {}; }}\n"
# It counts the bytes of a SPIR-V file, and refuses any other.
SPIRV_ONLY = 'spirv-val {shader}; echo "{shader} - FS shader: $(wc -c < {shader}) inst"'


@pytest.fixture(autouse=True)
def _source_and_binary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    require_program("spirv-val", package="spirv-tools")
    Path("a.frag").write_text(SOURCE.format("COLOR"))
    subprocess.run([require_program("glslc", package="glslc"), "-DCOLOR=v", "-c", "a.frag"], check=True)


def measure(name):
    options = check_options(name, {"compile": SPIRV_ONLY} if name == "command" else {})
    with open_toolchain(name, Settings(options=options, jobs=1)) as toolchain:
        shaders, targets = find_shaders(["."]), toolchain.describe().targets[:1]
        ((program,),) = toolchain.measure(shaders, [toolchain.configure({})], targets)
    return program


@pytest.mark.parametrize("name", ["builtin", "command"])
def test_the_source_is_measured_where_it_compiles_and_else_the_binary_with_a_warning(name):
    binary = measure(name)
    assert "may be stale" in binary.warnings[0]
    Path("a.frag").write_text(SOURCE.format("sin(v) * cos(v)"))
    os.utime("a.frag", (0, 0))
    source = measure(name)
    assert source.metrics["instructions"] > binary.metrics["instructions"]
    assert not source.warnings


@pytest.mark.parametrize("name", ["builtin", "command"])
def test_a_crash_of_the_glsl_compiler_does_not_bring_in_the_binary(name, tmp_path_factory, monkeypatch):
    wrapper = tmp_path_factory.mktemp("bin") / "glslc"
    wrapper.write_text('#!/bin/sh\n[ "$1" = --version ] || kill -s KILL $$\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    program = measure(name)
    assert (program.status, program.transient) == ("failed", True)


def test_the_command_vouches_for_the_binary_until_the_source_changes():
    assert command("records", ".").stdout == "Recorded 1 .spv file.\n"
    recorded = measure("builtin")
    assert (recorded.status, recorded.warnings) == ("ok", [])
    Path("a.frag").write_text(SOURCE.format("TYPO"))
    assert "'TYPO' : undeclared identifier" in measure("builtin").error
