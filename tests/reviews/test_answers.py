"""The answers for measurements that were made up, so that the right one is known."""

from dataclasses import replace

from shaderdelta.reports.comparison import Comparison
from shaderdelta.reports.diffs.cycles import Block
from shaderdelta.reports.diffs.explanation import CompiledProgram, Details, Explanation, ProgramKey
from shaderdelta.reports.diffs.passes import PassRecord
from shaderdelta.reports.measurements import Measurements
from shaderdelta.reports.metrics import builtin_metrics
from shaderdelta.reports.reviews import sampling
from shaderdelta.reports.reviews.ablation import EVERYTHING_ELSE, KnobChanges, ablate
from shaderdelta.reports.reviews.answers import Answers, Mix, PatchReport, ReviewReport, Verification
from shaderdelta.reports.reviews.code import choose_examples
from shaderdelta.reports.reviews.commit_message import commit_message, left_out
from shaderdelta.reports.reviews.findings import target_answers
from shaderdelta.reports.reviews.grouping import group_programs
from shaderdelta.reports.reviews.markdown import MAX_SUMMARY_LENGTH, sections, summary
from shaderdelta.reports.reviews.targets import find_disagreements, with_reasons
from shaderdelta.reports.reviews.verification import count_verdicts


def row(shader, variant=None, target="vega", status="ok", verified=None, code_hash=None, **metrics):
    names = {"shader": shader, "entry": "main", "stage": "fragment", "variant": variant, "target": target}
    return names | {"status": status, "verified": verified, "code_hash": code_hash, "metrics": metrics}


def side(*rows):
    return Measurements.from_rows(rows, "side")


def key(shader, variant=None):
    return ProgramKey(shader, "main", "fragment", variant)


def answers_for(comparisons, explanations=()):
    targets = [
        target_answers(each, (1, 2), Verification(), None, [e for e in explanations if e.target == each.target], {})
        for each in comparisons
    ]
    disagreements = with_reasons(find_disagreements(comparisons), explanations)
    return Answers(targets, disagreements, Mix(0, 0, {}, []), [], {}, [], "")


def report_for(answers, patches=1, subject="A patch"):
    return ReviewReport(1, subject, "abc", "review", answers, [PatchReport(subject, None, None, answers)] * patches)


def test_fewer_instructions_but_more_cycles_are_put_down_to_the_block_that_waits():
    load, add, mul = "buffer_load_dword v1, v0", "v_add_f32 v2, v0, v0", "v_mul_f32 v3, v2, v2"
    rest = ["s_waitcnt vmcnt(0)", "v_sub_f32 v4, v1, v3"]
    before = "\n".join(["BB0:", "s_mov_b32 s0, 1", "v_mov_b32 v5, s0", "BB1:", load, add, mul, *rest])
    after = "\n".join(["BB0:", "s_mov_b32 s0, 1", "BB1:", add, mul, load, *rest])
    before, after = before.replace("BB1:", "BB1:\nv_rcp_f32 v9, v8"), after.replace("BB1:", "BB1:\nv_rcp_f32 v9, v8")
    old, new = {"instructions": 8, "cycles": 2568}, {"instructions": 7, "cycles": 2628}
    explanation = Explanation(
        key("a"),
        "vega",
        CompiledProgram(
            "ok", None, old, "1", before, Details(blocks=[Block("BB0", 8, 0, 1), Block("BB1", 24, 296, 8)])
        ),
        CompiledProgram("ok", None, new, "2", after, Details(blocks=[Block("BB0", 4, 0, 1), Block("BB1", 24, 304, 8)])),
    )
    answers = answers_for([Comparison(side(row("a", **old)), side(row("a", **new)))], [explanation])

    [program] = answers.targets[0].programs
    assert (program.direction, program.added, program.removed, program.moved) == ("HURT", {}, {"copy": 1}, 1)
    text = dict(sections(answers))["Did the schedule change?"]
    assert "-1 copy; 1 reordered | BB1: +64 waiting; BB0: -4 issuing" in text
    assert "In 1, cycles moved against the count of instructions" in text


