"""Searches and exact curves, whose candidates are chosen by jobs as they go."""

import json
import sys

import pytest

from shaderdelta import api
from shaderdelta.cli.progress import ProgressDisplay
from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.reports.experiments.design import Axis, Design
from shaderdelta.reports.experiments.search import Trial, next_batch
from shaderdelta.service import experiments, tasks
from shaderdelta.service.runs import get_runs
from shaderdelta.tracker.queue.status import batch_progress
from shaderdelta.worker.executor import Executor
from shaderdelta.worker.flips import find_flips
from testkit.projects import TOY_COMPILER, TOY_SHADERS, command, real_shaders, unlike_shaders, write_real_project
from testkit.waiting import wait_until
from tests.api.service import Service
from tests.dashboard.reading import drawn_now, text_of

VARY = ("fold.threshold=0,1,3", "faults.select=false,true")
FLAGS = [word for axis in VARY for word in ("--vary", axis)]


def experiment(*arguments):
    return json.loads(command("experiment", *arguments, "--style", "json").stdout)


def tried(design, score):
    trials = []
    while batch := next_batch(design, trials):
        trials += [Trial(point, score(*point), 0) for point in batch]
    return [trial.point for trial in trials]


def test_a_search_learns_repeats_nothing_and_follows_its_seed():
    def search(seed):
        design = Design((Axis.parse("a=0..30"), Axis.parse("b=0..30")), search=40, seed=seed)
        return tried(design, lambda a, b: abs(int(a) - 7) + abs(int(b) - 22))

    points = search(0)
    distances = [abs(int(a) - 7) + abs(int(b) - 22) for a, b in points]
    assert len(set(points)) == 40
    assert sum(distances[-10:]) < sum(distances[:10]) / 2
    assert points == search(0) != search(1)
    assert len(set(tried(Design((Axis.parse("a=1..3"), Axis.parse("b=1,2")), search=50), lambda a, b: 0))) == 6


def test_a_search_that_is_cancelled_and_restarted_at_every_step_ends_as_an_undisturbed_one(project):
    project.write_shaders(dict.fromkeys(TOY_SHADERS) | unlike_shaders(13))
    design = Design(tuple(map(Axis.parse, VARY)), search=6, seed=3)
    experiments.start_experiment(tracker := project.tracker(), design, name="stopped", author="night shift")

    def stored():
        return experiments.get_experiment(tracker, "stopped")

    sizes, percents = set(), []
    while tasks.status_of(tracker, stored()).state == "pending":
        with Executor(tracker.database) as executor:  # It stops one job after the search has grown.
            while executor.execute_next() and len(stored().runs) in sizes:
                pass
            executor.execute_next()
        sizes.add(len(stored().runs))
        if (status := tasks.cancel_unit(tracker, stored())).state == "cancelled":
            assert batch_progress(tracker) == {}
            percents.append(status.percent)
            assert "This experiment was cancelled" in text_of(drawn_now(tracker, "/experiment?name=stopped"))
            if len(percents) % 2:
                tasks.retry_unit(tracker, stored())
            else:
                experiments.start_experiment(tracker, design, name="stopped")

    assert len(percents) >= 4 and percents == sorted(percents) and percents[0] < 40
    with api.open_project() as opened:
        result = opened.experiment(*VARY, name="stopped", search=6, seed=3)
    resumed, design = result.report, Design.from_json(stored().design)
    assert design.points == tried(
        design, lambda threshold, fault: -(threshold == "3") * (0.6 if fault == "true" else 0.2)
    )

    # The fault saves the most, and is caught by verifying. The threshold alone gives the gain.
    assert result.recommended == {"fold.threshold": "3", "faults.select": "false"}
    outcomes = {tuple(each["values"]): each["targets"]["vega"] for each in resumed["candidates"]}
    assert outcomes["3", "true"]["violations"] == ["13 programs miscompiled"]
    assert resumed["recommendations"][0]["worsening"]["value"] == pytest.approx(-0.2)
    first, *others = resumed["search"]["ablation"]
    assert (first["name"], first["without"]) == ("fold.threshold", 0)
    assert [each["without"] for each in others] == [first["with_all"]]
    assert "Which knobs mattered" in command("experiment", "--name", "stopped", "--style", "markdown").stdout
    page = text_of(drawn_now(tracker, "/experiment?name=stopped"))
    assert "Put back fold.threshold" in page and "instructions against registers" in page
    assert "by night shift. fold.threshold=" in command("experiment").stdout
    command("experiment", *FLAGS, "--search", 6, "--seed", 4, "--name", "stopped", expect=2)


