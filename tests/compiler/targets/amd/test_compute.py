"""What the AMD targets make of compute shaders, from GLSL. Every program is also executed, and assembled by LLVM."""

from functools import cache

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from tests.compiler.frontends.shaders import glsl
from tests.compiler.targets.amd.compiling import CHIPS, assert_llvm_agrees, mnemonics, target_and_knobs

EXTENSIONS = """
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_quad : require
"""
RESOURCES = """
layout(local_size_x = 96) in;
layout(binding = 0) readonly buffer A { float source[]; };
layout(binding = 1) buffer B { float result[]; };
layout(binding = 2) readonly buffer C { float16_t halves[]; };
layout(binding = 3) buffer D { float16_t half_result[]; };
layout(binding = 4) readonly buffer E { int8_t bytes[]; };
layout(binding = 5) buffer F { uint counter; uint words[]; };
layout(binding = 6) buffer G { uint64_t wide[]; };
layout(binding = 7, r32ui) uniform uimageBuffer texels;
layout(binding = 8) readonly buffer H { f16vec2 pairs[]; };
layout(push_constant) uniform Settings { uint count; uint stride; };
shared float tile[1024];
#define me gl_LocalInvocationID.x
"""


def compute(body):
    return glsl("comp", f"{EXTENSIONS}{RESOURCES}void main() {{ {body} }}", "--target-env=vulkan1.2")


@cache
def compiled(binary, chip="vega", **knobs):
    target, settings = target_and_knobs(chip, knobs)
    (program,) = compile_shader("spirv", binary, [configure(settings=settings)], [target], verify=True)
    assert (program.error, program.verified) == (None, "match")
    return program.code


# A body, and how often each of some mnemonics must occur on Vega.
CHOICES = {
    "constants in indices become offsets, and the accesses merge": (
        "for (uint k = 0; k < 8; k++) result[me * 8 + k] = source[me * 8 + count + k] + 1.0;",
        {"buffer_load_dwordx4": 2, "buffer_store_dwordx4": 2, "buffer_load_dword": 0, "v_add_u32": 0},
    ),
    "a load of a writable buffer does not pass a store": (
        "for (uint k = 0; k < 2; k++) result[me * 2 + k] = uintBitsToFloat(words[me * 2 + k]);",
        {"buffer_load_dword": 2, "buffer_store_dword": 2},
    ),
    "halves merge, and are written in place": (
        "for (uint k = 0; k < 4; k++) half_result[me * 4 + k] = float16_t(source[me + 96 * k]);",
        {"buffer_store_dwordx2": 1, "v_cvt_f16_f32_sdwa": 2, "v_pack_b32_f16": 0},
    ),
    "bytes merge, and are read in place": (
        "for (uint k = 0; k < 4; k++) result[me * 4 + k] = float(bytes[me * 4 + k]);",
        {"buffer_load_dword": 1, "v_cvt_f32_i32_sdwa": 4, "v_bfe_i32": 0},
    ),
    "bytes that may not be aligned stay apart": (
        "result[me] = float(bytes[me * 3]) * float(bytes[me * 3 + 1]);",
        {"buffer_load_ubyte": 2},
    ),
    "a uniform half comes through the scalar cache": (
        "result[me] = float(halves[count]) + float(halves[3]);",
        {"s_buffer_load_dword": 2, "buffer_load_ushort": 0},
    ),
    "packed arithmetic, round a loop": (
        "f16vec2 sum = pairs[me]; for (uint k = 0; k < count; k++) sum += pairs[me + k].yx * halves[me];"
        "sum = max(sum - pairs[me + 1], f16vec2(1, 3)); half_result[2 * me] = sum.x; half_result[2 * me + 1] = sum.y;",
        {"v_pk_fma_f16": 1, "v_pk_add_f16": 1, "v_pk_max_f16": 1, "v_pack_b32_f16": 0, "buffer_store_dword": 1},
    ),
    "packed integers": (
        "words[me] = pack32(unpack16(words[me]) * u16vec2(300) + unpack16(count).yx);",
        {"v_pk_mul_lo_u16": 1, "v_pk_add_u16": 1},
    ),
    "a product of small numbers": ("words[me] = (words[me] >> 8) * me;", {"v_mul_u32_u24": 1, "v_mul_lo_u32": 0}),
    "one bit too many for that": ("words[me] = (words[me] >> 7) * me;", {"v_mul_u32_u24": 0, "v_mul_lo_u32": 1}),
    "a factor of few bits": ("words[me] *= 84;", {"v_lshl_add_u32": 2, "v_mul_lo_u32": 0}),
    "push constants arrive in SGPRs": ("words[me] = count + stride;", {"s_load_dword": 0, "s_load_dwordx2": 0}),
    "a uniform division ends in the scalar unit": (
        "words[me] = count / (stride + 1);",
        {"v_readfirstlane_b32": 1, "s_mul_hi_u32": 2, "v_mul_hi_u32": 0},
    ),
    "pairs in the LDS": (
        "tile[me] = source[me]; tile[me + 128] = source[me + 1]; tile[me + 512] = 1.0; barrier();"
        "result[me] = tile[me ^ 1] + tile[(me ^ 1) + 128];",
        {"ds_write2_b32": 1, "ds_write_b32": 1, "ds_read2_b32": 1, "s_barrier": 1},
    ),
    "a texel buffer, with the channels of its format": (
        "imageStore(texels, int(me), imageLoad(texels, int(me)) + 1);",
        {"buffer_load_format_x": 1, "buffer_store_format_x": 1},
    ),
    "a swap within quads": ("result[me] = subgroupQuadSwapDiagonal(source[me]);", {"v_mov_b32_dpp": 1}),
    "an atomic at one address counts the lanes": (
        "if (source[me] > 0.5) atomicAdd(counter, 1);",
        {"s_bcnt1_i32_b64": 1, "s_ff1_i32_b64": 1, "buffer_atomic_add": 1},
    ),
    "or reduces their operands": ("atomicMax(counter, words[me]);", {"v_max_u32_dpp": 6, "buffer_atomic_umax": 1}),
    "unless one lane does it anyway": ("if (me == 0) atomicMax(counter, words[me]);", {"v_max_u32_dpp": 0}),
    "a 64-bit scan": ("wide[me] = subgroupInclusiveAdd(wide[me]);", {"v_addc_co_u32": 6, "v_mov_b32_dpp": 12}),
}


