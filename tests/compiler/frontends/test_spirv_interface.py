"""What inputs, outputs, resources and hints become."""

import numpy as np
import pytest

from shaderdelta.compiler.frontends.spirv import read_spirv
from shaderdelta.compiler.ir import format_module, ops
from shaderdelta.compiler.ir.types import GLOBAL, PRIVATE, UNIFORM
from shaderdelta.compiler.verify import run_module
from testkit.programs import ROOT
from tests.compiler.frontends.shaders import assemble, glsl, instrs_of, optimized, translate


def attrs_of(module, op, *names):
    return [tuple(instr.attrs[name] for name in names) for instr in instrs_of(module, op)]


def test_varyings_get_their_locations_and_interpolation():
    source = """
        layout(location = 1) in Block { mat2 m; flat dvec3 d; centroid noperspective vec4 v; } b;
        layout(location = 7, component = 2) sample in vec2 pairs[2];
        layout(location = 0, index = 1) out vec4 blend;
        void main() { blend.yz = vec2(b.m[1].y + float(b.d.z) + b.v.w + pairs[1].y); gl_FragDepth = 0.5; }"""
    module = translate(glsl("frag", source))
    assert attrs_of(module, ops.INPUT, "location", "component", "interpolation", "sampling") == [
        (2, 1, "smooth", "center"),
        (4, 0, "flat", "center"),
        (4, 1, "flat", "center"),
        (5, 3, "noperspective", "centroid"),
        (8, 3, "smooth", "sample"),
    ]
    outputs = attrs_of(module, ops.OUTPUT, "name", "index", "component")
    assert outputs == [("second_source", 0, 1), ("second_source", 0, 2), ("depth", 0, 0)]


def test_inputs_and_outputs_can_be_indexed_dynamically():
    source = """
        layout(location = 0) in int which;
        layout(location = 1) in float values[3];
        out float gl_ClipDistance[5];
        void main() { gl_ClipDistance[4] = 1; gl_ClipDistance[which + 2] = values[which]; }"""
    inputs = {
        (0, 0): np.arange(64, dtype=np.int32) % 3,
        **{(1 + i, 0): np.full(64, 5 + i, np.float32) for i in range(3)},
    }
    outputs = run_module(translate(glsl("vert", source)), inputs=inputs).outputs
    assert {name for name, _, _ in outputs} == {"clip_distance"}
    assert outputs["clip_distance", 1, 0][:3].tolist() == [1, 1, 7]
    assert outputs["clip_distance", 0, 3][1] == 6


@pytest.mark.parametrize("form", [bytes, optimized])
def test_a_kill_falls_through(form):
    source = """
        layout(location = 0) in float x;
        layout(location = 0) out float colour;
        void main() { float y; if (x < 1) discard; else y = x * 2; colour = y; }"""
    module = translate(form(glsl("frag", source)))
    assert not instrs_of(module, ops.RETURN)
    results = run_module(module, inputs={(0, 0): np.arange(64, dtype=np.float32)})
    assert results.discarded[:3].tolist() == [True, False, False]
    assert results.outputs["location", 0, 0][1:3].tolist() == [2, 4]


def test_a_demoted_lane_knows_that_it_is_a_helper():
    source = """#extension GL_EXT_demote_to_helper_invocation : require
        layout(location = 0) in float x;
        layout(location = 0) out float colour;
        void main() { if (x == 1) demote; colour = dFdxFine(float(helperInvocationEXT())); }"""
    results = run_module(translate(glsl("frag", source)), inputs={(0, 0): np.arange(64, dtype=np.float32)})
    assert results.outputs["location", 0, 0][[0, 2]].tolist() == [1, 0]


