"""The `gl` toolchain, on the installed iris with a stand-in for its drm-shim."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from shaderdelta.corpus import Shader, bundled_corpus, find_shaders
from shaderdelta.reports.readers import parse_log
from shaderdelta.support.errors import UserError
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain
from shaderdelta.toolchains.gl.statistics import StatisticsReader
from tests.toolchains.vulkan_shaders import measure

PAIR = """
[vertex shader]
attribute vec4 position;
varying vec4 used, unused;
void main() { gl_Position = used = position; unused = sin(position); }
[fragment shader]
varying vec4 used;
void main() { gl_FragColor = cos(used); }
[test]
draw rect -1 -1 2 2
"""


def capture(text, requirements="GLSL >= 1.20"):
    return Shader("a.shader_test", "app", "shader_test", f"[require]\n{requirements}\n{text}".encode())


def test_stages_are_linked_and_each_program_has_its_own_assembly(iris):
    plain, dumped = measure(iris, capture(PAIR)), measure(iris, capture(PAIR), emit=["asm", "ir", "blocks"])
    names = [(program.stage, program.variant) for program in plain]
    assert names[:3] == [("vertex", "SIMD8"), ("fragment", "SIMD8"), ("fragment", "SIMD16")]
    assert [program.metrics for program in plain] == [program.metrics for program in dumped]
    assert {program.scheduler for program in plain} == {"top-down"}
    assert len({program.code_hash for program in dumped} - {None}) == len(dumped)
    for program in dumped:
        assert program.metrics["instructions"] == len(
            re.findall(r"^\S*\w\(\d+\) ", program.asm.replace("math ", ""), re.M)
        )
        assert ("cos" in program.asm, "fcos" in program.ir) == (program.stage == "fragment",) * 2
        assert "sin" not in program.asm
        assert sum(block["issue"] for block in program.blocks) > 0
    assert re.match(r"iris, Mesa \d+\.\d+", iris.describe().version)

    (alone,) = measure(iris, capture(PAIR.partition("[fragment")[0]), emit=["asm"])
    assert "sin" in alone.asm


def test_each_kind_of_program_gets_its_context(iris, tmp_path):
    (tmp_path / "wave.glsl").write_text('#ifndef WAVE\n#define WAVE\n#include "wave.glsl"\n#define wave sin\n#endif\n')
    (tmp_path / "lone.comp").write_text("""#version 450
        #extension GL_GOOGLE_include_directive : require
        #include "wave.glsl"
        layout(local_size_x = 8) in;
        buffer Data { float value; };
        void main() { value = wave(value); }""")
    shaders = [
        capture(PAIR.replace("varying vec4", "varying mediump vec4"), "GLSL ES >= 1.00"),
        capture("[vertex shader]\nout float lone;\nvoid main() { lone = gl_VertexID; }", "GL >= 3.2\nGLSL >= 1.50"),
        capture(
            "[vertex shader]\nvoid f();\nvoid main() { f(); }\n[vertex shader]\nvoid f() { gl_Position = gl_Vertex; }"
        ),
        capture("[fragment program]\n!!ARBfp1.0\nMOV result.color, fragment.color;\nEND\n", "GL_ARB_fragment_program"),
        *find_shaders([tmp_path / "lone.comp"]),
    ]
    first = [measure(iris, shader)[0] for shader in shaders]
    assert [(program.stage, program.error) for program in first] == [
        (stage, None) for stage in ("vertex", "vertex", "vertex", "fragment", "compute")
    ]


def test_glsl_is_measured_even_with_its_binary_beside_it(iris):
    shaders = find_shaders(["particles/sprite.frag"], bundled_corpus(), iris.own_formats())
    assert {program.status for program in measure(iris, *shaders)} == {"ok"}


@pytest.mark.parametrize(
    ("shader", "status", "error"),
    [
        (capture(PAIR.replace("cos(", "cosine(")), "failed", "the fragment shader does not compile: line 10: error: "),
        (
            capture(
                PAIR.replace("vec4 used;", "vec4 used; uniform int position; void f();").replace(
                    "cos(used);", "used; f();"
                )
            ),
            "failed",
            "the program does not link: error: unresolved",
        ),
        (capture("[vertex program]\n!!ARBvp1.0\nMOVE;\nEND"), "failed", "the vertex program does not compile: line 2"),
        (capture(PAIR, "GLSL >= 9.90"), "unsupported", "iris on skl lacks GLSL 9.90"),
        (capture(PAIR, "GLSL >= 1.20\nGL_EXT_wishes"), "unsupported", "iris on skl lacks GL_EXT_wishes"),
        (capture("[vertex shader]\nvoid main() { gl_VertexIndex; }"), "unsupported", "it is written for Vulkan"),
        (capture("[vertex shader passthrough]\n"), "unsupported", "the section [vertex shader passthrough]"),
        (Shader("a.ll", "app", "llvm", b""), "unsupported", "the gl toolchain reads only GLSL"),
    ],
)
def test_a_bad_shader_costs_only_itself(iris, shader, status, error):
    bad, *good = measure(iris, shader, capture(PAIR))
    assert (bad.status, bad.error[: len(error)]) == (status, error)
    assert good == measure(iris, capture(PAIR))


def test_the_platform_and_the_debug_variables_reach_the_driver(iris):
    skylake, tiger_lake = measure(iris, capture(PAIR))[1], measure(iris, capture(PAIR), target="tgl")[1]
    assert skylake.metrics["cycles"] != tiger_lake.metrics["cycles"]
    assert {program.variant for program in measure(iris, capture(PAIR), knobs={"INTEL_DEBUG": "no16+no32"})} == {
        "SIMD8"
    }
    with pytest.raises(UserError, match="unknown target 'navi21'"):
        measure(iris, target="navi21")
    with pytest.raises(UserError, match="built without assertions"):
        iris.configure({"NIR_SKIP": "nir_opt_if"})


def test_a_timeout_can_be_reproduced(installed_iris, intel_shim, tmp_path):
    options = {"driver": str(installed_iris.library.with_name("iris_dri.so")), "drm_shim": intel_shim}
    with open_toolchain("gl", settings := Settings(jobs=1, options=options)) as toolchain:
        toolchain.describe()
        object.__setattr__(settings, "time_limit", 1e-6)  # Only now, or it would stop the start-up too.
        (program,) = measure(toolchain, shader := capture(PAIR))
    assert program.status == "timeout"
    (tmp_path / shader.name).write_bytes(shader.data)
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = program.error.rpartition("\nTo reproduce: ")[2]
    assert b"FS SIMD16 shader: " in subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment)


def test_no_other_gpu_or_build_is_measured_in_its_place(installed_iris, intel_shim, tmp_path):
    (tmp_path / "libgallium-99.so").touch()
    (tmp_path / "dri").symlink_to(installed_iris.library.parent)
    for options, message in [
        ({"libraries": str(tmp_path)}, r"cannot compile without a GPU(?s:.*)-Dtools=drm-shim,intel"),
        ({"libraries": str(tmp_path), "drm_shim": intel_shim}, "another build of iris was loaded"),
        ({"drm_shim": str(tmp_path / "gone.so")}, "the drm-shim .*gone.so is missing"),
        ({"drm_shim": str(installed_iris.library)}, "the driver offers"),  # This library makes up no device.
        ({"driver": "irs"}, "irs_dri.so is missing"),
    ]:
        with open_toolchain("gl", Settings(options=options)) as toolchain, pytest.raises(ToolchainError, match=message):
            toolchain.describe()


@pytest.mark.parametrize(
    "messages",
    [
        [
            f"{label} shader: 9 inst, 0 loops, {cycles} cycles, 1:2 spills:fills, 1 sends, scheduled with mode lifo, "
            "Promoted 0 constants, compacted 144 to 112 bytes."
            for label, cycles in [("VS SIMD8", 30), ("FS SIMD16", 700)]
        ],
        [
            f"Shader Stats: SGPRS: 16 VGPRS: {vgprs} Code Size: 24 Max Waves: 10 DivergentLoop: 0 ({stage}, W64)"
            for stage, vgprs in [("VS", 8), ("PS", 4), ("PS", 12)]
        ],
        ["type: 4, local: 0, shared: 0, gpr: 8, inst: 20, loops: 1, bytes: 184"],
    ],
)
def test_programs_and_metrics_are_named_as_in_an_imported_log(messages):
    log = parse_log("".join(f"a.shader_test - {message}\n" for message in messages), "log")
    names = ("stage", "variant", "scheduler")
    assert [
        {name: program.get(name) for name in names} | program["metrics"]
        for program in StatisticsReader().programs(["Shader Disassembly Begin", *messages])
    ] == log.frame.select(*names, *log.metrics).to_dicts()
