"""Experiments whose right answers are known by construction."""

import json
import random
from dataclasses import replace

import polars as pl
import pytest

from shaderdelta.reports.experiments.analysis import Analysis
from shaderdelta.reports.experiments.conclusions import conclusions
from shaderdelta.reports.experiments.design import Axis, Design, Progress
from shaderdelta.reports.experiments.findings import trade_off
from shaderdelta.reports.experiments.render import remarks, render_lines
from shaderdelta.reports.experiments.search import trials_of
from shaderdelta.reports.measurements import Measurements
from shaderdelta.reports.metrics import builtin_metrics
from shaderdelta.support.errors import UserError

SHADERS = [f"{app}/{number}.frag" for app in ("sea", "sky", "ui") for number in range(10)]
BASE = {"instructions": 100, "cycles": 1000, "registers": 10, "code_size": 400, "spills": 0}


def side(target, change=lambda shader: {}, shaders=SHADERS):
    rows = []
    for shader in shaders:
        changed = dict(change(shader))
        status = changed.pop("status", "ok")
        metrics = BASE | changed if status == "ok" else {}
        program = {"shader": shader, "stage": "fragment", "target": target, "status": status}
        rows.append(program | {"metrics": metrics, "code_hash": str(metrics), "verified": "match"})
    return replace(Measurements.from_rows(rows), verifies=True)


def everywhere(**metrics):
    return lambda shader: metrics


def only(prefix, **metrics):
    return lambda shader: metrics if shader.startswith(prefix) else {}


def analyse(*changes, vary=None, gen9=None, groups=None, shaders=SHADERS, **goal):
    axes = tuple(map(Axis.parse, vary or [f"k=1..{len(changes)}"]))
    by_target = {"vega": changes} | ({"gen9": gen9} if gen9 else {})
    measured = {
        target: [side(target, change, shaders) for change in (everywhere(), *each)]
        for target, each in by_target.items()
    }
    return Analysis(Design(axes, **goal), measured, groups or {}, builtin_metrics())


def test_totals_geometric_mean_and_counts():
    analysis = analyse(lambda shader: {"cycles": {"sea": 500, "sky": 2000, "ui": 1000}[shader.split("/")[0]]})

    effect = analysis.targets["vega"].effects("cycles")[0]

    assert (effect.change.helped.count, effect.change.hurt.count, effect.groups) == (10, 10, 20)
    assert effect.total.value == pytest.approx(5000 / 30000)
    assert effect.geometric_mean.value == pytest.approx(0)
    assert effect.geometric_mean.interval.low < 0 < effect.geometric_mean.interval.high


def test_the_best_candidate_that_breaks_no_constraint_is_recommended():
    spilling = everywhere(cycles=700, spills=2)

    analysis = analyse(everywhere(cycles=900), everywhere(cycles=800), spilling)

    assert conclusions(analysis) == [
        "Recommended: k=2, which is 20.00% better (95% interval 20.00% to 20.00%; objective: cycles on vega; "
        "constraints: lost, spilling).",
        "k=3 has the best total, but 30 programs started to spill.",
        "The recommendation holds when each of the 3 apps is left out in turn.",
    ]
    assert analyse(everywhere(cycles=900), spilling, constraints=()).recommendations[0].candidate == 1


def test_the_objective_knows_its_direction():
    analysis = analyse(everywhere(registers=12), everywhere(registers=8), objective="registers")
    assert analysis.recommendations[0].candidate == 1


def test_a_miscompile_is_never_recommended():
    def broken(shader):
        return {"status": "miscompiled"} if shader == SHADERS[0] else {"cycles": 1}

    analysis = analyse(broken, constraints=())

    assert conclusions(analysis)[:2] == [
        "The data supports no change (objective: cycles on vega; constraints: none).",
        "k=1 has the best total, but 1 program miscompiled.",
    ]


def test_permutations_of_one_shader_are_one_piece_of_evidence():
    permutations = [f"uber/{number}.frag" for number in range(200)]
    arguments = {"shaders": SHADERS + permutations}

    as_strangers = analyse(only("uber", cycles=900), **arguments)
    as_one_group = analyse(only("uber", cycles=900), groups=dict.fromkeys(permutations, "uber"), **arguments)

    assert as_strangers.recommendations[0].candidate == 0
    assert as_one_group.recommendations[0].candidate is None
    assert as_one_group.targets["vega"].effects("cycles")[0].groups == 1
    assert "k=1 has the best total, but its interval reaches zero." in conclusions(as_one_group)


def test_a_choice_that_rests_on_one_app_says_so():
    analysis = analyse(only("sky", cycles=500), everywhere(cycles=990))

    assert analysis.recommendations[0].without_app == {"sea": 0, "sky": 1, "ui": 0}
    assert "The recommendation depends on 1 of 3 apps: without sky it is k=2." in conclusions(analysis)