def test_targets_that_disagree_are_called_out_with_the_pass_that_refused():
    vega = Comparison(side(row("a", cycles=100), row("b", cycles=9)), side(row("a", cycles=80), row("b", cycles=8)))
    old, new = (
        side(*(row(name, width, "gen9", cycles=cycles) for name, cycles in each for width in ("SIMD8", "SIMD16")))
        for each in ([("a", 100), ("b", 9)], [("a", 130), ("b", 8)])
    )
    fused, refused = PassRecord(2), PassRecord(0, {"its product has two users": 2})
    sides = (CompiledProgram("ok", details=Details({"gen9:fuse": record}, {"fmul": 2})) for record in (fused, refused))
    answers = answers_for([vega, Comparison(old, new)], [Explanation(key("a", "SIMD8"), "gen9", *sides)])

    found = answers.disagreements
    assert (found.metrics, found.opposed, found.one_sided) == (["cycles"], 1, 0)
    text = dict(sections(answers))["Do the targets agree?"]
    assert "disagree on cycles:** -19.27% on vega, +26.61% on gen9" in text
    assert "| `a FS` | vega: helped | cycles 100 -&gt; 80 |" in text
    assert "`gen9:fuse` fired 2 -&gt; fired 0, refused: 2 its product has two users" in text
    assert "`b FS`" not in text


def test_an_ablation_adds_up_over_the_programs_that_every_part_compiles():
    def cycles(value, fragile="ok"):
        return side(row("a", cycles=value), row("fragile", status=fragile, cycles=value * 1000))

    alone = {"first": cycles(88), "second": cycles(97, fragile="failed")}
    ablation = ablate(Comparison(cycles(100), cycles(70)), cycles(98), alone)
    assert ablation.programs == 1
    assert ablation.parts == {"first": {"cycles": -10}, "second": {"cycles": -1}, EVERYTHING_ELSE: {"cycles": -2}}
    assert (ablation.interaction, ablation.whole) == ({"cycles": -17}, {"cycles": -30})


def test_an_ablation_leaves_out_a_value_that_one_part_lacks():
    def registers(value, linked):
        return side(row("a", registers=value), row("calls", registers=linked))

    ablation = ablate(Comparison(registers(10, 50), registers(8, 50)), None, {"inline": registers(8, None)})
    assert (ablation.parts, ablation.interaction) == ({"inline": {"registers": -2}}, {"registers": 0})


def test_a_shader_s_figures_take_in_the_variants_that_did_not_change():
    vega = Comparison(side(row("a", cycles=100)), side(row("a", cycles=80)))
    old, new = (side(row("a", "SIMD8", "gen9", cycles=n), row("a", "SIMD16", "gen9", cycles=500)) for n in (100, 130))
    [example] = find_disagreements([vega, Comparison(old, new)]).examples
    assert example.outcomes[1].metrics == {"cycles": (600, 630)}


def test_a_commit_message_has_only_results_and_the_review_says_what_the_loop_rule_hid():
    old, new = (
        side(row("a", code_size=5, loops=loops), *(row(name, code_size=size, loops=0) for name in "bcde"))
        for loops, size in ((1, 90), (0, 80))
    )
    comparisons = [Comparison(old, replace(new, partial="--only 'sky'", notes=("not verified.",)))]
    message = commit_message(comparisons)
    assert message.startswith("Results on vega, for only some shaders (--only 'sky'):\n")
    assert "\nCode size is helped.\n" in message
    assert "note" not in message
    assert next(left_out(comparisons)).startswith("the loop count of 1 program on vega changed.")


def test_the_suggested_experiment_is_within_the_limit_and_quoted():
    def suggestion(knobs):
        answers = replace(answers_for([]), knobs=knobs)
        return dict(sections(answers))["Should the thresholds be tied together?"]

    assert "--vary a=2,3 --vary 'b;c=2,3'" in suggestion({"a": ("2", "3"), "b;c": ("2", "3")})
    assert "--vary a,b,c,d=0,1,2,3,9`" in suggestion({name: (str(old), "9") for old, name in enumerate("abcd")})


def test_a_knob_that_had_no_value_is_ablated_unless_it_came_with_the_compiler():
    before, after = {"knobs": {"old": 1, "same": True}}, {"knobs": {"old": 2, "same": True, "new": False}}
    assert KnobChanges.between(before, after, True) == ({"new": ("unset", "false"), "old": ("1", "2")}, True)
    assert KnobChanges.between(before, after, False) == ({"old": ("1", "2")}, False)


