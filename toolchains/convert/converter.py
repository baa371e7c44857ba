"""Finds the system tool for each format of shader, and runs it.

What a system tool made of a shader is cached under the shader's content and the content of that tool's files.
"""

import base64
import os
import re
import shutil
import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ...compiler.cache import NO_CACHE, Cache, cache_key
from ...corpus import Rejection, Shader
from ...corpus.fossilize import Pipeline, Stage
from ...corpus.glsl import GlslSource
from ...corpus.shader_test import split_stages
from ...corpus.specialisation import Values, sets_for, specialised, variant_name
from ..binaries import Programs, ask, is_script, source_digest
from ..faults import Stopped, scratch_folder
from ..interface import Settings
from ..processes import Runner
from ..threads import in_batches, map_in_order
from .dialects import compile_any_dialect
from .glsl_tools import Diagnostic, GlslTool, Outcome

_BATCH_SIZE = 48
_FALLBACK_WARNING = (
    "the source does not compile here, so its .spv is measured, which may be stale. "
    "If it is not, run `shaderdelta records`."
)


class _Tool(NamedTuple):
    programs: list[str]  # The best comes first.
    if_missing: str


_GLSL = _Tool(
    ["glslc", "glslang", "glslangValidator"],
    "GLSL with no .spv beside it needs glslc or glslang: install the package glslc or glslang-tools",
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
    """What a compiler is given. A shader has one for each stage and each set of specialisation constants."""

    format: str = ""
    data: bytes = b""
    stage: str | None = None
    rejection: Rejection | None = None
    transient: bool = False  # Whether the rejection is a converter's crash, which may not happen again.
    warnings: tuple[str, ...] = ()
    variant: str | None = None
    values: int = 0  # Which of its shader's sets of specialisation constants it has.
    of_pipeline: bool = False  # Whether its program is named by stage alone, as in Fossilize's CSV.

    @classmethod
    def stopped(cls, stopped: Stopped, stage: str | None = None) -> "Module":
        return cls(stage=stage, rejection=Rejection(stopped.status, str(stopped)), transient=stopped.transient)

    def with_warnings(self, program: dict[str, Any]) -> dict[str, Any]:
        """Returns a compiler's program with what only the module knows: its warnings and its names."""
        names = {"entry": None, "stage": self.stage} if self.of_pipeline else {}
        if self.variant:
            names["variant"] = " ".join(filter(None, (program.get("variant"), self.variant)))
        return program | names | {"warnings": [*program.get("warnings", ()), *self.warnings]}

    def failure(self, stopped: Stopped | None = None) -> dict[str, Any]:
        """Returns the fields of the Measurement of a module that was rejected, or that stopped the compiler."""
        failed = self.stopped(stopped, self.stage) if stopped else self
        assert failed.rejection
        status, error = failed.rejection.status, failed.rejection.reason
        return {"stage": self.stage, "status": status, "error": error, "transient": failed.transient}


class _InstalledTool(NamedTuple):
    program: str
    version: str
    files: Programs


class Converter:
    def __init__(self, settings: Settings, cache: Cache) -> None:
        self._jobs = settings.jobs
        self._cache = cache
        self._runner = Runner(settings)
        self._lock = threading.Lock()
        self._tools: dict[str, _InstalledTool | None] = {}

    def convert(self, shaders: Iterable[Shader]) -> Iterator[tuple[Shader, list[Module]]]:
        batches = in_batches(shaders, _BATCH_SIZE)
        return chain.from_iterable(map_in_order(self._convert_batch, batches, self._jobs, lookahead=1))

    def front_ends(self, formats: Collection[str]) -> dict[str, str]:
        tools = {kind: self._tool(format) for kind in sorted(formats) if (format := kind.partition("+")[0]) in _TOOLS}
        return {kind: tool.version if tool else "none" for kind, tool in tools.items()}

    def can_identify_tools(self, formats: Iterable[str] = _TOOLS) -> bool:
        """Returns False if a tool for these formats, or one in use, is a wrapper that runs more than we know."""
        for format in formats:
            if (program := _find_tool(format)) and is_script(Path(program)):
                self._tool(format)
        return all(tool.files.is_complete for tool in list(self._tools.values()) if tool)

    def close(self) -> None:
        self._runner.close()

    def _convert_batch(self, shaders: list[Shader]) -> list[tuple[Shader, list[Module]]]:
        parts = [self._parts(shader) for shader in shaders]
        compiled = self._compile_glsl({part: None for part in chain(*parts) if isinstance(part, GlslSource)})
        self._check_unchanged()
        converted = []
        for shader, own in zip(shaders, parts, strict=True):
            modules = [part if isinstance(part, Module) else _module(shader, part, compiled[part]) for part in own]
            converted.append((shader, _specialised(shader, [_or_fallback(shader, module) for module in modules])))
        return converted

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
                case "pipeline":
                    return [_stage_module(stage) for stage in Pipeline.of(shader).stages()]
                case "spvasm":
                    return [Module("spirv", self._translate(shader, _assembler_options(shader.data)))]
                case "bitcode":
                    return [Module("llvm", self._translate(shader, []))]
                case _:
                    return [Module(shader.format, shader.data, rejection=shader.rejection)]
        except Rejection as rejection:
            return [Module(rejection=rejection)]
        except Stopped as stopped:
            return [Module.stopped(stopped)]

    def _translate(self, shader: Shader, options: list[str]) -> bytes:
        """Runs spirv-as or llvm-dis. They start in a few milliseconds, so their output is not worth caching."""
        tool = self._tool(shader.format)
        if tool is None:
            raise Rejection("unsupported", _TOOLS[shader.format].if_missing)
        with scratch_folder() as folder:
            (folder / "input").write_bytes(shader.data)
            result = tool.files.run([tool.program, *options, "input", "-o", "-"], folder)
        if result.returncode or not result.stdout:
            message = result.stderr.decode(errors="replace").strip().partition("\n")[0]
            if unknown := re.search(r"Invalid capability '(\w+)'", message):
                raise Rejection("unsupported", f"the installed spirv-as does not know {unknown[1]}: use a newer one")
            message = re.sub(r"^error: (\d+): \d+: ", lambda place: f"{shader.name}:{place[1]}: ", message)
            raise Rejection("failed", message.rpartition("error: ")[2] or "the file holds no module")
        return result.stdout

    def _compile_glsl(self, sources: Iterable[GlslSource]) -> dict[GlslSource, Outcome]:
        outcomes: dict[GlslSource, Outcome] = {}
        keys = {}
        tool = self._tool("glsl") if sources else None
        cache = self._cache if tool and tool.files.is_complete else NO_CACHE
        for source in sources:
            if tool is None:
                outcomes[source] = Stopped("unsupported", _GLSL.if_missing)
            elif cached := cache.get(key := cache_key(tool.version, astuple(source))):
                outcomes[source] = base64.b64decode(cached) if isinstance(cached, str) else Diagnostic(*cached)
            else:
                keys[source] = key
        if tool:
            outcomes |= compile_any_dialect(GlslTool(tool.program, tool.files), list(keys))
        for source, key in keys.items() if tool and tool.files.is_complete else ():
            match outcomes[source]:
                case bytes(spirv):
                    cache.put(key, base64.b64encode(spirv).decode())
                case Diagnostic() as diagnostic:
                    cache.put(key, astuple(diagnostic))
        return outcomes

    def _tool(self, format: str) -> _InstalledTool | None:
        name = _TOOLS[format].programs[0]
        with self._lock:
            if name not in self._tools:
                self._tools[name] = self._identify(program) if (program := _find_tool(format)) else None
            return self._tools[name]

    def _identify(self, program: str) -> _InstalledTool:
        name, probe = Path(program).name, [program, "--version"]
        files = Programs(name, [probe], self._runner, self._cache)
        number = re.search(r"\d+(?:\.\d+)+", ask(self._runner, probe))
        digest = cache_key(files.digest, source_digest(__package__))[:12]
        return _InstalledTool(program, f"{name} {number[0] if number else 'unknown'} {digest}", files)

    def _check_unchanged(self) -> None:
        for tool in filter(None, list(self._tools.values())):
            tool.files.check_unchanged()


def _module(shader: Shader, source: GlslSource, outcome: Outcome) -> Module:
    match outcome:
        case bytes():
            return Module("spirv", outcome, source.stage)
        case Stopped():
            return Module.stopped(outcome, source.stage)
        case Diagnostic(message, include, line, status):
            path = os.path.normpath(Path(shader.name).parent / include) if include else shader.name
            # An unexpected end of file is found in the lines that we add after the user's last one.
            line = line and min(line, source.texts[source.names.index(include)].rstrip().count("\n") + 1)
            return Module(
                stage=source.stage, rejection=Rejection(status, f"{path}:{line}: {message}" if line else message)
            )


def _or_fallback(shader: Shader, module: Module) -> Module:
    """Returns the `.spv` beside a source that does not compile. A converter's crash is no such reason."""
    if not (shader.fallback and module.rejection) or module.transient:
        return module
    return Module("spirv", shader.fallback, warnings=(_FALLBACK_WARNING,))


def _specialised(shader: Shader, modules: list[Module]) -> list[Module]:
    """Returns the modules with each of the shader's sets of values. Linked stages share a set, and its name."""
    if shader.format == "pipeline":
        return modules
    sets = sets_for(shader, [module.data for module in modules if module.format == "spirv"])
    return [
        _with_values(replace(module, values=index), values) for index, values in enumerate(sets) for module in modules
    ]


def _with_values(module: Module, values: Values) -> Module:
    try:
        data, lanes = specialised(module.data, values) if module.format == "spirv" else (module.data, None)
    except Rejection as rejection:
        return replace(module, variant=variant_name(values), rejection=rejection)
    return replace(module, variant=variant_name(values, lanes), data=data)


def _stage_module(stage: Stage) -> Module:
    module = Module("spirv", stage=stage.name, variant=stage.variant, of_pipeline=True)
    try:
        return replace(module, data=stage.specialised())
    except Rejection as rejection:
        return replace(module, rejection=rejection)


def _find_tool(format: str) -> str | None:
    return next(filter(None, map(shutil.which, _TOOLS[format].programs)), None)


def _assembler_options(text: bytes) -> list[str]:
    version = re.search(rb"^; Version: (1\.\d)$", text, re.M)
    return ["--target-env", f"spv{version[1].decode() if version else '1.3'}"]
