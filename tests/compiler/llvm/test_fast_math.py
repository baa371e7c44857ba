"""Float arithmetic is rewritten only as far as its fast-math flags allow."""

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure

FUNCTION = """
declare float @llvm.fmuladd.f32(float, float, float)
define amdgpu_ps float @main(float %a, float %b, float %c) {{
  {}
  ret float %r
}}
"""


def compiled(*lines):
    program, *_ = compile_shader("llvm", FUNCTION.format("\n".join(lines)).encode(), [configure()], ["gen9"])
    return program


@pytest.mark.parametrize(
    ("instruction", "enough", "too_little"),
    [
        ("fadd {} float %a, 0.0", "nsz", "nnan ninf"),
        ("fmul {} float %a, 0.0", "nnan nsz", "nnan"),
        ("fsub {} float %a, %a", "nnan", "nsz"),
        ("fdiv {} float %a, %b", "arcp", "reassoc"),
    ],
)
def test_an_identity_needs_its_flags(instruction, enough, too_little):
    for flags, stays in [("", True), (too_little, True), (enough, False), ("fast", False)]:
        assert (instruction[:4] in compiled("%r = " + instruction.format(flags)).ir) == stays


@pytest.mark.parametrize(("inner", "outer", "sums"), [("fast", "fast", 1), ("", "fast", 2), ("fast", "nsz", 2)])
def test_every_instruction_of_a_pattern_needs_them(inner, outer, sums):
    program = compiled(f"%s = fadd {inner} float %a, 1.0", f"%r = fadd {outer} float %s, 2.0")
    assert program.ir.count("fadd") == sums


@pytest.mark.parametrize(
    ("lines", "is_fused"),
    [
        (["%p = fmul float %a, %b", "%r = fadd float %p, %c"], False),
        (["%p = fmul float %a, %b", "%r = fadd contract float %p, %c"], False),
        (["%p = fmul contract float %a, %b", "%r = fadd contract float %p, %c"], True),
        (["%r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)"], True),
    ],
)
def test_a_product_and_a_sum_are_fused_only_under_contract(lines, is_fused):
    assert ("mad(" in compiled(*lines).code.annotated_assembly()) == is_fused
