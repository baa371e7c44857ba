"""Programs of one ALU instruction, and awkward numbers to run them on."""

import itertools

import numpy as np

from shaderdelta.compiler.ir import Builder, Function, Module, ops
from shaderdelta.compiler.ir.arithmetic import raw_bits
from shaderdelta.compiler.ir.typecheck import type_problem
from shaderdelta.compiler.ir.types import TYPES
from shaderdelta.compiler.ir.values import Instr, undef

LANES = 1024
NUMBERS = [type for type in TYPES.values() if type.kind != "pointer"]
ALU_OPCODES = [op for op in ops.OPS.values() if op.function]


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


def program_of(op, args, result_type):
    """An argument is an array, or a constant. Gives the module and its inputs."""
    function = Function("main")
    builder = Builder(function.body.first)
    inputs = {(index, 0): arg for index, arg in enumerate(args) if isinstance(arg, np.ndarray)}
    by_dtype = {type.dtype: type for type in NUMBERS}
    values = [
        builder.emit(ops.INPUT, type=by_dtype[arg.dtype], location=index) if (index, 0) in inputs else arg
        for index, arg in enumerate(args)
    ]
    builder.add(ops.OUTPUT, [builder.emit(op, *values, type=result_type)])
    return Module("compute", function, workgroup_size=(LANES, 1, 1)), inputs


def only_output(run, type):
    (output,) = run.outputs.values()
    return raw_bits(output).astype(f"u{type.size}").view(type.dtype)


def assert_same(got, expected):
    both_nan = (got != got) & (expected != expected)
    np.testing.assert_array_equal(raw_bits(got)[~both_nan], raw_bits(expected)[~both_nan])
