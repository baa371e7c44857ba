"""GLSL of every age, and the other formats that need a system tool, become modules that a compiler can read."""

import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from shaderdelta.compiler.cache import Cache
from shaderdelta.corpus import bundled_corpus, find_shaders
from shaderdelta.toolchains import Settings, open_toolchain
from shaderdelta.toolchains.convert import Converter
from testkit.programs import require_program

GOOD = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(1); }\n"
PACKAGES = {"glslc": "glslc", "glslangValidator": "glslang-tools"}

# Each source, and something that its disassembly must hold.
OPENGL = {
    "fixed_function.vert": (
        """
        attribute vec2 uv; varying vec3 lit;
        void main() {
            gl_Position = ftransform();
            gl_TexCoord[1] = gl_TextureMatrix[0] * gl_MultiTexCoord0 + uv.xyxy;
            lit = gl_LightSource[0].diffuse.rgb * dot(gl_NormalMatrix * gl_Normal, vec3(gl_MaxLights));
        }
        """,
        '"gl0_ModelViewProjectionMatrix"',
    ),
    "old_words.frag": (
        """#version 120
        #extension GL_ARB_draw_buffers : require
        uniform sampler2D texture; uniform sampler2DShadow sampler;
        uniform vec2 filter = vec2(1.0, 2.0), shared[2];
        void main() {
            vec4 sample = texture2D(texture, filter + shared[1]);
            gl_FragData[1] = sample * shadow2D(sampler, sample.xyz).rgba;
        }
        """,
        "OpImageSampleDrefImplicitLod",
    ),
    "es.frag": (
        """#version 100
        #if !defined(GL_ES) || __VERSION__ != 100
        #error wrong dialect
        #endif
        precision mediump float;
        #define UNIFORM uniform lowp
        UNIFORM vec4 tint;
        void main() { gl_FragColor = tint; }
        """,
        '%gl0_LooseUniforms 0 "tint"',
    ),
    "structs.vert": (
        """#version 330 core
        const int COUNT = 2;
        struct Light { vec3 color; };
        uniform Light lights[COUNT];
        uniform struct { float density; } fog;
        layout(shared) uniform Camera { mat4 view; };
        uniform bool enabled;
        out vec3 color;
        void main() { color = enabled ? lights[gl_VertexID].color * fog.density : view[gl_InstanceID].xyz; }
        """,
        "BuiltIn InstanceIndex",
    ),
    "counters.comp": (
        """#version 430
        layout(local_size_x = 8) in;
        layout(std430) buffer;
        layout(binding = 0, offset = 4) uniform atomic_uint taken;
        layout(binding = 0) buffer Slots { uint slots[]; };
        layout(location = 1, binding = 0, r32ui) readonly uniform uimage2D image;
        layout(location = 0) uniform uint scale;
        void main() { slots[atomicCounterIncrement(taken)] = scale * imageLoad(image, ivec2(0)).r; }
        """,
        "Binding 3",
    ),
}


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leaves one GLSL compiler on the PATH, behind a script that logs each start."""

    def install(name, before=""):
        real = require_program(name, package=PACKAGES[name])
        folder = tmp_path / ".bin"
        folder.mkdir()
        (folder / name).write_text(f'#!/bin/sh\necho "$1" >> {tmp_path}/starts\n{before}\nexec {real} "$@"\n')
        (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))

    return install


def convert(files, cache=None, **settings):
    for name, content in files.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    with closing(Converter(Settings(**settings), Cache(cache))) as converter:
        return {shader.name: modules for shader, modules in converter.convert(find_shaders(["."]))}


def reasons(converted):
    return {name: module.rejection and module.rejection.reason for name, (module,) in converted.items()}


@pytest.mark.parametrize("tool", PACKAGES)
def test_opengl_glsl_becomes_valid_vulkan_spirv(tool, install):
    validate, disassemble = (require_program(name, package="spirv-tools") for name in ["spirv-val", "spirv-dis"])
    install(tool)
    converted = convert({name: source for name, (source, _) in OPENGL.items()})
    assert reasons(converted) == dict.fromkeys(OPENGL)
    for name, (module,) in converted.items():
        subprocess.run([validate, "--target-env", "vulkan1.1", "-"], input=module.data, check=True)
        assert OPENGL[name][1] in subprocess.check_output([disassemble, "-"], input=module.data).decode()


@pytest.mark.parametrize("tool", PACKAGES)
def test_errors_name_the_users_file_and_line(tool, install):
    install(tool)
    files = {
        "once.h": "#pragma once\nfloat once() { return 1.0; }\n",
        "bad.h": "\n\nfloat f() { return missing; }\n",
        "in_include.frag": '#version 450\n#include "once.h"\n#include "bad.h"\nvoid main() {}\n',
        "after_includes.frag": '#version 450\n#include "once.h"\n#include "once.h"\n\nvoid main() { missing = 1; }\n',
        "old.frag": "/* two\nlines */\nuniform vec4\n  a,\n  b;\nvoid main() {\n  gl_FragColor = missing;\n}\n",
        "lost.frag": '#version 450\n#if 0\n#include "unneeded.h"\n#endif\n#include "lost.h"\nvoid main() {}\n',
        "guarded.h": '#ifndef GUARDED\n#define GUARDED\n#include "guarded.h"\n#include "guarded.h"\n#endif\n',
        "good.frag": GOOD + '#include "guarded.h"\n#include "guarded.h"\n',
        "endless.h": '#include "endless.h"\n',
        "cycle.frag": GOOD + '#include "endless.h"\n',
        "cut.frag": "#version 450\nvoid main() {\n",
    }
    assert reasons(convert(files)) == {
        "after_includes.frag": "after_includes.frag:5: 'missing' : undeclared identifier",
        "cut.frag": "cut.frag:2: syntax error, unexpected end of file",
        "cycle.frag": "endless.h:1: the file includes itself without end",
        "good.frag": None,
        "in_include.frag": "bad.h:3: 'missing' : undeclared identifier",
        "lost.frag": "lost.frag:5: cannot include lost.h: no such file",
        "old.frag": "old.frag:7: 'missing' : undeclared identifier",
    }


def test_a_batch_pays_for_one_start_and_the_cache_for_none(strace, install, tmp_path):
    install("glslc")
    files = {f"{number}.frag": GOOD.replace("(1)", f"({number})") for number in range(20)}
    cold = convert(files, tmp_path / ".cache")
    assert len({module.data for (module,) in cold.values()}) == 20
    assert convert(files, tmp_path / ".cache") == cold
    assert [word for word in Path("starts").read_text().split() if word != "--version"] == ["-c"]

    script = Path(".bin/glslc")
    script.write_text(script.read_text().replace("exec", 'test "$1" = --version && echo upgraded; exec'))
    convert(files, tmp_path / ".cache")
    assert Path("starts").read_text().split().count("-c") == 2


def test_a_crash_or_hang_of_the_glsl_compiler_costs_only_its_shader(install):
    grep, sleep = shutil.which("grep"), shutil.which("sleep")
    install("glslc", f'test "$1" = -c && {{ {grep} -rq CRASH . && kill -SEGV $$; {grep} -rq HANG . && {sleep} 600; }}')
    assert reasons(convert({"a.frag": GOOD, "b.frag": GOOD + "// CRASH"})) == {
        "a.frag": None,
        "b.frag": "glslc crashed (Segmentation fault)",
    }
    Path("a.frag").unlink()
    assert convert({"b.frag": GOOD + "// HANG"}, time_limit=1)["b.frag"][0].rejection.status == "timeout"


def test_without_the_tools_each_shader_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    converted = convert({"a.frag": GOOD, "b.spvasm": "OpCapability Shader", "c.bc": b"BC\xc0\xde"})
    assert {module.rejection.status for (module,) in converted.values()} == {"unsupported"}
    packages = [reason.partition("install the package ")[2] for reason in reasons(converted).values()]
    assert packages == ["glslc or glslang-tools", "spirv-tools", "llvm"]


def test_front_ends_name_the_installed_tools_that_the_formats_need(install):
    install("glslc")
    with open_toolchain("builtin") as toolchain:
        assert toolchain.front_ends(["spirv", "llvm"]) == {}
        front_ends = toolchain.front_ends(["spirv", "glsl", "bitcode"])
    assert re.fullmatch(r"glslc [\d.]+ \w{12}", front_ends.pop("glsl"))
    assert front_ends == {"bitcode": "none"}


def test_a_shader_test_gives_a_module_for_each_stage(install):
    install("glslc")
    text = """A title line
        [require]
        GLSL >= 1.30

        [vertex shader]
        uniform float scale[2];
        vec4 place();
        void main() { gl_Position = place() * scale
        [gl_VertexID]
        ; }
        [Fragment Shader]
        #if __VERSION__ == 130
        void main() { missing; }
        #endif
        [vertex shader]
        uniform float scale[2];
        vec4 place() { return gl_Vertex * scale[0]; }
        [test]
        draw rect -1 -1 2 2
    """
    converted = convert({"a.shader_test": text, "b.shader_test": "[require]\nGL >= 1.3\n[fragment program]\nEND"})
    vertex, fragment = converted["a.shader_test"]
    assert (vertex.stage, vertex.format, vertex.rejection) == ("vertex", "spirv", None)
    assert (fragment.stage, fragment.rejection.reason) == (
        "fragment",
        "a.shader_test:13: 'missing' : undeclared identifier",
    )
    assert converted["b.shader_test"][0].rejection.status == "unsupported"


def test_spirv_assembly_and_llvm_bitcode_are_translated():
    disassemble = require_program("spirv-dis", package="spirv-tools")
    assemble = require_program("llvm-as-19", package="llvm-19")
    spirv = bundled_corpus() / "ui/text.frag.spv"
    converted = convert(
        {
            "a.spvasm": subprocess.check_output([disassemble, spirv]),
            "b.bc": subprocess.check_output([assemble, bundled_corpus() / "numerics/axpy.ll", "-o", "-"]),
            "c.spvasm": "OpCapability Shader\nOpNonsense\n",
            "d.bc": b"BC\xc0\xde",
        }
    )
    assert len(converted["a.spvasm"][0].data) == len(spirv.read_bytes())
    assert b"amdgpu_kernel void @axpy" in converted["b.bc"][0].data
    assert converted["c.spvasm"][0].rejection.reason.startswith("c.spvasm:2: ")
    assert converted["d.bc"][0].rejection.status == "failed"


def test_what_the_glsl_compiler_lacks_is_no_fault_of_the_shader(tmp_path):
    require_program("glslc", package="glslc")
    require_program("spirv-as", package="spirv-tools")
    sources = {
        "a.comp": "#version 460\n#extension GL_EXT_from_the_future : enable\nvoid main() { future(); }",
        "b.comp": "#version 460\n#extension GL_EXT_scalar_block_layout : require\nvoid main() { typo(); }",
        "c.frag": "float4 main(float2 uv : TEXCOORD0) : SV_Target { return uv.xyxy; }",
        "d.rmiss": "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}",
        "e.frag": "; SPIR-V\nOpCapability FutureKHR",
    }
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    with open_toolchain("builtin", Settings(jobs=1)) as toolchain:
        measured = toolchain.measure(find_shaders(sources, tmp_path), [toolchain.configure({})], ["vega"])
        assert [(program.status, program.error) for (program,) in measured] == [
            ("unsupported", "the installed GLSL compiler does not know GL_EXT_from_the_future: use a newer one"),
            ("failed", "b.comp:3: 'typo' : no matching overloaded function found"),
            ("unsupported", "the source is HLSL: make SPIR-V of it with `dxc -spirv`"),
            ("unsupported", "the built-in compiler has no MissKHR stage: the radv toolchain takes it"),
            ("unsupported", "the installed spirv-as does not know FutureKHR: use a newer one"),
        ]
