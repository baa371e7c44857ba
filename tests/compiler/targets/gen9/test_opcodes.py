"""Every ALU opcode on every type: the machine code must give what the lowered IR gives, on awkward numbers."""

import numpy as np
import pytest

from shaderdelta.compiler.ir import const_bits, ops
from shaderdelta.compiler.ir.arithmetic import raw_bits
from shaderdelta.compiler.verify import SeededInputs, run_module
from tests.compiler.targets.gen9.compiling import compile_module
from tests.compiler.targets.lowering.one_opcode import (
    ALU_OPCODES,
    assert_same,
    awkward,
    only_output,
    program_of,
    typings,
)


@pytest.mark.parametrize("op", ALU_OPCODES, ids=str)
def test_opcode(op):
    random = np.random.default_rng(4)
    for types, result in typings(op):
        with np.errstate(all="ignore"):
            arrays = [awkward(type, random) for type in types]
        if op in ops.DIVISIONS:
            arrays[1][arrays[1] == 0] = 1
        # The hardware takes an immediate in only some places, so each argument has a turn at being one.
        for place in (None, *range(len(types) if len(types) > 1 else 0)):
            args = list(arrays)
            if place is not None:
                args[place] = const_bits(types[place], int(raw_bits(arrays[place])[0]))
            module, given = program_of(op, args, result)
            (code,) = compile_module(module)
            inputs = SeededInputs(module)
            inputs.given_inputs = given
            expected = only_output(run_module(module, inputs=given), result)
            assert_same(only_output(code.simulate(inputs), result), expected)
