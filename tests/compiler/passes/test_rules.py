"""Each algebraic rule, alone, in every type that it fits, against the opcodes' own definitions."""

import itertools
import math
import random

import numpy as np
import pytest

from shaderdelta.compiler.ir import Builder, Const, Function, const, ops, undef
from shaderdelta.compiler.ir.arithmetic import raw_bits
from shaderdelta.compiler.ir.typecheck import type_problem
from shaderdelta.compiler.ir.types import BOOL, F16, F32, F64, GLOBAL, I8, I32, I64
from shaderdelta.compiler.passes import algebraic, fast_math
from shaderdelta.compiler.passes.rewrite import Apply, Rule, RuleSet

LANES = 512
FLOAT_EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -4.0, 0.1, -2.5, 3.0, 1e-42, 6e4, 3e38, math.inf, -math.inf, math.nan]
INT_EDGES = [0, 1, -1, 2, 3, 4, 7, 8, 16, 31, 32, -128, 127, 2**31, 2**31 - 1, 2**63, 0x12345678]

# An inexact rule stays within this of the original, for arguments of size 1/8 to 8 where the original is finite.
TOLERANCE = {"rtol": 1e-5, "atol": 1e-5}


def edge_value(type, rng):
    return const(type, rng.choice({"float": FLOAT_EDGES, "bool": [0, 1]}.get(type.kind, INT_EDGES)))


def ordinary_value(type, rng):
    return const(type, rng.choice([-1, 1]) * 2 ** rng.uniform(-3, 3) if type.kind == "float" else rng.randrange(2))


def typings(term, type, types):
    """Every way to give the term this type, as a tree of (type, the arguments' typings)."""
    if not isinstance(term, Apply):
        yield type, ()
        return
    for arg_types in itertools.product(types, repeat=len(term.args)):
        if term.op.signature.accepts(arg_types, [type]):
            for args in itertools.product(*(typings(*pair, types) for pair in zip(term.args, arg_types, strict=True))):
                yield type, args


def instantiate(term, typing, builder, names, constant):
    type, arg_typings = typing
    if isinstance(term, Apply):
        args = [instantiate(*pair, builder, names, constant) for pair in zip(term.args, arg_typings, strict=True)]
        return builder.emit(term.op, *args, type=type)
    if isinstance(term, float):
        return const(type, term)
    if term == "undef":
        return undef(type)
    if term not in names:
        names[term] = constant(type) if term[0] == "#" else builder.emit(ops.INPUT, type=type, location=len(names))
    return names[term]


def evaluate(value, inputs):
    if isinstance(value, Const):
        return np.repeat(value.lanes, LANES)
    if value in inputs:
        return inputs[value]
    with np.errstate(all="ignore"):
        return ops.evaluate(value.instr.op, value.type, [evaluate(arg, inputs) for arg in value.instr.args])


def results_before_and_after(rule, types, pick):
    rng, rules = random.Random(rule.text), RuleSet([rule])
    pools = {type: np.concatenate([pick(type, rng).lanes for _ in range(64)]) for type in types}
    for typing in (typing for type in types for typing in typings(rule.pattern, type, types)):
        for _ in range(24 if "#" in rule.text else 1):
            function, names = Function("rule"), {}
            builder = Builder(function.body.first)
            output = builder.add(
                ops.OUTPUT, [instantiate(rule.pattern, typing, builder, names, lambda t: pick(t, rng))]
            )
            if any(map(type_problem, function.body.instrs())):
                break
            sampler = np.random.default_rng(rng.randrange(2**32))
            inputs = {value: sampler.choice(pools[value.type], LANES) for value in names.values()}
            # An undef may be anything, so let it be what makes the rule's job easy: the other input of its type.
            inputs |= {undef(value.type): lanes for value, lanes in inputs.items()}
            before = evaluate(output.args[0], inputs)
            if rules.apply(function):
                assert not any(map(type_problem, function.body.instrs()))
                yield before, evaluate(output.args[0], inputs)


def check_exact(rule):
    pairs = list(results_before_and_after(rule, (BOOL, I8, I32, I64, F16, F32, F64, GLOBAL), edge_value))
    assert pairs, "the rule never applied"
    for before, after in pairs:
        both_nan = (before != before) & (after != after)
        assert ((raw_bits(before) == raw_bits(after)) | both_nan).all()


@pytest.mark.parametrize("rule", algebraic.RULES.rules, ids=repr)
def test_exact_rule(rule):
    check_exact(rule)


@pytest.mark.parametrize("rule", fast_math.RULES.rules, ids=repr)
def test_inexact_rule(rule):
    pairs = list(results_before_and_after(rule, (BOOL, F32), ordinary_value))
    assert pairs, "the rule never applied"
    for before, after in pairs:
        finite = np.isfinite(before)
        np.testing.assert_allclose(after[finite].astype(float), before[finite].astype(float), **TOLERANCE)


@pytest.mark.parametrize("text", ["(fadd a 0) -> a", "(fmul a 0) -> 0", "(not (flt a b)) -> (fge a b)"])
def test_the_exact_check_catches_an_inexact_rule(text):
    with pytest.raises(AssertionError):
        check_exact(Rule(text))
