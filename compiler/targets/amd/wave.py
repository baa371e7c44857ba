"""Holds the state of one simulated wave: its registers, and the operations that it has in flight."""

from functools import cache, lru_cache

import numpy as np

from ...ir import Type
from ...ir.arithmetic import Lanes, raw_bits
from ...ir.interface import MAX_SUBGROUP_SIZE
from ...ir.types import BOOL, F32, I32, I64
from ...verify import Execution
from ..machine import Constant, Operand, Reg
from . import isa
from .chip import MAX_VGPRS, Chip
from .opcode import Format, Instr
from .operands import EXEC_HI, EXEC_LO, SGPRS, SPECIAL, VGPRS, Relocation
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
        scalars = {type.dtype: self.sgprs.view(type.dtype)[:, None] for type in (I32, F32)}
        vectors = {type.dtype: self.vgprs.view(type.dtype) for type in (I32, F32)}
        self._rows = {VGPRS: vectors, SGPRS: scalars, SPECIAL: scalars}
        """The registers of each file as each 32-bit type."""
        self._scalar_bytes = self.sgprs.view(np.uint8)
        self.scc = np.zeros(1, bool)
        self.active = np.zeros(self.size, bool)
        """`exec`, with an element for each lane."""
        self._is_full = False
        self.write(self.exec, np.array([2 ** len(lanes) - 1], self.mask_type.dtype))

    @property
    def lanes(self) -> Lanes:
        """The workgroup's numbers of the active lanes."""
        return self.active.nonzero()[0] + self.first_lane

    def own(self, values: Lanes) -> Lanes:
        """Returns this wave's part of an array with an element for each lane of the workgroup."""
        part = values[self.first_lane : self.first_lane + self.size]
        return part if len(part) == self.size else np.resize(part, self.size)

    def words(self, operand: Operand) -> Lanes:
        """Returns a row for each register, with an element for each lane or just one."""
        if type(operand) is Reg:
            assert operand.number is not None
            units = slice(operand.number, operand.number + operand.size)
            return self.vgprs[units] if operand.file is VGPRS else self.sgprs[units, None]
        if type(operand) is Relocation:
            distance = self.inputs.start_of(operand.variable) - PROGRAM_COUNTER
            return np.array([[distance % 2**64 >> 32 * operand.word & 0xFFFF_FFFF]], np.uint32)
        return _constant_words(operand.bits if type(operand) is Constant else 0, operand.size)

    def read(self, operand: Operand, type_: Type, width: int = 1) -> Lanes:
        """Returns an operand as a type, perhaps as a view of its register. A bool is read from a mask.

        A constant has `width` elements, since NumPy is slow to broadcast.
        """
        if type(operand) is Reg:
            number = operand.number
            assert number is not None
            if (rows := self._rows[operand.file].get(type_.dtype)) is not None:
                row: Lanes = rows[number]
                return row
            if operand.file is not VGPRS and (type_ is BOOL or type_.size == 8):
                content = self._scalar_bytes[4 * number : 4 * (number + operand.size)]
                return _lanes_in(content) if type_ is BOOL else content.view(type_.dtype)[:1]
        elif type(operand) is Constant and type_ is not BOOL:
            return _constant(operand.bits, type_, width)
        words = self.words(operand)
        return _lanes_in(words.reshape(-1).view(np.uint8)) if type_ is BOOL else from_words(words, type_)

    def read_active(self, operand: Operand, type_: Type) -> Lanes:
        values = self.read(operand, type_)
        return (values if len(values) > 1 else values.repeat(self.size))[self.active]

    def write(self, reg: Reg, values: Lanes) -> None:
        """Writes a register. Only the active lanes of a VGPR change, and in a mask the others become zero."""
        number = reg.number
        assert number is not None
        if reg.file is VGPRS:
            if (rows := self._rows[VGPRS].get(values.dtype)) is None:
                for index, row in enumerate(to_words(values), number):
                    np.copyto(self.vgprs[index], row, where=self.active)
            elif self._is_full:
                rows[number] = values
            else:
                np.copyto(rows[number], values, where=self.active)
            return
        if values.dtype.kind == "b":
            content = np.packbits(values & self.active, bitorder="little").tobytes()
        else:
            content = values.tobytes()[: values.itemsize].ljust(4, b"\0")
        self._scalar_bytes.data[4 * number : 4 * number + len(content)] = content
        if reg.file is SPECIAL and number in (EXEC_LO.number, EXEC_HI.number):
            self.active = self.read(self.exec, BOOL)
            self._is_full = 0 not in self.active.tobytes()

    def share_between_halves(self, reg: Reg) -> None:
        """Copies what the active lanes hold to the other half of the wave, since a shared VGPR has only 32 lanes."""
        lanes = np.flatnonzero(self.active)
        self.vgprs[reg.units.start, lanes ^ self.size // 2] = self.vgprs[reg.units.start, lanes]

    def write_active(self, reg: Reg, rows: list[Lanes]) -> None:
        """Writes a row to each of the first registers, with an element for each active lane."""
        for number, row in zip(reg.units, rows, strict=False):
            self.vgprs[number][self.active] = row


def _lanes_in(mask_bytes: Lanes) -> Lanes:
    return np.unpackbits(mask_bytes, bitorder="little").view(bool)


@lru_cache(maxsize=1024)
def _constant_words(bits: int, size: int) -> Lanes:
    return np.array([[bits & 0xFFFF_FFFF], [bits >> 32]][:size], np.uint32)


@lru_cache(maxsize=4096)
def _constant(bits: int, type: Type, width: int) -> Lanes:
    return from_words(_constant_words(bits, 2), type).repeat(width)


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
        self._queues: dict[str, list[tuple[Format, list[int]]]] = {counter: [] for counter in chip.max_waits}
        self._held: dict[str, set[int]] = {counter: set() for counter in self._queues}
        self.is_idle = True
        """Whether no register is held, so that arithmetic need not be issued."""

    def issue(self, instr: Instr) -> None:
        if instr.op in WAITS:
            for counter, left in instr.attrs.items():
                self._wait(counter, left)
            self.is_idle = not any(self._held.values())
            return
        own, read, written = counter_of(instr, self._chip), units_of(instr.args), units_of(instr.defs)
        for counter, held in self._held.items():
            # An export only reads its registers, and the loads from vector memory write theirs in order.
            if held and not (
                (counter == "expcnt" or held.isdisjoint(read))
                and (counter == own == "vmcnt" or held.isdisjoint(written))
            ):
                raise Fault(f"needs a wait for {counter}")
        if instr.op is isa.S_BARRIER and any(map(self._queues.get, instr.attrs["counters"])):
            raise Fault("comes while memory is still being accessed")
        if own:
            units = read if instr.op is isa.EXP else written
            self._queues[own].append((instr.op.format, units))
            self._held[own].update(units)
            self.is_idle &= not units

    def _wait(self, counter: str, left: int) -> None:
        # Scalar loads finish in any order, so any of them may be among those that are left.
        queue = self._queues[counter] if left else ()
        unordered = [entry for entry in queue if entry[0] is Format.SMEM]
        ordered = [entry for entry in queue if entry[0] is not Format.SMEM]
        self._queues[counter] = unordered + ordered[-left:]
        self._held[counter] = {unit for _, units in self._queues[counter] for unit in units}
