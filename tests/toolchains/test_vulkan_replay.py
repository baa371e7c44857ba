"""Fossilize pipelines on the real drivers."""

import json
import re
import shlex
import struct
import subprocess
import sys

import pytest

from shaderdelta.corpus import find_shaders
from testkit import archives
from testkit.archives import CLOSEST_HIT, FRAGMENT, RAYGEN, VERTEX, entry, handle, stage
from tests.toolchains.vulkan_shaders import compile_glsl, measure

RAY = "#extension GL_EXT_ray_tracing : require\n"
SOURCES = {
    "a.vert": """
        layout(location = 0) in vec4 position;
        layout(location = 0) out vec4 read;
        layout(location = 1) out vec4 unread;
        void main() { gl_Position = position; read = sin(position); unread = cos(position); }""",
    "a.frag": """
        layout(binding = 1) uniform sampler2D image;
        layout(location = 0) in vec4 read;
        layout(location = 0) out vec4 colour;
        void main() { colour = texture(image, read.xy); }""",
    "a.comp": """
        layout(constant_id = 7) const bool takes_sine = false;
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Storage { uint index; float values[]; };
        void main() {
            if (gl_LocalInvocationIndex > 2)
                values[0] = takes_sine ? sin(values[index]) : values[index] + values[index + 1];
        }""",
    "rays.rgen": RAY
    + """
        layout(binding = 2) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadEXT float value;
        void main() { traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(gl_LaunchIDEXT), 0, vec3(1), 9, 0); }""",
    "hit.rchit": RAY + "layout(location = 0) rayPayloadInEXT float value; void main() { value = sin(gl_HitTEXT); }",
}
VS, FS, CS, RGEN, RCHIT = range(1, 6)
LAYOUT, PASS = 0x10, 0x20
RGBA8, RGBA32, YUV_420 = 37, 109, 1000156003
LIBRARY, KEEP_FOR_LINKING, OPTIMISE_AT_LINK = 0x800, 0x800000, 0x400
UNUSED = 0xFFFFFFFF

BEFORE_RASTER = {
    "vertexInputState": {"bindings": [{"stride": 16}], "attributes": [{"format": RGBA32}]},
    "inputAssemblyState": {"topology": 3},
    "viewportState": {"viewportCount": 1, "scissorCount": 1},
    "rasterizationState": {"lineWidth": 1.0},
    "dynamicState": {"dynamicState": [0, 1]},
}
AFTER_RASTER = {
    "multisampleState": {"rasterizationSamples": 1, "sampleMask": [1]},
    "colorBlendState": {"blendConstants": [0.0] * 4, "attachments": [{"colorWriteMask": 15}]},
}


def layout(hash, *bindings, **info):
    return entry("setLayouts", hash, {"bindings": bindings, **info}) + entry(
        "pipelineLayouts", hash, {"pushConstantRanges": [], "setLayouts": [handle(hash)]}
    )


def binding(number, type, **more):
    return {"binding": number, "descriptorType": type, "descriptorCount": 1, "stageFlags": 0x7FFFFFFF, **more}


def render_pass(hash, format, section="renderPasses"):
    subpass = {"colorAttachments": [{"attachment": 0, "layout": 2}]}
    return entry(section, hash, {"attachments": [{"format": format, "samples": 1}], "subpasses": [subpass]})


def graphics(hash, **info):
    info = {"layout": LAYOUT, "render_pass": PASS, **BEFORE_RASTER, **AFTER_RASTER, **info}
    return archives.graphics(hash, stage(VERTEX, VS), stage(FRAGMENT, FS), **info)


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    spirv = compile_glsl(tmp_path_factory.mktemp("glsl"), SOURCES)
    common = [archives.module(hash, shader.data) for hash, shader in enumerate(spirv.values(), 1)]
    common += [layout(LAYOUT, binding(0, 7), binding(1, 1)), render_pass(PASS, RGBA8)]

    def measure_archive(toolchain, *entries, **options):
        path = archives.write(tmp_path_factory.mktemp("app") / "game.foz", *common, *entries)
        return measure(toolchain, *find_shaders([path.name], base=path.parent), emit=["asm", "ir"], **options)

    return measure_archive


