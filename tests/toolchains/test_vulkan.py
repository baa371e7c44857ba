"""The `radv` and `anv` toolchains, on the system's drivers."""

import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from shaderdelta.corpus import Shader, bundled_corpus, find_shaders
from shaderdelta.support.errors import UserError
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain
from shaderdelta.toolchains.vulkan.driver import VulkanDriver
from shaderdelta.toolchains.vulkan.kinds import ANV, RADV
from shaderdelta.toolchains.vulkan.reflection import DescriptorType, Reflection
from shaderdelta.toolchains.vulkan.requirements import shader_features
from testkit.programs import require_program
from tests.toolchains.vulkan_shaders import compile_glsl, measure

SOURCES = {
    "resources.frag": """
        layout(set = 0, binding = 0) uniform Block { vec4 tint; };
        layout(set = 0, binding = 0) uniform sampler2D unused;
        layout(set = 0, binding = 3) buffer Storage { vec4 values[]; };
        layout(set = 2, binding = 0) uniform sampler2D layers[3];
        layout(set = 2, binding = 1) uniform texture2D plain;
        layout(set = 2, binding = 2) uniform sampler filtering;
        layout(set = 2, binding = 3, rgba8) uniform image2D picture;
        layout(set = 2, binding = 4) uniform samplerBuffer texels;
        layout(set = 2, binding = 5, r32ui) uniform uimageBuffer counts;
        layout(push_constant) uniform Constants { vec2 where; };
        layout(location = 1) out vec4 colour;
        vec4 fetch(sampler2D from) { return texture(from, where); }
        void main() {
            colour = tint + values[imageAtomicAdd(counts, 0, 1)] + fetch(layers[2]) + texelFetch(texels, 1)
                + texture(sampler2D(plain, filtering), where) + imageLoad(picture, ivec2(0));
        }""",
    "varyings.vert": """
        layout(location = 0) in mat2 matrix;
        layout(location = 2) in ivec3 whole;
        layout(location = 3) in dvec3 wide;
        layout(location = 0) out Block { mat2 matrix; layout(location = 5) flat ivec3 whole; } block;
        layout(location = 2) out vec2 low;
        layout(location = 2, component = 2) out float high;
        layout(location = 6) out dvec3 wide_out[2];
        void main() {
            block.matrix = matrix;
            block.whole = whole;
            low = cos(matrix[0]);
            high = sin(matrix[1].x);
            wide_out = dvec3[](wide, wide * wide);
            gl_Position = vec4(matrix);
        }""",
    "varyings.frag": """
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(location = 0) in float first;
        layout(location = 0, component = 1) in float second;
        layout(location = 1) flat in uvec2 whole;
        layout(location = 2) flat in double wide;
        layout(location = 3) centroid in f16vec2 narrow;
        layout(location = 0) out uvec4 colour;
        void main() { colour = uvec4(sin(first - second) * 9, whole.y, wide, narrow.y); }""",
    "clash.frag": """
        layout(binding = 1) uniform Block { vec2 where; };
        layout(binding = 1) uniform sampler2D image;
        layout(location = 0) out vec4 colour;
        void main() { colour = texture(image, where); }""",
    "apart.frag": """
        layout(binding = 1) uniform Block { vec2 where; };
        layout(binding = 2) uniform sampler2D image;
        layout(location = 0) out vec4 colour;
        void main() { colour = texture(image, where); }""",
    "heap.frag": """
        #extension GL_EXT_samplerless_texture_functions : require
        layout(binding = 1) uniform Block { ivec2 where; };
        layout(binding = 0) uniform texture2D images[8];
        layout(binding = 0) buffer Storage { vec4 value; } buffers[8];
        layout(location = 0) out vec4 colour;
        void main() { ivec2 first = where; colour = texelFetch(images[3], first, 0) + buffers[5].value; }""",
    "constant.vert": """
        layout(location = 0) in vec4 position;
        layout(location = 0) out vec4 constant;
        layout(location = 1) out vec4 first;
        layout(location = 2) out vec4 equal;
        layout(location = 3) out ivec4 whole;
        layout(location = 4) out vec4 never_written;
        layout(location = 5) out vec4 half_written;
        void main() {
            gl_Position = first = equal = position;
            constant = vec4(0, 1, 2, 3);
            whole = ivec4(7);
            half_written.xy = position.xy * 3;
        }""",
    "wide.comp": """
        layout(local_size_x = 512, local_size_y = 4) in;
        void main() {}""",
    "shared.comp": """
        layout(constant_id = 0) const uint rows = 128;
        layout(binding = 0) buffer Storage { uint index; vec4 value; };
        shared vec4 tile[rows * (32 + 1)];
        void main() { tile[index] = value; barrier(); value = tile[0]; }""",
    "query.comp": """
        #extension GL_EXT_ray_query : require
        layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) buffer Storage { uint hit; };
        void main() {
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, 0, 255, vec3(0), 0, vec3(1), 9);
            hit = uint(rayQueryProceedEXT(query));
        }""",
}


