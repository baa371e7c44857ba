"""A fault of the machine is a HostError and never a result, and the next attempt recovers by itself."""

import shutil
import threading

import pytest

from shaderdelta.toolchains import BuildError, ToolchainError
from shaderdelta.toolchains.interface import HostError
from testkit.waiting import wait_until
from tests.builds.conftest import MAKE, part
from tests.builds.test_clean_builds import use


def once(compiler, fault):
    """Returns a shell command that does `fault` the next time that it runs, and never again."""
    (compiler.project / "armed").touch()
    return f"if rm {compiler.project}/armed 2>/dev/null; then {fault}; fi"


@pytest.mark.parametrize(
    "fault",
    [
        "kill -s KILL $$",
        "make -f {source}/killed.mk",
        "cc -wrapper sh,{source}/killed.sh -c src/a.c -o {build}/a.o",
        "cc -S src/a.c -o /dev/full",
        "rm -r $PROJECT/cache",
        "rm -rf {source}",
        "sleep 60",
    ],
    ids=["command", "recipe", "compiler", "full disk", "cache", "checkout", "time limit"],
)
def test_a_fault_during_a_build(compiler, fault):
    compiler.commit("Add ways to die", {"killed.sh": "kill -s KILL $$", "killed.mk": "all:\n\tkill -s KILL $$$$"})
    truncating = "echo half > {build}/main.o"
    compiler.recipe["command"] = f"{once(compiler, f'{truncating}; {fault}')}\n{MAKE}"
    compiler.recipe["time_limit"] = 3 if "sleep" in fault else 600
    with pytest.raises(HostError):
        compiler.total()
    compiler.recipe["time_limit"] = 600
    assert compiler.total() == 100


def test_a_compiler_that_is_killed_under_ninja(compiler):
    launcher = compiler.project / "launcher"
    launcher.write_text(f'#!/bin/sh\n{once(compiler, "kill -s KILL $$")}\nexec "$@"\n')
    launcher.chmod(0o755)
    compiler.commit("Use CMake", use(compiler, "ninja"))
    compiler.recipe["command"] = (
        f"cmake -B {{build}} -G Ninja -DCMAKE_C_COMPILER_LAUNCHER={launcher}; ninja -C {{build}}"
    )
    with pytest.raises(HostError):
        compiler.total()
    assert compiler.total() == 110


@pytest.mark.parametrize("deleted", ["{build}", "src/a.c"])
def test_a_build_that_loses_files_starts_again(compiler, deleted):
    compiler.recipe["command"] = f"{once(compiler, f'rm -r {deleted}')}\n{MAKE}"
    assert compiler.total() == 100


@pytest.mark.parametrize("deleted", ["{build}/toy", "{source}", "$PROJECT/cache"])
def test_a_build_that_is_deleted_in_use(compiler, deleted):
    compiler.compile = f"{once(compiler, f'rm -rf {deleted}')}\n{compiler.compile}"
    with pytest.raises(HostError, match="deleted while it was in use"):
        compiler.total()
    assert compiler.total() == 100


@pytest.mark.parametrize("pattern", ["build/toy", "source/.git/HEAD"])
def test_a_build_that_is_damaged_between_uses(compiler, pattern):
    compiler.total()
    (path,) = compiler.cache.glob(f"builds/*/1/{pattern}")
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert compiler.total() == 100
    assert compiler.after({"src/a.c": part(200)})[0] == 200


def test_a_commit_is_to_blame_for_an_error_that_quotes_a_fault(compiler):
    compiler.commit("Break", {"src/a.c": 'int a = missing("a: No space left on device"); // Killed\n'})
    with pytest.raises(BuildError, match="does not build"):
        compiler.total()


def test_a_cancelled_build_keeps_what_earlier_ones_made(compiler):
    files = use(compiler, "ninja")
    half_done = (
        "for object in $(find {build} -name a.c.o); do echo half > $object; done; touch $PROJECT/waits; sleep 60"
    )
    compiler.recipe["command"] += f"\n{once(compiler, half_done)}"
    (compiler.project / "armed").unlink()
    compiler.after(files)
    (compiler.project / "armed").touch()
    compiler.commit("Change", {"src/a.c": part(200)})

    toolchain = compiler.toolchain()
    cancel = threading.Thread(target=lambda: (wait_until((compiler.project / "waits").exists), toolchain.close()))
    cancel.start()
    with pytest.raises(ToolchainError, match="closed"):
        toolchain.folders()
    cancel.join()
    assert compiler.after({}) == (210, ["a"])
