"""Breaks one stage of the back end at a time. Verification must notice."""

import importlib

import pytest

from shaderdelta.compiler.targets.amd import isa
from shaderdelta.compiler.targets.amd.opcode import Instr
from shaderdelta.compiler.targets.amd.operands import ZERO, sgpr
from shaderdelta.compiler.targets.amd.vega import VEGA10
from shaderdelta.compiler.targets.machine import Reg
from shaderdelta.compiler.verify import MiscompileError
from tests.compiler.targets.amd.compiling import verified
from tests.compiler.targets.gen9.compiling import many_live_values, shader

stages = importlib.import_module("shaderdelta.compiler.targets.amd.generate")

TEXTURED = """
    %scale: f32 = load @settings
    %a: f32 = sample @texture, %x, %y dim=2d roles=(image coord coord)
    %b: f32 = sample @texture, %y, %x dim=2d roles=(image coord coord)
    %c: bool = flt %a, %b
    if %c {
    yes:
      %d: f32 = fmul %a, %scale
    } else {
    no:
      %e: f32 = fsub %b, %x
    }
    %r: f32 = phi [yes: %d], [no: %e]
    output %r
    """


def sabotage(monkeypatch, stage, damage):
    original = getattr(stages, stage)

    def damaged(program, *args):
        result = original(program, *args)
        damage(program)
        return result

    monkeypatch.setattr(stages, stage, damaged)


def first(program, name):
    return next(instr for instr in program.instrs() if instr.op.name == name)


def remove(program, doomed):
    for block in program.blocks:
        block.instrs = [instr for instr in block.instrs if instr is not doomed]


def test_the_programs_match_when_nothing_is_broken():
    verified(shader(TEXTURED))
    verified(shader(many_live_values(30)), max_vgprs=16)


def test_two_live_values_in_one_vgpr(monkeypatch):
    def share(program):
        a, b = (instr.defs[0] for instr in program.instrs() if instr.op.name == "image_sample")
        b.number = a.number

    sabotage(monkeypatch, "allocate_registers", share)
    with pytest.raises(MiscompileError):
        verified(shader(TEXTURED))


def test_a_value_in_the_sgprs_of_a_descriptor(monkeypatch):
    def clobber(program):
        sample, instrs = first(program, "image_sample"), program.blocks[0].instrs
        instrs.insert(instrs.index(sample), Instr(isa.S_MOV, [Reg(sgpr(), sample.args[1].number + 5)], [ZERO]))

    sabotage(monkeypatch, "allocate_registers", clobber)
    with pytest.raises(MiscompileError, match="no descriptor"):
        verified(shader(TEXTURED))


def test_a_mask_that_is_not_restored(monkeypatch):
    def forget(program):
        remove(program, [instr for instr in program.instrs() if VEGA10.lane_mask.exec in instr.defs][-1])

    sabotage(monkeypatch, "finish_instructions", forget)
    with pytest.raises(MiscompileError):
        verified(shader(TEXTURED))


@pytest.mark.parametrize("counter", ["vmcnt", "lgkmcnt"])
def test_a_wait_that_is_one_too_lax(monkeypatch, counter):
    def relax(program):
        wait = next(instr for instr in program.instrs() if instr.op is isa.S_WAITCNT and counter in instr.attrs)
        wait.attrs = {**wait.attrs, counter: wait.attrs[counter] + 1}

    sabotage(monkeypatch, "insert_waits", relax)
    with pytest.raises(MiscompileError, match=f"needs a wait for {counter}"):
        verified(shader(TEXTURED))


def test_a_lost_spill(monkeypatch):
    def lose(program):
        remove(program, [instr for instr in program.instrs() if instr.op.name == "scratch_store_dword"][-1])

    sabotage(monkeypatch, "allocate_registers", lose)
    with pytest.raises(MiscompileError):
        verified(shader(many_live_values(30)), max_vgprs=16)
