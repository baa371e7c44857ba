"""A fingerprint covers all that a compiler executes and reads, or its description says that it does not."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from shaderdelta.corpus import Shader, find_shaders
from shaderdelta.toolchains import CompilerChangedError, Settings, binaries, check_options, open_toolchain
from shaderdelta.toolchains.command import calls
from testkit.programs import require_program

MAIN = """
#include <dlfcn.h>
#include <stdio.h>
int cost(void);
int main(int count, char **files) {
    int (*plugin)(void) = dlsym(dlopen("libplugin.so", RTLD_NOW), "cost");
    printf("%s - FS shader: %d inst\\n", files[1], cost() + plugin());
}
"""
SCRIPT = '#!/bin/sh\necho "$1 - FS shader: {} inst"\n'
KERNEL = Shader("k.ll", "app", "llvm", b"define amdgpu_kernel void @k() {\n  ret void\n}\n")


@pytest.fixture(autouse=True)
def _in_scratch_folder(strace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    Path(name).chmod(0o755)


def cc(output, source, *options):
    subprocess.run(
        [require_program("cc", package="gcc"), "-xc", "-", "-o", output, *options], input=source, text=True, check=True
    )


def library(name, cost):
    cc(name, f"int cost(void) {{ return {cost}; }}", "-shared", "-fPIC")


def opened(command, folder=".", **table):
    options = check_options("command", {"compile": command, "extensions": "toy", **table}, Path(folder))
    return open_toolchain("command", Settings(options=options, jobs=1, cache_dir=Path("kept").absolute()))


def described(command, folder="."):
    with opened(command, folder) as toolchain:
        return toolchain.describe()


def instructions(toolchain, text="real"):
    ((program,),) = toolchain.measure([Shader("a.toy", "app", "raw", text.encode())], [{"knobs": {}}], ["gpu"])
    return program.metrics["instructions"]


def fingerprint_and_cost(command):
    with opened(command) as toolchain:
        cost = instructions(toolchain)
        assert toolchain.describe().reusable
        return toolchain.describe().fingerprint, cost


def assert_follows(command, install):
    """Installs a compiler, another, and the first again."""
    results = []
    for cost in (3, 4, 3):
        install(cost)
        results.append(fingerprint_and_cost(command))
    assert [cost for _, cost in results] == [3, 4, 3]
    assert results[0][0] == results[2][0] != results[1][0]


@pytest.mark.parametrize("changed", ["liblinked.so", "libplugin.so"])
def test_a_library_that_is_linked_or_opened_counts(changed):
    library("liblinked.so", 0)
    library("libplugin.so", 0)
    cc("mycc", MAIN, "-L.", "-llinked", "-ldl", "-Wl,-rpath,$ORIGIN")
    assert_follows("mycc {shader}", lambda cost: library(changed, cost))


@pytest.mark.parametrize(
    "command", ["nice -n 5 mycc {shader}", "env A=1 mycc {shader}", "wrapper {shader}", "cd {project}; ./mycc {shader}"]
)
def test_the_program_behind_another_counts(command):
    write("wrapper", '#!/bin/sh\nexec mycc "$@"\n')
    assert_follows(command, lambda cost: write("mycc", SCRIPT.format(cost)))


def test_a_scripts_interpreter_counts(tmp_path):
    write("mycc", f"#!{tmp_path}/interpreter\n")
    source = '#include <stdio.h>\nint main(int n, char **a) {{ printf("%s - FS shader: {} inst\\n", a[2]); }}'
    assert_follows("mycc {shader}", lambda cost: cc("interpreter", source.format(cost)))


def test_a_module_counts_and_its_bytecode_does_not():
    write("mycc.py", 'import sys, costs\nprint(f"{sys.argv[1]} - FS shader: {costs.COST} inst")')
    command = f"{sys.executable} -S {{project}}/mycc.py {{shader}}"
    assert_follows(command, lambda cost: write("costs.py", f"COST = {cost}"))
    without_bytecode = described(command).fingerprint
    subprocess.run([sys.executable, "-m", "compileall", "-q", "costs.py"], check=True)
    assert described(command).fingerprint == without_bytecode


def test_a_file_that_is_only_tested_for_counts():
    write("mycc", SCRIPT.format('$(test -e "$0.slow" && echo 4 || echo 3)'))
    flag = Path("mycc.slow")
    assert_follows("mycc {shader}", lambda cost: flag.touch() if cost == 4 else flag.unlink(missing_ok=True))


def test_places_logs_and_caches_do_not_count():
    keeps = 'echo call >> "$0.log"; mkdir -p ~/.cache; cat "$0.log" ~/.cache/* > /dev/null; echo $$ > ~/.cache/$$\n'
    for folder in ("here", "there"):
        write(f"{folder}/mycc", SCRIPT.format(3) + keeps)
    descriptions = [described("{project}/mycc {shader}", folder) for folder in ("here", "here", "there")]
    assert descriptions[0] == descriptions[1] == descriptions[2]
    assert descriptions[0].reusable


def test_a_file_that_only_a_real_shader_reaches_ends_reuse():
    write("mycc", SCRIPT.format('$(grep -q rare "$1" && cat "$0.table" || echo 1)'))
    write("mycc.table", "7")
    with opened("mycc {shader}") as toolchain:
        assert (instructions(toolchain), toolchain.describe().reusable) == (1, True)
        assert (instructions(toolchain, "rare"), toolchain.describe().reusable) == (7, False)
        write("mycc.table", "8")
        with pytest.raises(CompilerChangedError, match=r"mycc\.table"):
            instructions(toolchain, "rare")
    assert not described("mycc {shader}").reusable


def test_a_command_that_talks_to_a_daemon_is_not_reusable():
    with socket.create_server(("127.0.0.1", 0)) as server:
        write("mycc", SCRIPT.format(3).replace("sh\n", f"bash\n: < /dev/tcp/127.0.0.1/{server.getsockname()[1]}\n"))
        with opened("mycc {shader}") as toolchain:
            assert (toolchain.describe().reusable, instructions(toolchain)) == (False, 3)


def test_a_compiler_that_cannot_be_traced_still_works():
    source = '#include <stdio.h>\nint main(int n, char **a) { printf("%s - FS shader: 3 inst\\n", a[1]); }'
    cc("mycc", source, "-fsanitize=leak")
    with opened("mycc {shader}", memory_limit=1e6) as toolchain:
        assert (instructions(toolchain), toolchain.describe().reusable) == (3, False)


def test_without_strace_nothing_is_reused_and_a_named_program_still_counts(monkeypatch):
    monkeypatch.setattr(calls, "strace_command", lambda log, fast=False: [])
    write("mycc", SCRIPT.format(3))
    first = described("nice mycc {shader}")
    write("mycc", SCRIPT.format(4))
    assert not first.reusable
    assert described("nice mycc {shader}").fingerprint != first.fingerprint


def edit_and_restore():
    before = Path("real").stat()
    write("real", SCRIPT.format(4))
    write("real", SCRIPT.format(3))
    os.utime("real", ns=(before.st_atime_ns, before.st_mtime_ns))


def point_elsewhere():
    write("other", SCRIPT.format(4))
    Path("mycc").unlink()
    Path("mycc").symlink_to("other")


def shadow():
    write("first/mycc", SCRIPT.format(4))


@pytest.mark.parametrize("change", [edit_and_restore, point_elsewhere, shadow, lambda: Path("real").unlink()])
def test_a_change_during_a_run_is_an_error_and_gives_no_result(change):
    write("real", SCRIPT.format(3))
    Path("mycc").symlink_to("real")
    with opened("mycc {shader}") as toolchain:
        assert instructions(toolchain) == 3
        change()
        with pytest.raises(CompilerChangedError):
            instructions(toolchain)


def copy_of_library(program, name, monkeypatch):
    """Makes programs load a copy of a system library, and returns a function that changes the copy."""
    listing = subprocess.check_output(["ldd", program], text=True)
    (original,) = [line.split()[2] for line in listing.splitlines() if line.split()[0].startswith(name)]
    copy = Path(shutil.copy(original, Path.cwd()))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(Path.cwd()))

    def upgrade():
        Path("new").write_bytes(copy.read_bytes() + b"upgraded")
        Path("new").replace(copy)

    return upgrade


def test_llvm_covers_every_library_with_and_without_strace(monkeypatch):
    upgrade = copy_of_library(require_program("llc-19", package="llvm-19"), "libz.so", monkeypatch)
    settings = Settings(options={"llc": "llc-19"}, jobs=1, cache_dir=Path("kept"))
    with open_toolchain("llvm", settings) as toolchain:
        traced, configuration = toolchain.describe(), toolchain.configure({})
        monkeypatch.setattr(binaries, "strace_command", lambda log: [])
        with open_toolchain("llvm", settings) as untraced:
            assert (untraced.describe().fingerprint, untraced.describe().reusable) == (traced.fingerprint, True)
        upgrade()
        with pytest.raises(CompilerChangedError, match="libz"):
            list(toolchain.measure([KERNEL], [configuration], ["gfx900"]))
    with open_toolchain("llvm", settings) as toolchain:
        assert toolchain.describe().fingerprint != traced.fingerprint


def test_radv_covers_every_library(driver, monkeypatch):
    upgrade = copy_of_library(driver.library, "libdrm_amdgpu", monkeypatch)
    settings = Settings(jobs=1, cache_dir=Path("kept"))
    with open_toolchain("radv", settings) as toolchain:
        first = toolchain.describe().fingerprint
        upgrade()
        with pytest.raises(CompilerChangedError, match="libdrm_amdgpu"):
            list(toolchain.measure([KERNEL], [{"knobs": {}}], ["vega10"]))
    with open_toolchain("radv", settings) as toolchain:
        assert toolchain.describe().fingerprint != first


def test_the_program_behind_a_converters_wrapper_counts():
    real = require_program("glslc", package="glslc")
    write("a.frag", "#version 450\nlayout(location = 0) out vec4 c;\nin vec4 v;\nvoid main() { c = COLOR; }\n")
    write("first/glslc", '#!/bin/sh\nexec behind "$@"\n')
    results = []
    for color in ("v", "sin(v)"):
        write("behind", f'#!/bin/sh\nexec {real} "-DCOLOR={color}" "$@"\n')
        with open_toolchain("builtin", Settings(jobs=1, cache_dir=Path("kept"))) as toolchain:
            ((program,),) = toolchain.measure(find_shaders(["a.frag"]), [toolchain.configure({})], ["vega"])
            results.append((program.metrics["instructions"], json.dumps(toolchain.front_ends(["glsl"]))))
            assert toolchain.describe().reusable
    assert results[0][0] < results[1][0]
    assert results[0][1] != results[1][1]
