from testkit.histories import BROKEN, FAULTY, add_commits, folding, foldings, measured
from testkit.projects import command, threshold


def test_a_regression_among_200_commits_is_found_in_10_runs(project, tracker):
    planted = 138
    # Every commit has a configuration of its own, so that no run can share another's work.
    shas = add_commits(project, [folding((4 if index < planted else 3) + index / 1000) for index in range(201)])
    found = command("bisect", shas[0], shas[200], "--metric", "instructions").stdout
    assert f"The cause is {shas[planted][:10]} c{planted}\n" in found
    assert "instructions on vega: 970 -> 980 (+1.03%), helped: 0, HURT: 1" in found
    assert len(measured(tracker)) <= 10
    assert f"Found in {len(measured(tracker))} runs." in found


def test_of_several_causes_the_largest_is_found_and_its_share_is_told(project):
    shas = add_commits(project, foldings(9, 9, 4, 4, 4, 2, 2))
    found = command("bisect", shas[0], shas[-1], "--metric", "Instructions").stdout
    assert " c5\n" in found
    assert "That is 67% of the change" in found

    one = command("bisect", shas[0], shas[-1], "--metric", "instructions", "--shader", "stars").stdout
    assert " c2\n    instructions on vega: 190 -> 200" in one
    assert "% of the change" not in one


def test_an_improvement_is_found_too_and_what_is_measured_already_is_used(project, tracker):
    shas = add_commits(project, foldings(*[2] * 30, *[4] * 10))
    command("run", f"{shas[29]}..{shas[30]}")
    outcome = command("bisect", shas[0], shas[-1], "--metric", "instructions")
    assert " c30\n" in outcome.stdout
    assert "c29: not improved\n" in outcome.stderr
    assert "c30: improved\n" in outcome.stderr
    assert measured(tracker) == ["c29", "c30", "c0", "c39"]


def test_a_lost_program_is_found_round_broken_commits(project):
    shas = add_commits(project, [folding(2)] * 2 + [BROKEN] * 4 + [folding(2), FAULTY, FAULTY])
    outcome = command("bisect", shas[0], shas[-1], "--lost")
    assert " c7\n    1 program LOST on vega: sky/stars.ir FS\n" in outcome.stdout
    assert "c4: skipped, since it is broken" in outcome.stderr
    assert "c7: bad\n" in outcome.stderr


def test_broken_commits_next_to_the_change_are_named_as_suspects(project):
    shas = add_commits(project, [folding(4), folding(4), BROKEN, BROKEN, folding(2), folding(2)])
    found = command("bisect", shas[0], shas[-1], "--metric", "instructions").stdout
    assert " c4\n" in found
    assert f"could not be judged: {shas[2][:10]}, {shas[3][:10]}\n" in found


def test_a_commit_at_which_the_shader_fails_is_neither_good_nor_bad(project):
    shas = add_commits(project, [folding(9), folding(9), FAULTY, folding(9), folding(4)])
    outcome = command("bisect", shas[0], shas[-1], "--metric", "instructions", "--shader", "sky/stars.ir")
    assert "c2: skipped, since the programs in question did not compile" in outcome.stderr
    assert " c4\n    instructions" in outcome.stdout


def test_the_search_goes_into_a_merged_branch(project):
    project.commit("Fold more", threshold(4))
    project.git("branch", "side")
    good = project.commit("On main")
    project.git("switch", "--quiet", "side")
    add_commits(project, foldings(4, 2, 2, 2), name="side")
    project.git("switch", "--quiet", "main")
    project.git("merge", "--quiet", "--no-ff", "--message", "Merge the side", "side")
    project.commit("Later")
    cause, merge, *_ = command("bisect", good, "HEAD", "--metric", "instructions").stdout.splitlines()
    assert cause.endswith(" side1")
    assert merge.endswith(" Merge the side")


def test_a_question_without_an_answer_is_refused(project):
    shas = add_commits(project, [folding(2), folding(4), BROKEN])
    refusals = {
        (shas[0], shas[1]): "either --metric NAME or --lost",
        (shas[1], shas[0], "--lost"): "The older one goes first",
        (shas[0], "WORKTREE", "--lost"): "must be commits",
        (shas[0], shas[2], "--lost"): "cannot be an end",
        (shas[0], shas[1], "--lost"): "no program is LOST",
        (shas[0], shas[1], "--metric", "spills"): "spills did not change",
        (shas[0], shas[1], "--metric", "instrucions"): "Did you mean 'instructions'?",
        (shas[0], shas[1], "--lost", "--shader", "water"): "matches 2 shaders",
    }
    for arguments, message in refusals.items():
        assert message in command("bisect", *arguments, expect=2).stderr
