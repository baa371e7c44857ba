"""Parses assembly or IR into lines that can be compared regardless of their register and label numbers."""

import re
from typing import NamedTuple

_REGISTER = re.compile(
    r"""(?P<value>%\d+(?=\.[a-z])|%(?!bb\.)[\w.]+|\bssa_\d+|\$[sva]gpr\w+)
    | \b(?P<file>[vsa])\[(?P<first>\d+):(?P<last>\d+)\]
    | \b(?P<single>[vsagr])(?P<number>\d+)(?P<part>\.\d+)?\b(?:\[(?P<length>\d+)\])?
    | \bvcc\b""",
    re.VERBOSE,
)
_LABEL = re.compile(r"\.LBB\d+_\d+|\bBB\d+(?:_\d+)?\b|\b(?:[Bb]|block_|LABEL|bb\.)\d+\b")
_COMMENT = re.compile(r"(?:^|\s)(?:;|//).*|/\*.*?\*/")
# These follow from the registers: AMD's encodings, and Intel's compaction and scoreboard tokens.
_ENCODING = re.compile(r"_e(?:32|64)\b| (?:compacted|[A-Z]?@\d|\$\d+(?:\.\w+)?)(?= [^{]*};$)")
# It must name a value, since Intel describes a send with words such as `Surface = 0`.
_ASSIGNMENT = re.compile(r"(?=[^=]*(?:%|\$[a-z]|ssa_))(?P<results>(?:[^=(]|\(\w+\))*?) = (?P<operation>.*)")
# What NIR and LLVM put before an opcode.
_PREFIX = r"\([^)]*\) ?|[@!]|(?:intrinsic|tail|nofpexcept|nnan|ninf|nsz|arcp|contract|afn|reassoc|nuw|nsw|disjoint) "
_OPCODE = re.compile(rf"(?:{_PREFIX})*(?P<name>math \w+|[A-Za-z][\w.]*)(?:\((?P<lanes>\d+)\))?")
_UNIT = re.compile(r" (\w+)(?: MsgDesc)?: ")
_DECLARATION = re.compile(r"(?:var|entry|func|define|declare|decl_\w+|impl|block|successors|liveins|\w+ shader)\b")
_WRITES_NO_REGISTER = re.compile(r"exp|.*store.*|ds_write.*|s_cmp.*|s_bitcmp.*|s_cbranch.*|s_setpc.*|s_setreg.*")
_LANES_PER_GRF = 8
_MAX_REGISTER_WIDTH = 128
_MAX_REACHING_DEFS = 4


class Line(NamedTuple):
    text: str
    shape: str
    """The text without its comment and the numbers of its registers and labels."""
    opcode: str | None = None
    """The opcode, or None for a label, a comment or a declaration."""
    label: str | None = None
    sources: tuple[int | str, ...] = ()
    """For each register that it reads, the line above that last wrote it, or else the register's name."""
    reaching_defs: tuple[tuple[int | str, ...], ...] = ()
    """For each of `sources`, every write that may reach it. A write in another block may lie on another path."""


def read_listing(text: str) -> list[Line]:
    lines = []
    writers = _Writers()
    for number, whole in enumerate(text.splitlines()):
        code = _ENCODING.sub("", " ".join(_COMMENT.sub("", whole).split()))
        shape = _LABEL.sub("label", _REGISTER.sub(_without_number, code))
        results, operation = assignment.groups() if (assignment := _ASSIGNMENT.match(code)) else ("", code)
        found = _OPCODE.match(operation)
        if code.endswith(":") and " " not in code:
            lines.append(Line(whole, "label:", label=code[:-1]))
            writers.block_start = number
        elif not found or _DECLARATION.match(operation):
            lines.append(Line(whole, shape))
        else:
            operands = operation[found.end() :].lstrip()
            read = list(_REGISTER.finditer(operands))
            written = list(_REGISTER.finditer(results))
            if not assignment and read and _is_result(read[0], found["name"]):
                written = [read.pop(0)]
            reaching_defs = tuple(map(writers.of, read))
            sources = tuple(each[-1] for each in reaching_defs)
            lines.append(
                Line(whole, shape, _opcode(found["name"], operands), sources=sources, reaching_defs=reaching_defs)
            )
            width = max(1, int(found["lanes"] or 0) // _LANES_PER_GRF)
            writers.add([unit for register in written for unit in _units(register, width)], number)
    return lines


def _is_result(register: re.Match[str], opcode: str) -> bool:
    """Returns whether an operand is the destination. Assembly puts that first, and an IR before an equals sign."""
    return register.start() == 0 and not register["value"] and not _WRITES_NO_REGISTER.fullmatch(opcode)


class _Writers:
    """Tracks the last line that wrote each register, in each of the latest few blocks."""

    def __init__(self) -> None:
        self.block_start = 0
        self._lines: dict[str, list[int]] = {}

    def add(self, units: list[str], line: int) -> None:
        for unit in units:
            earlier = [other for other in self._lines.get(unit, []) if other < self.block_start]
            self._lines[unit] = [*earlier[-_MAX_REACHING_DEFS:], line]

    def of(self, register: re.Match[str]) -> tuple[int | str, ...]:
        """Returns the writes that may reach a read, with the likeliest last.

        A value that is defined further down gets no name, since that is only a number.
        """
        name = _units(register, 1)[0]
        lines = self._lines.get(name) or self._lines.get(name.partition(".")[0], [])
        if register["value"]:
            return (lines[-1] if lines else "",)
        return (lines[-1],) if lines and lines[-1] >= self.block_start else (name, *lines)


def _opcode(name: str, operands: str) -> str:
    if name.startswith("send") and (unit := _UNIT.search(operands)):
        return f"send {unit[1]}"
    return f"{name} exec" if operands.startswith("exec") else name


def _units(register: re.Match[str], width: int) -> list[str]:
    if register["file"]:
        file, first = register["file"], int(register["first"])
        count = int(register["last"]) - first + 1
    elif register["single"] and not register["part"]:
        file, first, count = register["single"], int(register["number"]), int(register["length"] or 1) * width
    else:
        return [register[0]]
    return [f"{file}{first + offset}" for offset in range(max(1, min(count, _MAX_REGISTER_WIDTH)))]


def _without_number(register: re.Match[str]) -> str:
    if register["file"]:
        return f"{register['file']}#[{int(register['last']) - int(register['first']) + 1}]"
    if register["single"]:
        return f"{register['single']}#[{register['length'] or 1}]"
    return "%#" if register["value"] else "s#[2]"
