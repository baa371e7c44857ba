"""Defines the file that a reducer works on, and the order in which parts of it are tried."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from ...corpus import Shader
from ...corpus.files import STAGES
from ...corpus.glsl import GlslSource
from ...corpus.shader import Format

Test = Callable[[bytes], bool]
"""Returns whether a file's content still shows the symptom. It ends a reduction by raising."""

_SUFFIXES: dict[Format, str] = {"spirv": ".spv", "llvm": ".ll", "ir": ".ir", "shader_test": ".shader_test"}


@dataclass(frozen=True)
class Candidate:
    """A shader as one file, which needs no other."""

    file_name: str
    format: Format
    data: bytes

    @classmethod
    def of(cls, format: Format, data: bytes, suffix: str = "") -> Self:
        return cls(f"reduced{suffix or _SUFFIXES[format]}", format, data)

    def as_shader(self) -> Shader:
        if self.format != "glsl":
            return Shader(self.file_name, "", self.format, self.data)
        stage = STAGES[PurePosixPath(self.file_name).suffix[1:]]
        return Shader(self.file_name, "", "glsl", GlslSource(stage, ("",), (self.data.decode(),)).pack())


class Edit(NamedTuple):
    """One way to simplify, which applies at a number of sites."""

    count_sites: Callable[[], int]
    attempt: Callable[[slice], bool]
    """Applies it at some sites, and returns whether the result was kept."""


def try_in_chunks(edits: Sequence[Edit]) -> bool:
    """Tries each edit on halves of its sites, then on quarters, down to single ones. Returns whether any was kept.

    The edits take turns at each size, so the large cuts come first and make every later attempt cheaper. Sites are
    tried from the end, since code uses what comes before it.
    """
    progress, parts, pending = False, 2, list(edits)
    while pending:
        for edit in list(pending):
            stop = edit.count_sites()
            size = max(-(-stop // parts), 1)
            while stop > 0:
                start = max(stop - size, 0)
                progress |= edit.attempt(slice(start, stop))
                stop = min(start, edit.count_sites())
            if size == 1:
                pending.remove(edit)
        parts *= 2
    return progress
