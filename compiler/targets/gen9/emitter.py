"""Writes Gen9 instructions within the hardware's rules for operands, and keeps track of the flag register."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ... import ir
from ...ir import ops
from ...ir.types import BOOL, PRIVATE, SHARED
from .. import machine
from ..lowering import lay_out
from ..machine import Constant, Operand, Reg, RegisterClass, Selection, Undefined, words_of
from . import isa
from .isa import UD, Instruction, Kind, Opcode, Predicate, Source, lane_words
from .payload import LaneItem, Payload

ALL_ONES = 0xFFFF_FFFF
_NEGATIONS = (ops.FNEG, ops.INEG)
_MAGNITUDES = (ops.FABS, ops.IABS)
_MODIFIERS = _NEGATIONS + _MAGNITUDES
_MAX_MODIFIERS = 4


class Read(NamedTuple):
    """An operand, and how to read it."""

    operand: Operand
    source: Source

    @property
    def is_immediate(self) -> bool:
        return type(self.operand) is Constant

    @property
    def negated(self) -> "Read":
        kind = self.source.kind
        if not isinstance(self.operand, Constant):
            return Read(self.operand, self.source._replace(negate=not self.source.negate))
        bits = self.operand.bits
        return immediate(bits ^ 1 << kind.type.bits - 1 if kind.type.kind == "float" else -bits, kind)


@cache
def _unmodified(kind: Kind) -> Source:
    return Source(kind)


def plain(operand: Operand, kind: Kind = UD) -> Read:
    return Read(operand, _unmodified(kind))


def immediate(bits: int, kind: Kind = UD) -> Read:
    return Read(Constant(bits & (1 << kind.type.bits) - 1, words_of(kind.type)), _unmodified(kind))


class Condition(NamedTuple):
    predicate: Predicate
    flag: Reg


class _Producer(NamedTuple):
    instr: Instruction
    block: machine.Block[Opcode]
    flag_uses: int
    """How often the flag had been read or written before it."""


class Emitter(Selection[Opcode]):
    def __init__(self, module: ir.Module, push_limit: int) -> None:
        super().__init__(isa.COPY)
        self.module = module
        self.layout = lay_out(module)
        self.payload = Payload(module.entry, push_limit)
        self.blocks: dict[ir.Block, machine.Block[Opcode]] = {}
        self.ir_block = module.entry.body.first
        self.live_pixels: Reg | None = None
        """The flag of the lanes that are not yet discarded, in a shader that discards."""
        self.in_flag: tuple[ir.Value, Condition] | None = None
        self.pulled: dict[tuple[ir.Variable, int], list[Reg]] = {}
        """The cache lines of constants that this block has read."""
        self.pixel_places: Operand | None = None
        """Each lane's x and y as two half words, once this block has computed them."""
        self.whole_thread = Reg(RegisterClass(isa.LANES, per_lane=False))
        """A temporary that is written in the inactive lanes too. All reductions share it."""
        self.whole_thread.spillable = False
        self._flag_uses = 0
        self._producers: dict[ir.Value, _Producer] = {}
        self._delivered: dict[LaneItem, Reg] = {}
        self._promoted: dict[Constant, tuple[Reg, dict[ir.Block, None]]] = {}

    def enter(self, block: ir.Block) -> None:
        self.ir_block, self.in_flag, self.pulled, self.pixel_places = block, None, {}, None
        self.blocks[block] = self.start(machine.Block()) if self.blocks else self.block

    def class_of(self, value: ir.Value) -> RegisterClass:
        return lane_words(words_of(value.type))

    def operand(self, value: ir.Value) -> Operand:
        if found := self.values.get(value):
            return found
        if isinstance(value, ir.Const):
            bits = value.bits * ALL_ONES if value.type is BOOL else value.bits
            return self.values.setdefault(value, Constant(bits, words_of(value.type)))
        if isinstance(value, ir.Variable):
            is_local = value.type in (PRIVATE, SHARED)
            return Constant(self.layout.offsets[value]) if is_local else self.payload.share(value)
        assert isinstance(value, ir.Undef), "a value is used before it is selected"
        return Undefined(words_of(value.type))

    def read(self, value: ir.Value, kind: Kind) -> Read:
        operand = self.operand(value)
        return Read(Constant(0, operand.size) if type(operand) is Undefined else operand, _unmodified(kind))

    def read_modified(self, value: ir.Value, kind: Kind) -> Read:
        """Takes negations and absolute values into the source's modifiers."""
        if value.instr is None or value.instr.op not in _MODIFIERS:
            return self.read(value, kind)
        negate = absolute = False
        for _ in range(_MAX_MODIFIERS if kind.is_signed or kind.type.kind == "float" else 0):
            instr = value.instr
            if instr is None or instr.op not in _MODIFIERS or instr.args[0].is_literal:
                break
            negate ^= instr.op in _NEGATIONS and not absolute
            absolute |= instr.op in _MAGNITUDES
            value = instr.args[0]
        read = self.read(value, kind)
        if not (negate or absolute):
            return read
        return Read(
            self.in_register(read).operand if read.is_immediate else read.operand, Source(kind, negate, absolute)
        )

    def append(self, instr: Instruction) -> Instruction:
        self.block.instrs.append(instr)
        return instr

    def alu(self, op: Opcode, kind: Kind, reads: Sequence[Read], *, to_null: bool = False) -> Instruction:
        """Emits an ALU instruction.

        Only the last of one or two sources can be an immediate, of 64 bits only in a move.
        """
        legal = list(reads)
        for index, read in enumerate(reads):
            if type(read.operand) is Constant and op is not isa.MOV:
                if len(reads) == 3 or read.operand.size > 1 or (op is isa.POW and index == 0):
                    legal[index] = self._promote(read.operand, read.source.kind)
                elif index < len(reads) - 1:
                    legal[index] = self.in_register(read)
        defs = () if to_null else (Reg(lane_words(words_of(kind.type))),)
        args, sources = zip(*legal, strict=True)
        return self.append(Instruction(op, defs, args, kind, sources))

    def compute(self, op: Opcode, kind: Kind, *reads: Read) -> Read:
        return Read(self.alu(op, kind, reads).defs[0], _unmodified(kind))

    def in_register(self, read: Read) -> Read:
        """Returns the value in a register that has one for each lane."""
        operand = read.operand
        if type(operand) is Reg and operand.file is isa.LANES:
            return read
        return self.compute(isa.MOV, read.source.kind, read)

    def produce(self, value: ir.Value, instr: Instruction) -> None:
        """Notes the instruction that computes a value, so that a later one can be folded into it."""
        self.values[value] = instr.defs[0]
        self._producers[value] = _Producer(instr, self.block, self._flag_uses)

    def producer(self, value: ir.Value, *, for_flag: bool = False) -> Instruction | None:
        """Returns the instruction of this block that computed a value.

        To set the flag, nothing since may have touched it.
        """
        found = self._producers.get(value)
        if found is None or found.block is not self.block:
            return None
        instr = found.instr
        can_set_flag = instr.op.sets_flag and not instr.saturate and found.flag_uses == self._flag_uses
        return instr if can_set_flag or not for_flag else None

    def set_flag(self, instr: Instruction, condition: str, value: ir.Value | None = None) -> Condition:
        """Gives an instruction a conditional modifier. `value` is the bool that the flag then holds."""
        result = Condition(Predicate(), Reg(isa.FLAG, isa.CONDITION_FLAG))
        instr.set_flag(condition, result.flag)
        self._flag_uses += 1
        self.in_flag = None if value is None else (value, result)
        return result

    def predicate(self, instr: Instruction, condition: Condition) -> Instruction:
        instr.set_predicate(*condition)
        if condition.flag is not self.live_pixels:
            self.note_flag_read()
        return instr

    def note_flag_read(self) -> None:
        self._flag_uses += 1

    def delivered(self, item: LaneItem, size: int = 1) -> Reg:
        """Returns a value that each lane is given at the start."""
        if item not in self._delivered:
            self.payload.deliver(item, size)
            self._delivered[item] = Reg(lane_words(size))
        return self._delivered[item]

    def _promote(self, constant: Constant, kind: Kind) -> Read:
        """Gives a constant a scalar word, which its negative shares."""
        sign = constant.bits & 1 << kind.type.bits - 1 if kind.type.kind == "float" else 0
        magnitude = Constant(constant.bits ^ sign, constant.size)
        if magnitude not in self._promoted:
            self._promoted[magnitude] = Reg(isa.scalar_words(constant.size)), {}
        reg, blocks = self._promoted[magnitude]
        blocks[self.ir_block] = None
        return Read(reg, Source(kind, negate=bool(sign)))

    def finish(self) -> None:
        """Sets the promoted constants, and takes over what the payload delivers."""
        order = {block: position for position, block in enumerate(self.blocks)}
        homes: dict[ir.Block, dict[Operand, machine.Instr[Opcode]]] = {}
        for constant, (reg, users) in self._promoted.items():
            homes.setdefault(_home(list(users), order), {})[reg] = machine.Instr(isa.COPY, (reg,), (constant,))
        for home, unset in homes.items():
            block = self.blocks[home]
            ends_in_control = home.next is not None
            instrs, block.instrs = block.instrs, []
            for instr in instrs[: -1 if ends_in_control else None]:
                block.instrs += [unset.pop(arg) for arg in instr.args if arg in unset]
                block.instrs.append(instr)
            block.instrs += [*unset.values(), *(instrs[-1:] if ends_in_control else ())]
        if self._delivered:
            fixed = [self.payload.per_lane[item] for item in self._delivered]
            self.program.blocks[0].instrs.insert(0, machine.Instr(isa.COPY, list(self._delivered.values()), fixed))


def _home(users: list[ir.Block], order: dict[ir.Block, int]) -> ir.Block:
    """Returns the first of the blocks, or else the block before the if or loop that keeps it from the last."""
    home, last = users[0], order[users[-1]]
    while order[home.region.last] < last:
        owner = home.region.owner
        assert isinstance(owner, ir.If | ir.Loop)
        home = owner.before
    return home
