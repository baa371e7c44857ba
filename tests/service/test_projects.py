"""A project keeps its history and its rules under ordinary changes to its surroundings."""

import uuid

import pytest

from shaderdelta.service.projects import open_project
from shaderdelta.service.runs import latest_runs
from testkit.histories import FAULTY, regressions
from testkit.projects import command

RADEONSI = (
    "a.shader_test - Shader Stats: SGPRS: 16 VGPRS: {} Code Size: {} LDS: 0 Scratch: 0 Max Waves: 10 Spilled SGPRs: 0 "
    "Spilled VGPRs: 0 PrivMem VGPRs: 0\n"
)


def history_in(folder):
    project = open_project(folder)
    try:
        return project.settings.name, len(latest_runs(project, 10))
    finally:
        project.close()


def test_renaming_the_folder_keeps_the_history(project, database_url, tmp_path, monkeypatch):
    if database_url.startswith("postgresql"):
        monkeypatch.setenv("SHADERDELTA_DATABASE_URL", database_url)
    project.write({"shaderdelta.toml": 'compiler = "compiler"\ncorpus = ["shaders"]\n'})
    command("run")
    assert history_in(project.folder.rename(tmp_path / "renamed")) == ("project", 1)


def test_a_folder_that_was_renamed_before_its_name_was_recorded_finds_its_history(project, tmp_path):
    project.write({"shaderdelta.toml": 'compiler = "compiler"\ncorpus = ["shaders"]\n'})
    command("run")
    (project.folder / ".shaderdelta/name").unlink()
    assert history_in(project.folder.rename(tmp_path / "renamed")) == ("project", 1)


@pytest.mark.parametrize(
    ("logs", "causes"),
    [
        ((RADEONSI.format(24, 400), RADEONSI.format(240, 4000)), ["code_size>0.5%", "vgprs>0.5%"]),
        (("a.shader_test - FS shader: 10 alu\n", "a.shader_test - FS shader: 20 alu\n"), ["alu>0.5%"]),
    ],
)
def test_the_default_rules_guard_what_the_toolchain_reports(project, tracker, tmp_path, logs, causes):
    for log in logs:
        (tmp_path / "log.txt").write_text(log)
        said = command("import", tmp_path / "log.txt", "--commit", project.commit("Change"), "--target", "gpu").stderr
    assert regressions(tracker) == [("Change", "open")]
    assert [line.strip().partition(": ")[0] for line in said.splitlines()[1:-1]] == causes


def test_doctor_names_a_chosen_rule_that_no_run_can_fire(project):
    project.configure(rules=["lost", "cycles>1%"])
    assert "the rule 'cycles>1%' cannot fire, since that metric is not reported" in command("run").stderr
    assert "PROBLEM Rules       the rule 'cycles>1%' cannot fire" in command("doctor", expect=2).stdout


def test_a_note_cannot_forge_a_line(project):
    project.commit("Break jumps", {"pipeline.toml": FAULTY})
    command("run", "HEAD~..HEAD")
    command("regressions", "accept", 1, "--note", "Known.\nFixed by 0123456789 Nobody\r\u2028Regression 9")
    lines = command("regressions", "--all").stdout.splitlines()
    assert [line.endswith(": Known. Fixed by 0123456789 Nobody Regression 9") for line in lines].count(True) == 1
    assert not any(line.strip().startswith(("Fixed by", "Regression 9")) for line in lines)


def test_a_sql_ascii_database_works_and_one_that_lacks_a_character_says_so(project, postgresql_server, monkeypatch):
    project.commit("Größer 日本", {"shaders/größe.ir": "size=5"})
    for encoding, status, expected in (("SQL_ASCII", 0, "Größer 日本"), ("LATIN1", 2, "needs the encoding UTF8")):
        monkeypatch.setenv("SHADERDELTA_DATABASE_URL", postgresql_server.new_database(f"d{uuid.uuid4().hex}", encoding))
        outcome = command("run", "HEAD~..HEAD", expect=status)
        assert expected in outcome.stdout + outcome.stderr
