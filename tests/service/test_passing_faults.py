"""A fault of the machine is tried again, is never reused, and is never blamed on a commit."""

import os
import sys
import tempfile
from dataclasses import replace

import pytest

from shaderdelta.service.runs import get_run, latest_runs, load_measurements, retry_runs
from shaderdelta.toolchains.builtin import BuiltinToolchain
from shaderdelta.tracker.comparisons import compare_runs
from testkit.histories import FAULTY, regressions
from testkit.projects import command, measure, threshold


@pytest.fixture
def kills(project, tmp_path):
    """The compiler is killed at killed.ir once for each character in this file."""
    (file := tmp_path / "kills").write_text("")
    project.write_shaders({"killed.ir": f"size=50 kill={file}"})
    command("run")
    project.commit("Fold more", threshold(4))
    return file


def statuses(tracker):
    runs = reversed(latest_runs(tracker, 100))
    return [load_measurements(tracker, run).frame.filter(shader="killed.ir")["status"].item() for run in runs]


@pytest.mark.parametrize("times", [1, 2])
def test_a_compiler_that_is_killed_loses_nothing(kills, tracker, times):
    kills.write_text("x" * times)
    outcome = command("run")
    assert "LOST" not in outcome.stdout + outcome.stderr
    assert (statuses(tracker), regressions(tracker), kills.read_text()) == (["ok", "ok"], [], "")


@pytest.mark.parametrize("repair", [["run"], ["run", "HEAD~2", "--retry"], ["retry", 2]])
def test_a_longer_fault_is_repaired_in_every_run_that_had_it(project, kills, any_tracker, repair):
    kills.write_text("")
    command("run", "HEAD~")
    kills.write_text("x" * 100)
    assert "1 program LOST" in command("run").stdout
    project.commit("Change nothing")
    command("run")
    assert (statuses(any_tracker), regressions(any_tracker)) == (["ok", "failed", "failed"], [("Fold more", "open")])

    kills.write_text("")
    project.commit("Change nothing again")
    command(*repair)
    assert (set(statuses(any_tracker)), regressions(any_tracker)) == ({"ok"}, [])
    assert "total instructions in shared programs: 1040 -> 1020" in command("compare", 1, 3).stdout


def test_a_fault_in_the_baseline_is_no_gain(project, kills, tracker):
    kills.write_text("x" * 100)
    command("run")
    kills.write_text("")
    project.commit("Fold less", threshold(3))
    assert "GAINED" not in command("run").stdout
    assert (statuses(tracker), regressions(tracker)) == (["ok"] * 3, [("Fold less", "open")])


def test_a_timeout_under_load_is_measured_again_by_the_next_commit(project, tracker, tmp_path):
    (gate := tmp_path / "gate").touch()
    project.configure(time_limit=1.5)
    project.write_shaders({"killed.ir": f"size=50 gate={gate}"})
    command("run")
    gate.unlink()
    project.commit("Fold more", threshold(4))
    assert "1 program of run 2 ran out of time" in command("run").stderr
    gate.touch()
    project.commit("Change nothing")
    assert "No changes in 5 programs" in command("run").stdout
    assert (statuses(tracker), regressions(tracker), get_run(tracker, 2).timeouts) == (["ok"] * 3, [], 0)


def test_a_real_failure_is_confirmed_and_opens_a_regression(project, tracker):
    project.commit("Break jumps", {"pipeline.toml": FAULTY})
    project.commit("Change nothing")
    command("run", "HEAD~2..HEAD")
    assert regressions(tracker) == [("Break jumps", "open")]


def test_a_retry_that_starts_during_a_comparison_changes_no_answer(project, tracker):
    project.commit("Break jumps", {"pipeline.toml": FAULTY})
    before, after = measure(tracker, "HEAD~..HEAD")
    retry_runs(tracker, [after.id])
    assert compare_runs(tracker, before, after).lost["shader"].to_list() == ["sky/stars.ir"]


def test_the_watcher_settles_where_the_compiler_cannot_be_vouched_for(project, tracker, monkeypatch):
    describe = BuiltinToolchain.describe
    monkeypatch.setattr(BuiltinToolchain, "describe", lambda self: replace(describe(self), reusable=False))
    project.commit("Break jumps", {"pipeline.toml": FAULTY})
    command("watch", "--once", "--backlog", 1)
    for _ in range(2):
        project.commit("Change nothing")
        command("watch", "--once")
    assert (regressions(tracker), len(latest_runs(tracker, 99))) == ([("Break jumps", "open")], 9)


def test_a_full_temporary_folder_is_no_result(project, tracker, monkeypatch):
    command("run")
    project.commit("Fold more", threshold(4))
    command("run", "--no-wait")
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", "/dev/full")
        assert "could not be finished" in command("retry", 2, expect=3).stderr
    assert (get_run(tracker, 2).state, regressions(tracker)) == ("failed", [])
    assert "(2 helped), registers +2 (2 HURT); 2 of 4 programs affected" in command("run").stdout


def test_a_compiler_that_is_replaced_during_a_run_finishes_no_run_of_both(project, tmp_path):
    compiler, says = tmp_path / "compiler", 'echo "$1 - FS shader: {} inst"'
    (tmp_path / "new").write_text(f"#!/bin/sh\n{says.format(20)}\n")
    compiler.write_text(f'#!/bin/sh\n{says.format(10)}\ncase "$1" in *c.frag) mv {tmp_path}/new {compiler};; esac\n')
    for program in (compiler, tmp_path / "new"):
        program.chmod(0o755)
    settings = f'toolchain = "command"\ncorpus = ["glsl"]\n[command]\ncompile = "{compiler} {{shader}}"\n'
    project.write({"shaderdelta.toml": settings, **{f"glsl/{name}.frag": f"// {name}" for name in "abcde"}})
    assert "changed" in command("run", "--jobs", 1, expect=3).stderr
    command("run")
    failed, done = reversed(latest_runs(tracker := project.tracker(), 9))
    assert (failed.state, load_measurements(tracker, done).frame["instructions"].to_list()) == ("failed", [20] * 5)


def test_an_upgraded_compiler_is_reported_as_that(project, tmp_path):
    real = tmp_path / "real.py"
    real.write_text("import sys\nprint(sys.argv[1], '- FS shader: 10 inst')\n")
    (wrapper := tmp_path / "wrapper").write_text(
        f'#!/bin/sh\nexec nice {os.path.realpath(sys.executable)} -IS {real} "$@"\n'
    )
    wrapper.chmod(0o755)
    settings = f'toolchain = "command"\ncorpus = ["glsl"]\n[command]\ncompile = "{wrapper} {{shader}}"\n'
    project.commit("Use a command", {"shaderdelta.toml": settings, "glsl/a.frag": "void main() {}"})
    command("run")
    project.commit("Change nothing")
    assert "No changes in 1 program" in command("run").stdout

    real.write_text(real.read_text().replace("10", "20"))
    project.commit("Be innocent")
    assert "the compiler or the settings have changed since" in command("run").stdout
    assert regressions(tracker := project.tracker()) == []
    assert "10 -> 20" in (report := command("compare", 2, 3).stdout)
    assert "not measured with the same installed tools" in report
    assert "20 -> 20" in command("compare", "HEAD~", "HEAD").stdout
    assert [run.state for run in latest_runs(tracker, 9)] == ["done"] * 4
