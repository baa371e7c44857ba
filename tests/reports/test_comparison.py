"""The comparison's sets and statistics, on sides whose answer is known by construction."""

from dataclasses import replace

import polars as pl
import pytest

from shaderdelta.reports.comparison import Comparison, SetAside, compare_by_target
from shaderdelta.reports.measurements import Measurements, describe
from shaderdelta.reports.metrics import builtin_metrics, load_metrics
from shaderdelta.reports.statistics import mean_interval
from shaderdelta.support.errors import UserError
from tests.reports.logs import compare_logs, compare_rows, fossil, fossil_row, intel, program, radeonsi


def of_values(pairs, metric="instructions"):
    sides = ([program(f"a/{n}", **{metric: pair[side]}) for n, pair in enumerate(pairs)] for side in (0, 1))
    return compare_rows(*sides)


def test_totals_and_groups():
    change = of_values([(10, 10), (20, 15), (40, 30), (10, 11), (0, 2)]).metrics["instructions"]
    assert (change.before, change.after, change.affected_before, change.affected_after) == (80, 68, 70, 58)
    assert (change.helped.count, change.helped.change, change.hurt.count, change.hurt.change) == (2, -15, 2, 3)
    assert (change.relative, change.worsening) == (-0.15, -12)
    # The changes -5, -10, 1 and 2 have a mean of -3 and a standard deviation of 5.5976.
    assert (change.value_interval.low, change.value_interval.high) == pytest.approx((-11.9071, 5.9071), abs=1e-4)
    assert change.verdict == "value-includes-zero"


def test_higher_may_be_better():
    change = of_values([(4, 8)] * 4, "max_waves").metrics["max_waves"]
    assert (change.helped.count, change.verdict, change.worsening) == (4, "helped", -16)


@pytest.mark.parametrize(("freedom", "quantile"), [(3, 3.182446), (30, 2.042272), (1000, 1.962339)])
def test_an_interval_agrees_with_the_tables_of_students_t(freedom, quantile):
    sample = pl.Series([freedom + 1] + [0] * freedom)  # The mean and its standard error are both 1.
    assert mean_interval(sample).high == pytest.approx(1 + quantile, abs=1e-6)


def test_large_totals_do_not_wrap():
    assert of_values([(9 * 10**17, 1)] * 20).metrics["instructions"].before == 18 * 10**18
    log = "".join(f"{n} - FS shader: 2000000000 cycles, 127 inst\n" for n in range(3))
    metrics = compare_logs(log, log.replace("127", "-127")).metrics
    assert (metrics["cycles"].before, metrics["instructions"].helped.change) == (6 * 10**9, -762)


def test_fractions_that_cancel_are_no_regression():
    assert of_values([(0.0, 0.1), (0.0, 0.2), (0.3, 0.0)]).metrics["instructions"].worsening == 0


def test_a_metric_counts_only_where_both_sides_have_it():
    comparison = compare_rows(
        [program("a", cycles=5, old=1), program("b", cycles=7)], [program("a", cycles=6, new=1), program("b")]
    )
    change = comparison.metrics["cycles"]
    assert (list(comparison.metrics), change.programs, change.before, change.after) == (["cycles"], 1, 5, 6)
    assert [note.split(": ")[-1] for note in comparison.notes] == ["old.", "new."]


def test_lost_programs_say_why():
    before = [program(name, variant="SIMD8", cycles=1) for name in "abcde"] + [program("e", variant="SIMD16", cycles=1)]
    after = [
        program("a", "miscompiled", variant="SIMD8", cycles=0, error="lane 3 differs"),
        program("b", "failed", error="out of registers"),
        program("c", "timeout", entry=None, stage=None),
        program("e", variant="SIMD8", cycles=1),
    ]
    comparison = compare_rows(before, after)
    assert comparison.lost["shader", "reason"].rows() == [
        ("a", "miscompiled: lane 3 differs"),
        ("b", "failed: out of registers"),
        ("c", "timeout"),
        ("d", None),
        ("e", "only other variants were compiled"),
    ]
    assert comparison.metrics["cycles"].before == 1
    assert comparison.verdict == (
        "Broken: 1 program miscompiled; 5 programs LOST (1 SIMD width); no changes in the other 1 program."
    )
    assert compare_rows(after, before).gained.equals(comparison.lost)


def test_old_failures_are_not_new():
    comparison = compare_rows([program("a", "failed")], [program("a", "failed"), program("b", "failed")])
    assert comparison.failures["shader", "new"].rows() == [("a", False), ("b", True)]


