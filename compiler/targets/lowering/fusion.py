"""Fuses a multiply into the adds that use it, which rounds once where there were two roundings.

%p = fmul %a, %b
%r = fsub %c, %p      ->      %r = ffma (fneg %a), %b, %c
"""

from functools import cache

from ...ir import Instr, Value, ops
from ...runner import Context, Pass, module_pass
from .code import Code, expand
from .features import Features

_SUMS = (ops.FADD, ops.FSUB)
_MODIFIERS = (ops.FNEG, ops.FABS)
_MAX_MODIFIERS = 2


def fuse_multiply_add(features: Features) -> Pass:
    @module_pass(inexact=True, required=True)
    def fuse_multiply_add(context: Context) -> None:
        """Fuse each multiply that only adds use."""
        # Asked before any of a product's sums has changed.
        only_feeds_sums = cache(_only_feeds_sums)

        def fused(instr: Instr) -> Value | None:
            if instr.op not in _SUMS or instr.result.type not in features.fuses or instr.args[0] is instr.args[1]:
                return None
            for index in (0, 1):
                product, modifiers = _product_under(instr.args[index])
                if product is None or not only_feeds_sums(product.result):
                    continue
                # No three-source instruction holds two constants, whereas the multiply and the add hold one each.
                if not (instr.args[1 - index].is_literal and any(arg.is_literal for arg in product.args)):
                    return _fuse(instr, index, product, modifiers)
            return None

        context.fired(expand(context.module.entry, fused))

    return fuse_multiply_add


def _product_under(value: Value) -> tuple[Instr | None, list[ops.Op]]:
    """The multiply behind a value, and the modifiers in between, innermost first."""
    modifiers: list[ops.Op] = []
    while value.instr is not None and value.instr.op in _MODIFIERS and len(modifiers) < _MAX_MODIFIERS:
        modifiers.insert(0, value.instr.op)
        value = value.instr.args[0]
    return value.defined_by(ops.FMUL), modifiers


def _only_feeds_sums(value: Value, depth: int = _MAX_MODIFIERS) -> bool:
    """Otherwise the multiply stays, and fusing only makes its arguments live longer."""
    return all(
        user.op in _SUMS or (user.op in _MODIFIERS and depth > 0 and _only_feeds_sums(user.result, depth - 1))
        for user in value.uses
    )


def _fuse(total: Instr, index: int, product: Instr, modifiers: list[ops.Op]) -> Value:
    code = Code.preceding(total)
    a, b = product.args
    addend = total.args[1 - index]
    if total.op is ops.FSUB:
        if index == 0:
            addend = code(ops.FNEG, addend)
        else:
            modifiers = [*modifiers, ops.FNEG]
    for modifier in modifiers:
        a = code(modifier, a)
        if modifier is ops.FABS:
            b = code(modifier, b)
    return code(ops.FFMA, a, b, addend)
