"""Gathers a GLSL file and all that it includes into one value.

Each `#include "name"` becomes `#include "N"`, where N is an index into the gathered files. One that cannot be read
becomes an `#error`, which matters only if the preprocessor reaches it. Every line keeps its number.
"""

import json
import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from ..support.text import decode
from .files import MAX_FILE_SIZE, STAGES, path_text, read_bytes, stage_in_name
from .shader import Rejection

_COMMENT_OR_INCLUDE = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.S | re.M
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_MAIN = re.compile(r"\bvoid\s+main\s*\(")
_STAGE_PRAGMA = re.compile(r"#[ \t]*pragma[ \t]+shader_stage[ \t]*\([ \t]*(\w+)")
_STAGE_SIGNS = {"compute": r"\blocal_size_x", "geometry": r"\bEmitVertex\b", "vertex": r"\bgl_Position\b"}

MAX_INCLUDES = 10_000
"""Directives in one shader and its includes. Each may take a dozen looks at the disk."""

# Applications pass their shader root as an include path. This many folders above a shader stand in for it.
_SEARCHED_PARENTS = 3


@dataclass(frozen=True)
class GlslSource:
    """`texts[0]` is the shader itself, and has no name. The rest are named by their paths from its folder."""

    stage: str
    names: tuple[str, ...]
    texts: tuple[str, ...]

    def pack(self) -> bytes:
        return json.dumps([self.stage, self.names, self.texts]).encode()

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        stage, names, texts = json.loads(data)
        return cls(stage, tuple(names), tuple(texts))

    def has_main(self) -> bool:
        return any(_MAIN.search(without_comments(text)) for text in self.texts)


def without_comments(text: str) -> str:
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n") or " ", text)


def gather(path: Path, text: str) -> tuple[GlslSource, list[Path]]:
    """Returns the source that starts with `text`, and the real paths of the files that it includes."""
    gatherer = _Gatherer(path, text)
    texts = gatherer.linked_texts()
    included = gatherer.paths[1:]
    names = ["", *(path_text(os.path.relpath(include, gatherer.paths[0].parent)) for include in included)]
    return GlslSource(_stage(path, texts), tuple(names), tuple(texts)), included


def _stage(path: Path, texts: list[str]) -> str:
    named = stage_in_name(path)
    if named and path.suffix.lower() != ".glsl":
        return named
    code = "\n".join(map(without_comments, texts))
    if (pragma := _STAGE_PRAGMA.search(code)) and pragma[1] in STAGES:
        return STAGES[pragma[1]]
    if named and path.with_suffix("").suffix[1:].lower() in STAGES:
        return named
    # A word elsewhere in the name may mean something else, as in `mesh_lighting.glsl`.
    if named in ("vertex", "fragment"):
        return named
    return next((stage for stage, sign in _STAGE_SIGNS.items() if re.search(sign, code)), "fragment")


class _Gatherer:
    def __init__(self, path: Path, text: str) -> None:
        real = Path(os.path.realpath(path))
        self.paths = [real]
        self._texts = [text]
        self._size = len(text)
        self._directives = 0
        self._indices = {real: 0}
        self._roots = [path.parent, *real.parents[: _SEARCHED_PARENTS + 1]]

    def linked_texts(self) -> list[str]:
        linked: list[str] = []
        while (index := len(linked)) < len(self._texts):
            linked.append(_COMMENT_OR_INCLUDE.sub(partial(self._link, self.paths[index].parent), self._texts[index]))
        return linked

    def _link(self, folder: Path, match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        self._directives += 1
        if self._directives > MAX_INCLUDES:
            raise Rejection("unsupported", f"there are more than the limit of {MAX_INCLUDES:,} #include lines")
        name = match[1].replace("\\", "/")
        try:
            index = self._index_of(self._locate(name, folder))
        except Rejection as rejection:
            return f'#error "cannot include {name}: {rejection.reason}"'
        if self._size > MAX_FILE_SIZE:
            raise Rejection("unsupported", f"the includes are larger than the limit of {MAX_FILE_SIZE >> 20} MiB")
        return f'#include "{index}"'

    def _locate(self, name: str, beside: Path) -> Path:
        for folder in [beside, *self._roots, *(root / "include" for root in self._roots)]:
            if os.path.isfile(folder / name):  # noqa: PTH113 (Path.is_file raises on some errors)
                return Path(os.path.realpath(folder / name))
        raise Rejection("failed", "no such file")

    def _index_of(self, path: Path) -> int:
        if path not in self._indices:
            self._texts.append(decode(read_bytes(path)))
            self._size += len(self._texts[-1])
            self._indices[path] = len(self.paths)
            self.paths.append(path)
        return self._indices[path]
