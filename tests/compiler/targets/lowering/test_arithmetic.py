"""Every ALU opcode on every type, lowered and run on awkward numbers, against the opcode's definition."""

import numpy as np
import pytest

from shaderdelta.compiler.ir import const_bits, ops
from shaderdelta.compiler.ir.types import F16, F32, F64, I8, I16, I32, I64
from shaderdelta.compiler.verify import run_module
from tests.compiler.targets.lowering.hardware import lower
from tests.compiler.targets.lowering.one_opcode import (
    ALU_OPCODES,
    LANES,
    assert_same,
    awkward,
    only_output,
    program_of,
    typings,
)

# The inexact lowerings, with the relative error allowed, in units of the result type's epsilon.
TOLERANCES = {ops.FDIV: 2, ops.FPOW: 32, ops.FLERP: 16}
ON_DOUBLES = {ops.FRCP: 1, ops.FSQRT: 1, ops.FRSQ: 2}
SINGLE_PRECISION = (ops.FEXP2, ops.FLOG2, ops.FSIN, ops.FCOS, ops.FPOW)


def run_lowered(op, args, result_type):
    module, inputs = program_of(op, args, result_type)
    return only_output(run_module(lower(module), inputs=inputs), result_type)


def tolerance(op, types, result):
    """None where the lowering is exact."""
    if result is F64 and op in SINGLE_PRECISION:
        return 32 * np.finfo(np.float32).eps
    ulps = TOLERANCES.get(op) or (ON_DOUBLES.get(op) if result is F64 else None)
    if result is F16 and (op.cost > 1 or op is ops.FFMA or F64 in types):  # rounded twice
        ulps = ulps or 1
    return ulps and ulps * np.finfo(result.dtype).eps


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("op", ALU_OPCODES, ids=str)
def test_opcode(op):
    random = np.random.default_rng(1)
    for types, result in typings(op):
        args = [awkward(type, random) for type in types]
        allowed = tolerance(op, types, result)
        if op in ops.DIVISIONS:
            args[1][args[1] == 0] = 1
        if op is ops.FLDEXP:
            args[1] = np.where(
                random.random(LANES) < 0.2, args[1], random.integers(-2200, 2200, LANES) >> (args[1] % 6)
            )
            args[1] = args[1].astype(np.uint32)
        if allowed and not (result is F64 and op in ON_DOUBLES):
            args = [random.uniform(0.25, 1, LANES).astype(type.dtype) for type in types]
        got, expected = run_lowered(op, args, result), ops.evaluate(op, result, args)
        if allowed:
            floor = allowed if op is ops.FLOG2 else np.finfo(result.dtype).smallest_subnormal
            np.testing.assert_allclose(got, expected, rtol=allowed, atol=floor, err_msg=f"{types} -> {result}")
        else:
            assert_same(got, expected)


@pytest.mark.parametrize("type", [I8, I16, I32, I64], ids=str)
@pytest.mark.parametrize("op", ops.DIVISIONS, ids=str)
def test_division_by_a_constant(op, type):
    numbers = awkward(type, np.random.default_rng(2))
    top = 1 << (type.bits - 1)
    for divisor in (1, -1, 2, -4, 3, 7, -7, 10, 14, 641, top - 1, top, top + 1, -3):
        constant = const_bits(type, divisor)
        assert_same(run_lowered(op, [numbers, constant], type), ops.evaluate(op, type, [numbers, constant.lanes]))


@pytest.mark.parametrize("op", [ops.SHL, ops.LSHR, ops.ASHR], ids=str)
def test_wide_shift_by_a_constant(op):
    numbers = awkward(I64, np.random.default_rng(3))
    for count in (const_bits(I32, count) for count in (0, 1, 31, 32, 33, 63, 64)):
        assert_same(run_lowered(op, [numbers, count], I64), ops.evaluate(op, I64, [numbers, count.lanes]))


@pytest.mark.parametrize("op", [ops.U2F, ops.S2F], ids=str)
def test_a_tie_in_the_top_word_is_broken_by_the_bits_below(op):
    tie = 2**62 + 2**38
    numbers = np.resize(np.array([tie - 1, tie, tie + 1], np.uint64), LANES)
    assert run_lowered(op, [numbers], F32)[:3].tolist() == [2.0**62, 2.0**62, 2.0**62 + 2.0**39]
