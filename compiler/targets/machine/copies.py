"""Turns the parallel copies that outlived allocation into moves and swaps of single units."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from .program import Constant, Instr, Operand, Program, Reg, RegisterFile, Undefined

Place = TypeVar("Place", bound=Hashable)


class Unit(NamedTuple):
    file: RegisterFile
    number: int


class Move(NamedTuple):
    target: Unit
    source: Unit | Operand
    """An operand is a 32-bit constant, or of the target's own kind."""
    is_swap: bool = False


def lower_copies(program: Program[Any], encode: Callable[[list[Move]], Sequence[Instr[Any]]]) -> None:
    """Turns parallel copies into moves. `encode` gets all those of one copy, in order, to pair them up."""
    for block in program.blocks:
        lowered: list[Instr[Any]] = []
        for instr in block.instrs:
            if not instr.op.is_copy:
                lowered.append(instr)
            elif moves := _moves(instr):
                lowered += encode(moves)
        block.instrs = lowered


def sequence(sources: Mapping[Place, Place]) -> list[tuple[Place, Place, bool]]:
    """Orders a parallel copy as (target, source, is_swap), so that nothing is overwritten before it is read."""
    pending = {target: source for target, source in sources.items() if target != source}
    readers = Counter(pending.values())
    steps = []
    free = [target for target in pending if not readers[target]]
    for target in free:  # grows as it goes
        source = pending.pop(target)
        steps.append((target, source, False))
        readers[source] -= 1
        if not readers[source] and source in pending:
            free.append(source)
    # Only cycles are left. Each swap settles one place, and pushes the first one's old value along.
    while pending:
        first, source = pending.popitem()
        target = first
        while source != first:
            steps.append((target, source, True))
            target, source = source, pending.pop(source)
    return steps


def _moves(copy: Instr[Any]) -> list[Move]:
    if _is_in_place(copy):
        return []
    targets = [Unit(reg.file, number) for reg in copy.defs for number in reg.units]
    pairs = list(zip(targets, [part for arg in copy.args for part in _parts(arg)], strict=True))
    between_units = {target: source for target, source in pairs if isinstance(source, Unit)}
    moves = [Move(*step) for step in sequence(between_units)] if between_units else []
    return moves + [Move(target, source) for target, source in pairs if not isinstance(source, Unit | Undefined)]


def _is_in_place(copy: Instr[Any]) -> bool:
    """Returns whether a copy moves nothing, as coalescing leaves most."""
    if len(copy.args) == len(copy.defs) == 1:  # most are
        arg, reg = copy.args[0], copy.defs[0]
        return type(arg) is Reg and (arg.file, arg.number, arg.size) == (reg.file, reg.number, reg.size)
    sources = [(arg.file, unit) for arg in copy.args if type(arg) is Reg for unit in arg.units]
    return sources == [(reg.file, unit) for reg in copy.defs for unit in reg.units]


def _parts(operand: Operand) -> Sequence[Unit | Operand]:
    if isinstance(operand, Reg):
        return [Unit(operand.file, number) for number in operand.units]
    if isinstance(operand, Constant) and operand.size > 1:
        return [Constant(operand.bits >> 32 * index & 0xFFFF_FFFF) for index in range(operand.size)]
    return [operand] * operand.size
