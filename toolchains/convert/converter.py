"""Finds the system tool for each format of shader, and runs it.

What a system tool made of a shader is cached under the shader's content and that tool's version.
"""

import base64
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...compiler.cache import Cache, cache_key
from ...corpus import Rejection, Shader
from ...corpus.glsl import GlslSource
from ...corpus.shader_test import split_stages
from ..binaries import source_digest
from ..interface import Settings
from ..processes import Runner, Stopped
from ..threads import in_batches, map_in_order
from . import opengl
from .glsl_tools import EXTENSIONS, Diagnostic, GlslTool, Outcome

_BATCH_SIZE = 48


class _Tool(NamedTuple):
    programs: list[str]  # The best comes first.
    if_missing: str


_GLSL = _Tool(
    ["glslc", "glslang", "glslangValidator"],
    "GLSL with no fresh .spv beside it needs glslc or glslang: install the package glslc or glslang-tools",
)
_TOOLS = {
    "glsl": _GLSL,
    "shader_test": _GLSL,
    "spvasm": _Tool(["spirv-as"], "SPIR-V assembly needs spirv-as: install the package spirv-tools"),
    # A newer LLVM reads the bitcode of an older one, but not the other way round.
    "bitcode": _Tool(
        [*(f"llvm-dis-{version}" for version in range(30, 13, -1)), "llvm-dis"],
        "LLVM bitcode needs llvm-dis: install the package llvm",
    ),
}


@dataclass(frozen=True)
class Module:
    """What a compiler is given. A shader has one, but a `.shader_test` has one for each stage."""

    format: str = ""
    data: bytes = b""
    stage: str | None = None
    rejection: Rejection | None = None


class Converter:
    def __init__(self, settings: Settings, cache: Cache) -> None:
        self._jobs = settings.jobs
        self._cache = cache
        self._runner = Runner(settings)
        self._versions: dict[str, str] = {}

    def convert(self, shaders: Iterable[Shader]) -> Iterator[tuple[Shader, list[Module]]]:
        batches = in_batches(shaders, _BATCH_SIZE)
        return chain.from_iterable(map_in_order(self._convert_batch, batches, self._jobs, lookahead=1))

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        programs = {format: _find_tool(format) for format in _TOOLS if format in formats}
        return {format: self._version(program) if program else "none" for format, program in programs.items()}

    def close(self) -> None:
        self._runner.close()

    def _convert_batch(self, shaders: list[Shader]) -> list[tuple[Shader, list[Module]]]:
        parts = [self._parts(shader) for shader in shaders]
        compiled = self._compile_glsl({part: None for part in chain(*parts) if isinstance(part, GlslSource)})
        return [
            (shader, [part if isinstance(part, Module) else _module(shader, part, compiled[part]) for part in own])
            for shader, own in zip(shaders, parts, strict=True)
        ]

    def _parts(self, shader: Shader) -> list[Module | GlslSource]:
        try:
            match shader.format:
                case "glsl":
                    return [GlslSource.unpack(shader.data)]
                case "shader_test":
                    return [
                        part if isinstance(part, GlslSource) else Module(stage=stage, rejection=part)
                        for stage, part in split_stages(shader.data.decode()).items()
                    ]
                case "spvasm":
                    return [Module("spirv", self._translate(shader, _assembler_options(shader.data)))]
                case "bitcode":
                    return [Module("llvm", self._translate(shader, []))]
                case _:
                    return [Module(shader.format, shader.data, rejection=shader.rejection)]
        except Rejection as rejection:
            return [Module(rejection=rejection)]

    def _translate(self, shader: Shader, options: list[str]) -> bytes:
        """These tools start in a few milliseconds, so their output is not worth caching."""
        program = _find_tool(shader.format)
        if program is None:
            raise Rejection("unsupported", _TOOLS[shader.format].if_missing)
        with tempfile.TemporaryDirectory(prefix="shaderdelta-") as folder:
            Path(folder, "input").write_bytes(shader.data)
            try:
                result = self._runner.run([program, *options, "input", "-o", "-"], Path(folder))
            except Stopped as stopped:
                raise Rejection(stopped.status, str(stopped)) from None
        if result.returncode or not result.stdout:
            message = result.stderr.decode(errors="replace").strip().partition("\n")[0]
            message = re.sub(r"^error: (\d+): \d+: ", lambda place: f"{shader.name}:{place[1]}: ", message)
            raise Rejection("failed", message.rpartition("error: ")[2] or "the file holds no module")
        return result.stdout

    def _compile_glsl(self, sources: Iterable[GlslSource]) -> dict[GlslSource, Outcome]:
        outcomes: dict[GlslSource, Outcome] = {}
        keys = {}
        program = _find_tool("glsl") if sources else None
        for source in sources:
            if source.stage not in EXTENSIONS:
                outcomes[source] = Stopped("unsupported", f"the {source.stage} stage is not supported")
            elif program is None:
                outcomes[source] = Stopped("unsupported", _GLSL.if_missing)
            elif cached := self._cache.get(key := cache_key(self._version(program), astuple(source))):
                outcomes[source] = base64.b64decode(cached) if isinstance(cached, str) else Diagnostic(*cached)
            else:
                keys[source] = key
        if program:
            outcomes |= _compile_any_dialect(GlslTool(program, self._runner), list(keys))
        for source, key in keys.items():
            match outcomes[source]:
                case bytes(spirv):
                    self._cache.put(key, base64.b64encode(spirv).decode())
                case Diagnostic() as diagnostic:
                    self._cache.put(key, astuple(diagnostic))
        return outcomes

    def _version(self, program: str) -> str:
        if program not in self._versions:
            try:
                text = self._runner.run([program, "--version"]).stdout.decode(errors="replace")
            except Stopped as stopped:
                text = str(stopped)
            # LLVM's programs also print the machine's processor, which decides nothing here.
            lines = [line for line in text.splitlines() if "Host CPU" not in line]
            number = re.search(r"\d+(?:\.\d+)+", text)
            digest = cache_key(lines, source_digest(__package__))[:12]
            self._versions[program] = f"{Path(program).name} {number[0] if number else 'unknown'} {digest}"
        return self._versions[program]


