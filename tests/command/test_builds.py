"""Projects whose compiler is built from each commit."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shaderdelta.service.builds import compile_one
from shaderdelta.tracker.project import Tracker
from shaderdelta.tracker.queue.status import live_workers
from shaderdelta.worker.executor import Executor
from testkit.projects import command
from testkit.waiting import wait_until
from tests.command.conftest import SOURCE, source_with
from tests.worker.test_celery import workers

FOLDED_UP_TO_2 = [90, 200, 300, 400]


def test_a_history_and_a_sweep_through_celery(built, redis_url, tmp_path, monkeypatch):
    repository = built.repository
    repository.commit("Forget a semicolon", source_with("return 0;", "return 0"))
    repository.commit("Crash", source_with("FRAGILE_SIZE 0", "FRAGILE_SIZE 300"))
    repository.commit("Fold better", source_with("10 * folded", "20 * folded"))
    repository.commit("Write a manual", {"README": "It folds."})
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", f"sqlite:///{tmp_path}/shared.db")
    monkeypatch.setenv("SHADERDELTA_BROKER_URL", redis_url)
    tracker = Tracker.open(built.folder / "shaderdelta.toml")

    with workers(1, tmp_path):
        wait_until(lambda: live_workers(tracker.database))
        history = command("run", "HEAD~4..HEAD").stdout
        assert built.builds_started() == 4  # The crash is confirmed with the build that was kept.
        sweep = command("experiment", "--vary", "threshold=0,3,4", "--objective", "instructions").stdout
    tracker.database.close()

    assert not (tmp_path / "the cache" / "builds").exists()  # The worker built, in its own folder.
    runs = [built.stored(run_id)[0] for run_id in range(1, 6)]
    assert [run.state for run in runs] == ["done", "broken", "done", "done", "done"]
    assert "broken: it does not build: the command exited with status 2" in history
    assert "error: expected" in runs[1].error
    assert built.instructions(1) == FOLDED_UP_TO_2
    assert built.instructions(3) == [90, 200, None, 400]
    assert (
        "crashed (Segmentation fault): no register left for the shader" in built.stored(3)[1]["water/foam.toy"]["error"]
    )
    assert built.instructions(4) == built.instructions(5) == [80, 200, 300, 400]
    assert [built.instructions(run_id) for run_id in (6, 7, 8)] == [
        [100, 200, 300, 400],
        [80, 200, 280, 400],
        [80, 200, 280, 380],
    ]
    assert "threshold=4" in sweep
    assert repository.git("status", "--short", "--ignored") == ""


def test_threads_share_one_build_and_the_next_commit_builds_on_it(built, tmp_path):
    built.repository.commit("Add a header that nothing includes", {"src/unused.h": ""})
    command("run", "HEAD~..HEAD", "--jobs", 3)
    (tally,) = (tmp_path / "the cache").glob("builds/*/1/build/tally")
    assert (built.builds_started(), tally.read_text()) == (2, "compiled\n")
    assert "-DTHRESHOLD=2" in command("build", "HEAD~", "--log").stdout

    report = json.loads(command("compare", "HEAD", "HEAD:padding=5", "--style", "json").stdout)
    assert built.instructions(3) == [count + 5 for count in FOLDED_UP_TO_2], report
    assert built.builds_started() == 2
    assert [line.split()[0] for line in command("knobs").stdout.splitlines()] == ["KNOB", "padding", "threshold"]
    assert "Did you mean 'threshold'?" in command("run", "--set", "treshold=1", expect=2).stderr
    assert "must be at least 0" in command("run", "--set", "threshold=-1", expect=2).stderr


def test_a_crash_comes_with_a_command_that_reproduces_it(built):
    built.repository.commit("Crash", source_with("FRAGILE_SIZE 0", "FRAGILE_SIZE 400"))
    command("run", "HEAD")
    command("run", "HEAD~")
    reproduction = built.stored(1)[1]["water/it's $(rough).toy"]["error"].partition("To reproduce: ")[2]
    script = f'shaderdelta() {{ "$0" -m shaderdelta.cli "$@"; }}; {reproduction}'
    again = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True, check=False)
    assert again.returncode in (-11, 128 + 11)
    assert f"no register left for {built.folder}/shaders/water/it's $(rough).toy" in again.stderr


def test_doctor_s_command_to_reproduce_a_failure_sets_its_folders(built):
    built.edit_settings("{build}/toy {shaders}", "{build}/toy {shaders}; exit 3")
    assert 'To reproduce: eval "$(shaderdelta build HEAD)"; ' in command("doctor", expect=2).stdout


def test_uncommitted_changes_are_built_elsewhere_than_commits(built, tmp_path):
    repository = built.repository
    repository.commit("Add notes", {"src/notes": "old"})
    changes = source_with("int main", '#include "new.h"\nint main')
    repository.write(changes | {"src/new.h": "#undef THRESHOLD\n#define THRESHOLD 3\n", "src/notes": None})
    before = repository.git("status", "--short", "--ignored")

    command("run", "WORKTREE")
    (source,) = (tmp_path / "the cache").glob("builds/*/patched-1/source/src")
    assert sorted(path.name for path in source.iterdir()) == ["new.h", "toy.c"]
    outcome = command("compare", "HEAD", "WORKTREE")
    (source,) = (tmp_path / "the cache").glob("builds/*/1/source/src")
    assert sorted(path.name for path in source.iterdir()) == ["notes", "toy.c"]
    assert "total instructions in shared programs: 990 -> 980" in outcome.stdout
    assert "and before it was source " in outcome.stdout
    assert "compile time (noisy): " in outcome.stderr
    assert repository.git("status", "--short", "--ignored") == before


def test_a_series_of_patches_is_built_reviewed_and_explained(built, tmp_path):
    repository = built.repository
    repository.commit("Fold more", source_with("<= THRESHOLD", "<= THRESHOLD + 1"))
    repository.git("format-patch", "--quiet", "-1", "--output", tmp_path / "good.patch")
    explained = command("explain", "HEAD~", "HEAD", "foam.toy").stdout
    assert "-branch" in explained.replace(" ", "")
    assert "+select" in explained.replace(" ", "")
    repository.git("reset", "--quiet", "--hard", "HEAD~")
    repository.commit("Break", source_with("return 0;", "return 0"))
    repository.git("format-patch", "--quiet", "-1", "--output", tmp_path / "bad.patch")
    repository.git("reset", "--quiet", "--hard", "HEAD~")

    assert "990 -> 980" in command("review", tmp_path / "good.patch").stdout
    assert "does not build" in command("review", tmp_path / "bad.patch", expect=2).stderr


def test_a_build_of_the_users_own_is_measured_as_it_is(built, tmp_path):
    own = tmp_path / "own"
    own.mkdir()
    for run_id, (threshold, last) in enumerate([(3, 400), (4, 390)], start=1):
        subprocess.run(
            ["cc", f"-DTHRESHOLD={threshold}", "-xc", "-o", own / "toy", "-"], input=SOURCE.encode(), check=True
        )
        assert "WORKTREE" in command("run", "--build-dir", own).stdout
        assert built.instructions(run_id) == [90, 200, 290, last]
    assert built.builds_started() == 0
    assert f"built by hand in {own}" in built.stored(1)[0].version
    assert "stands for WORKTREE" in command("run", "HEAD", "--build-dir", own, expect=2).stderr
    assert "--build-dir rules out" in command("run", "--build-dir", own, "--set", "threshold=1", expect=2).stderr


def test_a_failed_build_is_final_until_it_is_retried(built):
    built.edit_settings("ln -sfn", "test -e {project}/mended\nln -sfn")
    assert "cannot be measured: it does not build" in command("compare", "HEAD", "HEAD:padding=1", expect=2).stderr
    (built.folder / "mended").mkdir()
    assert "it does not build" in command("run", expect=2).stderr
    assert built.builds_started() == 1
    assert "4 programs compiled." in command("run", "--retry").stdout


def test_a_build_may_delete_its_folder_and_work_in_the_checkout(built):
    built.edit_settings("ln -sfn {build} out", "rm -r {build}; mkdir -p out")
    built.edit_settings('compile = "{build}', 'compile = "{source}/out')
    command("compare", "HEAD", "HEAD:threshold=3")
    assert (built.instructions(1), built.instructions(2)) == (FOLDED_UP_TO_2, [90, 200, 290, 400])


def test_a_host_that_lacks_a_tool_declines_and_does_not_blame_the_commit(built):
    built.edit_settings("make OUT", "a-tool-that-is-not-installed OUT")
    assert "needs a-tool-that-is-not-installed, which is missing" in command("run", expect=3).stderr
    assert built.stored(1)[0].state == "failed"


def test_a_commit_that_builds_no_compiler_is_broken(built):
    built.edit_settings('compile = "{build}/toy', 'compile = "{build}/other')
    assert "it builds, but the compile command needs $BUILD/other" in command("run", expect=2).stderr


def test_a_worker_fetches_from_the_remote_once(built, tmp_path):
    built.repository.git("clone", "--quiet", "--bare", ".", "../remote.git")
    built.edit_settings("[build]", '[build]\nremote = "../remote.git"')
    command("run", "--no-wait")
    command("run", "--no-wait", "--set", "threshold=3")
    shutil.rmtree(built.repository.folder)

    tracker = Tracker.open(built.folder / "shaderdelta.toml")
    with Executor(tracker.database) as executor:
        assert executor.execute_next()
        shutil.rmtree(tmp_path / "remote.git")
        while executor.execute_next():
            pass
    tracker.database.close()
    assert (built.instructions(1), built.instructions(2)) == (FOLDED_UP_TO_2, [90, 200, 290, 400])


def test_a_build_sees_no_secrets_and_a_commit_cannot_change_its_commands(built, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "hunter2")
    built.edit_settings("ln -sfn", "env; nproc; ln -sfn")
    built.repository.commit("Try", {"shaderdelta.toml": '[build]\ncommand = "false"', "pipeline.toml": "padding = 9"})
    tracker = Tracker.open(built.folder / "shaderdelta.toml")
    trial = compile_one(tracker)
    tracker.database.close()
    assert [program.metrics["instructions"] for program in trial.measurements] == [90]
    log = Path(trial.log).read_text()
    assert "PATH=" in log
    assert "hunter2" not in log
    assert "OMP_NUM_THREADS" not in log  # It would make `nproc` say 1.


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{threshold}", "{treshold}", "Did you mean 'threshold'?"),
        ("-DTHRESHOLD={threshold}", "", "the knob threshold would do nothing"),
        ('"Makefile"]', '"Makefil"]', "`paths` has 'Makefil', which is not in the repository"),
        ("default = 2", "default = -2", "must be at least 0"),
        ("toy {shaders}", "toy", "'compile' must have either {shaders}"),
        ("knobs.padding", "knobs.threshold", "declared in both"),
        ('toolchain = "command"', "", "[build] needs another toolchain"),
        ("[build]", '[build]\nremote = "https://me:hunter2@localhost/x.git"', "must not hold a password"),
        ("paths =", "path =", "in [build]: unknown option 'path'. Did you mean 'paths'?"),
    ],
)
def test_a_mistake_in_the_settings_is_named(built, old, new, message):
    built.edit_settings(old, new)
    assert message in command("run", expect=2).stderr
    assert built.builds_started() == 0
