"""What a file's name says about it, and reading one within the size limit."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .shader import Format, Rejection

MAX_FILE_SIZE = 64 << 20

_STAGE_SPELLINGS = {
    "vertex": "vert vs vsh vertex glslv vshader",
    "fragment": "frag fs fsh fragment glslf fshader",
    "compute": "comp cs csh compute",
    "geometry": "geom gs gsh geometry",
    "tess_control": "tesc tcs",
    "tess_evaluation": "tese tes",
    "task": "task",
    "mesh": "mesh",
    "ray_generation": "rgen",
    "any_hit": "rahit",
    "closest_hit": "rchit",
    "miss": "rmiss",
    "intersection": "rint",
    "callable": "rcall",
}
STAGES = {spelling: stage for stage, spellings in _STAGE_SPELLINGS.items() for spelling in spellings.split()}

# C# and F# use these too, so a file with one of them has to look like a shader to count as one.
_SHARED_EXTENSIONS = {"glsl", "cs", "csh", "fs", "gs", "task", "mesh", "compute"}

_FORMATS: dict[str, Format] = {
    "spv": "spirv",
    "spirv": "spirv",
    "spvasm": "spvasm",
    "ll": "llvm",
    "bc": "bitcode",
    "ir": "ir",
    "shader_test": "shader_test",
    "glsl": "glsl",
    **dict.fromkeys(STAGES, "glsl"),
}
_FOREIGN_LANGUAGES = {"hlsl": "HLSL", "fx": "HLSL", "slang": "Slang", "wgsl": "WGSL"}
SPIRV_COMMANDS = {"HLSL": "`dxc -spirv`", "Slang": "`slangc -target spirv`", "WGSL": "`naga` or `tint`"}


def extension(path: Path) -> str:
    return path.suffix[1:].lower()


def format_of(path: Path) -> Format | None:
    return _FORMATS.get(extension(path))


def foreign_language(path: Path) -> str | None:
    """Returns the shading language of a source that must be turned into SPIR-V first."""
    return _FOREIGN_LANGUAGES.get(extension(path))


def foreign_source(language: str) -> Rejection:
    return Rejection("unsupported", f"the source is {language}: make SPIR-V of it with {SPIRV_COMMANDS[language]}")


def stage_in_name(path: Path) -> str | None:
    """Returns the stage of `a.frag`, `a.frag.glsl`, `a_fs.glsl` or `fragment.glsl`."""
    words = re.split(r"[._-]", path.name.lower())
    return next((STAGES[word] for word in reversed(words) if word in STAGES), None)


def has_shader_extension(path: Path) -> bool:
    """Returns False where the extension is also used for include files, or by another language."""
    if extension(path) == "glsl":
        return extension(path.with_suffix("")) in STAGES
    return extension(path) not in _SHARED_EXTENSIONS


def path_text(path: Path | str) -> str:
    """Returns a path as text that any database and terminal accepts, even where its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Opens a regular file. Any failure to open or read it is a Rejection."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise Rejection("failed", "cannot read the folder")
        if not stat.S_ISREG(mode):
            raise Rejection("failed", "not a regular file")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise Rejection("failed", f"cannot read the file: {error.strerror}") from error


def read_bytes(path: Path, limit: int = MAX_FILE_SIZE) -> bytes:
    with opened(path) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise Rejection("unsupported", f"the file is larger than the limit of {limit >> 20} MiB")
        return file.read()
