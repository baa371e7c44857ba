"""What the forms of experiments and reviews accept and refuse."""

import pytest

from shaderdelta.dashboard.components.formatting import without_commands
from shaderdelta.dashboard.pages.experiment_form import suggested_values
from shaderdelta.dashboard.security.access import sign_in_every_visitor
from shaderdelta.service.experiments import get_experiment, list_experiments
from shaderdelta.service.reviews import list_reviews
from shaderdelta.support.errors import UserError
from shaderdelta.toolchains.interface import Knob
from tests.api.service import Service
from tests.api.test_access import submit
from tests.dashboard.reading import files, perform


@pytest.mark.parametrize(
    ("knob", "values"),
    [
        (Knob("k", "int", 4, minimum=0), ["0", "2", "4", "8", "16"]),
        (Knob("k", "int", 128, minimum=16, maximum=128), ["16", "64", "128"]),
        (Knob("k", "bool", True), ["false"]),
        (Knob("k", "str", "web", choices=["web", "trigger"]), ["trigger"]),
        (Knob("k", "int", None), []),
    ],
)
def test_the_form_suggests_values_that_the_knob_takes(knob, values):
    assert suggested_values(knob) == values


def test_pipeline_files_and_knobs_make_a_grid(project):
    tracker = project.tracker()
    pipelines = files(low=b"fold.threshold = 1", high="# a/b\r\nfold.threshold = 4".encode("utf-16"))
    rows = {"knobs2": "faults.jumps", "values2": "false, true"}
    perform("experiment", tracker, name="grid", only="water/*", pipelines=pipelines, **rows)

    baseline, *candidates = get_experiment(tracker, "grid").runs
    assert [(run.pipeline, run.knobs["faults.jumps"]) for run in candidates] == [
        (name, jumps) for name in ("low", "high") for jumps in (False, True)
    ]
    assert "water/*" in baseline.selection
    with Service(tracker, executes=False) as service:
        assert service.get(f"/runs/{candidates[0].id}")["knobs"] == {"pipeline": "low", "faults.jumps": False}


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("experiment", {}, "needs something to vary"),
        ("experiment", {"pipelines": files(a=b"[knobs]\nx = [{y = '../z'}]")}, "'../z' looks like a path"),
        ("experiment", {"pipelines": files(a=b"[knobs")}, "a: not valid TOML"),
        ("experiment", {"knobs0": "fold.threshold", "values1": "1,2"}, "the values '1, 2' have no knob"),
        ("experiment", {"knobs0": "fold.threshold", "search": "many"}, "must be a whole number, not 'many'"),
        ("experiment", {"knobs0": "fold.threshold", "constraints": "lots"}, "Did you mean 'lost'"),
        ("experiment", {"knobs0": "fold.threshold", "constraints": "sends>0"}, "sends is not reported on vega or gen9"),
        ("experiment", {"knobs0": "fold.threshold", "objective": "vgprs"}, "vgprs is not reported on vega or gen9"),
        ("experiment", {"pipelines": ["a"]}, "did not arrive whole"),
        ("experiment", {"pipelines": {"a": "b"}}, "did not arrive whole"),
        ("review", {}, "either commits or patch files"),
        ("review", {"commits": "HEAD", "patches": files(a=b"x")}, "either commits or patch files"),
        ("review", {"commits": "HEAD", "base": "HEAD~"}, "have their own base"),
        ("review", {"commits": "HEAD..WORKTREE"}, "the server's own files"),
        ("review", {"patches": files(notes=b"Hello")}, "notes: there is no patch here"),
    ],
)
def test_a_refused_form_says_why_and_starts_nothing(tracker, action, fields, cause):
    with pytest.raises(UserError, match=cause):
        perform(action, tracker, **fields)
    assert list_experiments(tracker) == list_reviews(tracker) == []


def test_a_visitor_of_the_demo_cannot_review_where_a_patch_would_run(tracker):
    with Service(tracker, executes=False) as service:
        sign_in_every_visitor(service.flask, tracker)
        browser = service.flask.test_client()
        browser.get("/")
        assert "Cancelled 0 runs" in submit(browser, "cancel").text
        assert "Sign in" in submit(browser, "review", commits="HEAD").text


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("unknown revision 'a:b'. Here, knobs are set with --set.", "unknown revision 'a:b'."),
        ("no shader matches --only '--only'. Try `shaderdelta status`.", "no shader matches “Only” '--only'."),
        ("it does not build.\ncc --only: no. Try --help.", "it does not build.\ncc --only: no. Try --help."),
    ],
)
def test_a_message_names_fields_in_place_of_flags(message, expected):
    assert without_commands(message, {"--only": "Only"}) == expected
