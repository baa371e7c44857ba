"""Reads programs and their metrics from the assembly and the remarks that `llc` prints for AMDGPU."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ..children import Message

REMARKS = "-pass-remarks-analysis=kernel-resource-usage"

_FIGURES = {
    "NumVgprs": "vgprs",
    "NumAgprs": "agprs",
    "NumSgprs": "sgprs",
    "TotalNumSgprs": "sgprs",
    "codeLenInByte": "code_size",
    "SGPRs Spill": "spilled_sgprs",
    "VGPRs Spill": "spilled_vgprs",
    "ScratchSize": "scratch",
    "LDSByteSize": "lds",
    "Occupancy": "max_waves",
}
_STAGES = {
    "vs": "vertex",
    "ls": "vertex",
    "es": "vertex",
    "hs": "tessellation control",
    "gs": "geometry",
    "ps": "fragment",
}

_BEGIN = re.compile(r"^.*; -- Begin function (.*)$", re.M)
_FIGURE = re.compile(r"^; (\w+)(?::| =) (.*?)(?: bytes/workgroup.*)?$", re.M)
_REMARK = re.compile(r"^remark: .*?:\d+:\d+: +(Function Name|[SV]GPRs Spill): (.*?)(?: \[-Rpass.*)?$", re.M)
NAME_IN_IR = r'[^@\n]*@(?:"([^"\n]*)"|([\w.$-]+))'
_SHADER = re.compile(rf"^define [^@\n]*\bamdgpu_(\w\w) {NAME_IN_IR}", re.M)
DEFINITION = re.compile(rf"^define {NAME_IN_IR}.*\n(?:[^}}\n].*\n|\n)*}}\n", re.M)
_INSTRUCTION = re.compile(r"^\s+([a-z]\w*)(?:\s|$)")
_KEPT_LINE = re.compile(r"\s+[a-z]|\.LBB|\.Lpost_getpc|; %bb|\s+;.*Loop Header")
_CALLED = re.compile(r'(?:"([^"\n]*)"|([\w.$]+))@(?:gotpcrel|rel|abs)(?:32|64)')
# These numbers count the functions before this one, so an edit elsewhere in the file would change them.
_FUNCTION_NUMBER = re.compile(r"(?:(?<=\.LBB)|(?<=\bBB))\d+(?=_)")
_COUNTED_LABEL = re.compile(r"\.L(?:post_getpc|tmp)\d+")


@dataclass
class _Function:
    name: str
    is_kernel: bool
    lines: list[str]
    figures: dict[str, str]
    callees: list[str]
    opcodes: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.opcodes = [found[1] for line in self.lines if (found := _INSTRUCTION.match(line))]


def read_programs(
    assembly: str, remarks: str, ir: str, optimised_ir: str, wave_size: Callable[[str], int]
) -> list[Message]:
    """Returns one program for each kernel or shader. In a module that has none, one for each function."""
    _, *parts = _BEGIN.split(assembly)
    functions = {name: _function(name, text) for name, text in zip(parts[::2], parts[1::2], strict=True)}
    described = None
    for label, value in _REMARK.findall(remarks):
        if label == "Function Name":
            described = functions.get(value)
        elif described:
            described.figures[_FIGURES[label]] = value
    stages = {quoted or bare: _STAGES.get(kind, "compute") for kind, quoted, bare in _SHADER.findall(ir)}
    definitions = {found[1] or found[2]: found[0] for found in DEFINITION.finditer(optimised_ir)}
    kernels = [function for function in functions.values() if function.is_kernel]
    programs = []
    for function in kernels or functions.values():
        callees = _all_callees(function, functions)
        stage = stages.get(function.name, "compute") if kernels else "function"
        own_ir = "\n".join(definitions[each.name] for each in (function, *callees) if each.name in definitions)
        programs.append(_program(function, callees, wave_size(function.name)) | {"stage": stage, "ir": own_ir or None})
    return programs


def _function(name: str, text: str) -> _Function:
    body, _, rest = text.partition("\n.Lfunc_end")
    lines = [_FUNCTION_NUMBER.sub("", line) for line in body.splitlines() if _KEPT_LINE.match(line)]
    figures = {_FIGURES[label]: value for label, value in _FIGURE.findall(rest) if label in _FIGURES}
    callees = [quoted or bare for quoted, bare in _CALLED.findall(body)]
    return _Function(name, "; Kernel info:" in rest, lines, figures, callees)


def _all_callees(caller: _Function, functions: dict[str, _Function]) -> list[_Function]:
    reached = [caller]
    seen = {caller.name}
    for function in reached:
        for name in function.callees:
            if name in functions and name not in seen:
                seen.add(name)
                reached.append(functions[name])
    return reached[1:]


def _program(function: _Function, callees: list[_Function], wave_size: int) -> Message:
    # Where a callee is not in the module, LLVM prints a formula for the linker in place of a number.
    unknown = sorted(name for name, value in function.figures.items() if not value.isdigit())
    figures = {name: int(value) for name, value in function.figures.items() if name not in unknown}
    metrics = {"instructions": len(function.opcodes)}
    if "vgprs" in figures:
        metrics["registers"] = figures["vgprs"]
    if {"spilled_sgprs", "spilled_vgprs"} <= figures.keys():
        metrics["spills"] = figures["spilled_sgprs"] + figures["spilled_vgprs"]
    if "scratch" in figures:
        figures["scratch"] *= wave_size
    metrics |= figures | {
        "loops": sum("Loop Header" in line for line in function.lines),
        "branches": sum(opcode.startswith(("s_branch", "s_cbranch")) for opcode in function.opcodes),
        "called_instructions": sum(len(callee.opcodes) for callee in callees),
    }
    lines = [*function.lines, *(line for callee in callees for line in ("", f"{callee.name}:", *callee.lines))]
    text = _with_own_numbers("\n".join(lines)) + "\n"
    return {
        "entry": function.name,
        "status": "ok",
        "metrics": metrics,
        "code_hash": hashlib.sha256(_without_comments(text).encode()).hexdigest()[:16],
        "warnings": [f"LLVM leaves {', '.join(unknown)} to the linker, because of a call"] if unknown else [],
        "asm": text,
    }


def _with_own_numbers(text: str) -> str:
    numbers: dict[str, int] = {}
    return _COUNTED_LABEL.sub(lambda label: f".L{numbers.setdefault(label[0], len(numbers))}", text)


def _without_comments(text: str) -> str:
    """Removes the comments. They hold the names of blocks in the IR, which say nothing about the code."""
    return "\n".join(code for line in text.splitlines() if (code := line.partition(";")[0].strip()))
