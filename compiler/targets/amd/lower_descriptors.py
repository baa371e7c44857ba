"""Makes the lanes of an access agree on its descriptor, which lives in SGPRs.

Where the source promises that they do, the first lane speaks for all. Elsewhere they take turns, in a waterfall loop.
"""

from functools import reduce

from ...ir import Block, Function, Instr, Value, Variable, const, ops
from ...ir.types import BUFFER, I32, I64, UNIFORM
from ...runner import Context, function_pass
from ..lowering import address_of
from ..lowering.code import Code
from ..uniformity import Uniformity


@function_pass(required=True)
def make_descriptors_uniform(function: Function, context: Context) -> None:
    """Where lanes may choose different buffers or images, serve one choice at a time, in a loop."""
    for instr, places in _divergent_descriptors(function, are_trusted=False).items():
        instr.replace_with(*_one_choice_at_a_time(Code.at(instr), instr, places))
        context.fired()


@function_pass(inexact=True, required=True)
def trust_uniform_indices(function: Function, context: Context) -> None:
    """Take a descriptor's index from the first lane, where the source promises that all have the same.

    It counts as inexact, because the verifier's inputs do not keep that promise.
    """
    firsts: dict[tuple[Block, Value], Value] = {}
    for instr, places in _divergent_descriptors(function, are_trusted=True).items():
        code = Code.at(instr)
        for place in places:
            key = instr.block, _choice(instr.args[place])
            firsts[key] = firsts.get(key) or code.emit(ops.READ_FIRST, key[1])
            instr.set_arg(place, _with_element(code, instr.args[place], firsts[key]))
            context.fired()


def _divergent_descriptors(function: Function, are_trusted: bool) -> dict[Instr, list[int]]:
    """Returns the instructions, and their arguments, whose choice of a descriptor is not known to be uniform."""
    chosen = [
        (instr, place)
        for instr in function.body.instrs()
        if instr.op.function is None
        for place in _chosen_descriptors(instr)
        if _is_trusted(instr.args[place]) == are_trusted
    ]
    found: dict[Instr, list[int]] = {}
    if chosen:
        uniformity = Uniformity(function)
        for instr, place in chosen:
            if uniformity.is_divergent(_choice(instr.args[place])):
                found.setdefault(instr, []).append(place)
    return found


def _is_trusted(pointer: Value) -> bool:
    return pointer.type.bits == 32 and isinstance(root := address_of(pointer).root, Variable) and root.uniform_index


def _with_element(code: Code, pointer: Value, element: Value) -> Value:
    root, _, offset = address_of(pointer)
    chosen = code.emit(ops.ELEMENT, root, element)
    return code.emit(ops.PTRADD, chosen, offset) if offset else chosen


def _choice(pointer: Value) -> Value:
    """Returns what selects a descriptor: an index, or its address."""
    return pointer if pointer.type.bits == 64 else address_of(pointer).element or const(I32, 0)


def _chosen_descriptors(instr: Instr) -> list[int]:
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
            args[place] = _with_element(code, pointer, first_lanes(_choice(pointer)))
    code.begin_if(reduce(lambda a, b: code(ops.AND, a, b), matches))
    results = code.add(instr.op, args, [result.type for result in instr.results], **instr.attrs).results
    code.jump(ops.BREAK)
    code.end(loop)
    return results
