"""What Vega asks of the shared lowering, and the passes of its own."""

import math
from functools import reduce

from ...errors import UnsupportedError
from ...ir import Const, Function, Instr, Phi, Value, const, ops
from ...ir.interface import ATOMIC_OPERATIONS
from ...ir.types import (
    BUFFER,
    CONSTANT,
    F16,
    F32,
    F64,
    GLOBAL,
    I32,
    I64,
    PRIVATE,
    SHARED,
    UNIFORM,
    int_type,
)
from ...runner import Context, Pass, Steps, function_pass
from ..lowering import Features, address_of, lowering_steps
from ..lowering.code import Code, expand
from ..lowering.generic_pointers import lower_generic_pointers
from ..lowering.loops import close_loops
from ..lowering.marked_loops import unroll_marked_loops
from ..lowering.variables import lower_variables
from ..uniformity import Uniformity
from . import dpp, isa

OFFSET_BITS = 6
"""Of each texel offset."""

_SLICES_PER_CUBE = 8
_MISSING_FLOATS = (ops.FPOW, ops.FLERP, ops.FSIGN)
_VECTOR_WORDS = (2, 3, 4)
_FLOAT_TESTS = (ops.FEQ, ops.FNE, ops.FLT, ops.FGE)
_INTEGER_TESTS = (ops.IEQ, ops.INE, ops.SLT, ops.SGE, ops.ULT, ops.UGE)

FEATURES = Features(
    lacks={F32: _MISSING_FLOATS, F64: _MISSING_FLOATS, I32: ops.DIVISIONS},
    half=(
        *(ops.FNEG, ops.FABS, ops.FSAT, ops.FSUB, ops.FFMA, ops.FEXP2, ops.FLOG2, *_FLOAT_TESTS),
        *(isa.FLOAT_PAIRS | isa.ROUNDINGS | isa.ROOTS).values(),
    ),
    int64=(ops.IADD, ops.ISUB, ops.SHL, ops.LSHR, ops.ASHR, *_INTEGER_TESTS),
    fuses=(F16, F64),  # `v_mad_f32` rounds its product, so selection can form it without changing a result
    access_words={
        **dict.fromkeys((UNIFORM, CONSTANT), (2, 4)),
        **dict.fromkeys((BUFFER, GLOBAL, SHARED, PRIVATE), _VECTOR_WORDS),
    },
    sinks=(ops.LOAD, ops.INPUT, *_FLOAT_TESTS, *_INTEGER_TESTS),
)

_IN_TURNS = {ops.FSIN: isa.SIN_TURNS, ops.FCOS: isa.COS_TURNS}


@function_pass(inexact=True, required=True)
def measure_angles_in_turns(function: Function, context: Context) -> None:
    """Scale the arguments of sine and cosine, which the hardware takes in whole turns."""

    def replacement(instr: Instr) -> Value | None:
        code, angle, scale = Code.preceding(instr), instr.args[0], 1 / math.tau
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
        code = Code.preceding(instr)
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


def _on_cube_face(code: Code, direction: list[Value]) -> list[Value]:
    scale = code(ops.FRCP, code(ops.FABS, code.emit(isa.CUBE_MAJOR, *direction)))
    within = [code(ops.FADD, code(ops.FMUL, code.emit(op, *direction), scale), 1.5) for op in (isa.CUBE_S, isa.CUBE_T)]
    return [*within, code.emit(isa.CUBE_FACE, *direction)]


@function_pass(required=True)
def expand_atomics(function: Function, context: Context) -> None:
    """Build the atomics that the hardware lacks: those on private memory, and float arithmetic outside the LDS."""
    for instr in function.body.instrs():
        if instr.op is not ops.ATOMIC and instr.op is not ops.IMAGE_ATOMIC:
            continue
        type, space = instr.result.type, instr.args[0].type
        combine = ATOMIC_OPERATIONS[instr.attrs["operation"]]
        if space is PRIVATE:
            instr.replace_with(_update_in_place(Code.preceding(instr), instr, combine))
        elif type.bits < 32:
            raise UnsupportedError(f"an atomic on {type}")
        elif combine and type.kind == "float" and not (space is SHARED and type is F32):
            instr.replace_with(_retry_until_unchanged(Code.preceding(instr), instr, combine))
        else:
            continue
        context.fired()