IMAGES = {
    "texture(flat_image, v.xy, 1)": ["sample 2d coord coord bias"],
    "texture(sampler2D(textures[n][1], filtering), v.xy)": ["sample 2d sampler coord coord"],
    "textureProjLodOffset(flat_image, v, 1, ivec2(1))": ["sample 2d coord coord lod offset offset"],
    "textureGrad(shadows, v, v.xy, v.zw)": ["sample 2d coord coord layer compare ddx ddx ddy ddy"],
    "texture(cubes, v)": ["sample cube coord coord coord layer"],
    "textureGather(shadows, v.xyz, v.w)": ["gather 2d coord coord layer compare"],
    "textureGatherOffsets(flat_image, v.xy, offsets, 2)": ["gather 2d coord coord offset offset"] * 4,
    "texelFetch(samples, ivec2(n), 3)": ["fetch 2d coord coord sample"],
    "texelFetch(texels, n)": ["fetch buffer coord"],
    "subpassLoad(previous)": ["fetch 2d coord coord"],
    "textureQueryLod(cubes, v.xyz).x": ["query_lod cube coord coord coord"],
    "textureSize(cubes, n).z": ["image_size cube lod"],
    "textureQueryLevels(cubes) + textureSamples(samples)": ["image_levels cube", "image_samples 2d"],
    "imageLoad(counts, ivec2(n))": ["image_load 1d coord layer"],
    "imageAtomicCompSwap(counts, ivec2(n), 1, 2)": ["image_atomic 1d coord layer data expected"],
    "(imageStore(counts, ivec2(n), ivec4(1)), 0)": ["image_store 1d coord layer data"],
}


def test_image_operands_get_their_roles():
    source = """
        layout(binding = 0) uniform sampler2D flat_image;
        layout(binding = 1) uniform texture2D textures[3][2];
        layout(binding = 2) uniform sampler filtering;
        layout(binding = 3) uniform sampler2DArrayShadow shadows;
        layout(binding = 4) uniform samplerCubeArray cubes;
        layout(binding = 5) uniform sampler2DMS samples;
        layout(binding = 6) uniform samplerBuffer texels;
        layout(binding = 7, input_attachment_index = 0) uniform subpassInput previous;
        layout(binding = 8, r32i) uniform iimage1DArray counts;
        layout(push_constant) uniform Push { vec4 v; int n; };
        layout(location = 0) out vec4 colour;
        const ivec2 offsets[4] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}};
        void main() {"""
    module = translate(glsl("frag", source + "".join(f"colour += vec4({text});" for text in IMAGES) + "}"))
    found = [instr for function in module.functions for instr in function.body.instrs() if "roles" in instr.attrs]
    described = [" ".join((instr.op.name, instr.attrs["dim"], *instr.attrs["roles"][1:])) for instr in found]
    assert described == [line for lines in IMAGES.values() for line in lines]
    assert [arg.number for arg in instrs_of(module, ops.IMAGE_ATOMIC)[0].args[-2:]] == [2, 1]
    variables = {variable.name: variable for variable in module.variables}
    assert (variables["textures"].count, variables["textures"].binding) == (6, (0, 1))
    assert [(variable.size, variable.binding) for variable in module.variables if variable.type is UNIFORM] == [
        (20, None)
    ]


def test_interpolation_functions():
    source = """
        layout(location = 0) in float v[2];
        layout(location = 0) out float colour;
        void main() {
            colour = interpolateAtCentroid(v[1]) + interpolateAtSample(v[0], 2);
            colour += interpolateAtOffset(v[gl_SampleID], vec2(0.25));
        }"""
    module = translate(glsl("frag", source))
    assert (1, "centroid") in attrs_of(module, ops.INPUT, "location", "sampling")
    assert [(at.attrs["location"], len(at.args)) for at in instrs_of(module, ops.INPUT_AT)] == [(0, 1), (0, 2), (1, 2)]


def test_hints_are_kept_both_ways():
    source = """#extension GL_EXT_control_flow_attributes : require
        layout(binding = 0) buffer Data { int n; };
        void main() {
            [[flatten]] if (n > 0) n++;
            [[branch]] if (n > 0) n++;
            [[unroll]] for (int i = 0; i < 4; i++) n++;
            [[dont_unroll]] for (int i = 0; i < 4; i++) n++;
            [[dependency_length(2), partial_count(3)]] for (int i = 0; i < n; i++) n--;
        }"""
    (main,) = translate(glsl("comp", source, "--target-env=vulkan1.2")).callees.values()
    assert [node.hint for node in main.body.ifs()[:2]] == ["flatten", "branch"]
    assert [(loop.hint, loop.factor) for loop in main.body.loops()] == [("unroll", 1), ("rolled", 1), (None, 3)]


