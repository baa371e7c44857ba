"""Schedules a program and gives it registers for one SIMD width.

As in the real compiler, schedules are tried from the fastest to the one that needs the fewest registers, and only the
last may spill.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import machine
from ..machine import (
    Liveness,
    Move,
    Operand,
    OutOfRegistersError,
    Reg,
    RegisterClass,
    Unit,
    allocate,
    lower_copies,
    schedule,
)
from . import isa
from .emitter import Emitter
from .isa import ALLOCATED_FILES, GRF_WORDS, LANES, SCALARS, UD, Action, Instruction, Message, Port, Source
from .reorder import reduce_pressure
from .timing import SCHEDULER_TIMING

_SCALAR_SLACK = 2 * GRF_WORDS
"""The words that the scheduler may add, by setting constants and headers early."""
_MAX_SCALAR_WORDS = 16 * GRF_WORDS
_SCALAR_WORDS_WHEN_SPILLING = 5 * GRF_WORDS
_SHARES = (1.0, 0.75)
"""How much of the file each attempt lets the scheduler fill. Tuples may not fit into the gaps that it leaves."""
_BEST_CASE_SHARE = 0.5
"""A better order is not expected to bring the pressure below this share of what it was."""


@dataclass(frozen=True)
class Usage:
    """What an allocated program takes."""

    payload_grfs: int
    scalar_grfs: int
    lane_units: int
    spilled_lane_units: int = 0
    spilled_scalar_words: int = 0

    def grfs(self, width: int) -> int:
        return self.payload_grfs + self.scalar_grfs + self.lane_units * width // GRF_WORDS

    def scratch_bytes(self, width: int) -> int:
        return 4 * (self.spilled_lane_units * width + self.spilled_scalar_words)


class _Scratch:
    def slot_class(self, cls: RegisterClass) -> RegisterClass:
        return RegisterClass(isa.LANE_SLOTS if cls.per_lane else isa.SCALAR_SLOTS, cls.size, 1, cls.per_lane)

    def store(self, slot: Reg, reg: Reg) -> Sequence[Instruction]:
        return [self._send(Message("scratch write", Port.SCRATCH, Action.SPILL), slot, reg)]

    def load(self, reg: Reg, slot: Reg) -> Sequence[Instruction]:
        return [self._send(Message("scratch read", Port.SCRATCH, Action.FILL), reg, slot)]

    def _send(self, message: Message, target: Reg, source: Reg) -> Instruction:
        lanes = None if source.cls.per_lane else source.size
        return Instruction(isa.SEND, (target,), (source,), message=message, lanes=lanes)


class Allocator:
    """Holds a selected program until `fit` succeeds on it."""

    def __init__(self, selected: Emitter) -> None:
        self.program = selected.program
        self.payload = selected.payload
        self._measure(Liveness(self.program, ALLOCATED_FILES))

    def _measure(self, liveness: Liveness) -> None:
        self._unscheduled = [block.instrs for block in self.program.blocks]
        self._liveness = liveness
        self._lane_peak = max(self._liveness.pressure(LANES))
        self._scalar_peak = max(self._liveness.pressure(SCALARS))

    def might_fit(self, width: int, grfs: int) -> bool:
        """Saves trying where even the best order is far from enough."""
        return self._lane_peak * _BEST_CASE_SHARE <= self._units(width, grfs, 0)

    def fit(self, width: int, grfs: int, may_spill: bool) -> Usage | None:
        """Allocates registers. Returns None if the program would have to spill, and may not."""
        if self._lane_peak > _SHARES[-1] * self._units(width, grfs, 0):
            self._measure(reduce_pressure(self.program, self._liveness))
        scalar_words = min(self._scalar_peak + _SCALAR_SLACK, _MAX_SCALAR_WORDS) if self._scalar_peak else 0
        units = self._units(width, grfs, scalar_words)
        for limit in [limit for share in _SHARES if (limit := int(share * units)) >= self._lane_peak]:
            schedule(self.program, SCHEDULER_TIMING, {LANES: limit, SCALARS: scalar_words}, self._liveness)
            if usage := self._allocate(width, grfs, units):
                return usage
            for block, instrs in zip(self.program.blocks, self._unscheduled, strict=True):
                block.instrs = instrs

        if self._lane_peak <= units and (usage := self._allocate(width, grfs, units)):
            return usage
        return self._spill(width, grfs, min(scalar_words, _SCALAR_WORDS_WHEN_SPILLING)) if may_spill else None

    def _spill(self, width: int, grfs: int, scalar_words: int) -> Usage | None:
        """Takes more than `grfs` if the payload or a single instruction cannot do without."""
        most = self._units(width, isa.GRF_COUNT, scalar_words)
        if self.payload.lane_units > most:
            raise OutOfRegistersError(f"the shader's inputs do not fit in {isa.GRF_COUNT} registers")
        largest = max(map(_units_needed, self.program.instrs()))
        units = min(max(self._units(width, grfs, scalar_words), self.payload.lane_units + 2, largest + 2), most)
        grfs = self.payload.shared_grfs + _grfs(scalar_words) + units * width // GRF_WORDS
        return self._allocate(width, grfs, units, _Scratch())

    def _units(self, width: int, grfs: int, scalar_words: int) -> int:
        return (grfs - self.payload.shared_grfs - _grfs(scalar_words)) * GRF_WORDS // width

    def _allocate(self, width: int, grfs: int, units: int, spiller: _Scratch | None = None) -> Usage | None:
        program = self.program
        try:
            lane_units = max(
                allocate(program, LANES, units, spiller, spill_everywhere=True).used, self.payload.lane_units
            )
        except OutOfRegistersError:
            if spiller:
                raise
            return None
        # A promoted constant that finds no room is set again where it is used.
        free_grfs = grfs - self.payload.shared_grfs - lane_units * width // GRF_WORDS
        scalars = allocate(program, SCALARS, free_grfs * GRF_WORDS, _Scratch(), spill_everywhere=True)
        lane_slots = allocate(program, isa.LANE_SLOTS, None).used if spiller else 0
        scalar_slots = allocate(program, isa.SCALAR_SLOTS, None).used if scalars.spilled else 0
        lower_copies(program, _moves)
        if spiller:  # moves the fills up, where their registers are free
            schedule(program, SCHEDULER_TIMING, {})
        return Usage(self.payload.shared_grfs, _grfs(scalars.used), lane_units, lane_slots, scalar_slots)


def _grfs(words: int) -> int:
    return -(-words // GRF_WORDS)


def _units_needed(instr: machine.Instr[Any]) -> int:
    """Returns the registers that it needs at once. A copy between pairs can go one pair at a time."""
    operands = [] if instr.is_pairwise_copy else [*instr.defs, *instr.args]
    return sum(reg.size for reg in operands if type(reg) is Reg and reg.file is LANES)


def _register(unit: Unit) -> Reg:
    return Reg(isa.lane_words() if unit.file is LANES else isa.scalar_words(), unit.number)


def _moves(moves: list[Move]) -> Sequence[machine.Instr[Any]]:
    code = []
    for unit, source, is_swap in moves:
        target = _register(unit)
        operand: Operand = _register(source) if isinstance(source, Unit) else source
        lanes = None if unit.file is LANES else 1
        if is_swap:  # there is no exchange instruction, and maybe no free register
            assert isinstance(operand, Reg)
            sources = [Source(UD)] * 2
            code += [
                Instruction(isa.XOR, (reg,), (target, operand), UD, sources, lanes=lanes)
                for reg in (target, operand, target)
            ]
        else:
            code.append(Instruction(isa.MOV, (target,), (operand,), UD, [Source(UD)], lanes=lanes))
    return code
