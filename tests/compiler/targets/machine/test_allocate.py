"""Liveness, coalescing, allocation, spilling and parallel copies, on a toy machine."""

import itertools
import random

import pytest

from shaderdelta.compiler.targets.machine import (
    Block,
    Constant,
    Instr,
    OutOfRegistersError,
    Program,
    Reg,
    RegisterClass,
    allocate,
    remove_dead_code,
)
from shaderdelta.compiler.targets.machine.copies import sequence
from tests.compiler.targets.machine.toy import (
    COPY,
    FILE,
    MIX,
    SHARED_WORD,
    SHOW,
    SLOTS,
    WORD,
    Spiller,
    finish,
    new,
    run,
    straight,
)

PAIR = RegisterClass(FILE, 2, align=2)


def define(reg, *args):
    return Instr(MIX, [reg], args or [Constant(id(reg))])


def show(*regs):
    return Instr(SHOW, [], regs)


def test_every_parallel_copy_of_four_places():
    for sources in itertools.product(range(5), repeat=4):
        state = list(range(5))
        for target, source, is_swap in sequence(dict(enumerate(sources))):
            if is_swap:
                state[target], state[source] = state[source], state[target]
            else:
                state[target] = state[source]
        assert state == [*sources, 4]


def test_the_parts_of_a_tuple_are_made_in_place_even_if_they_live_on():
    a, b, pair = new(), new(), new(PAIR)
    program = straight(define(a), define(b), Instr(COPY, [pair], [a, b]), show(pair), show(b, a))
    assert allocate(program, FILE, 8).used == 2
    assert finish(program) == 0


def test_a_copy_that_is_overwritten_does_not_share_with_its_source():
    a, tied = new(), new()
    program = straight(define(a), Instr(COPY, [tied], [a]), define(tied, tied), show(a, tied))
    assert allocate(program, FILE, 8).used == 2
    assert finish(program) == 1


def test_a_value_stays_in_the_fixed_register_that_it_arrives_in():
    fixed, a = Reg(WORD, 5), new()
    program = straight(define(fixed), Instr(COPY, [a], [fixed]), show(a))
    allocate(program, FILE, 8)
    assert a.number == 5


def diamond(outer, inner):
    """`outer` is needed only in the second arm, and `inner` lives only in the first."""
    fork = Block([define(outer)])
    then = Block([define(inner), show(inner)], [fork], [fork], is_divergent=True)
    orelse = Block([show(outer)], [fork], [then], is_divergent=True)
    return Program(COPY, [fork, then, orelse])


@pytest.mark.parametrize(
    ("outer", "inner", "used"),
    [(WORD, WORD, 1), (SHARED_WORD, SHARED_WORD, 2), (SHARED_WORD, WORD, 2), (WORD, SHARED_WORD, 2)],
)
def test_only_per_lane_values_share_a_register_across_the_arms(outer, inner, used):
    assert allocate(diamond(new(outer), new(inner)), FILE, 8).used == used


def test_without_a_spiller_a_failure_changes_nothing():
    regs = [new() for _ in range(3)]
    program = straight(*map(define, regs), *map(show, regs))
    with pytest.raises(OutOfRegistersError, match="2 toy registers"):
        allocate(program, FILE, 2)
    assert [reg.number for reg in regs] == [None] * 3


def test_an_instruction_that_is_wider_than_the_file_is_refused():
    regs = [new() for _ in range(3)]
    with pytest.raises(OutOfRegistersError):
        allocate(straight(*map(define, regs), show(*regs)), FILE, 2, Spiller())


def test_constants_are_set_again_and_never_stored():
    regs = [new() for _ in range(6)]
    program = straight(*(Instr(COPY, [reg], [Constant(k)]) for k, reg in enumerate(regs)), *map(show, regs))
    counts = allocate(program, FILE, 2, Spiller())
    assert (counts.spills, counts.fills) == (0, 0)
    assert run(program.blocks) == [[k] for k in range(6)]


def test_what_a_loop_uses_is_spilled_last():
    hot, *cold = regs = [new() for _ in range(6)]
    before = Block(list(map(define, regs)))
    loop = Block([show(hot)], [before], [before], weight=8)
    loop.lane_preds.append(loop)
    program = Program(COPY, [before, loop, Block(list(map(show, [*cold, hot])), [loop], [loop])])
    assert allocate(program, FILE, 4, Spiller()).spills > 0
    assert len(loop.instrs) == 1


def random_loop(chooser):
    """More phis than registers, which trade values on every trip, and tuples that overlap."""
    carriers, values = ([new() for _ in range(12)] for _ in range(2))
    before = Block([Instr(COPY, carriers, [Constant(k) for k in range(12)])])
    body = [Instr(COPY, list(values), carriers)]
    for _ in range(25):
        a, b, pair = new(), new(), new(PAIR)
        x, y = chooser.choices(values, k=2)
        body += chooser.choice(
            [
                [define(a, x, y), define(b, a)],
                [Instr(COPY, [pair], [x, y]), show(pair), Instr(COPY, [a, b], [y, Constant(7)])],
                [define(pair, x), Instr(COPY, [a, b], [pair])],
            ]
        )
        values += [a, b]
    body += [show(value) for value in values[:12]]
    body.append(Instr(COPY, carriers, chooser.sample(values[:12], 8) + chooser.choices(values, k=4)))
    loop = Block(body, [before], [before], weight=8)
    loop.lane_preds.append(loop)
    return Program(COPY, [before, loop])


@pytest.mark.parametrize("size", [4, 7, 12, 64])
def test_random_loops_compute_the_same_after_allocation(size):
    for seed in range(40):
        program = random_loop(random.Random(seed))
        before, loop = program.blocks
        expected = run([before, loop, loop, loop])
        remove_dead_code(program)
        allocation = allocate(program, FILE, size, Spiller())
        allocate(program, SLOTS, None)
        finish(program)
        assert allocation.used <= size
        assert bool(allocation.spills) == (size < 64)
        assert run([before, loop, loop, loop]) == expected


def test_a_spilled_value_stays_in_a_register_once_the_pressure_is_over():
    def crowded():
        waiting, *others = regs = [new() for _ in range(5)]
        return straight(*map(define, regs), *[show(*others) for _ in range(20)], *[show(waiting) for _ in range(4)])

    program = crowded()
    expected = run(program.blocks)
    assert allocate(crowded(), FILE, 4, Spiller(), spill_everywhere=True).fills >= 4
    assert allocate(program, FILE, 4, Spiller()).fills <= 2
    allocate(program, SLOTS, None)
    finish(program)
    assert run(program.blocks) == expected
