"""Runs the system's GLSL compiler: shaderc's `glslc`, or else glslang.

Either takes about 0.2 s to start and a few milliseconds for a shader. `glslc` compiles many files in one process, so
it is given batches. glslang would link them into one program, so it gets one file at a time.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...corpus.glsl import GlslSource
from ..binaries import Programs
from ..faults import Stopped, check_space, scratch_folder

EXTENSIONS = {
    "vertex": "vert",
    "tess_control": "tesc",
    "tess_evaluation": "tese",
    "geometry": "geom",
    "fragment": "frag",
    "compute": "comp",
    "task": "task",
    "mesh": "mesh",
    "ray_generation": "rgen",
    "intersection": "rint",
    "any_hit": "rahit",
    "closest_hit": "rchit",
    "miss": "rmiss",
    "callable": "rcall",
}

_NEEDS_VULKAN_1_2 = re.compile(r"#[ \t]*extension[ \t]+GL_EXT_(?:ray_tracing|ray_query|mesh_shader)\b")

_VERSION_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*version\b.*$", re.M)
_PRAGMA_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b", re.M)
_END_OF_SOURCE = re.compile(rb"^#pragma\s*shaderdelta_end_(\d+)\s*$", re.M)

# glslang does not know `#pragma once`, and follows a cycle of includes until its memory runs out. A file with an
# include guard may be entered a second time, but never a third.
_INCLUDED_ONCE = "#ifndef ONCE_{n}_\n#define ONCE_{n}_\n#line 1\n{text}\n\n#endif\n"
_INCLUDED_WITHOUT_CYCLE = """\
#ifdef ENTERED_TWICE_{n}_
#line 1
#error "the file includes itself without end"
#else
#ifdef ENTERED_{n}_
#define ENTERED_TWICE_{n}_
#else
#define ENTERED_{n}_
#endif
#line 1
{text}

