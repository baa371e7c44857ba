"""Builds the atomics that the hardware lacks from loads and stores, or from a loop of exchanges."""

from ...errors import UnsupportedError
from ...ir import Function, Instr, Phi, Value, const, ops
from ...ir.interface import ATOMIC_OPERATIONS
from ...ir.types import F32, PRIVATE, SHARED, int_type
from ...runner import Context, function_pass
from ..lowering.code import Code


@function_pass(required=True)
def expand_atomics(function: Function, context: Context) -> None:
    """Build the atomics that the hardware lacks: those on private memory, and float arithmetic outside the LDS."""
    for instr in function.body.instrs():
        if instr.op is not ops.ATOMIC and instr.op is not ops.IMAGE_ATOMIC:
            continue
        type, space = instr.result.type, instr.args[0].type
        combine = ATOMIC_OPERATIONS[instr.attrs["operation"]]
        if space is PRIVATE:
            instr.replace_with(_update_in_place(Code.at(instr), instr, combine))
        elif type.bits < 32:
            raise UnsupportedError(f"an atomic on {type}")
        elif combine and type.kind == "float" and not (space is SHARED and type is F32):
            instr.replace_with(_retry_until_unchanged(Code.at(instr), instr, combine))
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
