"""What each style says, above all where the scripts say too little."""

import json
import re
from pathlib import Path

import pytest

from shaderdelta.reports.options import STYLES, Options
from shaderdelta.reports.render import render
from shaderdelta.reports.styles.markdown import code, escape, folded
from shaderdelta.support.errors import UserError
from tests.reports.logs import compare_logs, compare_rows, fossil, fossil_row, intel, program, radeonsi


def lines(comparison, style, **options):
    return render(comparison, style, Options(**options)).splitlines()


def test_shader_db_layout():
    before = "".join(intel(f"a/{n}", 100) for n in range(5)) + intel("a/gone", 1)
    after = "".join(intel(f"a/{n}", 100 - n) for n in range(4)) + intel("a/4", 96, spills=1, mode="lifo")
    report = lines(compare_logs(before, after), "shader-db", metrics=("inst",))
    assert report[3:] == [
        "instructions helped:   a/4.shader_test FS SIMD8:                         100 -> 96 (-4.00%)"
        " (spills: 0 -> 1; fills: 0 -> 2) (scheduled: top-down -> lifo)",
        "",
        "LOST:   a/gone.shader_test FS SIMD8",
        "",
        "total instructions in shared programs: 500 -> 490 (-2.00%)",
        "instructions in affected programs: 400 -> 390 (-2.50%)",
        "helped: 4",
        "HURT: 0",
        "helped stats (abs) min: 1 max: 4 x̄: 2.50 x̃: 2",
        "helped stats (rel) min: 1.00% max: 4.00% x̄: 2.50% x̃: 2.50%",
        "95% mean confidence interval for instructions value: -4.55 -0.45",
        "95% mean confidence interval for instructions %-change: -4.55% -0.45%",
        "Instructions are helped.",
        "",
        "LOST:   1",
        "GAINED: 0",
        "",
        "Total CPU time (seconds): 0 -> 0",
        "",
        "note: 1 program started to spill: a/4.shader_test FS SIMD8.",
    ]


def test_loop_rule_says_what_it_hid_and_binds_only_its_own_style():
    comparison = compare_logs(intel("a", 5, loops=1), intel("a", 900, spills=50))
    report = lines(comparison, "shader-db")
    assert "total instructions in shared programs: 0 -> 0" in report
    assert "note: the loop rule left 1 program out of every metric but loops. --ignore-loops counts them." in report
    assert "note:   their instructions: 5 -> 900 (17900.00%), 0 helped, 1 HURT" in report
    counted = "total instructions in shared programs: 5 -> 900 (17900.00%)"
    assert counted in lines(comparison, "shader-db", ignore_loops=True)
    assert json.loads(render(comparison, "json"))["comparisons"][0]["metrics"]["instructions"]["after"] == 900
    assert "No changes." not in lines(comparison, "shader-db", changes_only=True, metrics=("inst",))


def test_no_changes_needs_something_to_have_run():
    assert "No changes." in lines(compare_logs(intel("a", 5), intel("a", 5)), "shader-db", changes_only=True)
    failed = [program("a", "failed")]
    assert lines(compare_rows(failed, failed), "shader-db", changes_only=True)[-1:] == [
        "note: no program compiled on both sides, so nothing was compared."
    ]


@pytest.mark.parametrize(("stage", "total"), [("FS SIMD16", 20), ("FS", 30), ("fragment", 30), ("VS SIMD8", 5)])
def test_stage(stage, total):
    log = intel("a", 10) + intel("a", 20, label="FS SIMD16") + intel("a", 5, label="VS SIMD8")
    report = lines(compare_logs(log, log), "shader-db", stage=stage)
    assert report[0] == f"total instructions in shared programs: {total} -> {total} (0.00%)"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stage": "FS SIMD9"}, "Did you mean 'FS SIMD8'"),
        ({"metrics": ("cycels",)}, "Did you mean 'cycles'"),
        ({"apps": ("skye",)}, "Did you mean 'sky'"),
    ],
)
def test_a_filter_that_matches_nothing_is_an_error(options, cause):
    with pytest.raises(UserError, match=cause):
        lines(compare_logs(intel("sky/a", 1), intel("sky/a", 1)), "shader-db", **options)


