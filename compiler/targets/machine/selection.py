"""What every instruction selector needs: a cursor, the home of each IR value, and the way out of SSA.

Each phi gets a register of its own, its carrier. Predecessors end by copying into the carriers, all at once, and the
phi's block begins by copying out of them. That is always right, whatever the phis' order or the lives of their inputs
(Sreedhar's first method). Coalescing then removes the copies that were not needed.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic

from ... import ir
from ...ir import ops
from .program import Block, Instr, OpcodeT, Operand, Program, Reg, RegisterClass


def words_of(type: ir.Type) -> int:
    """Returns the units that a value takes."""
    return 2 if type.bits == 64 else 1


def without_nots(condition: ir.Value) -> tuple[ir.Value, bool]:
    """Returns the value behind any negations, and whether their number is odd."""
    is_inverted = False
    while negation := condition.defined_by(ops.NOT):
        condition, is_inverted = negation.args[0], not is_inverted
    return condition, is_inverted


class Selection(ABC, Generic[OpcodeT]):
    def __init__(self, copy: OpcodeT) -> None:
        self.block: Block[OpcodeT] = Block()
        self.program = Program(copy, [self.block])
        self.values: dict[ir.Value, Operand] = {}
        self._carriers: dict[ir.Phi, Reg] = {}

    @abstractmethod
    def class_of(self, value: ir.Value) -> RegisterClass:
        """Returns the kind of register in which a value belongs."""

    @abstractmethod
    def operand(self, value: ir.Value) -> Operand:
        """Returns where a value is: an entry of `values`, or a literal."""

    def emit(self, op: OpcodeT, defs: Sequence[Reg] = (), args: Sequence[Operand] = (), **attrs: Any) -> Instr[OpcodeT]:
        instr = Instr(op, defs, args, attrs)
        self.block.instrs.append(instr)
        return instr

    def start(self, block: Block[OpcodeT]) -> Block[OpcodeT]:
        """Puts a block next in the code, and moves there. The caller adds its edges."""
        self.block = block
        self.program.blocks.append(block)
        return block

    def define(self, value: ir.Value) -> Reg:
        reg = self.values[value] = Reg(self.class_of(value))
        return reg

    def collect(self, cls: RegisterClass, parts: Sequence[Operand]) -> Reg:
        """Returns a new register that holds the parts end to end."""
        whole = Reg(cls)
        self.emit(self.program.copy, (whole,), parts)
        return whole

    def split(self, whole: Reg, classes: Sequence[RegisterClass]) -> list[Reg]:
        parts = [Reg(cls) for cls in classes]
        self.emit(self.program.copy, parts, (whole,))
        return parts

    def carrier(self, phi: ir.Phi) -> Reg:
        if phi not in self._carriers:
            self._carriers[phi] = Reg(self.class_of(phi.result))
        return self._carriers[phi]

    def write_phis(self, phis: Sequence[ir.Phi], source: ir.Block) -> None:
        """Ends `source`, while its lanes are still the active ones."""
        if phis:
            inputs = [self.operand(phi.input_from(source)) for phi in phis]
            self.emit(self.program.copy, [self.carrier(phi) for phi in phis], inputs)

    def read_phis(self, phis: Sequence[ir.Phi]) -> None:
        """Begins the phis' block, once all its lanes are active again."""
        if phis:
            carriers = [self.carrier(phi) for phi in phis]
            self.emit(self.program.copy, [self.define(phi.result) for phi in phis], carriers)