@pytest.mark.parametrize("constraint", ["spilling", "spilling>1%", "spills>0"])
def test_a_constraint_that_only_one_app_breaks_is_lifted_without_it(constraint):
    analysis = analyse(lambda shader: {"cycles": 900, "spills": int("sky" in shader)}, constraints=(constraint,))
    assert analysis.recommendations[0].without_app == {"sea": None, "sky": 0, "ui": None}


def test_a_candidate_is_beaten_only_on_all_four_metrics():
    analysis = analyse(
        everywhere(cycles=900), everywhere(cycles=900, code_size=396), everywhere(cycles=800, registers=11)
    )

    assert analysis.targets["vega"].beaten_by == [1, None, None]
    assert remarks(analysis, "vega", 0) == ["beaten by 2"]


def test_targets_that_disagree():
    vega, gen9 = [everywhere(cycles=900), everywhere(cycles=600)], [everywhere(cycles=900), everywhere(cycles=1300)]

    analysis = analyse(*vega, gen9=gen9)

    assert [each.candidate for each in analysis.recommendations] == [0, 1, 0]
    assert "The targets disagree: vega alone gives k=2; gen9 alone gives k=1." in conclusions(analysis)


def test_an_objective_counts_only_on_the_targets_that_report_it():
    measured = {
        "vega": [side("vega", everywhere(vgprs=40)), side("vega", everywhere(vgprs=30))],
        "gen9": [side("gen9")] * 2,
    }

    def analysis(objective):
        return Analysis(Design((Axis.parse("k=1"),), objective), measured, {}, builtin_metrics())

    assert conclusions(analysis("vgprs")) == [
        "Recommended: k=1, which is 25.00% better (95% interval 25.00% to 25.00%; objective: vgprs on vega; "
        "constraints: lost, spilling).",
        "There is no vgprs on gen9, so only the constraints count there.",
        "The recommendation holds when each of the 3 apps is left out in turn.",
    ]
    with pytest.raises(UserError, match="the metric sends is not reported on vega or gen9"):
        analysis("sends")


def test_the_luckiest_of_many_candidates_that_do_nothing_is_not_recommended():
    shaders, chance = [f"app/{number}.frag" for number in range(60)], random.Random(0)
    noise = [{shader: {"cycles": 1000 + chance.randint(-50, 50)} for shader in shaders}.get for _ in range(60)]

    together = analyse(*noise, shaders=shaders)
    luckiest = together.recommendations[0].passed_over
    alone = analyse(noise[luckiest], shaders=shaders)

    assert (alone.recommendations[0].candidate, together.recommendations[0].candidate) == (0, None)
    wide, narrow = together.targets["vega"].effects("cycles")[luckiest], alone.targets["vega"].effects("cycles")[0]
    assert wide.total.interval.low < narrow.total.interval.low < narrow.total.interval.high < wide.total.interval.high
    copies = analyse(*[noise[luckiest]] * 5, shaders=shaders)
    assert copies.recommendations[0].worsening == alone.recommendations[0].worsening


def search_over(*changes, **arguments):
    progress = Progress(tuple((str(value),) for value in range(1, 1 + len(changes))))
    return analyse(*changes, search=len(changes), progress=progress, **arguments)


def test_a_search_chooses_without_the_held_out_apps_and_is_judged_on_them():
    [held_out] = search_over(everywhere()).split.apps

    def gaining(searched, others):
        return lambda shader: {"cycles": 1000 - (others if shader.startswith(held_out) else searched)}

    honest = search_over(gaining(100, 50), gaining(90, 900))
    fitted = search_over(gaining(100, -10), gaining(50, 50))

    assert [trial.score for trial in trials_of(honest)] == pytest.approx([-0.1, -0.09])
    assert conclusions(honest)[0].startswith("Recommended: k=1, which is 5.00% better on the apps held out")
    assert conclusions(honest)[1] == "It is 10.00% better on the apps searched, and 8.33% better on the whole corpus."
    assert conclusions(honest)[2].startswith("On the whole corpus the best is k=2, 36.00% better, but no app is left")
    assert fitted.recommendations[0].candidate is None
    assert conclusions(fitted)[0].startswith("The held-out apps do not confirm a gain")
    assert "10.00% better on the apps searched, and 1.00% worse on those held out" in conclusions(fitted)[1]


def test_a_tie_goes_to_the_value_nearest_the_baselines():
    assert search_over(*[everywhere(cycles=900)] * 4, baseline=("3",)).recommendations[0].candidate == 2
    assert analyse(*[everywhere(cycles=900)] * 4, baseline=("9",)).recommendations[0].candidate == 3


def test_a_look_alike_of_a_searched_shader_is_not_held_out():
    shared = {f"{app}/0.frag": "engine" for app in ("sea", "sky", "ui")}
    split = search_over(everywhere(), groups=shared).split
    assert (len(split.searched), len(split.held_out)) == (20, 9)
    assert "may be fitted to this corpus" in conclusions(search_over(everywhere(cycles=9), shaders=SHADERS[:10]))[-1]


