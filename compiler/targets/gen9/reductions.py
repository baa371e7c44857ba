"""Subgroup reductions and scans, as Mesa does them: by regions of one register, whatever lanes are active.

    add(4) g9.1<2>:D g9<2>:D g9.1<2>:D {WE_all}       each odd lane takes in the lane below it

The steps depend on the SIMD width, so a reduction stays one instruction until that is known.
"""

from collections.abc import Iterator

from ...ir.interface import REDUCTIONS
from ..lowering import identity_of
from ..machine import Constant, Operand, Reg
from . import isa
from .isa import BANK_LANES, Instruction, Opcode, Region, Source, lane_words

_QUAD = 4


def expand_reduction(instr: Instruction, width: int) -> Iterator[Instruction]:
    origin, kind = instr.origin, instr.kind
    assert origin is not None
    result, total = instr.defs[0], Reg(lane_words(), instr.defs[1].number)
    identity = Constant(identity_of(origin).bits)
    cluster, bank = min(origin.attrs["cluster"], width), min(width, BANK_LANES)

    def unmasked(op: Opcode, lanes: int, target: Region, *reads: Region | Operand) -> Instruction:
        args = [total if isinstance(read, Region) else read for read in reads]
        sources = [Source(kind, region=read if isinstance(read, Region) else None) for read in reads]
        step = Instruction(op, (total,), args, kind, sources, lanes=lanes)
        step.region = target
        return step

    for first in range(0, width, bank):
        yield unmasked(isa.MOV, bank, Region(first), identity)
    yield Instruction(isa.MOV, (total,), instr.args, kind, instr.sources)
    if origin.attrs["scan"] == "exclusive":
        for first in reversed(range(0, width, bank)):
            yield unmasked(isa.SHIFT_LANES, bank, Region(first), Region(first - 1))
        yield unmasked(isa.MOV, 1, Region(0), identity)
    combine = isa.COMBINERS[REDUCTIONS[origin.attrs["combine"]].op]
    for lanes, lower, upper in _scan_steps(width, cluster):
        yield unmasked(combine, lanes, upper, lower, upper)
    last_of_cluster = None if origin.attrs["scan"] else Region(cluster - 1, cluster, repeats=cluster)
    yield Instruction(isa.MOV, (result,), (total,), kind, [Source(kind, region=last_of_cluster)])


def _scan_steps(width: int, cluster: int) -> Iterator[tuple[int, Region, Region]]:
    """Yields how many lanes each step takes, and which.

    In ever longer runs, the upper half takes in the lower's last.
    """
    bank = min(width, BANK_LANES)
    for half in (1 << power for power in range(cluster.bit_length() - 1)):
        if half < _QUAD:  # one region strides over all the runs of a bank
            for first in range(0, width, bank):
                for place in range(first + half, first + 2 * half):
                    yield bank // (2 * half), Region(first + half - 1, 2 * half), Region(place, 2 * half)
        else:
            for middle in range(half, width, 2 * half):
                yield half, Region(middle - 1, 0), Region(middle)