def test_only_what_is_needed_is_emitted():
    source = """
        layout(binding = 0) uniform Data { vec4 wide; int n; };
        layout(location = 0) out vec2 colour;
        const float weights[3] = {1, 2, 4};
        void main() { colour = wide.zx * weights[n] + weights[n + 1]; }"""
    module = translate(glsl("frag", source))
    assert [load.attrs["offset"] for load in instrs_of(module, ops.LOAD) if load.args[0].type is UNIFORM] == [0, 8, 16]
    (table,) = [variable for variable in module.variables if variable.initializer]
    assert (table.type, np.frombuffer(table.initializer, np.float32).tolist()) == (PRIVATE, [1, 2, 4])
    assert len(instrs_of(module, ops.STORE)) == 2


def test_buffer_references_are_global_pointers():
    source = """#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Link;
        layout(buffer_reference) buffer Link { Link next; volatile int value; };
        layout(push_constant) uniform Push { Link head; };
        void main() { head.next.value = 1; }"""
    (store,) = instrs_of(translate(glsl("comp", source, "--target-env=vulkan1.2")), ops.STORE)
    assert (store.args[0].type, store.attrs["offset"], store.attrs["volatile"]) == (GLOBAL, 8, True)


def test_opengl_uniforms_and_counters():
    source = """
        layout(location = 0) uniform float scale;
        layout(location = 1) uniform vec2 shift;
        layout(binding = 0, offset = 8) uniform atomic_uint counter;
        void main() { gl_Position = vec4(scale, shift.y, gl_VertexID, atomicCounterIncrement(counter)); }"""
    module = translate(glsl("vert", source, "--target-env=opengl"))
    assert [load.attrs["offset"] for load in instrs_of(module, ops.LOAD) if load.args[0].type is UNIFORM] == [0, 20]
    assert attrs_of(module, ops.ATOMIC, "offset", "operation") == [(8, "add")]


def test_byte_order_and_debug_information_change_nothing():
    source = "layout(location = 0) out float x; void main() { x = gl_FragCoord.x > 1 ? sin(gl_FragCoord.y) : 0; }"
    binary = glsl("frag", source, "-g")
    swapped = np.frombuffer(binary, np.uint32).byteswap().tobytes()
    plain = glsl("frag", source)
    texts = [
        format_module(translate(data)).split("func", 1)[1].split("(", 1)[1].split("entry")[0]
        for data in (binary, swapped, plain)
    ]
    assert "fsin" in texts[0]
    assert texts[0] == texts[1] == texts[2]


def test_each_entry_point_stands_alone():
    entries = read_spirv(
        assemble("""
        OpCapability Shader
        %notes = OpExtInstImport "NonSemantic.Notes"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %first "first"
        OpEntryPoint Geometry %second "second"
        OpExecutionModeId %first LocalSizeId %two %two %two
        %void = OpTypeVoid
        %note = OpExtInst %void %notes 1
        %query = OpTypeRayQueryKHR
        %int = OpTypeInt 32 0
        %two = OpSpecConstant %int 2
        %procedure = OpTypeFunction %void
        %first = OpFunction %void None %procedure %a = OpLabel %more = OpExtInst %void %notes 2 OpReturn OpFunctionEnd
        %second = OpFunction %void None %procedure %b = OpLabel OpEmitVertex OpReturn OpFunctionEnd""")
    )
    assert [(entry.name, entry.stage) for entry in entries] == [("first", "compute"), ("second", "geometry")]
    assert entries[0].translate().workgroup_size == (2, 2, 2)


def test_the_bundled_shaders_translate():
    paths = sorted((ROOT / "corpus" / "shaders").rglob("*.spv"))
    assert len(paths) > 200
    for path in paths:
        assert translate(path.read_bytes()).callees, path


@pytest.mark.parametrize(("index", "is_uniform"), [("n", True), ("nonuniformEXT(n)", False)])
def test_resources_keep_what_their_decorations_promise(index, is_uniform):
    source = f"""
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) readonly buffer A {{ float x; }} a[4];
        layout(binding = 1) buffer B {{ float y; }};
        layout(location = 0) flat in int n;
        void main() {{ y = a[{index}].x; }}"""
    variables = {variable.binding: variable for variable in translate(glsl("frag", source)).variables}
    assert variables[0, 0].uniform_index == is_uniform
    assert [variables[0, binding].read_only for binding in range(2)] == [True, False]
