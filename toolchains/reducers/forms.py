"""Lists the forms in which a shader could be reduced, and chooses the reducer for each."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import PurePosixPath
from typing import cast

from ...compiler.cache import NO_CACHE
from ...corpus import Shader
from ...corpus.files import STAGES
from ...corpus.glsl import GlslSource, without_comments
from ...corpus.shader import Format
from ..convert import Converter
from ..interface import MissingProgramError, Settings
from .candidates import Candidate, Test
from .external import llvm_reducers, run_tool, shrink_llvm, shrink_spirv
from .ir import is_ir, shrink_ir
from .text import shrink_text

_NUMBERED_INCLUDE = re.compile(r'#include "(\d+)"')


def forms_of(shader: Shader, shared_ir: Sequence[str]) -> Iterator[Candidate]:
    """Yields the shader in each form, with the quickest to reduce first. A compiler may read only some of them.

    `shared_ir` has the IR after each pass up to the first difference. Only the built-in compiler's can be read back.
    """
    # Later IR is simpler, but may have lost what leads to the symptom.
    for text in dict.fromkeys([*shared_ir[-1:], *shared_ir[len(shared_ir) // 2 :][:1], *shared_ir[:1]]):
        if is_ir(data := text.encode(errors="replace")):
            yield Candidate.of("ir", data)
    for module in converted(shader):
        if module.format in ("spirv", "llvm", "ir"):
            yield Candidate.of(module.format, module.data)
    if shader.format == "glsl":
        source = GlslSource.unpack(shader.data)
        suffix = next(spelling for spelling, stage in STAGES.items() if stage == source.stage)
        yield Candidate.of("glsl", without_comments(_with_includes(source, 0, set())).encode(), f".{suffix}")
    elif shader.format in ("shader_test", "raw") and b"\0" not in shader.data:
        yield Candidate.of(shader.format, shader.data, PurePosixPath(shader.name).suffix)


def converted(shader: Shader) -> list[Shader]:
    """Returns what the system's tools make of a shader: a module for each stage and set of constants that compiles."""
    with closing(Converter(Settings(jobs=1), NO_CACHE)) as converter:
        [(_, modules)] = converter.convert([shader])
    return [Shader(shader.name, shader.app, cast(Format, each.format), each.data) for each in modules if each.data]


def _with_includes(source: GlslSource, index: int, seen: set[int]) -> str:
    """Returns a file's text with each include in the place that first names it."""
    if index in seen or index >= len(source.texts):
        return ""
    seen.add(index)
    return _NUMBERED_INCLUDE.sub(lambda found: _with_includes(source, int(found[1]), seen), source.texts[index])


def shrink(candidate: Candidate, test: Test) -> None:
    """Offers ever smaller versions to the test, and returns when it can make no more."""
    if candidate.format == "spirv":
        if not shutil.which("spirv-reduce"):
            raise MissingProgramError("spirv-reduce", "SPIR-V needs spirv-reduce: install the package spirv-tools")
        shrink_spirv(candidate.data, test)
    elif candidate.format == "llvm":
        if not llvm_reducers():
            raise MissingProgramError("llvm-reduce", "LLVM IR needs llvm-reduce: install the package llvm")
        shrink_llvm(candidate.data, test)
    elif candidate.format == "ir" and is_ir(candidate.data):
        shrink_ir(candidate.data, test)
    else:
        shrink_text(candidate.data, test)


def disassemble(candidate: Candidate) -> str | None:
    """Returns SPIR-V as text. The other formats are text already."""
    text = run_tool(["spirv-dis", "-"], candidate.data) if candidate.format == "spirv" else None
    return text.decode(errors="replace") if text else None
