"""The expansions against NumPy, within the errors that docs/internals/front-ends.md states."""

import numpy as np
import pytest

from shaderdelta.compiler.frontends import mathlib
from shaderdelta.compiler.ir import Builder, Function, Value, ops
from shaderdelta.compiler.ir.types import F32, I32


def evaluate(function, *arrays):
    region = Function("f").body
    lanes = {Value(F32 if array.dtype == np.float32 else I32): array for array in arrays}
    result = function(Builder(region.first), *lanes)
    with np.errstate(all="ignore"):
        for instr in region.instrs():
            args = [arg.lanes if arg.is_literal else lanes[arg] for arg in instr.args]
            lanes[instr.result] = ops.evaluate(instr.op, instr.result.type, args)
    return lanes[result]


@pytest.mark.parametrize(
    ("name", "reference", "low", "high", "error"),
    [
        ("exp", np.exp, -10, 10, 2e-6),
        ("exp10", lambda x: 10**x, -5, 5, 2e-6),
        ("log", np.log, 0.01, 100, 2e-6),
        ("log10", np.log10, 0.01, 100, 2e-6),
        ("tan", np.tan, -1.5, 1.5, 2e-6),
        ("asin", np.arcsin, -1, 1, 1e-4),
        ("acos", np.arccos, -1, 1, 1e-4),
        ("atan", np.arctan, -20, 20, 3e-6),
        ("sinh", np.sinh, -10, 10, 2e-6),
        ("cosh", np.cosh, -10, 10, 2e-6),
        ("tanh", np.tanh, -100, 100, 2e-6),
        ("asinh", np.arcsinh, -100, 100, 2e-6),
        ("acosh", np.arccosh, 1, 100, 2e-6),
        ("atanh", np.arctanh, -0.99, 0.99, 2e-6),
        ("round_away", lambda x: np.copysign(np.floor(abs(x) + 0.5), x), -500, 500, 0),
    ],
)
def test_functions_of_one_value(name, reference, low, high, error):
    xs = np.linspace(low, high, 4001, dtype=np.float32)
    expected = reference(xs.astype(np.float64))
    assert (abs(evaluate(getattr(mathlib, name), xs) - expected) <= error * np.maximum(abs(expected), 1)).all()


def grid(values, dtype):
    return [axis.ravel().astype(dtype) for axis in np.meshgrid(values, values)]


def test_atan2_in_every_quadrant_and_on_the_axes():
    ys, xs = grid(np.arange(-20, 21) / 4, np.float32)
    np.testing.assert_allclose(evaluate(mathlib.atan2, ys, xs), np.arctan2(ys, xs), atol=3e-6)


def test_remainders_take_the_right_sign():
    xs, ys = grid([-7, -4, -2, -1, 1, 2, 4, 7], np.float32)
    assert (evaluate(mathlib.mod, xs, ys) == np.mod(xs, ys)).all()
    assert (evaluate(mathlib.remainder, xs, ys) == np.fmod(xs, ys)).all()
    words = [axis.astype(np.int32).view(np.uint32) for axis in (xs, ys)]
    assert (evaluate(mathlib.smod, *words).view(np.int32) == np.mod(xs, ys)).all()


def test_byte_swap():
    assert evaluate(mathlib.byte_swap, np.array([0x12345678], np.uint32)).tolist() == [0x78563412]
