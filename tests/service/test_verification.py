"""Changed code is verified by default, and a verdict shows wherever that code does."""

import json
import shutil

import sqlalchemy as sa

from shaderdelta.service.runs import get_run, load_measurements
from shaderdelta.worker.executor import Executor
from testkit.histories import folding, regressions
from testkit.programs import ROOT
from testkit.projects import command, queue, real_shaders, threshold, unlike_shaders

# It miscompiles the one arm that a threshold of 2 folds, in sky/clouds.ir, and saves 20 instructions there.
WRONG = {"pipeline.toml": "[faults]\nselect = true\n"}


def verified(tracker, run_id):
    frame = load_measurements(tracker, get_run(tracker, run_id)).frame
    return dict(frame.drop_nulls("verified").select("shader", "verified").iter_rows())


def test_a_wrong_select_in_the_real_compiler_opens_a_regression_and_fails_the_gate(project):
    shutil.rmtree(project.folder / "compiler")
    shutil.copytree(ROOT / "compiler", project.folder / "compiler", ignore=shutil.ignore_patterns("__pycache__"))
    project.configure(corpus=[str(real_shaders()[0])], verify=False)
    project.commit("The real compiler", {"pipeline.toml": "[fold_phis]\nthreshold = 16\n"})
    source = (project.folder / "compiler/passes/speculation.py").read_text()
    wrong = source.replace("ops.SELECT, condition, then, orelse", "ops.SELECT, condition, then, then")
    project.commit("Select faster", {"compiler/passes/speculation.py": wrong})

    watched = command("watch", "--once", "--backlog", 1)
    assert "1 program miscompiled; 1 program LOST" in watched.stdout
    assert "Improvement" not in watched.stdout
    assert regressions(project.tracker()) == [("Select faster", "open")]
    assert "1 program miscompiled" in command("compare", "HEAD~", "HEAD", "--fail-on", "miscompiled", expect=1).stderr


def test_only_changed_code_is_verified_unless_the_project_says_otherwise(project, tracker):
    project.commit("Fold more", threshold(3))
    command("run", "HEAD~..HEAD")
    assert (verified(tracker, 1), verified(tracker, 2)) == ({}, {"water/foam.ir": "match"})

    project.configure(verify="never")
    project.commit("Wrong", WRONG)
    gate = command("compare", "HEAD~", "HEAD", "--fail-on", "miscompiled")
    assert 'not verified, since the project has verify = "never"' in gate.stdout
    assert "--fail-on 'miscompiled' cannot fire" in gate.stderr

    project.configure(verify=True)
    command("run", "HEAD~2")
    assert len(verified(tracker, 1)) == 4


def test_a_verdict_reaches_every_run_and_page_of_history_that_has_the_code(project, any_tracker):
    project.configure(verify="never")
    project.commit("Wrong", WRONG)
    project.commit("Fold more", {"pipeline.toml": WRONG["pipeline.toml"] + folding(3)})
    assert "Improvement: instructions -" in command("run", "HEAD~2..HEAD").stdout
    assert regressions(any_tracker) == []

    project.configure()
    report = json.loads(command("review", "HEAD~", "--style", "json").stdout)["series"]["targets"][0]
    assert report["verification"]["miscompiled"] == 1
    for before, after in (report["runs"], (1, 2), (1, 3)):
        frame = load_measurements(any_tracker, get_run(any_tracker, after)).frame.filter(shader="sky/clouds.ir")
        assert frame.select("status", "error").rows() == [("miscompiled", "the select takes the wrong arm")]
        assert "miscompiled" in command("compare", before, after, "--style", "markdown").stdout
    assert "miscompiled: 1 program miscompiled" in command("regressions").stdout
    assert "LOST, miscompiled: the select takes the wrong arm" in command("history", "clouds").stdout
    with any_tracker.database.read() as session:
        wrong = "SELECT run_id FROM run_programs WHERE shader = 'sky/clouds.ir' AND status = 'miscompiled' ORDER BY 1"
        assert session.scalars(sa.text(wrong)).all() == [2, 3, 4]
        assert session.scalar(sa.text("SELECT count(*) FROM run_metrics WHERE run_id = 2")) == 3 * 3


