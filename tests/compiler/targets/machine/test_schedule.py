"""The list scheduler, on a toy machine."""

import random

import pytest

from shaderdelta.compiler.targets.machine import Constant, Instr, Liveness, Timing, allocate, schedule
from tests.compiler.targets.machine.toy import FILE, LOAD, MIX, SHOW, new, run, straight

TIMING = Timing(lambda _: 1, lambda instr: 100 if instr.op is LOAD else 0)


def sum_of_loads(count):
    total = new()
    instrs = [Instr(MIX, [total], [Constant(0)])]
    for address in range(count):
        loaded, previous, total = new(), total, new()
        instrs += [Instr(LOAD, [loaded], [Constant(address)]), Instr(MIX, [total], [previous, loaded])]
    return straight(*instrs, Instr(SHOW, [], [total]))


def pressure(program):
    return max(Liveness(program, [FILE]).pressure(FILE))


@pytest.mark.parametrize("limit", [2, 5, 11])
def test_loads_go_first_up_to_the_limit(limit):
    program = sum_of_loads(10)
    schedule(program, TIMING, {FILE: limit})
    assert pressure(program) == limit
    assert [instr.op for instr in program.blocks[0].instrs[: limit - 1]] == [LOAD] * (limit - 1)


def test_nothing_crosses_a_barrier():
    program = sum_of_loads(4)
    instrs = list(program.blocks[0].instrs)
    instrs[4].is_barrier = True
    schedule(program, TIMING, {FILE: 100})
    assert set(program.blocks[0].instrs[:4]) == set(instrs[:4])
    assert program.blocks[0].instrs[4] is instrs[4]


def random_block(chooser):
    values = [new()]
    instrs = [Instr(MIX, values[:], [Constant(1)])]
    for _ in range(60):
        op, args = chooser.choice([LOAD, MIX, MIX, SHOW]), chooser.choices(values[-6:], k=2)
        values += [] if op is SHOW else [new()]
        instrs.append(Instr(op, [] if op is SHOW else values[-1:], args))
    return straight(*instrs, Instr(SHOW, [], values[-2:]))


def test_random_blocks_keep_their_meaning_and_their_limit():
    moved = 0
    for seed in range(60):
        program = random_block(random.Random(seed))
        before, expected, limit = program.blocks[0].instrs, run(program.blocks), pressure(program) + seed % 3
        schedule(program, TIMING, {FILE: limit})
        moved += program.blocks[0].instrs != before
        assert pressure(program) <= limit
        allocate(program, FILE, limit)
        schedule(program, TIMING, {})
        assert run(program.blocks) == expected
    assert moved > 50
