"""The `llvm` toolchain, on the real opt and llc."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from shaderdelta.corpus import Shader, bundled_corpus, find_shaders
from shaderdelta.support.errors import UserError
from shaderdelta.toolchains import Settings, ToolchainError, open_toolchain
from shaderdelta.tracker.traces import explanation_of
from testkit.programs import require_program, shaderdelta
from testkit.projects import GitFolder

THRESHOLD = "two-entry-phi-node-folding-threshold"

# Its two arms cost more than the default threshold, and less than 16.
DIAMOND = """
define amdgpu_ps float @diamond(i32 %a, i32 %b) {
  %less = icmp slt i32 %a, %b
  br i1 %less, label %then, label %else
then:
  %t1 = xor i32 %a, 5
  %t2 = add i32 %t1, %b
  %t3 = lshr i32 %t2, 3
  br label %join
else:
  %e1 = or i32 %b, 9
  %e2 = sub i32 %e1, %a
  %e3 = shl i32 %e2, %b
  br label %join
join:
  %result = phi i32 [ %t3, %then ], [ %e3, %else ]
  %bits = bitcast i32 %result to float
  ret float %bits
}
"""
CALLS = """
define internal float @square(float %x) noinline {
  %y = OPERATION float %x, %x
  ret float %y
}
define amdgpu_kernel void @"two words"(ptr addrspace(1) %p) {
  %x = load float, ptr addrspace(1) %p
  %y = call float @square(float %x)
  store float %y, ptr addrspace(1) %p
  ret void
}
"""
CANNOT_SELECT = """
declare i64 @llvm.x86.rdtsc()
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %x = call i64 @llvm.x86.rdtsc()
  store i64 %x, ptr addrspace(1) %p
  ret void
}
"""


def module(text, name="a.ll"):
    return Shader(name, "app", "llvm", text.encode())


def bundled(name):
    return find_shaders([name], base=bundled_corpus())[0]


def open_llvm(options=None, **settings):
    require_program("opt-19", package="llvm-19")
    return open_toolchain("llvm", Settings(options=options or {"opt": "opt-19"}, jobs=1, **settings))


@pytest.fixture(scope="module")
def llvm():
    with open_llvm() as toolchain:
        yield toolchain


@pytest.fixture(scope="module")
def measure(llvm):
    default = llvm.configure({})

    def measure(*shaders, knobs=None, target="gfx900", **options):
        configuration = llvm.configure(knobs) if knobs else default
        return [each for own in llvm.measure(shaders, [configuration], [target], **options) for each in own]

    return measure


def shell(command, **options):
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=False, **options)


def test_the_figures_are_those_of_the_object_code(measure, tmp_path):
    shader = bundled("translated/masked_sum_2.ll")
    (program,) = measure(shader, emit=["asm", "ir"])
    listing = shell(
        "opt-19 -passes='default<O2>' | llc-19 -mcpu=gfx900 -filetype=obj -o a.o"
        " && llvm-objdump-19 -d a.o && llvm-readelf-19 --notes --symbols a.o",
        input=shader.data.decode(),
        cwd=tmp_path,
    ).stdout
    opcodes = re.findall(r"^\t(\w+).*// \w{12}:", listing, re.M)
    assert re.findall(r"^\t(\w+)", program.asm, re.M) == opcodes
    expected = {
        "instructions": len(opcodes),
        "branches": sum("branch" in opcode for opcode in opcodes),
        "code_size": int(re.search(r"(\d+) FUNC", listing)[1]),
        "registers": int(re.search(r"\.vgpr_count: +(\d+)", listing)[1]),
        "sgprs": int(re.search(r"\.sgpr_count: +(\d+)", listing)[1]),
        "loops": 1,
        "spills": 0,
        "max_waves": 10,
    }
    assert {name: program.metrics[name] for name in expected} == expected
    assert "cycles" not in program.metrics
    assert (program.entry, program.stage) == ("masked_sum", "compute")
    assert "define protected amdgpu_kernel void @masked_sum" in program.ir


def test_spills_are_counted_and_scratch_is_for_a_wave(measure):
    loads = "".join(f"%v{n} = load volatile <16 x i32>, ptr addrspace(1) %p\n" for n in range(3))
    stores = "".join(f"store volatile <16 x i32> %v{n}, ptr addrspace(1) %p\n" for n in range(3))
    text = f'define amdgpu_kernel void @k(ptr addrspace(1) %p) "amdgpu-num-vgpr"="32" {{\n{loads}{stores}ret void\n}}'
    for target, lanes in [("gfx900", 64), ("gfx1030", 32)]:
        (program,) = measure(module(text), target=target, emit=["asm"])
        stored = sum(map(int, re.findall(r"; (\d+)-byte Folded Spill", program.asm)))
        assert program.metrics["spills"] == program.metrics["spilled_vgprs"] == stored // 4
        by_hand = shell(f"llc-19 -mtriple=amdgcn-amd-amdhsa -mcpu={target}", input=text).stdout
        assert program.metrics["scratch"] == lanes * int(re.search(r"ScratchSize: (\d+)", by_hand)[1])


def test_an_option_of_llvm_is_a_knob(measure):
    (default,) = measure(module(DIAMOND))
    (folded,) = measure(module(DIAMOND), knobs={THRESHOLD: "16"}, emit=["ir"])
    (only_in_llc,) = measure(module(DIAMOND), knobs={f"llc.{THRESHOLD}": 16})
    assert default.stage == "fragment"
    assert "select" in folded.ir
    assert folded.code_hash != default.code_hash == only_in_llc.code_hash


@pytest.mark.parametrize(
    ("name", "knobs", "first_pass", "added"),
    [
        (None, {THRESHOLD: 16}, "SimplifyCFGPass", "select"),
        ("translated/masked_sum_4.ll", {"unroll-count": 4}, "LoopFullUnrollPass", "memory"),
        ("imaging/demosaic.ll", {"llc.enable-misched": False}, "machine-scheduler", None),
    ],
)
def test_the_first_pass_that_differs_is_named_with_its_diff(measure, name, knobs, first_pass, added):
    shader, emit = bundled(name) if name else module(DIAMOND), ["ir", "passes", "trace"]
    (before,), (after,) = measure(shader, emit=emit), measure(shader, knobs=knobs, emit=emit)
    explanation = explanation_of(before, after)
    assert explanation.first_pass == first_pass
    assert explanation.ir.added[added] if added else explanation.ir.moved


def test_a_pipeline_file_and_typed_knobs_give_the_same_configuration(llvm):
    file = f'passes = "sroa,simplifycfg"\n[knobs]\n{THRESHOLD} = 2\nllc.enable-misched = false\n'
    typed = llvm.configure({"passes": "sroa,simplifycfg", THRESHOLD: "8", "llc.enable-misched": "False"})
    assert llvm.configure({THRESHOLD: 8}, file) == typed
    assert typed["opt"] == ["-passes=sroa,simplifycfg", f"-{THRESHOLD}=8"]
    assert "-enable-misched=false" in typed["llc"]
    assert llvm.configure({}, llvm.describe().pipeline) == llvm.configure({})


@pytest.mark.parametrize(
    ("knobs", "pipeline", "message"),
    [
        ({"two-entry-phi-node-folding-treshold": 4}, None, f"Did you mean '{THRESHOLD}'?"),
        ({"llc.enable-mischd": True}, None, "Did you mean 'llc.enable-misched'?"),
        ({THRESHOLD: "many"}, None, "'many' value invalid"),
        ({"passes": "instcombin"}, None, "unknown pass name 'instcombin'"),
        ({"instcombine": True}, None, "unknown knob 'instcombine'"),
        ({"O": 7}, None, "O must be a whole number from 0 to 3"),
        ({"llvm": 3}, None, "unknown LLVM '3'"),
        ({"mcpu": "gfx1030"}, None, "cannot be a knob"),
        ({"pass-remarks-output": "remarks.yaml"}, None, "cannot be a knob"),
        ({}, 'pases = "sroa"', "pipeline.toml: unknown key 'pases'. Did you mean 'passes'?"),
        ({}, 'passes = ["sroa"]', "pipeline.toml: 'passes' must be a string"),
        ({}, "[knobs]\nunroll-treshold = 1", "pipeline.toml: unknown knob 'unroll-treshold'"),
    ],
)
def test_a_mistake_is_an_error_before_anything_compiles(llvm, knobs, pipeline, message):
    with pytest.raises(UserError, match=re.escape(message)):
        llvm.configure(knobs, pipeline)


def test_the_target_wins_over_the_one_that_clang_wrote_into_the_ir(measure):
    shader = bundled("numerics/axpy.ll")
    bitcode = subprocess.run(["opt-19"], input=shader.data, capture_output=True, check=True).stdout
    for program in measure(shader, Shader("a.bc", "app", "bitcode", bitcode), target="gfx1100", emit=["asm"]):
        assert "global_load_b32" in program.asm  # Older generations spell it global_load_dword.
        assert program.warnings == ["IR that was made for gfx900 is compiled for gfx1100"]


def test_a_change_in_a_callee_shows_and_one_in_a_neighbour_does_not(measure):
    squares, doubles = (CALLS.replace("OPERATION", opcode) for opcode in ("fmul", "fadd"))
    first, second = measure(module(squares), module(doubles), emit=["asm", "ir"])
    assert (first.entry, first.metrics["called_instructions"]) == ("two words", 3)
    assert first.code_hash != second.code_hash
    assert "square:" in first.asm
    assert re.findall(r"^define .*@(.*?)\(", first.ir, re.M) == ['"two words"', "square"]

    shader = bundled("numerics/axpy.ll")
    neighbour = "define amdgpu_kernel void @first() { ret void }\ndefine "
    alone, *together = measure(shader, module(shader.data.decode().replace("define ", neighbour, 1)), emit=["ir"])
    assert [program.entry for program in together] == ["first", "axpy"]
    assert "@first" not in together[1].ir
    assert together[1].code_hash == alone.code_hash


def test_a_module_without_kernels_is_measured_by_function(measure):
    (program,) = measure(module("define i32 @twice(i32 %x) { %y = add i32 %x, %x\n ret i32 %y }"), verify=True)
    assert (program.entry, program.stage, program.status, program.verified) == ("twice", "function", "ok", None)
    assert program.warnings[0].startswith("not verified")


def test_bad_shaders_cost_only_themselves_and_can_be_reproduced(measure, tmp_path):
    crash, syntax, x86, spirv, good = measure(
        module(CANNOT_SELECT, "it's bad.ll"),
        module("\ndefine void @f() {\n  nonsense\n}", "typo.ll"),
        module('target triple = "x86_64-pc-linux-gnu"'),
        bundled("linear_algebra/huber.comp.spv"),
        module(DIAMOND),
    )
    statuses = [program.status for program in (crash, syntax, x86, spirv, good)]
    assert statuses == ["failed", "failed", "unsupported", "unsupported", "ok"]
    assert syntax.error.startswith("typo.ll:3:3: expected instruction opcode\n")
    assert re.match(r"llc-19 crashed \(.*\): Cannot select: intrinsic %llvm.x86.rdtsc\n", crash.error)
    assert "Stack dump" in crash.error

    (tmp_path / "it's bad.ll").write_text(CANNOT_SELECT)
    again = shell("ulimit -c 0; " + crash.error.rpartition("\nTo reproduce: ")[2], cwd=tmp_path)
    assert "Cannot select: intrinsic %llvm.x86.rdtsc" in again.stderr


@pytest.fixture
def own_build(tmp_path):
    """A folder like a developer's build, whose opt always folds, and whose llc hangs for gfx803."""
    folder = tmp_path / "bin"
    folder.mkdir()
    scripts = {
        "opt": f'exec opt-19 -{THRESHOLD}=16 "$@"',
        "llc": 'case "$*" in *gfx803*) sleep 600;; esac; exec llc-19 "$@"',
    }
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


