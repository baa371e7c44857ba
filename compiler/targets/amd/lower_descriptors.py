"""Builds waterfall loops. A descriptor lives in SGPRs, so lanes that may not agree on one must take turns."""

from functools import reduce

from ...ir import Function, Instr, Value, const, ops
from ...ir.types import BUFFER, I32, I64, UNIFORM
from ...runner import Context, function_pass
from ..lowering import address_of
from ..lowering.code import Code
from ..uniformity import Uniformity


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
            instr.replace_with(*_one_choice_at_a_time(Code.at(instr), instr, places))
            context.fired()


def _choice(pointer: Value) -> Value:
    """Returns what selects a descriptor: an index, or its address."""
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
