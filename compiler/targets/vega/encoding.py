"""Each instruction's size, and its text in the syntax of LLVM's assembler."""

from collections.abc import Callable, Mapping
from functools import cache

from ...ir import Type
from ..machine import Constant, Operand, Reg, RegisterFile
from . import isa
from .isa import Block, Format, Instr
from .operands import OFF, VCC, VGPRS, Relocation, inline_name, is_vector

OUTPUT_MODIFIERS = {2.0: "mul:2", 4.0: "mul:4", 0.5: "div:2"}

_LITERAL_BYTES = 4
_LONG_BYTES = Format.VOP3.size
_SPECIAL_NAMES = {
    (102, 1): "flat_scratch_lo",
    (103, 1): "flat_scratch_hi",
    (VCC, 1): "vcc_lo",
    (VCC + 1, 1): "vcc_hi",
    (VCC, 2): "vcc",
    (124, 1): "m0",
    (126, 2): "exec",
}
_SHORT_FORMATS = (Format.VOP1, Format.VOP2, Format.VOPC)
_ONE_ENCODING = (isa.V_MADMK, isa.V_MADAK, isa.V_SWAP, isa.V_READFIRSTLANE)
_MODIFIERS = frozenset(("neg", "abs", "clamp", "omod"))


def size_of(instr: Instr) -> int:
    format = instr.op.format
    if format in _SHORT_FORMATS:
        if "dpp" in instr.attrs or _needs_vop3(instr):
            return _LONG_BYTES
    elif format is not Format.SALU or _is_short_move(instr):
        return format.size
    return format.size + _LITERAL_BYTES * _has_literal(instr)


def _needs_vop3(instr: Instr) -> bool:
    if instr.op in _ONE_ENCODING:
        return False
    if instr.attrs and not _MODIFIERS.isdisjoint(instr.attrs):
        return True
    if len(instr.args) == 1:
        return False
    for mask in (*instr.defs, *instr.args[2:]):
        if type(mask) is Reg and mask.file is not VGPRS and mask.number != VCC:
            return True
    return not is_vector(instr.args[1])


def _has_literal(instr: Instr) -> bool:
    for arg, type_ in zip(instr.args, instr.op.types, strict=False):
        if type(arg) is Relocation or (type(arg) is Constant and inline_name(arg, type_) is None):
            return True
    return False


def _is_short_move(instr: Instr) -> bool:
    """`s_movk_i32` holds a signed 16-bit constant."""
    source = instr.args[0] if instr.op is isa.S_MOV else None
    return type(source) is Constant and inline_name(source) is None and (source.bits + 0x8000) % 2**32 < 0x10000


def text_of(instr: Instr, labels: Mapping[Block, str]) -> str:
    if "target" in instr.attrs:
        return f"{instr.op.name} {labels[instr.attrs['target']]}"
    return _WRITERS[instr.op.format](instr)


@cache
def _register_name(file: RegisterFile, first: int, size: int) -> str:
    if file is not VGPRS and (first, size) in _SPECIAL_NAMES:
        return _SPECIAL_NAMES[first, size]
    letter = "v" if file is VGPRS else "s"
    return f"{letter}{first}" if size == 1 else f"{letter}[{first}:{first + size - 1}]"


def _name(operand: Operand, type_: Type | None = None) -> str:
    if type(operand) is Reg:
        return _register_name(operand.file, operand.number, operand.size)
    if type(operand) is Constant:
        return inline_name(operand, type_) or hex(operand.bits)
    if type(operand) is Relocation:  # each counts from its own place in the code
        return f"{operand.symbol}@rel32@{('lo+4', 'hi+12')[operand.word]}"
    return "off"


def _line(mnemonic: str, operands: list[str], *flags: object) -> str:
    """A flag that is not a string is off."""
    text = f"{mnemonic} {', '.join(operands)}" if operands else mnemonic
    return " ".join([text, *(flag for flag in flags if isinstance(flag, str))]) if flags else text


def _scalar(instr: Instr) -> str:
    operands = [_name(operand) for operand in (*instr.defs, *instr.args)]
    if _is_short_move(instr):
        return _line("s_movk_i32", [operands[0], hex(int(operands[1], 16) & 0xFFFF)])
    return _line(instr.op.name, operands)


def _control(instr: Instr) -> str:
    if instr.op is isa.S_WAITCNT:
        return " ".join([instr.op.name, *(f"{counter}({left})" for counter, left in instr.attrs.items())])
    if instr.op is isa.S_NOP:
        return f"s_nop {instr.attrs['count'] - 1}"
    return _line(instr.op.name, [str(value) for value in instr.attrs.values()])


