"""Plays random histories on a compiler that is built, and holds every stored number to a clean measurement's."""

import itertools
import random
import shutil
import subprocess

import pytest

from shaderdelta.service.projects import open_project
from shaderdelta.service.runs import latest_runs, load_measurements
from shaderdelta.tracker.history.regressions import list_regressions
from testkit.programs import require_program
from testkit.projects import GitFolder, command
from tests.builds.conftest import MAKE, MAKEFILE, part

# It counts what each source file adds, and what the host's C compiler says that its version is.
MAIN = """int printf(const char *, ...), unlink(const char *), raise(int);
int total;
int main(int count, char **arguments) {{
    if (unlink("{kill}1") == 0 || unlink("{kill}2") == 0) raise(9);
    printf("%s - FS shader: %d inst\\n", arguments[1], total + VERSION);
}}
"""
SETTINGS = """toolchain = "command"
repo = "repository"
corpus = ["shaders"]
rules = ["lost", "instructions>0"]
[build]
command = "{make}"
[command]
compile = "{{build}}/toy {{shader}}"
"""
EVENTS = ["add", "edit", "delete", "readme", "review", "upgrade", "kill", "delete_cache"]


class RandomHistory:
    def __init__(self, folder, seed):
        self.folder, self.rng, self.names = folder, random.Random(seed), (f"src/{n}.c" for n in itertools.count())
        self.repository, self.cc = GitFolder(folder / "repository"), require_program("cc", package="gcc")
        self.version = 0
        (folder / "shaders").mkdir()
        (folder / "shaders/a.frag").write_text("void main() {}\n")
        (folder / "shaderdelta.toml").write_text(SETTINGS.format(make=MAKE))
        (folder / "bin").mkdir()
        self.upgrade()
        start = {"Makefile": MAKEFILE, "src/main.c": MAIN.format(kill=folder / "kill")}
        self.repository.commit("Start", start | {next(self.names): part(100) for _ in range(2)})

    def source(self):
        return self.rng.choice([name for name in self.repository.git("ls-files", "src").split() if "main" not in name])

    def add(self):
        self.repository.commit("Add", {next(self.names): part(self.rng.randrange(1, 99))})

    def edit(self):
        self.repository.commit("Edit", {self.source(): part(self.rng.randrange(1, 99))})

    def delete(self):
        self.repository.commit("Delete", {self.source(): None})

    def readme(self):
        self.repository.commit("README", {"README": str(self.rng.random())})

    def review(self):
        """The patch adds a source file, and its build generates another."""
        generating = f"\n$(shell cp {self.source()} src/generated.c)\n"
        self.repository.commit("Patch", {next(self.names): part(1000), "Makefile": generating + MAKEFILE})
        (self.folder / "patch.diff").write_text(self.repository.git("diff", "HEAD~", "HEAD") + "\n")
        self.repository.git("tag", "--force", "patch")
        self.repository.git("reset", "--quiet", "--hard", "HEAD~")
        command("review", self.folder / "patch.diff")
        self.readme()

    def upgrade(self):
        self.version += 7
        says = f'case "$1" in -v|--version) echo {self.version};; esac'
        (self.folder / "bin/cc").write_text(f'#!/bin/sh\n{says}\nexec {self.cc} -DVERSION={self.version} "$@"\n')
        (self.folder / "bin/cc").chmod(0o755)

    def kill(self):
        for number in range(self.rng.choice([1, 2])):
            (self.folder / f"kill{number + 1}").touch()
        self.edit()

    def delete_cache(self):
        shutil.rmtree(self.folder / "cache")
        self.add()

    def clean_total(self, revision, version):
        """Builds the revision in an empty folder, with none of shaderdelta's help."""
        shutil.rmtree(clean := self.folder / "clean", ignore_errors=True)
        self.repository.git("clone", "--quiet", ".", clean)
        self.repository.git("-C", clean, "checkout", "--quiet", revision)
        subprocess.run(["make", "--silent", "OUT=.", f"CC={self.cc} -DVERSION={version}"], cwd=clean, check=True)
        return int(subprocess.check_output([clean / "toy", "a"], text=True).split()[-2])


@pytest.mark.parametrize("seed", [1, 2])
def test_every_stored_number_equals_a_clean_measurement(tmp_path, monkeypatch, seed):
    require_program("make", package="make")
    history = RandomHistory(tmp_path, seed)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("shaderdelta.toolchains.builds.folders._IDLE_SECONDS", 0)
    project = open_project(tmp_path)
    expected = {}
    for event in ["add", *history.rng.sample(EVENTS, len(EVENTS))]:
        getattr(history, event)()
        command("run", "HEAD~..HEAD")
        for run in latest_runs(project, 100):
            if run.id not in expected:
                expected[run.id] = history.clean_total("patch" if run.patch else run.commit.sha, history.version)

    stored = {
        run.id: load_measurements(project, run).frame.select("status", "instructions")
        for run in latest_runs(project, 100)
    }
    assert {run_id: frame.rows() for run_id, frame in stored.items()} == {
        run_id: [("ok", total)] for run_id, total in expected.items()
    }
    for regression in list_regressions(project):
        assert regression.commit.subject in ("Add", "Edit")
        assert expected[regression.after_id] > expected[regression.before_id]
    project.close()
