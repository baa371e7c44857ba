import runpy
from dataclasses import replace

import pytest

from shaderdelta.compiler import pipeline, server
from shaderdelta.compiler.cache import within
from shaderdelta.compiler.errors import ConfigurationError, InvalidIRError
from shaderdelta.compiler.ir import Builder, ops, parse_module
from shaderdelta.compiler.knobs import Knob, Knobs
from shaderdelta.compiler.pipeline import KNOBS, PASSES, configure, default_pipeline
from shaderdelta.compiler.runner import Runner, function_pass


def test_settings_override_the_file_which_overrides_the_defaults():
    text = '[fold_phis]\nthreshold = 7\nbudget = "per-arm"\n'

    knobs = configure(text, {"fold_phis.threshold": "9"}).knobs

    assert (knobs["fold_phis.threshold"], knobs["fold_phis.budget"], knobs["speculate.threshold"]) == (9, "per-arm", 2)
    assert knobs.keys() == KNOBS.keys()


def test_the_default_file_sets_knobs_as_any_other_does(monkeypatch):
    edited = 'passes = ["fold-phis"]\n[fold_phis]\nthreshold = 6\n'
    monkeypatch.setattr(pipeline, "default_pipeline", lambda: edited)

    assert configure() == configure(edited)
    assert configure("speculate.threshold = 1").knobs["fold_phis.threshold"] == 6
    assert configure("fold_phis.threshold = 1").knobs["fold_phis.threshold"] == 1
    assert {knob["name"]: knob["default"] for knob in server.greeting()["knobs"]}["fold_phis.threshold"] == 6


def test_a_mistake_in_the_default_file_is_named_and_the_compiler_still_greets(monkeypatch):
    monkeypatch.setattr(pipeline, "default_pipeline", lambda: 'passes = [\n"fold_fis"]')

    assert server.greeting()["knobs"]
    with pytest.raises(ConfigurationError, match=r"compiler's pipeline\.toml: unknown pass 'fold_fis'"):
        configure()


def test_a_copied_knob_cannot_silently_replace_the_default_of_its_original(monkeypatch):
    copied = replace(PASSES["speculate"], knobs=(Knob("fold_phis.threshold", 9, ""),))
    monkeypatch.setattr("shaderdelta.compiler.passes.speculate.speculate", copied)

    with pytest.raises(ImportError, match=r"two knobs are named fold_phis\.threshold"):
        runpy.run_path(pipeline.__file__, run_name=pipeline.__name__)


def test_a_default_below_the_minimum_does_not_stand_in_for_the_minimum():
    knobs = Knobs({})
    assert not knobs.allows(Knob("a.limit", 0, "", minimum=1), 1)
    assert not within(knobs.ranges, {"a.limit": 1})


def test_the_default_file_is_the_default_configuration_and_uses_every_pass():
    assert configure(default_pipeline()) == configure()
    assert [name for name in PASSES if f'"{name}"' not in default_pipeline()] == []


@pytest.mark.parametrize(
    "text",
    ['fold_phis.budget = "per-arm"', '"fold_phis.budget" = "per_arm"', '\n\n[Fold-Phis]\nBUDGET = "Per-Arm"  # each'],
)
def test_spellings_of_one_setting(text):
    assert configure(text) == configure(settings={"fold_phis.budget": "per-arm"}) != configure()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[fold_phis]\n\nthreshhold = 3",
            "p.toml: unknown knob 'fold_phis.threshhold'. Did you mean 'fold_phis.threshold'?",
        ),
        (
            "[speculate]\nthreshold = 1\n[fold_phis]\nthreshold = -1",
            "p.toml: fold_phis.threshold must be a whole number",
        ),
        (
            "[fold_phis]\nthreshold = 2.5",
            "p.toml: fold_phis.threshold must be a whole number from 0 to 1000000, not '2.5'",
        ),
        ("[fold_phis]\nthreshold = true", "must be a whole number"),
        ('[fold_phis]\nbudget = "each"', "p.toml: fold_phis.budget must be total or per-arm, not 'each'"),
        ("[cse]\nenabled = 2", "cse.enabled must be true or false"),
        ("[cse]\nenabled = true\nEnabled = false", "cse.enabled is set twice"),
        ('# inlin\npasses = [\n"cse",\n["inlin"]]', "p.toml: unknown pass 'inlin'. Did you mean 'inline'?"),
        ('[cse]\npasses = ["cse"]', "p.toml: cse.passes is a list, but the only list is `passes`"),
        ('passes = "cse"', "p.toml: `passes` takes a list"),
        ("passes = " + "[" * 20 + "]" * 20, "may be nested at most 8 deep"),
        ("passes = " + "[" * 30_000, "p.toml: not valid TOML"),
        ("[fold_phis\n", "p.toml: not valid TOML"),
        ("#" * 100_001, "at most 100,000 characters"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_names_the_place_and_the_cause(text, message):
    with pytest.raises(ConfigurationError) as raised:
        configure(text, file_name="p.toml")
    assert message in str(raised.value)


def test_a_budget_remembers_the_values_that_give_the_same_answers():
    budget, knobs = Knob("budget", 4, ""), Knobs({"budget": 4})

    assert [knobs.allows(budget, cost) for cost in (1, 3, 7, 9)] == [True, True, False, False]
    assert [value for value in range(12) if within(knobs.ranges, {"budget": value})] == [3, 4, 5, 6]
    assert knobs[budget] == 4
    assert [value for value in range(12) if within(knobs.ranges, {"budget": value})] == [4]


SHADER = "vertex shader\nentry main() {\n%x: f32 = input location=0\noutput %x\n}"


@function_pass()
def add_copy(function, context):
    output = function.body.first.last
    output.set_arg(0, Builder.at(output).emit(ops.COPY, output.args[0]))
    context.fired()


def test_passes_that_undo_each_other_are_stopped_and_named():
    runner = Runner(parse_module(SHADER), Knobs({"pipeline.max_rounds": 5}))
    runner.run([[add_copy, PASSES["cse"], PASSES["propagate_copies"]]])

    assert runner.record.fired == {"add_copy": 5, "propagate_copies": 5}
    assert runner.record.warnings == [
        "no fixed point after 5 rounds; these may be undoing each other: add_copy, propagate_copies"
    ]


def test_the_groups_round_a_stopped_one_do_not_multiply_its_rounds():
    runner = Runner(parse_module(SHADER), Knobs({"pipeline.max_rounds": 5}))
    runner.run([[[[[add_copy, PASSES["propagate_copies"]], PASSES["cse"]]]]])

    assert runner.record.fired["add_copy"] == 5
    assert len(runner.record.warnings) == 1


def test_a_pass_that_crashes_is_named():
    @function_pass()
    def careless(function, context):
        raise KeyError("oops")

    with pytest.raises(InvalidIRError, match="careless crashed: KeyError"):
        Runner(parse_module(SHADER), Knobs({})).run([careless])
