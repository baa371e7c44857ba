"""The calibration benchmark's arithmetic, a run against made-up statistics, and a few figures from RADV."""

import csv
import subprocess
from xml.etree import ElementTree

import pytest

from benchmarks import calibration
from benchmarks.calibration import Point
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.corpus import bundled_corpus
from shaderdelta.toolchains import ToolchainError
from tests.programs import lacking, require_program

REDUCTION = """#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { int values[]; };
void main() { int x = values[gl_LocalInvocationID.x]; values[gl_LocalInvocationID.x] = %s; }
"""


def points(real, ours):
    return [Point("shader", *pair) for pair in zip(real, ours, strict=True)]


def test_rank_correlation_averages_ties():
    assert calibration.rank_correlation(points([1, 2, 3], [10, 1000, 1001])) == pytest.approx(1)
    assert calibration.rank_correlation(points([1, 2, 3, 4], [4, 2, 2, 1])) == pytest.approx(-(0.9**0.5))


def test_standing_still_is_not_agreement():
    assert calibration.agreement(points([0.1, -0.1, 0.1, -0.1], [0.5, -0.01, 0, 0.1])) == 0.5


@pytest.mark.parametrize("hint", ["unroll", "rolled"])
def test_a_hint_reaches_every_loop(hint):
    spirv = (bundled_corpus() / "sorting/top_2.comp.spv").read_bytes()
    (entry,) = read_shader("spirv", calibration.with_hint(spirv, hint))
    assert {loop.hint for function in entry.translate().functions for loop in function.body.loops()} == {hint}


def test_a_run_prints_the_figures_and_fails_on_a_missed_goal(tmp_path, capsys):
    with (tmp_path / "anv_skl.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["shader", "status", "Instruction Count", "Cycle Count", "Spill Count"])
        for name in (f"sorting/top_{count}.comp.spv" for count in (2, 3, 4)):
            narrowest, *_ = compile_shader("spirv", (bundled_corpus() / name).read_bytes(), [configure()], ["gen9"])
            metrics = narrowest.code.metrics
            writer.writerow([name, "ok", metrics["instructions"], 2 * metrics["cycles"], int("4" in name)])
    plot = tmp_path / "plot.svg"

    assert calibration.main(["--statistics", str(tmp_path), "--target", "gen9", "--part=levels", f"--plot={plot}"]) == 1

    _, instructions, cycles, spills = (" ".join(line.split()) for line in capsys.readouterr().out.splitlines())
    assert instructions.endswith("3 1.000 (>= 0.97) 0.0% (<= 15%) 100% +0.0%")
    assert cycles.endswith("50.0% (<= 30%) MISS 0% -50.0%")
    assert spills == "gen9 spills in 0 and the driver in 1: they agree on 66.7%"
    assert len(ElementTree.parse(plot).findall("{*}g")) == 2


def test_subgroup_reductions_cost_what_they_cost_the_installed_aco(tmp_path):
    glslc = require_program("glslc", package="glslc")
    calls = ["subgroupAdd(x)", "subgroupExclusiveMax(x)", "subgroupInclusiveMul(x)", "subgroupClusteredOr(x, 32)"]
    names = [f"{number}.comp.spv" for number in range(len(calls))]
    for name, call in zip(names, calls, strict=True):
        command = [glslc, "--target-env=vulkan1.1", "-fshader-stage=compute", "-", "-o", tmp_path / name]
        subprocess.run(command, input=REDUCTION % call, text=True, check=True)
    try:
        real = calibration.radv_statistics(tmp_path, names, None, jobs=1)
    except ToolchainError:
        lacking("RADV", "mesa-vulkan-drivers")

    for name in names:
        (program,) = compile_shader("spirv", (tmp_path / name).read_bytes(), [configure()], ["vega"])
        assert program.code.metrics["instructions"] == pytest.approx(real[name]["Instructions"], rel=0.15)
