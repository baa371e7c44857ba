"""A commit's numbers equal those of a clean build, whatever was built before. Meson and CMake stay incremental."""

import os
import shutil
import time
from dataclasses import asdict

import pytest

from shaderdelta.toolchains import BuildError
from shaderdelta.toolchains.builds.recipe import Build
from testkit.programs import require_program
from tests.builds.conftest import MAKE, MAKEFILE, part

CMAKE = """cmake_minimum_required(VERSION 3.20)
set(CMAKE_C_COMPILER_FORCED ON)
project(toy C)
set(BONUS {bonus} CACHE STRING "")
configure_file(config.in config.h)
file(GLOB sources src/*.c)
add_executable(toy ${{sources}})
target_include_directories(toy PRIVATE ${{CMAKE_BINARY_DIR}} first second)
"""
MESON = """project('toy', 'c')
configure_file(output: 'config.h', configuration: {{'BONUS': get_option('bonus')}})
sources = run_command('sh', '-c', 'ls src/*.c', check: true).stdout().split()
generated = []
# more
executable('toy', sources, generated, include_directories: ['first', 'second'])
"""
MESON_OPTIONS = "option('bonus', type: 'integer', value: {bonus})\n"
COMMANDS = {
    "meson": "test -e {build}/build.ninja || meson setup {build}\nninja -C {build}",
    "ninja": "test -e {build}/build.ninja || cmake -B {build} -G Ninja\nninja -C {build}",
    "makefiles": "cmake -B {build} -G 'Unix Makefiles'\ncmake --build {build}",
}


def project_files(system, bonus=0, configured=False, generated=False):
    """Returns the build files. They can make limit.h as they configure, or table.h as they build."""
    if system == "meson":
        more = "configure_file(input: 'limit.in', output: 'limit.h', copy: true)\n" * configured
        rule = "generated = custom_target(input: 'tools/table.sh', output: 'table.h', "
        rule += "capture: true, command: ['sh', '@INPUT@'])"
        text = MESON.format().replace("# more", more + rule * generated)
        return {"meson.build": text, "meson_options.txt": MESON_OPTIONS.format(bonus=bonus)}
    more = "configure_file(limit.in limit.h)\n" * configured
    script = "${CMAKE_SOURCE_DIR}/tools/table.sh"
    rule = f"add_custom_command(OUTPUT table.h COMMAND sh {script} > table.h DEPENDS {script})\n"
    rule += "target_sources(toy PRIVATE ${CMAKE_BINARY_DIR}/table.h)\n"
    return {"CMakeLists.txt": CMAKE.format(bonus=bonus) + more + rule * generated}


def use(compiler, system):
    require_program("ninja", package="ninja-build")
    require_program(*(["meson"] if system == "meson" else ["cmake"]), package="meson" if system == "meson" else "cmake")
    compiler.recipe["command"] = COMMANDS[system]
    sources = {
        "config.in": "#define BONUS @BONUS@\n",
        "first/empty": "",
        "second/limit.h": "#define LIMIT 10\n",
        "src/bonus.c": part("BONUS", '#include "config.h"'),
        "src/limit.c": part("LIMIT", "#include <limit.h>"),
    }
    return sources | project_files(system)


def date_in_the_future(paths):
    for path in paths:
        os.utime(path, (time.time() + 3600,) * 2, follow_symlinks=False)


@pytest.mark.parametrize("system", COMMANDS)
def test_only_what_a_commit_changes_is_compiled(compiler, system):
    optional = part("TABLE", "#if __has_include(<table.h>)", "#include <table.h>", "#else", "#define TABLE 0", "#endif")
    generator = {"tools/table.sh": 'echo "#define TABLE $(cat "${0%/*}/data")"', "tools/data": "1000"}
    files = use(compiler, system) | generator | {"src/table.c": optional, "limit.in": "#define LIMIT 50\n"}
    assert compiler.after(files) == (110, ["a", "bonus", "limit", "main", "table"])
    edits = {"src/a.c": part(200), "second/limit.h": "#define LIMIT 20\n"}
    assert compiler.after(edits) == (220, ["a", "limit"])

    # An object is dated in the future, a glob matches one file more, and a header starts to be generated.
    date_in_the_future(compiler.built_files("*a.c.o") + compiler.built_files("toy"))
    changes = {"src/a.c": part(400), "src/b.c": part(10_000)} | project_files(system, generated=True, configured=True)
    assert compiler.after(changes) == (11_450, ["a", "b", "limit", "table"])

    # The glob matches one less, a cached option has another default, and the generator's undeclared input changes.
    changes = {"src/b.c": None, "tools/data": "2000"} | project_files(system, bonus=5, generated=True)
    assert compiler.after(changes) == (2425, ["bonus", "limit", "table"])

    # A new header hides the old one, and no rule makes the generated one any more.
    changes = {"first/limit.h": "#define LIMIT 30\n"} | project_files(system, bonus=5)
    assert compiler.after(changes) == (435, ["limit", "table"])


