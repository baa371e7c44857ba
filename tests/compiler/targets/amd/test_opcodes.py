"""Every ALU opcode on every type, in both units: the code must give what the lowered IR gives, on awkward numbers."""

from functools import cache

import numpy as np
import pytest

from shaderdelta.compiler.ir import Builder, const_bits, ops
from shaderdelta.compiler.ir.arithmetic import raw_bits
from shaderdelta.compiler.verify import SeededInputs, run_module
from tests.compiler.targets.amd.compiling import assert_llvm_agrees, compile_module
from tests.compiler.targets.lowering.one_opcode import (
    ALU_OPCODES,
    assert_same,
    awkward,
    only_output,
    program_of,
    typings,
)

LANES = 192

# A division is a long sequence of the other opcodes, so one chip will do for it.
OPCODES = {"vega": ALU_OPCODES, "wave32": [op for op in ALU_OPCODES if op not in ops.DIVISIONS]}


def make_inputs_uniform(module):
    for instr in module.entry.body.instrs():
        if instr.op is ops.INPUT:
            users = list(instr.result.uses)
            instr.result.replace_uses(Builder(instr.block, instr.next).emit(ops.READ_FIRST, instr.result), users)


@cache
def compiled(op, chip):
    """For each typing: arguments that differ by lane, arguments that do not, and each one as a constant."""
    random = np.random.default_rng(4)
    cases = []
    for types, result in typings(op):
        with np.errstate(all="ignore"):
            arrays = [awkward(type, random) for type in types]
        if op in ops.DIVISIONS:
            arrays[1][arrays[1] == 0] = 1
        for form in ("vector", "scalar", *range(len(types) if len(types) > 1 else 0)):
            args = list(arrays)
            if isinstance(form, int):
                args[form] = const_bits(types[form], int(raw_bits(arrays[form])[0]))
            module, given = program_of(op, args, result)
            if form == "scalar":
                make_inputs_uniform(module)
            else:
                module.workgroup_size = (LANES, 1, 1)
            cases.append((module, given, result, compile_module(module, chip=chip)))
    return cases


@pytest.mark.parametrize(("op", "chip"), [(op, chip) for chip in OPCODES for op in OPCODES[chip]], ids=str)
def test_opcode(op, chip):
    for module, given, result, code in compiled(op, chip):
        inputs = SeededInputs(module)
        inputs.given_inputs = given
        run = code.simulate(inputs)
        expected = only_output(run_module(module, inputs=given, subgroup_size=run.subgroup_size), result)
        assert_same(only_output(run, result), expected)


@pytest.mark.parametrize("chip", OPCODES)
def test_llvm_agrees_on_their_encodings(chip):
    assert_llvm_agrees([code for op in OPCODES[chip] for *_, code in compiled(op, chip)], chip)
