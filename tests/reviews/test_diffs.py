"""Diffs of listings that were written so that the right answer is plain."""

import random
from collections import Counter

import pytest

from shaderdelta.reports.diffs.classes import class_of
from shaderdelta.reports.diffs.cycles import Block, stretches_of
from shaderdelta.reports.diffs.diff import Diff
from shaderdelta.reports.diffs.explanation import CompiledProgram, Details, Explanation, ProgramKey
from shaderdelta.reports.diffs.listing import read_listing
from shaderdelta.reports.diffs.passes import Step

VEGA = """BB0:
    buffer_load_dwordx2 v[2:3], v0, s[4:7], 0 offen
    s_waitcnt vmcnt(0)
    v_add_f32_e32 v4, v2, v3
    v_mul_f32_e32 v5, v2, v3
    v_cmp_lt_f32_e32 vcc, v2, v3
    v_cndmask_b32_e32 v6, v4, v5, vcc
    exp mrt0 v6, v6, v6, v6 done vm
"""


def changes(diff):
    return [line for line in diff.unified(0) if not line.startswith("@@")]


def test_other_registers_labels_and_encodings_are_no_change():
    renamed = VEGA.replace("v4", "v9").replace("v[2:3]", "v[10:11]").replace("v2", "v10").replace("v3", "v11")
    renamed = renamed.replace("BB0", "BB7").replace("vcc", "s[8:9]").replace("b32_e32", "b32_e64")
    diff = Diff(VEGA, renamed)
    assert changes(diff) == []
    assert diff.summary == "only registers or labels were renamed"
    assert Diff(VEGA, VEGA).summary == "no change"


def test_swapped_arms_of_a_select_are_not_a_renaming():
    diff = Diff(VEGA, VEGA.replace("v6, v4, v5", "v6, v5, v4"))
    assert changes(diff) == ["-    v_cndmask_b32_e32 v6, v4, v5, vcc", "+    v_cndmask_b32_e32 v6, v5, v4, vcc"]
    assert diff.summary == "1 with other operands"


def test_a_moved_instruction_is_neither_added_nor_removed():
    lines = VEGA.splitlines()
    diff = Diff(VEGA, "\n".join([*lines[:3], lines[5], *lines[3:5], *lines[6:]]))
    assert (diff.added, diff.removed, diff.moved) == ({}, {}, 1)
    assert changes(diff) == [f">{lines[5]}", f"<{lines[5]}"]


def test_an_else_arm_does_not_read_what_the_then_arm_wrote():
    code = """B0:
    add(16) g5:F g2<0>:F 1.0:F
    (+f0.0) if(16) B2
B1:
    mul(16) {0}:F g5:F 0.5:F
    send(16) null g1 {0} data_cache: untyped write 0.0
    else(16) B3
B2:
    math sqrt(16) g7:F g5:F
B3:
    endif(16)"""
    assert changes(Diff(code.format("g5"), code.format("g9"))) == []


def test_one_new_value_does_not_renumber_the_rest_of_an_ir():
    before = "%0: f32 = input\n%1: f32 = fmul %0, %0\n%2: f32 = fadd %1, %0\noutput %2"
    after = "%0: f32 = input\n%1: f32 = fabs %0\n%2: f32 = fmul %1, %1\n%3: f32 = fadd %2, %0\noutput %3"
    assert changes(Diff(before, after)) == ["+%1: f32 = fabs %0"]
    assert changes(Diff("109:  ; preds = %80\n  br label %110", "108:  ; preds = %79\n  br label %109")) == []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("v_cndmask_b32_e64 v0, v0, v3, s[16:17]", "select"),
        ("(+f0.0) sel(8) g5:F g5:F g6:F", "select"),
        ("sel.l(8) g6:F g5:F g7:F", "arithmetic"),
        ("s_mov_b64 exec, s[2:3]", "lane mask"),
        ("s_mov_b32 s0, s3 ; a comment", "copy"),
        ("s_cbranch_execz .LBB0_2", "branch"),
        ("send(8) g6 g7 g5 sampler: sample 2d 0.0", "texture"),
        ("send(8) null g6 g10[4] data_cache: untyped write 0.0", "memory"),
        ("math sqrt(8) g6:F g7:F", "transcendental"),
        ("%5: f32 = phi [b1: %3], [b2: %4]", "phi"),
    ],
)
def test_classes(line, expected):
    assert class_of(read_listing(line)[0].opcode) == expected


