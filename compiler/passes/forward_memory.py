"""Reuses a value that was just stored or loaded, where nothing in between can have overwritten it."""

from ..ir import Block, Builder, Function, If, Region, Value, ops
from ..ir.memory import Access, is_invariant_load, is_plain_access, may_alias
from ..ir.ops import Effect
from ..runner import Context, function_pass

# Every store is checked against every pointer, and every if copies all, so without limits the time would be quadratic.
_MAX_POINTERS = _MAX_OFFSETS = 64
_MAX_SCALAR_BYTES = 8
_LEAVE_MEMORY_ALONE = (ops.OUTPUT, ops.DISCARD)

_Known = dict[Value, dict[int, Value]]
"""For each pointer, the values at some offsets. The inner tables are shared, so replace them whole."""


@function_pass()
def forward_memory(function: Function, context: Context) -> None:
    """Replace a load with the value last stored to, or loaded from, the same address."""
    _forward_in_region(function.body, {}, {}, context)


def _forward_in_region(region: Region, known: _Known, writing: dict[Region, bool], context: Context) -> _Known:
    for node in region:
        if isinstance(node, Block):
            _forward_in_block(node, known, context)
        elif isinstance(node, If):
            then, orelse = [_forward_in_region(arm, dict(known), writing, context) for arm in node.arms]
            known = {
                pointer: dict(sorted(values.items() & then[pointer].items() & orelse[pointer].items()))
                for pointer, values in known.items()
                if pointer in then and pointer in orelse
            }
        else:
            if known and _writes(node.body, writing):
                known = {}
            _forward_in_region(node.body, dict(known), writing, context)
    return known


def _writes(region: Region, answers: dict[Region, bool]) -> bool:
    """Returns whether the code may write. `answers` keeps nested loops from searching the same code."""
    if region not in answers:
        answers[region] = False
        for node in region:
            if isinstance(node, Block):
                answers[region] |= any(instr.op.effect is Effect.WRITE for instr in node.instrs())
            else:
                for inner in node.regions:
                    answers[region] |= _writes(inner, answers)
    return answers[region]


def _forward_in_block(block: Block, known: _Known, context: Context) -> None:
    for instr in block.instrs():
        op = instr.op
        if op.function is not None or is_invariant_load(instr):
            continue
        if not is_plain_access(instr):
            if op.effect is Effect.WRITE and op not in _LEAVE_MEMORY_ALONE:
                known.clear()
            continue
        pointer, offset, size = Access.of(instr)
        values = dict(known.get(pointer, {}))
        if op is ops.STORE:
            for other in [other for other in known if other is not pointer and may_alias(other, pointer)]:
                del known[other]
            for start in values.keys() & range(offset - _MAX_SCALAR_BYTES + 1, offset + size):
                if start + values[start].type.size > offset:
                    del values[start]
            values[offset] = instr.args[1]
        elif offset in values and values[offset].type.bits == instr.result.type.bits:
            instr.replace_with(Builder.at(instr).bitcast(values[offset], instr.result.type))
            context.fired()
        else:
            values[offset] = instr.result
        known[pointer] = values
        if len(values) > _MAX_OFFSETS:
            del values[next(iter(values))]
        if len(known) > _MAX_POINTERS:
            del known[next(iter(known))]
