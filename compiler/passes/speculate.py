"""Speculates one block: flattens an if whose only arm holds one instruction, as LLVM's `speculativelyExecuteBB` does.

That instruction may be a store, if the lane is known to own the address:

    store %p, %old                      store %p, %old
    if %c { store %p, %new }     ->     store %p, (select %c, %new, %old)
"""

from ..ir import Builder, Function, If, Instr, Value, ops
from ..ir.memory import Access, has_side_effect, is_plain_access
from ..ir.types import PRIVATE
from ..knobs import Knob
from ..runner import Context, function_pass
from .arms import is_straight
from .speculation import flatten, needs_select, why_not_speculate

THRESHOLD = Knob("speculate.threshold", 2, "The highest cost of the one instruction and, apart, of the new selects.")

_MAX_LOOK_BACK = 9
_FLOAT_COMPARISONS = (ops.FEQ, ops.FNE, ops.FLT, ops.FGE)


@function_pass(THRESHOLD)
def speculate(function: Function, context: Context) -> None:
    """Flatten an if that has one arm, with one cheap instruction or one repeated store."""
    for node in function.body.ifs():
        if not all(map(is_straight, node.arms)) or node.then.is_empty == node.orelse.is_empty:
            continue
        instrs = node.then.first.instrs() or node.orelse.first.instrs()
        paid = [instr for instr in instrs if instr.op.cost]
        if len(paid) != 1:
            continue
        if reason := _refusal(node, paid[0], context):
            context.refused(reason)
            continue
        if old := _value_in_memory(node, paid[0]):
            store = paid[0]
            choices = (store.args[1], old) if store.block is node.then.first else (old, store.args[1])
            store.set_arg(1, Builder.at(store).emit(ops.SELECT, node.condition, *choices))
        flatten(node)
        context.fired()


def _refusal(node: If, instr: Instr, context: Context) -> str | None:
    if node.hint == "branch":
        return "the source asks for a branch"
    if node.condition.instr and node.condition.instr.op in _FLOAT_COMPARISONS:
        return "the condition compares floats"
    is_repeated_store = _value_in_memory(node, instr) is not None
    if not is_repeated_store and (reason := why_not_speculate(instr)):
        return f"the arm holds {reason}"
    if any(_could_sink(arg, node, instr) for arg in instr.args):
        return "an operand that only the arm uses counts as a second instruction"
    selects = sum(map(needs_select, node.after.phis)) + is_repeated_store
    return None if context.knobs.allows(THRESHOLD, max(instr.op.cost, selects)) else "over budget"


def _could_sink(value: Value, node: If, user: Instr) -> bool:
    maker = value.instr
    if maker is None or maker.block is not node.before or not maker.op.cost or maker.op.function is None:
        return False
    return all(other.block is user.block for other in value.uses)


def _value_in_memory(node: If, store: Instr) -> Value | None:
    """Returns what the address of a plain store holds just before the if, where storing that again is harmless."""
    if store.op is not ops.STORE or not is_plain_access(store):
        return None
    place, earlier = Access.of(store), node.before.last
    for _ in range(_MAX_LOOK_BACK):
        if earlier is None:
            break
        # After a mere load, another lane could still be the one that writes there, unless the memory is private.
        owns = earlier.op is ops.STORE or (earlier.op is ops.LOAD and place.pointer.type is PRIVATE)
        if owns and is_plain_access(earlier) and Access.of(earlier) == place:
            value = (earlier.results or earlier.args[1:])[0]
            return value if value.type is store.args[1].type else None
        if has_side_effect(earlier):
            break
        earlier = earlier.prev
    return None
