"""Splits a `.shader_test` file, as shader-db, Piglit and Mesa's capture write them, into the GLSL of its stages."""

import re
from collections import defaultdict
from collections.abc import Container
from itertools import chain, pairwise
from typing import NamedTuple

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
GLSL_STAGES = {
    "vertex shader": "vertex",
    "tessellation control shader": "tess_control",
    "tessellation evaluation shader": "tess_evaluation",
    "geometry shader": "geometry",
    "fragment shader": "fragment",
    "compute shader": "compute",
}
ASSEMBLY_STAGES = {"vertex program": "vertex", "fragment program": "fragment"}


class Section(NamedTuple):
    name: str  # In lower case, such as `vertex shader`.
    line: int  # Its heading's, from 1.
    text: str  # Starts with what is left of the heading's line, which is empty.


def split_stages(text: str) -> dict[str, GlslSource | Rejection]:
    """Returns the source of each stage, in which every line has the number that it has in the file.

    Sections of one stage are joined. Raises a Rejection where the file has no stage at all.
    """
    sections = _sections(text, wanted={*GLSL_STAGES, *ASSEMBLY_STAGES, "require"})
    stages: dict[str, GlslSource | Rejection] = {}
    for name, source in sections.items():
        if stage := GLSL_STAGES.get(name):
            source = _INCLUDE.sub('#error "a .shader_test cannot include files"', source)
            stages[stage] = GlslSource(stage, ("",), (with_version(source, sections.get("require", "")),))
        elif stage := ASSEMBLY_STAGES.get(name):
            stages.setdefault(stage, Rejection("unsupported", "ARB assembly programs are not supported"))
    if not stages:
        raise Rejection("unsupported", "the file has no GLSL section, such as [fragment shader]")
    return stages


def read_sections(text: str) -> list[Section]:
    sections, line, position = [], 1, 0
    for heading, following in pairwise(chain(_HEADING.finditer(text), [None])):
        assert heading
        line, position = line + text.count("\n", position, heading.start()), heading.start()
        body = text[heading.end() : following.start() - 1 if following else None]
        sections.append(Section(" ".join(heading[1].lower().split()), line, body))
    return sections


def _sections(text: str, wanted: Container[str]) -> dict[str, str]:
    """Returns, for each section name, the text with all lines outside those sections emptied."""
    pieces: dict[str, list[str]] = defaultdict(list)
    last_lines: dict[str, int] = defaultdict(lambda: 1)
    for name, line, body in read_sections(text):
        if name in wanted:
            pieces[name].append("\n" * (line - last_lines[name]) + body)
            last_lines[name] = line + body.count("\n")
    return {name: "".join(texts) for name, texts in pieces.items()}


def required_glsl(requirements: str) -> tuple[int, bool] | None:
    """Returns the version that a [require] section names, such as 150, and whether it is one of GLSL ES."""
    required = _REQUIRED_VERSION.search(requirements)
    return (int(f"{required[2]}{required[3]:0<2}"), bool(required[1])) if required else None


def with_version(source: str, requirements: str) -> str:
    """Gives the required version to a section that declares none. Its first line is free, being the heading's."""
    if _VERSION_DIRECTIVE.search(source) or not (required := required_glsl(requirements)):
        return source
    version, is_es = required
    return f"#version {version}{' es' if is_es and version >= 200 else ''}{source}"
