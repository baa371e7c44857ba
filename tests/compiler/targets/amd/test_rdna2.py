"""What RDNA2 does otherwise than Vega: its encodings, clauses, waits, cycles, occupancy and work across lanes."""

from functools import cache

import pytest

from shaderdelta.compiler.targets.amd.occupancy import Workgroup, allocated_vgprs, max_waves
from shaderdelta.compiler.targets.amd.rdna2 import NAVI21, NAVI21_WAVE32
from tests.compiler.targets.amd.compiling import assert_llvm_agrees, compile_module, lines, mnemonics, verified
from tests.compiler.targets.gen9.compiling import many_live_values, shader

WAVES = ["wave64", "wave32"]
SAMPLE = "sample @texture, {} dim=2d roles=(image coord coord)"
SETTINGS = "%a: f32 = load @settings\n%b: f32 = load @settings offset=64\n"

# A body, text that must be in the assembly, and text that must not.
CHOICES = {
    "a fused multiply and add": (
        "%z: f32 = fsqrt %x\n%a: f32 = fmul %x, %y\n%r: f32 = fadd %a, %z",
        "v_fmac",
        "v_mul",
    ),
    "no fusing of what is precise": ("%a: f32 = fmul %x, %y precise=true\n%r: f32 = fadd %a, %y", "v_mul_f32", "v_fma"),
    "a literal factor": ("%a: f32 = fmul %x, 3.0\n%r: f32 = fadd %a, %y", "v_fmamk_f32", "s_mov_b32 s"),
    "a literal addend": ("%a: f32 = fmul %x, %y\n%r: f32 = fadd %a, 3.0", "v_fmaak_f32", "s_mov_b32 s"),
    "a literal in the long encoding": ("%a: f32 = fabs %x\n%r: f32 = fmul %a, 3.0", "0x40400000, |v", "s_mov_b32 s"),
    "only one literal": ("%r: f32 = ffma %x, 3.0, 5.0", "s_mov_b32 s", "v_mov"),
    "two SGPRs": (SETTINGS + "%r: f32 = fmul %a, %b", "v_mul_f32_e64", "v_mov"),
    "but not three": (SETTINGS + "%r: f32 = ffma %a, %b, 3.0", "v_mov", "0x40400000, s"),
    "a run of loads": (SETTINGS + "%r: f32 = fmul %a, %b", "s_clause 1\n    s_buffer_load", "s_clause 0"),
    "no clause across descriptors": (
        "%a: f32 = load @settings\n%b: f32 = load @data\n%r: f32 = fmul %a, %b",
        "s_buffer_load",
        "s_clause 1\n    s_buffer_load",
    ),
    "a scattered address": (
        f"%a: f32 = {SAMPLE.format('%x, %y')}\n%b: f32 = {SAMPLE.format('%y, %x')}\n%r: f32 = fadd %a, %b",
        ", [v",
        "v_mov",
    ),
    "stores have their own counter": ("store @data, %x\nfence\n%r: f32 = copy %y", "s_waitcnt_vscnt null, 0", "vmcnt"),
    "a comparison straight into the mask": (
        "%c: bool = flt %x, %y\nif %c {\n} else {\nstore @data, %x\n}\n%r: f32 = copy %y",
        "v_cmpx_nlt_f32_e32 v",
        "saveexec",
    ),
    "a byte compared into the mask": (
        "%a: i32 = ubfe %i, 8, 8\n%c: bool = ult %a, %i\nif %c {\nstore @data, %x\n}\n%r: f32 = copy %y",
        "v_cmpx_lt_u32_sdwa v",
        "v_bfe",
    ),
    "no nops": ("%a: f32 = fmul %x, %y\n%r: f32 = ddx %a", "_dpp", "s_nop"),
}


@cache
def chosen(name, chip):
    return verified(shader(CHOICES[name][0] + "\noutput %r"), chip=chip)


@pytest.mark.parametrize("name", CHOICES)
def test_choice(name):
    _, present, absent = CHOICES[name]
    assert present in chosen(name, "wave64").assembly
    assert absent not in chosen(name, "wave64").assembly


def test_llvm_agrees_on_their_encodings():
    assert_llvm_agrees([chosen(name, "wave64") for name in CHOICES], "wave64")


def image_accesses():
    for dim, size in (("1d", 1), ("2d", 2), ("3d", 3), ("cube", 3)):
        for layer in ([], ["layer"])[: 1 + (dim != "3d")]:
            place = ["coord"] * size + layer
            yield "sample", dim, place, "%x"
            yield "sample", dim, [*place, "compare", "lod"], "%x"
            yield "sample", dim, [*place, *["ddx"] * size, *["ddy"] * size], "%y"
            yield "query_lod", dim, ["coord"] * size, "%x"
            yield "image_size", dim, ["lod"], "%i"
            yield "image_load", dim, ["coord"] * 3 if dim == "cube" else place, "%i"
    yield "fetch", "2d", ["coord", "coord", "sample"], "%i"
    yield "fetch", "2d", ["coord", "coord", "layer", "sample"], "%i"
    yield "fetch", "buffer", ["coord"], "%i"