def test_a_commit_is_not_blamed_for_a_program_that_was_wrong_before(project, tracker):
    project.commit("Wrong", WRONG)
    compiler = (project.folder / "compiler/__main__.py").read_text()
    project.commit("Save more", {"compiler/__main__.py": compiler.replace("SAVING = 10", "SAVING = 11")})
    assert "LOST" not in command("run", "HEAD~..HEAD").stdout
    assert regressions(tracker) == []


def test_an_experiment_verifies_a_candidate_before_it_recommends_it(project, tracker):
    project.write_shaders(unlike_shaders(8))
    vary = ("--vary", "fold.threshold=1,3", "--vary", "faults.select=true,false", "--objective", "instructions")
    said = " ".join(command("experiment", *vary).stdout.split())
    assert "Recommended: fold.threshold=3 faults.select=false" in said
    assert "not verified" not in said
    assert set(verified(tracker, 5).values()) == {"match"}


def test_a_gate_does_not_pass_on_changed_code_that_could_not_be_verified(project):
    compiler = (project.folder / "compiler/__main__.py").read_text()
    crashing = compiler.replace('    if "crash" in shader:', '    if request["verify"]:')
    project.commit("Break the verifier", {"compiler/__main__.py": crashing, **WRONG})
    gate = command("compare", "HEAD~", "HEAD", "--fail-on", "miscompiled", expect=1)
    assert "1 changed program could not be verified" in gate.stderr
    assert "not verified yet: 1 changed program" in gate.stdout


def test_a_rule_says_so_where_the_toolchain_cannot_verify(project):
    echo = """echo {shader} '- FS shader: 7 inst'"""
    project.write({"shaderdelta.toml": f'toolchain = "command"\ncorpus = ["shaders"]\n[command]\ncompile = "{echo}"\n'})
    project.write_shaders({"a.frag": "void main() {}"})
    gate = command("compare", "HEAD", "WORKTREE", "--fail-on", "miscompiled,spilling")
    assert "--fail-on 'miscompiled' cannot fire, since nothing verifies these programs" in gate.stderr
    assert "--fail-on 'spilling' cannot fire, since no spills are reported" in gate.stderr
    assert "the rule 'miscompiled' cannot fire" in command("doctor").stdout


def test_a_fault_while_verifying_is_tried_again(project, tracker, tmp_path):
    (fault := tmp_path / "fault").touch()
    compiler = (project.folder / "compiler/__main__.py").read_text()
    flaky = compiler.replace('if "crash" in shader:', f'if request["verify"] and Path("{fault}").exists():')
    project.commit("Verify, on a good day", {"compiler/__main__.py": flaky})
    project.commit("Wrong", WRONG)
    assert "could not all be checked: verifying sky/clouds.ir gave no result" in command("run", "HEAD~..HEAD").stderr
    fault.unlink()
    assert "1 program miscompiled" in command("run").stdout
    assert regressions(tracker) == [("Wrong", "open")]


def test_a_cancelled_check_is_not_a_passed_one(project, tracker):
    project.configure(rules=["miscompiled", "changed"])
    project.commit("Wrong", WRONG)
    queue(tracker, "HEAD~..HEAD")
    with Executor(tracker.database) as worker:
        while worker.execute_next():
            pass
    tracker.scheduler.follow_up()
    command("cancel", "--all")
    assert "some runs have not been checked" in command("regressions").stderr
    assert regressions(tracker) == []
    assert "miscompiled: 1 program miscompiled" in command("watch", "--once", "--backlog", 1).stderr


def test_mending_the_verifier_withdraws_its_false_verdicts(project, any_tracker):
    compiler = (project.folder / "compiler/__main__.py").read_text()
    too_strict = compiler.replace("if verify and is_wrong:", "if verify:")
    project.commit("Fold more, and break the simulator", {"compiler/__main__.py": too_strict, **threshold(3)})
    assert "1 program miscompiled" in command("run", "HEAD~..HEAD").stdout
    project.commit("Mend the simulator", {"compiler/__main__.py": compiler})
    assert "No changes in 4 programs" in command("run").stdout
    assert (regressions(any_tracker), verified(any_tracker, 2)) == ([], {"water/foam.ir": "match"})
