"""Selects float arithmetic, with its modifiers and its three-source forms.

An instruction looks through the negations, multiplications and so on that made its arguments. Those are selected as
well, and removed later if nothing else reads them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from ...ir import Const, Instr, Type, Value, ops
from ...ir.types import F16, F32, F64
from ..machine import Constant, Operand, Reg
from . import isa
from .dpp import quad_perm
from .emitter import Emitter
from .encoding import OUTPUT_MODIFIERS
from .opcode import ISA, Format, Opcode
from .operands import inline_name, is_vector
from .uniform_results import settle

_MAX_SHARERS = 16
"""With more users than this, one multiplication is a small price for the shorter encodings of additions."""

_NAMES = {
    **{op: name for name, op in (isa.FLOAT_PAIRS | isa.ROUNDINGS | isa.ROOTS | isa.TRANSCENDENTALS).items()},
    ops.FFMA: "fma",
    ops.FLDEXP: "ldexp",
    ops.FMANTISSA: "frexp_mant",
    ops.FEXPONENT: "frexp_exp_i32",
    ops.F2S: "cvt_i32",
    ops.F2U: "cvt_u32",
}
_CUBES = {op: ISA[name] for name, op in isa.CUBES.items()}

# For each lane of a quad, the lane to subtract and the lane to subtract it from. Keyed by opcode and fineness.
_NEIGHBOURS = {
    (ops.DDX, False): ((0, 0, 0, 0), (1, 1, 1, 1)),
    (ops.DDY, False): ((0, 0, 0, 0), (2, 2, 2, 2)),
    (ops.DDX, True): ((0, 0, 2, 2), (1, 1, 3, 3)),
    (ops.DDY, True): ((0, 1, 0, 1), (2, 3, 2, 3)),
}


@dataclass(slots=True)
class Source:
    value: Value
    neg: bool = False
    abs: bool = False

    def negated(self, flip: bool = True) -> "Source":
        return Source(self.value, not self.neg, self.abs) if flip else self


def source_of(value: Value, neg: bool = False) -> Source:
    is_abs = False
    while (instr := value.instr) is not None and (instr.op is ops.FNEG or instr.op is ops.FABS):
        if instr.op is ops.FABS:
            is_abs = True
        elif not is_abs:
            neg = not neg
        value = instr.args[0]
    return Source(value, neg, is_abs)


def apply(e: Emitter, op: Opcode, sources: list[Source], clamp: bool = False, omod: float = 0) -> Reg:
    args: list[Operand] = []
    neg = absolute = 0
    for source in sources:
        arg = e.operand(source.value)
        if source.abs:
            absolute |= 1 << len(args)
        if source.neg and type(arg) is Constant and not source.abs:
            arg = Constant(arg.bits ^ 1 << source.value.type.bits - 1, arg.size)
        elif source.neg:
            neg |= 1 << len(args)
        args.append(arg)
    if not (neg or absolute or clamp or omod):
        return e.valu(op, *args)
    modifiers: dict[str, Any] = {"neg": neg, "abs": absolute, "clamp": clamp, "omod": omod}
    return e.valu(op, *args, **{name: value for name, value in modifiers.items() if value})


def _finish(e: Emitter, instr: Instr, op: Opcode, sources: list[Source]) -> None:
    """Emits an instruction together with the scaling and the saturation that its only user would add."""
    result, omod, clamp = instr.result, 0.0, False
    if result.type.kind == "float":
        user = _only_user(result)
        if user and user.op is ops.FMUL and result.type is F32 and user not in e.absorbed:
            factor = user.args[user.args[0] is result]
            # On GFX9 the long encoding would push a literal out into an instruction of its own.
            is_long = op.format is Format.VOP3 or e.chip.has_vop3_literals
            is_free = is_long or not any(_is_literal(source.value) for source in sources)
            if isinstance(factor, Const) and factor.number in OUTPUT_MODIFIERS and is_free:
                e.absorbed.add(user)
                result, omod = user.result, factor.number
                user = _only_user(result)
        if user and user.op is ops.FSAT:
            e.absorbed.add(user)
            result, clamp = user.result, True
    if instr.op in (ops.F2S, ops.F2U):
        settle(e, result, apply(e, op, sources))
    else:
        e.values[result] = apply(e, op, sources, clamp, omod)


def _only_user(value: Value) -> Instr | None:
    return next(iter(value.uses)) if len(value.uses) == 1 else None


def _is_literal(value: Value) -> bool:
    return isinstance(value, Const) and inline_name(Constant(value.bits), value.type) is None


def _maker(e: Emitter, value: Value, op: ops.Op) -> Instr | None:
    """Returns the instruction behind a value, if it can still be looked into."""
    instr = value.instr
    return instr if instr is not None and instr.op is op and instr not in e.absorbed else None


@cache
def _opcode(name: str, type: Type) -> Opcode:
    return ISA[f"v_{name}_{type}"]


def _plain(e: Emitter, instr: Instr) -> None:
    op = _CUBES.get(instr.op) or _opcode(_NAMES[instr.op], instr.args[0].type)
    _finish(e, instr, op, list(map(source_of, instr.args)))


def _convert(e: Emitter, instr: Instr) -> None:
    source = {ops.S2F: "i32", ops.U2F: "u32"}.get(instr.op, instr.args[0].type)
    _finish(e, instr, ISA[f"v_cvt_{instr.result.type}_{source}"], [source_of(instr.args[0])])


def _multiply(e: Emitter, instr: Instr) -> None:
    _finish(e, instr, _opcode("mul", instr.result.type), _factors(instr, negate=False))


def _factors(product: Instr, negate: bool) -> list[Source]:
    """Puts the product's sign where it is free: on a constant, or on a factor that has a modifier anyway."""
    a, b = source_of(product.args[0]), source_of(product.args[1])
    if isinstance(a.value, Const) or (a.abs and not isinstance(b.value, Const)):
        a, b = b, a
    return [a.negated(a.neg), b.negated(a.neg != negate)]


