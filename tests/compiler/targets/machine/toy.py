"""A third machine, small enough to run in a dozen lines, which shows that the shared code knows no GPU."""

from shaderdelta.compiler.targets.machine import (
    Block,
    Constant,
    Instr,
    Opcode,
    Program,
    Reg,
    RegisterClass,
    RegisterFile,
    Unit,
    lower_copies,
)

FILE, SLOTS = RegisterFile("toy registers"), RegisterFile("toy slots")
WORD, SHARED_WORD = RegisterClass(FILE), RegisterClass(FILE, per_lane=False)
COPY = Opcode("copy", is_copy=True)
MOVE, SWAP, MIX = Opcode("move"), Opcode("swap"), Opcode("mix")
LOAD = Opcode("load", reads=("memory",))
SHOW = Opcode("show", writes=("memory",), has_effect=True)


class Spiller:
    def slot_class(self, cls):
        return RegisterClass(SLOTS, cls.size)

    def store(self, slot, reg):
        return [Instr(MOVE, [slot], [reg])]

    def load(self, reg, slot):
        return [Instr(MOVE, [reg], [slot])]


def straight(*instrs):
    return Program(COPY, [Block(list(instrs))])


def new(cls=WORD):
    return Reg(cls)


def finish(program):
    """Lowers the copies, and says how many moves and swaps they became."""
    moves = []

    def encode(batch):
        moves.extend(batch)
        places = [[Reg(WORD, part.number) if isinstance(part, Unit) else part for part in move[:2]] for move in batch]
        return [
            Instr(SWAP, pair, pair[::-1]) if move.is_swap else Instr(MOVE, pair[:1], pair[1:])
            for move, pair in zip(batch, places, strict=True)
        ]

    lower_copies(program, encode)
    return len(moves)


def run(blocks):
    """Runs the blocks in the given order, on virtual or on physical registers, and gives what was shown."""
    state, shown = {}, []

    def places(reg):
        return [(reg, unit) for unit in range(reg.size)] if reg.number is None else [(reg.file, n) for n in reg.units]

    for instr in (instr for block in blocks for instr in block.instrs):
        values = []
        for arg in instr.args:
            values += [arg.bits] if isinstance(arg, Constant) else [state[place] for place in places(arg)]
        targets = [place for reg in instr.defs for place in places(reg)]
        if instr.op is SHOW:
            shown.append(values)
        elif instr.op in (MIX, LOAD):
            values = [hash((index, len(shown) * (instr.op is LOAD), *values)) for index in range(len(targets))]
        state.update(zip(targets, values, strict=False))
    return shown
