"""`init --template`. Mesa and LLVM are too large to build here, so small trees of their shape stand in."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from shaderdelta.corpus import bundled_corpus
from shaderdelta.toolchains.builds.recipe import Recipe
from testkit.programs import require_program
from testkit.projects import GitFolder, command


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return GitFolder(tmp_path / "checkout")


def written():
    return tomllib.loads(Path("shaderdelta.toml").read_text())


@pytest.mark.parametrize("template", ["mesa", "iris", "radeonsi", "anv", "radv", "llvm", "command"])
def test_a_template_is_a_project_outside_the_checkout(repository, tmp_path, template):
    (tmp_path / "shader-db/shaders").mkdir(parents=True)
    (tmp_path / "shader-db/shaders/1.shader_test").write_text("[require]\n")
    (tmp_path / "shader-db/run.c").touch()
    arguments = ["--template", template, "--corpus", tmp_path / "shader-db/shaders", "--target", "mine"]
    assert "for mine, on the 1 shader in" in command("init", "--repo", repository.folder, *arguments).stdout
    assert [path.name for path in repository.folder.iterdir()] == [".git"]
    recipe = Recipe.read(written()["build"])
    for script in [recipe.command, *(text for text in written().get("command", {}).values() if isinstance(text, str))]:
        subprocess.run(["sh", "-nc", script], check=True)
    assert recipe.environment == ({"SHADER_DB": str(tmp_path / "shader-db")} if template == "mesa" else {})


def test_the_llvm_template_measures_with_the_tools_that_it_built(repository):
    require_program("cmake", package="cmake")
    require_program("ninja", package="ninja-build")
    tools = Path(os.path.realpath(require_program("opt-19", package="llvm-19"))).parent
    project = f"""cmake_minimum_required(VERSION 3.20)
        project(LLVM NONE)
        foreach(tool opt llc)
            add_custom_target(${{tool}} COMMAND mkdir -p bin COMMAND ln -sf {tools}/${{tool}} bin/)
        endforeach()"""
    folders = ["include", "lib", "tools/llc", "tools/opt", "utils/TableGen"]
    repository.commit("Start", {"llvm/CMakeLists.txt": project} | {f"llvm/{folder}/empty": "" for folder in folders})
    kernel = min(bundled_corpus().glob("numerics/*.ll"), key=lambda path: path.stat().st_size)
    command("init", "--repo", repository.folder, "--template", "llvm", "--corpus", kernel)
    misspelt = command("compare", "HEAD", "HEAD:two-entry-phi-node-folding-treshold=0", expect=2).stderr
    assert " compiled." in command("run").stdout  # The other side's mistake did not break this one.
    assert "it builds, but" in misspelt
    assert "two-entry-phi-node-folding-threshold" in misspelt


def test_commands_can_be_given_to_init(repository):
    arguments = ["--toolchain", "command", "--build", "make -j8", "--option", 'compile={source}/cc "-x" {shader}']
    command("init", "--repo", repository.folder, *arguments, "--corpus", bundled_corpus() / "numerics")
    assert written()["build"] == {"command": "make -j8"}
    assert written()["command"] == {"compile": '{source}/cc "-x" {shader}'}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--template", "mesaa"], "Did you mean 'mesa'?"),
        (["--template", "llvm", "--toolchain", "radv"], "uses the toolchain llvm"),
        (["--toolchain", "command", "--option", "compile={build}/cc {shader}"], "needs a project with a [build] table"),
    ],
)
def test_a_mistake_writes_nothing(repository, arguments, message):
    assert message in command("init", "--repo", repository.folder, *arguments, expect=2).stderr
    assert list(Path().iterdir()) == []