def bundled(name):
    return find_shaders([name], base=bundled_corpus())[0]


@pytest.fixture(scope="module")
def spirv(tmp_path_factory):
    return compile_glsl(tmp_path_factory.mktemp("glsl"), SOURCES)


def interface_of(shader):
    reflection = Reflection(shader.data)
    return reflection.interface(reflection.entry_points[0])


def test_the_layout_has_each_resource_in_use(spirv, radv):
    assert {
        (each.set, each.binding): (each.type, each.length) for each in interface_of(spirv["resources.frag"]).resources
    } == {
        (0, 0): (DescriptorType.UNIFORM_BUFFER, 1),
        (0, 3): (DescriptorType.STORAGE_BUFFER, 1),
        (2, 0): (DescriptorType.COMBINED_IMAGE_SAMPLER, 3),
        (2, 1): (DescriptorType.SAMPLED_IMAGE, 1),
        (2, 2): (DescriptorType.SAMPLER, 1),
        (2, 3): (DescriptorType.STORAGE_IMAGE, 1),
        (2, 4): (DescriptorType.UNIFORM_TEXEL_BUFFER, 1),
        (2, 5): (DescriptorType.STORAGE_TEXEL_BUFFER, 1),
    }
    (program,) = measure(radv, spirv["resources.frag"], emit=["asm"])
    assert program.asm.count("image_sample") == 2


def test_aliased_bindings_get_descriptors_of_their_own_types(spirv, radv):
    clash, apart, heap = measure(radv, spirv["clash.frag"], spirv["apart.frag"], spirv["heap.frag"], emit=["asm"])
    assert clash.metrics["instructions"] == apart.metrics["instructions"]
    assert "image_sample" in clash.asm
    # Both arrays have the stride of the larger descriptor, which is 64 bytes.
    assert re.search(rf"s_load_dwordx8 .*, {3 * 64:#x}\b", heap.asm)
    assert re.search(rf"s_load_dwordx4 .*, {5 * 64:#x}\b", heap.asm)


def test_blocks_arrays_and_matrices_take_their_locations(spirv):
    outputs = interface_of(spirv["varyings.vert"]).outputs.slots
    assert [(slot.location, slot.component, *slot.scalar, slot.length) for slot in outputs] == [
        (0, 0, "float", 32, 2),
        (1, 0, "float", 32, 2),
        (2, 0, "float", 32, 2),
        (2, 2, "float", 32, 1),
        (5, 0, "int", 32, 3),
        (6, 0, "float", 64, 3),
        (8, 0, "float", 64, 3),
    ]


@pytest.mark.parametrize(
    ("name", "kept"),
    [("varyings.vert", ["v_cos_f32", "v_sin_f32", "v_mul_f64"]), ("varyings.frag", ["v_sin_f32", "v_cvt_u32_f64"])],
)
def test_a_partner_keeps_every_varying_alive(spirv, radv, name, kept):
    (program,) = measure(radv, spirv[name], emit=["asm"])
    assert [opcode for opcode in kept if opcode not in program.asm] == []


