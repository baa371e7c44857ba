"""Runs the manual's commands and Python examples, in a demo with only a few shaders."""

import contextlib
import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shaderdelta import api
from shaderdelta.cli.main import load_command
from shaderdelta.corpus import bundled_corpus
from shaderdelta.service import demo as demo_module
from testkit import archives
from testkit.programs import ROOT, lacking, require_program
from testkit.projects import GitFolder, command, started
from tests.command.conftest import BuiltProject, source_with
from tests.manual.pages import PAGES, command_blocks, name_of, text_of

SHADERS = ("pbr/wet.frag", "ui/panel_border.frag")

# A block with one of these is not run. Its `shaderdelta` commands are still parsed.
NOT_RUN = {
    r"^make |^\.ci/run|pytest": "These run the tests, or the whole demo, which tests/cli/test_demo.py covers.",
    r"benchmarks|-m tests\.": "They take minutes, and some need shaders from elsewhere.",
    r"^shaderdelta (reduce|.*compile-time)": "They take a minute. tests/reduce and tests/compile_time run them.",
    r"rebuild_corpus": "It rewrites the bundled corpus.",
    r"^docker ": "It needs Docker. tests/worker/test_deployment.py starts each service without it.",
    r"^celery ": "It needs a broker. tests/worker/test_celery.py runs each of these.",
    r"~/(mesa|llvm)": "It needs a Mesa or LLVM tree.",
    r"db\.example": "It names a team's servers.",
    r"^clang-19 ": "It needs a kernel of your own.",
}
NEVER_END = ("serve", "watch", "worker")


def few_shaders(folder):
    """With their includes and recorded hashes, so that no GLSL compiler is needed."""
    shutil.copytree(bundled_corpus() / "include", folder / "include")
    for name in SHADERS:
        source = bundled_corpus() / name
        includes = re.findall(r'#include "(.*)"', source.read_text())
        (app := folder / source.parent.name).mkdir()
        for file in (source.name, f"{source.name}.spv", "sources.sha256", *includes):
            shutil.copy2(source.with_name(file), app)
    return folder


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "sched_getaffinity", lambda _: {0})  # Starting compilers is most of the work here.
        patch.setattr(demo_module, "bundled_corpus", lambda: few_shaders(home / "shaders"))
        command("demo", home / "demo", "--no-serve")
        shutil.copytree(ROOT / "docs/examples", home / "demo", dirs_exist_ok=True)
        yield home


@pytest.fixture
def home(demo, tmp_path, monkeypatch):
    """A home folder with its own copy of the demo, which is the current folder."""
    home = shutil.copytree(demo, tmp_path / "home")
    (home / ".gitconfig").write_text("[user]\nname = tests\nemail =\n")
    (home / ".curlrc").write_text('fail-with-body\nsilent\nshow-error\nnoproxy = "*"\n')
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(home / "demo")
    return home


def new_repository(home, files=None):
    repository = GitFolder(home / f"repository{len(list(home.iterdir()))}")
    repository.commit("Start", files)
    return repository.folder


def regressed_project(home):
    folder = new_repository(home, {"shaderdelta.toml": 'corpus = ["~/shaders/ui"]'})
    GitFolder(folder).commit("Keep variables in memory", {"pipeline.toml": "promote.enabled = false"})
    with contextlib.chdir(folder):
        command("watch", "--once")
    return folder


def built_project(home):
    """A compiler in C, and a patch that makes it crash."""
    require_program("bwrap", package="bubblewrap")
    built = BuiltProject(home / "built")
    built.repository.commit("Crash", source_with("FRAGILE_SIZE 0", "FRAGILE_SIZE 300"))
    built.repository.git("format-patch", "--quiet", "-1", "--output", built.folder / "theirs.patch")
    built.repository.git("revert", "--no-edit", "HEAD")
    return built.folder


def clone(home):
    """This repository, with fewer shaders."""
    repository = GitFolder(home / "clone")
    shutil.copytree(ROOT / "compiler", repository.folder / "compiler", dirs_exist_ok=True)
    few_shaders(repository.folder / "corpus/shaders")
    repository.commit("Start", {name: (ROOT / name).read_text() for name in ("shaderdelta.toml", ".gitignore")})
    return repository.folder


def llvm_project(home):
    require_program("llc", "llc-19", package="llvm-19")
    kernel = min(bundled_corpus().rglob("*.ll"), key=lambda path: (path.stat().st_size, path))
    settings = 'toolchain = "llvm"\ncorpus = ["kernels"]'
    return new_repository(home, {"kernels/a.ll": kernel.read_bytes(), "shaderdelta.toml": settings})


