"""Projects on submodules, and on blobless, shallow, SHA-256 and damaged repositories, from the command line."""

import json
import os
import shutil

import pytest

from shaderdelta.toolchains import MissingProgramError
from testkit.projects import TOY_COMPILER, GitFolder, command
from tests.builds.conftest import MAIN, MAKE, MAKEFILE, part

FILE_PROTOCOL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def track(compiler, tmp_path, monkeypatch):
    def write_project(repository, more=""):
        (tmp_path / "project/shaders").mkdir(parents=True, exist_ok=True)
        (tmp_path / "project/shaders/a.toy").write_text("a")
        (tmp_path / "project/shaderdelta.toml").write_text(
            f'repo = "{repository}"\ntoolchain = "command"\ncorpus = ["shaders"]\n'
            f'[command]\ncompile = "{compiler.compile}"\nextensions = ["toy"]\n[build]\ncommand = "{MAKE}"\n{more}'
        )
        monkeypatch.chdir(tmp_path / "project")

    return write_project


def totals(before, after):
    lines = command("compare", before, after).stdout.splitlines()
    line = next(line for line in lines if line.startswith("total instructions"))
    return tuple(int(word) for word in line.split() if word.isdigit())


def reviewed(*arguments):
    report = json.loads(command("review", *arguments, "--style", "json").stdout)
    found = report["series"]["targets"][0]["totals"]["instructions"]
    return found["before"], found["after"]


def test_a_build_with_nested_submodules(compiler, track, tmp_path):
    inner, library = GitFolder(tmp_path / "inner"), GitFolder(tmp_path / "library")
    inner.commit("Start", {"value.h": "#define VALUE 10\n"})
    library.git(*FILE_PROTOCOL, "submodule", "--quiet", "add", inner.folder, "inner")
    library.commit("Start")
    compiler.git(*FILE_PROTOCOL, "submodule", "--quiet", "add", library.folder, "lib")
    compiler.git(*FILE_PROTOCOL, "submodule", "--quiet", "update", "--init", "--recursive")
    compiler.commit("Use a library", {"src/b.c": part("VALUE", '#include "../lib/inner/value.h"')})
    track(compiler.folder, 'paths = ["src", "lib/inner/value.h"]')
    assert "no uncommitted changes" in command("review", expect=2).stderr

    compiler.write({"lib/inner/value.h": "#define VALUE 20\n"})
    assert totals("HEAD", "WORKTREE") == (110, 120)
    for folder in ("lib/inner", "lib", "."):
        compiler.git("-C", folder, "commit", "--quiet", "--all", "--message", "Raise the value")
    assert totals("HEAD~", "HEAD") == (110, 120)
    compiler.git("format-patch", "--quiet", "-1", "--output", tmp_path / "bump.patch")
    assert reviewed(tmp_path / "bump.patch", "--base", "HEAD~") == (110, 120)


def test_a_submodule_that_is_ahead_of_the_checkout_or_was_removed(compiler, track, tmp_path):
    library = GitFolder(tmp_path / "library")
    library.commit("Start", {"value.h": "#define VALUE 10\n"})
    compiler.git(*FILE_PROTOCOL, "submodule", "--quiet", "add", library.folder, "lib")
    compiler.commit("Use a library", {"src/b.c": part("VALUE", '#include "../lib/value.h"')})
    newer = library.commit("Raise", {"value.h": "#define VALUE 20\n"})
    compiler.git("update-index", "--cacheinfo", f"160000,{newer},lib")
    compiler.git("commit", "--quiet", "--message", "Bump")
    track(compiler.folder)
    assert totals("HEAD~", "HEAD") == (110, 120)

    compiler.write({"lib/value.h": '#include "new.h"\n', "lib/new.h": "#define VALUE 30\n"})
    assert totals("HEAD", "WORKTREE") == (120, 130)

    compiler.git("rm", "--quiet", "--force", "lib", "src/b.c")
    compiler.commit("Drop the library")
    shutil.rmtree(compiler.cache)
    shutil.rmtree(tmp_path / "project/.shaderdelta")
    assert totals("HEAD~2", "HEAD") == (110, 100)


