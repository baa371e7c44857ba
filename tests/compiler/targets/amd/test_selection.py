"""The code that vega chooses, where a metric depends on the choice."""

import pytest

from tests.compiler.targets.amd.compiling import assert_llvm_agrees, compile_module, lines, mnemonics, verified
from tests.compiler.targets.gen9.compiling import many_live_values, shader

# A body, text that must be in the assembly, and text that must not.
CHOICES = {
    "a multiply and an add in place": (
        "%z: f32 = input location=2 interpolation=smooth\n%a: f32 = fmul %x, %y\n%r: f32 = fadd %a, %z",
        "v_mac_f32",
        "v_mul_f32",
    ),
    "a literal factor": ("%a: f32 = fmul %x, 3.0\n%r: f32 = fadd %a, %y", "v_madmk_f32", "s_mov_b32 s"),
    "a literal addend": ("%a: f32 = fmul %x, %y\n%r: f32 = fadd %a, 3.0", "v_madak_f32", "s_mov_b32 s"),
    "a product that is needed anyway": (
        "%a: f32 = fmul %x, %y\n%r: f32 = fadd %a, %y\noutput %a index=1",
        "v_add_f32",
        "v_ma",
    ),
    "modifiers": (
        "%a: f32 = fabs %x\n%b: f32 = fneg %a\n%c: f32 = fmax %b, %y\n%d: f32 = fmul %c, 0.5\n%r: f32 = fsat %d",
        "clamp div:2",
        "v_mul_f32",
    ),
    "no literal in the long encoding": (
        "%a: f32 = fabs %x\n%r: f32 = fmul %a, 3.0",
        "s_mov_b32 s0, 0x40400000",
        "v_and",
    ),
    "an inline constant": ("%r: f32 = fadd %x, -4.0", ", -4.0, v", "0xc0800000"),
    "a clamp": ("%a: f32 = fmax %x, -1.0\n%r: f32 = fmin %a, 2.0", "v_med3_f32", "v_min"),
    "three to choose from": ("%a: f32 = fmin %x, %y\n%r: f32 = fmin %a, 2.0", "v_min3_f32", "v_min_f32"),
    "a shift and an add": ("%a: i32 = shl %i, 2\n%r: i32 = iadd %a, %i", "v_lshl_add_u32", "v_add_u32"),
    "uniform integers": ("%a: i32 = load @settings\n%r: i32 = imul %a, %a", "s_mul_i32", "v_mul"),
    "one SGPR for each instruction": (
        "%a: f32 = load @settings\n%b: f32 = load @settings offset=4\n%r: f32 = fmul %a, %b",
        "v_mov_b32",
        "v_mul_f32_e64",
    ),
    "a scalar load of a read-only buffer": ("%r: f32 = load @source", "s_buffer_load_dword", " buffer_load"),
    "a vector load of any other": ("%r: f32 = load @data", " buffer_load", "s_buffer_load"),
    "a test that an and has made already": (
        "%a: i32 = load @settings\n%b: i32 = and %a, 4\n%c: bool = ine %b, 0\n%r: i32 = select %c, %a, 7",
        "s_cselect_b32",
        "s_cmp",
    ),
    "a test after an add, whose SCC is its carry": (
        "%a: i32 = load @settings\n%b: i32 = iadd %a, 4\n%c: bool = ine %b, 0\n%r: i32 = select %c, %a, 7",
        "s_cmp_lg_u32",
        "v_cmp",
    ),
    "a negated comparison": (
        "%a: bool = flt %x, %y\n%b: bool = not %a\n%c: bool = ieq %i, 1\n%d: bool = or %b, %c\n%r: i64 = ballot %d",
        "v_cmp_nlt_f32",
        "s_not",
    ),
    "only the channels that are read": (
        "%a: f32, %b: f32, %r: f32 = sample @texture, %x, %y, 0.0 dim=2d roles=(image coord coord lod)",
        "dmask:0x4",
        "s_wqm",
    ),
    "helpers for an implicit level": (
        "%r: f32 = sample @texture, %x, %y dim=2d roles=(image coord coord)",
        "s_wqm_b64",
        "v_mov_b32",
    ),
}


def code_for(body):
    return verified(shader(f"{body}\noutput %r"))


@pytest.mark.parametrize(("body", "wanted", "unwanted"), CHOICES.values(), ids=CHOICES)
def test_choice(body, wanted, unwanted):
    assembly = code_for(body).assembly
    assert wanted in assembly
    assert unwanted not in assembly


def test_llvm_agrees_on_their_encodings():
    assert_llvm_agrees([code_for(body) for body, _, _ in CHOICES.values()])


def diamond(condition, length, hint=""):
    chain = "\n".join(f"%a{k}: f32 = fmul {f'%a{k - 1}' if k else '%x'}, %y" for k in range(length))
    return code_for(f"""
        %setting: i32 = load @settings
        %c: bool = {condition}
        if %c {hint} {{
        yes:
          {chain}
        }} else {{
        no:
        }}
        %r: f32 = phi [yes: %a{length - 1}], [no: %x]
        """)


def test_a_uniform_if_branches_and_leaves_the_mask_alone():
    code = diamond("slt %setting, 3", 2)
    assert "s_cbranch_scc0" in mnemonics(code)
    assert "exec" not in code.assembly
    assert 0.5 in [block.weight for block in code.breakdown]


def test_a_divergent_if_masks_and_has_no_second_half_for_an_empty_arm():
    code = diamond("flt %x, %y", 5)
    assert [name for name in mnemonics(code) if name.endswith(("b64", "execz"))] == [
        "s_and_saveexec_b64",
        "s_cbranch_execz",
        "s_mov_b64",
    ]
    assert 0.75 in [block.weight for block in code.breakdown]


