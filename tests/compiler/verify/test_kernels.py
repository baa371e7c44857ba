"""Kernels whose work depends on the sizes that they are given. A match must come from runs that did that work."""

import pytest

from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir import ops
from shaderdelta.compiler.ir.cfg import enclosing_loop
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.runner import Pass, Runner
from shaderdelta.compiler.verify import Checker, MiscompileError, input_selection
from tests.compiler.frontends.shaders import glsl

INTERFACE = """
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) readonly buffer Q { uint q[]; };
layout(binding = 3) writeonly buffer D { float d[]; };
layout(push_constant) uniform Sizes { uint m, n, k, stride_a, stride_b, stride_d, heads, shared_heads; };
#define LANE gl_LocalInvocationID.x
"""

# The second and third tiles of 16 rows are stored only if the problem is large and its strides agree.
MATRIX_MULTIPLY = """
shared float tile[48];
void main() {
    float sums[3] = float[](0, 0, 0);
    for (uint i = 0; i < k; i += 16) {
        [[unroll]] for (uint part = 0; part < 3; part++)
            if (LANE < 16) tile[16 * part + LANE] = a[(16 * part + LANE) * stride_a + i];
        barrier();
        [[unroll]] for (uint part = 0; part < 3; part++)
            sums[part] += tile[16 * part + LANE % 16] * b[LANE / 16 * stride_b + i];
        barrier();
    }
    [[unroll]] for (uint part = 0; part < 3; part++) {
        uint row = 16 * part + LANE % 16;
        if (row < m && LANE / 16 < n) d[LANE / 16 * stride_d + row] = sums[part];
    }
}
"""

PACKED_DOT_PRODUCT = """
void main() {
    float sum = 0;
    for (uint i = 0; i < k / 256; i++) {
        uint word = q[32 * i + LANE];
        sum += float(word & 15) * b[i] + float(word >> 12 & 15) * b[i + 1] + float(word >> 24 & 15) * b[i + 2];
    }
    d[LANE] = sum;
}
"""

WHOLE_BLOCKS_ONLY = """
void main() {
    for (uint i = gl_WorkGroupID.x * 256; i < m / 256; i++) d[32 * i + LANE] = a[i] + b[LANE];
}
"""

RATIOS = """
void main() {
    uint head = LANE / (heads / shared_heads) + LANE / (m / n) + LANE / (n / k) + LANE / (k / stride_a);
    head += LANE / (stride_a / stride_b) + LANE / (stride_b / stride_d) + LANE / (stride_d / m);
    for (uint i = 0; i < 2; i += k) d[LANE] = a[head] + b[i];
}
"""

LONG_WHEN_ENABLED = """
void main() {
    float sum = 0;
    if (a[0] > 0.5) [[dont_unroll]] for (uint i = 0; i < 60; i++) sum += float(i) * float(LANE);
    d[LANE] = sum;
}
"""


def sums_in_loops(module):
    return [instr for instr in module.entry.body.instrs() if instr.op is ops.FADD and enclosing_loop(instr.block)]


def assert_each_wrong_sum_is_caught(source):
    (entry,) = read_shader("spirv", glsl("compute", INTERFACE + source))
    module, configuration = entry.translate(), configure(None, {"fast_math.enabled": False})
    checker = Checker(module)
    Runner(module, Knobs(configuration.knobs), checker).run(configuration.steps)
    checker.check(module)
    assert checker.verdict.name == "match"
    assert sums_in_loops(module)
    for instr in sums_in_loops(module):
        instr.op = ops.FSUB
        with pytest.raises(MiscompileError, match=r"^miscompiled by wrong: byte \d+ of @"):
            checker.fork(check_each_pass=True).after_change(Pass("wrong", "", lambda context: None), module)
        instr.op = ops.FADD


@pytest.mark.parametrize("name", ["MATRIX_MULTIPLY", "PACKED_DOT_PRODUCT", "WHOLE_BLOCKS_ONLY", "RATIOS"])
def test_a_wrong_instruction_in_the_inner_loop_is_caught(name):
    assert_each_wrong_sum_is_caught(globals()[name])


def test_a_long_loop_is_run_though_some_seeds_skip_it(monkeypatch):
    monkeypatch.setattr(input_selection, "_MAX_SEED_STEPS", 500)
    assert_each_wrong_sum_is_caught(LONG_WHEN_ENABLED)