def _vector(instr: Instr) -> str:
    op, attrs = instr.op, instr.attrs
    args = () if op is isa.V_SWAP else instr.args[:2] if op is isa.V_MAC else instr.args
    sources = list(map(_name, args, op.types) if op.types else map(_name, args))
    flags: list[object] = []
    if attrs:
        for index, arg in enumerate(args):
            if attrs.get("abs", 0) >> index & 1:
                sources[index] = f"|{sources[index]}|"
            if attrs.get("neg", 0) >> index & 1:
                sources[index] = f"neg({sources[index]})" if type(arg) is Constant else f"-{sources[index]}"
        flags = ["clamp" in attrs and "clamp", OUTPUT_MODIFIERS.get(attrs.get("omod", 0))]
    suffix = ""
    if "dpp" in attrs:
        suffix, flags = "_dpp", [attrs["dpp"].text]
    elif op.format in _SHORT_FORMATS and op not in _ONE_ENCODING:
        suffix = "_e64" if _needs_vop3(instr) else "_e32"
    return _line(op.name + suffix, [*map(_name, instr.defs), *sources], *flags)


def _interpolation(instr: Instr) -> str:
    location, component, _, word = instr.attrs["input"]
    extra, channel = divmod(component + word, 4)
    source = "p0" if instr.op is isa.V_INTERP_MOV else _name(instr.args[0])
    return _line(f"{instr.op.name}_e32", [_name(instr.defs[0]), source, f"attr{location + extra}.{'xyzw'[channel]}"])


def _offset(instr: Instr) -> str | None:
    return f"offset:{instr.attrs['offset']}" if instr.attrs.get("offset") else None


def _returns_old_value(instr: Instr) -> str | None:
    return "glc" if instr.op.access == "atomic" and instr.defs else None


def _scalar_memory(instr: Instr) -> str:
    operands, offset = [_name(operand) for operand in (*instr.defs, *instr.args)], hex(instr.attrs["offset"])
    if len(instr.args) == 1:
        return _line(instr.op.name, [*operands, offset])
    return _line(instr.op.name, operands, instr.attrs["offset"] and f"offset:{offset}")


def _lds(instr: Instr) -> str:
    offset = "offset:swizzle(SWAP,16)" if instr.op is isa.DS_SWAP_ROWS else _offset(instr)
    return _line(instr.op.name, [_name(operand) for operand in (*instr.defs, *instr.args)], offset)


def _data_first(instr: Instr) -> list[str]:
    is_load = instr.op.access == "load"
    return [_name(arg) for arg in ((*instr.defs, *instr.args) if is_load else (instr.args[-1], *instr.args[:-1]))]


def _buffer(instr: Instr) -> str:
    mode = "idxen" if "inputs" in instr.attrs else instr.args[0] is not OFF and "offen"
    return _line(instr.op.name, _data_first(instr), mode, _offset(instr), _returns_old_value(instr))


def _image(instr: Instr) -> str:
    attrs = instr.attrs["image"].instr.attrs
    is_array = "layer" in attrs["roles"] or attrs["dim"] == "cube"
    flags = f"dmask:{instr.attrs['dmask']:#x}", instr.op.access != "load" and "unorm", _returns_old_value(instr)
    return _line(instr.op.name, _data_first(instr), *flags, is_array and "da")


def _flat(instr: Instr) -> str:
    address, base, *data = instr.args
    operands = [_name(operand) for operand in (*instr.defs, address, *data, base)]
    return _line(instr.op.name, operands, _offset(instr), _returns_old_value(instr))


def _export(instr: Instr) -> str:
    attrs = instr.attrs
    return _line(
        f"exp {attrs['destination']}", list(map(_name, instr.args)), attrs["done"] and "done", attrs["vm"] and "vm"
    )


_WRITERS: dict[Format, Callable[[Instr], str]] = {
    **dict.fromkeys((*_SHORT_FORMATS, Format.VOP3), _vector),
    Format.SALU: _scalar,
    Format.CONTROL: _control,
    Format.SMEM: _scalar_memory,
    Format.VINTRP: _interpolation,
    Format.DS: _lds,
    Format.MUBUF: _buffer,
    Format.MIMG: _image,
    Format.FLAT: _flat,
    Format.EXP: _export,
}
