"""Splits a `.shader_test` file, as shader-db, Piglit and Mesa's capture write them, into the GLSL of its stages."""

import re
from collections import defaultdict

from .glsl import GlslSource
from .shader import Rejection

_SECTION = re.compile(r"\[([A-Za-z][A-Za-z ]+)\]\s*(?:#.*)?")
_REQUIRED_VERSION = re.compile(r"^[ \t]*GLSL\s*(ES)?\s*>?=\s*(\d)\.(\d\d?)", re.M)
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
_OTHER_SECTIONS = ("require", "test", "vertex data")


def split_stages(text: str) -> dict[str, GlslSource | Rejection]:
    """The source of each stage, in which every line has the number that it has in the file.

    Sections of one stage are joined. Raises a Rejection where the file has no stage at all.
    """
    sections = _sections(text)
    stages: dict[str, GlslSource | Rejection] = {}
    for section, lines in sections.items():
        if stage := _STAGES.get(section):
            source = "\n".join(lines.get(number, "") for number in range(max(lines, default=0) + 1))
            source = _INCLUDE.sub('#error "a .shader_test cannot include files"', source)
            # The first line is free for this, since a section's heading comes before its lines.
            directive = "" if _VERSION_DIRECTIVE.search(source) else _version_directive(sections.get("require", {}))
            stages[stage] = GlslSource(stage, ("",), (directive + source,))
        elif stage := _ASSEMBLY_STAGES.get(section):
            stages.setdefault(stage, Rejection("unsupported", "ARB assembly programs are not supported"))
    if not stages:
        raise Rejection("unsupported", "the file has no GLSL section, such as [fragment shader]")
    return stages


def _sections(text: str) -> dict[str, dict[int, str]]:
    """Each section's lines, by number."""
    sections: dict[str, dict[int, str]] = defaultdict(dict)
    current = sections[""]
    for number, line in enumerate(text.split("\n")):
        heading = _SECTION.fullmatch(line.strip())
        name = " ".join(heading[1].lower().split()) if heading else ""
        # An array index may stand alone on a line of GLSL, and is no heading.
        if name in _OTHER_SECTIONS or {"shader", "program"} & set(name.split()[1:]):
            current = sections[name]
        else:
            current[number] = line
    return sections


def _version_directive(requirements: dict[int, str]) -> str:
    required = _REQUIRED_VERSION.search("\n".join(requirements.values()))
    if not required:
        return ""
    es, major, minor = required.groups()
    return f"#version {major}{minor:0<2}{' es' if es and major != '1' else ''}"
