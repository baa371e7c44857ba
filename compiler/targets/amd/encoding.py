"""Gives each instruction's size, and its text in the syntax of LLVM's assembler."""

import math
from collections.abc import Callable, Mapping, Sequence

from ..machine import Constant, Operand, Reg
from . import encoding_memory, isa
from .chip import Chip
from .encoding_memory import returns_old_value
from .opcode import Block, Format, GfxLevel, Instr
from .operands import SGPRS, SPECIAL, VCC, Relocation, inline_name, is_vector, vgpr
from .syntax import line, name_of
from .waits import units_of

OUTPUT_MODIFIERS = {2.0: "mul:2", 4.0: "mul:4", 0.5: "div:2"}

_LITERAL_BYTES = 4
_ADDRESSES_PER_WORD = 4
"""Of an image instruction whose address is scattered, after the first."""
_SHORT_FORMATS = (Format.VOP1, Format.VOP2, Format.VOPC)
_ONE_ENCODING = frozenset((isa.V_MADMK, isa.V_MADAK, isa.V_FMAMK, isa.V_FMAAK, isa.V_SWAP, isa.V_READFIRSTLANE))
_MODIFIERS = frozenset(("neg", "abs", "clamp", "omod"))


def size_of(instr: Instr, chip: Chip) -> int:
    format = instr.op.format
    if format in _SHORT_FORMATS:
        if not ("dpp" in instr.attrs or "sdwa" in instr.attrs or instr.op.name in chip.vop3_only or _needs_vop3(instr)):
            return format.size + _LITERAL_BYTES * _has_literal(instr)
        format = Format.VOP3
    elif format is Format.MIMG:
        return format.size + 4 * math.ceil((len(_image_address(instr)) - 1) / _ADDRESSES_PER_WORD)
    elif format is not Format.VOP3 and (format is not Format.SALU or _is_short_move(instr)):
        return format.size
    has_room = format is not Format.VOP3 or chip.has_vop3_literals
    return format.size + _LITERAL_BYTES * (has_room and _has_literal(instr))


def _needs_vop3(instr: Instr) -> bool:
    if instr.op in _ONE_ENCODING:
        return False
    if instr.attrs and not _MODIFIERS.isdisjoint(instr.attrs):
        return True
    if len(instr.args) == 1:
        return False
    for mask in (*instr.defs, *instr.args[2:]) if len(instr.args) > 2 else instr.defs:
        if type(mask) is Reg and mask.file is SGPRS and mask.number != VCC:
            return True
    return not is_vector(instr.args[1])


def _has_literal(instr: Instr) -> bool:
    types = instr.op.types
    for index, arg in enumerate(instr.args[: len(types)]):
        if type(arg) is Relocation or (type(arg) is Constant and inline_name(arg, types[index]) is None):
            return True
    return False


def _is_short_move(instr: Instr) -> bool:
    """Says whether a move can be `s_movk_i32`, which holds a signed 16-bit constant."""
    source = instr.args[0] if instr.op is isa.S_MOV else None
    return type(source) is Constant and inline_name(source) is None and (source.bits + 0x8000) % 2**32 < 0x10000


def text_of(instr: Instr, labels: Mapping[Block, str], chip: Chip) -> str:
    if "target" in instr.attrs:
        return f"{instr.op.name} {labels[instr.attrs['target']]}"
    return _WRITERS[instr.op.format](instr, chip)


def _scalar(instr: Instr, chip: Chip) -> str:
    operands = [name_of(operand) for operand in (*instr.defs, *instr.args)]
    if instr.op is isa.S_SETREG:
        operands[0] = f"hwreg(HW_REG_FLAT_SCR_{operands[0][-2:].upper()})"
    if _is_short_move(instr):
        return line("s_movk_i32", [operands[0], hex(int(operands[1], 16) & 0xFFFF)])
    return line(instr.op.name, operands)


def _control(instr: Instr, chip: Chip) -> str:
    if instr.op is isa.S_WAITCNT:
        return " ".join([instr.op.name, *(f"{counter}({left})" for counter, left in instr.attrs.items())])
    if instr.op is isa.S_WAITCNT_VSCNT:
        return f"s_waitcnt_vscnt null, {instr.attrs['vscnt']}"
    if instr.op is isa.S_NOP:
        return f"s_nop {instr.attrs['count'] - 1}"
    return line(instr.op.name, [] if instr.op is isa.S_BARRIER else [str(value) for value in instr.attrs.values()])