def test_a_hang_is_a_timeout_and_a_rebuild_is_another_compiler(own_build, tmp_path):
    def measure(toolchain, *targets):
        return next(toolchain.measure([module(DIAMOND)], [toolchain.configure({})], targets))

    with open_llvm({"bin": str(own_build)}, cache_dir=tmp_path / "cache", time_limit=8) as toolchain:
        hung, good = measure(toolchain, "gfx803", "gfx900")
        assert (hung.status, good.status, good.cached) == ("timeout", "ok", False)
        assert "To reproduce: " in hung.error
        (again,) = measure(toolchain, "gfx900")
        assert (again, again.cached, again.seconds) == (good, True, None)
        assert good.seconds > 0

        (own_build / "opt").write_text('#!/bin/sh\nexec opt-19 "$@"\n')
        with pytest.raises(ToolchainError, match="was changed while it was in use"):
            measure(toolchain, "gfx906")
    with open_llvm({"bin": str(own_build)}, cache_dir=tmp_path / "cache") as toolchain:
        (rebuilt,) = measure(toolchain, "gfx900")
    assert not rebuilt.cached
    assert rebuilt.code_hash != good.code_hash


def test_a_missing_program_is_named(tmp_path):
    with open_llvm({"bin": str(tmp_path)}) as toolchain, pytest.raises(ToolchainError, match=f"{tmp_path}/opt"):
        toolchain.describe()


def test_a_project_compares_two_builds(own_build, tmp_path):
    require_program("opt-19", package="llvm-19")
    settings = 'toolchain = "llvm"\ncorpus = "shaders"\n[llvm]\nopt = "opt-19"\nbuilds = { mine = "../bin" }\n'
    project = GitFolder(tmp_path / "project")
    project.commit("Start", {"shaderdelta.toml": settings, "shaders/diamond.ll": DIAMOND})
    result = shaderdelta("compare", "HEAD", "HEAD:llvm=mine", "--style", "json", cwd=Path(project.folder, "shaders"))
    assert result.returncode == 0, result.stderr
    (report,) = json.loads(result.stdout)["comparisons"]
    assert (report["target"], report["counts"]["affected"]) == ("gfx900", 1)
    notes = " ".join(report["notes"])
    assert len(set(re.findall(r"LLVM 19\S*, build (\w+)", notes))) == 2
    assert "not verified" in notes
