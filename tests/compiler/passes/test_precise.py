"""GLSL's `precise`, from the source to the machine code."""

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from tests.compiler.frontends.shaders import glsl

SOURCE = """
layout(location = 0) in vec4 v;
layout(location = 0) out float colour;
void main() {{ {} float sum = {}; colour = sum; }}
"""


def compiled(qualifier, expression, target):
    binary = glsl("fragment", SOURCE.format(qualifier, expression))
    program = compile_shader("spirv", binary, [configure()], [target], verify=True)[0]
    assert (program.status, program.verified) == ("ok", "match")
    return program


@pytest.mark.parametrize("expression", ["v.x * v.y + v.z", "v.x * v.y + v.z * v.w - v.x"])
def test_a_precise_product_is_not_fused(expression):
    # On gen9 only a fused multiply-add is a `mad`. Vega has one that rounds twice.
    assert "mad" in compiled("", expression, "gen9").code.assembly
    assert "mad" not in compiled("precise", expression, "gen9").code.assembly


def test_a_precise_sum_keeps_its_rounding_error():
    assert "fsub" not in compiled("", "(v.x + v.y) - v.y", "vega").ir
    assert "fsub" in compiled("precise", "(v.x + v.y) - v.y", "vega").ir
