"""Subgroup reductions and scans: their definition, their lowering, and both targets' code for them."""

from functools import reduce

import numpy as np
import pytest

from shaderdelta.compiler.errors import InvalidIRError
from shaderdelta.compiler.ir import const, ops, parse_module, validate
from shaderdelta.compiler.ir.interface import REDUCTIONS
from shaderdelta.compiler.ir.types import TYPES
from shaderdelta.compiler.verify import run_module
from tests.compiler.targets.amd import compiling as vega
from tests.compiler.targets.gen9 import compiling as gen9
from tests.compiler.targets.lowering.hardware import lower

LANES = 76
SCANS = [("inclusive", 64), ("exclusive", 64)]
FORMS = [*SCANS, *((None, cluster) for cluster in (1, 2, 4, 8, 16, 32, 64))]


def program(combine, type, forms):
    """The reductions lie in one arm of a divergent if. The lanes that skip it have a value of their own waiting."""
    attrs = [f"scan={scan}" if scan else f"cluster={cluster}" for scan, cluster in forms]
    lines = [f"compute shader workgroup=({LANES} 1 1)", "entry main() {", f"%x: {type} = input location=0"]
    lines += ["%skips: bool = input location=1", "if %skips {", "skipped:", f"%own: {type} = input location=2"]
    lines += ["} else {", "taken:"]
    lines += [f"%r{k}: {type} = reduce %x combine={combine} {text}" for k, text in enumerate(attrs)]
    lines += ["}", *(f"%p{k}: {type} = phi [skipped: %own], [taken: %r{k}]" for k in range(len(forms)))]
    return parse_module("\n".join([*lines, *(f"output %p{k} index={k}" for k in range(len(forms))), "}"]))


def one_lane_at_a_time(combine, type, values, is_active, scan, cluster):
    op, identity = REDUCTIONS[combine]
    for lane in np.flatnonzero(is_active):
        first = lane - lane % cluster
        lanes = slice(first, {None: first + cluster, "inclusive": lane + 1, "exclusive": lane}[scan])
        parts = values[lanes][is_active[lanes]].reshape(-1, 1)
        yield reduce(lambda a, b: ops.evaluate(op, type, [a, b]), parts, const(type, identity(type.bits)).lanes)[0]


@pytest.mark.parametrize(
    ("combine", "type"),
    [
        *((combine, "f32" if combine[0] == "f" else "i32") for combine in REDUCTIONS),
        *((combine, "bool") for combine in ("and", "or", "xor")),
        *(("smin", "i8"), ("smax", "i16"), ("umin", "i16"), ("iadd", "i8"), ("fadd", "f16")),
        *(("iadd", "i64"), ("smin", "i64"), ("fmax", "f64")),
    ],
)
def test_results_before_and_after_lowering(combine, type):
    random, type = np.random.default_rng(0), TYPES[type]
    # Powers of two give the same sum and product in any order.
    numbers = [combine == "or", *[combine != "or"] * 4] if type.kind == "bool" else [-2, -1, 1, 2]
    values, skips = random.choice(numbers, LANES).astype(type.dtype), random.random(LANES) < 0.3
    for module in (program(combine, type, FORMS), lower(program(combine, type, FORMS))):
        outputs = run_module(module, inputs={(0, 0): values, (1, 0): skips}).outputs
        for form, found in zip(FORMS, outputs.values(), strict=True):
            assert list(found[~skips]) == list(one_lane_at_a_time(combine, type, values, ~skips, *form)), form


def test_each_identity_changes_nothing():
    for name, (op, identity) in REDUCTIONS.items():
        type = TYPES["f32" if name[0] == "f" else "i32"]
        values = np.array([-(2**31), -7, -1, 0, 1, 2**31 - 1]).astype(type.dtype)
        assert list(ops.evaluate(op, type, [values, const(type, identity(32)).lanes])) == list(values), name


def test_the_machine_code_computes_them_bit_for_bit():
    programs = []
    for combine in REDUCTIONS:
        type = "f32" if combine[0] == "f" else "i32"
        forms = FORMS if combine in ("fadd", "imul") else [*SCANS, (None, 64)]
        programs.append(vega.verified(program(combine, type, forms)))
        gen9.verified(program(combine, type, forms))
    programs.append(vega.verified(program("fadd", "f64", SCANS)))
    vega.assert_llvm_agrees(programs)


@pytest.mark.parametrize("target", [vega, gen9], ids=["vega", "gen9"])
def test_the_values_of_waiting_lanes_are_spared(target):
    """Only the second arm needs them, so any other instruction of the first could take their registers."""
    lines = [f"%{name}: f32 = fmul %x, {factor}.5" for factor, name in enumerate("abcd")]
    lines += ["%first: bool = flt %x, %y", "if %first {", "then:", "%sum: f32 = reduce %y combine=fadd", "} else {"]
    lines += ["orelse:", "%e: f32 = fmin %a, %b", "%f: f32 = fmax %c, %d", "%g: f32 = fsub %e, %f", "}"]
    lines += ["%r: f32 = phi [then: %sum], [orelse: %g]", "output %r", "output %x index=1", "output %y index=2"]
    target.verified(gen9.shader("\n".join(lines), "compute shader workgroup=(64 1 1)"))


def test_simd32_scans_across_its_two_banks():
    module = program("fadd", "f32", FORMS)
    module.workgroup_size = None
    assert gen9.verified(module)[-1].variant == "SIMD32"


def test_a_sum_takes_a_step_for_each_doubling():
    on_vega = vega.compile_module(program("iadd", "i32", [(None, 64)]))
    assert vega.mnemonics(on_vega).count("v_add_u32_dpp") == 6
    assert on_vega.metrics["loops"] == 0
    on_gen9 = gen9.compile_module(program("iadd", "i32", [(None, 64)]))
    assert [gen9.mnemonics(code).count("add") for code in on_gen9] == [4, 6]


@pytest.mark.parametrize(
    ("attrs", "problem"),
    [
        ("combine=fadd", "fadd cannot combine values of type i32"),
        ("combine=isub", "combine cannot be"),
        ("combine=iadd cluster=3", "cluster cannot be 3"),
        ("combine=iadd cluster=4 scan=inclusive", "a scan has no clusters"),
    ],
)
def test_invalid_reductions(attrs, problem):
    with pytest.raises(InvalidIRError, match=problem):
        validate(parse_module(f"compute shader\nentry main() {{\n%r: i32 = reduce 1 {attrs}\n}}"))
