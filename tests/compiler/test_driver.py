"""The whole compiler, on bundled shaders."""

import json
import os
import random
import re
import subprocess
import sys
from base64 import b64encode
from dataclasses import replace

import pytest

from shaderdelta.compiler.driver import compile_shader
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.server import answer
from shaderdelta.compiler.targets import TARGETS
from shaderdelta.corpus import bundled_corpus
from testkit.programs import ROOT


def compile_bundled(name, *settings, targets=("vega",)):
    configurations = [configure(settings=each) for each in settings]
    format = "llvm" if name.endswith(".ll") else "spirv"
    return compile_shader(format, (bundled_corpus() / name).read_bytes(), configurations, targets)


def pressure(program):
    return program.code.metrics["copies"] + program.code.metrics["registers"]


def test_trigger_leaves_surplus_phis_that_grow_with_the_unroll_factor_and_web_leaves_none():
    surplus, cost = {}, {}
    for factor in (2, 16):
        settings = {"bitcast_phis.enabled": False}, {"bitcast_phis.scope": "web"}, {"bitcast_phis.scope": "trigger"}
        unfolded, web, trigger = compile_bundled(f"translated/masked_sum_{factor}.ll", *settings)

        assert web.ir.count(" phi ") == unfolded.ir.count(" phi ")
        assert "bitcast" in unfolded.ir
        assert "bitcast" not in web.ir
        surplus[factor] = trigger.ir.count(" phi ") - web.ir.count(" phi ")
        cost[factor] = pressure(trigger) - pressure(web)

    assert 0 < surplus[2] < surplus[16]
    assert 0 < cost[2] < cost[16]


def test_the_jump_fault_fails_a_return_from_a_nested_loop_and_names_the_pass_block_and_phi():
    sound, broken = compile_bundled("culling/occluders.comp.spv", {}, {"faults.stale_phi_sources": True})

    assert (sound.status, broken.status, broken.code) == ("ok", "failed", None)
    assert re.match(r"invalid IR after thread_jumps: function main, block b\d+, `%\d+: bool = phi ", broken.error)


def test_calls_and_returns_reach_the_target_even_with_every_pass_off():
    data = (bundled_corpus() / "culling/occluders.comp.spv").read_bytes()

    (program,) = compile_shader("spirv", data, [configure("passes = []")], ["vega"], verify=True)

    assert "call" in program.ir
    assert (program.status, program.verified) == ("ok", "match")


def test_reuse_gives_what_cold_compiles_give():
    rng = random.Random(7)
    choices = {
        "fold_phis.threshold": range(9),
        "fold_phis.budget": ["total", "total", "per-arm"],
        "fold_phis.max_phis": [1, 3, 4],
        "unroll.max_trips": [2, 32],
        "gen9.estimator": ["whole-program", "per-block"],
    }

    def outcome(program):
        return program.target, program.ir, program.record.fired, program.code.metrics, program.code.assembly

    for name in (
        "linear_algebra/huber.comp.spv",
        "linear_algebra/smooth_clip.comp.spv",
        "particles/lifecycle.comp.spv",
    ):
        settings = [{knob: rng.choice(values) for knob, values in choices.items()} for _ in range(8)]
        together = compile_bundled(name, *settings, targets=TARGETS)
        cold = [program for each in settings for program in compile_bundled(name, each, targets=TARGETS)]

        assert list(map(outcome, together)) == list(map(outcome, cold))
        assert 2 < len({id(program.code) for program in together}) < len(together)


def test_a_crash_in_a_target_is_a_result_for_that_target_alone(monkeypatch):
    monkeypatch.setitem(TARGETS, "gen9", replace(TARGETS["gen9"], generate=lambda module, knobs: 1 / 0))

    crashed, fine = compile_bundled("postprocess/fullscreen.vert.spv", {}, targets=["gen9", "vega"])

    assert (crashed.status, fine.status) == ("failed", "ok")
    assert "ZeroDivisionError" in crashed.error


def test_running_out_of_memory_is_not_a_result_since_it_depends_on_what_else_was_compiled(monkeypatch):
    monkeypatch.setitem(TARGETS, "vega", replace(TARGETS["vega"], generate=lambda module, knobs: bytearray(1 << 60)))
    data = b64encode((bundled_corpus() / "postprocess/fullscreen.vert.spv").read_bytes()).decode()
    request = {"request": "compile", "format": "spirv", "data": data}
    request |= {"configurations": [vars(configure())], "targets": ["vega"]}

    assert answer(json.dumps(request).encode()) == {"error": "the compiler ran out of memory"}


@pytest.mark.parametrize(("format", "status"), [("spirv", "failed"), ("ir", "failed"), ("dxil", "unsupported")])
def test_an_unreadable_shader_has_a_program_for_every_candidate(format, status):
    programs = compile_shader(format, b"\xff" * 64, [configure(), configure()], ["vega", "gen9"])
    assert [(program.status, bool(program.error)) for program in programs] == [(status, True)] * 4


def test_attached_bytes_compile_as_their_base64_does():
    data = (bundled_corpus() / "postprocess/fullscreen.vert.spv").read_bytes()
    request = {"request": "compile", "format": "spirv", "configurations": [vars(configure())], "targets": ["vega"]}
    encoded = json.dumps(request | {"data": b64encode(data).decode()})
    sent = b"%d\n%b%b\n%b\n" % (len(data), data, json.dumps(request).encode(), encoded.encode())
    printed = subprocess.check_output([sys.executable, "-m", "compiler"], input=sent, cwd=ROOT)
    greeting, attached, plain = map(json.loads, printed.splitlines())
    assert greeting["takes_bytes"] and b"\n" in data
    assert attached["programs"] == plain["programs"] and plain["programs"][0]["status"] == "ok"


def without_times(answers):
    return re.sub(r'"seconds": [\d.e-]+', "", answers)


def test_a_bare_checkout_gives_the_same_answers_under_any_hash_seed():
    configuration = vars(configure())
    requests = [
        {"request": "compile", "format": format, "data": b64encode((bundled_corpus() / name).read_bytes()).decode()}
        | {"configurations": [configuration], "targets": list(TARGETS), "emit": ["asm", "ir"]}
        for format, name in (("spirv", "culling/occluders.comp.spv"), ("llvm", "translated/envelope_4.ll"))
    ]
    lines = "not JSON\n" + "".join(json.dumps(request) + "\n" for request in requests)

    first, second = (
        subprocess.check_output(
            [sys.executable, "-m", "compiler"],
            input=lines,
            text=True,
            cwd=ROOT,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "12"
    )

    greeting, refusal, *answers = map(json.loads, first.splitlines())
    assert without_times(first) == without_times(second)
    assert (greeting["protocol"], list(refusal)) == (1, ["error"])
    assert {program["status"] for answer in answers for program in answer["programs"]} == {"ok"}