@pytest.mark.parametrize(("body", "expected"), CHOICES.values(), ids=CHOICES)
def test_choice(body, expected):
    found = mnemonics(compiled(compute(body)))
    assert {name: found.count(name) for name in expected} == expected


@pytest.mark.parametrize("chip", CHIPS)
def test_each_choice_runs_and_assembles(chip):
    assert_llvm_agrees([compiled(compute(body), chip) for body, _ in CHOICES.values()], chip)


def test_a_barrier_for_shared_memory_does_not_wait_for_a_buffer():
    def waits(fence):
        return compiled(compute(f"result[me] = 1.0; {fence} tile[me] = 2.0;")).assembly.count("vmcnt")

    assert (waits("barrier();"), waits("memoryBarrierBuffer();")) == (0, 1)


def test_a_tile_of_sums_holds_no_register_for_an_address():
    """ACO compiles this with 67 VGPRs before scheduling."""
    metrics = compiled(
        compute("""
            float sums[64];
            [[unroll]] for (uint k = 0; k < 64; k++) sums[k] = 0.0;
            for (uint trip = 0; trip < min(count, 2); trip++) {
                [[unroll]] for (uint k = 0; k < 64; k++) sums[k] += source[me * 5 + trip + k * 3] * source[trip];
            }
            [[unroll]] for (uint k = 0; k < 64; k++) result[me * 64 + k] = sums[k];
        """)
    ).metrics
    assert metrics["spills"] == 0
    assert 64 < metrics["pre_sched_vgprs"] < 72


@pytest.mark.parametrize(("index", "loops"), [("material", 0), ("nonuniformEXT(material)", 2)])
def test_only_a_nonuniform_index_takes_a_waterfall_loop(index, loops):
    source = f"""{EXTENSIONS}
        layout(binding = 0) uniform sampler2D albedo[8];
        layout(binding = 1) uniform Tints {{ vec4 tint; }} tints[8];
        layout(location = 0) flat in int material;
        layout(location = 0) out vec4 colour;
        void main() {{ colour = texelFetch(albedo[{index}], ivec2(1), 0) * tints[{index}].tint; }}
    """
    assert compiled(glsl("frag", source)).metrics["loops"] == loops


def test_a_64_bit_division_is_written_out():
    """ACO takes 719 instructions, of which 128 are moves that its allocator leaves."""
    metrics = compiled(compute("wide[me] /= wide[me + 96] | 1;")).metrics
    assert metrics["loops"] == 0
    assert metrics["instructions"] == pytest.approx(719 - 128, rel=0.05)
