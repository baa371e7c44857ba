from shaderdelta.tracker.history.shader_history import shader_history
from testkit.histories import BROKEN, FAULTY, add_commits, folding, foldings
from testkit.projects import command


def test_only_the_commits_that_changed_the_shader_are_printed(project, any_tracker):
    shas = add_commits(project, [folding(2), folding(4), BROKEN, folding(9), folding(4), FAULTY, folding(2)])
    command("run", "HEAD~6..HEAD")
    assert command("history", "stars").stdout.splitlines() == [
        "sky/stars.ir on vega",
        f"{shas[0][:10]} c0",
        "    First measured here, with these tools and settings.",
        "    sky/stars.ir FS: instructions 200, registers 8, spills 0",
        f"{shas[3][:10]} c3",
        "    Somewhere in the 2 commits that end here:",
        "    sky/stars.ir FS: instructions 200 -> 190 (-5.00%, helped), registers 8 -> 9 (+12.50%, HURT)",
        f"{shas[4][:10]} c4",
        "    sky/stars.ir FS: instructions 190 -> 200 (+5.26%, HURT), registers 9 -> 8 (-11.11%, helped)",
        f"{shas[5][:10]} c5",
        "    sky/stars.ir FS: LOST, failed: a phi has a stale input",
        f"{shas[6][:10]} c6",
        "    sky/stars.ir FS: GAINED, with instructions 200, registers 8, spills 0",
    ]
    assert command("history", "shaders/sky/stars.ir", "--rev", shas[2]).stdout.endswith(
        "No measured commit changed it.\n"
    )
    assert "unknown shader 'moon'" in command("history", "moon", expect=2).stderr
    assert "unknown measured target 'gen9'" in command("history", "stars", "--target", "gen9", expect=2).stderr


def test_adding_editing_and_removing_a_shader_are_not_changes(project, tracker):
    assert "no commit of this branch has been measured" in command("history", "stars", expect=2).stderr
    shas = add_commits(project, foldings(2, 2, 2, 4, 4))
    versions = [("size=50 arm=3", shas[1]), ("size=90 arm=3", f"{shas[2]}..{shas[3]}")]
    command("run", shas[0])
    for text, revisions in [*versions, (None, shas[4])]:
        project.write_shaders({"moon.ir": text})
        command("run", revisions)
    steps = shader_history(tracker, "moon.ir", "vega")
    assert [(step.event, *(each.after["instructions"] for each in step.programs)) for step in steps] == [
        ("added", 50),
        ("edited", 90),
        ("changed", 80),
        ("removed",),
    ]