def _compile_any_dialect(tool: GlslTool, sources: Sequence[GlslSource]) -> dict[GlslSource, Outcome]:
    """Takes each source as Vulkan GLSL and, where that fails, as OpenGL's."""
    vulkan = [source for source in sources if opengl.may_be_vulkan(source)]
    outcomes = dict(zip(vulkan, tool.compile(vulkan, diagnose=False), strict=True))
    rest = [source for source in sources if not isinstance(outcomes.get(source), bytes | Stopped)]
    outcomes |= zip(rest, tool.preprocess([opengl.for_preprocessor(source) for source in rest]), strict=True)
    rewritten = {
        source: replace(source, texts=(opengl.to_vulkan(text.decode(errors="replace"), source.stage),))
        for source in rest
        if isinstance(text := outcomes[source], bytes)
    }
    return outcomes | dict(zip(rewritten, tool.compile(list(rewritten.values())), strict=True))


def _module(shader: Shader, source: GlslSource, outcome: Outcome) -> Module:
    match outcome:
        case bytes():
            return Module("spirv", outcome, source.stage)
        case Stopped():
            return Module(stage=source.stage, rejection=Rejection(outcome.status, str(outcome)))
        case Diagnostic(message, include, line):
            path = os.path.normpath(Path(shader.name).parent / include) if include else shader.name
            # An unexpected end of file is found in the lines that we add after the user's last one.
            line = line and min(line, source.texts[source.names.index(include)].rstrip().count("\n") + 1)
            return Module(
                stage=source.stage, rejection=Rejection("failed", f"{path}:{line}: {message}" if line else message)
            )


def _find_tool(format: str) -> str | None:
    return next(filter(None, map(shutil.which, _TOOLS[format].programs)), None)


def _assembler_options(text: bytes) -> list[str]:
    version = re.search(rb"^; Version: (1\.\d)$", text, re.M)
    return ["--target-env", f"spv{version[1].decode() if version else '1.3'}"]
