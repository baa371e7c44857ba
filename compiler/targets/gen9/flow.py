"""Shortens the control flow of allocated code, and cuts it into the final blocks.

Only now is it known which arms are empty, since the copies for phis may or may not have vanished.

    (+f0.0) if; break; endif; while      ->      (+f0.0) break; while      ->      (-f0.0) while
"""

from dataclasses import dataclass, field

from . import isa
from .isa import Instruction

_TRIPS = 10
_MAX_WEIGHTED_DEPTH = 9
"""Deeper loops weigh no more, so that cycles fit in 64 bits."""
_ENDS_BLOCK = (isa.IF, isa.ELSE, isa.BREAK, isa.CONTINUE, isa.WHILE)


def loop_weight(depth: int) -> int:
    return int(_TRIPS ** min(depth, _MAX_WEIGHTED_DEPTH))


@dataclass(eq=False)
class Block:
    weight: int
    instrs: list[Instruction] = field(default_factory=list)


@dataclass
class Flow:
    blocks: list[Block]
    targets: dict[Instruction, int]
    """For each jump, the block at which the lanes that take it go on."""


def final_flow(program: isa.Program) -> Flow:
    instrs = []
    for instr in program.instrs():
        assert isinstance(instr, Instruction)
        instrs.append(instr)
    return _cut(_shortened(instrs))


def _shortened(instrs: list[Instruction]) -> list[Instruction]:
    kept: list[Instruction] = []
    continues: list[bool] = []  # for each open loop

    def ends_in(*tail: isa.Opcode) -> bool:
        return tuple(instr.op for instr in kept[-len(tail) :]) == tail

    for instr in instrs:
        op = instr.op
        if op is isa.DO:
            continues.append(False)
        elif op is isa.CONTINUE:
            continues[-1] = True
        elif op is isa.ELSE and ends_in(isa.IF):
            kept.append(_under(isa.IF, kept.pop(), opposite=True))
            continue
        elif op is isa.ENDIF:
            if ends_in(isa.ELSE):
                kept.pop()
            if ends_in(isa.IF):
                kept.pop()
                continue
            if (ends_in(isa.IF, isa.BREAK) or ends_in(isa.IF, isa.CONTINUE)) and not kept[-1].predicate:
                jump = kept.pop()
                kept.append(_under(jump.op, kept.pop()))
                continue
        # Lanes that continued meet the `while` without having set its flag.
        elif op is isa.WHILE and not continues.pop() and ends_in(isa.BREAK) and kept[-1].predicate:
            instr = _under(isa.WHILE, kept.pop(), opposite=True)
        kept.append(instr)
    return kept


def _under(op: isa.Opcode, test: Instruction, opposite: bool = False) -> Instruction:
    """Returns a jump with the predicate of another."""
    assert test.predicate is not None
    instr = Instruction(op)
    instr.set_predicate(test.predicate.opposite if opposite else test.predicate, test.args[-1])
    return instr


def _cut(instrs: list[Instruction]) -> Flow:
    blocks = [Block(1)]
    targets: dict[Instruction, int] = {}
    arms: list[Instruction] = []  # the `if` or `else` that opened each
    loops: list[tuple[int, list[Instruction]]] = []  # each one's first block, and its jumps
    halts: list[Instruction] = []

    def start_block(jumps: list[Instruction]) -> int:
        if blocks[-1].instrs:
            blocks.append(Block(0))
        blocks[-1].weight = loop_weight(len(loops))
        targets.update(dict.fromkeys(jumps, len(blocks) - 1))
        return len(blocks) - 1

    for instr in instrs:
        op = instr.op
        if op is isa.DO:
            loops.append((0, []))
            loops[-1] = (start_block([]), [])
            continue
        if op is isa.ENDIF:
            start_block([arms.pop()])
        elif op is isa.HALT_TARGET:
            start_block(halts)
        elif op is isa.WHILE and (continues := [jump for jump in loops[-1][1] if jump.op is isa.CONTINUE]):
            start_block(continues)
        blocks[-1].instrs.append(instr)

        arriving = []
        if op is isa.IF:
            arms.append(instr)
        elif op is isa.ELSE:
            arriving, arms[-1] = [arms[-1]], instr
        elif op is isa.WHILE:
            targets[instr], jumps = loops.pop()
            arriving = [jump for jump in jumps if jump.op is isa.BREAK]
        elif op is isa.BREAK or op is isa.CONTINUE:
            loops[-1][1].append(instr)
        elif op is isa.HALT:
            halts.append(instr)
        if op in _ENDS_BLOCK:
            start_block(arriving)
    return Flow(blocks, targets)
