import re

import pytest

from shaderdelta.reports.measurements import Measurements
from shaderdelta.service.demo import prepare_demo
from shaderdelta.support.errors import NotFoundError, UserError
from shaderdelta.tracker.git import Revision
from shaderdelta.tracker.history import rule_checks
from shaderdelta.tracker.history.regression_search import update_regressions
from shaderdelta.tracker.history.regressions import (
    accept_regression,
    count_regressions,
    get_regression,
    list_regressions,
    regressions_marker,
)
from shaderdelta.tracker.imports import import_run
from testkit.histories import BROKEN, FAULTY, add_commits, folding, foldings, regressions
from testkit.projects import command


def record(project, tracker, subject, **shaders):
    """Commits, and stores a run in which each shader has an instruction count or a status, and maybe a version."""
    rows = []
    for name, outcome in shaders.items():
        value, version = outcome if isinstance(outcome, tuple) else (outcome, "v1")
        result = {"status": value} if isinstance(value, str) else {"status": "ok", "metrics": {"instructions": value}}
        rows.append({"shader": name, "stage": "fragment", "shader_hash": version, **result})
    import_run(tracker, Revision(project.commit(subject)), "vega", Measurements.from_rows(rows))
    return update_regressions(tracker)


def test_a_regression_is_opened_accepted_reopened_and_fixed(project, any_tracker):
    add_commits(project, [folding(2), FAULTY])
    assert "Regression 1 on vega is open" in command("run", "HEAD~..HEAD").stderr
    listed = command("regressions").stdout
    assert " c1\n    lost: 1 program LOST\n    See `shaderdelta compare run:1 run:2`." in listed
    assert listed.endswith("1 open, 0 accepted, 0 fixed.\n")

    assert "needs a note" in command("regressions", "accept", 1, "--note", " ", expect=2).stderr
    assert "no regression 99" in command("regressions", "reopen", 99, expect=2).stderr
    command("regressions", "accept", 1, "--note", "Stars are\x1b rare.")
    assert command("regressions").stdout == "0 open, 1 accepted, 0 fixed.\n"
    assert "Stars are\ufffd rare." in command("regressions", "--all").stdout
    seen = regressions_marker(any_tracker)
    for _ in range(2):  # The same request twice is one note.
        accept_regression(any_tracker, 1, "Agreed.", "ci")
    assert regressions_marker(any_tracker) != seen  # So that open pages show it.
    command("regressions", "reopen", 1, "--note", "They are not.")
    command("regressions", "reopen", 1)
    update_regressions(any_tracker)
    assert regressions(any_tracker) == [("c1", "open")]

    add_commits(project, [folding(2)], name="fix")
    assert "Regression 1 on vega is fixed" in command("run").stderr
    assert regressions(any_tracker) == [("c1", "fixed", "fix0")]
    assert "was fixed by" in command("regressions", "reopen", 1, expect=2).stderr
    log = re.findall(r"(?m)^    (\w+) by .+ on \d{4}-\d\d-\d\d(.*)", command("regressions", "--all").stdout)
    assert log == [("Accepted", ": Stars are\ufffd rare."), ("Accepted", ": Agreed."), ("Reopened", ": They are not.")]


def test_the_demos_broken_commit_opens_one_and_the_next_fixes_it(tmp_path, monkeypatch):
    settings = prepare_demo(tmp_path) / "shaderdelta.toml"
    settings.write_text('corpus = ["shaders/culling/occluders.comp.spv"]')
    monkeypatch.chdir(tmp_path)
    opened = command("run", "HEAD~2..HEAD~").stderr
    assert re.search(r"is open: \w+ Leave phi inputs in place when adding a jump\n    lost: 1 program LOST", opened)
    assert re.search(r"Fixed by \w+ Remove phi inputs", command("run").stderr)


@pytest.mark.parametrize("kept", [0, 1000])
def test_only_the_shaders_that_were_hurt_decide_whether_it_is_fixed(project, tracker, monkeypatch, kept):
    monkeypatch.setattr(rule_checks, "_MAX_SHADERS_KEPT", kept)
    record(project, tracker, "Base", a=100, b=1000)
    record(project, tracker, "Hurt a", a=200, b=1000)
    record(project, tracker, "Help b by more", a=200, b=500)
    record(project, tracker, "Half a fix", a=150, b=500)
    record(project, tracker, "Lose a", a="failed", b=500)
    assert regressions(tracker) == [("Hurt a", "open"), ("Lose a", "open")]
    record(project, tracker, "Fix a and hurt b", a=100, b=2000)
    fix = "Fix a and hurt b"
    assert regressions(tracker) == [("Hurt a", "fixed", fix), ("Lose a", "fixed", fix), (fix, "open")]