def test_constant_and_equal_varyings_are_exported_and_unwritten_ones_are_not(spirv, radv, anv):
    (program,) = measure(radv, spirv["constant.vert"], emit=["asm"])
    # Newer Mesa compiles it unlinked, and then exports the primitive's number too.
    is_unlinked = not re.search(r"Mesa (?:2[0-3]|24\.[01])\b", radv.describe().version)
    assert len(re.findall(r"\bexp param", program.asm)) == 5 + is_unlinked
    (program,) = measure(anv, spirv["constant.vert"], emit=["ir"])
    stored = set(re.findall(r"store_output .*/\* ([a-z_]+)", program.ir))
    assert stored & {"constant", "never_written", "half_written"} == {"half_written"}
    assert len(stored & {"first", "equal"}) == 1  # ANV merges them, and keeps either.


def with_instruction(shader, *words, place=5):
    data = shader.data[: 4 * place] + struct.pack(f"<{len(words)}I", *words) + shader.data[4 * place :]
    return Shader(shader.name, shader.app, "spirv", data)


def test_what_the_gpu_lacks_is_unsupported_and_named(spirv, radv):
    needs_bfloat = with_instruction(spirv["apart.frag"], 2 << 16 | 17, 5116)
    query, bfloat = measure(radv, spirv["query.comp"], needs_bfloat)
    assert (query.status, query.stage, bfloat.status) == ("unsupported", "compute", "unsupported")
    assert query.error == "RADV on vega10 lacks VK_KHR_ray_query, which the capability RayQueryKHR needs"
    assert bfloat.error.endswith("lacks VK_KHR_shader_bfloat16, which the capability BFloat16TypeKHR needs")
    (on_navi,) = measure(radv, spirv["query.comp"], target="navi21", emit=["asm"])
    assert "image_bvh64_intersect_ray" in on_navi.asm


def test_a_workgroup_beyond_the_limits_is_unsupported(spirv, radv):
    wide, shared = measure(radv, spirv["wide.comp"], spirv["shared.comp"])
    assert wide.status == shared.status == "unsupported"
    assert wide.error == "RADV on vega10 has at most 1,024 invocations in a workgroup, and the shader needs 2,048"
    assert shared.error.endswith("at most 65,536 bytes of shared memory, and the shader needs 67,584")


def test_every_feature_that_a_capability_needs_can_be_asked_for(radv):
    from shaderdelta.toolchains.vulkan.structures import ffi, structure_types  # It needs Vulkan's loader.

    structures = ["VkPhysicalDeviceFeatures", *(name for name in structure_types() if "Features" in name)]
    members = {member for name in structures for member, _ in ffi.typeof(name).fields}
    assert {name for name in shader_features() if not name.startswith("VK_")} - members == set()


@pytest.mark.parametrize("name", ["radv", "anv"])
def test_a_module_that_is_newer_than_the_driver_and_the_validator_is_not_called_invalid(spirv, name, request):
    (program,) = measure(request.getfixturevalue(name), with_instruction(spirv["apart.frag"], 2 << 16 | 17, 9999))
    assert (program.status, program.transient) == ("unsupported", False)
    assert re.fullmatch(r"the driver cannot read the module: Un.* capability.*9999\)", program.error)


def test_anv_gives_a_program_for_each_width(spirv, anv):
    programs = measure(anv, spirv["apart.frag"], spirv["heap.frag"], emit=["asm", "ir"])
    assert [program.variant for program in programs] == ["SIMD8", "SIMD16"] * 2
    assert len({program.code_hash for program in programs}) == 4
    for program in programs:
        assert program.metrics["sends"] == len(re.findall(r"\bsends?c?\(", program.asm)) > 0
        assert {"instructions", "cycles", "spills", "fills", "loops"} <= program.metrics.keys()
    assert "MESA_SHADER_FRAGMENT" in programs[0].ir
    assert re.match(r"ANV, Mesa \d+\.\d+", anv.describe().version)

    plain = measure(anv, spirv["apart.frag"], spirv["heap.frag"])
    assert [program.code_hash for program in plain] == [program.code_hash for program in programs]


