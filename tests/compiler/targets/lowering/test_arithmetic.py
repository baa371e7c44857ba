"""Every ALU opcode on every type, lowered and run on awkward numbers, against the opcode's definition."""

import itertools

import numpy as np
import pytest

from shaderdelta.compiler.ir import Builder, Function, Module, const_bits, ops
from shaderdelta.compiler.ir.arithmetic import raw_bits
from shaderdelta.compiler.ir.typecheck import type_problem
from shaderdelta.compiler.ir.types import F16, F32, F64, I8, I16, I32, I64, TYPES
from shaderdelta.compiler.ir.values import Instr, undef
from shaderdelta.compiler.verify import run_module
from tests.compiler.targets.lowering.hardware import lower

LANES = 1024
NUMBERS = [type for type in TYPES.values() if type.kind != "pointer"]

# The inexact lowerings, with the relative error allowed, in units of the result type's epsilon.
TOLERANCES = {ops.FDIV: 2, ops.FPOW: 32, ops.FLERP: 16}
ON_DOUBLES = {ops.FRCP: 1, ops.FSQRT: 1, ops.FRSQ: 2}
SINGLE_PRECISION = (ops.FEXP2, ops.FLOG2, ops.FSIN, ops.FCOS, ops.FPOW)


def typings(op):
    for *args, result in itertools.product(NUMBERS, repeat=len(op.signature.args) + 1):
        if type_problem(Instr(op, map(undef, args), [result])) is None:
            yield args, result


def awkward(type, random):
    """Edge cases, numbers near powers of two, and random bits of every length."""
    if type.kind == "bool":
        return random.random(LANES) < 0.5
    noise = random.integers(0, 2**64, LANES, np.uint64)
    if type.kind == "int":
        shifts = random.integers(0, type.bits, LANES).astype(np.uint64)
        near_powers = (np.uint64(1) << shifts) + random.integers(-2, 3, LANES).astype(np.uint64)
        short = noise >> np.uint64(64 - type.bits) >> shifts
        choices = [near_powers, -near_powers, short, -short, noise, noise % np.uint64(3) - np.uint64(1)]
    else:
        info = np.finfo(type.dtype)
        edges = np.array([0, 0.5, 1, 1.5, 2.5, np.inf, np.nan, info.max, info.smallest_normal, info.smallest_subnormal])
        sizes = [
            random.choice(edges, LANES),
            2.0 ** random.integers(-2, 66, LANES),
            2.0 ** random.uniform(-4, 66, LANES),
        ]
        choices = [size * random.choice([-1, 1], LANES) for size in sizes]
        choices.append(noise.astype(f"u{type.size}").view(type.dtype))
    return np.choose(random.integers(0, len(choices), LANES), [choice.astype(type.dtype) for choice in choices])


def run_lowered(op, args, result_type):
    """An argument is an array, or a constant."""
    function = Function("main")
    builder = Builder(function.body.first)
    inputs = {(index, 0): arg for index, arg in enumerate(args) if isinstance(arg, np.ndarray)}
    by_dtype = {type.dtype: type for type in NUMBERS}
    values = [
        builder.emit(ops.INPUT, type=by_dtype[arg.dtype], location=index) if (index, 0) in inputs else arg
        for index, arg in enumerate(args)
    ]
    builder.add(ops.OUTPUT, [builder.emit(op, *values, type=result_type)])
    module = lower(Module("compute", function, workgroup_size=(LANES, 1, 1)))
    (output,) = run_module(module, inputs=inputs).outputs.values()
    return raw_bits(output).astype(f"u{result_type.size}").view(result_type.dtype)


def tolerance(op, types, result):
    """None where the lowering is exact."""
    if result is F64 and op in SINGLE_PRECISION:
        return 32 * np.finfo(np.float32).eps
    ulps = TOLERANCES.get(op) or (ON_DOUBLES.get(op) if result is F64 else None)
    if result is F16 and (op.cost > 1 or op is ops.FFMA or F64 in types):  # rounded twice
        ulps = ulps or 1
    return ulps and ulps * np.finfo(result.dtype).eps


def assert_same(got, expected):
    both_nan = (got != got) & (expected != expected)
    np.testing.assert_array_equal(raw_bits(got)[~both_nan], raw_bits(expected)[~both_nan])


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("op", [op for op in ops.OPS.values() if op.function], ids=str)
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
