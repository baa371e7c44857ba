"""Turns a `.shader_test` or a GLSL file into the program that the child links."""

import json
import re
from dataclasses import dataclass, field

from ...corpus import Rejection, Shader
from ...corpus.glsl import GlslSource
from ...corpus.shader_test import ASSEMBLY_STAGES, GLSL_STAGES, read_sections, required_glsl, with_version
from ..convert import Module

_LAST_COMPATIBILITY_GLSL = 130
_EXTENSION = re.compile(r"^[ \t]*(GL_\w+)[ \t]*$", re.M)
_ATTRIBUTE = re.compile(r"^[ \t]*BindAttribLoc +(\S+) +(\d{1,4})\b", re.M)
_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d{1,3})(?:[ \t]+(\w+))?", re.M)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"(\d+)"', re.M)
_INCLUDE_EXTENSION = re.compile(r"^[ \t]*#[ \t]*extension[ \t]+GL_GOOGLE_\w+.*", re.M)
_MAX_EXPANDED_LENGTH = 1 << 24


@dataclass(frozen=True)
class Program:
    profile: str  # `core`, `compatibility` or `es`.
    glsl: int  # The version that it needs, such as 150.
    sources: list[tuple[str, int, str]]  # Each one's stage, the number of lines before it in the file, and its text.
    is_assembly: bool = False
    is_separable: bool = False
    extensions: list[str] = field(default_factory=list)
    attributes: dict[str, int] = field(default_factory=dict)  # The locations that the application gave them.


def module_of(shader: Shader) -> Module:
    try:
        return Module("gl", json.dumps(vars(program_of(shader))).encode())
    except Rejection as rejection:
        return Module(rejection=rejection)


def program_of(shader: Shader) -> Program:
    match shader.format:
        case "shader_test":
            return _from_shader_test(shader.data.decode())
        case "glsl":
            return _from_glsl(GlslSource.unpack(shader.data))
    raise shader.rejection or Rejection("unsupported", "the gl toolchain reads only GLSL and .shader_test files")


def _from_shader_test(text: str) -> Program:
    sections = read_sections(text)
    requirements = "\n".join(section.text for section in sections if section.name == "require")
    code = [section for section in sections if section.name not in ("require", "test", "vertex data")]
    names = {section.name for section in code}
    is_assembly = names <= ASSEMBLY_STAGES.keys()
    if not code:
        raise Rejection("unsupported", "the file has no GLSL section, such as [fragment shader]")
    if others := set() if is_assembly else names - GLSL_STAGES.keys():
        raise Rejection("unsupported", f"the section [{min(others)}] cannot be linked with GLSL")

    glsl, is_es = required_glsl(requirements) or _declared_glsl(code[0].text)
    if is_assembly:
        sources = [(ASSEMBLY_STAGES[each.name], each.line, each.text.lstrip()) for each in code]
    else:
        sources = [(GLSL_STAGES[each.name], each.line - 1, with_version(each.text, requirements)) for each in code]
    return Program(
        "compatibility" if "GL COMPAT" in requirements else _profile(glsl, is_es),
        glsl,
        sources,
        is_assembly=is_assembly,
        # A stage on its own would lose its outputs, and with them all its code.
        is_separable=len(code) == 1 or "SSO ENABLED" in requirements,
        extensions=_EXTENSION.findall(requirements),
        attributes={name: int(location) for name, location in _ATTRIBUTE.findall(requirements)},
    )


def _from_glsl(source: GlslSource) -> Program:
    text = _INCLUDE_EXTENSION.sub("", _with_includes(source, (0,)))
    glsl, is_es = _declared_glsl(text)
    return Program(_profile(glsl, is_es), glsl, [(source.stage, 0, text)], is_separable=True)


def _with_includes(source: GlslSource, open_files: tuple[int, ...]) -> str:
    """Pastes the includes in, since OpenGL reads no files. One that is already open can only be a guarded one."""
    text, length = source.texts[open_files[-1]], 0

    def pasted(include: re.Match[str]) -> str:
        nonlocal length
        if (index := int(include[1])) in open_files:
            return ""
        included = _with_includes(source, (*open_files, index))
        if (length := length + len(included)) > _MAX_EXPANDED_LENGTH:
            raise Rejection("unsupported", f"with its includes, it is longer than {_MAX_EXPANDED_LENGTH >> 20} MB")
        line = text.count("\n", 0, include.end()) + 2
        return f"#line 1 {index}\n{included}\n#line {line} {open_files[-1]}"

    return _INCLUDE.sub(pasted, text)


def _declared_glsl(text: str) -> tuple[int, bool]:
    found = _VERSION.search(text)
    return (int(found[1]), found[2] == "es" or found[1] == "100") if found else (110, False)


def _profile(glsl: int, is_es: bool) -> str:
    return "es" if is_es else "core" if glsl > _LAST_COMPATIBILITY_GLSL else "compatibility"
