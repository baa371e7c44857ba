"""Rewrites OpenGL's GLSL, from 1.10 and ES 1.00 on, as the Vulkan GLSL that can become SPIR-V.

    uniform vec4 tint;                      uniform LooseUniforms { vec4 tint; };
    varying vec2 uv;                  =>    in vec2 uv;  out vec4 gl0_FragColor;
    gl_FragColor = texture2D(s, uv);        gl0_FragColor = texture(s, uv);

The rewriting follows the preprocessor, so that macros hide nothing from it. Every line keeps its number.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...corpus.glsl import GlslSource, without_comments
from . import opengl_names as names

_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d{1,4})[ \t]*(\w*).*$", re.M)
_REQUIRED_EXTENSION = re.compile(r"^([ \t]*#[ \t]*extension[ \t]+\w+[ \t]*:[ \t]*)require\b", re.M)
_HEADER_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?:version|extension)\b.*$", re.M)
_DIRECTIVE = r"^[ \t]*#.*$"
_LAYOUT = re.compile(r"\blayout\s*\(([^()]*)\)")
_PLAIN_TYPE = r"(?:bool|int|uint|float|double|[biud]?vec[234]|d?mat[234](?:x[234])?)"
_PLAIN_MEMBERS = re.compile(rf"{_PLAIN_TYPE}\b(?:\s*(?:\[[\d\s+*()u-]+\]|,|\w+\b))+\s*")
_OPAQUE_TYPE = re.compile(
    r"(?:(?:coherent|volatile|restrict|readonly|writeonly)\s+)*"
    r"[iu]?(?:sampler|image|texture|subpassInput)(?:[123]D|Cube|Buffer|Shadow\b|\b)"
)
_PRECISION = re.compile(r"\b(?:lowp|mediump|highp)\b")
_UNIFORM = re.compile(r"\buniform\s+(\w.*);")
_BLOCK = re.compile(r"(?!struct\b)[\w ]+\{")

# Names that begin with gl_ cannot be declared.
_PREFIX = "gl0_"


def may_be_vulkan(source: GlslSource) -> bool:
    version = _VERSION.search(source.texts[0])
    return bool(version and int(version[1]) >= (310 if version[2] == "es" else 140))


def for_preprocessor(source: GlslSource) -> GlslSource:
    """Returns the source as version 4.60, which is all that the tools take, with the macros of its own version."""
    texts = [without_comments(text) for text in source.texts]
    version = next(filter(None, map(_VERSION.search, texts)), None)
    number = version[1] if version else "110"
    is_es = bool(version and (version[2] == "es" or number == "100"))

    def adapt(text: str) -> str:
        # Most old extensions are core now, under names that glslang does not know.
        text = _REQUIRED_EXTENSION.sub(r"\1enable", _VERSION.sub("", text))
        text = re.sub(r"\b__VERSION__\b", f"{_PREFIX}VERSION", text)
        return re.sub(r"\bGL_ES\b", f"{_PREFIX}ES", text)

    head = f"#version 460\n#define {_PREFIX}VERSION {number}\n" + (f"#define {_PREFIX}ES 1\n" if is_es else "")
    return replace(source, texts=(f"{head}#line 1\n{adapt(texts[0])}", *map(adapt, texts[1:])))


def to_vulkan(preprocessed: str, stage: str) -> str:
    header = dict.fromkeys(directive.strip() for directive in _HEADER_DIRECTIVE.findall(preprocessed))
    code = _HEADER_DIRECTIVE.sub("", preprocessed)
    code = _rename(_rewrite_calls(_LAYOUT.sub(_vulkan_layout, code)), stage)
    variables = _FixedFunction(code, stage)
    declarations = _Declarations(variables)
    code = "".join(map(declarations.rewrite, _top_level_pieces(code)))
    uniforms = " ".join([*variables.uniforms(), *declarations.plain_uniforms])
    block = f"layout(std140) uniform {_PREFIX}LooseUniforms {{ {uniforms} }};" if uniforms else ""
    # Errors in the block have no better place than the first line.
    prologue = " ".join([*variables.declarations(), block])
    return variables.rename("\n".join([*header, "#line 1", prologue, "#line 1", code]))


def _blank(text: str) -> str:
    """Returns a replacement for `text` that keeps the later line numbers."""
    return "".join(re.findall(rf"\n|{_DIRECTIVE}", text, re.M))


def _vulkan_layout(layout: re.Match[str]) -> str:
    # OpenGL numbers textures, images and buffers separately, so its bindings would collide in one set.
    bindings = [] if re.search(r"\bset\b", layout[1]) else ["binding"]
    return _layout_without(["pixel_center_integer", *bindings], layout)


def _layout_without(dropped: list[str], layout: re.Match[str]) -> str:
    qualifiers = [" ".join(qualifier.split()) for qualifier in layout[1].split(",")]
    kept = [
        "std140" if qualifier.lower() in ("shared", "packed") else qualifier
        for qualifier in qualifiers
        if qualifier.partition("=")[0].strip().lower() not in dropped
    ]
    return (f"layout({', '.join(kept)})" if kept else "") + _blank(layout[0])


def _rewrite_calls(code: str) -> str:
    closers: list[str] = []

    def rewrite(match: re.Match[str]) -> str:
        if match[0] == ")":
            return closers.pop() if closers else ")"
        opener, closer = _call(match["name"] or "")
        closers.append(closer)
        return opener + (match["space"] or "")

    return re.sub(r"(?:\b(?P<name>\w+)(?P<space>\s*))?\(|\)", rewrite, code)


def _call(name: str) -> tuple[str, str]:
    if old := names.OLD_TEXTURE_FUNCTION.fullmatch(name):
        if old["function"] != "shadow":
            return f"{old['function']}{old['form']}(", ")"
        return (f"texture{old['form']}(", ")") if name.endswith("EXT") else (f"vec4(texture{old['form']}(", "))")
    return names.EXPANDED_CALLS.get(name, (f"{name}(", ")"))


def _rename(code: str, stage: str) -> str:
    renamed = names.RENAMED | {"attribute": "in", "varying": "in" if stage == "fragment" else "out"}

    def rename(match: re.Match[str]) -> str:
        word, following = match[0], match["following"]
        is_keyword = following.isidentifier() or (word == "buffer" and _follows_layout(match))
        if word in names.NEWER_RESERVED_WORDS or (word in names.NEWER_KEYWORDS and not is_keyword):
            return f"{word}_0"
        # A variable named `texture` would hide the function that replaces texture2D.
        if word == "texture" and following != "(":
            return "texture_0"
        return renamed.get(word, word)

    return re.sub(r"\b[A-Za-z_]\w*(?=\s*(?P<following>\S?))", rename, code)


def _follows_layout(match: re.Match[str]) -> bool:
    return match.string[max(0, match.start() - 20) : match.start()].rstrip().endswith(")")


def _top_level_pieces(code: str) -> Iterator[str]:
    """Splits code after each global declaration, function and directive."""
    start = depth = 0
    in_function = False
    for mark in re.finditer(rf"{_DIRECTIVE}|\)\s*\{{|[{{}};]", code, re.M):
        if mark[0].endswith("{") and "#" not in mark[0]:
            in_function = in_function if depth else mark[0] != "{"
            depth += 1
        elif mark[0] == "}":
            depth = max(depth - 1, 0)
        if depth == 0 and (mark[0] != "}" or in_function):
            yield code[start : mark.end()]
            start = mark.end()
    yield code[start:]


class _FixedFunction:
    """Declares the fixed-function variables that a shader uses, as ordinary ones."""

    def __init__(self, code: str, stage: str) -> None:
        inputs, outputs = {
            "vertex": (names.VERTEX_INPUTS, names.VERTEX_OUTPUTS),
            "fragment": (names.FRAGMENT_INPUTS, names.FRAGMENT_OUTPUTS),
        }.get(stage, ({}, names.VERTEX_OUTPUTS))
        self._code = code
        self._used = set(re.findall(r"\bgl_(\w+)", code))
        self._interface = {"in": inputs, "out": outputs}
        self._names = {*inputs, *outputs, *names.UNIFORMS, *names.STRUCTS, *names.CONSTANTS}

    def is_redeclaration(self, declaration: str) -> bool:
        match = re.fullmatch(r"[\w\s]*\bgl_(\w+)\s*(?:\[[^\]]*\])?\s*;", declaration)
        return bool(match and match[1] in self._names)

    def uniforms(self) -> list[str]:
        return [f"{kind} gl_{name}{array};" for name, (kind, array) in names.UNIFORMS.items() if name in self._used]

    def declarations(self) -> Iterator[str]:
        used = self._used | set(re.findall(r"\bgl_(\w+)", " ".join(self.uniforms())))
        yield from (f"const int gl_{name} = {value};" for name, value in names.CONSTANTS.items() if name in used)
        yield from (f"struct gl_{name} {{ {members} }};" for name, members in names.STRUCTS.items() if name in used)
        for direction, variables in self._interface.items():
            for name, (kind, array) in variables.items():
                if name in used:
                    yield f"{direction} {kind} gl_{name}{array and self._array(name, array)};"

    def rename(self, code: str) -> str:
        return re.sub(r"\bgl_(\w+)", lambda name: _PREFIX + name[1] if name[1] in self._names else name[0], code)

    def _array(self, name: str, largest: str) -> str:
        """Sizes an array. As in OpenGL, one that has only constant indices is as long as they need."""
        indices = re.findall(rf"\bgl_{name}\b\s*(?:\[\s*(\d)\s*\])?", self._code)
        return f"[{int(max(indices)) + 1}]" if all(indices) else largest


class _Declarations:
    """Moves loose uniforms into blocks, and drops what the sections of a stage declare more than once."""

    def __init__(self, variables: _FixedFunction) -> None:
        self.plain_uniforms: list[str] = []
        self._variables = variables
        self._seen: set[str] = set()

    def rewrite(self, piece: str) -> str:
        declaration = " ".join(piece.split())
        if not declaration.endswith(";"):
            return piece
        is_default = declaration.startswith("precision ") or re.search(r"\b(?:uniform|buffer) ?;", declaration)
        if (declaration in self._seen and not is_default) or self._variables.is_redeclaration(declaration):
            return _blank(piece)
        self._seen.add(declaration)
        uniform = _UNIFORM.search(_PRECISION.sub("", _LAYOUT.sub("", declaration)))
        if not uniform or _BLOCK.match(uniform[1]):
            return piece
        if _OPAQUE_TYPE.match(uniform[1]):
            return _LAYOUT.sub(partial(_layout_without, ["location"]), piece)
        indent = piece[: len(piece) - len(piece.lstrip())]
        return indent + self._loose_uniform(uniform[1]) + _blank(piece.lstrip())

    def _loose_uniform(self, text: str) -> str:
        block = f"{_PREFIX}Block{len(self._seen)}"
        struct = re.fullmatch(r"struct\b ?(\w*) ?(\{.*\})(.*)", text)
        definition = ""
        if struct:
            name = struct[1] or f"{block}Struct"
            definition, text = f"struct {name} {struct[2]}; ", f"{name} {struct[3]}"
        members = _without_initialisers(text)
        if members.startswith("atomic_uint"):
            return f"layout(std430) buffer {block} {{ {members.removeprefix('atomic_')}; }};"
        if _PLAIN_MEMBERS.fullmatch(members):
            self.plain_uniforms.append(f"{members};")
            return ""
        # It names a struct or a constant, and so cannot move above their definitions.
        return f"{definition}layout(std140) uniform {block} {{ {members}; }};"


def _without_initialisers(declarators: str) -> str:
    kept = []
    depth = 0
    in_initialiser = False
    for character in declarators:
        depth += (character in "([{") - (character in ")]}")
        if depth == 0 and character in "=,":
            in_initialiser = character == "="
        if not in_initialiser:
            kept.append(character)
    return "".join(kept)