def test_programs_that_cross_a_line_of_register_pressure_are_listed_first():
    usual = {"registers": 20, "max_waves": 10, "spills": 0}
    before = [row(name, **usual) for name in ("grows", "waves", "spills")]
    before += [row(name, width, **usual) for name in ("width", "crash") for width in ("SIMD8", "SIMD16")]
    after = [
        row("grows", **usual | {"registers": 24}),
        row("waves", **usual | {"registers": 25, "max_waves": 9}),
        row("spills", **usual | {"spills": 3}),
        row("width", "SIMD8", **usual),
        row("crash", status="failed"),
    ]
    answers = answers_for([Comparison(side(*before), side(*after))])
    assert [(remark.program.name, remark.text) for remark in answers.targets[0].pressure.setbacks] == [
        ("spills FS", "starts to spill: spills 0 -> 3"),
        ("width FS SIMD16", "loses SIMD16"),
        ("waves FS", "loses occupancy: max_waves 10 -> 9"),
    ]
    assert [remark.program.shader for remark in answers.targets[0].failures] == ["crash"]
    text = summary(report_for(answers))
    assert text.index("`crash FS`") < text.index("loses SIMD16") < text.index("| Metric |")


def test_the_patch_is_blamed_only_for_new_miscompiles():
    results = {
        "same": {"verified": "match"},
        "good": {"verified": "match"},
        "unsure": {"verified": "inconclusive"},
        "bad": {"status": "miscompiled"},
        "always_bad": {"status": "miscompiled"},
        "same_always_bad": {"status": "miscompiled"},
        "unverified": {},
    }
    before = side(*(row(name, code_hash="old", **results[name] if "always" in name else {}) for name in results))
    after = side(*(row(name, code_hash="old" if "same" in name else "new", **own) for name, own in results.items()))
    verification = count_verdicts(comparison := Comparison(before, after))
    assert verification == Verification(changed=5, matched=1, inconclusive=1, miscompiled=1, miscompiled_before=1)
    assert (verification.unchecked, comparison.lost["shader"].to_list()) == (1, ["bad"])


def shrinking(name, removed):
    """A shader that loses these opcodes, and a cycle for each."""
    lines = [f"{opcode} v1, v0" for opcode in removed]
    before = CompiledProgram("ok", None, {"cycles": 9 + len(lines)}, "1", "\n".join([*lines, "s_endpgm"]))
    return Explanation(key(name), "vega", before, CompiledProgram("ok", None, {"cycles": 9}, "2", "s_endpgm"))


def test_examples_are_small_varied_and_show_only_public_code():
    explanations = [
        shrinking("private", ["v_secret"]),
        shrinking("large", ["v_a"] * 9),
        shrinking("small", ["v_b"]),
        shrinking("same_pattern", ["v_b"]),
        shrinking("same_family", ["v_c"] * 2),
        shrinking("medium", ["v_d"] * 3),
    ]
    table, lookalikes = builtin_metrics(), {"same_family": "small"}
    examples = choose_examples(explanations, lookalikes, lambda name: name != "private", table)
    assert [example.change.program.shader for example in examples] == ["small", "medium", "large"]
    assert "-v_b v1, v0" in examples[0].diff
    assert [example.diff for example in choose_examples(explanations, {}, lambda name: False, table)] == [None] * 3


def test_a_sample_is_spread_and_said_to_be_one(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_DIFFS", 2)
    comparison = Comparison(*(side(*(row(name, cycles=cycles) for name in "abcd")) for cycles in (10, 9)))
    chosen = sampling.programs_to_diff(comparison)
    assert [program.shader for program in chosen] == ["a", "c"]
    grouping = group_programs(sampling.changed_programs(comparison), [shrinking(name, ["v_a"]) for name in "ac"], {})
    assert grouping.sentence.startswith("4 programs, 1 distinct change in a sample of 2.")


def test_a_long_review_fits_a_comment_and_its_text_stays_text():
    name = "<img src=x>|@everyone `" + "x" * 300
    old, new = (side(*(row(f"{name}{n}", status=status, cycles=1) for n in range(50))) for status in ("ok", "failed"))
    answers = answers_for([Comparison(old, new)])
    report = report_for(answers, patches=200, subject=name)
    text = summary(replace(report, series=replace(answers, commit_message="```\n<b>")))
    assert len(text) <= MAX_SUMMARY_LENGTH
    assert "To fit a comment, this leaves out" in text
    assert "````text\n```\n<b>\n````" in text
    prose = text.partition("To reproduce it")[0]
    assert "<img" not in prose
    assert "@everyone" not in prose
