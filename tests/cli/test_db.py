import json

from sqlalchemy import func, select

from shaderdelta.tracker.queue.status import latest_runs
from shaderdelta.tracker.storage.schema import Assembly, Measurement
from testkit.projects import ToyProject, command, threshold


def fill(project):
    project.commit("Raise", threshold(4))
    command("run")  # before its parent, so that a commit points at a later row
    command("run", "HEAD~..HEAD")
    command("experiment", "--vary", "fold.threshold=0,3", "--name", "kept")


def contents(project):
    experiment = json.loads(command("experiment", "--name", "kept", "--style", "json").stdout)
    runs = [(run.commit.sha, run.knobs, run.state) for run in latest_runs(project.tracker(), 100)]
    return command("compare", "HEAD~", "HEAD").stdout, command("history", "water/foam.ir").stdout, experiment, runs


def test_a_project_moves_in_beside_another_and_carries_on(project, database_url, tmp_path, monkeypatch):
    fill(project)
    before = contents(project)
    with ToyProject(tmp_path / "other") as other, monkeypatch.context() as patch:
        patch.setenv("SHADERDELTA_DATABASE_URL", database_url)
        patch.chdir(other.folder)
        other.configure(name="other")
        command("run")

    assert command("db", "move", database_url).stdout.startswith("Copied toy to ")

    assert "already has a project named 'toy'" in command("db", "move", database_url, expect=2).stderr
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    assert contents(project) == before
    assert "970 -> 960" in command("compare", "HEAD", "HEAD:fold.threshold=9").stdout


def test_a_backup_of_either_database_restores(project, database_url, tmp_path, monkeypatch):
    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    fill(project)
    before = contents(project)

    command("db", "backup", tmp_path / "backup.db")

    assert "exists already" in command("db", "backup", tmp_path / "backup.db", expect=2).stderr
    assert "no such file" in command("db", "restore", tmp_path / "absent.db", expect=2).stderr
    monkeypatch.delenv("SHADERDELTA_DATABASE_URL")
    command("db", "restore", tmp_path / "backup.db")
    assert contents(project) == before


def test_pruning_takes_only_old_side_runs_and_what_they_alone_used(project, database_url, monkeypatch):
    def sizes():
        with project.tracker().database.read() as session:
            return [session.scalar(select(func.count()).select_from(model)) for model in (Measurement, Assembly)]

    monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    fill(project)
    before, kept = contents(project), sizes()
    command("run", "--set", "fold.threshold=9")

    assert command("db", "prune").stdout.startswith("Deleted 0 reviews, 0 runs, 0 measurements")
    assert command("db", "prune", "--older-than", 0, "--dry-run").stdout.startswith("Would delete 0 reviews, 1 run,")
    assert sizes() != kept
    assert command("db", "prune", "--older-than", 0).stdout.startswith("Deleted 0 reviews, 1 run,")
    assert sizes() == kept
    assert contents(project) == before


def test_doctor_names_each_broken_part_and_checks_the_rest(project):
    project.write_shaders({"sky/bad.ir": "crash=1"})  # the smallest, and so the first to be tried
    assert "PROBLEM" not in command("doctor").stdout
    command("run", "--no-wait")
    project.commit("Break", {"compiler/__main__.py": "raise SystemExit('no compiler today')"})

    report = command("doctor", expect=2).stdout

    assert "ok      Corpus      5 shaders in 2 apps" in report
    assert "PROBLEM Compiler" in report
    assert "no compiler today" in report
    assert "PROBLEM Queue       5 jobs and no worker." in report