def test_programs_are_named_as_in_the_csv_and_their_stages_are_linked(replay, radv, anv):
    vertex, fragment = replay(radv, graphics(0xAB, base=0x99, flags=4))
    assert (vertex.shader, vertex.entry, vertex.stage) == ("game.foz/00000000000000ab", None, "vertex")
    assert ("v_sin_f32" in vertex.asm, "v_cos_f32" in vertex.asm) == (True, False)
    assert "MESA_SHADER_FRAGMENT" in fragment.ir
    names = [(program.stage, program.variant) for program in replay(anv, graphics(0xAB))]
    assert names[:3] == [("vertex", None), ("fragment", "SIMD8"), ("fragment", "SIMD16")]


def test_the_attachment_format_decides_the_export(replay, radv):
    wide_pass = render_pass(0x21, RGBA32, "renderPasses2")
    dynamic = [{"sType": 1000044002, "colorAttachmentFormats": [RGBA32]}]
    pipelines = [graphics(1), graphics(2, render_pass=0x21), graphics(3, render_pass=0, pNext=dynamic)]
    fragments = replay(radv, wide_pass, *pipelines)[1::2]
    assert [" compr" in program.asm for program in fragments] == [True, False, False]


def test_immutable_samplers_are_compiled_in(replay, radv):
    conversion = {"sType": 1000156000, "format": YUV_420, "ycbcrModel": 2, "components": [0] * 4}
    border = {"sType": 1000287000, "customBorderColor": [0] * 4, "format": 0}
    entries = [
        entry("samplers", 0x30, {"maxLod": 1.0, "pNext": [conversion, border]}),
        layout(0x11, binding(1, 1, immutableSamplers=[handle(0x30)])),
    ]
    _, plain, _, planar = replay(radv, *entries, graphics(1), graphics(2, layout=0x11))
    assert (plain.asm.count("image_sample"), planar.asm.count("image_sample")) == (1, 2)


def test_constants_subgroup_size_and_mutable_descriptors_are_the_pipelines(replay, radv):
    mutable = {"sType": 1000351002, "mutableDescriptorTypeLists": [[2, 7]]}
    narrow = stage(archives.COMPUTE, CS) | {"pNext": [{"sType": 1000225001, "requiredSubgroupSize": 32}]}
    plain, specialised, wave32, on_heap = replay(
        radv,
        layout(0x11, binding(0, 1000351000), pNext=[mutable]),
        archives.compute(1, CS, layout=LAYOUT),
        archives.compute(2, CS, layout=LAYOUT, constants={7: struct.pack("<I", 1)}),
        archives.pipeline("computePipelines", 3, LAYOUT, stage=narrow),
        archives.compute(4, CS, layout=0x11, pNext=[{"sType": 1000470005, "flags": 0}]),
        target="navi21",
    )
    assert ("v_sin_f32" in plain.asm, "v_sin_f32" in specialised.asm) == (False, True)
    assert ("exec_lo" in plain.asm, "exec_lo" in wave32.asm) == (False, True)
    assert on_heap.metrics["instructions"] == plain.metrics["instructions"]


def test_each_archive_has_its_own_applications_robustness(replay, anv):
    pipeline = archives.compute(1, CS, layout=LAYOUT)
    lax, robust, lax_again = (replay(anv, archives.application(robust), pipeline)[0] for robust in (0, 1, 0))
    assert lax.code_hash == lax_again.code_hash
    assert lax.metrics["instructions"] < robust.metrics["instructions"]


