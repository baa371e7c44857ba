"""Merges two conditional stores to one address, as LLVM's `mergeConditionalStores` does.

    if %a { store %p, %x }          if %a { }; %first = phi %x, undef
    if %b { store %p, %y }    ->    if %b { }; %last = phi %y, %first
                                    if (or %a, %b) { store %p, %last }

The gain comes when `fold_phis` then flattens the first two ifs, so their arms must be cheap.
"""

from ..ir import Builder, Function, If, Instr, Value, Variable, ops, undef
from ..ir.memory import is_invariant_load, root_of
from ..ir.ops import Effect
from ..knobs import Knob
from ..runner import Context, function_pass
from .arms import is_straight
from .speculation import cost_of, why_not_speculate

THRESHOLD = Knob("merge_stores.threshold", 2, "The most work beside the stores, by the chosen measure.")
MEASURE = Knob(
    "merge_stores.measure", "cost", "Measure work by its cost, or by counting instructions.", ("cost", "count")
)
BUDGET = Knob(
    "merge_stores.budget", "per-arm", "Whether the threshold is for each arm or for all four.", ("per-arm", "total")
)

_MAX_ADDRESS_DEPTH = 6


@function_pass(THRESHOLD, MEASURE, BUDGET)
def merge_stores(function: Function, context: Context) -> None:
    """Merge the stores of two consecutive ifs to one address into one conditional store."""
    for second in function.body.ifs():
        first = second.before.prev
        if not isinstance(first, If) or not (early := _only_store(first)) or not (late := _only_store(second)):
            continue
        if early.attrs["offset"] != late.attrs["offset"] or not _same(early.args[0], late.args[0], _MAX_ADDRESS_DEPTH):
            continue
        if reason := _refusal(first, second, (early, late), context):
            context.refused(reason)
        else:
            _merge(first, second, early, late)
            context.fired()


def _only_store(node: If) -> Instr | None:
    if not all(map(is_straight, node.arms)):
        return None
    stores = [instr for arm in node.arms for instr in arm.first.instrs() if instr.op is ops.STORE]
    return stores[0] if len(stores) == 1 and len(stores[0].args) == 2 else None


def _same(a: Value, b: Value, depth: int) -> bool:
    """Returns whether two addresses are equal. Each arm computes its own, which CSE cannot share."""
    if a is b:
        return True
    x, y = a.instr, b.instr
    if x is None or y is None or not depth or x.op is not y.op or x.attrs != y.attrs or a.type is not b.type:
        return False
    is_pure = x.op.effect is Effect.NONE or (is_invariant_load(x) and len(x.results) == len(y.results) == 1)
    return is_pure and all(_same(p, q, depth - 1) for p, q in zip(x.args, y.args, strict=True))


def _refusal(first: If, second: If, stores: tuple[Instr, Instr], context: Context) -> str | None:
    if "branch" in (first.hint, second.hint):
        return "the source asks for a branch"
    if any(store.attrs["volatile"] for store in stores):
        return "a store is volatile"
    if isinstance(root := root_of(stores[0].args[0]), Variable) and root.uniform_index:
        return "the lanes of the two stores may choose different buffers"
    if stores[0].args[1].type is not stores[1].args[1].type:
        return "the stores differ in type"
    arms = [[instr for instr in arm.first.instrs() if instr not in stores] for arm in (*first.arms, *second.arms)]
    # The first store is delayed past all of these.
    for instr in [*first.after.instrs(), *(instr for instrs in arms for instr in instrs)]:
        if instr.op.effect in (Effect.READ, Effect.WRITE) and not is_invariant_load(instr):
            return "memory is accessed, or the lane may end, between the stores"
    for instrs in arms:
        for instr in instrs:
            if reason := why_not_speculate(instr):
                return f"an arm holds {reason}"
    knobs = context.knobs
    work = list(map(cost_of if knobs[MEASURE] == "cost" else len, arms))
    return None if knobs.allows(THRESHOLD, sum(work) if knobs[BUDGET] == "total" else max(work)) else "over budget"


def _merge(first: If, second: If, early: Instr, late: Instr) -> None:
    pointer = early.args[0]
    _hoist(pointer, first)
    builder = Builder(second.after, second.after.first)
    value: Value = undef(early.args[1].type)
    predicates = []
    for node, store in ((first, early), (second, late)):
        in_then = store.block is node.then.first
        value = builder.join(node, store.args[1], value) if in_then else builder.join(node, value, store.args[1])
        predicates.append(node.condition if in_then else builder.emit(ops.NOT, node.condition))
        store.remove()
    builder.begin_if(builder.emit(ops.OR, *predicates))
    builder.store(pointer, value, early.attrs["offset"])


def _hoist(value: Value, node: If) -> None:
    instr = value.instr
    if instr is not None and instr.block.region.owner is node:
        for arg in instr.args:
            _hoist(arg, node)
        instr.block.detach(instr)
        node.before.insert(instr)