def _add(e: Emitter, instr: Instr) -> None:
    type = instr.result.type
    a, b = source_of(instr.args[0]), source_of(instr.args[1], neg=instr.op is ops.FSUB)
    if type is F32 and e.chip.has(isa.V_MAD) and (sources := _multiply_add(e, a, b)):
        _finish(e, instr, isa.V_MAD, sources)
    elif type is not F64 and a.neg != b.neg:
        _finish(e, instr, _opcode("sub", type), [a, b.negated()] if b.neg else [b, a.negated()])
    else:
        _finish(e, instr, _opcode("add", type), [a, b])


def _multiply_add(e: Emitter, a: Source, b: Source) -> list[Source] | None:
    """Returns the sources of a `v_mad_f32`, if that saves a multiplication."""
    for term, addend in ((b, a), (a, b)) if len(b.value.uses) <= len(a.value.uses) else ((a, b), (b, a)):
        product = _maker(e, term.value, ops.FMUL)
        if product is None or term.abs or not _is_only_added(term.value):
            continue
        sources = [*_factors(product, term.neg), addend]
        operands = [e.operand(source.value) for source in sources]
        in_sgprs = {arg for arg in operands if type(arg) is Reg and not is_vector(arg) and not e.has_vector_copy(arg)}
        if len(in_sgprs) < 2 or operands[2] not in in_sgprs:
            return sources
    return None


def _is_only_added(value: Value) -> bool:
    return len(value.uses) <= _MAX_SHARERS and all(
        user.op is ops.FADD or user.op is ops.FSUB or (user.op is ops.FNEG and _is_only_added(user.result))
        for user in value.uses
    )


def _extreme(e: Emitter, instr: Instr) -> None:
    if instr.result.type is F32:
        for nested, other in (instr.args, instr.args[::-1]):
            if len(nested.uses) > 1:
                continue
            if inner := _maker(e, nested, instr.op):
                op = ISA[f"v_{_NAMES[instr.op]}3_f32"]
                return _finish(e, instr, op, [source_of(value) for value in (*inner.args, other)])
            # With a NaN, the median gives the lower bound. So does a clamp that applies that bound first.
            inner = _maker(e, nested, ops.FMAX)
            if inner and isinstance(other, Const) and any(_is_below(bound, other) for bound in inner.args):
                x, low = inner.args if _is_below(inner.args[1], other) else inner.args[::-1]
                return _finish(e, instr, ISA["v_med3_f32"], [source_of(value) for value in (x, low, other)])
    return _plain(e, instr)


def _is_below(value: Value, bound: Const) -> bool:
    return isinstance(value, Const) and value.number < bound.number


def _saturate(e: Emitter, instr: Instr) -> None:
    source = source_of(instr.args[0])
    e.values[instr.result] = apply(e, _opcode("max", instr.result.type), [source, source], clamp=True)


def _change_sign(e: Emitter, instr: Instr) -> None:
    """Computes a negation or an absolute value, for the users that take no modifiers."""
    source = source_of(instr.result)
    *rest, top = e.words(e.operand(source.value))
    sign = 0x8000 if instr.result.type is F16 else 0x8000_0000
    if source.neg or source.abs:
        name, bits = ("or" if source.abs else "xor", sign) if source.neg else ("and", sign - 1)
        if is_vector(top):
            top = e.valu(ISA[f"v_{name}_b32"], Constant(bits), top)
        else:
            top = e.salu(ISA[f"s_{name}_b32"], top, Constant(bits))
    e.values[instr.result] = e.joined([*rest, top])


def _derivative(e: Emitter, instr: Instr) -> None:
    type = instr.result.type
    value = e.vector(e.operand(instr.args[0]))
    near, far = _NEIGHBOURS[instr.op, instr.attrs["fine"]]

    def from_lanes(lanes: tuple[int, ...]) -> Operand:
        return e.joined([e.valu(isa.V_MOV, word, dpp=quad_perm(*lanes)) for word in e.words(value)])

    base = e.remember((value, near), lambda: from_lanes(near))
    if type is F64:
        e.values[instr.result] = e.valu(ISA["v_add_f64"], from_lanes(far), base, neg=0b10)
    else:
        e.values[instr.result] = e.valu(_opcode("sub", type), value, base, dpp=quad_perm(*far))


SELECTORS: dict[ops.Op, Callable[[Emitter, Instr], None]] = {
    **dict.fromkeys((*_NAMES, *_CUBES), _plain),
    **dict.fromkeys((ops.S2F, ops.U2F, ops.FCONVERT), _convert),
    **dict.fromkeys((ops.FADD, ops.FSUB), _add),
    **dict.fromkeys((ops.FMIN, ops.FMAX), _extreme),
    **dict.fromkeys((ops.FNEG, ops.FABS), _change_sign),
    **dict.fromkeys((ops.DDX, ops.DDY), _derivative),
    ops.FMUL: _multiply,
    ops.FSAT: _saturate,
}
