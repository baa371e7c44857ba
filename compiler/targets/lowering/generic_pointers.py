"""Replaces generic pointers with global ones, and tests at run time where they lead.

Shared and private memory each have an aperture: a value of the high word that no global address has.

    %x = load %p      ->      if (ieq (high %p), aperture) { load (low %p) as shared } else { load %p as global }

Only the spaces from which the program makes a generic pointer are tested for.
"""

from ...ir import Instr, Type, Value, ops
from ...ir.types import GENERIC, GLOBAL, I32, I64
from ...runner import Context, module_pass
from ...verify import APERTURES
from .code import Code


@module_pass(required=True)
def lower_generic_pointers(context: Context) -> None:
    """Turn casts between address spaces into arithmetic, and generic accesses into specific ones."""
    instrs = context.module.entry.body.instrs()
    casts = [instr for instr in instrs if instr.op is ops.SPACECAST]
    sources = {cast.args[0].type for cast in casts}
    spaces = [space for space in APERTURES if space in sources]
    for instr in instrs:
        if instr.op in (ops.LOAD, ops.STORE, ops.ATOMIC) and instr.args[0].type is GENERIC:
            instr.replace_with(*_dispatch(Code.at(instr), instr, spaces))
            context.fired()
    for cast in casts:
        cast.replace_with(_converted(Code.at(cast), cast.args[0], cast.result.type))
        context.fired()


def _converted(code: Code, pointer: Value, space: Type) -> Value:
    if pointer.type.bits < space.bits:
        return code.cast(code(ops.PACK, code.cast(pointer, I32), APERTURES.get(pointer.type, 0)), space)
    if pointer.type.bits > space.bits:
        return code.cast(code(ops.LOW, code.cast(pointer, I64)), space)
    return code.cast(pointer, space)


def _dispatch(code: Code, access: Instr, spaces: list[Type]) -> list[Value]:
    def in_space(space: Type) -> list[Value]:
        args = [_converted(code, access.args[0], space), *access.args[1:]]
        return code.add(access.op, args, [result.type for result in access.results], **access.attrs).results

    if not spaces:
        return in_space(GLOBAL)
    node = code.begin_if(code(ops.IEQ, code(ops.HIGH, code.cast(access.args[0], I64)), APERTURES[spaces[0]]))
    inside = in_space(spaces[0])
    code.begin_else(node)
    outside = _dispatch(code, access, spaces[1:])
    code.end(node)
    return [code.join(node, *values) for values in zip(inside, outside, strict=True)]
