"""When each --fail-on rule fires."""

import pytest

from shaderdelta.reports.rules import check_rules, parse_rule
from shaderdelta.support.errors import UserError
from tests.reports.logs import compare_logs, compare_rows, intel, program

COMPARISON = compare_rows(
    [program("a", cycles=1000, max_waves=10, spills=0, copies=5), program("b", cycles=1)],
    [program("a", cycles=1005, max_waves=8, spills=2, copies=4), program("b", "failed")],
)


def fires(text, comparison=COMPARISON):
    return bool(check_rules([parse_rule(text)], [comparison]))


@pytest.mark.parametrize("rule", ["lost", "LOST", "failed", "hurt", "spilling", "changed", "lost>=1", "lost>49%"])
def test_event_fires(rule):
    assert fires(rule)


@pytest.mark.parametrize(
    "rule", ["spills>0", "spills>1000%", "cycles>4", "cycles>0.49%", "cycles>=0.5%", "latency>.1%", "waves>19%"]
)
def test_metric_fires(rule):
    assert fires(rule)


@pytest.mark.parametrize(
    "rule", ["miscompiled", "gained", "lost>1", "spills>2", "cycles>5", "cycles>0.5%", "copies>0", "waves>2"]
)
def test_holds(rule):
    assert not fires(rule)


def test_miscompile_fires_even_if_it_is_old():
    rows = [program("a", "miscompiled", cycles=1)]
    assert fires("miscompiled", compare_rows(rows, rows))


def test_newly_miscompiled_passes_only_what_was_wrong_before():
    wrong, right = program("a", "miscompiled", cycles=1), program("a", cycles=1)
    assert fires("newly-miscompiled", compare_rows([right], [wrong]))
    assert not fires("newly-miscompiled", compare_rows([wrong], [wrong]))
    assert "1 before the change too" in check_rules([parse_rule("miscompiled")], [compare_rows([wrong], [wrong])])[0]
    edited = compare_rows([right | {"shader_hash": "1"}], [wrong | {"shader_hash": "2"}])
    assert "were edited or added" in check_rules([parse_rule("newly-miscompiled")], [edited])[0]


def test_gates_ignore_the_loop_rule():
    assert fires("inst>0", compare_logs(intel("a", 5, loops=1), intel("a", 900)))


def test_spills_covers_amd():
    sides = ([program("a", spilled_sgprs=3, spilled_vgprs=count)] for count in (0, 1))
    assert check_rules([parse_rule("spills > 0")], [compare_rows(*sides)]) == [
        "--fail-on 'spills > 0': spilled_vgprs got worse: 0 -> 1 (from 0)"
    ]


def test_a_gate_does_not_pass_because_nothing_ran():
    assert fires("cycles>1%", compare_rows([program("a", cycles=1)], [program("a", "failed")]))


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("lots", "Did you mean 'lost'"),
        ("spills", "Quote it"),
        ("cycles<3", "cannot read the rule"),
        ("", "cannot read the rule"),
        ("cycels>1", "Did you mean 'cycles'"),
    ],
)
def test_bad_rule(rule, cause):
    with pytest.raises(UserError, match=cause):
        fires(rule)
