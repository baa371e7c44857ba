"""Which widths a shader gets, spilling, and the two cycle estimates."""

import pytest

from shaderdelta.compiler.errors import UnsupportedError
from shaderdelta.compiler.targets.gen9 import isa, registers
from shaderdelta.compiler.verify import MiscompileError
from tests.compiler.targets.gen9.compiling import compile_module, many_live_values, shader, verified

SAMPLE = "%a: f32 = sample @texture, %x, %y dim=2d roles=(image coord coord)\n"
TWO_SAMPLES = SAMPLE + "%b: f32 = sample @texture, %a, %y dim=2d roles=(image coord coord)\noutput %b"


def widths(variants):
    return [int(code.variant.removeprefix("SIMD")) for code in variants]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("vertex shader", [8]),
        ("compute shader workgroup=(8 1 1)", [8]),
        ("compute shader workgroup=(8 8 1)", [8, 16]),
        ("compute shader workgroup=(512 1 1)", [16]),
        ("compute shader workgroup=(32 32 1)", [32]),
        ("compute shader", [8, 16, 32]),
    ],
)
def test_widths_by_stage_and_workgroup(header, expected):
    assert widths(compile_module(shader("output %x", header))) == expected


def test_simd32_is_kept_only_where_it_raises_throughput():
    assert widths(verified(shader(TWO_SAMPLES))) == [8, 16, 32]
    assert widths(verified(shader("output %x"))) == [8, 16]  # bound by the render cache at any width


@pytest.mark.parametrize(
    ("live", "expected", "spills"), [(20, [8, 16, 32], False), (40, [8, 16], False), (80, [8], False), (140, [8], True)]
)
def test_a_wide_variant_is_dropped_and_only_the_narrowest_spills(live, expected, spills):
    variants = verified(shader(many_live_values(live), "compute shader"))
    assert widths(variants) == expected
    for code in variants:
        metrics = code.metrics
        assert live * widths([code])[0] // 8 <= metrics["registers"] + metrics["spills"]
        assert metrics["registers"] <= 128
        assert [metrics[name] > 0 for name in ("spills", "fills", "scratch")] == [spills] * 3


def test_a_large_workgroup_spills_at_its_only_width():
    (code,) = verified(shader(many_live_values(40), "compute shader workgroup=(1024 1 1)"))
    assert code.variant == "SIMD32"
    assert code.metrics["spills"] > 0


def test_constants_beyond_the_scalar_registers_are_set_again():
    count = 400
    lines = [
        f"%a{k}: f32 = ffma {f'%a{k - 1}' if k else '%x'}, {1 + (k % (count // 2) + 1) / 1024}, %y"
        for k in range(count)
    ]
    (code,) = verified(shader("\n".join([*lines, f"output %a{count - 1}"]), "vertex shader"), registers=24)
    assert code.metrics["spills"] == 0
    assert code.metrics["registers"] <= 24


def test_pushed_constants_give_way_to_many_inputs():
    lines = [
        f"%a{k}: f32 = input location={k + 2}\n%u{k}: f32 = load @settings offset={32 * k}\n"
        f"%r{k}: f32 = fadd %a{k}, %u{k}\noutput %r{k} index={k}"
        for k in range(80)
    ]
    (code,) = verified(shader("\n".join(lines), "vertex shader"))
    assert "block read" in code.assembly


def test_too_many_inputs_are_refused():
    lines = [f"%a{k}: f32 = input location={k + 2}\noutput %a{k} index={k}" for k in range(130)]
    with pytest.raises(UnsupportedError, match="inputs do not fit"):
        compile_module(shader("\n".join(lines), "vertex shader"))


def test_too_much_shared_memory_is_refused():
    with pytest.raises(UnsupportedError, match="bytes of shared memory"):
        compile_module(shader("store @big, %x", "compute shader\nvar @big: shared size=70000"))


def test_a_wrong_register_assignment_is_caught(monkeypatch):
    def allocate_wrongly(program, file, *limits, **options):
        allocation = allocate(program, file, *limits, **options)
        for instr in program.instrs():
            for reg in instr.defs:
                if reg.file is isa.LANES and reg.number == 9:
                    reg.number = 8
        return allocation

    allocate = registers.allocate
    monkeypatch.setattr(registers, "allocate", allocate_wrongly)
    with pytest.raises(MiscompileError, match="the back end"):
        verified(shader(many_live_values(12)))


def cycles(body, estimator):
    return compile_module(shader(body), estimator=estimator)[0]


def test_both_estimates_by_hand():
    body = "%a: f32 = fadd %x, 1.0\noutput %a"
    # pln, add and send, each waiting for the one before.
    assert cycles(body, "whole-program").metrics["cycles"] == 4 + (12 + 2) + (8 + 2)
    assert cycles(body, "per-block").metrics["cycles"] == 2 + (14 + 2) + (14 + 2)


def test_only_the_per_block_estimate_forgets_a_sample_at_the_end_of_a_block():
    guarded = SAMPLE + "%c: bool = flt %x, %y\nif %c {\nstore @data, %i\n}\noutput %a"
    assert cycles(SAMPLE + "output %a", "per-block").metrics["cycles"] > 200
    assert cycles(guarded, "per-block").metrics["cycles"] < 200
    assert cycles(guarded, "whole-program").metrics["cycles"] > 750
    assert cycles(guarded, "per-block").code_hash == cycles(guarded, "whole-program").code_hash


@pytest.mark.parametrize("estimator", ["whole-program", "per-block"])
def test_the_breakdown_adds_up(estimator):
    code = cycles(many_live_values(4), estimator)
    assert [block.weight for block in code.breakdown] == [1, 10, 1]
    assert sum(block.cycles for block in code.breakdown) == code.metrics["cycles"]
    assert all(sum(line.stall for line in block.lines) == block.cycles.stalls for block in code.blocks)
    assert (code.metrics["loops"], code.metrics["sends"]) == (1, 1)
