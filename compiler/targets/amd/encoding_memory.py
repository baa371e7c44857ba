"""Writes the text of loads, stores and atomics."""

from collections.abc import Callable

from . import isa
from .chip import Chip
from .opcode import Format, Instr
from .operands import OFF
from .syntax import line, name_of


def _offset(instr: Instr) -> str | None:
    return f"offset:{instr.attrs['offset']}" if instr.attrs.get("offset") else None


def returns_old_value(instr: Instr) -> str | None:
    return "glc" if instr.op.access == "atomic" and instr.defs else None


def _scalar_memory(instr: Instr, chip: Chip) -> str:
    operands, offset = [name_of(operand) for operand in (*instr.defs, *instr.args)], hex(instr.attrs["offset"])
    if len(instr.args) == 1:
        return line(instr.op.name, [*operands, offset])
    return line(instr.op.name, operands, instr.attrs["offset"] and f"offset:{offset}")


def _lds(instr: Instr, chip: Chip) -> str:
    offsets = ["offset:swizzle(SWAP,16)" if instr.op is isa.DS_SWAP_ROWS else _offset(instr)]
    offsets += [f"offset{k}:{at // instr.attrs['stride']}" for k, at in enumerate(instr.attrs.get("pair", ())) if at]
    return line(instr.op.name, [name_of(operand) for operand in (*instr.defs, *instr.args)], *offsets)


def data_first(instr: Instr) -> list[str]:
    is_load = instr.op.access == "load"
    return [name_of(arg) for arg in ((*instr.defs, *instr.args) if is_load else (instr.args[-1], *instr.args[:-1]))]


def _buffer(instr: Instr, chip: Chip) -> str:
    mode = "idxen" if "inputs" in instr.attrs or "image" in instr.attrs else instr.args[0] is not OFF and "offen"
    return line(instr.op.name, data_first(instr), mode, _offset(instr), returns_old_value(instr))


def _flat(instr: Instr, chip: Chip) -> str:
    address, base, *data = instr.args
    operands = [name_of(operand) for operand in (*instr.defs, address, *data, base)]
    return line(instr.op.name, operands, _offset(instr), returns_old_value(instr))


WRITERS: dict[Format, Callable[[Instr, Chip], str]] = {
    Format.SMEM: _scalar_memory,
    Format.DS: _lds,
    Format.MUBUF: _buffer,
    Format.FLAT: _flat,
}
