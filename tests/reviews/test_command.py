"""`review` on the toy compiler, which saves 10 instructions for each arm that it folds, and explains nothing."""

import json
import shutil

import pytest

from shaderdelta.corpus import bundled_corpus
from shaderdelta.service.reviews import list_reviews
from shaderdelta.service.runs import latest_runs
from shaderdelta.tracker.comparisons import compare_runs
from shaderdelta.tracker.explanations import group_changes
from shaderdelta.tracker.history.lines import History
from shaderdelta.tracker.patched_trees import PatchedTrees
from shaderdelta.tracker.privacy.public import PublicShaders
from testkit.projects import TOY_COMPILER, command, measure, queue, threshold


def review(*arguments, expect=0):
    return json.loads(command("review", *arguments, "--style", "json", expect=expect).stdout)


def saved(answers):
    total = answers["targets"][0]["totals"]["instructions"]
    return total["before"] - total["after"]


def files_of(project):
    paths = (path for path in project.folder.rglob("*") if path.is_file() and ".shaderdelta" not in path.parts)
    return {path: path.read_bytes() for path in paths}


def patches_of(project, folder, *commits):
    """Makes these commits into patch files, and leaves the project where it was."""
    base = project.git("rev-parse", "HEAD")
    for subject, files in commits:
        project.commit(subject, files)
    project.git("format-patch", "-o", str(folder), base)
    project.git("reset", "--hard", base)
    return folder


def test_a_series_is_measured_patch_by_patch_without_touching_the_checkout_or_the_history(project, tmp_path):
    doubled = {"compiler/__main__.py": TOY_COMPILER.replace("SAVING = 10", "SAVING = 20")}
    commits = [("Fold 3", threshold(3)), ("Document it", {"README": "Hello"}), ("Save more", doubled)]
    patches = patches_of(project, tmp_path / "patches", *commits)
    project.write(threshold(9) | {"staged": "x"})
    project.git("add", "staged")
    untouched = files_of(project)

    report = review(patches)

    assert [saved(patch["answers"]) for patch in report["patches"]] == [10, 0, 20]
    assert saved(report["series"]) == 30
    assert "changes nothing in pipeline.toml or compiler" in report["patches"][1]["answers"]["notes"][0]
    ablation = report["series"]["targets"][0]["ablation"]
    parts = {name: changes["instructions"] for name, changes in ablation["parts"].items()}
    assert parts == {"fold.threshold": -20, "all but the knobs": -10}
    assert files_of(project) == untouched
    history = History(project.tracker(), "vega")
    assert [step.run.commit.subject for tip in history.tips() for step in history.line(tip)] == ["Start"]

    # The stored diff is enough to measure a patched revision again, on another target too.
    shutil.rmtree(project.folder / ".shaderdelta/patched")
    sides = [report["series"]["targets"][0][side] for side in ("before", "after")]
    assert "1980 -> 1920" in command("compare", *sides, "--target", "gen9").stdout


