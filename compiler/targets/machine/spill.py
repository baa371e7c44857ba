"""Moves registers to memory: a spill follows each write, and a fill precedes each read.

A slot is a register of another file, so the allocator also decides which values can share one. A register that only
ever holds constants gets no slot, and is set again where it is read.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from .copies import sequence
from .program import Instr, Operand, Program, Reg, RegisterClass, Undefined


class Spiller(Protocol):
    """The target's part. Each store and each load is one instruction, which leaves condition codes alone."""

    def slot_class(self, cls: RegisterClass) -> RegisterClass: ...

    def store(self, slot: Reg, reg: Reg) -> Sequence[Instr[Any]]: ...

    def load(self, reg: Reg, slot: Reg) -> Sequence[Instr[Any]]: ...


@dataclass
class SpillCounts:
    spilled: int = 0
    """Units that were given a slot."""
    spills: int = 0
    fills: int = 0
    """Units stored and loaded, counted in the code and not as it runs."""


def spill(program: Program[Any], webs: list[list[Reg]], spiller: Spiller, counts: SpillCounts) -> set[Reg]:
    """Rewrites the program, and returns the new slots. The registers of a web must never differ in value at once."""
    rewriter = _Rewriter(program, webs, spiller, counts)
    for block in program.blocks:
        block.instrs = rewriter.rewrite(block.instrs)
    return rewriter.slots


class _Rewriter:
    def __init__(self, program: Program[Any], webs: list[list[Reg]], spiller: Spiller, counts: SpillCounts) -> None:
        self._copy = program.copy
        self._spiller = spiller
        self._counts = counts
        self._code: list[Instr[Any]] = []
        self._spilled = {reg for web in webs for reg in web}
        self._constants = _constants(program, self._spilled)
        self._slots: dict[Reg, Reg] = {}
        self._classes: dict[Reg, RegisterClass] = {}
        """For each slot, the class of what it holds."""
        for web in webs:
            if stored := [reg for reg in web if reg not in self._constants]:
                slot = Reg(spiller.slot_class(stored[0].cls))
                self._slots.update(dict.fromkeys(stored, slot))
                self._classes[slot] = stored[0].cls
                counts.spilled += stored[0].size

    @property
    def slots(self) -> set[Reg]:
        return set(self._classes)

    def rewrite(self, instrs: list[Instr[Any]]) -> list[Instr[Any]]:
        self._code = []
        for instr in instrs:
            if self._spilled.isdisjoint(instr.defs) and self._spilled.isdisjoint(instr.args):
                self._code.append(instr)
            elif instr.defs and instr.defs[0] in self._constants:
                continue
            elif instr.is_pairwise_copy:
                self._rewrite_copy(instr)
            else:
                self._rewrite_instr(instr)
        return self._code

    def _rewrite_instr(self, instr: Instr[Any]) -> None:
        temporaries: dict[Operand, Reg] = {}
        for arg in instr.args:
            if type(arg) is Reg and arg in self._spilled and arg not in temporaries:
                temporaries[arg] = self._fill(_temporary(arg.cls, arg.hint), arg)
        written = [reg for reg in instr.defs if reg in self._spilled]
        for reg in written:
            temporaries.setdefault(reg, _temporary(reg.cls, reg.hint))
        instr.args = [temporaries.get(arg, arg) for arg in instr.args]
        instr.defs = [temporaries.get(reg, reg) for reg in instr.defs]
        self._code.append(instr)
        for reg in written:
            self._store(self._slots[reg], temporaries[reg])

    def _rewrite_copy(self, copy: Instr[Any]) -> None:
        """Takes the pairs one by one, since a block can have more phis than there are registers.

        Every slot is read before any is written.
        """
        between_slots, into_slots, untouched = {}, [], []
        for reg, arg in zip(copy.defs, copy.args, strict=True):
            if reg in self._slots:
                if type(arg) is Reg and arg in self._slots:
                    between_slots[self._slots[reg]] = self._slots[arg]
                else:
                    into_slots.append((reg, arg))
            elif type(arg) is Reg and arg in self._spilled:
                if reg.file is arg.file:
                    self._fill(reg, arg)
                else:
                    self._code.append(Instr(copy.op, (reg,), (self._fill(_temporary(arg.cls), arg),)))
            else:
                untouched.append((reg, arg))

        for target, source, is_swap in sequence(between_slots):
            value = self._load(_temporary(self._classes[source]), source)
            if is_swap:
                self._store(source, self._load(_temporary(self._classes[target]), target))
            self._store(target, value)
        for reg, arg in into_slots:
            if isinstance(arg, Undefined):
                self._code.append(Instr(copy.op, (self._slots[reg],), (Undefined(self._slots[reg].size),)))
                continue
            if type(arg) is not Reg or arg.file is not reg.file or arg in self._constants:
                sources = self._constants.get(arg, (arg,))
                arg = _temporary(reg.cls)
                self._code.append(Instr(copy.op, (arg,), sources))
            self._store(self._slots[reg], arg)
        if untouched:
            copy.defs, copy.args = [reg for reg, _ in untouched], [arg for _, arg in untouched]
            self._code.append(copy)

    def _fill(self, reg: Reg, spilled: Reg) -> Reg:
        if spilled in self._constants:
            self._code.append(Instr(self._copy, (reg,), self._constants[spilled]))
            return reg
        return self._load(reg, self._slots[spilled])

    def _load(self, reg: Reg, slot: Reg) -> Reg:
        self._code += self._spiller.load(reg, slot)
        self._counts.fills += reg.size
        return reg

    def _store(self, slot: Reg, reg: Reg) -> None:
        self._code += self._spiller.store(slot, reg)
        self._counts.spills += reg.size


def _temporary(cls: RegisterClass, hint: Reg | int | None = None) -> Reg:
    reg = Reg(cls)
    reg.spillable = False
    reg.hint = hint
    return reg


def _constants(program: Program[Any], regs: set[Reg]) -> dict[Operand, Sequence[Operand]]:
    """Returns those of the registers whose only definition copies constants, with the constants."""
    writes = Counter(reg for instr in program.instrs() for reg in instr.defs if reg in regs)
    return {
        instr.defs[0]: instr.args
        for instr in program.instrs()
        if instr.op.is_copy and len(instr.defs) == 1 and writes[instr.defs[0]] == 1
        if not any(type(arg) is Reg for arg in instr.args)
    }
