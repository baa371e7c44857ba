"""Whatever gives no numbers gets a status, and a reason that is the same for the same cause."""

import struct
from pathlib import Path

import pytest

from shaderdelta.corpus import Shader, find_shaders
from shaderdelta.corpus.fossilize.archive import EMPTY_ARCHIVE
from shaderdelta.toolchains import Settings, check_options, open_toolchain
from shaderdelta.toolchains.faults import error_line
from testkit.programs import require_program

ASSERTION = "run: ../src/compiler/nir/nir.c:12: nir_fold: Assertion `phi->count' failed."
# The pipelines' hashes are 1 to 5, and $1 and $2 are the range of their indices.
REPLAYER = """
echo "Database,Pipeline type,Pipeline hash,Executable name,Instructions"
for hash in $(seq $(($1 + 1)) $2); do
    case $hash in
        2) printf 'Fossilize ERROR: Failed to create graphics pipeline for hash 0x%016x.\\n' $hash >&2;;
        3) printf 'Fossilize WARN: Graphics pipeline %016x is not supported by current device, skipping.\\n' $hash >&2;;
        4) echo 'Fossilize WARN: 1 pipelines were not compiled because parent pipelines do not exist.' >&2;;
        *) printf '%s,GRAPHICS,%016x,Fragment Shader,7\\n' "$3" $hash;;
    esac
done
seq 2000 >&2
"""
WAVES = """
define amdgpu_cs void @{name}(i32 %i) {attributes} {{
  %array = alloca [64 x i32], addrspace(5)
  %element = getelementptr i32, ptr addrspace(5) %array, i32 %i
  store volatile i32 1, ptr addrspace(5) %element
  ret void
}}
"""


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def commands(**table):
    return open_toolchain("command", Settings(options=check_options("command", table), jobs=1))


def measure(toolchain, shaders, target="gpu"):
    return [each for own in toolchain.measure(shaders, [toolchain.configure({})], [target]) for each in own]


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (
            f"error: earlier\n{ASSERTION}\n\n => CRASHED <= while processing these shaders:\n\n    a/1.shader_test",
            ASSERTION,
        ),
        (
            "\n => CRASHED <= while processing these shaders:\n\n    a/1.shader_test\n",
            "=> CRASHED <= while processing these shaders:",
        ),
        ("a.c:1: warning: error: is a label\nfatal: no input\n3 errors", "fatal: no input"),
        ('Traceback (most recent call last):\n  File "a.py"\n    error: str = x\nKeyError: 3\n', "KeyError: 3"),
        ("no register left\n  12 | x = y;\n     |   ^~~\nshaders/a.frag\nAborted (core dumped)\n", "no register left"),
    ],
)
def test_the_reason_is_the_assertion_or_error_line(output, reason):
    assert error_line(output) == reason


def test_one_error_of_clangs_reads_the_same_for_every_shader():
    clang = require_program("clang-19", package="clang-19")
    shaders = [
        Shader(f"app/{name}.c", "app", "raw", b"\n" * lines + b"int f(void) { return typo; }")
        for name, lines in [("first", 0), ("second", 7)]
    ]
    with commands(compile=f"{clang} -fsyntax-only {{shaders}}", extensions="c") as toolchain:
        first, second = (program.error.splitlines() for program in measure(toolchain, shaders))
    assert (
        first[0] == second[0] == "the compile command exited with status 1: error: use of undeclared identifier 'typo'"
    )
    assert second[1].startswith("app/second.c:8:22: error: ")


@pytest.mark.parametrize("shard_size", [1000, 2])
def test_a_pipeline_that_the_replayer_leaves_out_gets_a_status(shard_size):
    entries = (b"%024x%016x" % (6, name) + struct.pack("<4I", 2, 1, 0, 2) + b"{}" for name in (5, 3, 1, 2, 4))
    Path("game.foz").write_bytes(EMPTY_ARCHIVE + b"".join(entries))
    Path("replay.sh").write_text(REPLAYER)
    with commands(
        replay="sh {project}/replay.sh {start} {stop} {shader} > {output}", shard_size=shard_size
    ) as toolchain:
        programs = measure(toolchain, find_shaders(["game.foz"], own=toolchain.own_formats()))
    assert sorted((int(program.entry, 16), program.status, program.error) for program in programs) == [
        (1, "ok", None),
        (2, "failed", "Failed to create graphics pipeline"),
        (3, "unsupported", "Graphics pipeline is not supported by current device"),
        (4, "unsupported", "the replayer skipped the pipeline, or gave no statistics for it"),
        (5, "ok", None),
    ]


@pytest.fixture(scope="module")
def llvm():
    require_program("llc-19", package="llvm-19")
    with open_toolchain("llvm", Settings(options={"llc": "llc-19"}, jobs=1)) as toolchain:
        yield lambda text, target: measure(toolchain, [Shader("a.ll", "app", "llvm", text.encode())], target)


def test_each_function_has_its_own_wave_size(llvm):
    narrow = WAVES.format(name="narrow", attributes='"target-features"="+wavefrontsize32"')
    wide = WAVES.format(name="wide", attributes="#0") + 'attributes #0 = { "target-features"="+wavefrontsize64" }'
    (alone,) = llvm(narrow, "gfx1030")
    mixed = {program.entry: program.metrics["scratch"] for program in llvm(narrow + wide, "gfx1030")}
    assert mixed == {"narrow": alone.metrics["scratch"], "wide": 2 * alone.metrics["scratch"]}
    assert 64 * 4 * 32 <= mixed["narrow"] < 64 * 4 * 64

    (refused,) = llvm(narrow + wide, "gfx900")
    assert (refused.status, refused.error) == ("unsupported", "the module has wave32 code, and gfx900 runs only wave64")


def test_llvm_judges_a_newer_triple(llvm):
    (program,) = llvm('target triple = "amdgpu9.00-amd-amdpal"' + WAVES.format(name="k", attributes=""), "gfx900")
    assert program.error.startswith("opt-19 failed: unrecognized architecture 'amdgpu9.00'")
