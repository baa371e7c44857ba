"""What is spared: building a recent commit again, building after an edit of the settings, and an identical compiler."""

import os
import shutil
from dataclasses import replace

from shaderdelta.corpus import Shader
from shaderdelta.toolchains import Settings
from testkit.programs import require_program
from testkit.projects import command
from tests.builds.conftest import MAKE, part
from tests.builds.test_clean_builds import use


def test_recent_builds_are_kept_within_the_limit(compiler):
    compiler.recipe["command"] = f"echo >> {{project}}/builds; {MAKE}"
    commits = {total: compiler.commit("Change", {"src/a.c": part(total)}) for total in (1, 2, 3)}

    def builds_after(*totals):
        for total in totals:
            compiler.git("checkout", "--quiet", commits[total])
            assert compiler.total() == total
        return len((compiler.project / "builds").read_text())

    assert builds_after(1, 2, 1, 2, 1) == 2
    compiler.recipe["keep"] = 1e-6
    assert builds_after(3, 3) == 3
    assert builds_after(1) == 4


def test_a_job_holds_two_builds_at_once(compiler):
    with compiler.toolchain() as first:
        first.hold(spare=False)
        compiler.commit("Change", {"src/a.c": part(200)})
        with compiler.toolchain() as second:
            second.hold(spare=True)
            assert first.folders()["build"] != second.folders()["build"]


def test_an_edited_command_keeps_the_objects_and_an_upgraded_header_does_not(compiler, tmp_path, monkeypatch):
    (header := tmp_path / "system.h").write_text("#define VALUE 100\n")
    compiler.commit("Use CMake", use(compiler, "ninja") | {"src/a.c": part("VALUE", f'#include "{header}"')})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.toy").write_text("a shader")

    def total_with(flags):
        build = f"cmake -B {{build}} -G Ninja {flags}; ninja -C {{build}}"
        (tmp_path / "shaderdelta.toml").write_text(
            f'repo = "repository"\ntoolchain = "command"\ncorpus = "a.toy"\nbuild.command = "{build}"\n'
            'command = { compile = "{build}/toy {shader}", extensions = "toy" }'
        )
        return command("compare", "HEAD", "HEAD", "--style", "shader-db").stdout, command("build", "--log").stdout

    assert "110 -> 110" in total_with("")[0]
    report, log = total_with("-DBONUS=5")
    assert "115 -> 115" in report
    assert "bonus.c.o" in log
    assert "main.c.o" not in log

    header.write_text("#define VALUE 200\n")
    os.utime(header, (0, 0))  # As a package's files are, it is older than the objects.
    assert "215 -> 215" in total_with("-DBONUS=5")[0]
    shutil.rmtree(compiler.cache)
    assert "215 -> 215" in command("compare", "HEAD", "HEAD", "--style", "shader-db").stdout


def test_a_host_that_never_built_sees_an_upgrade_of_a_header_that_a_worker_used(compiler, tmp_path, monkeypatch):
    (header := tmp_path / "system.h").write_text("#define VALUE 100\n")
    compiler.commit("Use CMake", use(compiler, "ninja") | {"src/a.c": part("VALUE", f'#include "{header}"')})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("shaderdelta.tracker.queue.builds.default_cache_dir", lambda: tmp_path / "the planner's cache")
    (tmp_path / "a.toy").write_text("a shader")
    (tmp_path / "shaderdelta.toml").write_text(
        'repo = "repository"\ntoolchain = "command"\ncorpus = "a.toy"\n'
        'build.command = "cmake -B {build} -G Ninja; ninja -C {build}"\n'
        'command = { compile = "{build}/toy {shader}", extensions = "toy" }'
    )
    assert "110 -> 110" in command("compare", "HEAD", "HEAD").stdout
    header.write_text("#define VALUE 200\n")
    assert "210 -> 210" in command("compare", "HEAD", "HEAD").stdout


def test_an_identical_compiler_compiles_nothing(compiler, monkeypatch):
    require_program("strace", package="strace")
    monkeypatch.setattr("tests.builds.conftest.Settings", lambda **given: Settings(**given, cache_dir=compiler.cache))
    compiler.compile = "{build}/toy {shader} | sed -f {source}/edits $(ls {source}/more* | sed s/^/-f/)"
    shader = Shader("a", "app", "raw", b"")

    def after(files, shader=shader):
        compiler.commit("Change", files)
        with compiler.toolchain() as toolchain:
            ((program,),) = toolchain.measure([shader], [toolchain.configure({})], ["gpu"])
        return program.metrics["instructions"], program.cached

    assert after({"edits": "", "other.c": "1"}) == (100, False)
    assert after({"other.c": "2", "src/a.c": part(100) + "/* The same code. */"}) == (100, True)
    assert after({}, replace(shader, data=b"edited")) == (100, False)
    assert after({"src/a.c": part(200)}) == (200, False)
    assert after({"edits": "s/200 inst/300 inst/"}) == (300, False)
    assert after({"more": "s/300 inst/400 inst/"}) == (400, False)
