"""Sets of inputs that are interpreted side by side must give what each gives alone."""

import pytest

from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.verify import SeededInputs
from shaderdelta.compiler.verify.batching import can_batch, interpret_batch
from shaderdelta.compiler.verify.compare import difference, observations
from shaderdelta.compiler.verify.decoding import DecodedModule
from shaderdelta.compiler.verify.interpreter import interpret
from tests.compiler.frontends.shaders import glsl

from .modules import shader

SEEDS = (0, 1, 3, 5)

FRAGMENT = """
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(binding = 0) uniform Settings { int taps; float cutoff; vec4 weights[16]; };
layout(binding = 1) uniform sampler2D image;
layout(binding = 2) readonly buffer Offsets { float offsets[]; };
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int row;
layout(location = 0) out vec4 colour;
const float TABLE[4] = float[](1, 3, 5, 7);
void main() {
    float edge = subgroupAdd(dFdx(uv.x)), seen[4], sometimes;
    if (uv.y > 0.3) sometimes = gl_FragCoord.x;
    vec2 sum = vec2(0);
    for (int i = 0; i < taps && sum.x < 2; i++) {
        sum += textureLod(image, uv + offsets[i + row], 0).xy * weights[i].x * weights[row & 15].y;
        seen[i & 3] = sum.y * TABLE[row & 3];
    }
    if (taps > 4 && uv.x < cutoff / 2) discard;
    colour = vec4(sum.x, edge, seen[row & 3], sometimes);
}
"""


def test_a_batch_gives_the_runs_that_its_sets_give_alone():
    module = read_shader("spirv", glsl("fragment", FRAGMENT, "--target-env=vulkan1.1"))[0].translate()
    decoded = DecodedModule(module)
    assert can_batch(decoded)
    batch = interpret_batch(decoded, [SeededInputs(module, seed) for seed in SEEDS], 16)
    for seed, together in zip(SEEDS, batch, strict=True):
        alone = interpret(decoded, SeededInputs(module, seed), 16)
        assert (together.steps, together.blocks_run) == (alone.steps, alone.blocks_run)
        assert observations(together) == observations(alone)
        assert difference(alone, together) is None
        for key, undefined in alone.undefined_outputs.items():
            assert together.undefined_outputs[key].tolist() == undefined.tolist()
    assert len({run.steps for run in batch}) > 2
    assert {run.discarded.any() for run in batch} == {False, True}
    assert any(lanes[~run.discarded].any() for run in batch for lanes in run.undefined_outputs.values())


@pytest.mark.parametrize(
    "body",
    [
        "store %own, 1",
        "%r: i32 = atomic @other, 1 operation=add",
        "image_store @image, %lane, 5, 0 dim=2d roles=(image coord coord data)",
        "var @v: private size=4\n%r: i32 = bitcast @v\noutput %r",
    ],
)
def test_lanes_that_could_tell_are_not_batched(body):
    assert not can_batch(DecodedModule(shader(body, stage="fragment")))


def test_a_batch_gives_no_runs_if_one_set_reaches_its_limit():
    module = shader("output %x", stage="fragment")
    input_sets = [SeededInputs(module, seed) for seed in SEEDS]
    assert len(interpret_batch(DecodedModule(module), input_sets)) == len(SEEDS)
    input_sets[2].step_limit = 1
    assert interpret_batch(DecodedModule(module), input_sets) == []