def test_corpus_changes_are_never_regressions():
    def side(**hashes):
        return [program(name, shader_hash=value, cycles=int(value)) for name, value in hashes.items()]

    comparison = compare_rows(side(same="1", edited="1", removed="1"), side(same="1", edited="9", added="1"))
    assert comparison.set_aside == SetAside(edited=("edited",), added=("added",), removed=("removed",))
    assert comparison.verdict == "No changes in 1 program."


def test_what_a_partial_side_leaves_out_is_not_lost():
    whole = Measurements.from_rows([program(name, variant=v, cycles=1) for name in "ab" for v in ("SIMD8", "SIMD16")])
    partial = Measurements.from_rows([program("a", variant="SIMD8", cycles=1)], partial="--only a")
    comparison = Comparison(whole, partial)
    assert describe(comparison.lost).to_list() == ["a FS SIMD16"]
    assert comparison.set_aside.left_out == ("b",)
    assert "after is partial (--only a)." in comparison.notes
    assert describe(Comparison(partial, whole).gained).to_list() == ["a FS SIMD16"]


def test_narrowing_keeps_a_dropped_variant_lost():
    rows = [program("a", variant=variant, shader_hash="1", cycles=1) for variant in ("SIMD8", "SIMD16")]
    narrowed = compare_rows(rows, rows[:1]).narrowed(pl.col("variant") == "SIMD16")
    assert (narrowed.shared_count, narrowed.lost.height) == (0, 1)


def test_nothing_ran_does_not_look_like_nothing_changed():
    assert compare_rows([], []).verdict == "Nothing to compare, since no program compiled on both sides."


def test_code_may_change_at_equal_counts():
    before = [program(name, code_hash="1", cycles=1, spills=0) for name in "abc"]
    after = [{**before[0], "code_hash": "2"}, program("b", code_hash="2", cycles=1, spills=3), before[2]]
    comparison = compare_rows(before, after)
    assert comparison.code_changed["shader"].to_list() == ["a"]
    assert comparison.narrowed(metrics=["cycles"]).code_changed["shader"].to_list() == ["a"]
    assert comparison.started_spilling["shader", "after"].rows() == [("b", 3)]
    assert comparison.affected["shader", "spills_before", "spills_after"].rows() == [("b", 0, 3)]


def test_targets_are_compared_apart_or_with_each_other():
    side = Measurements.from_rows([program("a", cycles=1), program("a", target="gen9", cycles=5)])
    assert [(each.target, each.metrics["cycles"].after) for each in compare_by_target(side, side)] == [
        ("vega", 1),
        ("gen9", 5),
    ]
    (across,) = compare_by_target(side.on_target("vega"), side.on_target("gen9"))
    assert across.metrics["cycles"].hurt.change == 4


@pytest.mark.parametrize(
    ("old", "new"), [("shaders/", "/builds/42/mesa/shaders/"), ("./a/", "a/"), ("/x/old/", "/x/new/"), ("", "ci/")]
)
def test_logs_under_different_directories_match(old, new):
    before = intel(f"{old}sky/1", 10) + intel(f"{old}sea/1", 20)
    comparison = compare_logs(before, intel(f"{new}sky/1", 11))
    assert comparison.changes("instructions")["shader", "before", "after"].rows() == [
        (f"{old}sky/1.shader_test", 10, 11)
    ]
    assert describe(comparison.lost).to_list() == [f"{old}sea/1.shader_test FS SIMD8"]
    assert "are matched with" in comparison.notes[0]


def test_unrelated_logs_do_not_match():
    assert compare_logs(intel("a/1", 1), intel("b/2", 1)).shared_count == 0


def test_renamed_stages_and_columns_match():
    old = fossil(fossil_row(1, 10, stage="Vertex Shader")).replace("Instructions", "Instruction Count")
    assert compare_logs(old, fossil(fossil_row(1, 12))).metrics["instructions"].hurt.change == 2


def test_radeonsi_logs_with_and_without_stages_match():
    comparison = compare_logs(radeonsi("a", 4, stage=None), radeonsi("a", 8))
    assert comparison.metrics["vgprs"].hurt.change == 4


def test_users_extend_the_metrics(tmp_path):
    path = tmp_path / "metrics.toml"
    path.write_text('[metrics]\nOccupancy = { better = "higher", aliases = ["occ", "threads"] }\ninst.unit = "ops"\n')
    table = load_metrics(path)
    assert table["OCC"] == table["threads"] == table["occupancy"]
    assert table["occ"].higher_is_better
    assert table["instrs"] == replace(builtin_metrics()["instructions"], unit="ops")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[metrics]\nx.better = 'more'", "cannot use better"), ("x = 1", r"no \[metrics\]"), ("[", "metrics.toml: ")],
)
def test_bad_metrics_file(tmp_path, text, cause):
    (tmp_path / "metrics.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_metrics(tmp_path / "metrics.toml")