def test_radeonsi_pairs_by_position_and_corrects_that():
    before = radeonsi("x/a", 4, stage="VS") + radeonsi("x/a", 64, scratch=512) + radeonsi("x/b", 8)
    after = radeonsi("x/a", 64, scratch=512) + radeonsi("x/b", 8, lds=64)
    report = lines(compare_logs(before, after), "radeonsi")
    assert report[:4] == ["2 shaders in 2 tests", "Totals:", "SGPRS: 32 -> 32 (0.00 %)", "VGPRS: 12 -> 72 (500.00 %)"]
    assert "Scratch size: 0 -> 2 (0.00 %) dwords per thread" in report
    assert "LDS: 0 -> 64 (0.00 %)" in report
    assert "  VGPRS: 72 -> 72 (0.00 %)" in report
    assert report[report.index("Increases:") + 2] == "VGPRS: 1 (50.00 %)"
    assert "1 shaders in 1 tests" not in lines(compare_logs(before, after), "radeonsi", stage="PS")


def test_fossil_keeps_what_cancels_and_what_the_script_drops():
    before = fossil(fossil_row(1, 100), fossil_row(2, 100, app="sea"), fossil_row(3, 100))
    after = fossil(fossil_row(1, 90, latency=0), fossil_row(2, 110, app="sea", latency=0), fossil_row(3, 100, code=1))
    report = lines(compare_logs(*(text.replace("VGPRs", "VALU") for text in (before, after))), "fossil")
    assert report[:7] == [
        "Totals:",
        "Instrs: 300 -> 300 (+0.00%); split: -3.33%, +3.33%",
        "Latency: 4500 -> 1500 (-66.67%)",
        "",
        "Totals from 3 (100.00% of 3) affected shaders:",
        "Instrs: 300 -> 300 (+0.00%); split: -3.33%, +3.33%",
        "Latency: 4500 -> 1500 (-66.67%)",
    ]
    assert report[8:11] == [
        " PERCENTAGE DELTAS Shaders  Latency  ",
        " sea               1         -inf%   ",
        " sky               2        -50.00%  ",
    ]
    assert "note: gains and losses cancel in Instructions: 1 helped and 1 HURT, by 10 each way." in report
    assert report[-1].startswith("note: the code of 1 program changed at equal counts")


def test_fossil_lists_rank_the_right_way_round():
    before = fossil(fossil_row(1, 1000), fossil_row(2, 10), fossil_row(3, 10))
    after = fossil(fossil_row(1, 1100), fossil_row(2, 20), fossil_row(3, 9))
    comparison = compare_logs(before, after)

    def pipelines(heading, **options):
        report = lines(comparison, "fossil", **options)
        start = next(index for index, line in enumerate(report) if line.startswith(f" {heading}"))
        return [int(line.split("/")[1]) for line in report[start + 1 : report.index("", start)]]

    assert pipelines("RELATIVE REGRESSIONS", relative_changes=()) == [2, 1]
    assert pipelines("ABSOLUTE REGRESSIONS", absolute_changes=("Instrs",)) == [1, 2]
    assert pipelines("SMALL RELATIVE IMPROVEMENTS", small_relative_changes=()) == [3]
    assert pipelines("AFFECTED SHADERS", affected_shaders=True) == [2, 3, 1]
    assert pipelines("WORST", worst=("Instrs",)) == [1, 2, 3]
    assert pipelines("BEST", best=("Instrs",)) == [2, 3, 1]


def test_markdown_leads_with_the_verdict_and_fits_a_comment():
    names = [f"{'long/' * 60}{n}" for n in range(200)]
    sides = (
        [program(name, **{f"m{m}": 100 + sign * (-1) ** n for m in range(30)}) for n, name in enumerate(names)]
        for sign in (0, 1)
    )
    report = render(compare_rows(*sides), "markdown")
    assert report.startswith("**Mixed: ")
    assert report.count("<details>") == report.count("</details>") > 0
    assert len(report) < 65536


