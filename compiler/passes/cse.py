"""Common subexpression elimination: an instruction gives way to an equal one that dominates it."""

from collections.abc import Hashable

from ..ir import Function, Instr, Phi, ops
from ..ir.cfg import enclosing_loop
from ..ir.dominance import Dominance
from ..ir.memory import is_invariant_load
from ..ir.ops import Effect
from ..ir.values import type_of
from ..runner import Context, function_pass

_MAY_END_LANES = frozenset((ops.DISCARD, ops.DEMOTE, ops.CALL))
_READS_NEIGHBOURS = (Effect.DERIVATIVE, Effect.TEXTURE)


@function_pass()
def cse(function: Function, context: Context) -> None:
    """Share the results of equal instructions."""
    dominance = Dominance(function)
    # One candidate a key is enough: in program order, one that has stopped dominating rarely starts again.
    latest: dict[Hashable, Instr] = {}
    for block in dominance.blocks:
        is_reachable = dominance.is_reachable(block)
        lanes: Hashable = block
        for instr in (*block.phis, *block.instrs()):
            op = instr.op
            if op.function is not None and len(instr.args) == 2:  # most are, and none of these converts
                a, b = instr.args
                key: Hashable = (op, b, a) if op.commutative and id(a) > id(b) else (op, a, b)
            else:
                if op in _MAY_END_LANES:
                    lanes = instr
                if (key := _key(instr, lanes)) is None:
                    continue
            twin = latest.get(key)
            if twin is not None and (twin.block is block or dominance.dominates(twin.block, block)):
                if instr.is_precise:
                    twin.restrict(instr.fast_math)
                instr.replace_with(*twin.results)
                context.fired()
            elif is_reachable:
                latest[key] = instr


def _key(instr: Instr, lanes: Hashable) -> Hashable | None:
    """Returns what equal instructions have in common. `lanes` is the same wherever the active lanes are."""
    op, args = instr.op, instr.args
    if op.function is not None:
        if op.commutative and id(args[0]) > id(args[1]):
            return (op, args[1], args[0], *args[2:])
        return (op, instr.result.type, *args) if op.converts else (op, *args)
    if isinstance(instr, Phi):
        return (instr.block, instr.result.type, frozenset(instr.inputs()))
    if not instr.results:
        return None
    key = (op, *args, *instr.attrs.values(), *map(type_of, instr.results))
    if op.effect is Effect.NONE or is_invariant_load(instr):
        return key
    if op.effect in _READS_NEIGHBOURS:
        # Inside a loop a lane's neighbours may have left already. After it they are back.
        return (enclosing_loop(instr.block), *key)
    return (lanes, *key) if op.effect is Effect.SUBGROUP else None
