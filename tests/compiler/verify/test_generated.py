"""Generated programs under random knob values: valid after every pass, and doing the same at the end."""

import os
import subprocess
import sys
from collections import Counter

import pytest

from shaderdelta.compiler.ir import format_module, ops, parse_module
from shaderdelta.compiler.pipeline import PASSES
from shaderdelta.compiler.runner import Pass
from shaderdelta.compiler.verify import MiscompileError
from testkit.programs import ROOT
from tests.compiler.generator import generate, random_settings, try_program

PROGRAMS = 200


def test_no_pass_breaks_a_program():
    fired, verdicts = Counter(), Counter()
    for seed in range(PROGRAMS):
        try:
            record, (verdict,) = try_program(generate(seed, size=8), random_settings(seed))
        except Exception as error:
            error.add_note(f"python -m tests.compiler.generator 1 --first {seed} --size 8 --show")
            raise
        assert not record.warnings, seed
        fired.update(record.fired.keys())
        verdicts[verdict.name] += 1
    assert verdicts["match"] >= 0.98 * PROGRAMS
    assert set(fired) == set(PASSES), "the generator should give every pass work"


@pytest.mark.parametrize(
    ("name", "op", "spoil"),
    [
        ("fold_phis", ops.SELECT, lambda condition, a, b: (condition, b, a)),
        ("merge_stores", ops.OR, lambda first, second: (second, second)),
        ("lower_indirect", ops.SLT, lambda index, bound: (bound, index)),
    ],
)
def test_a_wrong_rewrite_is_caught_and_named(monkeypatch, name, op, spoil):
    correct = PASSES[name]

    def wrong(context):
        old = set(context.module.entry.body.instrs())
        correct.run(context)
        for instr in context.module.entry.body.instrs():
            if instr.op is op and instr not in old:
                instr.set_args(spoil(*instr.args))

    def is_caught(seed):
        try:
            try_program(generate(seed, size=5))
        except MiscompileError:
            return True
        return False

    monkeypatch.setitem(PASSES, name, Pass(name, "", wrong, correct.knobs))
    seed = next(filter(is_caught, range(PROGRAMS)))
    with pytest.raises(MiscompileError, match=f"^miscompiled by {name}: "):
        try_program(generate(seed, size=5), validate_each_pass=True)


def test_programs_round_trip_as_text():
    for seed in range(20):
        text = format_module(generate(seed, pressure=seed))
        assert format_module(parse_module(text)) == text


def test_a_seed_gives_the_same_program_in_every_process():
    command = [sys.executable, "-m", "tests.compiler.generator", "3", "--size", "15", "--show"]
    printed = [
        subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True)
        for seed in "12"
    ]
    first, second = (done.stdout.splitlines()[:-1] for done in printed)  # the last line has the time
    assert first == second
    assert first.count(b"entry main() {") == 3
