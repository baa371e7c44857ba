"""Which runs a request makes, and how little work it queues."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from shaderdelta.support.errors import UserError
from shaderdelta.tracker.runs import layers_of, load_measurements
from shaderdelta.tracker.shaders import Selection, project_shaders
from shaderdelta.tracker.storage.schema import Batch
from testkit.programs import require_program
from testkit.projects import TOY_COMPILER, measure, queue, threshold


def orders(tracker):
    """The thresholds and targets of each batch."""
    with tracker.database.read() as session:
        found = [batch.work_order for batch in session.scalars(select(Batch).order_by(Batch.id))]
    return [
        ([each["knobs"]["fold.threshold"] for each in order["configurations"]], order["targets"]) for order in found
    ]


def instructions(tracker, run):
    return load_measurements(tracker, run).frame["instructions"].to_list()


def test_one_job_holds_every_distinct_configuration_and_target(project, tracker):
    project.commit("Raise", threshold(4))
    project.commit("Spell the default out", threshold(2))
    queue(tracker, "HEAD~2..HEAD", targets=("vega", "gen9"))
    assert orders(tracker) == [([2, 4], ["vega", "gen9"])]

    runs = measure(tracker, "HEAD~2..HEAD", targets=("vega", "gen9"))
    assert [instructions(tracker, run) for run in runs[::2]] == [
        [90, 200, 300, 400],
        [90, 200, 290, 390],
        [90, 200, 300, 400],
    ]
    assert load_measurements(tracker, runs[1]).frame["variant"].to_list() == ["SIMD8", "SIMD16"] * 4


def test_requests_at_the_same_time_make_one_run(project, any_tracker):
    project.commit("Second")
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda _: [run.id for run in queue(any_tracker, "HEAD~..HEAD")], range(3)))
    assert results == [[1, 2]] * 3
    assert len(orders(any_tracker)) == 1


def test_a_commit_that_changes_nothing_joins_the_work_or_takes_the_result(project, tracker):
    queue(tracker)
    project.commit("While pending", {"README": "text"})
    queue(tracker)
    assert len(orders(tracker)) == 1

    (measured,) = measure(tracker)
    project.commit("Afterwards", {"README": "more text"})
    (run,) = queue(tracker)
    assert (run.state, layers_of(run), orders(tracker)) == ("done", layers_of(measured), [])


def test_only_the_missing_target_is_queued(tracker):
    measure(tracker)
    queue(tracker, targets=("vega", "gen9"))
    assert orders(tracker) == [([2], ["gen9"])]


def test_two_spellings_of_a_knob_value_are_one_run(tracker):
    first, second = (queue(tracker, knobs={"fold.threshold": text})[0] for text in ("8", " 8"))
    assert (first.id, first.knobs) == (second.id, {"fold.threshold": 8})


def test_the_compiler_runs_as_it_was_at_each_commit_and_in_the_worktree(project, tracker):
    project.commit("Save more", {"compiler/__main__.py": TOY_COMPILER.replace("SAVING = 10", "SAVING = 20")})
    uses_new_file = TOY_COMPILER.replace("SAVING = 10", "from .new import SAVING")
    project.write({"compiler/__main__.py": uses_new_file, "compiler/new.py": "SAVING = 30\n"})
    assert [instructions(tracker, run)[0] for run in measure(tracker, "HEAD~..WORKTREE")] == [90, 80, 70]
    assert project.git("status", "--short") == "M compiler/__main__.py\n?? compiler/new.py"


def test_a_broken_commit_is_recorded_once_and_the_range_goes_on(project, tracker):
    project.commit("Bad pipeline", {"pipeline.toml": "[fold\n"})
    project.commit("Bad compiler", {"compiler/__main__.py": "def (", **threshold(4)})
    project.commit("No compiler", {"compiler/__init__.py": None, "compiler/__main__.py": None})
    project.commit("Mended", {"compiler/__init__.py": "", "compiler/__main__.py": TOY_COMPILER})
    runs = measure(tracker, "HEAD~4..HEAD")
    assert [run.state for run in runs] == ["done", "broken", "broken", "broken", "done"]
    assert runs[1].error.startswith("pipeline.toml: Expected ']'")
    assert 'File "compiler/__main__.py", line 1' in runs[2].error
    assert runs[3].error == "there is no compiler: the folder compiler is missing"
    assert [run.id for run in queue(tracker, "HEAD~4..HEAD")] == [run.id for run in runs]


def test_a_target_that_an_older_compiler_lacks_breaks_only_that_run(project, tracker):
    project.commit("Add a target", {"compiler/__main__.py": TOY_COMPILER.replace('"gen9"', '"xe"')})
    old, new = queue(tracker, "HEAD~..HEAD", targets=["xe"])
    assert (old.error, new.state) == ("this commit's compiler has no target xe", "pending")


def test_a_timeout_is_never_passed_on_and_can_be_tried_again(project, tmp_path):
    gate = tmp_path / "gate"
    project.write_shaders({"slow.ir": f"size=1 gate={gate}"})
    project.configure(time_limit=1)
    tracker = project.tracker()
    (slow,) = measure(tracker)
    assert slow.timeouts == 1
    assert queue(tracker)[0].state == "done"

    gate.touch()
    project.commit("The same inputs")
    assert measure(tracker)[0].timeouts == 0
    (again,) = measure(tracker, "HEAD~", retry=True)
    assert (again.id, again.timeouts) == (slow.id, 0)


def test_installing_a_glsl_compiler_makes_a_new_run(project, tracker, tmp_path, monkeypatch):
    require_program("glslc", "glslangValidator", package="glslc")
    project.write_shaders({"plain.frag": "#version 450\nvoid main() {}\n"})
    (tmp_path / "git").symlink_to(require_program("git", package="git"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        (without,) = measure(tracker)
    assert "install the package glslc" in load_measurements(tracker, without).frame["error"][0]
    (again,) = queue(tracker)
    assert again.state == "pending"
    assert again.environment != without.environment


def test_a_pipeline_file_may_be_saved_as_editors_do(project, tracker):
    project.commit("From Notepad", {"pipeline.toml": "[fold]\r\nthreshold = 4\r\n".encode("utf-16")})
    queue(tracker)
    assert orders(tracker) == [([4], ["vega"])]


NAMES = ["game/water/foam.frag", "game/water/waves.comp", "game/underwater/fog.frag", "tool/a[1].vert"]


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("water", [0, 1]),
        ("./game/water/", [0, 1]),
        ("water/*", [0, 1]),
        ("*water*", [0, 1, 2]),
        ("*.frag", [0, 2]),
        ("fo*", [0, 2]),
        ("tool/a[1].vert", [3]),
    ],
)
def test_only_matches_whole_parts_of_a_name(glob, expected):
    assert Selection([glob]).choose(NAMES) == {NAMES[index] for index in expected}


def test_a_glob_that_matches_nothing_gets_a_suggestion():
    with pytest.raises(UserError, match=r"--only 'watr/\*' matches no shader. Did you mean 'water'\?"):
        Selection(["*.frag", "watr/*"]).choose(NAMES)


def test_several_corpus_folders_are_named_from_what_holds_them(project):
    project.configure(corpus=["shaders/sky", "shaders/water/foam.ir", "shaders/sky/"])
    names = [shader.name for shader in project_shaders(project.tracker())]
    assert names == ["sky/clouds.ir", "sky/stars.ir", "water/foam.ir"]
