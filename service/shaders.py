"""Finds the text of a shader as a run measured it, for people to read."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from ..corpus import Shader, find_shaders
from ..corpus.files import read_bytes
from ..corpus.fossilize import Pipeline
from ..corpus.glsl import GlslSource, gather
from ..corpus.shader import Rejection
from ..support.errors import UserError
from ..support.text import decode
from ..tracker.privacy.public import is_withheld
from ..tracker.shaders import corpus_folder, load_listing, load_shaders
from ..tracker.storage.schema import Run
from .projects import Project

_TEXT_FORMATS = ("llvm", "ir", "shader_test", "spvasm")
_DISASSEMBLY_SECONDS = 10
_MAX_STAGES_SHOWN = 16  # A ray-tracing pipeline may have thousands.
_NUMBERED_INCLUDE = re.compile(r'^#include "(\d{1,9})"', re.MULTILINE)


@dataclass(frozen=True)
class Source:
    text: str | None
    origin: str
    """Where the text comes from, or why there is none."""
    includes: Mapping[str, str] = field(default_factory=dict)


def source_of(project: Project, run: Run, name: str) -> Source | None:
    """Returns a shader's source, or None if the run does not have its file."""
    listing = load_listing(project.database, run.corpus) if run.corpus else []
    if not (listed := [shader for shader in listing if shader.name == name]):
        return None
    if is_withheld(run, name):
        return Source(None, "withheld, since the shader is private")
    [shader] = load_shaders(project.database, listed)
    if shader.format == "glsl":
        return _with_includes(GlslSource.unpack(shader.data), "as it was measured")
    if shader.format in _TEXT_FORMATS or (shader.format == "raw" and b"\0" not in shader.data):
        return Source(decode(shader.data), "as it was measured")
    if shader.format == "spirv":
        return _beside_binary(project, shader) or _disassembled(shader.data)
    if shader.format == "pipeline":
        return _of_pipeline(shader)
    return Source(None, shader.rejection.reason if shader.rejection else "the file is not text")


def _with_includes(glsl: GlslSource, origin: str) -> Source:
    """Returns GLSL with its numbered includes given their names back."""
    names = {str(index): name for index, name in enumerate(glsl.names)}
    own, *others = (
        _NUMBERED_INCLUDE.sub(lambda line: f'#include "{names.get(line[1], line[1])}"', text) for text in glsl.texts
    )
    return Source(own, origin, dict(zip(glsl.names[1:], others, strict=True)))


def _beside_binary(project: Project, shader: Shader) -> Source | None:
    """Returns the GLSL on disk, if it still stands for the `.spv` that was measured."""
    with suppress(UserError, Rejection):
        base = corpus_folder(project)
        on_disk = [] if shader.name.lower().endswith(".spv") else find_shaders([shader.name], base)
        if any(each.data == shader.data for each in on_disk):
            glsl, _ = gather(base / shader.name, decode(read_bytes(base / shader.name)))
            return _with_includes(glsl, "the file beside the SPIR-V that was measured")
    return None


def _of_pipeline(shader: Shader) -> Source:
    """Returns the disassembly of a pipeline's first stage, with that of the others as its includes."""
    try:
        stages = Pipeline.of(shader).stages()[:_MAX_STAGES_SHOWN]
        sources = {f"{each.name} {each.variant or ''}".strip(): _disassembled(each.specialised()) for each in stages}
    except Rejection as rejection:
        return Source(None, rejection.reason)
    (name, first), *others = sources.items()
    return Source(first.text, f"{name}: {first.origin}", {name: each.text or each.origin for name, each in others})


def _disassembled(spirv: bytes) -> Source:
    if not (program := shutil.which("spirv-dis")):
        return Source(None, "only SPIR-V is stored. Install spirv-tools on the server to read it here.")
    try:
        text = subprocess.run(
            [program, "-"], input=spirv, capture_output=True, check=True, timeout=_DISASSEMBLY_SECONDS
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return Source(None, "only SPIR-V is stored, and spirv-dis cannot read it")
    return Source(decode(text), "the SPIR-V that was measured, disassembled")
