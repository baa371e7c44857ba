"""Combines machine instructions before scheduling, as ACO's optimizer does.

- An instruction reads a byte or a half in place, with SDWA, and the one that extracted it goes dead.
- An instruction writes the high half of a pair in place, and the `v_pack_b32_f16` goes.
- Two LDS accesses of one word or two, from one address register, become a `ds_read2` or a `ds_write2`.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from ..machine import Constant, Operand, Reg, remove_dead_code
from . import isa
from .isa import memory_opcode
from .isa_compute import V_CVT_UBYTE, V_PACK
from .opcode import ISA, Block, Format, Instr, Program
from .operands import inline_name, is_vector, vgpr
from .subdword import DWORD, HIGH_HALF, Field, Sdwa

_SDWA_FORMATS = (Format.VOP1, Format.VOP2, Format.VOPC)
_FIELD_EXTRACTS = {ISA["v_bfe_u32"]: False, ISA["v_bfe_i32"]: True}
_SHIFT_EXTRACTS = {ISA["v_lshrrev_b32"]: False, ISA["v_ashrrev_i32"]: True}
_AND, _SCALAR_SHIFT = ISA["v_and_b32"], ISA["s_lshr_b32"]
_MASK_SIZES = {Constant(0xFF): 1, Constant(0xFFFF): 2}

_PAIRABLE = {f"ds_{verb}_b{bits}": (verb, bits // 8) for verb in ("read", "write") for bits in (32, 64)}
_MAX_PAIR_OFFSET = 255
"""In elements, or in 64 of them."""


class _Extract(NamedTuple):
    source: Reg
    field: Field


def combine(program: Program) -> None:
    """Takes a program without dead code, and leaves none."""
    writes = Counter([reg for instr in program.instrs() for reg in instr.defs])
    if _fold_extracts(program, writes):
        remove_dead_code(program)
    reads = None
    for block in program.blocks:
        opcodes = {instr.op for instr in block.instrs}
        if V_PACK in opcodes:
            reads = reads or Counter(arg for instr in program.instrs() for arg in instr.args)
            _fold_packs(block, writes, reads)
        if any(op.format is Format.DS for op in opcodes):
            _pair_lds_accesses(block, writes)


def _takes_sdwa(instr: Instr) -> bool:
    op = instr.op
    if op.format not in _SDWA_FORMATS or op.function is None or op.carry or len(op.types) > 2 or "dpp" in instr.attrs:
        return False
    if op is V_CVT_UBYTE:  # ACO does not look through the truncation before it
        return False
    has_literal = any(
        type(arg) is Constant and not inline_name(arg, op.types[i]) for i, arg in enumerate(instr.args[:2])
    )
    return not has_literal and all(type.bits <= 32 for type in (*op.types, op.result))


def _extract_of(instr: Instr, constants: Mapping[Operand, Operand]) -> _Extract | None:
    op, args, field = instr.op, instr.args, None
    if op in _FIELD_EXTRACTS and type(args[1]) is Constant and type(args[2]) is Constant:
        source, offset, count = args[0], args[1].bits, args[2].bits
        if count in (8, 16) and offset % count == 0 and offset < 32:
            field = Field(count // 8, offset // 8, _FIELD_EXTRACTS[op])
    elif op in _SHIFT_EXTRACTS and type(args[0]) is Constant and args[0].bits in (16, 24):
        source, field = args[1], Field(4 - args[0].bits // 8, args[0].bits // 8, _SHIFT_EXTRACTS[op])
    elif op is _AND and (mask := constants.get(args[0], args[0])) in _MASK_SIZES:
        source, field = args[1], Field(_MASK_SIZES[mask])
    elif op is _SCALAR_SHIFT and args[1] == Constant(16):
        source, field = args[0], HIGH_HALF
    return _Extract(source, field) if field and type(source) is Reg and source.file is instr.defs[0].file else None


def _fold_extracts(program: Program, writes: Counter[Reg]) -> bool:
    """Folds each extract that all its users can take, and returns whether there was any."""
    constants: dict[Operand, Operand] = {}
    extracts: dict[Operand, _Extract] = {}
    for instr in program.instrs():
        if instr.op is isa.COPY and len(instr.args) == 1 and writes[instr.defs[0]] == 1:
            constants[instr.defs[0]] = instr.args[0]
        elif (extract := _extract_of(instr, constants)) and writes[extract.source] == writes[instr.defs[0]] == 1:
            extracts[instr.defs[0]] = extract
    users = [instr for instr in program.instrs() if not extracts.keys().isdisjoint(instr.args)] if extracts else []
    for user in users:
        for index, arg in enumerate(user.args):
            if arg in extracts and not (
                _takes_sdwa(user) and (user.op.types[index].kind == "int" or not extracts[arg].field.is_signed)
            ):
                del extracts[arg]
    for user in users:
        if not extracts.keys().isdisjoint(user.args):
            fields = tuple(extracts[arg].field if arg in extracts else DWORD for arg in user.args)
            user.args = [extracts[arg].source if arg in extracts else arg for arg in user.args]
            user.attrs = {**user.attrs, "sdwa": Sdwa(fields)}
    return bool(extracts)


def _fold_packs(block: Block, writes: Counter[Reg], reads: Counter[Operand]) -> None:
    """Moves the instruction that makes the high half down to the pack, and lets it write over the low half's copy."""
    makers: dict[Operand, int] = {}
    code: list[Instr | None] = []
    for instr in block.instrs:
        if instr.is_barrier:
            makers.clear()
        if instr.op is V_PACK and instr.args[1] in makers and is_vector(instr.args[0]):
            place = makers.pop(instr.args[1])
            maker, code[place] = code[place], None
            assert maker is not None
            sources = maker.attrs["sdwa"].sources if "sdwa" in maker.attrs else (DWORD,) * len(maker.args)
            attrs = {**maker.attrs, "sdwa": Sdwa(sources, writes_high_half=True)}
            code += [
                Instr(isa.COPY, instr.defs, instr.args[:1]),
                Instr(maker.op, instr.defs, [*maker.args, *instr.defs], attrs),
            ]
            continue
        is_maker = _takes_sdwa(instr) and is_vector(instr.defs[0]) and reads[instr.defs[0]] == 1
        if is_maker and all(writes[reg] == 1 for reg in (*instr.defs, *instr.args) if type(reg) is Reg):
            makers[instr.defs[0]] = len(code)
        code.append(instr)
    block.instrs = [instr for instr in code if instr]


