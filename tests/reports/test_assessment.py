"""The verdict policy of docs/tracking.md, on sides whose grade can be worked out by hand."""

import json
import random

import pytest

from shaderdelta.reports.assessment import Grade
from shaderdelta.reports.comparison import Comparison
from shaderdelta.reports.render import render
from tests.reports.logs import compare_logs, compare_rows, intel, program, radeonsi

USUAL = {"instructions": 100, "cycles": 1000, "registers": 20, "vgprs": 20, "max_waves": 10, "spills": 0, "copies": 5}


def changed(*changes):
    """Compares ten equal programs with the same ten, of which the first few have these changes."""
    before = [program(f"a/{index}", **USUAL) for index in range(10)]
    after = [program(f"a/{index}", **USUAL | change) for index, change in enumerate(changes)]
    return compare_rows(before, after + before[len(changes) :])


@pytest.mark.parametrize(
    ("changes", "sentence"),
    [
        ([], "No changes in 10 programs."),
        ([{"copies": 9}], "No change in the primary metrics; 1 of 10 programs affected in copies."),
        (
            [{"instructions": 95, "cycles": 950, "registers": 21, "vgprs": 24, "copies": 9}] * 2,
            "Improvement: instructions -1.00% (2 helped), cycles -1.00% (2 helped), registers +2 (2 HURT); "
            "no occupancy lost; 2 of 10 programs affected.",
        ),
        (
            [{"instructions": 95, "cycles": 950, "registers": 21, "max_waves": 9}] * 2,
            "Mixed: instructions -1.00% (2 helped), cycles -1.00% (2 helped), registers +2 (2 HURT); "
            "occupancy fell in 2 programs; 2 of 10 programs affected.",
        ),
        (
            [{"instructions": 99, "registers": 40, "max_waves": 5}],
            "Regression: instructions -0.10% (1 helped), registers +20 (1 HURT); occupancy fell in 1 program; "
            "1 of 10 programs affected.",
        ),
        (
            [{"instructions": 90}, {"instructions": 110}],
            "Mixed: instructions 0% (1 helped, 1 HURT); 2 of 10 programs affected.",
        ),
        (
            [{"spills": 1}, *[{"instructions": 10, "cycles": 100}] * 9],
            "Mixed: 1 program started to spill; instructions -81.00% (9 helped), cycles -81.00% (9 helped), "
            "spills +1 (1 HURT); 10 of 10 programs affected.",
        ),
        (
            [{"status": "timeout"}, {"cycles": 100}],
            "Broken: 1 program LOST; cycles -10.00% (1 helped); 1 of 9 programs affected.",
        ),
    ],
)
def test_the_sentence_has_the_grade_and_the_deciding_numbers(changes, sentence):
    assessment = changed(*changes).assessment
    assert assessment.sentence == sentence
    assert sentence.lower().startswith(assessment.grade)


@pytest.mark.parametrize(("hurt", "grade"), [(105, Grade.IMPROVEMENT), (115, Grade.MIXED)])
def test_the_lesser_side_counts_from_a_fifth_of_the_greater(hurt, grade):
    assert changed({"instructions": 50}, {"instructions": hurt}).assessment.grade == grade


def test_a_total_that_moves_the_other_way_makes_it_mixed():
    sides = [[program(str(n), cycles=each) for n, each in enumerate(side)] for side in ([10, 9000], [5, 9100])]
    assert compare_rows(*sides).assessment.sentence.startswith("Mixed: cycles +1.05% (1 helped, 1 HURT)")


def test_a_dropped_width_is_a_loss_and_breaks_nothing():
    narrow, wide = intel("a", 100), intel("a", 100, label="FS SIMD16")
    assert compare_logs(narrow + wide, narrow).assessment.sentence == (
        "Regression: 1 program LOST (1 SIMD width); no changes in the other 1 program."
    )
    assert compare_logs(narrow, narrow + wide).assessment.grade == Grade.IMPROVEMENT
    # A driver that compiles one width only moves from one to the other.
    other = intel("b", 100)
    assert compare_logs(other + narrow, other + wide).assessment.grade == Grade.IMPROVEMENT
    assert compare_logs(other + wide, other + narrow).assessment.grade == Grade.REGRESSION


def test_other_metrics_stand_in_for_instructions_and_cycles():
    assert compare_logs(radeonsi("a", 8, size=100), radeonsi("a", 12, size=200)).assessment.sentence == (
        "Regression: code_size +100.00% (1 HURT), vgprs +4 (1 HURT); no occupancy lost; 1 of 1 program affected."
    )
    assert compare_rows([program("a", alu=4)], [program("a", alu=3)]).assessment.grade == Grade.IMPROVEMENT


def test_only_a_miscompile_that_the_change_brings_is_broken():
    right, wrong = program("a", shader_hash="1", cycles=5), program("b", "miscompiled", shader_hash="1", cycles=5)
    assert compare_rows([right, wrong], [right, wrong]).assessment.sentence == (
        "No changes in 1 program; 1 program miscompiled on both sides."
    )
    assert compare_rows([right], [right, wrong]).assessment.sentence == (
        "No changes in 1 program; 1 program miscompiled in shaders that are not compared."
    )
    for status in ("ok", "failed"):
        assert compare_rows([right, wrong | {"status": status}], [right, wrong]).assessment.grade == Grade.BROKEN


def test_a_revert_gets_the_opposite_grade():
    opposite = {Grade.IMPROVEMENT: Grade.REGRESSION, Grade.REGRESSION: Grade.IMPROVEMENT}
    chance, seen = random.Random(1), set()
    for _ in range(30):
        names = chance.sample(["instructions", "cycles", "registers", "max_waves", "copies"], 2)
        forward = changed(*({name: USUAL[name] + chance.choice([-4, 0, 3])} for name in names))
        grade = forward.assessment.grade
        assert Comparison(forward.after, forward.before).assessment.grade == opposite.get(grade, grade)
        seen.add(grade)
    assert seen == {Grade.IMPROVEMENT, Grade.REGRESSION, Grade.MIXED, Grade.NO_CHANGE}


def test_markdown_and_json_give_the_same_verdict():
    comparison = changed({"cycles": 1100})
    (document,) = json.loads(render(comparison, "json"))["comparisons"]
    sentence = "Regression: cycles +1.00% (1 HURT); 1 of 10 programs affected."
    assert (document["grade"], document["verdict"]) == ("regression", sentence)
    assert render(comparison, "markdown").startswith(f"**{sentence}**\n")
