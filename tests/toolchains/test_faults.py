"""A fault of the machine is an error, and a compiler's death is transient. Neither is cached."""

import errno
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from shaderdelta.corpus import Shader, bundled_corpus, find_shaders
from shaderdelta.toolchains import HostError, Settings, check_options, open_toolchain
from shaderdelta.toolchains.scripts.shell import Shell
from testkit.programs import require_program

KERNEL = Shader("k.ll", "app", "llvm", b"define amdgpu_kernel void @k() {\n  ret void\n}\n")
GLSL = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(1); }\n"
LINE = 'echo "$1 - FS shader: 3 inst"'


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


@pytest.fixture
def small_disk(tmp_path, monkeypatch):
    """Makes the temporary folder a file system of 1 MiB."""
    folder = tmp_path / "small"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "small", folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def opened(name, **settings):
    return open_toolchain(name, Settings(jobs=1, cache_dir=Path("kept"), **settings))


def scripted(command="sh {shader} {shader}", **settings):
    """A toolchain whose shaders are shell scripts."""
    return opened("command", options=check_options("command", {"compile": command, "extensions": "sh"}), **settings)


def measure(toolchain, shader):
    shader = Shader("app/a.sh", "app", "raw", shader.encode()) if isinstance(shader, str) else shader
    ((program,),) = toolchain.measure([shader], [toolchain.configure({})], toolchain.describe().targets[:1])
    return program


def wrap(name, real, fault):
    """Installs a wrapper that meets the fault while the file `faulty` exists."""
    Path(name).write_text(f'#!/bin/sh\nif [ -e {Path.cwd()}/faulty ]; then {fault}; fi\nexec {real} "$@"\n')
    Path(name).chmod(0o755)


@pytest.mark.parametrize(
    ("script", "status", "transient"),
    [
        ("kill -s KILL $$", "failed", True),
        ("sh -c 'kill -s KILL $$'; exit $?", "failed", True),
        (f"{LINE}; sh -c 'kill -s KILL $$'; true", "failed", True),
        (f"{LINE}; sh -c 'kill -s SEGV $$' | cat", "failed", True),
        ("echo 'what():  std::bad_alloc' >&2; exit 1", "failed", True),
        ("timeout 0.01 sleep 9", "failed", True),
        ("sleep 9", "timeout", True),
        ("echo 'error: no main' >&2; exit 1", "failed", False),
        (LINE, "ok", False),
    ],
)
def test_a_command_that_dies_is_transient(script, status, transient):
    with scripted(time_limit=1 if status == "timeout" else 60) as toolchain:
        program = measure(toolchain, script)
    assert (program.status, program.transient) == (status, transient)


@pytest.mark.parametrize("fault", ["exit 137", "echo 'LLVM ERROR: out of memory' >&2; exit 1"])
@pytest.mark.parametrize(("name", "tool"), [("llvm", "llc-19"), ("builtin", "glslc")])
def test_a_tool_that_dies_once_leaves_nothing_in_the_cache(name, tool, fault):
    wrap(tool, require_program(tool, package="llvm-19 or glslc"), fault)
    Path("a.frag").write_text(GLSL)
    shader = KERNEL if name == "llvm" else find_shaders(["a.frag"])[0]
    with opened(name, options={"llc": tool} if name == "llvm" else {}) as toolchain:
        request = ([shader], [toolchain.configure({})], toolchain.describe().targets[:1])
        Path("faulty").touch()
        ((died,),) = toolchain.measure(*request)
        Path("faulty").unlink()
        ((again,),) = toolchain.measure(*request)
    assert (died.status, died.transient, again.status, again.transient) == ("failed", True, "ok", False)


def test_a_shader_cannot_pass_for_a_fault_of_the_machine():
    require_program("glslc", package="glslc")
    Path("a.frag").write_text(GLSL + "#error No space left on device, out of memory\n")
    with opened("builtin") as toolchain:
        program = measure(toolchain, find_shaders(["a.frag"])[0])
    assert (program.status, program.transient) == ("failed", False)


def test_a_compiler_that_is_killed_as_it_starts_is_not_broken(strace):
    wrap("llc-19", require_program("llc-19", package="llvm-19"), "kill -s KILL $$")
    Path("faulty").touch()
    Path("compiler").mkdir()
    Path("compiler/__main__.py").write_text("import os; os.kill(os.getpid(), 9)")
    for toolchain in (
        opened("llvm", options={"llc": "llc-19"}),
        opened("builtin", checkout=Path()),
        scripted("llc-19 {shader}"),
    ):
        with toolchain, pytest.raises(HostError, match="Killed"):
            toolchain.describe()


@pytest.mark.parametrize("command", ["sh {shader} {shader}", "sh {shader} {shader} > {output} 2> /dev/null"])
def test_output_that_a_full_disk_cut_short_is_no_result(small_disk, command):
    with scripted(command) as toolchain:
        with pytest.raises(HostError):
            measure(toolchain, f"head -c 2000000 /dev/zero > ../filler 2> /dev/null; {LINE}; true")
        assert measure(toolchain, LINE).metrics == {"instructions": 3}


def test_a_full_disk_is_no_error_in_a_shaders_source(small_disk):
    require_program("glslc", package="glslc")
    wrap("glslc", shutil.which("glslc"), "head -c 2000000 /dev/zero > filler 2> /dev/null")
    Path("a.frag").write_text(GLSL)
    with opened("builtin") as toolchain:
        toolchain.describe()
        Path("faulty").touch()
        with pytest.raises(HostError):
            measure(toolchain, find_shaders(["a.frag"])[0])
        Path("faulty").unlink()
        assert measure(toolchain, find_shaders(["a.frag"])[0]).status == "ok"


def test_a_command_cannot_hide_that_its_output_was_not_written(tmp_path):
    with pytest.raises(HostError, match="No space left"):
        Shell().run("echo 1; true", {}, cwd=tmp_path, stdout=Path("/dev/full"), stderr=Path("errors"), time_limit=60)


def test_a_missing_temporary_folder_or_a_failed_fork_is_the_machines_fault(monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))

    for fault in [(tempfile, "tempdir", "/nowhere"), (subprocess, "Popen", refuse)]:
        with monkeypatch.context() as patch:
            patch.setattr(*fault)
            for toolchain in (scripted(), opened("builtin")):
                with toolchain, pytest.raises(HostError):
                    measure(toolchain, LINE)


def test_a_build_that_is_deleted_in_use_is_the_machines_fault(tmp_path):
    Path("build").mkdir()
    Path("build/cc").write_text(LINE)
    with scripted("sh {build}/cc {shader}", folders={"build": tmp_path / "build"}) as toolchain:
        assert measure(toolchain, "").status == "ok"
        shutil.rmtree("build")
        with pytest.raises(HostError, match="deleted"):
            measure(toolchain, "")


def test_a_checkout_that_is_deleted_in_use_is_the_machines_fault(tmp_path):
    shutil.copytree(bundled_corpus().parents[1] / "compiler", "checkout/compiler")
    with opened("builtin", checkout=tmp_path / "checkout") as toolchain:
        configuration = toolchain.configure({})
        shutil.rmtree("checkout")
        with pytest.raises(HostError, match="deleted"):
            list(toolchain.measure([KERNEL], [configuration], ["vega"]))