def _update_in_place(code: Code, atomic: Instr, combine: ops.Op | None) -> Value:
    pointer, new, *expected = atomic.args
    old = code.load(new.type, pointer, atomic.attrs["offset"])
    if combine:
        new = code(combine, old, new)
    elif expected:
        bits = [code.cast(value, int_type(value.type.bits)) for value in (old, *expected)]
        new = code(ops.SELECT, code(ops.IEQ, *bits), new, old)
    code.store(pointer, new, atomic.attrs["offset"])
    return old


def _retry_until_unchanged(code: Code, atomic: Instr, combine: ops.Op) -> Value:
    """Guesses the old value, and exchanges only if that was right. A failed try gives the next guess."""
    *place, data = atomic.args
    bits = int_type(data.type.bits)
    attrs = {**atomic.attrs, "operation": "compare_exchange"}
    if "roles" in attrs:
        attrs["roles"] += ("expected",)
    loop = code.begin_loop()
    guess = Phi(bits)
    new = code.cast(code(combine, code.cast(guess.result, data.type), data), bits)
    old = code.add(atomic.op, [*place, new, guess.result], [bits], **attrs).result
    code.repeat_until(loop, code(ops.IEQ, old, guess.result), [(guess, const(bits, 0), old)])
    return code.cast(old, data.type)


@function_pass(required=True)
def make_descriptors_uniform(function: Function, context: Context) -> None:
    """Where lanes may choose different buffers or images, serve one choice at a time, in a loop."""
    chosen = {instr: places for instr in function.body.instrs() if (places := _chosen_descriptors(instr))}
    if not chosen:
        return
    uniformity = Uniformity(function)
    divergent = {
        instr: [place for place in places if uniformity.is_divergent(_choice(instr.args[place]))]
        for instr, places in chosen.items()
    }
    for instr, places in divergent.items():
        if places:
            instr.replace_with(*_one_choice_at_a_time(Code.preceding(instr), instr, places))
            context.fired()


def _choice(pointer: Value) -> Value:
    """What selects a descriptor: an index, or its address."""
    return pointer if pointer.type.bits == 64 else address_of(pointer).element or const(I32, 0)


def _chosen_descriptors(instr: Instr) -> list[int]:
    if instr.op.function is not None:
        return []
    if "roles" in instr.attrs:
        places = [place for place, role in enumerate(instr.attrs["roles"]) if role in ("image", "sampler")]
    elif instr.op in (ops.LOAD, ops.STORE, ops.ATOMIC, ops.BUFFER_SIZE) and instr.args[0].type in (UNIFORM, BUFFER):
        places = [0]
    else:
        return []
    return [place for place in places if _choice(instr.args[place]).instr]


def _one_choice_at_a_time(code: Code, instr: Instr, places: list[int]) -> list[Value]:
    loop = code.begin_loop()
    args, matches = list(instr.args), []

    def first_lanes(word: Value) -> Value:
        first = code.emit(ops.READ_FIRST, word)
        matches.append(code(ops.IEQ, word, first))
        return first

    for place in places:
        pointer = args[place]
        if pointer.type.bits == 64:
            halves = [first_lanes(code(half, code.cast(pointer, I64))) for half in (ops.LOW, ops.HIGH)]
            args[place] = code.cast(code(ops.PACK, *halves), pointer.type)
        else:
            root, _, offset = address_of(pointer)
            args[place] = code.emit(ops.ELEMENT, root, first_lanes(_choice(pointer)))
            if offset:
                args[place] = code.emit(ops.PTRADD, args[place], offset)
    code.begin_if(reduce(lambda a, b: code(ops.AND, a, b), matches))
    results = code.add(instr.op, args, [result.type for result in instr.results], **instr.attrs).results
    code.jump(ops.BREAK)
    code.end(loop)
    return results


def _steps() -> Steps:
    """The shared steps, with this target's own put in before the ones that must see their work."""
    own: dict[Pass, Steps] = {
        lower_generic_pointers: [measure_angles_in_turns, scan_by_rows, prepare_image_addresses],
        lower_variables: [expand_atomics],
        close_loops: [make_descriptors_uniform],
    }
    steps: list[Pass | Steps] = [unroll_marked_loops]
    for step in lowering_steps(FEATURES):
        steps += [*own.get(step, ()), step] if isinstance(step, Pass) else [step]
    return steps


LOWERING = _steps()
