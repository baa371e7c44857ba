"""Writes legal instructions: finds each operand a place that the encoding and the constant bus allow."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from ... import ir
from ...ir import ops
from ...ir.types import BOOL, PRIVATE, SHARED
from ..lowering import UpperBounds, lay_out
from ..machine import Constant, Operand, Reg, RegisterClass, Selection, Undefined, words_of
from . import isa
from .abi import Abi, Preload
from .chip import Chip
from .mask_plan import MaskPlan
from .opcode import ISA, Block, Format, Instr, InstrClass, Opcode
from .operands import (
    DRIVER_HIGH_WORD,
    VCC,
    VGPRS,
    Relocation,
    inline_name,
    is_vector,
    sgpr,
    vgpr,
)

T = TypeVar("T")

_SHARED_CONSTANT_USES = 4
"""A constant with this many users goes into an SGPR, since that is shorter than a literal in each."""


class Emitter(Selection[Opcode]):
    def __init__(self, module: ir.Module, chip: Chip) -> None:
        super().__init__(isa.COPY)
        self.chip = chip
        self.lm = chip.lane_mask
        self.module = module
        self.instrs = module.entry.body.instrs()
        self.plan = MaskPlan(module, self.instrs)
        self.is_divergent = self.plan.uniformity.is_divergent
        self.abi = Abi(module, self.instrs)
        self.layout = lay_out(module)
        self.upper_bound = UpperBounds(module).of
        self.live_lanes = Reg(self.lm.cls) if self.plan.needs_live_lanes else None
        """The lanes that are neither helpers nor discarded."""
        self.memory_was_written = False
        """On some path to here. Until then the scalar cache, which does not see stores, can serve any load."""
        self.outputs: dict[tuple[str, int, int], ir.Value] = {}
        self.replaced_preloads: dict[Preload, Operand] = {}
        """What stands for the vertex and instance ids once culling has moved the vertices to other lanes."""
        self.absorbed: set[ir.Instr] = set()
        """Already done, as a modifier of the instruction that made their argument."""
        self.whole_wave = [Reg(RegisterClass(VGPRS, per_lane=False)) for _ in range(2)]
        """Temporaries that are written in the inactive lanes too. All reductions share them."""
        for reg in self.whole_wave:
            reg.spillable = False
        self._known: dict[Hashable, Any] = {}
        self._vector_copies: dict[Operand, Reg] = {}
        self._constant_uses = Counter(
            [arg.bits for instr in self.instrs for arg in instr.args if type(arg) is ir.Const and arg.type.bits == 32]
        )

    def start(self, block: Block) -> Block:
        self._vector_copies = {}  # making one again is cheaper than a VGPR that lives across blocks
        return super().start(block)

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """Makes something once for all the code that the present place dominates."""
        if key not in self._known:
            self._known[key] = make()
        found: T = self._known[key]
        return found

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Forgets, at the end of an arm or a loop, what was remembered in it."""
        count = len(self._known)
        yield
        while len(self._known) > count:
            self._known.popitem()

    # Where values are.

    def class_of(self, value: ir.Value) -> RegisterClass:
        """Chooses the registers of a phi. Every other value goes where its instruction leaves it."""
        phi = value.instr
        assert isinstance(phi, ir.Phi)
        if value.type is BOOL:
            return self.lm.cls
        if self.is_divergent(value) or self.plan.is_masked_join(phi.block):
            return vgpr()
        # All float arithmetic is in the vector unit.
        is_computed = value.type.kind == "float" and any(arg.instr and arg.instr.op is not ops.LOAD for arg in phi.args)
        return vgpr() if is_computed else sgpr()

    def operand(self, value: ir.Value) -> Operand:
        if (found := self.values.get(value)) is not None:
            return found
        if isinstance(value, ir.Const):
            if value.type is BOOL:
                return self.lm.all if value.bits else self.lm.none
            return self.values.setdefault(value, Constant(value.bits, words_of(value.type)))
        if isinstance(value, ir.Variable):
            if value.type in (PRIVATE, SHARED):
                return Constant(self.layout.offsets[value])
            return self.remember(value, lambda: self._address_of(value))
        assert isinstance(value, ir.Undef)
        return Undefined(self.lm.cls.size if value.type is BOOL else words_of(value.type))

    def _address_of(self, variable: ir.Variable) -> Reg:
        symbol = self.abi.symbol(variable)
        return self.make(isa.ADDRESS, sgpr(2), [Relocation(variable, symbol, word) for word in (0, 1)])

    def table(self, preload: Preload) -> Reg:
        """Returns the address of one of the driver's tables."""
        low = self.abi.register(preload)
        return self.remember(preload, lambda: self.collect(sgpr(2), [low, Constant(DRIVER_HIGH_WORD)]))

    def vector(self, operand: Operand) -> Reg:
        """Returns the operand in VGPRs."""
        if type(operand) is Reg and operand.file is VGPRS:
            return operand
        if operand not in self._vector_copies:
            self._vector_copies[operand] = self.collect(vgpr(operand.size), [operand])
        return self._vector_copies[operand]

    def scalar(self, operand: Operand) -> Reg:
        """Returns a uniform operand in SGPRs."""
        if type(operand) is Reg and operand.file is not VGPRS:
            return operand
        return self.remember(("scalar", operand), lambda: self.collect(sgpr(operand.size), [operand]))

    def vector_tuple(self, parts: Sequence[Operand]) -> Reg:
        if len(parts) == 1:
            return self.vector(parts[0])
        return self.collect(vgpr(sum(part.size for part in parts)), parts)

    def pair(self, low: Operand, high: Operand) -> Reg:
        whole = self.collect(vgpr(2) if is_vector(low) or is_vector(high) else sgpr(2), [low, high])
        self.remember(("words", whole), lambda: [low, high])
        return whole

    def words(self, operand: Operand) -> Sequence[Operand]:
        if operand.size == 1:
            return [operand]
        if isinstance(operand, Constant):
            return [Constant(operand.bits & 0xFFFF_FFFF), Constant(operand.bits >> 32)]
        if not isinstance(operand, Reg):
            return [Undefined()] * operand.size
        part = vgpr() if is_vector(operand) else sgpr()
        return self.remember(("words", operand), lambda: self.split(operand, [part] * operand.size))

    def joined(self, words: Sequence[Operand]) -> Operand:
        return words[0] if len(words) == 1 else self.pair(*words)

    # Instructions.

    def make(self, op: Opcode, cls: RegisterClass, args: Sequence[Operand], **attrs: Any) -> Reg:
        result = Reg(cls)
        self.emit(op, (result,), args, **attrs)
        return result

    def salu(self, op: Opcode, *args: Operand, into: Reg | None = None) -> Reg:
        """Emits a scalar instruction. A comparison writes only SCC, and its result means nothing."""
        legal, has_literal = [], False
        for arg in args:
            if type(arg) is Undefined:
                arg = Constant(0, arg.size)
            elif type(arg) is Constant and inline_name(arg) is None:
                if has_literal or arg.size > 1:
                    arg = self.scalar(arg)
                has_literal = True
            legal.append(arg)
        result = into or Reg(sgpr(words_of(op.result)))
        self.emit(op, () if op.result is BOOL else (result,), legal).is_barrier = result is self.lm.exec
        return result

    def valu(self, op: Opcode, *operands: Operand, carry: Reg | None = None, **modifiers: Any) -> Reg:
        """Emits a vector instruction, and whatever copies its operands need.

        The modifiers are `neg` and `abs`, with a bit for each argument, `clamp`, `omod` and `dpp`. None may be zero.
        """
        args = list(operands)
        literal = self._share_bus(op, args)
        if op.swapped and not is_vector(args[1]) and is_vector(args[0]):
            op = ISA[op.swapped]
            args[:2] = args[1], args[0]
            for name in ("neg", "abs"):
                if bits := modifiers.get(name):
                    modifiers[name] = bits & 4 | bits >> 1 & 1 | bits << 1 & 2
        if literal:
            op, args = self._place_literal(op, args, literal, bool(modifiers) or carry is not None)

        if op.result is BOOL:
            result = Reg(self.lm.cls)
            result.hint = VCC
        else:
            result = Reg(vgpr(words_of(op.result)))
            if op is self.chip.multiply_add and not modifiers and type(args[2]) is Reg:
                result.hint = args[2]  # then it can take the short form that accumulates
        self.block.instrs.append(Instr(op, (result, carry) if carry else (result,), args, modifiers))
        return result

    def _share_bus(self, op: Opcode, args: list[Operand]) -> Constant | None:
        """Copies to VGPRs the arguments that the constant bus has no room for. Returns a constant that stays on it."""
        scalars = []
        # The 64-bit shifts are the only vector opcodes of their class that give no bool.
        room = self.chip.constant_bus_limit
        if room > 1 and op.cls is InstrClass.VALU64 and op.result is not BOOL:
            room = 1
        for index, arg in enumerate(args):
            if type(arg) is Reg and arg.file is VGPRS and op.types[index] is not BOOL:  # most are
                continue
            if type(arg) is Undefined:
                arg = args[index] = Constant(0, arg.size)
            if op.types[index] is BOOL:
                args[index] = self.scalar(arg)
                room -= 1
            elif self.needs_bus(arg, op.types[index]) and arg not in scalars:
                scalars.append(arg)
        if not scalars:
            return None
        if len(scalars) > room:
            copied = sorted(scalars, key=self.has_vector_copy)[room:]
            args[:] = [self.vector(arg) if arg in copied else arg for arg in args]
            scalars = [arg for arg in scalars if arg not in copied]
        constants = [arg for arg in scalars if type(arg) is Constant]
        if len(constants) > 1:  # there is room for one literal
            shared = max(constants, key=lambda constant: self._constant_uses[constant.bits])
            args[:] = [self.scalar(arg) if arg == shared else arg for arg in args]
            constants.remove(shared)
        return constants[0] if constants else None

    def needs_bus(self, operand: Operand, type_: ir.Type) -> bool:
        """Says whether a vector instruction reads this over the constant bus, as it does SGPRs and literals."""
        if type(operand) is Reg:
            return operand.file is not VGPRS
        return type(operand) is Constant and inline_name(operand, type_) is None

    def fits_vop3(self, args: Sequence[Operand], type_: ir.Type) -> bool:
        """Says whether one instruction in the long encoding can read all of these where they are."""
        on_bus = [arg for arg in args if self.needs_bus(arg, type_)]
        literals = sum(type(arg) is Constant for arg in on_bus)
        return len(on_bus) <= self.chip.constant_bus_limit and literals <= self.chip.has_vop3_literals

    def has_vector_copy(self, operand: Operand) -> bool:
        return operand in self._vector_copies

    def _place_literal(
        self, op: Opcode, args: list[Operand], literal: Constant, is_long: bool
    ) -> tuple[Opcode, list[Operand]]:
        """Puts a constant into the instruction if it is rare and the encoding has room, and otherwise into an SGPR."""
        is_rare = self._constant_uses[literal.bits] < _SHARED_CONSTANT_USES
        if is_rare and not is_long and literal.size == 1 and args.count(literal) == 1:
            place = args.index(literal)
            if op.format in (Format.VOP1, Format.VOP2) and place == 0 and all(map(is_vector, args[1:])):
                return op, args
            if op is self.chip.multiply_add and place == 2 and is_vector(args[1]):
                return isa.SHORT_FORMS[op].literal_addend, args
            if op is self.chip.multiply_add and place < 2 and is_vector(args[2]):
                return isa.SHORT_FORMS[op].literal_factor, [args[1 - place], literal, args[2]]
        if is_rare and literal.size == 1 and self.chip.has_vop3_literals:
            return op, args
        return op, [self.scalar(arg) if arg == literal else arg for arg in args]

    @contextmanager
    def writing_memory(self, space: ir.Type) -> Iterator[None]:
        """Switches off the helper lanes for a write that others can see. Its operands must be ready before."""
        self.memory_was_written |= space not in (PRIVATE, SHARED)
        if self.live_lanes is None or space is PRIVATE:
            yield
            return
        saved = self.make(self.lm.and_saveexec, self.lm.cls, [self.live_lanes])
        yield
        self.salu(self.lm.mov, saved, into=self.lm.exec)