def test_markdown_keeps_names_as_text():
    assert escape("<b>*a*|[x](y) _c_ code_size") == r"&lt;b&gt;\*a\*\|\[x\](y) \_c\_ code_size"
    assert escape("@all #1") == r"@&#8203;all \#&#8203;1"
    assert code("a|`<i>\nb") == r"<code>a\|\`&lt;i&gt; b</code>"
    assert next(folded("@all #1\n\n<b>", [])) == "<details><summary>@&#8203;all #&#8203;1 &lt;b&gt;</summary>"
    name = "</details><script>|`x`.frag"
    report = render(compare_rows([program(name, cycles=1)], [program(name, "failed", error="<img>")]), "markdown")
    assert "<script>" not in report
    assert "<img>" not in report


def test_json_document():
    before = [program("a", cycles=10, spills=0), program("b", cycles=1, spills=0)]
    after = [program("a", cycles=12, spills=0), program("b", "timeout")]
    document = json.loads(render(compare_rows(before, after), "json"))
    (comparison,) = document["comparisons"]
    assert (document["version"], comparison["target"], comparison["counts"]["lost"]) == (1, "vega", 1)
    cycles = comparison["metrics"]["cycles"]
    assert (cycles["before"], cycles["after"], cycles["relative"], cycles["hurt"]["count"]) == (10, 12, 0.2, 1)
    assert comparison["programs"]["affected"][0]["changes"] == {"cycles": [10, 12]}
    assert comparison["programs"]["lost"][0]["reason"] == "timeout"


SIDES = {
    "shader-db": intel("a/1", 5) + intel("b/1", 9, spills=2),
    "floats": "a/1 - FS shader: 0.25 cycles, 3.5 vgprs, 1.5 sgprs, 300.5 scratch, 2 code size\n",
    "radeonsi": radeonsi("a/1", 4) + "a/2.shader_test - LLVM compile failed\n",
    "fossilize": fossil(fossil_row(1, 5), fossil_row(2, 7, app="sea")),
    "json": json.dumps(program("1.frag", cycles=3, vgprs=4, sgprs=8)) + "\n",
    "failures": json.dumps(program("1.frag", "failed", stage=None, entry=None, error="boom")) + "\n",
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("before", SIDES)
def test_every_style_takes_every_format(style, before):
    everything = Options(affected_shaders=True, affected_apps=True, relative_changes=(), worst=())
    text = SIDES[before]
    for after in (text, text.replace("4", "6").replace("5", "0"), SIDES["failures"]):
        comparison = compare_logs(text, after)
        report = render(comparison, style, everything)
        assert "\x1b" not in report
        assert ("nothing" in report.lower()) == (comparison.shared_count == 0)


@pytest.mark.parametrize("style", STYLES)
def test_a_new_metric_needs_no_entry_anywhere(style):
    report = render(compare_rows([program("a", bank_conflicts=317)], [program("a", bank_conflicts=419)]), style)
    assert all(word in report for word in ("bank_conflicts", "317", "419"))


def test_colour_marks_direction():
    comparison = compare_logs(radeonsi("a/1", 4, size=100), radeonsi("a/1", 8, size=50))
    total = lines(comparison, "radeonsi", colour=True)[-1]
    assert "\x1b[1;31m  100.00 %" in total
    assert "\x1b[1;32m  -50.00 %" in total


def test_every_json_field_is_documented():
    before = [program(name, cycles=1, spills=0, code_hash="1") for name in "abc"]
    after = [program("a", cycles=2, spills=1), program("b", "failed"), {**before[2], "code_hash": "2"}]

    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    manual = (Path(__file__).parents[2] / "docs/reference/json.md").read_text(encoding="utf-8")
    fields = keys(json.loads(render(compare_rows(before, after), "json"))) - {"cycles", "spills"}
    assert {field for field in fields if not re.search(f'[`"]{field}[`"]', manual)} == set()