def test_a_server_searches_the_corpus_and_the_pipeline_as_they_were_at_the_start(project):
    project.commit("Fold less", {"pipeline.toml": "[fold]\nthreshold = 0\n"})
    body = {"vary": ["faults.jumps=false,true"], "search": 2, "only": ["sky/*"], "name": "jumps"}
    with Service(project.tracker()) as service:
        service.post("/experiments", 202, json=body)
        project.write_shaders({"sky/clouds.ir": "size=1"})
        project.commit("Fold more", {"pipeline.toml": "[fold]\nthreshold = 9\n"})
        done = service.finished("/experiments/jumps")
        assert "not reported on vega" in service.post("/experiments", 400, json=body | {"objective": "vgprs"})["error"]

    assert (done["search"], done["only"], done["author"]) == (2, "--only 'sky/*'", service.token_name)
    assert done["verdict"] == "The data supports no change"
    outcomes = {each["values"][0]: each["targets"]["vega"] for each in done["report"]["candidates"]}
    assert (outcomes["false"]["metrics"]["instructions"]["after"], outcomes["true"]["lost"]) == (300, 1)


def test_a_search_needs_optuna_and_says_so_before_it_stores_anything(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "shaderdelta[search]" in command("experiment", *FLAGS, "--search", 4, expect=2).stderr
    assert command("experiment").stdout.startswith("No experiments yet.")


def test_a_curve_costs_one_compile_for_each_flip(project, tmp_path, monkeypatch):
    activities = set()
    monkeypatch.setattr(ProgressDisplay, "show", lambda _, progress: activities.add(progress.activity))

    def once_it_shows(*arguments):
        wait_until(lambda: "Finding where decisions flip" in activities)
        return find_flips(*arguments)

    monkeypatch.setattr("shaderdelta.worker.session.find_flips", once_it_shows)
    tally = tmp_path / "tally"
    ranges = f"""
    open({str(tally)!r}, "a").write("x" * (not verify))
    arm = int(shader["arm"])
    code["holds_for"] = {{"fold.threshold": [arm, 10**9] if folded else [0, arm - 1]}}
    if verify and"""
    compiler = TOY_COMPILER.replace("\n    if verify and", ranges).replace("True}", 'True, "reports_ranges": True}')
    project.commit("Report ranges", {"compiler/__main__.py": compiler})

    curve = experiment("--vary", "fold.threshold=0..999999999")

    totals = {each["values"][0]: each["targets"]["vega"]["metrics"]["instructions"] for each in curve["candidates"]}
    assert {values: total["after"] for values, total in totals.items()} == {
        "0": 1000, "1..2": 990, "3": 980, "4..8": 970, "9..999999999": 960,
    }  # fmt: skip
    assert len(tally.read_text()) == 4 + 4  # the baseline, and one flip in each shader
    assert "The curve is exact from 0 to 999999999. The code changes at 4 values." in curve["conclusions"]
    assert "Tracing passes" not in activities


def test_the_built_in_compilers_curve_agrees_with_a_cold_compile_at_every_value(project):
    write_real_project(project)
    refused = command("experiment", "--vary", "fold_phis.threshold=1", "--objective", "sends", expect=2)
    assert "sends is not reported on vega" in refused.stderr
    assert get_runs(project.tracker(), [1]) == []

    curve = experiment("--vary", "fold_phis.threshold=0..1000")

    def cycles(value):
        configurations = [configure(settings={"fold_phis.threshold": value})]
        programs = (compile_shader("spirv", path.read_bytes(), configurations, ["vega"]) for path in real_shaders())
        return sum(program.code.metrics["cycles"] for [program] in programs)

    steps = {int(each["knobs"]["fold_phis.threshold"]): each["targets"]["vega"] for each in curve["candidates"]}
    assert len(steps) > 2
    for value in [*range(max(steps) + 2), 1000]:
        assert steps[max(start for start in steps if start <= value)]["metrics"]["cycles"]["after"] == cycles(value)


def test_each_target_declares_the_metrics_that_it_gives():
    for program in compile_shader("spirv", real_shaders()[0].read_bytes(), [configure()], list(TARGETS)):
        assert set(program.code.metrics) == set(TARGETS[program.target].metrics)