def test_changes_to_the_corpus_neither_open_nor_fix_a_regression(project, tracker):
    record(project, tracker, "Base", a=100, b=100)
    record(project, tracker, "Edit all", a=(900, "v2"), b=("failed", "v2"))
    record(project, tracker, "Add", a=(900, "v2"), b=(100, "v3"), c="miscompiled", d=5000)
    record(project, tracker, "Remove", a=(900, "v2"), b=(99, "v3"), c="miscompiled")
    assert regressions(tracker) == []
    record(project, tracker, "Hurt a", a=(950, "v2"), b=(99, "v3"), c="miscompiled")
    record(project, tracker, "Edit a", a=(100, "v3"), b=(99, "v3"))
    record(project, tracker, "Remove a", b=(90, "v3"))
    assert regressions(tracker) == [("Hurt a", "open")]


def test_imported_logs_open_regressions_but_not_for_a_shader_that_they_do_not_name(project, tracker):
    logs = {"Base": {"a": 10, "b": 10}, "Remove b": {"a": 10}, "Hurt a": {"a": 20}}
    for subject, counts in logs.items():
        lines = (f"{name}.shader_test - FS SIMD8 shader: {count} inst, 0 loops\n" for name, count in counts.items())
        project.commit(subject, {"log.txt": "".join(lines)})
        outcome = command("import", "log.txt", "--commit", "HEAD", "--target", "skl")
    assert "Regression 1 on skl is open" in outcome.stderr
    assert regressions(tracker) == [("Hurt a", "open")]


def test_a_regression_keeps_its_id_and_note_as_its_gap_narrows(project, tracker):
    shas = add_commits(project, foldings(4, 4, 4, 2, 2, 2))
    for sha in (shas[0], shas[5]):
        command("run", sha)
    assert "one of the 5 commits that end here" in command("regressions").stdout
    accept_regression(tracker, 1, "Known.")
    command("run", f"{shas[2]}..{shas[3]}")
    (moved,) = list_regressions(tracker)
    assert (moved.id, moved.commit.subject, moved.suspects, moved.state) == (1, "c3", 1, "accepted")


def test_a_broken_commit_is_a_regression_until_one_works(project, tracker):
    add_commits(project, [folding(4), BROKEN, BROKEN, folding(2)])
    command("run", "HEAD~3..HEAD")
    assert regressions(tracker) == [("c1", "fixed", "c3"), ("c3", "open")]
    assert [(*each.causes, each.suspects) for each in list_regressions(tracker)] == [
        ("instructions>0.5%", 3),
        ("broken", 1),
    ]


def test_a_topic_branch_opens_nothing_until_it_is_merged(project, tracker):
    add_commits(project, [folding(2)])
    project.git("switch", "--quiet", "--create", "topic")
    add_commits(project, [FAULTY], name="topic")
    command("run", "main..topic")
    assert regressions(tracker) == []
    project.git("switch", "--quiet", "main")
    project.git("merge", "--quiet", "--no-ff", "--message", "Merge", "topic")
    command("run")
    assert regressions(tracker) == [("Merge", "open")]


def test_the_rules_are_the_projects(project, tracker):
    record(project, tracker, "Base", a=1000)
    record(project, tracker, "A little", a=1001)
    assert regressions(tracker) == []

    project.configure(rules=["inst>0", "cylces>1%"])
    assert "the rule 'cylces>1%' cannot fire" in command("regressions").stderr
    assert list_regressions(tracker)[0].causes == {"inst>0": "instructions got worse: 1000 -> 1001 (+0.10%)"}

    project.configure(rules=[])
    command("regressions")
    assert (sum(count_regressions(tracker).values()), get_regression(tracker, 1).withdrawn) == (0, True)

    project.configure(rules=["cycles"])
    with pytest.raises(UserError, match=r"shaderdelta.toml: in rules: the rule 'cycles' needs a limit"):
        project.tracker()


def test_projects_in_one_database_keep_their_regressions_apart(project, tracker):
    record(project, tracker, "Base", a=100)
    record(project, tracker, "Hurt", a=200)
    project.configure(name="other")
    other = project.tracker()
    assert (update_regressions(other), list_regressions(other)) == ([], [])
    with pytest.raises(NotFoundError):
        get_regression(other, 1)
    assert regressions(tracker) == [("Hurt", "open")]
