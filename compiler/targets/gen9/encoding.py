"""The final instructions at one SIMD width: which lanes and GRFs each takes, its size, and its text.

A SIMD32 thread runs two SIMD16 instructions for each, one on each bank of registers.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

from ...ir import const_bits
from ..machine import Constant, Operand, Reg
from . import isa
from .flow import Flow
from .isa import BANK_LANES, GRF_WORDS, Form, Instruction, Kind, Pushed, Region, Source
from .reductions import expand_reduction
from .registers import Usage

FULL_SIZE, COMPACT_SIZE = 16, 8
_COMPACT_IMMEDIATE_BITS = 13
_THREE_SOURCES = 3
_NEVER_COMPACT = (Form.SEND, Form.CONTROL)


class Native(NamedTuple):
    """An instruction for some of the thread's lanes."""

    instr: Instruction
    first: int
    lanes: int


class Geometry:
    """Places registers in the GRFs, counting in words."""

    def __init__(self, usage: Usage, width: int) -> None:
        self.width = width
        self.pitch = min(width, BANK_LANES)
        """From one unit of `LANES` to the next."""
        self.words = usage.grfs(width) * GRF_WORDS
        self._scalars = usage.payload_grfs * GRF_WORDS
        self._lanes = self._scalars + usage.scalar_grfs * GRF_WORDS
        self._bank = usage.lane_units * self.pitch

    def word(self, reg: Reg, lane: int = 0) -> int:
        assert reg.number is not None
        if reg.file is isa.SCALARS:
            return self._scalars + reg.number
        return self._lanes + lane // BANK_LANES * self._bank + reg.number * self.pitch + lane % BANK_LANES


def natives(instr: Instruction, width: int) -> list[Native]:
    if instr.op is isa.REDUCE:
        return [native for step in expand_reduction(instr, width) for native in natives(step, width)]
    if instr.lanes is not None:
        return [Native(instr, 0, instr.lanes)]
    count = min(width, (instr.message or instr.op).max_lanes)
    if count > GRF_WORDS and instr.is_64_bit:
        count = GRF_WORDS
    if count == width and instr.op is not isa.MACH:
        return [Native(instr, 0, width)]
    steps = [instr]
    if instr.op is isa.MACH:
        steps.insert(0, Instruction(isa.MUL_TO_ACCUMULATOR, (), instr.args, instr.kind, instr.sources))
    return [Native(step, first, count) for first in range(0, width, count) for step in steps]


def size_of(instr: Instruction) -> int:
    """Returns an instruction's bytes. The compact form has tables of common fields, and these cases miss them."""
    if instr.op.form in _NEVER_COMPACT or instr.op is isa.MOV_INDIRECT or instr.kind.type.bits != 32:
        return FULL_SIZE
    scalars, immediates, has_absolute = 0, [], False
    for arg, source in zip(instr.args, instr.sources, strict=False):
        if source.kind.type.bits != 32 or source.region:
            return FULL_SIZE
        scalars += _is_scalar(arg)
        has_absolute |= source.absolute
        if type(arg) is Constant or type(arg) is isa.Pattern:
            immediates.append(arg)
    if len(instr.sources) == _THREE_SOURCES:
        return FULL_SIZE if scalars or instr.condition or has_absolute else COMPACT_SIZE
    if scalars + len(immediates) > 1 or (instr.predicate and instr.predicate.inverted):
        return FULL_SIZE
    return COMPACT_SIZE if all(map(_is_compact_immediate, immediates)) else FULL_SIZE


def _is_scalar(operand: Operand) -> bool:
    return type(operand) is Pushed or (type(operand) is Reg and operand.file is isa.SCALARS)


def _is_compact_immediate(operand: Operand) -> bool:
    half_range = 1 << _COMPACT_IMMEDIATE_BITS - 1
    return isinstance(operand, Constant) and (operand.bits + half_range) % 2**32 < 2 * half_range


