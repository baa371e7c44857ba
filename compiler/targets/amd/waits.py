"""Inserts `s_waitcnt`. The hardware does not hold an instruction back until a load has filled its registers.

Each counter holds the number of operations in flight, and a wait blocks until it has dropped to a given value.
Operations finish in order, so a register is safe once no more are in flight than were issued after its own. Scalar
loads finish in any order, and so need a wait for zero.
"""

from collections.abc import Iterable

from ..machine import Operand, Reg
from . import isa
from .chip import Chip
from .opcode import Block, Format, Instr, Program
from .operands import VGPRS

WAITS = (isa.S_WAITCNT, isa.S_WAITCNT_VSCNT)
_COUNTERS = {
    Format.MUBUF: "vmcnt",
    Format.MIMG: "vmcnt",
    Format.FLAT: "vmcnt",
    Format.EXP: "expcnt",
    Format.DS: "lgkmcnt",
    Format.SMEM: "lgkmcnt",
}

_FIRST_VGPR = 256
_ANYTHING, _OUT_OF_ORDER = -1, -2

_Ages = dict[tuple[str, int], int]
"""For each counter and register that is not safe yet, how many operations were issued after its own, at the least."""


def counter_of(instr: Instr, chip: Chip) -> str | None:
    """Returns the counter that an instruction raises until it ends. From GFX10 on, stores have one of their own."""
    counter = _COUNTERS.get(instr.op.format)
    return "vscnt" if counter == "vmcnt" and not instr.defs and "vscnt" in chip.max_waits else counter


def units_of(operands: Iterable[Operand]) -> list[int]:
    """Numbers all registers in one row, as the encoding does."""
    units: list[int] = []
    for operand in operands:
        if type(operand) is Reg:
            assert operand.number is not None
            first = operand.number + (_FIRST_VGPR if operand.file is VGPRS else 0)
            if operand.size == 1:
                units.append(first)
            else:
                units += range(first, first + operand.size)
    return units


def insert_waits(program: Program, chip: Chip) -> None:
    following: dict[Block, list[Block]] = {block: [] for block in program.blocks}
    for block in program.blocks:
        for pred in block.wave_preds:
            following[pred].append(block)
    on_entry: dict[Block, _Ages] = {block: {} for block in program.blocks}
    finished: dict[Block, list[Instr]] = {}
    while len(finished) < len(program.blocks):
        for block in program.blocks:
            if block not in finished:
                flight = _InFlight(chip, on_entry[block])
                finished[block] = flight.guard(block.instrs)
                ages = flight.ages()
                for successor in following[block]:
                    known = on_entry[successor]
                    if news := {key: age for key, age in ages.items() if age < known.get(key, age + 1)}:
                        known |= news
                        finished.pop(successor, None)
    for block, instrs in finished.items():
        block.instrs = instrs


def _wait_for(waits: dict[str, int]) -> list[Instr]:
    others = {counter: left for counter, left in waits.items() if counter != "vscnt"}
    stores = {counter: left for counter, left in waits.items() if counter == "vscnt"}
    return [Instr(op, attrs=attrs) for op, attrs in zip(WAITS, (others, stores), strict=True) if attrs]


class _InFlight:
    def __init__(self, chip: Chip, ages: _Ages) -> None:
        self._chip = chip
        self._max_waits = chip.max_waits
        self._issued = dict.fromkeys(self._max_waits, 0)
        self._serials: dict[str, dict[int, int]] = {counter: {} for counter in self._max_waits}
        """For each counter and register, the value of `_issued` just after the operation that it waits for."""
        for (counter, unit), age in ages.items():
            self._serials[counter][unit] = -age

    def ages(self) -> _Ages:
        return {
            (counter, unit): min(self._issued[counter] - serial, self._max_waits[counter])
            for counter, serials in self._serials.items()
            for unit, serial in serials.items()
        }

    def guard(self, instrs: list[Instr]) -> list[Instr]:
        guarded = []
        for instr in instrs:
            if any(self._serials.values()) and (waits := self._waits_before(instr)):
                guarded += _wait_for(waits)
                for counter, left in waits.items():
                    done = self._issued[counter] - left
                    self._serials[counter] = {unit: at for unit, at in self._serials[counter].items() if at > done}
            if instr.op is not isa.FENCE:
                guarded.append(instr)
            if instr.op.format in _COUNTERS and (own := counter_of(instr, self._chip)):
                self._issued[own] += 1
                units = [_ANYTHING, *units_of(instr.args if instr.op is isa.EXP else instr.defs)]
                if instr.op.format is Format.SMEM:
                    units.append(_OUT_OF_ORDER)
                self._serials[own].update(dict.fromkeys(units, self._issued[own]))
        return guarded

    def _waits_before(self, instr: Instr) -> dict[str, int]:
        read = [_ANYTHING] if instr.op is isa.FENCE else units_of(instr.args)
        written = units_of(instr.defs)
        waits = {}
        for counter, serials in self._serials.items():
            if not serials or counter not in instr.attrs.get("counters", self._serials):
                continue
            if counter == "expcnt":  # an export is still reading its registers
                touched = written
            elif counter == "vmcnt" and counter_of(instr, self._chip) == counter:  # its own writes will come later
                touched = read
            else:
                touched = read + written
            if awaited := [serials[unit] for unit in touched if unit in serials]:
                age = self._issued[counter] - max(awaited)
                waits[counter] = 0 if _OUT_OF_ORDER in serials else min(age, self._max_waits[counter])
        return waits