def test_a_short_or_a_flattened_arm_is_not_skipped():
    assert diamond("flt %x, %y", 4).metrics["branches"] == 0
    assert diamond("flt %x, %y", 20, "flatten").metrics["branches"] == 0


def samples(count):
    body = [f"%a{k}: f32 = sample @texture, %x, {k}.0 dim=2d roles=(image coord coord)" for k in range(count)]
    sums = [f"%s{k}: f32 = fadd {f'%s{k - 1}' if k else '%y'}, %a{k}" for k in range(count)]
    return shader(
        "\n".join([*(line for pair in zip(body, sums, strict=True) for line in pair), f"output %s{count - 1}"])
    )


def test_loads_overlap_and_each_wait_is_for_no_more_than_it_needs():
    code = verified(samples(3))
    assert [line for line in lines(code) if "vmcnt" in line] == [f"s_waitcnt vmcnt({left})" for left in (2, 1, 0)]
    unscheduled = verified(samples(3), schedule=False)
    assert code.metrics["cycles"] < 2 * 320 < 3 * 320 < unscheduled.metrics["cycles"]


def test_the_scheduler_spends_only_the_occupancy_that_it_may():
    thrifty, usual = verified(samples(60), spare_waves=0).metrics, verified(samples(60)).metrics
    assert thrifty["max_waves"] == 10
    assert 7 <= usual["max_waves"] < 10
    assert usual["cycles"] < thrifty["cycles"]


def test_a_stall_is_shown_at_the_wait_that_causes_it():
    code = verified(samples(1))
    (wait,) = [line for line in code.annotated_assembly().splitlines() if "vmcnt" in line]
    assert 300 <= int(wait.split("stalls ")[1]) <= 320


def test_a_derivative_of_a_fresh_value_needs_two_wait_states():
    code = code_for("%r: f32 = ddx %x")
    assert lines(code)[mnemonics(code).index("v_mov_b32_dpp") - 1] == "s_nop 1"
    assert code.metrics["wait_states"] == sum(int(line[-1]) + 1 for line in lines(code) if line.startswith("s_nop"))


def test_an_sgpr_from_the_vector_unit_needs_five_wait_states_before_a_memory_access():
    code = compile_module(
        shader("%k: i32 = read_first %i\n%p: private = ptradd @own, %k\n%r: f32 = load %p\noutput %r")
    )
    names = mnemonics(code)
    between = lines(code)[names.index("v_readfirstlane_b32") + 1 : names.index("scratch_load_dword")]
    assert sum(int(line[-1]) + 1 if line.startswith("s_nop") else 1 for line in between) == 5


def test_values_that_cross_a_loop_need_no_copies_in_it():
    code = verified(shader(many_live_values(10)))
    in_loop = [line.text for block in code.blocks if block.cycles.weight > 1 for line in block.lines]
    assert code.metrics["loops"] == 1
    assert not any(text.startswith("v_mov") for text in in_loop)


@pytest.mark.parametrize(("hint", "loops"), [("", 1), ("overlap", 0)])
def test_a_loop_is_unrolled_if_the_optimiser_left_that_to_the_target(hint, loops):
    code = code_for(f"""
        loop {hint} {{
        head:
          %n: i32 = phi [start: 0], [end: %m]
          %r: f32 = phi [start: %x], [end: %sum]
          %done: bool = sge %n, 40
          if %done {{
            break
          }}
        end:
          %a: f32 = fetch @texture, %n, %i dim=2d roles=(image coord coord)
          %sum: f32 = fadd %r, %a
          %m: i32 = iadd %n, 1
        }}
        """)
    assert (code.metrics["loops"], mnemonics(code).count("image_load")) == (loops, 1 if loops else 40)


def test_spills_are_counted_as_they_stand_in_the_code():
    code = verified(shader(many_live_values(40)), max_vgprs=24)
    metrics, names = code.metrics, mnemonics(code)
    assert metrics["registers"] <= 24
    assert 40 - 24 < metrics["spilled_vgprs"] < 40
    assert (metrics["spills"], metrics["fills"]) == (
        names.count("scratch_store_dword"),
        names.count("scratch_load_dword"),
    )
    assert metrics["scratch"] >= 4 * 64 * (40 - 24)


def test_spill_slots_may_lie_beyond_an_instructions_reach():
    use = "store @big, %x offset=5000\n%kept: f32 = load @big offset=5000\noutput %kept index=1"
    module = shader(f"{use}\n{many_live_values(30)}", "fragment shader\nvar @big: private size=8000")
    code = verified(module, max_vgprs=16)
    assert code.metrics["private_memory_vgprs"] >= 2000
    assert_llvm_agrees([code])


def test_a_large_workgroup_limits_the_registers():
    metrics = compile_module(shader(many_live_values(80), "compute shader workgroup=(1024 1 1)")).metrics
    assert metrics["vgprs"] == 64
    assert metrics["spilled_vgprs"] > 0
    assert metrics["max_waves"] == 4


def test_a_block_may_end_up_empty():
    code = verified(shader("%c = flt %x, %y\nif %c {\nfence\n}\noutput %x"))
    assert code.metrics["branches"] == sum("branch" in name for name in mnemonics(code))


def test_a_scalar_comparison_is_not_repeated_while_scc_holds_it():
    body = "%a: i32 = load @settings\n%c: bool = slt %a, 2\n%b: i32 = select %c, %a, 7\n%r: i32 = select %c, 9, %a"
    assert mnemonics(verified(shader(body + "\noutput %b\noutput %r component=1"))).count("s_cmp_lt_i32") == 1
