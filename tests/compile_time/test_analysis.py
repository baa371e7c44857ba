"""The statistics, on made-up noise."""

import random

from shaderdelta.reports.compile_time.analysis import analyse
from shaderdelta.reports.compile_time.intervals import estimate_change
from shaderdelta.reports.compile_time.samples import Cost, Pair, Round, Samples
from shaderdelta.reports.rules import parse_rule


def claims_a_change_at_any_look(rng, change):
    costs = [(rng.gauss(1, 0.02), rng.gauss(1 + change, 0.02)) for _ in range(25)]
    return any((found := estimate_change(costs[:count])) and found.is_measurable for count in range(1, 26))


def test_looking_after_every_round_keeps_the_error_rate():
    rng = random.Random(1)
    assert sum(claims_a_change_at_any_look(rng, 0) for _ in range(400)) <= 20
    assert sum(claims_a_change_at_any_look(rng, 0.05) for _ in range(100)) == 100


def test_a_process_that_is_slow_for_all_its_life_is_one_observation():
    biases = [1.03, 0.99, 1.02, 0.98, 1.03, 1.01]
    rounds = [Round([Pair(f"{index}", Cost(1), Cost(bias)) for index in range(200)]) for bias in biases]
    result = analyse(Samples("vega", 200, rounds))
    assert (result.verdict, result.slowest_shaders) == ("no measurable change", {})


def test_instructions_count_only_if_every_compile_has_them():
    rounds = [Round([Pair("a", Cost(1, 100), Cost(1, 110))]) for _ in range(6)]
    counted = analyse(Samples("vega", 1, rounds))
    assert (counted.unit, counted.verdict) == ("instructions", "slower")
    mixed = analyse(Samples("vega", 1, [*rounds, Round([Pair("a", Cost(1, 100), Cost(1))])]))
    assert (mixed.unit, mixed.verdict) == ("seconds", "no measurable change")


def test_a_gate_fails_while_its_limit_is_inside_an_interval_that_the_budget_left_wide():
    rounds = [Round([Pair("a", Cost(1), Cost(after))]) for after in (0.95, 1.05) * 4]
    result = analyse(Samples("vega", 1, rounds))
    assert (result.verdict, result.is_settled) == ("no measurable change", False)
    assert "the budget was too small" in parse_rule("compile-time>2%", timed=True).check_time(result)
    assert parse_rule("compile-time>90%", timed=True).check_time(result) is None
