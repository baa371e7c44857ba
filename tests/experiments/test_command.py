import json

import pytest

from shaderdelta.reports.experiments.design import Axis, Design
from shaderdelta.service.comparisons import compare
from shaderdelta.service.experiments import start_experiment
from shaderdelta.support.errors import InputError
from testkit.projects import command


def experiment(*arguments):
    return json.loads(command("experiment", *arguments, "--style", "json").stdout)


def instructions(document, target="vega"):
    return [candidate["targets"][target]["metrics"]["instructions"]["after"] for candidate in document["candidates"]]


def test_a_sweep_is_measured_on_all_targets_and_kept_by_name(project):
    project.configure(targets=["vega", "gen9"])

    sweep = experiment("--vary", "fold.threshold=0,3,9", "--name", "folds")

    assert instructions(sweep) == [1000, 980, 960]
    assert instructions(sweep, "gen9") == [2000, 1960, 1920]
    assert experiment("--name", "folds") == experiment("--vary", "fold.threshold=0,3,9", "--name", "folds") == sweep
    assert experiment("--name", "folds", "--objective", "registers")["objective"] == "registers"
    assert command("experiment").stdout.startswith("folds: 3 candidates of fold.threshold at ")


def test_a_name_is_not_taken_from_another_experiment_unasked(project):
    experiment("--vary", "fold.threshold=0", "--name", "folds")
    other = ["--vary", "fold.threshold=9", "--name", "folds"]

    assert "already another experiment named 'folds'" in command("experiment", *other, expect=2).stderr
    same_values = ["--vary", "fold.threshold=0", "--name", "folds", "--objective", "registers"]
    assert "Or --replace it." in command("experiment", *same_values, expect=2).stderr
    unnamed = [experiment("--vary", "fold.threshold=0", *goal)["name"] for goal in ([], ["--objective", "registers"])]
    assert [experiment("--name", name)["objective"] for name in unnamed] == ["instructions", "registers"]
    assert instructions(experiment("--name", "folds")) == [1000]
    assert instructions(experiment(*other, "--replace")) == [960]
    assert "Did you mean 'folds'?" in command("experiment", "--name", "fold", expect=2).stderr


def test_pipeline_files_are_candidates_and_sides(project):
    project.write({"low.toml": "[fold]\nthreshold = 0\n", "high.toml": "[fold]\r\nthreshold = 9\r\n".encode("utf-16")})

    assert instructions(experiment("--pipeline", "low.toml", "--pipeline", "high.toml")) == [1000, 960]
    assert "990 -> 960" in command("compare", "HEAD", "HEAD:pipeline=high.toml").stdout


def test_mistakes_are_refused_before_anything_is_stored(project):
    project.write({"bad.toml": "[fold"})
    for arguments, message in (
        (["--vary", "fold.treshold=1"], "unknown knob 'fold.treshold'"),
        (["--pipeline", "bad.toml"], "bad.toml: "),
        (["--pipeline", "absent.toml"], "absent.toml: No such file"),
        (["--vary", "pipeline=bad.toml"], "give the pipeline file bad.toml with --pipeline"),
        (["--vary", "fold.threshold=1", "--objective", "cycels"], "Did you mean 'cycles'?"),
        (["--vary", "fold.threshold=1", "--constraint", "lots"], "Did you mean 'lost'?"),
        (["--vary", "fold.threshold=1", "--objective", "vgprs"], "vgprs is not reported on vega. Choose from: inst"),
        (["--vary", "fold.threshold=1", "--constraint", "sends>0"], "sends is not reported on vega"),
        (["--vary", "fold.threshold=1", "--search", "0"], "a search may try 1 to 256 candidates, not 0"),
        (["--vary", "fold.threshold=1", "--seed", "1"], "only a search takes a seed"),
        (["--vary", "fold.treshold=0..999", "--search", "5"], "unknown knob 'fold.treshold'"),
        (["--vary", "fold.threshold=0..999"], "Give fewer values, or search among them."),
        (["--vary", "fold.threshold=1", "--name", "two\nlines"], "must be one line"),
    ):
        assert message in command("experiment", *arguments, expect=2).stderr
    assert command("experiment").stdout.startswith("No experiments yet.")


def test_a_remote_request_cannot_name_a_pipeline_file_on_the_server(project):
    project.write({"low.toml": "[fold]\nthreshold = 0\n"})
    remote, design = project.tracker().for_remote_requests(), Design((Axis.parse("pipeline=low.toml"),))
    with pytest.raises(InputError, match="may not name a pipeline file"):
        start_experiment(remote, design)
    with pytest.raises(InputError, match="may not name a pipeline file"):
        compare(remote, "HEAD", "HEAD:pipeline=low.toml")
    with pytest.raises(InputError, match="looks like a path"):
        start_experiment(remote, design, pipelines={"low.toml": "[fold]\nplugins = ['./own.so']\n"})
