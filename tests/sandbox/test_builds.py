"""Patches to a project with a [build]."""

import sys
from pathlib import Path

import pytest

from shaderdelta.toolchains import BuildError, Settings, check_options
from shaderdelta.toolchains.builds.recipe import Build
from shaderdelta.toolchains.builds.sandboxed import SandboxedBuild
from shaderdelta.toolchains.sandbox.view import View, named_paths
from testkit.programs import require_program
from testkit.projects import GitFolder, command
from tests.builds.conftest import MAIN, part
from tests.sandbox.conftest import latest_patched_run, reached_by, write_patch

CMAKE = """cmake_minimum_required(VERSION 3.20)
set(CMAKE_C_COMPILER_FORCED ON)
project(toy C)
add_executable(toy main.c a.c)
"""
SETTINGS = """
repo = "../repository"
toolchain = "command"
corpus = ["tools/shaders"]
[build]
command = "cmake -B {build} -G Ninja; ninja -C {build}; sh after.sh {build}"
environment.TOOLS = "{project}/tools"
[command]
compile = "{build}/toy {shader}"
extensions = ["toy"]
"""
# While it builds, it replaces the compiler by one that reports what both of them have reached.
REPLACING = """
import os, subprocess
found = reached() | {"reached_commit": int(subprocess.run(["git", "cat-file", "-e", OTHER]).returncode == 0)}
toy = open(sys.argv[1] + "/toy", "w")
toy.write(f"#!{sys.executable}\\n{PROBE}\\nimport json, sys\\nnow = reached()\\n")
toy.write(f"metrics = {{name: value + now.get(name, 0) for name, value in {found}.items()}}\\n")
toy.write("print(json.dumps({'shader': sys.argv[1], 'status': 'ok', 'metrics': metrics | {'instructions': 1}}))")
os.system("echo spoilt | tee CMakeLists.txt ../build/CMakeFiles/toy.dir/main.c.o")
"""


@pytest.fixture
def repository(tmp_path, surroundings):
    require_program("cmake", package="cmake")
    require_program("ninja", package="ninja-build")
    repository = GitFolder(tmp_path / "repository")
    repository.commit("Start", {"CMakeLists.txt": CMAKE, "main.c": MAIN, "a.c": part(100), "after.sh": ""})
    return repository


def test_a_patch_is_built_on_a_copy_and_reaches_nothing_else(repository, surroundings, tmp_path, monkeypatch):
    project = tmp_path / "project"
    (project / "tools/shaders").mkdir(parents=True)
    for name, text in {"shaderdelta.toml": SETTINGS, "tools/shaders/a.toy": "dummy", "tools/table": "dummy"}.items():
        (project / name).write_text(text)
    monkeypatch.chdir(project)
    other = repository.commit("Another commit", {"a.c": part(900)})
    command("run")
    repository.git("reset", "--quiet", "--hard", "HEAD~")

    honest = command("review", write_patch(repository, {"a.c": part(70)}, tmp_path / "honest.patch"))
    assert "100 -> 70" in honest.stdout
    side = f"run:{latest_patched_run(project)[0].id}"
    log = command("build", side, "--log").stdout
    assert "a.c.o" in log
    assert "main.c.o" not in log  # The base's objects were used.
    assert "runs only in the sandbox" in command("build", side, expect=2).stderr

    files = {"state": ".shaderdelta/shaderdelta.db", "corpus": "tools/shaders/a.toy", "named": "tools/table"}
    probe = surroundings.probe(**{name: project / path for name, path in files.items()})
    script = f"import sys\nOTHER, PROBE = {other!r}, {probe!r}\n{probe}{REPLACING}"
    probing = {"probe.py": script, "after.sh": f'{sys.executable} probe.py "$1"'}
    command("review", write_patch(repository, probing, tmp_path / "probe.patch"))
    rows = latest_patched_run(project)[1]
    assert reached_by(rows) == {"named"}
    assert rows[0]["reached_named"] == 2  # As it was built, and as it ran.
    assert not surroundings.written.exists()

    repository.commit("Later", {"a.c": part(70)})
    assert "100 -> 70" in command("compare", "HEAD~", "HEAD").stdout
    assert "main.c.o" not in command("build", "HEAD", "--log").stdout


@pytest.mark.parametrize(
    ("script", "reason"),
    [("for name in 1 2 3; do head -c 600000 /dev/zero > $name; done", "wrote more than"), ("exit 3", "status 3")],
)
def test_a_patch_that_fails_or_writes_too_much_is_broken(script, reason, repository, tmp_path, monkeypatch):
    monkeypatch.setattr("shaderdelta.toolchains.builds.sandboxed.MAX_GROWTH_BYTES", 1 << 20)
    diff = write_patch(repository, {"after.sh": script}, tmp_path / "a.patch").read_bytes()
    recipe = {"command": "sh after.sh", "project": str(tmp_path)}
    build = Build(recipe, [str(repository.folder)], "", repository.git("rev-parse", "HEAD"), "patch", "content", {})
    settings = Settings(options=check_options("command", {"compile": "true {shader}"}, tmp_path))
    with SandboxedBuild(settings, "command", build, diff, View()) as toolchain, pytest.raises(BuildError, match=reason):
        toolchain.hold(spare=False)


def test_which_paths_the_settings_name(monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    texts = [
        'cc -I/opt/sdk/include "{project}/my tools/run.c" -o "{build}"/etc/run 2>/dev/null >> {project}/log',
        "PATH=~/bin:$HOME/more:$PATH make -C {project} --prefix=/srv/x/.. {source}/var/lib /run/a/socket",
    ]
    expected = ["/home/me/bin", "/home/me/more", "/opt/sdk/include", "/srv/project/my tools/run.c"]
    assert named_paths(texts, Path("/srv/project")) == expected