def test_the_trade_off_has_what_no_allowed_candidate_beats_in_both():
    pairs = [(900, 12, 0), (950, 11, 0), (960, 11, 0), (1100, 8, 0), (500, 5, 1)]
    found = trade_off(search_over(*(everywhere(cycles=c, registers=r, spills=s) for c, r, s in pairs)))
    assert (found.metrics, found.front) == (("cycles", "registers"), [0, 1, None, 3])


@pytest.mark.parametrize(
    ("cycles", "sentence"),
    [
        ([990, 950, 950, 900], "costs nothing: the best tied candidate, a=2 b=2 (-10.00%), is the grid's best."),
        (
            [990, 800, 950, 900],
            "the best tied candidate is a=2 b=2 (-10.00%), and the grid's best is a=1 b=2 (-20.00%).",
        ),
    ],
)
def test_should_those_thresholds_be_tied_together(cycles, sentence):
    analysis = analyse(*(everywhere(cycles=each) for each in cycles), vary=["a=1,2", "b=1,2"])

    assert analysis.tied == [0, 3]
    assert conclusions(analysis)[-1].endswith(sentence)
    assert "vega: the tied sweep" in render_lines("grid", "HEAD", analysis, None)


def test_identical_code_is_a_warning_and_so_is_no_code():
    same, failed = everywhere(cycles=900), everywhere(status="failed")

    assert analyse(everywhere(), everywhere()).warnings[0].endswith("No shader reaches a decision that they change.")
    assert analyse(same).warnings == analyse(same, everywhere()).warnings == analyse(same, same).warnings == []
    first, *_, last = conclusions(analyse(same, same))
    assert first.startswith("Recommended: k=1, which is 10.00% better")
    assert last == "The candidates all gave the same code as each other, but not as the baseline."
    assert analyse(failed).warnings == ["No program compiled on vega, so nothing was compared there."]


def test_every_style_shows_the_same_figure_and_a_name_stays_text():
    analysis = analyse(everywhere(cycles=875))

    text, markdown, document, shader_db = (
        "\n".join(render_lines("<b>|x", "HEAD", analysis, style)) for style in (None, "markdown", "json", "shader-db")
    )

    assert "-12.50%" in text
    assert "-12.50%" in markdown
    assert "<b>" not in markdown
    assert json.loads(document)["candidates"][0]["targets"]["vega"]["metrics"]["cycles"]["total"]["value"] == -0.125
    assert "total cycles in shared programs: 30000 -> 26250 (-12.50%)" in shader_db


def test_tied_knobs_get_a_short_name_and_the_command_spells_them_out():
    analysis = analyse(everywhere(cycles=900), vary=["a.threshold,b.threshold=3"])
    lines = list(render_lines("tied", "HEAD", analysis, None))
    assert lines[2].startswith("Recommended: each threshold=3, which is 10.00% better")
    assert lines[4].endswith(": shaderdelta compare HEAD HEAD:a.threshold=3,b.threshold=3")
    assert Design((Axis.parse("a,b=1"), Axis.parse("c=2"))).label("12") == "tied knobs=1 c=2"
    assert Design((Axis.parse("a,b=1"), Axis.parse("c,d=2"))).label("12") == "a,b=1 c,d=2"


def test_a_tiny_gain_is_not_called_zero():
    assert "which is <0.01% better" in conclusions(analyse(everywhere(cycles=999.99)))[0]


def test_a_total_over_fewer_programs_shows_its_own_baseline():
    text = "\n".join(render_lines("lossy", "HEAD", analyse(only("sky", status="failed")), None))
    assert "cycles, from 30000 in 30 programs" in text
    assert "20000 -> 20000" in text


def test_equal_metrics_are_not_called_equal_code_without_hashes():
    unhashed = replace(side("gpu"), frame=side("gpu").frame.with_columns(code_hash=pl.lit(None, pl.String)))
    analysis = Analysis(Design((Axis.parse("k=1,2"),)), {"gpu": [unhashed] * 3}, {}, builtin_metrics())
    assert analysis.warnings[0].startswith("Every value gave the same metrics as the baseline.")
    assert remarks(analysis, "gpu", 1) == ["same metrics as 1"]


def test_axes_tie_knobs_and_expand_ranges():
    design = Design((Axis.parse(" a, b = 1..3, 3, 8 "), Axis.parse("c=x")))
    assert list(map(design.knobs_at, design.points)) == [{"a": v, "b": v, "c": "x"} for v in "1238"]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        (["a"], "expected KNOB=V1,V2"),
        (["=1"], "expected KNOB=V1,V2"),
        (["a=3..1"], "the range 3..1 is empty"),
        (["a=1", "A=2"], "a is varied twice"),
        (["a=0..999999999", "b=1"], "at most 256 candidates, and this has 1,000,000,000"),
        (["a=0..999,2000"], "the range 0..999 has more than 256 values, so it must stand alone"),
        (["a=1..20", "b=1..20"], "at most 256 candidates, and this has 400"),
    ],
)
def test_a_bad_design(vary, message):
    with pytest.raises(UserError, match=message):
        Design(tuple(map(Axis.parse, vary)))
