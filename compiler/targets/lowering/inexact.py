"""The float operations that no GPU computes as the IR defines them.

Each expansion here may change the last bits of a result. `exp2`, `log2`, `sin` and `cos` of a double have only single
precision; shading languages offer no more.
"""

from ...ir import Const, Instr, Value, const, ops
from ...ir.types import F16, F32, F64
from ...runner import Context, Pass, module_pass
from .code import Code, Expansion, expand
from .features import Features

# These only move an f16, or are the way to and from f32.
_HALF_CARRIERS = (ops.COPY, ops.SELECT, ops.BITCAST)
_SINGLE_ONLY = (ops.FEXP2, ops.FLOG2, ops.FSIN, ops.FCOS)
_NEWTON_STEPS = 2  # each doubles the 23 good bits of the seed


def widen_halves(features: Features) -> Pass:
    arithmetic = {op for op in ops.OPS.values() if op.function is not None} | {ops.DDX, ops.DDY}
    lacking = arithmetic.difference(_HALF_CARRIERS, features.half)

    def in_single(instr: Instr) -> Value | None:
        op, types = instr.op, (instr.args[0].type, instr.results[0].type)
        if F16 not in types:
            return None
        code = Code.at(instr)
        if op is ops.FCONVERT:
            return None if F32 in types else code(op, code(op, instr.args[0], type=F32), type=instr.result.type)
        args = [code(ops.FCONVERT, arg, type=F32) if arg.type is F16 else arg for arg in instr.args]
        if instr.result.type is not F16:
            return code.repeat(instr, args, instr.result.type)
        return code(ops.FCONVERT, code.repeat(instr, args, F32), type=F16)

    @module_pass(inexact=True, required=True)
    def widen_halves(context: Context) -> None:
        """Compute in f32 what the target cannot compute in f16."""
        context.fired(expand(context.module.entry, lacking, in_single))

    return widen_halves


def expand_inexact(features: Features) -> Pass:
    def replacement(instr: Instr) -> Value | None:
        op, type = instr.op, instr.result.type
        if op in _SINGLE_ONLY:
            return _through_single(Code.at(instr), op, instr.args[0]) if type is F64 else None
        if op is ops.FDIV or (op is ops.FPOW and type is F64) or not features.has(op, type):
            return _EXPANSIONS[op](Code.at(instr), *instr.args)
        return None

    @module_pass(inexact=True, required=True)
    def expand_inexact(context: Context) -> None:
        """Build division, powers, interpolation and the roots of doubles from what the target has."""
        context.fired(expand(context.module.entry, {*_EXPANSIONS, *_SINGLE_ONLY}, replacement))

    return expand_inexact


def _divide(code: Code, a: Value, b: Value) -> Value:
    return code(ops.FMUL, a, code(ops.FRCP, b))


def _power(code: Code, base: Value, exponent: Value) -> Value:
    return code(ops.FEXP2, code(ops.FMUL, code(ops.FLOG2, base), exponent))


def _interpolate(code: Code, a: Value, b: Value, t: Value) -> Value:
    """Takes the form in which the constants fold."""
    if isinstance(t, Const):
        return code(ops.FADD, code(ops.FMUL, a, code(ops.FSUB, 1, t)), code(ops.FMUL, b, t))
    return code(ops.FADD, a, code(ops.FMUL, code(ops.FSUB, b, a), t))


def _through_single(code: Code, op: ops.Op, x: Value) -> Value:
    return code(ops.FCONVERT, code(op, code(ops.FCONVERT, x, type=F32)), type=F64)


def _unless_nan(code: Code, refined: Value, special: Value) -> Value:
    """Returns the refined value, or `special` where refinement turned zero or infinity into NaN."""
    return code(ops.SELECT, code(ops.FEQ, refined, refined), refined, special)


def _reciprocal(code: Code, x: Value) -> Value:
    mantissa = code(ops.FMANTISSA, x)
    y = seed = _through_single(code, ops.FRCP, mantissa)
    for _ in range(_NEWTON_STEPS):
        y = code(ops.FFMA, y, code(ops.FFMA, code(ops.FNEG, mantissa), y, 1), y)
    return code(ops.FLDEXP, _unless_nan(code, y, seed), code(ops.INEG, code(ops.FEXPONENT, x)))


def _scaled_inverse_root(code: Code, x: Value) -> tuple[Value, Value, Value]:
    """Returns m, 1 / sqrt(m) and k, where x = m * 4**k."""
    half_exponent = code(ops.ASHR, code(ops.FEXPONENT, x), 1)
    scaled = code(ops.FLDEXP, x, code(ops.IMUL, half_exponent, -2))
    y = seed = _through_single(code, ops.FRSQ, scaled)
    minus_half = code(ops.FMUL, scaled, -0.5)
    for _ in range(_NEWTON_STEPS):
        y = code(ops.FFMA, y, code(ops.FFMA, code(ops.FMUL, minus_half, y), y, 0.5), y)
    return scaled, _unless_nan(code, y, seed), half_exponent


def _inverse_root(code: Code, x: Value) -> Value:
    _, y, half_exponent = _scaled_inverse_root(code, x)
    return code(ops.FLDEXP, y, code(ops.INEG, half_exponent))


def _root(code: Code, x: Value) -> Value:
    scaled, y, half_exponent = _scaled_inverse_root(code, x)
    root = code(ops.FMUL, scaled, y)
    root = code(ops.FFMA, code(ops.FFMA, code(ops.FNEG, root), root, scaled), code(ops.FMUL, y, 0.5), root)
    special = code(ops.SELECT, code(ops.FLT, x, 0), const(F64, float("nan")), x)
    return code(ops.FLDEXP, _unless_nan(code, root, special), half_exponent)


_EXPANSIONS: dict[ops.Op, Expansion] = {
    ops.FDIV: _divide,
    ops.FPOW: _power,
    ops.FLERP: _interpolate,
    ops.FRCP: _reciprocal,
    ops.FRSQ: _inverse_root,
    ops.FSQRT: _root,
}