def radv_project(home):
    if not list(Path("/usr/share/vulkan/icd.d").glob("radeon*")):
        lacking("RADV", "mesa-vulkan-drivers")
    folder = new_repository(home, {"shaderdelta.toml": 'toolchain = "radv"\ncorpus = ["shaders"]'})
    shutil.rmtree(few_shaders(folder / "shaders") / "ui")
    return folder


def archive_folder(home):
    spirv = (bundled_corpus() / "linear_algebra/huber.comp.spv").read_bytes()
    archives.write(home / "fossils/game.foz", archives.module(1, spirv), archives.compute(1, 1))
    return home


def specialised_folder(home):
    require_program("glslc", package="glslc")
    constants = "layout(local_size_x_id = 0) in;\nlayout(constant_id = 3) const bool FAST = false;"
    (home / "matmul.comp").write_text(f"#version 450\n{constants}\nvoid main() {{}}\n")
    return home


# Where a block runs, if not in the demo.
PLACES = {
    r"compile fossils/game\.foz": archive_folder,
    r"--spec ": specialised_folder,
    r"shaderdelta init": new_repository,
    r"regressions accept": regressed_project,
    r"\b(compiler|corpus)/": clone,
    r"theirs\.patch|HEAD:threshold=|build HEAD --log": built_project,
    r"--toolchain llvm": llvm_project,
    r"--toolchain radv": radv_project,
}


def words_of(line):
    return [os.path.expanduser(word) for word in shlex.split(line, comments=True)]  # noqa: PTH111


def shortened(line):
    """A few candidates show that a search starts and ends. Other tests judge what it finds."""
    return re.sub(r"--search \d+", "--search 3", line)


def run_line(line):
    """`shaderdelta` runs in this process, which saves a second each time. Returns what it printed."""
    program, *words = words_of(line)
    if program != "shaderdelta" or "|" in words:
        return run_shell(line)
    if words[0] in NEVER_END and "--once" not in words:
        return start_and_stop(words)
    status = re.search(r"# exits with (\d)", line)
    words, file = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
    printed = command(*words, expect=int(status[1]) if status else 0).stdout
    if file:
        Path(file).write_text(printed)
    return printed


def run_shell(script):
    finished = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, (script, finished.stdout, finished.stderr)
    return finished.stdout


def start_and_stop(words):
    with started(*words, *["--port", "0"] * (words[0] == "serve"), stderr=subprocess.STDOUT) as process:
        first = process.stdout.readline()
        assert first
        assert process.poll() is None
        assert "error" not in first.lower()
    return first


def run_against_a_server(block):
    require_program("curl", package="curl")
    with started("serve", "--port", "0", stderr=None) as server:
        address = re.search(r"127\.0\.0\.1:\d+", server.stdout.readline())[0]
        assert set(re.findall(r"https?://([^/\s]+)", block)) == {"127.0.0.1:8050"}
        run_shell(block.replace("127.0.0.1:8050", address))


def parse(line):
    name, *words = words_of(line.partition(" > ")[0])[1:]
    load_command(name).make_context(name, words)


@pytest.mark.parametrize("page", [page for page in PAGES if any(command_blocks(page))], ids=name_of)
def test_a_page_s_commands_work(page, home, monkeypatch):
    for block in command_blocks(page):
        lines = [line for line in block.splitlines() if words_of(line)]
        if any(re.search(pattern, block, re.MULTILINE) for pattern in NOT_RUN):
            for line in lines:
                if line.startswith("shaderdelta "):
                    parse(line)
            continue
        place = next((place for pattern, place in PLACES.items() if re.search(pattern, block)), None)
        monkeypatch.chdir(place(home) if place else home / "demo")
        if "curl " in block:
            run_against_a_server(block)
        else:
            for line in lines:
                run_line(shortened(line))


def test_every_excuse_is_needed():
    blocks = "\n".join(block for page in PAGES for block in command_blocks(page))
    assert [pattern for pattern in NOT_RUN if not re.search(pattern, blocks, re.MULTILINE)] == []


def test_the_example_report_is_what_the_command_prints(monkeypatch):
    monkeypatch.chdir(ROOT / "docs/examples")
    line, shown = re.search(
        r"(?s)    (shaderdelta [^\n]*)\n\n```text\n(.*?)```", text_of(ROOT / "docs/shader-db.md")
    ).groups()
    assert run_line(line) == shown


def test_the_python_examples_work(home):
    results = doctest.testmod(api)
    assert results.attempted
    assert not results.failed