def _vector(instr: Instr, chip: Chip) -> str:
    op, attrs = instr.op, instr.attrs
    args = () if op is isa.V_SWAP else instr.args[:2] if op in isa.ACCUMULATORS else instr.args
    sources = list(map(name_of, args, op.types) if op.types else map(name_of, args))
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
    elif "sdwa" in attrs:
        suffix, flags = "_sdwa", [*flags, *attrs["sdwa"].flags(op.format is Format.VOPC)]
        fields = zip(attrs["sdwa"].sources, sources, strict=False)
        sources = [f"sext({source})" if field.is_signed else source for field, source in fields]
    elif "packed" in attrs:
        flags = attrs["packed"].flags()
    elif op.format in _SHORT_FORMATS and op not in _ONE_ENCODING and op.name not in chip.vop3_only:
        suffix = "_e64" if _needs_vop3(instr) else "_e32"
    if instr.defs[0].file is SPECIAL and op.format is Format.VOPC:  # `exec`, which the text does not name
        return line(op.name.replace("cmp", "cmpx") + suffix, sources, *flags)
    return line(chip.mnemonics.get(op.name, op.name) + suffix, [*map(name_of, instr.defs), *sources], *flags)


def _interpolation(instr: Instr, chip: Chip) -> str:
    location, component, _, word = instr.attrs["input"]
    extra, channel = divmod(component + word, 4)
    source = "p0" if instr.op is isa.V_INTERP_MOV else name_of(instr.args[0])
    return line(f"{instr.op.name}_e32", [name_of(instr.defs[0]), source, f"attr{location + extra}.{'xyzw'[channel]}"])


def _image_address(instr: Instr) -> Sequence[Operand]:
    """Returns the registers of the address, as one tuple if they lie in a row."""
    registers = instr.args[: instr.attrs["image"].addresses]
    first, *_ = units = units_of(registers)
    if len(registers) > 1 and units == list(range(first, first + len(units))):
        assert isinstance(registers[0], Reg)
        return [Reg(vgpr(len(units)), registers[0].number)]
    return registers


def _image(instr: Instr, chip: Chip) -> str:
    access = instr.attrs["image"]
    address = list(map(name_of, _image_address(instr)))
    others = [name_of(operand) for operand in instr.args[access.addresses :]]
    data = name_of(instr.defs[0]) if instr.op.access == "load" else others.pop()
    operands = [data, address[0] if len(address) == 1 else f"[{', '.join(address)}]", *others]
    dim, roles = access.instr.attrs["dim"], access.instr.attrs["roles"]
    dmask, flags = f"dmask:{instr.attrs['dmask']:#x}", (instr.op.access != "load" and "unorm", returns_old_value(instr))
    if chip.level is GfxLevel.GFX9:
        return line(instr.op.name, operands, dmask, *flags, ("layer" in roles or dim == "cube") and "da")
    shape = "1d" if dim == "buffer" else dim
    if dim == "cube" and "ddx" in roles:  # its gradients are not projected onto the face, and so have three axes
        shape = "3d"
    if dim in ("1d", "2d"):
        shape += "_msaa" * ("sample" in roles) + "_array" * ("layer" in roles)
    return line(instr.op.name, operands, dmask, f"dim:SQ_RSRC_IMG_{shape.upper()}", *flags)


def _export(instr: Instr, chip: Chip) -> str:
    attrs = instr.attrs
    return line(
        f"exp {attrs['destination']}", list(map(name_of, instr.args)), attrs["done"] and "done", attrs["vm"] and "vm"
    )


_WRITERS: dict[Format, Callable[[Instr, Chip], str]] = {
    **encoding_memory.WRITERS,
    **dict.fromkeys((*_SHORT_FORMATS, Format.VOP3), _vector),
    Format.SALU: _scalar,
    Format.CONTROL: _control,
    Format.VINTRP: _interpolation,
    Format.MIMG: _image,
    Format.EXP: _export,
}
