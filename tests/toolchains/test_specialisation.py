"""Specialisation constants get their values, from a user or from an archive, before any compiler sees the SPIR-V."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shaderdelta.corpus import Rejection, Shader, find_shaders, opaque
from shaderdelta.corpus.specialisation import parse_sets, specialised, with_values
from shaderdelta.support.errors import InputError
from shaderdelta.toolchains import Settings, check_options, open_toolchain
from testkit import archives
from testkit.programs import require_program
from tests.compiler.frontends.shaders import assemble, glsl, run, translate

EVERY_TYPE = """
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(constant_id = 0) const bool B = true;
    layout(constant_id = 1) const int16_t S = 1s;
    layout(constant_id = 2) const uint U = 1;
    layout(constant_id = 3) const int64_t L = 1l;
    layout(constant_id = 4) const float F = 1;
    layout(constant_id = 5) const double D = 1;
    layout(binding = 0) buffer Out { double d[]; };
    void main() { d[0] = B ? 1 : 0; d[1] = S; d[2] = U * 2; d[3] = double(L); d[4] = F; d[5] = D; }
"""
SHARED_WORDS = """
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const int WORDS = 1;
    layout(binding = 0) buffer Out { uint o[]; };
    shared uint s[gl_WorkGroupSize.x * WORDS];
    void main() { s[o[gl_LocalInvocationIndex]] = o[0]; barrier(); o[gl_LocalInvocationIndex] = s[o[1]]; }
