"""Reads what NIR_DEBUG=print prints: the name of every pass, and the shader after any that may have changed it.

Nothing says which stage a pass ran on if it made no progress, as nir_opt_dce here:

    nir_opt_dce
    nir_opt_peephole_select
    shader: MESA_SHADER_FRAGMENT
    ...
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from ...reports.stages import parse_label
from ..traces import TraceRecorder, text_hash

_START = "shader: MESA_SHADER_"
# The lines above this describe the shader. They hold its GL name, which depends on what was compiled before it.
_FIRST_DECLARATION = re.compile(r"\ndecl_")
_END = re.compile(r"\n}\n\n(?!decl_function |impl )")
_PASS = re.compile(r"^\w+$", re.M)
_VALUE = re.compile(r"(ssa_\d+|%\d+)")
_OPCODE = re.compile(
    r"^\s+(?:[\w ]*(?:ssa_|%)\d+ += (?:\(\w+\))?(?:intrinsic |@)?|intrinsic |@|(?=if |loop ))(\w+)", re.M
)
_PLAIN_OPCODES = {"bcsel": "select", "b32csel": "select", "mov": "copy"}


@dataclass(frozen=True)
class _Print:
    stage: str
    passes: list[str]
    """Those named since the print before. The last is the one that this print follows."""
    body: str

    @cached_property
    def hash(self) -> str:
        """Ignores how values are numbered, since a pass that changes nothing may still use numbers up."""
        parts = _VALUE.split(self.body)
        numbers = {name: str(number) for number, name in enumerate(dict.fromkeys(parts[1::2]))}
        parts[1::2] = map(numbers.__getitem__, parts[1::2])
        return text_hash("%".join(parts).replace(" ", ""))


class NirDump:
    def __init__(self, prints: list[_Print], final_forms: dict[str, str]) -> None:
        self._prints, self._final_forms = prints, final_forms

    def fields(self, stage: str, emit: Collection[str]) -> dict[str, Any]:
        """Returns a Measurement's fields for a stage. Merged stages, such as `vertex + geometry`, get both shaders."""
        stages = [_plain(each) for each in stage.removesuffix(" copy").split(" + ")]
        recorder = TraceRecorder(emit)
        latest: dict[str, _Print] = {}

        def text() -> str:
            return "\n".join(each.body for each in latest.values())

        follows_own = False
        for each in self._prints:
            # A pass without progress ran on the stage of the print before it, or on that of the print after it.
            if follows_own or each.stage in stages:
                recorder.tried(each.passes[:-1])
            if follows_own := each.stage in stages:
                if each.stage not in latest or each.body != latest[each.stage].body:
                    latest[each.stage] = each
                recorder.ran(each.passes[-1], text_hash("".join(own.hash for own in latest.values())), text)
        final = text() or "\n".join(self._final_forms[each] for each in stages if each in self._final_forms)
        opcodes = (_PLAIN_OPCODES.get(name, name) for name in _OPCODE.findall(final))
        return recorder.fields(opcodes) | ({"ir": final} if final and "ir" in emit else {})


def read_nir(text: str) -> NirDump:
    prints: list[_Print] = []
    final_forms: dict[str, str] = {}
    passes: list[str] = []
    for before, stage, body in _shaders(text):
        passes += _PASS.findall(before)
        if passes and before.endswith(f"{passes[-1]}\n"):
            prints.append(_Print(stage, passes, body))
            passes = []
        else:  # A driver printed it under a title, as Intel's does even without assertions.
            final_forms[stage] = body
    return NirDump(prints, final_forms)


def _shaders(text: str) -> Iterator[tuple[str, str, str]]:
    """Yields each whole shader's stage and declarations, after the text since the one before."""
    starts = [found.start() for found in re.finditer(_START, text)]
    position = 0
    for start, limit in pairwise([*starts, len(text)]):
        first, end = _FIRST_DECLARATION.search(text, start, limit), _END.search(text, start, limit)
        if first and end:
            stage = text[start + len(_START) : text.index("\n", start)]
            yield text[position:start], _plain(stage), text[first.start() + 1 : end.end() - 1]
            position = end.end()


def _plain(stage: str) -> str:
    """Returns one spelling for NIR's `TESS_CTRL` or `CLOSEST_HIT`, and for a program's stage."""
    return re.sub(r"[\W_]", "", parse_label(stage)[0].lower()).replace("raygeneration", "raygen")