def test_the_platform_and_the_debug_variables_reach_anv(spirv, anv):
    narrow = measure(anv, spirv["apart.frag"], knobs={"INTEL_DEBUG": "no16+no32"})
    assert [program.variant for program in narrow] == ["SIMD8"]
    doubles, plain, *_ = measure(anv, spirv["varyings.vert"], spirv["apart.frag"], target="tgl")
    assert (doubles.status, plain.status) == ("unsupported", "ok")
    assert doubles.error == "ANV on tgl lacks shaderFloat64, which the capability Float64 needs"
    with pytest.raises(UserError, match="unknown knob 'ACO_DEBUG'"):
        anv.configure({"ACO_DEBUG": "noopt"})
    with pytest.raises(UserError, match="unknown target 'gen9'"):
        measure(anv, target="gen9")


def test_anv_needs_the_shim_of_its_tree(tmp_path):
    library = tmp_path / "src/intel/vulkan/libvulkan_intel.so"
    library.parent.mkdir(parents=True)
    library.touch()
    manifest = tmp_path / "icd.json"
    manifest.write_text(json.dumps({"ICD": {"library_path": str(library)}}))
    with (
        open_toolchain("anv", Settings(options={"driver": str(manifest)})) as toolchain,
        pytest.raises(ToolchainError, match="-Dtools=drm-shim,intel"),
    ):
        toolchain.describe()

    shim = tmp_path / "src/intel/tools/libintel_noop_drm_shim.so"
    shim.parent.mkdir()
    shim.touch()
    assert VulkanDriver(ANV, str(manifest)).shim() == shim


def test_statistics_have_our_names_and_agree_with_the_assembly(radv):
    shader = bundled("linear_algebra/huber.comp.spv")
    (program,) = measure(radv, shader, emit=["asm", "ir"], verify=True)
    encodings = re.findall(r"^\t\w.* ; ([0-9a-f ]+)$", program.asm, re.M)
    assert program.metrics["instructions"] == len(encodings)
    assert program.metrics["code_size"] == 4 * len(" ".join(encodings).split())
    assert {"cycles", "sgprs", "vgprs", "max_waves", "spilled_vgprs", "scratch", "lds"} <= program.metrics.keys()
    assert "MESA_SHADER_COMPUTE" in program.ir
    assert program.verified is None
    assert program.seconds > 0
    assert program.warnings[0].startswith("not verified")
    assert re.match(r"RADV, Mesa \d+\.\d+", radv.describe().version)

    (plain,) = measure(radv, shader)
    assert (plain.metrics, plain.code_hash, plain.asm) == (program.metrics, program.code_hash, None)


def test_the_family_and_the_debug_variables_reach_the_driver(radv):
    shader = bundled("linear_algebra/huber.comp.spv")
    (vega,) = measure(radv, shader)
    (navi,) = measure(radv, shader, target="navi21", emit=["asm"])
    (unoptimised,) = measure(radv, shader, knobs={"ACO_DEBUG": "noopt"})
    (through_llvm,) = measure(radv, shader, knobs={"RADV_DEBUG": "llvm"})
    (tahiti,) = measure(radv, shader, target="tahiti", emit=["asm"])
    assert "s_endpgm" in navi.asm
    assert "s_endpgm" in tahiti.asm  # LLVM cannot disassemble this family.
    assert navi.metrics["max_waves"] > vega.metrics["max_waves"]
    assert unoptimised.metrics["instructions"] > vega.metrics["instructions"]
    assert "instructions" not in through_llvm.metrics
    assert len({program.code_hash for program in (vega, navi, unoptimised, through_llvm)}) == 4
    assert radv.configure({"ACO_DEBUG": "none"}, '[knobs]\nACO_DEBUG = "noopt"') == radv.configure({})
    assert radv.configure({}, radv.describe().pipeline) == radv.configure({})
    assert radv.configure({"ACO_DEBUG": "noopt+novn"}) == radv.configure({"ACO_DEBUG": "novn, noopt"})


