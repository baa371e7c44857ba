"""Builds the lowering pipeline: the shared passes, and the inexact ones that suit arithmetic to AMD's units."""

import math

from ...ir import Const, Function, Instr, Value, const, ops
from ...ir.types import (
    BUFFER,
    CONSTANT,
    F16,
    F32,
    F64,
    GLOBAL,
    I8,
    I32,
    PRIVATE,
    SHARED,
    UNIFORM,
)
from ...runner import Context, Pass, Steps, function_pass
from ..lowering import Features, lowering_steps
from ..lowering.code import Code, expand
from ..lowering.generic_pointers import lower_generic_pointers
from ..lowering.loops import close_loops
from ..lowering.marked_loops import unroll_marked_loops
from ..lowering.variables import lower_variables
from . import dpp, isa
from .chip import Chip
from .isa_compute import UBYTE_TO_FLOAT
from .lower_atomics import expand_atomics
from .lower_descriptors import make_descriptors_uniform, trust_uniform_indices
from .lower_packed import pack_halves

OFFSET_BITS = 6
"""Of each texel offset."""

_SLICES_PER_CUBE = 8
_MISSING_FLOATS = (ops.FPOW, ops.FLERP, ops.FSIGN)
_VECTOR_WORDS = (2, 3, 4)
_FLOAT_TESTS = (ops.FEQ, ops.FNE, ops.FLT, ops.FGE)
_INTEGER_TESTS = (ops.IEQ, ops.INE, ops.SLT, ops.SGE, ops.ULT, ops.UGE)


def _features(chip: Chip) -> Features:
    return Features(
        lacks={F32: _MISSING_FLOATS, F64: _MISSING_FLOATS, I32: ops.DIVISIONS},
        half=(
            *(ops.FNEG, ops.FABS, ops.FSAT, ops.FSUB, ops.FFMA, ops.FEXP2, ops.FLOG2, *_FLOAT_TESTS),
            *(isa.FLOAT_PAIRS | isa.ROUNDINGS | isa.ROOTS).values(),
        ),
        int64=(ops.IADD, ops.ISUB, ops.SHL, ops.LSHR, ops.ASHR, *_INTEGER_TESTS),
        # `v_mad_f32` rounds its product, so selection can form it without changing a result.
        fuses=(F16, F64) if chip.has(isa.V_MAD) else (F16, F32, F64),
        access_words={
            **dict.fromkeys((UNIFORM, CONSTANT), (2, 4)),
            **dict.fromkeys((BUFFER, GLOBAL, SHARED, PRIVATE), _VECTOR_WORDS),
        },
        wide_reductions=True,
        sinks=(ops.LOAD, ops.INPUT, *_FLOAT_TESTS, *_INTEGER_TESTS),
    )


_IN_TURNS = {ops.FSIN: isa.SIN_TURNS, ops.FCOS: isa.COS_TURNS}


@function_pass(inexact=True, required=True)
def measure_angles_in_turns(function: Function, context: Context) -> None:
    """Scale the arguments of sine and cosine, which the hardware takes in whole turns."""

    def replacement(instr: Instr) -> Value | None:
        code, angle, scale = Code.at(instr), instr.args[0], 1 / math.tau
        if (product := angle.defined_by(ops.FMUL)) and not product.is_precise:
            for factor, other in (product.args, product.args[::-1]):
                if isinstance(factor, Const):
                    angle, scale = other, scale * factor.number
                    break
        return code.emit(_IN_TURNS[instr.op], code.emit(ops.FMUL, angle, const(angle.type, scale)))

    context.fired(expand(function, _IN_TURNS, replacement))


@function_pass(inexact=True, required=True)
def scan_by_rows(function: Function, context: Context) -> None:
    """Give the scans of floats the order in which DPP adds and multiplies."""
    for instr in function.body.instrs():
        if instr.op is ops.REDUCE and instr.result.type.kind == "float":
            row = dpp.ROW if instr.attrs["scan"] else 1
            context.fired(instr.attrs["row"] != row)
            instr.attrs = {**instr.attrs, "row": row}


@function_pass(inexact=True, required=True)
def prepare_image_addresses(function: Function, context: Context) -> None:
    """Do the part of addressing an image that the hardware leaves to the shader."""
    for instr in function.body.instrs():
        if instr.op not in (ops.SAMPLE, ops.GATHER, ops.QUERY_LOD, ops.FETCH):
            continue
        code = Code.at(instr)
        parts: dict[str, list[Value]] = {}
        for role, arg in zip(instr.attrs["roles"], instr.args, strict=True):
            parts.setdefault(role, []).append(arg)
        coords, offsets = parts.get("coord", []), parts.get("offset", [])
        if instr.op is ops.FETCH:
            for axis, offset in enumerate(parts.pop("offset", [])[: len(coords)]):
                coords[axis] = code(ops.IADD, coords[axis], code.resize(offset, coords[axis].type, ops.SEXT))
        else:
            offsets[:] = [code(ops.SBFE, code.resize(offset, I32, ops.SEXT), 0, OFFSET_BITS) for offset in offsets]
            if "layer" in parts and parts["layer"][0].type.kind == "float":
                parts["layer"][0] = code(ops.FROUND, parts["layer"][0])
            if instr.attrs["dim"] == "cube" and [coord.type for coord in coords] == [F32] * 3:
                coords[:] = _on_cube_face(code, coords)
                if "layer" in parts and parts["layer"][0].type is F32:
                    coords[2] = code(ops.FADD, code(ops.FMUL, parts.pop("layer")[0], _SLICES_PER_CUBE), coords[2])
        args = [arg for values in parts.values() for arg in values]
        if args != instr.args:
            instr.set_args(args)
            instr.attrs = {**instr.attrs, "roles": tuple(role for role, values in parts.items() for _ in values)}
            context.fired()


@function_pass(required=True)
def convert_bytes(function: Function, context: Context) -> None:
    """Convert unsigned bytes to floats without extending them first. SDWA serves those that come from memory."""

    def replacement(instr: Instr) -> Value | None:
        fits = instr.args[0].type is I8 and instr.result.type is F32 and not instr.args[0].defined_by(ops.LOAD)
        return Code.at(instr).emit(UBYTE_TO_FLOAT, instr.args[0]) if fits else None

    context.fired(expand(function, (ops.U2F,), replacement))


def _on_cube_face(code: Code, direction: list[Value]) -> list[Value]:
    scale = code(ops.FRCP, code(ops.FABS, code.emit(isa.CUBE_MAJOR, *direction)))
    within = [code(ops.FADD, code(ops.FMUL, code.emit(op, *direction), scale), 1.5) for op in (isa.CUBE_S, isa.CUBE_T)]
    return [*within, code.emit(isa.CUBE_FACE, *direction)]


def lowering_for(chip: Chip) -> Steps:
    """Returns the shared steps, with AMD's own before those that must see their work. They suit every wave size."""
    own: dict[Pass, Steps] = {
        lower_generic_pointers: [measure_angles_in_turns, scan_by_rows, prepare_image_addresses],
        lower_variables: [expand_atomics, pack_halves, convert_bytes],
        close_loops: [make_descriptors_uniform],
    }
    steps: list[Pass | Steps] = [unroll_marked_loops]
    for step in lowering_steps(_features(chip)):
        steps += [*own.get(step, ()), step] if isinstance(step, Pass) else [step]
    return [*steps, trust_uniform_indices]
