"""Compiles the tests' GLSL, and measures it."""

import subprocess

from shaderdelta.corpus import Shader
from testkit.programs import require_program


def compile_glsl(folder, sources):
    """Returns a SPIR-V shader for each source. Their names end in their stages."""
    for name, text in sources.items():
        (folder / name).write_text(f"#version 460\n{text}")
    glslc = require_program("glslc", package="glslc")
    subprocess.run([glslc, "--target-env=vulkan1.2", "-c", *sources], cwd=folder, check=True)
    return {name: Shader(name, "app", "spirv", _binary(folder, name).read_bytes()) for name in sources}


def _binary(folder, name):
    """glslc drops the endings of the newer stages."""
    return next(path for path in (folder / f"{name}.spv", (folder / name).with_suffix(".spv")) if path.exists())


def measure(toolchain, *shaders, knobs=None, target=None, **options):
    configuration = toolchain.configure(knobs or {})
    measured = toolchain.measure(shaders, [configuration], [target or toolchain.default_target], **options)
    return [each for own in measured for each in own]