@pytest.mark.parametrize("seed", range(20))
def test_the_rows_hold_both_listings_and_the_counts_add_up(seed):
    chance = random.Random(seed)

    def line():
        opcode = chance.choice(["v_add_f32", "v_mul_f32", "v_mov_b32", "v_cndmask_b32"])
        return chance.choice([f"{opcode} v{chance.randrange(6)}, v{chance.randrange(6)}"] * 6 + ["s_nop 0", "BB1:"])

    before = [line() for _ in range(chance.choice([0, 5, 40, 600]))]
    after = [line() if chance.random() < seed / 20 else each for each in before if chance.random() < 0.9] + [line()]
    diff = Diff("\n".join(before), "\n".join(after))
    assert [row.before for row in diff.rows if row.before_line] == before
    assert [row.after for row in diff.rows if row.after_line] == after
    growth = sum(":" not in each for each in after) - sum(":" not in each for each in before)
    assert Counter(diff.added).total() - Counter(diff.removed).total() == growth


def test_blocks_that_were_joined_are_compared_as_one():
    before = "BB0:\n v_add v1, v0\nBB1:\n v_mul v2, v1\nBB2:\n v_sub v3, v2\nBB3:\n v_rcp_f32 v4, v3"
    after = "BB0:\n v_add v1, v0\n v_mul v2, v1\n v_sub v3, v2\nBB1:\n v_rcp_f32 v4, v3"
    old = [Block("BB0", 4, 0, 1), Block("BB1", 4, 0, 0.5), Block("BB2", 4, 0, 1), Block("BB3", 16, 0, 8)]
    stretches = stretches_of(Diff(before, after), old, [Block("BB0", 12, 0, 1), Block("BB1", 16, 10, 8)])
    assert [(each.name, each.change, each.why) for each in stretches] == [
        ("BB0..BB2 -> BB0", 2, "+2 issuing"),
        ("BB3 -> BB1", 80, "+80 waiting"),
    ]


def trace(text):
    """`cse,licm>fold=b` is a step in which fold made the IR `b`, after cse and licm had found nothing to do."""
    steps = [Step("front end", [], "start", "start")]
    for word in text.split():
        tried, _, step = word.rpartition(">")
        name, ir = step.split("=")
        steps.append(Step(name.replace("end", "back end"), tried.split(","), ir, ir))
    return steps


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("cse=a fold>dce=b end=b", "cse=a fold=c dce=d end=d", ": fold fires after the change, and did not"),
        ("cse=a fold=c dce=d end=d", "cse=a fold>dce=b end=b", ": fold fired before the change, and no"),
        ("cse=a dce=b end=b", "cse=a licm>new=c dce=d end=d", ": new fires after the change, and did not"),
        ("cse=a fold=b end=b", "cse=a fold=c end=c", ": fold fires on both sides, with different results"),
        ("cse=a end=a", "cse=a end=a", "First difference: the back end"),
        ("cse=a fold=b end=b", "cse=a", "the same on both sides until one of them fails"),
    ],
)
def test_the_first_pass_to_differ(before, after, cause):
    old, new = (
        CompiledProgram("ok", code_hash=name, details=Details(trace=trace(text)))
        for name, text in enumerate((before, after))
    )
    assert cause in Explanation(ProgramKey("a.frag", "main", "fragment", None), "vega", old, new).cause
