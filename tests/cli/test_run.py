"""`shaderdelta run`, and its progress."""

from unittest import mock

import pytest

from shaderdelta.cli import progress
from shaderdelta.service.scheduler import Progress
from testkit.projects import command, threshold


def test_a_range_says_what_each_commit_did(project, monkeypatch):
    project.commit("Typo\x1b[2J", {"pipeline.toml": "[fold\n"})
    project.commit("Raise", threshold(4))
    project.commit("Write docs")
    monkeypatch.chdir("shaders/sky")
    lines = command("run", "HEAD~3..HEAD").stdout.splitlines()
    assert [line.split(maxsplit=1)[1] for line in lines[::2]] == ["Start", "Typo\ufffd[2J", "Raise", "Write docs"]
    assert [line.strip() for line in lines[1::2]] == [
        "run 1 on vega: 4 programs compiled.",
        "run 2 on vega: broken: pipeline.toml: Expected ']' at the end of a table declaration (at line 1, column 6)",
        "run 3 on vega: Improvement: instructions -2.02% (2 helped), registers +2 (2 HURT); 2 of 4 programs affected.",
        "run 4 on vega: No changes in 4 programs.",
    ]
    assert project.git("status", "--short") == ""


def test_a_lone_broken_commit_is_bad_input(project):
    project.commit("Typo", {"pipeline.toml": "fold.treshold = 4"})
    assert command("run", expect=2).stderr == "error: unknown knob 'fold.treshold'\n"
    assert "1 broken" in command("status").stdout


def test_it_points_out_changes_that_head_does_not_have(project):
    assert "WORKTREE" not in command("run").stderr
    project.write(threshold(4))
    assert "`shaderdelta run WORKTREE` includes uncommitted changes" in command("run").stderr
    assert "2 of 4 programs affected" in command("run", "WORKTREE").stdout


def test_set_is_named_in_the_run(project):
    assert ":fold.threshold=9 Start" in command("run", "--set", "fold.threshold=9").stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"corpus": ["missing"]}, "the corpus 'missing' does not exist"),
        ({"corpus": ["compiler"]}, "there are no shaders in"),
        ({"toolchain": "bultin"}, "Did you mean 'builtin'?"),
        ({"repo": ".."}, "not a git repository"),
        ({"repo": "missing"}, "No such file or directory"),
    ],
)
def test_a_mistake_in_the_project(project, keys, message):
    project.configure(**keys)
    assert message in command("run", expect=2).stderr


def test_without_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Run `shaderdelta init`" in command("run", expect=2).stderr


def test_time_left_goes_by_the_rate_since_the_first_result(capsys):
    with mock.patch.object(progress, "time") as clock:
        clock.monotonic.return_value = 0
        display = progress.ProgressDisplay()
        for seconds, done in ((0, 100), (60, 110), (61, 111), (70, 120)):
            clock.monotonic.return_value = seconds
            display.show(Progress("Measuring", done, 1020, ["trouble"]))
    assert capsys.readouterr().err.splitlines() == [
        "warning: trouble",
        "Resuming: 100 of 1020 compiles are done already.",
        "Measuring: 100 of 1020 compiles, time left not known yet",
        "Measuring: 110 of 1020 compiles, time left not known yet",
        "Measuring: 120 of 1020 compiles, about 15 min left",
    ]