def test_llvm_agrees_that_each_kind_of_image_gets_the_address_that_it_needs():
    body = []
    for index, (op, dim, roles, value) in enumerate(image_accesses()):
        args, type = ", ".join([value] * len(roles)), "i32" if op == "image_size" else "f32"
        second = f", %s{index}: f32" if op == "query_lod" else ""
        body.append(f"%r{index}: {type}{second} = {op} @texture, {args} dim={dim} roles=(image {' '.join(roles)})")
        body.append(f"store @data, %r{index} offset={4 * index}")
    assert_llvm_agrees([compile_module(shader("\n".join(body)), chip="wave32")], "wave32")


def test_masks_take_one_sgpr_in_waves_of_32():
    body = "%c: bool = flt %x, %y\nif %c {\nstore @data, %x\n}\noutput %c"
    narrow, wide = (compile_module(shader(body), chip=chip).assembly for chip in ("wave32", "wave64"))
    assert "s_and_saveexec_b32" in narrow and "_b64" not in narrow
    assert "s_and_saveexec_b64" in wide


@pytest.mark.parametrize("chip", WAVES)
def test_work_across_lanes(chip):
    """Some lanes are inactive, and a shuffle crosses between the halves of a wave."""
    forms = ["scan=inclusive", "scan=exclusive", "cluster=16", "cluster=32", "cluster=64"]
    steps = ["%size: i32 = system name=subgroup_size", "%last: i32 = iadd %size, -1", "%lane: i32 = and %i, %last"]
    steps += ["%far: f32 = read_lane %x, %lane", "output %far", "%c: bool = flt %x, %y", "%votes: i64 = ballot %c"]
    steps += ["output %votes index=1", "if %c {", "taken:"]
    kinds = [
        (combine, arg, type, form)
        for combine, arg, type in (("fadd", "%x", "f32"), ("imul", "%i", "i32"))
        for form in forms
    ]
    steps += [
        f"%r{k}: {type} = reduce {arg} combine={combine} {form}" for k, (combine, arg, type, form) in enumerate(kinds)
    ]
    steps += ["} else {", "skipped:", "}"]
    steps += [f"%p{k}: {type} = phi [taken: %r{k}], [skipped: {arg}]" for k, (_, arg, type, _) in enumerate(kinds)]
    steps += [f"output %p{k} index={2 + k // 4} component={k % 4}" for k in range(len(kinds))]
    code = verified(shader("\n".join(steps), "compute shader workgroup=(128 1 1)"), chip=chip)
    assert mnemonics(code).count("ds_bpermute_b32") == (3 if chip == "wave64" else 1)
    assert_llvm_agrees([code], chip)


def test_scratch_memory_is_set_up_through_hardware_registers():
    code = verified(shader(many_live_values(30)), chip="wave64", max_vgprs=16)
    assert lines(code)[0] == "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s0"
    assert_llvm_agrees([code], "wave64")


def stalls(body, chip, mnemonic):
    code = compile_module(shader(body + "\noutput %r"), chip=chip)
    return [line.stall for block in code.blocks for line in block.lines if line.text.startswith(mnemonic)]


@pytest.mark.parametrize("chip", WAVES)
def test_an_instruction_waits_for_the_latency_of_its_operand(chip):
    assert stalls("%a: f32 = fmul %x, %x\n%r: f32 = ffloor %a", chip, "v_floor") == [5 - 1]
    assert stalls("%a: f32 = fsqrt %x\n%r: f32 = ffloor %a", chip, "v_floor") == [10 - 1]


def test_other_work_hides_twice_the_latency_in_waves_of_64():
    body = "%a: f32 = fmul %x, %x\n%b: f32 = ffract %x\n%c: f32 = ffloor %a\n%r: f32 = fmin %b, %c"
    assert [stalls(body, chip, "v_floor") for chip in ("wave32", "wave64")] == [[3], [2]]


@pytest.mark.parametrize(
    ("chip", "used", "waves"),
    [
        *((NAVI21_WAVE32, *row) for row in ((64, 16), (65, 12), (128, 8), (256, 4))),
        *((NAVI21, *row) for row in ((32, 16), (33, 12), (64, 8), (256, 2))),
    ],
)
def test_occupancy_by_vgprs(chip, used, waves):
    assert max_waves(chip, allocated_vgprs(chip, used), 128, Workgroup(chip.wave_size)) == waves


def test_a_compute_shader_has_the_lds_of_two_compute_units():
    body = "var @big: shared size=32768\n"
    code = compile_module(shader("store @big, %x", f"compute shader workgroup=(256 1 1)\n{body}"), chip="wave64")
    assert code.metrics["lds"] >= 32768
    assert code.metrics["max_waves"] == 128 * 1024 // code.metrics["lds"]  # of four waves each, on four SIMDs
