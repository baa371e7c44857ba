"""Splits private vectors, structs and arrays that are only accessed at constant offsets into one variable a scalar.

Where accesses overlap, as after a memcpy or through a union, the wider ones are cut into the narrower ones' pieces.
"""

from bisect import bisect_left
from itertools import pairwise

from ..ir import Builder, Instr, Value, Variable, const, ops
from ..ir.memory import direct_accesses_of
from ..ir.types import I32, PRIVATE, int_type
from ..runner import Context, module_pass

_SCALAR_SIZES = (1, 2, 4, 8)


@module_pass()
def split_aggregates(context: Context) -> None:
    """Split private variables that are only accessed at constant offsets into scalars."""
    for variables in context.module.scopes:
        kept = []
        for variable in variables:
            if variable.type is PRIVATE and (pieces := _split(variable)):
                kept += pieces
                context.fired()
            else:
                kept.append(variable)
        variables[:] = kept


def _split(variable: Variable) -> list[Variable] | None:
    instrs = direct_accesses_of(variable)
    if not instrs:
        return None
    spans = {instr: _span(instr) for instr in instrs}
    distinct = set(spans.values())
    if distinct == {(0, variable.size)}:
        return None
    cuts = sorted(set().union(*distinct))
    pieces_of = {
        (start, end): list(pairwise(cuts[bisect_left(cuts, start) : bisect_left(cuts, end) + 1]))
        for start, end in distinct
    }
    needed = sorted({piece for pieces in pieces_of.values() for piece in pieces})
    if any(end - start not in _SCALAR_SIZES for start, end in needed):
        return None
    scalars = {start: _piece_of(variable, start, end) for start, end in needed}
    for instr, span in spans.items():
        if len(pieces_of[span]) == 1:
            instr.set_arg(0, scalars[span[0]])
            instr.attrs = instr.op.attrs
        else:
            parts = [(scalars[start], 8 * (start - span[0])) for start, _ in pieces_of[span]]
            (_load_parts if instr.op is ops.LOAD else _store_parts)(instr, parts)
    return list(scalars.values())


def _span(access: Instr) -> tuple[int, int]:
    start, value = access.attrs["offset"], access.result if access.results else access.args[1]
    return start, start + value.type.size


def _piece_of(variable: Variable, start: int, end: int) -> Variable:
    data = variable.initializer
    initializer = None if data is None else data[max(start, 0) : max(end, 0)].ljust(end - start, b"\0")
    return Variable(f"{variable.name}.{start}", PRIVATE, end - start, initializer=initializer)


def _load_parts(load: Instr, parts: list[tuple[Variable, int]]) -> None:
    builder, type = Builder.at(load), load.result.type
    wide = int_type(type.bits)
    whole: Value = const(wide, 0)
    for variable, shift in parts:
        part = builder.emit(ops.ZEXT, builder.load(int_type(8 * variable.size), variable), type=wide)
        whole = builder.emit(ops.OR, whole, builder.emit(ops.SHL, part, const(I32, shift)))
    load.replace_with(builder.bitcast(whole, type))


def _store_parts(store: Instr, parts: list[tuple[Variable, int]]) -> None:
    builder = Builder.at(store)
    whole = builder.bitcast(store.args[1], int_type(store.args[1].type.bits))
    for variable, shift in parts:
        shifted = builder.emit(ops.LSHR, whole, const(I32, shift))
        builder.store(variable, builder.emit(ops.TRUNC, shifted, type=int_type(8 * variable.size)))
    store.remove()
