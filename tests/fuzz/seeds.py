"""Builds small valid inputs for each parser, from the bundled corpus and from the other tests."""

import gzip
import json

import zstandard

from shaderdelta.compiler.frontends import read_shader
from shaderdelta.compiler.ir import format_module
from shaderdelta.corpus import bundled_corpus
from shaderdelta.reports.log_line import format_log_line
from testkit import archives
from tests.compiler.frontends import test_spirv_values
from tests.compiler.frontends.shaders import compute_assembly, glsl
from tests.compiler.ir.test_text import PRINTED
from tests.compiler.llvm import graphs, test_semantics, test_syntax
from tests.compiler.passes.case_files import build, read_cases
from tests.reports import test_readers
from tests.reports.logs import fossil, fossil_row, intel, program, radeonsi
from tests.reviews.test_patch_files import SAVED

# What the small bundled shaders lack.
_RARE_GLSL = """
    #extension GL_KHR_shader_subgroup_arithmetic: enable
    #extension GL_KHR_shader_subgroup_ballot: enable
    #extension GL_KHR_shader_subgroup_vote: enable
    #extension GL_KHR_shader_subgroup_quad: enable
    #extension GL_EXT_buffer_reference_uvec2: enable
    #extension GL_EXT_buffer_reference: enable
    #extension GL_EXT_demote_to_helper_invocation: enable
    layout(buffer_reference) buffer Far { float far[]; };
    layout(binding = 0) buffer Near { layout(row_major) mat3 m; uint near[]; };
    layout(binding = 1) uniform sampler2D images[2][2];
    layout(binding = 2) uniform sampler2DArrayShadow shadows;
    layout(binding = 3, r32i) uniform iimage1DArray counts;
    layout(constant_id = 0) const int K = 3;
    layout(location = 0) in vec4 v;
    layout(location = 1) in vec2 pairs[2];
    layout(location = 3) flat in int n;
    layout(location = 4) flat in double wide;
    layout(location = 0) out vec4 color;
    void main() { uint u = n, carry; int e; vec4 whole; VALUES }
"""
_RARE_VALUES = [
    "color = textureProjLodOffset(images[n][1], v, 1, ivec2(1)) + textureGrad(shadows, v, v.xy, v.zw);",
    "color = textureGather(shadows, v.xyz, v.w) + textureQueryLod(shadows, v.xy).x + textureSize(shadows, n).z;",
    "imageStore(counts, ivec2(n), imageLoad(counts, ivec2(imageAtomicCompSwap(counts, ivec2(n), 1, 2))));",
    "color = subgroupInclusiveAdd(v) + subgroupQuadSwapDiagonal(v) + float(subgroupAllEqual(n) && subgroupElect());",
    "color = vec4(subgroupBallotBitCount(subgroupBallot(subgroupAny(n > 0))) + gl_SubgroupLeMask.x);",
    "color = interpolateAtOffset(pairs[n], v.xy).xyxy + interpolateAtSample(v, n) + interpolateAtCentroid(v);",
    "color.xyz = inverse(m) * refract(v.xyz, m[n], determinant(m)) + transpose(outerProduct(v.xy, v.zw))[0].x;",
    "color = modf(v, whole) + frexp(v.x, e) + unpackSnorm4x8(packUnorm2x16(v.xy) ^ packHalf2x16(v.zw)) + float(wide);",
    "near[K * 2] = uaddCarry(u, near.length(), carry) + bitfieldInsert(u, u, n, e) + bitfieldExtract(n, n, 3);",
    "switch (n) { case 1: demote; case 2: discard; default: color[n] = Far(uvec2(u)).far[n] + fwidth(v)[n]; }",
]


def _bundled(pattern, largest):
    return [data for path in sorted(bundled_corpus().rglob(pattern)) if len(data := path.read_bytes()) <= largest]


def spirv():
    by_hand = [compute_assembly(body, declarations) for body, declarations, _ in test_spirv_values.ASSEMBLY.values()]
    rare = [glsl("frag", _RARE_GLSL.replace("VALUES", values), "--target-env=vulkan1.2") for values in _RARE_VALUES]
    return [*_bundled("*.spv", 4500), *by_hand * 3, *rare * 10]


def llvm():
    kinds = (test_semantics.integer_cases, test_semantics.integer_intrinsic_cases, test_semantics.float_cases)
    texts = [test_semantics.function("f", *case) for cases in kinds for case in list(cases())[::7]]
    for cases in (test_semantics.vector_cases, test_semantics.memory_cases):
        texts += [test_semantics.PRELUDE + test_semantics.function("f", *case) for case in list(cases())[::3]]
    texts += [graphs.generate("f", seed, 5) for seed in range(10)]
    samples = [path.read_bytes() for path in sorted(test_syntax.SAMPLES.glob("*.ll"))]
    return [*map(str.encode, texts), *samples * 5, *_bundled("*.ll", 5500)]


def ir():
    modules = [build(case.before) for case in read_cases()]
    modules += [entry.translate() for data in _bundled("*.spv", 3000)[::3] for entry in read_shader("spirv", data)]
    return [PRINTED.encode(), *(format_module(module).encode() for module in modules)]


