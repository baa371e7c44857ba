"""Replaces dynamic indexing of small private arrays with ladders of ifs, so that the arrays can live in registers.

    %p = ptradd @array, %i            if (slt %i, 8) {
    %x = load %p               ->       if (slt %i, 4) { load @array } else { load @array offset=4 }
                                      } else { ... }

An index out of bounds was undefined, and now reaches the nearest element.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from .. import limits
from ..ir import Builder, Const, Instr, Value, Variable, const, ops
from ..ir.memory import Access, accesses_of, is_plain_access
from ..ir.types import I32, PRIVATE
from ..knobs import Knob
from ..runner import Context, module_pass

MAX_BYTES = Knob(
    "lower_indirect.max_bytes", 256, "The largest array to index by ifs. Larger ones stay in memory.", maximum=4096
)

_MAX_INDEX_DEPTH = 8
_MAX_TABLE_BYTES = 16
"""A larger array of constants stays in memory, as with Mesa's `nir_opt_large_constants`."""


class _Ladder(NamedTuple):
    run: list[Instr]
    """Consecutive loads, or consecutive stores, through one pointer."""
    variable: Variable
    places: range
    """The offsets that the pointer can have."""

    @property
    def size(self) -> int:
        """In instructions, at most: for each place a comparison, an if, the accesses and their phis."""
        return len(self.places) * (2 + 2 * len(self.run))


@module_pass(MAX_BYTES)
def lower_indirect(context: Context) -> None:
    """Index small private arrays through ladders of ifs."""
    module = context.module
    variables = chain.from_iterable(module.scopes)
    indexed = {variable: accesses for variable in variables if (accesses := _accesses_if_indexed(variable))}
    if not indexed:
        return
    instrs = [instr for function in module.functions for instr in function.body.instrs()]
    room = limits.MAX_UNROLLED_INSTRUCTIONS - len(instrs)
    ladders: dict[Instr, _Ladder] = {}
    for variable, accesses in indexed.items():
        if reason := _refusal(variable, accesses, context):
            context.refused(reason)
            continue
        runs = _runs([access for access in accesses if access.args[0] is not variable])
        planned = {run[0]: _Ladder(run, variable, _places(run, variable)) for run in runs}
        if (size := sum(ladder.size for ladder in planned.values())) > room:
            context.refused("the program would be too large")
            continue
        room -= size
        ladders |= planned
    # Backwards, so that splitting a block never moves the code after the next ladder.
    for instr in reversed(instrs):
        if instr in ladders:
            _lower(ladders[instr])
            context.fired()


def _accesses_if_indexed(variable: Variable) -> list[Instr] | None:
    accesses = accesses_of(variable) if variable.type is PRIVATE else None
    return accesses if any(access.args[0] is not variable for access in accesses or ()) else None


def _refusal(variable: Variable, accesses: list[Instr], context: Context) -> str | None:
    if variable.size > _MAX_TABLE_BYTES and all(access.op is ops.LOAD for access in accesses):
        return "a table is better read from memory"
    for access in accesses:
        if not is_plain_access(access):
            return "an access is not a plain load or store"
        if _stride(_steps(access.args[0])) % Access.of(access).size:
            return "an index may fall between elements"
    return None if context.knobs.allows(MAX_BYTES, variable.size) else "the array is too large"


def _steps(pointer: Value) -> list[Value]:
    steps = []
    while add := pointer.defined_by(ops.PTRADD):
        pointer = add.args[0]
        steps.append(add.args[1])
    return steps


def _stride(terms: Sequence[Value], depth: int = _MAX_INDEX_DEPTH) -> int:
    """Returns a number that divides the sum of the terms, unless that overflows."""
    return math.gcd(*(_factor(term, depth) for term in terms))


def _factor(value: Value, depth: int) -> int:
    if isinstance(value, Const):
        return abs(int(value.number))
    instr = value.instr
    if instr is None or not depth:
        return 1
    if instr.op is ops.IMUL:
        return math.prod(_factor(arg, depth - 1) for arg in instr.args)
    if instr.op is ops.SHL and isinstance(count := instr.args[1], Const):
        return _factor(instr.args[0], depth - 1) << (count.bits % value.type.bits)
    if instr.op in (ops.IADD, ops.ISUB, ops.INEG, ops.TRUNC, ops.SEXT, ops.ZEXT):
        return _stride(instr.args, depth - 1)
    return _stride(instr.args[1:], depth - 1) if instr.op is ops.SELECT else 1


def _runs(accesses: list[Instr]) -> list[list[Instr]]:
    """Groups the components of a vector, so that they share one ladder."""
    members = set(accesses)

    def continues(instr: Instr, previous: Instr | None) -> bool:
        return previous in members and previous.op is instr.op and previous.args[0] is instr.args[0]

    runs = [[access] for access in accesses if not continues(access, access.prev)]
    for run in runs:
        while (following := run[-1].next) in members and continues(following, run[-1]):
            run.append(following)
    return runs


def _places(run: list[Instr], variable: Variable) -> range:
    stride = _stride(_steps(run[0].args[0])) or variable.size or 1
    spans = list(map(Access.of, run))
    lowest = -(max(span.offset for span in spans) // stride) * stride
    highest = max(variable.size - span.size - span.offset for span in spans)
    return range(lowest, max(highest, lowest) + 1, stride)


def _lower(ladder: _Ladder) -> None:
    builder = Builder.at(ladder.run[0])
    index, *steps = _steps(ladder.run[0].args[0])
    for step in steps:
        index = builder.emit(ops.IADD, index, step)
    values = iter(_choose(builder, ladder, index, ladder.places))
    for access in ladder.run:
        access.replace_with(*(next(values) for _ in access.results))


def _choose(builder: Builder, ladder: _Ladder, index: Value, places: range) -> list[Value]:
    """Writes the part of the ladder for these places, and returns what it loads."""
    if len(places) == 1:
        loaded = []
        for access in ladder.run:
            offset = places[0] + access.attrs["offset"]
            types = [result.type for result in access.results]
            loaded += builder.add(access.op, [ladder.variable, *access.args[1:]], types, offset=offset).results
        return loaded
    half = len(places) // 2
    node = builder.begin_if(builder.emit(ops.SLT, index, const(I32, places[half])))
    lower = _choose(builder, ladder, index, places[:half])
    builder.begin_else(node)
    upper = _choose(builder, ladder, index, places[half:])
    builder.end(node)
    return [builder.join(node, low, high) for low, high in zip(lower, upper, strict=True)]