def test_bare_review_takes_the_working_tree_with_its_new_files(project, database_url, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    assert "no uncommitted changes to pipeline.toml or compiler" in command("review", expect=2).stderr
    project.write(threshold(4))
    outcome = command("review", "--fail-on", "registers>1", expect=1)
    assert "registers got worse: 33 -> 35" in outcome.stderr
    assert "2 of 4 programs affected.** Verified 2 of 2 changed programs." in outcome.stdout
    assert "this compiler does not report its passes" in outcome.stdout
    assert "total instructions in shared programs: 990 -> 970" in command("review", "--style", "commit").stdout
    assert command("review", "--id", 1).stdout == outcome.stdout
    assert "there is no review 2" in command("review", "--id", 2, expect=2).stderr


def test_a_range_starts_where_the_branch_left_main(project):
    project.git("switch", "--create", "topic")
    project.commit("Fold 4", threshold(4))
    project.git("switch", "main")
    project.commit("Save more", {"compiler/__main__.py": TOY_COMPILER.replace("SAVING = 10", "SAVING = 50")})
    report = review("main..topic")
    assert ([patch["subject"] for patch in report["patches"]], saved(report["series"])) == (["Fold 4"], 20)
    assert saved(review("topic")["series"]) == 20
    assert "holds no commits" in command("review", "topic..topic", expect=2).stderr

    project.git("switch", "topic")
    project.git("merge", "--no-edit", "main")
    assert saved(review("main..topic")["series"]) == 100


def test_the_series_is_reported_up_to_a_patch_that_does_not_build(project, tmp_path):
    commits = [("Fold 3", threshold(3)), ("Typo", {"compiler/__main__.py": "def ("}), ("Fold 4", threshold(4))]
    outcome = command("review", patches_of(project, tmp_path / "patches", *commits), expect=2)
    assert "Patch 2 of 3 (Typo) does not build" in outcome.stderr
    assert "SyntaxError" in outcome.stdout
    assert "| instructions | 990 -&gt; 980 |" in outcome.stdout
    assert "| 3: Fold 4 | not measured |" in outcome.stdout


def test_the_series_is_reported_up_to_a_patch_that_does_not_apply(project, tmp_path):
    patches = patches_of(project, tmp_path / "patches", ("Fold 3", threshold(3)), ("Fold 4", threshold(4)))
    first, second = sorted(patches.iterdir())
    second.write_text(second.read_text().replace("-threshold = 3", "-threshold = 7"))
    report = review(first, second, expect=2)
    assert saved(report["series"]) == 10
    assert report["patches"][1]["problem"].startswith("does not apply: patch failed: pipeline.toml:1")

    project.commit("Fold 3", threshold(3))
    outcome = command("review", first, expect=2)
    assert "its changes are there already" in outcome.stderr
    assert "Nothing was measured." in outcome.stdout
    assert saved(review(first, "--base", "HEAD^")["series"]) == 10


def test_a_plain_diff_applies_to_a_file_with_crlf_in_a_project_below_the_top(project, tmp_path, monkeypatch):
    settings = 'compiler = "compiler"\ncorpus = ["../shaders"]\n'
    project.commit(
        "Move down",
        {
            "sub/shaderdelta.toml": settings,
            "sub/pipeline.toml": b"[fold]\r\nthreshold = 2\r\n",
            "sub/compiler/__main__.py": TOY_COMPILER,
        },
    )
    monkeypatch.chdir(project.folder / "sub")
    project.write({"sub/pipeline.toml": b"[fold]\r\nthreshold = 4\r\n"})
    (tmp_path / "saved").write_text(project.git("diff"))
    assert saved(review(tmp_path / "saved")["series"]) == saved(review()["series"]) == 20


def test_imported_runs_give_a_shorter_review(project, tmp_path):
    for subject, count in (("Old", 100), ("Between", None), ("New", 90)):
        project.commit(subject)
        if count:
            (tmp_path / "log").write_text("".join(f"{name}.shader_test - FS shader: {count} inst\n" for name in "ab"))
            command("import", tmp_path / "log", "--commit", "HEAD", "--target", "skl")
    text = command("review", "HEAD~2..HEAD").stdout
    assert "The 2 changed programs were not verified." in text
    assert "2 programs, 1 distinct change, going by the metrics alone." in text
    assert "there is no assembly" in text
    assert "Did the schedule change?" not in text
    explained = command("explain", "HEAD~2", "HEAD", "a.shader_test").stdout
    assert "instructions: 100 -> 90" in explained
    assert "an imported run has only numbers" in explained


@pytest.mark.parametrize(
    "header",
    [
        "diff --git compiler/__init__.py compiler/__init__.py\n--- compiler/__init__.py\n+++ compiler/__init__.py",
        "--- compiler/__init__.py.orig\t2020-01-01 10:00:00\n+++ compiler/__init__.py\t2020-01-02 10:00:00",
        "--- old/compiler/__init__.py\n+++ new/compiler/__init__.py",
    ],
)
def test_a_diff_may_name_its_files_with_or_without_a_folder_in_front(project, header):
    project.commit("Fill", {"compiler/__init__.py": "a = 1\n"})
    tree = PatchedTrees(project.tracker()).apply("HEAD", f"{header}\n@@ -1 +1 @@\n-a = 1\n+a = 2\n".encode())
    project.commit("Change", {"compiler/__init__.py": "a = 2\n"})
    assert tree == project.git("rev-parse", "HEAD^{tree}")


def test_any_two_runs_can_be_grouped(project):
    project.commit("Fold 4", threshold(4))
    tracker = project.tracker()
    runs = measure(tracker, "HEAD^..HEAD")
    [group] = group_changes(tracker, *runs, compare_runs(tracker, *runs)).groups
    assert [program.shader for program in group.programs] == ["water/foam.ir", "water/waves.ir"]


def test_a_copy_of_a_bundled_shader_is_public_and_its_namesake_is_not(project):
    bundled = (bundled_corpus() / "linear_algebra/huber.comp.spv").read_bytes()
    project.write_shaders({"copy/huber.comp.spv": bundled, "linear_algebra/huber.comp.spv": bundled + bytes(4)})
    tracker = project.tracker()
    is_public = PublicShaders(tracker).of_run(queue(tracker)[0])
    assert (is_public("copy/huber.comp.spv"), is_public("linear_algebra/huber.comp.spv")) == (True, False)


def test_a_rule_that_could_never_fire_is_refused_before_the_patches_are_queued(project):
    project.write(threshold(4))
    assert "instructions" in command("review", "--fail-on", "instructons>1%", expect=2).stderr
    assert "vgprs is not reported on vega" in command("review", "--fail-on", "lost,vgprs>1", expect=2).stderr
    assert list_reviews(tracker := project.tracker()) == []
    assert not any(run.worktree for run in latest_runs(tracker, 10))