@pytest.mark.parametrize(
    ("knobs", "target", "message"),
    [
        ({"ACO_DEBGU": "noopt"}, "vega10", "Did you mean 'ACO_DEBUG'?"),
        ({"ACO_DEBUG": "noopt,nosheed"}, "vega10", "unknown ACO_DEBUG flag 'nosheed'. Did you mean 'nosched'?"),
        ({"LD_LIBRARY_PATH": "."}, "vega10", "unknown knob"),
        ({"RADV_FORCE_FAMILY": "navi21"}, "vega10", "cannot be a knob"),
        ({}, "gfx900", "unknown target 'gfx900'"),
        ({}, "nav21", "Did you mean 'navi21'?"),
    ],
)
def test_what_the_driver_would_ignore_is_an_error(radv, knobs, target, message):
    with pytest.raises(UserError, match=re.escape(message)):
        measure(radv, knobs=knobs, target=target)


def with_an_undefined_operand(spirv):
    words = list(struct.unpack(f"<{len(spirv) // 4}I", spirv))
    place = 5
    while words[place] & 0xFFFF != 62:  # OpStore
        place += words[place] >> 16
    words[place + 2] = words[3]
    words[3] += 1
    return struct.pack(f"<{len(words)}I", *words)


def test_bad_shaders_cost_only_themselves_and_can_be_reproduced(radv, tmp_path):
    require_program("spirv-val", package="spirv-tools")
    good = bundled("linear_algebra/huber.comp.spv")
    broken = Shader("it's bad.spv", "app", "spirv", with_an_undefined_operand(good.data))
    truncated = Shader("short.spv", "app", "spirv", good.data[:30])
    programs = measure(radv, good, broken, truncated, bundled("numerics/axpy.ll"), good)
    assert [program.status for program in programs] == ["ok", "failed", "failed", "unsupported", "ok"]
    assert programs[0] == programs[-1]
    assert re.match(r"the SPIR-V is invalid: .*not been defined.*\nthe driver crashed", programs[1].error)

    (tmp_path / broken.name).write_bytes(broken.data)
    command = "ulimit -c 0; exec " + programs[1].error.rpartition("\nTo reproduce: ")[2]
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert subprocess.run(command, shell=True, cwd=tmp_path, env=environment, check=False).returncode < 0


def test_a_driver_is_found_through_its_manifest_and_slowness_is_a_timeout(driver, radv, tmp_path):
    (tmp_path / "libown.so").symlink_to(driver.library)
    icd = {"library_path": "./libown.so", "api_version": "1.3.0"}
    (tmp_path / "own.json").write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
    settings = Settings(jobs=1, options={"driver": str(tmp_path / "own.json")})
    with open_toolchain("radv", settings) as own:
        assert own.describe().fingerprint == radv.describe().fingerprint
        object.__setattr__(settings, "time_limit", 0.001)  # Only now, or it would stop the start-up too.
        (program,) = measure(own, bundled("linear_algebra/gemm_16x16.comp.spv"))
    assert program.status == "timeout"
    assert f"VK_ICD_FILENAMES={tmp_path}/own.json" in program.error


def test_a_driver_without_a_null_device_needs_the_shim_of_its_tree(tmp_path):
    library = tmp_path / "src/amd/vulkan/libvulkan_radeon.so"
    library.parent.mkdir(parents=True)
    library.write_bytes(b"\0RADV_DEBUG\0")
    manifest = tmp_path / "icd.json"
    manifest.write_text(json.dumps({"ICD": {"library_path": str(library)}}))
    with (
        open_toolchain("radv", Settings(options={"driver": str(manifest)})) as toolchain,
        pytest.raises(ToolchainError, match=r"no null device\n.*-Dtools=drm-shim"),
    ):
        toolchain.describe()

    shim = tmp_path / "src/amd/drm-shim/libamdgpu_noop_drm_shim.so"
    shim.parent.mkdir()
    shim.touch()
    assert VulkanDriver(RADV, str(manifest)).shim() == shim


def test_a_shim_that_offers_no_such_gpu_gives_no_figures(driver):
    # Any library can be preloaded, and this one makes up no device.
    settings = Settings(options={"drm_shim": str(driver.library)})
    with open_toolchain("radv", settings) as toolchain, pytest.raises(ToolchainError, match="the driver offers"):
        toolchain.describe()
