"""Every stage on the real drivers: alone with partners, or linked as a `.shader_test`."""

import re
import subprocess

import pytest

from shaderdelta.corpus import Shader
from shaderdelta.toolchains.vulkan.partners import ray_partners
from shaderdelta.toolchains.vulkan.reflection import Reflection
from testkit.programs import require_program
from tests.toolchains.vulkan_shaders import compile_glsl, measure

MESH = "#extension GL_EXT_mesh_shader : require\n"
RAY = "#extension GL_EXT_ray_tracing : require\n"
# Each takes the sine of one value and the cosine of another, and no partner does either.
SOURCES = {
    "tess_control.tesc": """
        layout(vertices = 4) out;
        layout(location = 0) in float given[];
        layout(location = 1) patch out Patch { ivec2 whole; } each;
        void main() {
            gl_out[gl_InvocationID].gl_Position = sin(gl_in[gl_InvocationID].gl_Position);
            each.whole = ivec2(9 * cos(given[1] - given[2]));
            gl_TessLevelOuter[gl_InvocationID] = 2;
        }""",
    "tess_evaluation.tese": """
        layout(quads) in;
        layout(location = 0) in Vertex { mat2 matrix; } vertices[];
        layout(location = 2) patch in float weights[2];
        layout(location = 0) out vec2 varying_out;
        void main() {
            varying_out = sin(vertices[3].matrix[1] * gl_TessCoord.x);
            gl_Position = cos(vec4(weights[0] - weights[1], gl_in[0].gl_ClipDistance[1], 0, 1));
        }""",
    "geometry.geom": """
        layout(lines_adjacency) in;
        layout(points, max_vertices = 1) out;
        layout(location = 0) in vec2 given[];
        layout(location = 3) out vec2 varying_out;
        void main() { varying_out = sin(given[3]); gl_Position = cos(gl_in[1].gl_Position); EmitVertex(); }""",
    "task.task": MESH
    + """
        taskPayloadSharedEXT vec2 payload;
        void main() { payload = vec2(sin(gl_WorkGroupID.x), cos(gl_WorkGroupID.y)); EmitMeshTasksEXT(1, 1, 1); }""",
    "mesh.mesh": MESH
    + """
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        taskPayloadSharedEXT vec2 payload;
        layout(location = 0) out float of_vertex[];
        layout(location = 1) perprimitiveEXT out float of_primitive[];
        void main() {
            SetMeshOutputsEXT(3, 1);
            of_vertex[1] = sin(payload.x);
            of_primitive[0] = cos(payload.y);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
        }""",
    "fragment.frag": MESH
    + """
        layout(location = 0) in float of_vertex;
        layout(location = 1) perprimitiveEXT flat in int of_primitive;
        layout(location = 0) out vec2 colour;
        void main() { colour = vec2(sin(of_vertex), cos(of_primitive)); }""",
    "ray_generation.rgen": RAY
    + """
        layout(binding = 0) buffer Storage { vec2 value; };
        void main() { value = vec2(sin(value.x), cos(value.y)); }""",
    "intersection.rint": RAY + "void main() { reportIntersectionEXT(sin(gl_RayTminEXT) + cos(gl_PrimitiveID), 0); }",
    **{
        name: RAY
        + f"layout(location = 0) {storage} vec2 value; void main() {{ value = vec2(sin(value.x), cos(value.y)); }}"
        for name, storage in {
            "any_hit.rahit": "rayPayloadInEXT",
            "closest_hit.rchit": "rayPayloadInEXT",
            "miss.rmiss": "rayPayloadInEXT",
            "callable.rcall": "callableDataInEXT",
        }.items()
    },
}
CLASSIC = ["tess_control.tesc", "tess_evaluation.tese", "geometry.geom"]


@pytest.fixture(scope="module")
def spirv(tmp_path_factory):
    return compile_glsl(tmp_path_factory.mktemp("glsl"), SOURCES)


@pytest.mark.parametrize("name", SOURCES)
def test_each_stage_keeps_its_work_on_navi21(spirv, radv, name):
    (program,) = measure(radv, spirv[name], target="navi21", emit=["asm"])
    assert (program.error, program.entry, program.stage) == (None, "main", name.partition(".")[0])
    assert "v_sin_f32" in program.asm
    assert "v_cos_f32" in program.asm


