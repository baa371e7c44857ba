"""`shaderdelta compare`, on a project whose second commit folds the two shaders in water/."""

import pytest

from testkit.projects import command, threshold
from testkit.waiting import free_port

BOTH_FOLDED = (
    "total instructions in shared programs: 990 -> 970 (-2.02%)\n"
    "instructions in affected programs: 700 -> 680 (-2.86%)\n"
    "helped: 2\nHURT: 0\n"
)


@pytest.fixture(autouse=True)
def _second_commit(project):
    project.commit("Raise", threshold(4))


def test_every_form_of_side_gives_the_same_report(project):
    first = command("compare", "HEAD~", "HEAD")
    assert BOTH_FOLDED in first.stdout
    assert first.stdout.endswith("LOST:   0\nGAINED: 0\n")
    assert "compiles" in first.stderr

    for sides in [
        ("1", "run:2"),
        ("1", "main"),
        ("HEAD~", "WORKTREE"),
        ("HEAD~", "HEAD~:fold.threshold=4"),
        ("HEAD:fold.threshold=2,faults.jumps=false", "2"),
    ]:
        assert command("compare", *sides).stdout == first.stdout


def test_measured_sides_are_not_measured_again():
    command("run", "HEAD~..HEAD")
    verdict = command("compare", "HEAD~", "HEAD").stderr  # With no progress before it.
    assert verdict.startswith("Improvement: instructions -") and verdict.count("\n") == 1
    assert verdict.strip() in command("run", "HEAD~..HEAD").stdout
    assert verdict.strip() in command("compare", "HEAD~", "HEAD", "--style", "markdown").stdout
    assert "Runs:     2 done" in command("status").stdout


def test_each_target_has_its_own_totals():
    report = command("compare", "HEAD~", "HEAD", "--target", "vega", "--target", "gen9").stdout
    assert BOTH_FOLDED in report
    assert "total instructions in shared programs: 1980 -> 1940" in report


def test_fail_on():
    command("compare", "HEAD~", "HEAD", "--fail-on", "instructions>0", "--fail-on", "lost")
    assert BOTH_FOLDED in command("compare", "HEAD~", "HEAD", "--fail-on", "registers>0", expect=1).stdout
    lost = command("compare", "HEAD", "HEAD:faults.jumps=true", "--fail-on", "lost", expect=1)
    assert "LOST:   sky/stars.ir" in lost.stdout


def test_what_a_partial_run_left_out_is_never_lost():
    command("run", "HEAD~")
    assert "run 2 on vega (partial: --only 'water')" in command("run", "--only", "water").stdout
    command("run")
    for arguments in [("1", "2"), ("HEAD~", "HEAD", "--only", "water"), ("1", "3", "--only", "water")]:
        outcome = command("compare", *arguments, "--fail-on", "lost")
        assert "total instructions in shared programs: 700 -> 680" in outcome.stdout
        assert "partial (--only 'water')" in outcome.stdout + outcome.stderr


def test_affected_is_what_changed_in_the_last_whole_comparison():
    assert "needs an earlier" in command("compare", "HEAD~", "HEAD", "--affected", expect=2).stderr
    command("compare", "HEAD~", "HEAD")
    for value, total in ((3, 690), (9, 680)):
        report = command("compare", "HEAD~", f"HEAD:fold.threshold={value}", "--affected").stdout
        assert f"total instructions in shared programs: 700 -> {total}" in report


def test_imported_runs_are_compared_by_commit(tmp_path):
    def import_log(revision, instructions):
        log = tmp_path / "log"
        log.write_text(f"a/1.shader_test - FS SIMD8 shader: {instructions} inst, 0 loops\n")
        command("import", log, "--commit", revision, "--target", "skylake")

    import_log("HEAD~", 50)
    assert (
        "has an imported run on skylake" in command("compare", "HEAD~", "HEAD", "--target", "skylake", expect=2).stderr
    )
    import_log("HEAD", 40)
    assert "total instructions in shared programs: 50 -> 40" in command("compare", "HEAD~", "HEAD").stdout
    assert BOTH_FOLDED in command("compare", "HEAD~", "HEAD", "--target", "vega").stdout


def test_a_broken_side_says_why(project):
    project.commit("Typo", {"pipeline.toml": "[fold\n"})
    assert "cannot be measured: pipeline.toml: Expected ']'" in command("compare", "HEAD~", "HEAD", expect=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["HEAD", "mian"], "Did you mean 'main'?"),
        (["HEAD", "HEAD", "--target", "veg"], "Did you mean 'vega'?"),
        (["HEAD", "HEAD:fold.threshold"], "expected REV:KNOB=VALUE"),
        (["HEAD", "HEAD:fold.treshold=1"], "unknown knob 'fold.treshold'"),
        (["HEAD~..HEAD", "HEAD"], "is a range, where one revision is needed"),
        (["HEAD", "77"], "there is no run 77"),
        (["HEAD", "9" * 30], "there is no run 999"),
        (["HEAD", "HEAD", "--only", "watr"], "Did you mean 'water'?"),
    ],
)
def test_a_mistake_is_exit_status_2_and_queues_nothing(arguments, message):
    assert message in command("compare", *arguments, expect=2).stderr
    assert "Runs:     none yet" in command("status").stdout


def test_an_unreachable_database_is_exit_status_3(monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", f"postgresql://127.0.0.1:{free_port()}/results")
    assert "cannot use the database" in command("compare", "HEAD~", "HEAD", expect=3).stderr