@pytest.mark.parametrize("system", ["meson", "makefiles"])
def test_what_a_generator_or_the_configure_step_reads_needs_no_declaring(compiler, system):
    require_program("strace", package="strace")
    files = use(compiler, system) | project_files(system, generated=True)
    tally = compiler.project / "tally"
    if system == "meson":
        reading = f"run_command('sh', '-c', 'echo >> {tally}; cut -c4- far/bonus.h', check: true).stdout().to_int()"
        files["meson.build"] = files["meson.build"].replace("get_option('bonus')", reading)
    else:
        reading = "execute_process(COMMAND cut -c4- ${CMAKE_SOURCE_DIR}/far/bonus.h OUTPUT_VARIABLE BONUS)"
        files["CMakeLists.txt"] = files["CMakeLists.txt"].replace('set(BONUS 0 CACHE STRING "")', reading)
    script = f'echo >> {tally}; cd "${{0%/*}}/../far"; echo "#define TABLE (0$(cut -c3- table*.h | xargs))"'
    files |= {"tools/table.sh": script, "far/table.h": "//+1000", "far/bonus.h": "// 0"}
    assert compiler.after(files | {"src/table.c": part("TABLE", "#include <table.h>")})[0] == 1110

    assert compiler.after({"src/a.c": part(200)}) == (1210, ["a"])
    runs = tally.read_text()
    assert compiler.after({"src/a.c": part(300)}) == (1310, ["a"])
    assert tally.read_text() == runs
    assert compiler.after({"far/table.h": "//+2000"}) == (2310, ["table"])
    total, compiled = compiler.after({"far/bonus.h": "// 5"})
    assert (total, {*compiled} - {"table"}) == (2315, {"bonus"})
    assert compiler.after({"far/table2.h": "//+4000"}) == (6315, ["table"])


def test_cmake_in_the_checkout_with_a_knob_and_a_commit_that_fails(compiler):
    files = use(compiler, "ninja")
    compiler.compile = "{source}/obj/toy {shader}"
    compiler.recipe |= {
        "command": "test -e obj/build.ninja || cmake -B obj -G Ninja -DBONUS={bonus}\nninja -C obj",
        "knobs": {"bonus": {"default": 0}},
        "follows_knobs": True,
    }
    compiler.commit("Use CMake", files)
    assert compiler.total(knobs={"bonus": 1}) == 111
    (main,) = compiler.built_files("main.c.o")
    compiled_at = main.stat().st_mtime_ns
    assert compiler.total(knobs={"bonus": 2}) == 112
    assert main.stat().st_mtime_ns == compiled_at

    compiler.commit("Break", {"src/a.c": part(500), "src/limit.c": "broken"})
    with pytest.raises(BuildError, match=r"limit\.c:1:1: error"):
        compiler.total(knobs={"bonus": 2})
    compiler.commit("Mend", {"src/a.c": part(100), "src/limit.c": None})
    assert compiler.total(knobs={"bonus": 2}) == 102


def test_a_copy_of_the_cache_does_not_build_the_originals_sources(compiler, tmp_path, monkeypatch):
    compiler.after(use(compiler, "ninja"))
    shutil.copytree(compiler.cache, tmp_path / "copy", symlinks=True)
    monkeypatch.setenv("SHADERDELTA_CACHE_DIR", str(tmp_path / "copy"))
    assert compiler.after({"src/a.c": part(200)})[0] == 210


def test_make_starts_from_scratch(compiler):
    assert compiler.after({"src/b.c": part("B", '#include "b.h"'), "src/b.h": "#define B 10\n"})[0] == 110
    assert compiler.after({"src/b.h": "#define B 20\n"})[0] == 120
    assert (
        compiler.after({"src/b.c": None, "src/c.c": part("FLAG + 1", "#ifndef FLAG", "#define FLAG 0", "#endif")})[0]
        == 101
    )
    assert compiler.after({"Makefile": "FLAGS = -DFLAG=5\n" + MAKEFILE})[0] == 106
    date_in_the_future(compiler.built_files())
    assert compiler.after({"src/a.c": part(200)})[0] == 206
    generating = MAKEFILE + "$(shell cp src/a.c src/copy.c; cp src/a.c src/c.c)\n"
    compiler.after({"Makefile": generating})
    assert compiler.after({"Makefile": MAKEFILE})[0] == 201


@pytest.mark.parametrize("system", ["make", "ninja"])
def test_patches_build_apart_from_commits_and_leave_nothing_to_each_other(compiler, system):
    if system == "make":
        generating = {"Makefile": "$(shell cp src/a.c src/copy.c)\n" + MAKEFILE}
    else:
        compiler.commit("Use CMake", use(compiler, system))
        text = project_files(system)["CMakeLists.txt"]
        generating = {"CMakeLists.txt": text.replace("file(GLOB", "file(COPY_FILE src/a.c src/copy.c)\nfile(GLOB")}
    base = compiler.total()
    untouched = {path: path.lstat().st_ctime_ns for path in compiler.built_files() if path.name != "lock"}

    assert compiler.total(compiler.diff(generating | {"src/b.c": part(50)})) == base + 150
    assert compiler.total(compiler.diff({"src/c.c": part(7)})) == base + 7
    assert {path: path.lstat().st_ctime_ns for path in untouched} == untouched
    assert compiler.after({"README": ""})[0] == base


def test_the_compiler_behind_a_wrapper_is_upgraded(compiler, tmp_path, monkeypatch):
    real = shutil.which("cc")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cc").write_text(f'#!/bin/sh\nexec sh {tmp_path}/real "$@"\n')
    (tmp_path / "bin/cc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    compiler.commit("Depend on the host", {"src/a.c": part("RELEASE")})
    for release in (12, 13):
        script = f'[ "$1" = --version ] && echo {release} || exec {real} -DRELEASE={release} "$@"\n'
        (tmp_path / "real").write_text(script)
        assert compiler.total() == release


def test_a_build_that_the_last_release_queued_keeps_its_identity():
    queued = {
        "recipe": {"command": MAKE, "project": "/"},
        "remotes": ["/repository"],
        "prefix": "",
        "commit": "1" * 40,
        "patch": None,
        "content": "2" * 64,
        "knobs": {},
        "existing": None,
    }
    assert (
        Build(**queued).identity()
        == Build(**asdict(Build(**queued))).identity()
        == "07109d049816f4ebc3cb5f5344d160b4d3602751bb8f27b6029dbacb65c0c225"
    )
