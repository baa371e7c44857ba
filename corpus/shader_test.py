"""Splits a `.shader_test` file, as shader-db, Piglit and Mesa's capture write them, into the GLSL of its stages."""

import re
from collections import defaultdict
from collections.abc import Container
from itertools import chain, pairwise

from .glsl import GlslSource
from .shader import Rejection

# An array index may stand alone on a line of GLSL, so not every word in brackets is a heading.
_HEADING = re.compile(
    r"^[^\S\n]*+\[ *+(require|test|vertex ++data|(?:[a-z]++ ++){1,2}?(?:shader|program)\b[a-z ]*+) *+\]"
    r"[^\S\n]*+(?:(?:#|//).*)?$",
    re.M | re.I,
)
_REQUIRED_VERSION = re.compile(r"^[ \t]*+GLSL[^\S\n]*+(ES)?\s*+>?=\s*+([0-9])\.([0-9]{1,2})", re.M)
_VERSION_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*version\b", re.M)
_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include\b.*", re.M)
_STAGES = {
    "vertex shader": "vertex",
    "tessellation control shader": "tess_control",
    "tessellation evaluation shader": "tess_evaluation",
    "geometry shader": "geometry",
    "fragment shader": "fragment",
    "compute shader": "compute",
}
_ASSEMBLY_STAGES = {"vertex program": "vertex", "fragment program": "fragment"}


def split_stages(text: str) -> dict[str, GlslSource | Rejection]:
    """Returns the source of each stage, in which every line has the number that it has in the file.

    Sections of one stage are joined. Raises a Rejection where the file has no stage at all.
    """
    sections = _sections(text, wanted={*_STAGES, *_ASSEMBLY_STAGES, "require"})
    version = _version_directive(sections.get("require", ""))
    stages: dict[str, GlslSource | Rejection] = {}
    for name, source in sections.items():
        if stage := _STAGES.get(name):
            source = _INCLUDE.sub('#error "a .shader_test cannot include files"', source)
            # The first line is free for this, since a section's heading comes before its lines.
            directive = "" if _VERSION_DIRECTIVE.search(source) else version
            stages[stage] = GlslSource(stage, ("",), (directive + source,))
        elif stage := _ASSEMBLY_STAGES.get(name):
            stages.setdefault(stage, Rejection("unsupported", "ARB assembly programs are not supported"))
    if not stages:
        raise Rejection("unsupported", "the file has no GLSL section, such as [fragment shader]")
    return stages


def _sections(text: str, wanted: Container[str]) -> dict[str, str]:
    """Returns, for each section name, the text with all lines outside those sections emptied."""
    pieces: dict[str, list[str]] = defaultdict(list)
    last_lines: dict[str, int] = defaultdict(int)
    line = 0
    for heading, following in pairwise(chain(_HEADING.finditer(text), [None])):
        assert heading
        line = line or text.count("\n", 0, heading.start())
        body = text[heading.end() : following.start() - 1 if following else None]
        if (name := " ".join(heading[1].lower().split())) in wanted:
            pieces[name].append("\n" * (line - last_lines[name]) + body)
            last_lines[name] = line + body.count("\n")
        line += body.count("\n") + 1
    return {name: "".join(texts) for name, texts in pieces.items()}


def _version_directive(requirements: str) -> str:
    required = _REQUIRED_VERSION.search(requirements)
    if not required:
        return ""
    es, major, minor = required.groups()
    return f"#version {major}{minor:0<2}{' es' if es and major != '1' else ''}"