def test_a_tracked_compiler_folder_with_a_submodule(project, tmp_path):
    library = GitFolder(tmp_path / "library")
    library.commit("Start", {"toy.py": TOY_COMPILER})
    project.git(*FILE_PROTOCOL, "submodule", "--quiet", "add", library.folder, "compiler/lib")
    starter = (
        "import pathlib, runpy\nrunpy.run_path(str(pathlib.Path(__file__).parent / 'lib/toy.py'), run_name='__main__')"
    )
    project.commit("Move the compiler to a submodule", {"compiler/__main__.py": starter})
    before, same = totals("HEAD~", "HEAD")
    assert before == same

    assert TOY_COMPILER.count('"instructions": ') == 1
    project.write({"compiler/lib/toy.py": TOY_COMPILER.replace('"instructions": ', '"instructions": 1 + ')})
    assert totals("HEAD", "WORKTREE") == reviewed() == (before, before + 4)


def test_an_upgraded_host_program_measures_again(compiler, track, tmp_path, monkeypatch):
    def install(name, script):
        (tmp_path / "bin").mkdir(exist_ok=True)
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "bin" / name).chmod(0o755)

    real = shutil.which("cc")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    compiler.commit("Depend on the host", {"src/a.c": part("RELEASE")})
    compiler.compile = f"replayer {compiler.compile}"
    track(compiler.folder)
    for release, suffix, expected in [(12, "", 12), (13, "", 13), (13, "0", 130)]:
        install("cc", f'exec {real} -DRELEASE={release} "$@"')
        install("replayer", f'"$@" | sed "s/ inst/{suffix} inst/"')
        assert totals("HEAD", "HEAD") == (expected, expected)


def test_a_blobless_clone(compiler, track, tmp_path):
    compiler.commit("Double", {"src/a.c": part(200)})
    compiler.commit("Triple", {"src/a.c": part(300)})
    compiler.git("format-patch", "--quiet", "-1", "--output", tmp_path / "triple.patch")
    compiler.git("config", "uploadpack.allowFilter", "true")
    compiler.git("clone", "--quiet", "--filter=blob:none", f"file://{compiler.folder}", tmp_path / "clone")
    assert "?" in compiler.git("-C", tmp_path / "clone", "rev-list", "--objects", "--missing=print", "HEAD")
    track(tmp_path / "clone")
    assert reviewed(tmp_path / "triple.patch", "--base", "HEAD~") == (200, 300)
    assert totals("HEAD~2", "HEAD") == (100, 300)


def test_a_sha256_repository(compiler, track):
    shutil.rmtree(compiler.folder / ".git")
    compiler.git("init", "--quiet", "--object-format=sha256")
    assert len(compiler.commit("Start", {"Makefile": MAKEFILE, "src/main.c": MAIN})) == 64
    compiler.write({"src/a.c": part(200)})
    track(compiler.folder)
    assert totals("HEAD", "WORKTREE") == (100, 200)


def test_only_a_commit_that_the_remote_lacks_needs_pushing(compiler, tmp_path):
    def failure():
        with pytest.raises(MissingProgramError) as raised:
            toolchain.folders()
        return str(raised.value)

    compiler.git("clone", "--quiet", "--bare", "--no-hardlinks", ".", tmp_path / "older.git")
    compiler.commit("Double", {"src/a.c": part(200)})
    toolchain, blob = compiler.toolchain(), compiler.git("rev-parse", "HEAD:src/a.c")
    (compiler.folder / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert blob in failure()
    assert "Push" not in failure()
    shutil.rmtree(compiler.folder)
    assert failure().endswith("Set `remote` in [build] to an address that workers reach.")
    (tmp_path / "older.git").rename(compiler.folder)
    assert failure().endswith("Push the commit there.")


def test_a_shallow_clone_is_named_as_the_cause(compiler, track, tmp_path):
    first = compiler.git("rev-parse", "HEAD")
    compiler.git("branch", "old")
    compiler.commit("Double", {"src/a.c": part(200)})
    compiler.commit("Triple", {"src/a.c": part(300)})
    compiler.git("clone", "--quiet", "--depth=1", "--no-single-branch", f"file://{compiler.folder}", tmp_path / "clone")
    second = compiler.git("rev-parse", "HEAD~")
    track(tmp_path / "clone")
    for arguments in [
        ("compare", "HEAD~", "HEAD"),
        ("compare", second, "HEAD"),
        ("run", f"{first}..HEAD"),
        ("review", "HEAD"),
        ("review", "origin/old..HEAD"),
    ]:
        assert "This is a shallow clone: `git fetch --unshallow`" in command(*arguments, expect=2).stderr
    track(compiler.folder)
    assert "shallow" not in command("review", first, expect=2).stderr
