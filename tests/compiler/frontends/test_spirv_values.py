"""Runs translated compute shaders against known answers, as glslang writes them and after `spirv-opt -O`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.compiler.frontends.shaders import compute_assembly, glsl, optimized, run

VULKAN_1_3 = "--target-env=vulkan1.3"


@pytest.fixture(params=[bytes, optimized], ids=["raw", "optimized"])
def form(request):
    return request.param


def table_shader(type, names, expressions, heading=""):
    """Each of 16 lanes takes its operands from binding 1, and writes each expression to binding 0."""
    operands = "".join(f"{type} {name} = operands[{index}][lane];" for index, name in enumerate(names))
    stores = "".join(f"results[{index}][lane] = {type}({text});\n" for index, text in enumerate(expressions))
    source = f"""{heading}
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Results {{ {type} results[][16]; }};
        layout(binding = 1) buffer Operands {{ {type} operands[][16]; }};
        void main() {{ uint lane = gl_LocalInvocationIndex; {operands} {stores} }}"""
    return glsl("comp", source, VULKAN_1_3)


def check_table(binary, operands, table, tolerance=0):
    results = run(binary, np.zeros((len(table), *operands.shape[1:]), operands.dtype), operands)
    for (text, expected), found in zip(table.items(), results, strict=True):
        expected = np.broadcast_to(np.asarray(expected).astype(found.dtype), found.shape)
        assert_allclose(found, expected, rtol=tolerance, atol=tolerance, err_msg=text)


def dot(xs, ys):
    return (xs * ys).sum(-1, keepdims=True)


def test_float_functions(form):
    operands = np.random.default_rng(1).uniform(-2, 2, (3, 16, 4)).astype(np.float32)
    a, b, c = operands.astype(np.float64)
    unit_a, unit_b = (x / np.sqrt(dot(x, x)) for x in (a, b))
    k = 1 - 1.2**2 * (1 - dot(unit_a, unit_b) ** 2)
    ramp = np.clip((a + 1) / 2.5, 0, 1)
    table = {
        **{f"{name}(a)": getattr(np, name)(a) for name in ("floor", "ceil", "trunc", "round", "abs", "sign")},
        **{f"{name}(a)": getattr(np, name)(a) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp")},
        **{f"{name}(a)": getattr(np, name)(a) for name in ("exp2", "radians", "degrees")},
        **{f"{name}(abs(a))": getattr(np, name)(abs(a)) for name in ("log", "log2", "sqrt")},
        **{f"a{name}(a / 2)": getattr(np, f"arc{name}")(a / 2) for name in ("sin", "cos", "tan", "sinh", "tanh")},
        "acosh(a + 3)": np.arccosh(a + 3),
        "atan(a, b)": np.arctan2(a, b),
        "roundEven(floor(a) + 0.5)": np.rint(np.floor(a) + 0.5),
        "fract(a)": a % 1,
        "mod(a, b)": a % b,
        "inversesqrt(abs(a))": abs(a) ** -0.5,
        "pow(abs(a), b)": abs(a) ** b,
        "min(a, b) - max(a, c)": np.minimum(a, b) - np.maximum(a, c),
        "clamp(a, 0, 1) + clamp(b, -1, 0.5)": np.clip(a, 0, 1) + np.clip(b, -1, 0.5),
        "mix(a, b, c)": a + (b - a) * c,
        "mix(a, b, greaterThan(a, c))": np.where(a > c, b, a),
        "lessThanEqual(a, b)": a <= b,
        "step(a, b)": b >= a,
        "smoothstep(-1, 1.5, a)": ramp * ramp * (3 - 2 * ramp),
        "fma(a, b, c)": a * b + c,
        "length(a) + distance(b, c)": np.sqrt(dot(a, a)) + np.sqrt(dot(b - c, b - c)),
        "normalize(a)": unit_a,
        "cross(a.xyz, b.xyz), 0": np.pad(np.cross(a[:, :3], b[:, :3]), ((0, 0), (0, 1))),
        "faceforward(a, b, c)": np.where(dot(b, c) < 0, a, -a),
        "reflect(a, b)": a - 2 * dot(a, b) * b,
        "refract(normalize(a), normalize(b), 1.2)": (k >= 0)
        * (1.2 * unit_a - (1.2 * dot(unit_a, unit_b) + abs(k) ** 0.5) * unit_b),
        "modf(a, whole)": np.modf(a)[0],
        "whole": np.modf(a)[1],
        "frexp(a, exponent)": np.frexp(a)[0],
        "ldexp(b, exponent)": np.ldexp(b, np.frexp(a)[1]),
        "isnan(sqrt(a))": a < 0,
        "isinf(1 / max(a, 0))": a <= 0,
        "unpackUnorm4x8(packUnorm4x8(a))": np.rint(np.clip(a, 0, 1) * 255) / 255,
        "unpackSnorm4x8(packSnorm4x8(a))": np.rint(np.clip(a, -1, 1) * 127) / 127,
        "unpackSnorm2x16(packSnorm2x16(a.xy)).xyxy": np.clip(a, -1, 1)[:, [0, 1, 0, 1]],
        "unpackUnorm2x16(packUnorm2x16(a.xy)).xyxy": np.clip(a, 0, 1)[:, [0, 1, 0, 1]],
        "unpackHalf2x16(packHalf2x16(a.xy)).yxyx": a.astype(np.float16)[:, [1, 0, 1, 0]],
        "(a + b)[lane & 3]": (a + b)[range(16), np.arange(16) & 3][:, None],
        "any(lessThan(a, b)) != all(lessThan(a, c + 2))": (a < b).any(-1, keepdims=True)
        != (a < c + 2).all(-1, keepdims=True),
    }
    check_table(form(table_shader("vec4", "abc", table, "vec4 whole; ivec4 exponent;")), operands, table, 1e-4)


def test_matrices(form):
    operands = (np.random.default_rng(2).uniform(-1, 1, (2, 16, 4, 4)) + 3 * np.eye(4)).astype(np.float32)
    a, b = operands.astype(np.float64).swapaxes(-1, -2)  # memory holds columns

    def padded(matrices):
        whole = np.tile(np.eye(4), (16, 1, 1))
        whole[:, : matrices.shape[1], : matrices.shape[2]] = matrices
        return whole

    table = {
        "a * b": a @ b,
        "transpose(a) * 2": a.mT * 2,
        "mat3x2(a) * mat4x3(b)": padded(a[:, :2, :3] @ b[:, :3]),
        "outerProduct(a * b[1], b[2] * a)": (a @ b[:, :, 1:2]) @ (b[:, :, 2:3].mT @ a),
        **{f"inverse(mat{n}(a))": padded(np.linalg.inv(a[:, :n, :n])) for n in (2, 3, 4)},
        **{f"determinant(mat{n}(a))": np.linalg.det(a[:, :n, :n])[:, None, None] * np.eye(4) for n in (2, 3, 4)},
    }
    table = {text: expected.mT for text, expected in table.items()}
    check_table(form(table_shader("mat4", "ab", table)), operands, table, 1e-4)


def test_integer_functions(form):
    operands = np.random.default_rng(3).integers(-(2**31), 2**31, (2, 16), np.int32)
    operands[0, :3] = 0, -1, 1
    a, b = operands.astype(np.int64)
    ua, ub, lane = a.astype(np.uint32).astype(np.uint64), b.astype(np.uint32).astype(np.uint64), np.arange(16)
    mask = (1 << lane) - 1
    table = {
        "sign(a) + abs(b)": np.sign(a) + abs(b),
        "clamp(a, -5, 1 << 30)": np.clip(a, -5, 1 << 30),
        "min(uint(a), uint(b))": np.minimum(ua, ub),
        "mid3(a, b, 5)": np.median([a, b, a * 0 + 5], axis=0),
        "max3(uint(a), uint(b), 1u << 31)": np.maximum(ua, ub).clip(1 << 31),
        "a / 7": np.trunc(a / 7),
        "a % 7": a % 7,
        "uint(a) % 7u": ua % 7,
        "(a >> lane) ^ int(uint(b) >> 3)": (a >> lane) ^ (ub >> 3).astype(np.int64),
        "int(a > b) + 2 * int(uint(a) <= uint(b))": (a > b) + 2 * (ua <= ub),
        "bitCount(a)": np.bitwise_count(ua),
        "bitfieldReverse(a)": [int(f"{x:032b}"[::-1], 2) for x in ua.tolist()],
        "findLSB(a)": [(x & -x).bit_length() - 1 for x in a.tolist()],
        "findMSB(a)": [max(x, ~x).bit_length() - 1 for x in a.tolist()],
        "findMSB(uint(a))": [x.bit_length() - 1 for x in ua.tolist()],
        "bitfieldExtract(uint(a), 4, int(lane))": a >> 4 & mask,
        "bitfieldExtract(a, 4, 8)": (a >> 4).astype(np.int8),
        "bitfieldExtract(a, 0, 32 + int(lane >> 8))": a,
        "bitfieldInsert(a, b, 3, int(lane))": a & ~(mask << 3) | (b & mask) << 3,
        "bitfieldInsert(a, b, 0, 32)": b,
        "(uaddCarry(a, b, carry), carry)": (ua + ub) >> 32,
        "(usubBorrow(a, b, carry), carry)": ua < ub,
        "(imulExtended(a, b, high, low), high)": a * b >> 32,
        "int64_t(a) * b >> 20": a * b >> 20,
        "int8_t(a) + int16_t(b)": (a.astype(np.int8) + b.astype(np.int16)),
        "unpack8(a).z": (a >> 16).astype(np.int8),
        "pack32(unpack16(a).yx)": ua >> 16 | (ua & 0xFFFF) << 16,
        "pack64(i16vec4(a, b, a, b)) >> 24": (b >> 8 & 0xFF) | (a & 0xFFFF) << 8 | (b & 0xFF) << 24,
        "unpackDouble2x32(double(a)).y": a.astype(np.float64).view(np.uint64) >> 32,
        "float16_t(lane) * 2.5hf": lane * 5 // 2,
    }
    heading = """#extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_AMD_shader_trinary_minmax : require
        uint carry; int high, low;"""
    check_table(form(table_shader("int", "ab", table, heading)), operands, table)


def test_subgroup_operations():
    operands = np.random.default_rng(4).integers(-50, 50, (1, 16), np.int32)
    (a,), lane = operands, np.arange(16)
    odd = lane % 2 == 1
    table = {
        "subgroupElect()": lane == 0,
        "subgroupAll(a > -60) && subgroupAny(lane == 3) && !subgroupAny(lane > 20)": 1,
        "subgroupAllEqual(lane >> 4) && !subgroupAllEqual(a)": 1,
        "subgroupBallot(a > 0).x": ((a > 0) << lane).sum(),
        "subgroupBallotExclusiveBitCount(subgroupBallot(a > 0))": np.cumsum(a > 0) - (a > 0),
        "subgroupBallotFindMSB(subgroupBallot(a > 0))": lane[a > 0].max(),
        "subgroupInverseBallot(uvec4(0xAAAA))": odd,
        "subgroupBroadcast(a, 5) - subgroupBroadcastFirst(a)": a[5] - a[0],
        "subgroupShuffleXor(a, 5)": a[lane ^ 5],
        "subgroupQuadSwapVertical(a) + subgroupQuadBroadcast(a, 1)": a[lane ^ 2] + a[lane & ~3 | 1],
        "subgroupAdd(a)": a.sum(),
        "subgroupInclusiveMax(a)": np.maximum.accumulate(a),
        "subgroupClusteredMin(a, 4)": a.reshape(4, 4).min(1).repeat(4),
        "lane % 2 == 1 ? subgroupExclusiveAdd(a) : 0": (np.cumsum(a * odd) - a) * odd,
        "gl_SubgroupLeMask.x + gl_SubgroupID + gl_NumSubgroups": 2 << lane,
    }
    features = ("vote", "ballot", "shuffle", "quad", "arithmetic", "clustered")
    heading = "".join(f"#extension GL_KHR_shader_subgroup_{feature} : require\n" for feature in features)
    check_table(table_shader("int", "a", table, heading), operands, table)


def test_control_flow_and_calls(form):
    heading = """
        struct Pair { int first; ivec2 rest[2]; };
        const int primes[5] = {2, 3, 5, 7, 11};
        layout(constant_id = 0) const int size = 3;
        int calls = 10;
        int falls(int x) {
            int r = 0;
            switch (x) { case 0: r += 1; case 1: case 7: r += 2; break; default: r += 4; case 3: r += 8; if (r > 8)
            break;
                         case 4: return r + 16; }
            return r;
        }
        int search(int x) {
            for (int i = 0; i < 4; i++) for (int j = 0; j < 4; j++) { if (j == 1) continue; if (i * 4 + j == x) return
            i; } return -1;
        }
        void bump(inout Pair p, int i) { p.rest[i & 1][i >> 1 & 1] += 5; calls++; }
        int bumped(int x) { Pair p = {1, {{2, 3}, {4, 5}}}; bump(p, x); return p.rest[1].x * calls; }
        int sized(int x) { int v[size * 2]; for (int i = 0; i < v.length(); i++) v[i] = i * i; v[x % 6] = 0; return
        v[5]; }
    """
    a = np.arange(16, dtype=np.int32)
    table = {
        "falls(a)": [{0: 3, 1: 2, 7: 2, 3: 24, 4: 16}.get(x, 12) for x in a],
        "search(a)": np.where(a % 4 == 1, -1, a // 4),
        "bumped(a)": np.where(a % 4 == 1, 99, 44),
        "primes[a % 5]": np.array([2, 3, 5, 7, 11])[a % 5],
        "sized(a)": np.where(a % 6 == 5, 0, 25),
    }
    check_table(form(table_shader("int", "a", table, heading)), a[None], table)


def test_buffer_layouts(form):
    source = """
        layout(local_size_x = 3) in;
        struct Light { vec3 colour; float range; vec2 cone[2]; };
        layout(binding = 0) buffer Results { float results[][3]; };
        layout(binding = 1, std140) uniform Scene { float gaps[3]; layout(row_major) mat3x2 rows[2]; mat3 columns; };
        layout(binding = 2, std430) buffer Lights { float ambient; Light lights[]; };
        void main() {
            uint i = gl_LocalInvocationID.x;
            mat3x2 copy = rows[1];
            Light light = lights[i];
            float found[] = {gaps[i], rows[1][i].y, copy[i].y, columns[i].z, light.cone[1].y, lights.length()};
            for (int row = 0; row < 6; row++) results[row][i] = found[row];
        }"""
    words = np.arange(40, dtype=np.float32)
    results = run(form(glsl("comp", source)), np.zeros((6, 3), np.float32), words, words[:28])
    assert results.tolist() == [[0, 4, 8], [24, 25, 26], [24, 25, 26], [30, 34, 38], [11, 19, 27], [3, 3, 3]]


def test_shared_memory_and_atomics(form):
    source = """
        layout(local_size_x = 4, local_size_y = 2) in;
        layout(binding = 0) buffer Results { int sum, top, swapped, kept, mirrored[16]; };
        shared bool is_odd[8];
        void main() {
            uint lane = gl_LocalInvocationIndex;
            is_odd[lane] = gl_GlobalInvocationID.x % 2 == 1;
            barrier();
            mirrored[gl_WorkGroupID.x * 8 + lane] = int(is_odd[7 - lane]);
            atomicAdd(sum, int(lane));
            atomicMax(top, int(gl_GlobalInvocationID.x) - 3);
            atomicCompSwap(swapped, 0, 9);
            atomicCompSwap(kept, 1, 9);
        }"""
    results = run(form(glsl("comp", source)), np.zeros(20, np.int32), workgroups=(2, 1, 1))
    assert results.tolist() == [56, 4, 9, 0] + [1, 0] * 8


ASSEMBLY = {
    "phis that swap": (
        """OpBranch %loop
        %loop = OpLabel
        %x = OpPhi %int %i1 %start %y %loop
        %y = OpPhi %int %i2 %start %x %loop
        %trips = OpPhi %int %i0 %start %next %loop
        %next = OpIAdd %int %trips %i1
        %again = OpSLessThan %bool %trips %lane
        OpLoopMerge %end %loop None
        OpBranchConditional %again %loop %end
        %end = OpLabel
        OpStore %out %x""",
        "",
        [1, 2, 1, 2],
    ),
    "a 64-bit switch": (
        """%wide = OpSConvert %long %lane
        %high = OpShiftLeftLogical %long %wide %i32
        OpSelectionMerge %end None
        OpSwitch %high %end 0x200000000 %two
        %two = OpLabel
        OpBranch %end
        %end = OpLabel
        %x = OpPhi %int %i1 %start %i7 %two
        OpStore %out %x""",
        "%long = OpTypeInt 64 1 %i32 = OpConstant %int 32",
        [1, 1, 7, 1],
    ),
    "a choice of pointers": (
        """%first = OpAccessChain %to_word %buffer %i0 %i0
        %is_one = OpIEqual %bool %lane %i1
        %chosen = OpSelect %to_word %is_one %out %first
        OpStore %chosen %i5""",
        "",
        [5, 5, 0, 0],
    ),
    "operations on specialisation constants": (
        "OpStore %out %picked",
        """%pair = OpTypeVector %int 2
        %spec = OpSpecConstant %int -7
        %both = OpSpecConstantComposite %pair %spec %i3
        %squares = OpSpecConstantOp %pair IMul %both %both
        %square = OpSpecConstantOp %int CompositeExtract %squares 0
        %is_less = OpSpecConstantOp %bool SLessThan %spec %i0
        %picked = OpSpecConstantOp %int Select %is_less %square %i0""",
        [49] * 4,
    ),
    "comparisons with NaN": (
        """%x = OpConvertSToF %float %lane
        %ratio = OpFDiv %float %x %x
        %unordered = OpFUnordGreaterThan %bool %ratio %x
        %ordered = OpFOrdNotEqual %bool %ratio %x
        %some = OpSelect %int %unordered %i1 %i0
        %all = OpSelect %int %ordered %i2 %some
        OpStore %out %all""",
        "",
        [1, 0, 2, 2],
    ),
    "a packed dot product": (
        "%x = OpSDot %int %bytes %lane PackedVectorFormat4x8Bit OpStore %out %x",
        "%bytes = OpConstant %int 0x7FE",
        [0, -2, -4, -6],
    ),
}


@pytest.mark.parametrize("name", ASSEMBLY)
def test_what_glslang_does_not_write(name):
    body, declarations, expected = ASSEMBLY[name]
    assert run(compute_assembly(body, declarations), np.zeros(4, np.int32)).tolist() == expected


def test_a_switch_wide_enough_to_be_halved():
    cases = "".join(f"case {value}: return {value * value};" for value in range(-150, 150, 3))
    heading = f"int square(int x) {{ switch (x) {{ {cases} }} return -1; }}"
    a = np.arange(-160, 160, 20, dtype=np.int32)
    table = {
        f"square(a + {step})": np.where((x % 3 == 0) & (abs(x + 0.5) < 150), x * x, -1)
        for step in range(20)
        for x in [a + step]
    }
    check_table(table_shader("int", "a", table, heading), a[None], table)
