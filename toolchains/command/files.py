"""Turns shaders back into files, for a compiler that reads them from disk."""

import re
from pathlib import Path, PurePosixPath

from ...corpus import Rejection, Shader
from ...corpus.fossilize.pipeline import own_archive
from ...corpus.glsl import GlslSource
from ...corpus.opaque import pipeline_hashes, split_shard_name


def archive_of(pipeline: Shader) -> Shader:
    """Returns a pipeline as an archive of its own, in one shard."""
    try:
        archive = own_archive(pipeline)
    except Rejection as rejection:
        return Shader.rejected(pipeline.name, pipeline.app, rejection)
    count = max(map(len, pipeline_hashes(archive)))
    return Shader(f"{pipeline.name}.foz/0-{count - 1}", pipeline.app, "opaque", archive)


def original_path(shader: Shader) -> str:
    """Returns the path of the user's file, from the corpus folder."""
    name = split_shard_name(shader.name)[0] if shader.format == "opaque" else shader.name
    if shader.format == "spirv" and not name.lower().endswith((".spv", ".spirv")):
        name += ".spv"  # It is named after the source beside it.
    return name


def file_name(shader: Shader) -> str:
    """Returns the path of the shader's copy in a scratch folder, which it must not leave."""
    parts = PurePosixPath(original_path(shader)).parts
    return "/".join("__" if part == ".." else part for part in parts if part.strip("/"))


def write_shader(shader: Shader, folder: Path) -> None:
    path = folder / file_name(shader)
    path.parent.mkdir(parents=True, exist_ok=True)
    if shader.format != "glsl":
        path.write_bytes(shader.data)
        return
    # A gathered source names its includes by number. Each becomes a file beside the shader.
    for number, text in enumerate(GlslSource.unpack(shader.data).texts):
        linked = re.sub(r'#include "(\d+)"', lambda include: f'#include "{_include(path, int(include[1]))}"', text)
        path.with_name(_include(path, number)).write_bytes(linked.encode())


def _include(shader: Path, number: int) -> str:
    return f"{shader.name}.{number}.h" if number else shader.name
