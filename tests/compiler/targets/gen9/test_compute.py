"""What gen9 makes of compute shaders, from GLSL."""

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from tests.compiler.frontends.shaders import glsl

SUM_OF_SUBGROUPS = """
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 24) in;
layout(binding = 0) buffer B { uint parts[24]; uint totals[]; };
shared uint partial[24];
void main() {
    partial[gl_LocalInvocationID.x] = parts[gl_LocalInvocationID.x];
    barrier();
    uint total = 0;
    [[unroll]] for (uint i = 0; i < gl_NumSubgroups; i++) total += partial[i];
    totals[gl_LocalInvocationID.x] = total;
}
"""


def test_a_loop_over_the_subgroups_keeps_only_the_trips_that_it_can_take():
    binary = glsl("comp", SUM_OF_SUBGROUPS, "--target-env=vulkan1.2")
    programs = compile_shader("spirv", binary, [configure()], ["gen9"], verify=True)
    assert [program.verified for program in programs] == ["match", "match"]
    assert programs[0].code.annotated_assembly().count("read slm") == 3