def _pair_lds_accesses(block: Block, writes: Counter[Reg]) -> None:
    """Pairs reads at the first of them and writes at the second. No other LDS access may disturb the one that moves."""
    code: list[list[Instr]] = []
    waiting: dict[tuple[str, Operand], int] = {}
    for instr in block.instrs:
        code.append([instr])
        if instr.op.format is not Format.DS and not instr.is_barrier:
            continue
        is_pairable = instr.op.name in _PAIRABLE and "alignment" in instr.attrs
        is_pairable = is_pairable and all(type(reg) is Reg and writes[reg] == 1 for reg in (*instr.args, *instr.defs))
        key = (instr.op.name, instr.args[0]) if is_pairable else None
        place = waiting.pop(key, None) if key else None
        if instr.op.access == "load" and is_pairable:
            waiting = {other: at for other, at in waiting.items() if _PAIRABLE[other[0]][0] == "read"}
        else:
            waiting = {}
        if place is not None and (pair := _paired(code[place][0], instr)):
            code[place], code[-1] = (pair, []) if instr.op.access == "load" else ([], pair)
        elif key:
            waiting[key] = len(code) - 1
    block.instrs = [instr for instrs in code for instr in instrs]


def _paired(first: Instr, second: Instr) -> list[Instr] | None:
    verb, size = _PAIRABLE[first.op.name]
    offsets = first.attrs["offset"], second.attrs["offset"]
    if abs(offsets[0] - offsets[1]) < size or min(first.attrs["alignment"], second.attrs["alignment"]) < size:
        return None
    for suffix, stride in (("", size), ("st64", 64 * size)):
        if all(offset % stride == 0 and offset // stride <= _MAX_PAIR_OFFSET for offset in offsets):
            op = memory_opcode(f"ds_{verb}2{suffix}_b{8 * size}", str(first.op.access))
            types = first.attrs["types"] + second.attrs["types"]
            attrs = {**first.attrs, "offset": 0, "pair": offsets, "stride": stride, "types": types}
            if verb == "write":
                return [Instr(op, (), [*first.args, second.args[1]], attrs)]
            both = Reg(vgpr(size // 2))
            return [Instr(op, (both,), first.args, attrs), Instr(isa.COPY, [*first.defs, *second.defs], (both,))]
    return None
