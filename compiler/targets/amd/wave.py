"""Holds the state of one simulated wave: its registers, and the operations that it has in flight."""

from collections import Counter, deque
from functools import cache

import numpy as np

from ...ir import Type
from ...ir.arithmetic import Lanes, raw_bits
from ...ir.interface import MAX_SUBGROUP_SIZE
from ...ir.types import I32, I64
from ...verify import Execution
from ..machine import Constant, Operand, Reg
from . import isa
from .chip import MAX_VGPRS, Chip
from .opcode import Format, Instr
from .operands import EXEC_HI, EXEC_LO, SPECIAL, VGPRS, Relocation
from .waits import WAITS, counter_of, units_of

PROGRAM_COUNTER = 0x7F_FFFF_FF00
"""What `s_getpc_b64` gives."""

_SCALAR_REGISTERS = 128


@cache
def _garbage() -> Lanes:
    return np.random.default_rng(0).integers(2**32, size=(MAX_VGPRS + 2, MAX_SUBGROUP_SIZE), dtype=np.uint32)


class Fault(Exception):
    """Says what is wrong with the instruction that is being executed."""


class Wave:
    def __init__(self, chip: Chip, run: Execution, lanes: Lanes) -> None:
        self.chip = chip
        self.size = chip.wave_size
        self.exec = chip.lane_mask.exec
        self.mask_type = I64 if self.size == 64 else I32
        self.run = run
        self.inputs = run.inputs
        self.first_lane = int(lanes[0])
        self.lane_count = len(lanes)
        self.vgprs = _garbage()[:MAX_VGPRS, : self.size].copy()
        self.sgprs = _garbage()[MAX_VGPRS:].reshape(_SCALAR_REGISTERS).copy()
        self.scc = np.zeros(1, bool)
        self.active = np.zeros(self.size, bool)
        """`exec`, with an element for each lane."""
        self.write(self.exec, np.array([2 ** len(lanes) - 1], self.mask_type.dtype))

    @property
    def lanes(self) -> Lanes:
        """The workgroup's numbers of the active lanes."""
        return np.flatnonzero(self.active) + self.first_lane

    def own(self, values: Lanes) -> Lanes:
        """Returns this wave's part of an array with an element for each lane of the workgroup."""
        return np.resize(values[self.first_lane : self.first_lane + self.size], self.size)

    def words(self, operand: Operand) -> Lanes:
        """Returns a row for each register, with an element for each lane or just one."""
        if type(operand) is Reg:
            units = slice(operand.units.start, operand.units.stop)
            return self.vgprs[units] if operand.file is VGPRS else self.sgprs[units, None]
        if type(operand) is Relocation:
            distance = self.inputs.start_of(operand.variable) - PROGRAM_COUNTER
            return np.array([[distance % 2**64 >> 32 * operand.word & 0xFFFF_FFFF]], np.uint32)
        bits = operand.bits if type(operand) is Constant else 0
        return np.array([[bits & 0xFFFF_FFFF], [bits >> 32]][: operand.size], np.uint32)

    def read(self, operand: Operand, type_: Type) -> Lanes:
        """Returns an operand as a type. A bool is read from a mask."""
        words = self.words(operand)
        if type_.kind == "bool":
            return np.unpackbits(words.reshape(-1).view(np.uint8), bitorder="little").view(bool)
        return from_words(words, type_)

    def read_active(self, operand: Operand, type_: Type) -> Lanes:
        return np.broadcast_to(self.read(operand, type_), self.size)[self.active]

    def write(self, reg: Reg, values: Lanes) -> None:
        """Writes a register. Only the active lanes of a VGPR change, and in a mask the others become zero."""
        assert reg.number is not None
        if values.dtype == bool:
            values = np.packbits(values & self.active, bitorder="little").view(self.mask_type.dtype)
        for number, row in enumerate(to_words(values), reg.number):
            if reg.file is VGPRS:
                np.copyto(self.vgprs[number], row, where=self.active)
            else:
                self.sgprs[number] = row[0]
        if reg.file is SPECIAL and reg.number in (EXEC_LO.number, EXEC_HI.number):
            self.active = np.unpackbits(self.words(self.exec).reshape(-1).view(np.uint8), bitorder="little").view(bool)

    def share_between_halves(self, reg: Reg) -> None:
        """Copies what the active lanes hold to the other half of the wave, since a shared VGPR has only 32 lanes."""
        lanes = np.flatnonzero(self.active)
        self.vgprs[reg.units.start, lanes ^ self.size // 2] = self.vgprs[reg.units.start, lanes]

    def write_active(self, reg: Reg, rows: list[Lanes]) -> None:
        """Writes a row to each of the first registers, with an element for each active lane."""
        for number, row in zip(reg.units, rows, strict=False):
            self.vgprs[number, self.active] = row


def from_words(words: Lanes, type: Type) -> Lanes:
    if type.size == 8:
        return np.asarray((words[0] | words[1].astype(np.uint64) << 32).view(type.dtype))
    if type.kind == "bool":
        return np.asarray(words[0] != 0)
    return np.asarray(words[0].astype(f"u{type.size}").view(type.dtype))


def to_words(values: Lanes) -> list[Lanes]:
    bits = raw_bits(values)
    return [bits.astype(np.uint32), (bits >> 32).astype(np.uint32)] if bits.itemsize == 8 else [bits.astype(np.uint32)]


class Scoreboard:
    """Takes every operation to finish as late as the waits allow, and objects if a register is touched before then."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._queues: dict[str, deque[tuple[Format, list[int]]]] = {counter: deque() for counter in chip.max_waits}
        self._held: dict[str, Counter[int]] = {counter: Counter() for counter in self._queues}

    def issue(self, instr: Instr) -> None:
        if instr.op in WAITS:
            for counter, left in instr.attrs.items():
                self._wait(counter, left)
            return
        own = counter_of(instr, self._chip)
        for counter, held in self._held.items():
            if held:
                # An export only reads its registers, and the loads from vector memory write theirs in order.
                read = [] if counter == "expcnt" else units_of(instr.args)
                written = [] if counter == own == "vmcnt" else units_of(instr.defs)
                if not held.keys().isdisjoint(read + written):
                    raise Fault(f"needs a wait for {counter}")
        if instr.op is isa.S_BARRIER and any(map(self._queues.get, instr.attrs["counters"])):
            raise Fault("comes while memory is still being accessed")
        if own:
            units = units_of(instr.args if instr.op is isa.EXP else instr.defs)
            self._queues[own].append((instr.op.format, units))
            self._held[own].update(units)

    def _wait(self, counter: str, left: int) -> None:
        queue, held = self._queues[counter], self._held[counter]
        # Scalar loads finish in any order, so any of them may be among those that are left.
        unordered = [entry for entry in queue if entry[0] is Format.SMEM] if left else []
        ordered = [entry for entry in queue if entry[0] is not Format.SMEM or not left]
        finished = len(ordered) - min(left, len(ordered))
        for _, units in ordered[:finished]:
            held.subtract(units)
        self._held[counter] = +held
        self._queues[counter] = deque(unordered + ordered[finished:])
