"""Which run each commit is compared with, and what moves a trend."""

from shaderdelta.tracker.history.lines import History, trend
from testkit.projects import measure, threshold


def line(tracker):
    history = History(tracker, "vega")
    return history.line(history.tips()[0])


def subjects(steps):
    return [step.run.commit.subject for step in steps]


def test_the_trend_is_the_total_while_the_corpus_stands_still(project, tracker):
    for value in (4, 3):
        project.commit(f"To {value}", threshold(value))
    measure(tracker, "HEAD~2..HEAD")
    steps = line(tracker)
    assert trend(steps, "instructions") == [990, 970, 980]
    changes = [step.summary.metrics["registers"] for step in steps[1:]]
    assert [(change.helped, change.hurt) for change in changes] == [(0, 2), (1, 0)]


def test_an_edited_added_or_removed_shader_is_no_regression_and_no_step(project, tracker):
    measure(tracker)
    project.write_shaders({"sky/clouds.ir": "size=5000", "sky/stars.ir": None, "sky/sun.ir": "size=7000"})
    project.commit("New shaders, and one more fold", threshold(3))
    measure(tracker)
    steps = line(tracker)
    summary = steps[1].summary
    assert (summary.shared, summary.lost, summary.gained, summary.set_aside) == (2, 0, 0, 3)
    assert (summary.metrics["instructions"].helped, summary.metrics["instructions"].hurt) == (1, 0)
    assert trend(steps, "instructions") == [12700, 12690]


def test_lost_programs_and_broken_commits_do_not_move_the_trend(project, tracker):
    project.commit("Typo", {"pipeline.toml": "["})
    project.commit("Fault", {"pipeline.toml": "faults.jumps = true"})
    measure(tracker, "HEAD~2..HEAD")
    steps = line(tracker)
    assert (steps[2].before.commit.subject, steps[2].summary.lost) == ("Start", 1)
    assert trend(steps, "instructions") == [990, None, 990]


def test_a_change_of_settings_is_not_blamed_on_the_next_commit(project, tracker):
    measure(tracker)
    project.configure(verify=True)
    project.commit("Innocent", threshold(4))
    measure(project.tracker())
    assert line(tracker)[1].before is None
    assert trend(line(tracker), "instructions") == [970, 970]
    measure(project.tracker(), "HEAD~")
    assert trend(line(tracker), "instructions") == [990, 970]


def test_order_comes_from_ancestry_whatever_the_order_of_measuring(project, tracker):
    for value in (3, 4, 9):
        project.commit(f"To {value}", threshold(value))
    measure(tracker, "HEAD")
    measure(tracker, "HEAD~3")
    assert trend(line(tracker), "instructions") == [990, 960]
    measure(tracker, "HEAD~2")
    assert subjects(line(tracker)) == ["Start", "To 3", "To 9"]
    assert trend(line(tracker), "instructions") == [990, 980, 960]


def test_a_merged_branch_is_a_line_of_its_own(project, tracker):
    project.git("switch", "--quiet", "--create", "feature")
    project.commit("Feature", threshold(4))
    project.git("switch", "--quiet", "main")
    project.commit("Main", {"README": "text"})
    project.git("merge", "--quiet", "--no-ff", "--message", "Merge", "feature")
    measure(tracker, "HEAD~2..HEAD")
    history = History(tracker, "vega")
    assert [subjects(history.line(tip)) for tip in history.tips()] == [["Start", "Main", "Merge"], ["Start", "Feature"]]


def test_experiments_partial_runs_and_the_worktree_stay_out(project, tracker):
    (plain,) = measure(tracker)
    measure(tracker, knobs={"fold.threshold": "9"})
    measure(tracker, only=["water"])
    project.write(threshold(4))
    measure(tracker, "WORKTREE")
    assert [step.run.id for step in line(tracker)] == [plain.id]


def test_a_project_can_turn_a_metric_round(project, tracker):
    project.commit("Raise", threshold(4))
    measure(tracker, "HEAD~..HEAD")
    assert line(tracker)[1].summary.metrics["registers"].hurt == 2
    settings = project.folder / "shaderdelta.toml"
    settings.write_text(settings.read_text() + '[metrics]\nregisters = { better = "higher" }\n')
    assert line(project.tracker())[1].summary.metrics["registers"].helped == 2