"""


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def builtin():
    with open_toolchain("builtin", Settings(jobs=1)) as toolchain:
        yield toolchain


def measure(toolchain, shaders, **options):
    target = toolchain.describe().targets[:1]
    return [each for own in toolchain.measure(shaders, [toolchain.configure({})], target, **options) for each in own]


def commands(**table):
    return open_toolchain("command", Settings(options=check_options("command", table), jobs=1))


def test_values_of_every_type_reach_the_code():
    numbers = [False, -3, 21, -(1 << 40), 2, 0.1]
    bits = [struct.pack(f"<{format}", number) for format, number in zip("IhIqfd", numbers, strict=True)]
    for values in (numbers, bits):
        spirv, _ = specialised(glsl("comp", EVERY_TYPE), dict(enumerate(values)) | {99: 1})
        assert list(run(spirv, np.zeros(6)).view(np.float64)) == [0, -3, 42, -(1 << 40), 2, 0.1]


@pytest.mark.parametrize("values", [{0: 2}, {1: 1 << 15}, {2: -1}, {2: 1.5}, {2: float("nan")}, {4: 1e39}])
def test_a_value_that_does_not_fit_is_refused(values):
    with pytest.raises(Rejection, match=f"specialisation constant {min(values)} is .*, and cannot be"):
        specialised(glsl("comp", EVERY_TYPE), values)


@pytest.mark.parametrize("environment", ["vulkan1.1", "vulkan1.3"])
@pytest.mark.parametrize(
    ("layout", "values", "size", "lanes"),
    [
        ("local_size_x_id = 0", {}, (64, 1, 1), 64),
        ("local_size_x_id = 0, local_size_y_id = 1", {}, (64, 1, 1), 64),
        ("local_size_y_id = 1", {}, (1, 64, 1), 64),
        ("local_size_x_id = 0, local_size_y = 4", {}, (16, 4, 1), 64),
        ("local_size_x_id = 0, local_size_y_id = 0", {}, (8, 8, 1), 64),
        ("local_size_x_id = 0, local_size_y_id = 1", {0: 1}, (1, 1, 1), None),
        ("local_size_x_id = 0, local_size_y_id = 1", {0: 256}, (256, 1, 1), None),
        ("local_size_x = 32, local_size_x_id = 0, local_size_y_id = 1", {}, (32, 1, 1), None),
        ("local_size_x = 1", {}, (1, 1, 1), None),
    ],
)
def test_only_a_workgroup_size_that_is_left_open_gets_64_lanes(environment, layout, values, size, lanes):
    source = f"layout({layout}) in; void main() {{}}"
    spirv, given = specialised(glsl("comp", source, f"--target-env={environment}"), values)
    assert (translate(spirv).workgroup_size, given) == (size, lanes)


def test_arguments_give_every_combination():
    assert parse_sets([]) == []
    assert parse_sets(["0=64,0x80", "3=TRUE, 4=-.5", "0=010"]) == [{0: n, 3: True, 4: -0.5} for n in (64, 128, 10)]
    for mistake in ("64", "size=64", "0=", "0=many", "-1=2"):
        with pytest.raises(InputError, match=f"--spec {mistake}: "):
            parse_sets([mistake])


def test_each_set_that_differs_for_a_shader_is_a_program(builtin):
    Path("a.comp").write_text(f"#version 460\n{SHARED_WORDS}")
    (shader,) = find_shaders(["a.comp"])
    shader = with_values(shader, [{7: 1}, {0: 256}, {0: 256, 7: 2}, {1: 4}, {0: -1}])
    stored = Shader.from_bytes(shader.name, shader.app, shader.to_bytes())
    assert [(each.variant, each.metrics.get("lds", each.status)) for each in measure(builtin, [stored])] == [
        ("64 lanes", 512),
        ("0=256", 1024),
        ("1=4 64 lanes", 1024),
        ("0=-1", "failed"),
    ]


def test_only_a_shader_that_is_measured_otherwise_has_another_version():
    ordinary = Shader("a", "a", "spirv", b"data")
    assert ordinary.to_bytes() == b"spirv\ndata"
    assert replace(ordinary, fallback=b"more").to_bytes() == b"spirv 4\ndatamore"
    Path("open.spv").write_bytes(glsl("comp", SHARED_WORDS))
    Path("fixed.spv").write_bytes(glsl("comp", EVERY_TYPE))
    assert [each.to_bytes() == b"spirv\n" + each.data for each in find_shaders(["."])] == [True, False]


def test_commands_get_each_set_as_a_file(builtin):
    spirv = glsl("comp", SHARED_WORDS)
    shaders = [
        with_values(Shader("a.spv", "app", "spirv", spirv), [{}, {0: 128}]),
        Shader("b.spv", "app", "spirv", spirv),
    ]
    size = f"{require_program('spirv-dis', package='spirv-tools')} $f | grep -m1 -oP 'SpecConstant %uint \\K.*'"
    with commands(compile=f'for f in {{shaders}}; do echo "$f - CS shader: $({size}) inst"; done') as toolchain:
        measured = [(each.shader, each.variant, each.metrics["instructions"]) for each in measure(toolchain, shaders)]
    assert measured == [("a.spv", "64 lanes", 64), ("a.spv", "0=128", 128), ("b.spv", "64 lanes", 64)]


def test_a_pipeline_is_measured_with_its_own_entry_points_and_values(builtin):
    three_entry_points = assemble("""
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "other"
        OpEntryPoint Vertex %main "main"
        OpEntryPoint Geometry %main "main"
        %void = OpTypeVoid
        %procedure = OpTypeFunction %void
        %main = OpFunction %void None %procedure
        %start = OpLabel
        OpReturn
        OpFunctionEnd
    """)
    stages = [archives.stage(bit, 2) for bit in (archives.VERTEX, archives.GEOMETRY, archives.FRAGMENT)]
    entries = [
        archives.module(1, glsl("comp", SHARED_WORDS)),
        archives.module(2, three_entry_points),
        archives.compute(1, 1, constants={1: struct.pack("<i", 1024)}),
        archives.compute(2, 1, constants={0: struct.pack("<I", 512)}),
        archives.graphics(3, *stages),
    ]
    programs = measure(builtin, find_shaders([archives.write(Path("game.foz"), *entries)]))
    assert {(each.entry, each.variant) for each in programs} == {(None, None)}
    assert [(each.shader[-1], each.stage, each.error or each.metrics["lds"]) for each in programs] == [
        ("1", "compute", 4096),  # One lane is the application's own choice.
        ("2", "compute", 2048),
        ("3", "vertex", 0),
        ("3", "geometry", "the built-in compiler has no Geometry stage: the radv toolchain takes it"),
        ("3", "fragment", "the module has no entry point 'main' for this stage"),
    ]


def test_a_replayer_gets_a_large_archive_one_pipeline_at_a_time(monkeypatch):
    monkeypatch.setattr(opaque, "MAX_OPAQUE_SIZE", 100)
    library = archives.graphics(1, archives.stage(archives.VERTEX, 1))
    linked = archives.graphics(2, libraries=[1], base=9, flags=0x804)
    archives.write(Path("game.foz"), archives.module(1, b"code"), library, linked, archives.compute(3, 1))
    # For each pipeline in the file that it is given, it prints the size of the range and the pipeline's flags.
    Path("replay.sh").write_text("""
        echo "Database,Pipeline hash,Executable name,Instructions,Loops"
        grep -aoP 'Pipelines": {"\\K\\w+": {"flags": \\d+' $3 |
            sed "s|\\(\\w*\\).* |$3,\\1,Vertex Shader,$(($2 - $1)),|"
    """)
    with commands(replay="sh {project}/replay.sh {start} {stop} {shader}") as toolchain:
        programs = measure(toolchain, find_shaders(["game.foz"], own=toolchain.own_formats()))
    assert [(each.shader, each.entry, *each.metrics.values()) for each in programs] == [
        ("game.foz/0000000000000001", None, 1, 0),
        ("game.foz/0000000000000002", None, 2, 0x800),
        ("game.foz/0000000000000003", None, 1, 0),
    ]
