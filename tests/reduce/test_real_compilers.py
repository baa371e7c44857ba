"""`reduce` on the built-in compiler and with the real reducers."""

import contextlib
import re
import subprocess

import pytest

from shaderdelta.toolchains.reducers import Candidate, shrink
from testkit.programs import require_program
from testkit.projects import GitFolder, command, real_shaders

# One if is worth folding. The rest has nothing to do with it.
SHADER = """fragment shader
entry main() {{
  %x: f32 = input location=0 component=0
  %n0: f32 = input location=0 component=1
{noise}
  %c: bool = flt %x, %n30
  if %c {{
  t:
    %a: f32 = fadd %x, 1.5
  }} else {{
  e:
    %b: f32 = fmul %x, %n30
  }}
  %r: f32 = phi [t: %a], [e: %b]
  output %r
}}
""".format(noise="\n".join(f"  %n{n + 1}: f32 = {('fsin', 'fsqrt')[n % 2]} %n{n}" for n in range(30)))
KERNEL = """define amdgpu_ps float @main(float %x, float %y) {
  %a = fmul float %x, %y
  %b = fdiv float %a, %y
  %c = fsub float %b, %x
  ret float %c
}
"""


def test_the_result_keeps_its_cause_and_the_report_s_command_shows_it(tmp_path):
    project = GitFolder(tmp_path)
    project.commit("Start", {"shaders/big.ir": SHADER, "shaderdelta.toml": 'corpus = ["shaders"]\npublic = ["*.ir"]'})
    with contextlib.chdir(tmp_path):
        sides = "HEAD", "HEAD:fold_phis.threshold=0"
        printed = command("reduce", *sides, "big", "--metric", "inst", "-o", "out", "--budget", 3600).stdout
        assert "first differ at fold_phis" in printed
        assert "fsin" not in (tmp_path / "out/reduced.ir").read_text()
        assert "saveexec" in (tmp_path / "out/after.s").read_text()
        assert len(command("compile", "out").stdout.splitlines()) == 1

        shown = printed.splitlines()[-1]
        assert shown in (tmp_path / "out/report.md").read_text()
        explained = command(*shown.split()[1:]).stdout
        before, after = map(int, re.search(r"instructions: (\d+) -> (\d+)", explained).groups())
        assert before < after < 20
        assert "First difference: fold_phis" in explained


def reduced_by_tools(candidate, test):
    kept = [candidate.data]
    shrink(candidate, lambda data: test(data) and not kept.append(data))
    return kept[-1]


def test_llvm_reduce_gets_its_answers_from_this_process():
    require_program("llvm-reduce", package="llvm")
    reduced = reduced_by_tools(Candidate.of("llvm", KERNEL.encode()), lambda data: b"fdiv" in data)
    assert b"fdiv" in reduced and b"fmul" not in reduced and b"fsub" not in reduced


def test_spirv_reduce_leaves_valid_spirv_and_stops_when_the_test_raises():
    require_program("spirv-reduce", package="spirv-tools")
    original, kept = real_shaders()[0].read_bytes(), []

    def test(data):
        kept.append(data)
        if len(data) < len(original) / 2:
            raise TimeoutError
        return True

    with pytest.raises(TimeoutError):
        shrink(Candidate.of("spirv", original), test)
    subprocess.run(["spirv-val", "-"], input=kept[-1], check=True)