def test_graphics_libraries_are_linked(replay, radv, anv):
    def library(hash, parts, *stages, flags=LIBRARY | KEEP_FOR_LINKING, **state):
        subset = [{"sType": 1000320002, "flags": parts}]
        return archives.graphics(hash, *stages, layout=LAYOUT, render_pass=PASS, flags=flags, pNext=subset, **state)

    entries = [
        library(1, 0b0011, stage(VERTEX, VS), **BEFORE_RASTER),
        library(2, 0b1100, stage(FRAGMENT, FS), **AFTER_RASTER),
        archives.graphics(3, libraries=[1, 2], layout=LAYOUT, flags=OPTIMISE_AT_LINK),
        library(4, 0b0011, stage(VERTEX, VS), flags=LIBRARY, **BEFORE_RASTER),
    ]
    programs = {(program.shader[-1], program.stage): program for program in replay(radv, *entries)}
    assert "v_cos_f32" in programs["4", "vertex"].asm
    assert "v_cos_f32" not in programs["3", "vertex"].asm
    assert "image_sample" in programs["3", "fragment"].asm

    refused = replay(anv, *entries)
    assert [program.stage for program in refused] == ["vertex", "fragment", "vertex", "fragment", "vertex"]
    assert {program.status for program in refused} == {"unsupported"}
    assert "lacks VK_EXT_graphics_pipeline_library" in refused[0].error


def test_a_ray_tracing_pipeline_includes_its_libraries(replay, radv):
    def rays(hash, shader, group, **info):
        unused = dict.fromkeys(["generalShader", "closestHitShader", "anyHitShader", "intersectionShader"], UNUSED)
        interface = {"maxPipelineRayPayloadSize": 4, "maxPipelineRayHitAttributeSize": 8}
        info |= {"groups": [unused | group], "libraryInterface": interface, "maxPipelineRayRecursionDepth": 1}
        return archives.pipeline("raytracingPipelines", hash, 0x11, stages=[shader], **info)

    entries = [
        layout(0x11, binding(2, 1000150000)),
        rays(1, stage(CLOSEST_HIT, RCHIT), {"type": 1, "closestHitShader": 0}, flags=LIBRARY),
        rays(2, stage(RAYGEN, RGEN), {"type": 0, "generalShader": 0}, libraryInfo={"libraries": [handle(1)]}),
    ]
    linked = [program for program in replay(radv, *entries, target="navi21") if program.shader.endswith("2")]
    assert any("v_sin_f32" in program.asm for program in linked)
    assert {program.status for program in replay(radv, *entries)} == {"unsupported"}


@pytest.mark.parametrize(
    ("info", "status", "message"),
    [
        ({"pNext": [{"sType": 1000226001}]}, "unsupported", "lacks VK_KHR_fragment_shading_rate"),
        ({"dynamicState": {"dynamicState": [1000087000]}}, "unsupported", "lacks VK_NV_clip_space_w_scaling"),
        ({"flags": 0x20000000}, "unsupported", "lacks VK_EXT_descriptor_buffer"),
        ({"pNext": [{"sType": 1999999000}]}, "unsupported", "sType is 1999999000"),
        ({"inputAssemblyState": {"topology": "strip"}}, "failed", "not the JSON that Fossilize writes"),
        ({"inputAssemblyState": {"flags": -1}}, "failed", "not the JSON that Fossilize writes"),
        ({"layout": 0}, "failed", r"(?s)the driver crashed.*To reproduce: .* game.foz/0{15}1$"),
    ],
)
def test_a_pipeline_that_cannot_be_replayed_costs_only_its_own_stages(replay, radv, info, status, message):
    programs = replay(radv, graphics(1, **info), graphics(2))
    assert [program.stage for program in programs] == ["vertex", "fragment"] * 2
    assert [program.status for program in programs] == [status, status, "ok", "ok"]
    assert re.search(message, programs[0].error)


def test_the_command_in_an_error_replays_that_pipeline_alone(replay, radv, tmp_path):
    crashed, _ = replay(radv, graphics(1, layout=0))
    command = [sys.executable if word == "python" else word for word in shlex.split(crashed.error.splitlines()[-1])[2:]]
    spirv = compile_glsl(tmp_path, {"a.comp": SOURCES["a.comp"]})["a.comp"].data
    pipelines = [archives.compute(hash, CS, layout=LAYOUT) for hash in (1, 2)]
    archives.write(tmp_path / "game.foz", archives.module(CS, spirv), layout(LAYOUT, binding(0, 7)), *pipelines)
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert [json.loads(line)["status"] for line in output.splitlines()] == ["ok"]
