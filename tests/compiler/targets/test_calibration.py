"""Runs the calibration benchmark against made-up statistics, and compares a few figures with RADV's."""

import csv
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.corpus import bundled_corpus, find_shaders
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain
from testkit.programs import ROOT, lacking, require_program

SHADERS = [f"sorting/top_{count}.comp.spv" for count in (2, 3, 4)]
REDUCTION = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { int values[]; };
void main() { int x = values[gl_LocalInvocationID.x]; values[gl_LocalInvocationID.x] = %s; }
"""


def calibrate(*arguments):
    """Returns the exit status, and the lines printed with single spaces."""
    command = [sys.executable, "-m", "benchmarks.calibration", *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert not result.stderr
    return result.returncode, [" ".join(line.split()) for line in result.stdout.splitlines()]


def write_statistics(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["shader", "status", "Instruction Count", "Cycle Count", "Spill Count"])
        writer.writerows([name, "ok", *row] for name, row in zip(SHADERS, rows, strict=False))


def test_a_run_prints_the_levels_and_fails_on_a_missed_goal(tmp_path):
    rows = []
    for name in SHADERS:
        narrowest, *_ = compile_shader("spirv", (bundled_corpus() / name).read_bytes(), [configure()], ["gen9"])
        rows.append([narrowest.code.metrics["instructions"], 2 * narrowest.code.metrics["cycles"], int("4" in name)])
    write_statistics(tmp_path / "anv_skl.csv", rows)
    plot = tmp_path / "plot.svg"

    status, (_, instructions, cycles, spills) = calibrate(
        "--statistics", tmp_path, "--target=gen9", "--part=levels", "--plot", plot
    )

    assert status == 1
    assert instructions.endswith("3 1.000 (>= 0.97) 0.0% (<= 15%) 100% +0.0%")
    assert cycles.endswith("50.0% (<= 30%) MISS 0% -50.0%")
    assert spills == "gen9 spills in 0 and the driver in 1: they agree on 66.7%"
    assert len(ElementTree.parse(plot).findall("{*}g")) == 2


def test_a_change_counts_where_the_driver_moves(tmp_path):
    """Unrolling these loops saves cycles. The driver is made to agree once, disagree once, and barely move once."""
    for hint in ("branch", "flatten"):
        write_statistics(tmp_path / f"anv_skl_{hint}.csv", [])
    write_statistics(tmp_path / "anv_skl_rolled.csv", [[100, 1000, 0]] * 3)
    write_statistics(tmp_path / "anv_skl_unroll.csv", [[100, cycles, 0] for cycles in (500, 2000, 1010)])

    status, lines = calibrate("--statistics", tmp_path, "--target=gen9", "--part=changes")

    assert status == 1
    assert lines[-1].startswith("rolled to unroll: cycles 2 50.0% (>= 90%) MISS")


def test_subgroup_reductions_cost_what_they_cost_the_installed_aco(tmp_path):
    glslc = require_program("glslc", package="glslc")
    calls = ["subgroupAdd(x)", "subgroupExclusiveMax(x)", "subgroupInclusiveMul(x)", "subgroupClusteredOr(x, 32)"]
    for number, call in enumerate(calls):
        binary = tmp_path / f"{number}.comp.spv"
        command = [glslc, "--target-env=vulkan1.1", "-fshader-stage=compute", "-", "-o", binary]
        subprocess.run(command, input=REDUCTION % call, text=True, check=True)
    try:
        with open_toolchain("radv", Settings(jobs=1)) as toolchain:
            shaders = find_shaders(["."], base=tmp_path)
            real = [program for program, *_ in toolchain.measure(shaders, [toolchain.configure({})], ["vega10"])]
    except ToolchainError:
        lacking("RADV", "mesa-vulkan-drivers")

    assert len(real) == len(calls)
    for expected in real:
        (program,) = compile_shader("spirv", (tmp_path / expected.shader).read_bytes(), [configure()], ["vega"])
        assert program.code.metrics["instructions"] == pytest.approx(expected.metrics["instructions"], rel=0.15)