def test_older_gpus_take_tessellation_and_geometry_and_refuse_the_rest(spirv, radv, anv):
    on_vega = measure(radv, *spirv.values())
    compiled = [(program.stage, program.variant) for program in on_vega if program.status == "ok"]
    assert compiled == [("tess_control", None), ("tess_evaluation", None), ("geometry", None), ("geometry", "copy")]
    lacking = {re.search(r"lacks (\w+)", program.error)[1] for program in on_vega if program.status != "ok"}
    assert lacking == {"VK_EXT_mesh_shader", "VK_KHR_ray_tracing_pipeline"}

    on_skylake = measure(anv, *map(spirv.get, CLASSIC), emit=["asm"])
    assert [program.stage for program in on_skylake] == ["tess_control", "tess_evaluation", "geometry"]
    assert all("math sin" in program.asm and "math cos" in program.asm for program in on_skylake)


def test_partners_are_valid_spirv(spirv, radv):
    from shaderdelta.toolchains.vulkan.standalone import graphics_partners  # It needs Vulkan's loader.

    partners = {*ray_partners("miss").values(), *ray_partners("callable").values()}
    for name in [*CLASSIC, "task.task", "mesh.mesh", "fragment.frag"]:
        module = Reflection(spirv[name].data)
        (entry,) = module.entry_points
        partners |= set(graphics_partners({entry.stage: module.interface(entry)}).values())
    stages = {Reflection(partner).entry_points[0].stage for partner in partners}
    assert stages == {
        "vertex",
        "tess_control",
        "tess_evaluation",
        "task",
        "mesh",
        "fragment",
        "ray_generation",
        "callable",
    }
    for partner in partners:
        subprocess.run([require_program("spirv-val", package="spirv-tools"), "-"], input=partner, check=True)


def shader_test(text, requirements=""):
    return Shader("a.shader_test", "app", "shader_test", f"[require]\nGLSL >= 4.50\n{requirements}\n{text}".encode())


PAIR = """
[vertex shader]
in vec4 position;
uniform sampler2D heights;
out vec4 unread;
{first} out vec4 sine;
void main() {{ unread = cos(position); sine = sin(position); gl_Position = texture(heights, position.xy); }}

[fragment shader]
uniform vec4 tint;
{first} in vec4 {name};
out vec4 colour;
void main() {{ colour = {name} * tint; }}
"""


@pytest.mark.parametrize(("first", "name"), [("", "sine"), ("layout(location = 5)", "unread")])
def test_a_shader_test_is_linked_by_name_or_by_given_location(radv, first, name):
    vertex, fragment = measure(radv, shader_test(PAIR.format(first=first, name=name)), emit=["asm"])
    assert (vertex.stage, fragment.stage) == ("vertex", "fragment")
    assert ("v_sin_f32" in vertex.asm, "v_cos_f32" in vertex.asm) == (True, False)
    assert "image_sample" in vertex.asm
    assert "v_interp" in fragment.asm


def test_separate_shader_objects_are_not_linked(radv):
    vertex, _ = measure(radv, shader_test(PAIR.format(first="", name="sine"), "SSO ENABLED"), emit=["asm"])
    assert "v_cos_f32" in vertex.asm


def test_fixed_function_colours_are_linked(radv):
    text = """[require]\nGLSL >= 1.10
        [vertex shader]
        void main() { gl_TexCoord[0] = cos(gl_Color); gl_FrontColor = sin(gl_Color); gl_Position = gl_Vertex; }
        [fragment shader]
        void main() { gl_FragColor = gl_Color; }"""
    vertex, _ = measure(radv, Shader("old.shader_test", "app", "shader_test", text.encode()), emit=["asm"])
    assert ("v_sin_f32" in vertex.asm, "v_cos_f32" in vertex.asm) == (True, False)


def test_merged_stages_have_both_names_and_a_missing_stage_gets_a_partner(radv, anv):
    shader = shader_test("""
        [vertex shader]
        in vec4 position;
        out vec4 moved;
        void main() { moved = sin(position); }
        [tessellation evaluation shader]
        layout(isolines) in;
        in vec4 moved[];
        out Block { vec4 point; };
        void main() { point = moved[0] - moved[1]; }
        [geometry shader]
        layout(lines) in;
        layout(points, max_vertices = 1) out;
        in Block { vec4 point; } ends[];
        void main() { gl_Position = ends[1].point; EmitVertex(); }""")
    vertex, merged = measure(radv, shader, target="navi21", emit=["asm"])
    assert (vertex.stage, merged.stage) == ("vertex", "tess_evaluation + geometry")
    assert "v_sin_f32" in vertex.asm
    assert "v_sub_f32" in merged.asm
    assert [program.stage for program in measure(anv, shader)] == ["vertex", "tess_evaluation", "geometry"]


def test_a_refused_link_has_a_program_for_each_stage(anv):
    shader = shader_test(PAIR.format(first="", name="sine").replace("* tint", "* float(double(tint.x) * 3.0lf)"))
    programs = measure(anv, shader, target="tgl")
    assert [(each.stage, each.status) for each in programs] == [("vertex", "unsupported"), ("fragment", "unsupported")]