def constants():
    source = """
        layout(local_size_x_id = 0, local_size_y_id = 3) in;
        layout(constant_id = 1) const bool B = true;
        layout(constant_id = 2) const double D = 1;
        layout(binding = 0) buffer Out { double d; };
        void main() { d = B ? D : gl_WorkGroupSize.x; }
    """
    return [glsl("comp", source, f"--target-env=vulkan{version}") for version in ("1.1", "1.3")]


def archive():
    spirv = compute_assembly("", "%k = OpSpecConstant %int 1")
    vertex, fragment = archives.stage(archives.VERTEX, 1), archives.stage(archives.FRAGMENT, 2, constants={0: b"1234"})
    shared = [archives.application(), archives.module(1, spirv), archives.module(2, spirv, varint=False)]
    layouts = [
        archives.entry("samplers", 3, {"flags": 0}),
        archives.entry("setLayouts", 4, {"bindings": [{"immutableSamplers": [archives.handle(3)]}]}),
        archives.entry("pipelineLayouts", 5, {"setLayouts": [archives.handle(4)]}),
        archives.entry("renderPasses2", 6, {"flags": 0}),
    ]
    traced = {"stages": [archives.stage(archives.RAYGEN, 1)], "libraryInfo": {"libraries": []}}
    pipelines = [
        [archives.compute(7, 1, constants={0: bytes(4), 1: b"1"}), archives.compute(8, 2, layout=5, base=7)],
        [archives.graphics(7, vertex, layout=5), archives.graphics(8, fragment, render_pass=6, libraries=[7])],
        [archives.pipeline("raytracingPipelines", 7, layout=5, **traced)],
    ]
    return [archives.HEADER + b"".join([*shared, *layouts, *own]) for own in pipelines]


def shader_test():
    body = "uniform vec4 a[2];\nvoid main() {\n  gl_Position = a\n[0]\n;\n}\n"
    texts = [
        f"[require]\nGLSL >= 1.30\nGL_ARB_gpu_shader5\n\n[vertex shader]\n{body}[fragment shader]\n{body}[test]\n",
        f"# Title\n[require]\nGL ES >= 3.0\nGLSL ES >= 3.00\nSSO ENABLED\n[compute shader]\n#version 310 es\n{body}",
        f'[vertex shader passthrough]\n[geometry shader] # first\n#include "a"\n{body}[geometry shader]\n{body}',
        "[require]\nGL_ARB_fragment_program\n[fragment program]\n!!ARBfp1.0\nEND\n[vertex data]\na/float/2\n1 2\n",
        f"[tessellation control shader]\n{body}[tessellation evaluation shader]\n/* {body} */",
    ]
    return [text.encode() for text in texts]


def log():
    rows = [
        program("a/1.frag", instructions=5, cycles=1.5, code_hash="0f", verified="match"),
        program("a/2.frag", "failed", error='line 1: "no"', variant="SIMD8", target="gen9"),
    ]
    table = fossil(fossil_row(1, 10), fossil_row(2, 2000, app="a, b", stage="SIMD16 fragment"))
    texts = [
        *(f"a/1.shader_test - {message}\nb.shader_test - {message}\n" for message in test_readers.MESSAGES),
        intel("a", 1) + "SKIP: b.shader_test requires GLSL 460\nERROR: c.shader_test failed to compile:\n",
        intel("a", 1) + "Thread 0 took 1.25 seconds\n => CRASHED <= while processing:\n\n    e.shader_test\n",
        "2020-01-02T03:04:05.6Z \x1b[1m" + intel("a", 1).replace("loops", "loATTENTION: x\nops"),
        "a.shader_test - Shader Disassembly Begin\na.shader_test - \ts_nop 2\n" + radeonsi("a", 4, stage=None),
        radeonsi("a", 4) + radeonsi("a", 8) + "b.shader_test - LLVM compile failed\n",
        "".join(json.dumps(row) + "\n" for row in rows),
        "".join(format_log_line(row) + "\n" for row in rows),
        table + table.replace("VGPRs", "Early preamble").replace(",8,", ",true,"),
        "Title\n" + table.replace(",", ";").replace("1500", '"1.500,25"'),
    ]
    plain = [text.encode() for text in texts]
    return [*plain, gzip.compress(plain[0], mtime=0), zstandard.compress(plain[0]), table.encode("utf-16")]


def patch():
    diff = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+xxxx\n"
    mails = [
        f"From {'0' * 40} Mon Sep 17 00:00:00 2001\nFrom: A <a@example.org>\n"
        f"Subject: [PATCH {number}/2] =?UTF-8?q?Step=20{number}?=\n continued\n"
        f"Content-Type: text/plain; charset=UTF-8\n\nWhy.\n---\n x | 2 +-\n 1 file changed\n\n{body}\n".encode()
        for number, body in enumerate([f"base-commit: {'1' * 40}\n", diff, diff])
    ]
    saved = [b"".join(way(mails)) for name, way in SAVED.items() if name not in ("compressed", "xz")]
    return [*saved, gzip.compress(saved[0], mtime=0), diff.encode(), f"commit {'2' * 40}\n\n{diff}".encode()]