#ifdef ENTERED_TWICE_{n}_
#undef ENTERED_TWICE_{n}_
#else
#undef ENTERED_{n}_
#endif
#endif
"""

# Source N of a batch is written to N/N.frag, and its include I to N/I.
_ERROR_LINE = re.compile(r"(?:ERROR: )?(?:(?:\d+/(?:(?P<include>\d+)|\d+\.\w+)|\S+?):(?P<line>\d+): )?(?P<message>.*)")
_NOISE = re.compile(r"compilation terminated|compilation errors|errors? generated|missing #endif")


@dataclass(frozen=True)
class Diagnostic:
    """The first error in a source. `include` is the name of the included file that holds it, if one does."""

    message: str
    include: str = ""
    line: int | None = None
    status: str = "failed"


Outcome = bytes | Diagnostic | Stopped


class GlslTool:
    def __init__(self, program: str, runner: Programs) -> None:
        self.program = program
        self._runner = runner
        self._is_glslc = Path(program).name == "glslc"

    def compile(self, sources: Sequence[GlslSource], *, diagnose: bool = True) -> list[Outcome]:
        """Makes SPIR-V. Without `diagnose`, a Diagnostic may be empty, which saves a process for each."""
        return self._by_environment(self._compile, sources, diagnose)

    def preprocess(self, sources: Sequence[GlslSource]) -> list[Outcome]:
        """Returns text with no includes or macros left, whose `#line` directives lead back to the source."""
        return self._by_environment(self._preprocess, sources, diagnose=True)

    def _by_environment(
        self, step: Callable[[str, Path, list[str]], "_Outputs"], sources: Sequence[GlslSource], diagnose: bool
    ) -> list[Outcome]:
        """Takes each source for Vulkan 1.1, or for 1.2 where an extension needs that."""
        batches = defaultdict(list)
        for source in sources:
            batches["vulkan1.2" if any(map(_NEEDS_VULKAN_1_2.search, source.texts)) else "vulkan1.1"].append(source)
        outcomes: dict[GlslSource, Outcome] = {}
        for environment, batch in batches.items():
            outcomes |= zip(batch, self._each(partial(step, environment), batch, diagnose), strict=True)
        return [outcomes[source] for source in sources]

    def _each(self, step: "_Step", sources: Sequence[GlslSource], diagnose: bool) -> list[Outcome]:
        """Runs a step on a batch. A source that fails runs again alone, so that each error has one owner."""
        if len(sources) < 2 or not self._is_glslc:
            return [self._alone(step, source) for source in sources]
        try:
            outputs, _ = _in_scratch_folder(step, sources)
        except Stopped:
            return [self._alone(step, source) for source in sources]
        return [
            outputs.get(index) or (self._alone(step, source) if diagnose else Diagnostic(""))
            for index, source in enumerate(sources)
        ]

    def _alone(self, step: "_Step", source: GlslSource) -> Outcome:
        try:
            outputs, log = _in_scratch_folder(step, [source])
        except Stopped as stopped:
            return stopped
        return outputs.get(0) or _first_error(log, source)

    def _compile(self, environment: str, folder: Path, files: list[str]) -> "_Outputs":
        if self._is_glslc:
            options = ["-c", "-w", f"--target-env={environment}", "-fauto-bind-uniforms", "-fauto-map-locations"]
        else:
            options = ["-V", "--target-env", environment, "--amb", "--aml", "-o", "0.spv"]
        result = self._runner.run([self.program, *options, *files], folder)
        # glslc writes 0.frag.spv, but 0.spv for the newer stages.
        outputs = {int(binary.name.partition(".")[0]): binary.read_bytes() for binary in folder.glob("*.spv")}
        return outputs, result.stdout + result.stderr

    def _preprocess(self, environment: str, folder: Path, files: list[str]) -> "_Outputs":
        options = ["-E", "-w", f"--target-env={environment}"] if self._is_glslc else ["-E"]
        result = self._runner.run([self.program, *options, *files], folder)
        # glslc prints nothing for a file that has an error, and glslang prints what it has.
        if result.returncode and not self._is_glslc:
            return {}, result.stderr
        pieces = _END_OF_SOURCE.split(result.stdout)
        return {int(index): text for text, index in zip(pieces[::2], pieces[1::2], strict=False)}, result.stderr


_Outputs = tuple[dict[int, bytes], bytes]  # What each source gave, by its index, and the log.
_Step = Callable[[Path, list[str]], _Outputs]


def _in_scratch_folder(step: _Step, sources: Sequence[GlslSource]) -> _Outputs:
    with scratch_folder() as folder:
        result = step(folder, [_write(folder, index, source) for index, source in enumerate(sources)])
        check_space(folder)
        return result


def _write(folder: Path, index: int, source: GlslSource) -> str:
    (folder / str(index)).mkdir()
    for number, text in enumerate(source.texts):
        wrapper = _INCLUDED_ONCE if _PRAGMA_ONCE.search(text) else _INCLUDED_WITHOUT_CYCLE
        (folder / str(index) / str(number)).write_text(wrapper.format(n=number, text=text), "utf-8")
    main = f"{index}/{index}.{EXTENSIONS[source.stage]}"
    text = _VERSION_DIRECTIVE.sub(_with_includes_enabled, source.texts[0], count=1)
    (folder / main).write_text(f"{text}\n\n#pragma shaderdelta_end_{index}\n", "utf-8")
    return main


def _with_includes_enabled(version: re.Match[str]) -> str:
    next_line = version.string.count("\n", 0, version.end()) + 2
    return f"{version[0]}\n#extension GL_GOOGLE_include_directive : enable\n#line {next_line}"


def _first_error(log: bytes, source: GlslSource) -> Diagnostic | Stopped:
    """Returns the first error, since later ones mostly follow from it."""
    lines = log.decode(errors="replace").strip().splitlines()
    errors = [line for line in lines if re.search(r"^ERROR: |\berror: ", line) and not _NOISE.search(line)]
    if not errors:  # It did not judge the source. A wrapper may have hidden its crash.
        return Stopped("failed", lines[-1] if lines else "the GLSL compiler gave no output", transient=True)
    parts = _ERROR_LINE.fullmatch(errors[0])
    assert parts, "every part of the pattern is optional"
    message = re.sub(r"^(\S+: )?error: ('' : )?|^'' : ", "", " ".join(parts["message"].split()))
    names = dict(enumerate(source.names))
    include = names.get(int(parts["include"] or 0), "")
    return Diagnostic(message.removeprefix("'#error' : "), include, int(parts["line"]) if parts["line"] else None)
