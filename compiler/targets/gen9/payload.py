"""What is in a thread's registers when it starts.

g0 and g1 are the thread's header. Pushed constants and the attributes' plane equations follow, and stay for the whole
program. Then come the values that differ from lane to lane, whose registers are free again after their last use.
"""

from collections import Counter
from itertools import groupby
from typing import NamedTuple

from ... import ir
from ...ir import ops
from ...ir.types import UNIFORM
from ..machine import Reg
from .isa import GRF_COUNT, GRF_WORDS, Pushed, lane_words

THREAD_HEADER = Pushed(0, GRF_WORDS)
URB_HANDLES = Pushed(GRF_WORDS, GRF_WORDS)
QUAD_ORIGINS = Pushed(GRF_WORDS, per_quad=True)
"""In a fragment shader: x in the low half of each word, and y in the high half."""
DISPATCH_MASK = Pushed(GRF_WORDS - 1)

_GRF_BYTES = 4 * GRF_WORDS
_MAX_PUSH_RANGES = 4
_MAX_PUSH_GRFS = 64
"""The most that can be pushed, and also how far into a buffer a range may reach."""
_PLANE_WORDS = 4
_WORKING_GRFS = 32
"""Pushed constants give way to inputs, so that this many remain."""


class UniformWord(NamedTuple):
    variable: ir.Variable | None
    """None for a kernel's arguments."""
    offset: int


class SystemValue(NamedTuple):
    name: str
    component: int


class Input(NamedTuple):
    location: int
    component: int
    type: ir.Type
    interpolation: str | None
    sampling: str

    @classmethod
    def of(cls, instr: ir.Instr) -> "Input":
        attrs = instr.attrs
        return cls(attrs["location"], attrs["component"], instr.result.type, attrs["interpolation"], attrs["sampling"])

    @property
    def is_interpolated(self) -> bool:
        return self.interpolation not in (None, "flat")


class Barycentrics(NamedTuple):
    interpolation: str | None
    sampling: str


class Plane(NamedTuple):
    location: int
    component: int


SharedItem = UniformWord | SystemValue | Plane | ir.Variable
"""A variable stands for its 64-bit address."""
LaneItem = Input | SystemValue | Barycentrics


class Payload:
    def __init__(self, function: ir.Function, push_limit: int) -> None:
        """`push_limit` is in GRFs."""
        self.shared: dict[SharedItem, Pushed] = {}
        self.per_lane: dict[LaneItem, Reg] = {}
        """Each in a fixed register."""
        self.lane_units = 0
        self._words = 2 * GRF_WORDS
        self._chunks: dict[tuple[ir.Variable | None, int], int] = {}
        """For each 32 bytes that are pushed, their first word."""
        instrs = function.body.instrs()
        inputs = [Input.of(instr) for instr in instrs if instr.op is ops.INPUT]
        spare = (
            GRF_COUNT
            - _WORKING_GRFS
            - sum(_PLANE_WORDS if item.is_interpolated else GRF_WORDS for item in inputs) // GRF_WORDS
        )
        for variable, chunks in _push_ranges(instrs, min(push_limit, _MAX_PUSH_GRFS, max(0, spare))):
            for chunk in chunks:
                self._chunks[variable, chunk] = self._reserve(GRF_WORDS)

    @property
    def shared_grfs(self) -> int:
        return -(-self._words // GRF_WORDS)

    def uniform(self, variable: ir.Variable, offset: int) -> Pushed | None:
        """Returns the word that holds a byte, if it is pushed."""
        return self._word(variable, offset) if (variable, offset // _GRF_BYTES) in self._chunks else None

    def argument(self, offset: int) -> Pushed:
        """Returns the word that holds a byte of a kernel's arguments, which are always pushed."""
        if (None, offset // _GRF_BYTES) not in self._chunks:
            self._chunks[None, offset // _GRF_BYTES] = self._reserve(GRF_WORDS)
        return self._word(None, offset)

    def _word(self, variable: ir.Variable | None, offset: int) -> Pushed:
        chunk, within = divmod(offset, _GRF_BYTES)
        word = Pushed(self._chunks[variable, chunk] + within // 4)
        return self.shared.setdefault(UniformWord(variable, offset - offset % 4), word)

    def share(self, item: SystemValue | Plane | ir.Variable) -> Pushed:
        if item not in self.shared:
            size = 2 if isinstance(item, ir.Variable) else _PLANE_WORDS if isinstance(item, Plane) else 1
            self.shared[item] = Pushed(self._reserve(size), size)
        return self.shared[item]

    def deliver(self, item: LaneItem, size: int) -> Reg:
        reg = self.per_lane[item] = Reg(lane_words(size), self.lane_units)
        self.lane_units += size
        return reg

    def _reserve(self, size: int) -> int:
        start = self._words + -self._words % size
        self._words = start + size
        return start


def constant_place(instr: ir.Instr) -> ir.Variable | None:
    """Returns the uniform buffer, if the instruction loads from one at a place that is known now."""
    if (
        instr.op is not ops.LOAD
        or not isinstance(variable := instr.args[0], ir.Variable)
        or variable.type is not UNIFORM
    ):
        return None
    offset = instr.attrs["offset"]
    return variable if offset >= 0 and offset % instr.result.type.size == 0 else None


def _push_ranges(instrs: list[ir.Instr], limit: int) -> list[tuple[ir.Variable, list[int]]]:
    """Picks runs of 32-byte chunks: the push constants first, then by loads saved against registers spent."""
    loads: dict[ir.Variable, Counter[int]] = {}
    for instr in instrs:
        if variable := constant_place(instr):
            chunks = {(instr.attrs["offset"] + 4 * index) // _GRF_BYTES for index in range(len(instr.results))}
            loads.setdefault(variable, Counter()).update(chunk for chunk in chunks if chunk < _MAX_PUSH_GRFS)
    runs = []
    for variable, counts in loads.items():
        if variable.binding is None and counts:
            runs.append((variable, list(range(min(counts), max(counts) + 1))))
            continue
        for _, run in groupby(enumerate(sorted(counts)), key=lambda pair: pair[1] - pair[0]):
            runs.append((variable, [chunk for _, chunk in run]))
    runs.sort(key=lambda run: (run[0].binding is not None, sum(1 - 2 * loads[run[0]][chunk] for chunk in run[1])))
    chosen = []
    for variable, run_chunks in runs[:_MAX_PUSH_RANGES]:
        chosen.append((variable, run_chunks[:limit]))
        limit -= len(chosen[-1][1])
    return chosen