class Printer:
    """Writes assembly such as `(+f0.0) mad.sat(8) g12:F -g4.1<0>:F g9:F g10:F`."""

    def __init__(self, geometry: Geometry, flow: Flow) -> None:
        self._geometry = geometry
        self._targets = flow.targets

    def text(self, native: Native) -> str:
        instr, first, count = native
        name = instr.op.name + (".sat" if instr.saturate else "")
        if instr.condition:
            name += f".{instr.condition}.{self._operand(instr.defs[-1], first)}"
        words = [f"{name}({count})"]
        if predicate := instr.predicate:
            flag = self._operand(instr.args[-1], first) + (".any4h" if predicate.any_in_quad else "")
            words.insert(0, f"({'-' if predicate.inverted else '+'}{flag})")
        if instr.message:
            words += self._send(instr, instr.message, first)
        elif instr in self._targets:
            words.append(label(self._targets[instr]))
        elif instr.sources:
            words.append(f"{self._result(instr, first)}:{instr.kind.name}")
            words += [
                self._source(arg, source, instr, first) for arg, source in zip(instr.args, instr.sources, strict=False)
            ]
        if instr.lanes is not None:
            words.append("{WE_all}")
        elif count < self._geometry.width:
            words.append(f"{{lanes {first}-{first + count - 1}}}")
        return " ".join(words)

    def _result(self, instr: Instruction, first: int) -> str:
        result = instr.result
        if result is None:
            return "acc0" if instr.op is isa.MUL_TO_ACCUMULATOR else "null"
        if result.file is isa.SCALARS:
            return _grf(self._geometry.word(result) + instr.element)
        return self._region(result, instr.region, first) if instr.region else self._operand(result, first)

    def _region(self, reg: Reg, region: Region, first: int) -> str:
        lane = region.first + first // region.repeats * region.stride
        start = _grf(self._geometry.word(reg, lane) if lane >= 0 else self._geometry.word(reg) + lane)
        return f"{start}<{region.stride}{f',{region.repeats},0' if region.repeats > 1 else ''}>"

    def _send(self, instr: Instruction, message: isa.Message, first: int) -> list[str]:
        def span(operand: Operand) -> str:
            is_per_lane = isinstance(operand, Reg) and operand.cls.per_lane
            return self._operand(operand, first) + (f"[{operand.size}]" if is_per_lane and operand.size > 1 else "")

        words = [
            span(instr.defs[0]) if instr.defs else "null",
            *map(span, instr.args[: -1 if instr.predicate else None]),
        ]
        return [*words, f"{message.port.name.lower()}: {message.text}", *(["EOT"] if message.ends_thread else [])]

    def _source(self, operand: Operand, source: Source, instr: Instruction, first: int) -> str:
        if type(operand) is Constant:
            return _immediate(operand.bits, source.kind)
        text = self._operand(operand, first)
        if source.region and isinstance(operand, Reg):
            text = self._region(operand, source.region, first)
        elif source.swizzle:
            text += "." + "".join("xyzw"[lane] for lane in source.swizzle)
        elif source.high_half:
            text += ".hi"
        elif type(operand) is Pushed and operand.per_quad:
            text += "<1,4,0>"
        elif operand.size <= 2 and _is_scalar(operand):
            text += "<0>"
        if source.absolute:
            text = "(abs)" + text
        if source.negate:
            text = ("~" if instr.op.is_logic else "-") + text
        return f"{text}:{source.kind.name}"

    def _operand(self, operand: Operand, first: int) -> str:
        if type(operand) is Reg:
            if operand.file is isa.LANES or operand.file is isa.SCALARS:
                return _grf(self._geometry.word(operand, first))
            if operand.file is isa.FLAGS:
                return f"f{operand.number}.{first // BANK_LANES}"
            return f"{'slot' if operand.cls.per_lane else 'word'}{operand.number}"
        if isinstance(operand, Pushed):
            return _grf(operand.word + (first // 4 if operand.per_quad else 0))
        return operand.text if isinstance(operand, isa.Pattern) else "ce0"


def label(block: int) -> str:
    return f"B{block}"


@cache
def _grf(word: int) -> str:
    number, within = divmod(word, GRF_WORDS)
    return f"g{number}.{within}" if within else f"g{number}"


@lru_cache(maxsize=4096)
def _immediate(bits: int, kind: Kind) -> str:
    value = const_bits(kind.type, bits)
    if kind.type.kind == "float" and math.isfinite(value.number):
        return f"{value.lanes[0]!s}:{kind.name}"
    return f"{value.number}:{kind.name}" if kind.is_signed or bits < 256 else f"{bits:#x}:{kind.name}"
