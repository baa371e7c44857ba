"""Fuses a multiply into the adds that use it, which rounds once where there were two roundings.

    %p = fmul %a, %b
    %r = fsub %c, %p      ->      %r = ffma (fneg %a), %b, %c

Both must have the flag `contract`.
"""

from collections import Counter
from functools import cache

from ...ir import Instr, Value, ops
from ...runner import Context, Pass, module_pass
from .code import Code, expand
from .features import Features

_SUMS = (ops.FADD, ops.FSUB)
_MODIFIERS = (ops.FNEG, ops.FABS)
_MAX_MODIFIERS = 2
_MAX_CHAIN = 3


def fuse_multiply_add(features: Features) -> Pass:
    @module_pass(inexact=True, required=True)
    def fuse_multiply_add(context: Context) -> None:
        """Fuse each multiply that only adds use."""
        function = context.module.entry
        # Asked before any of a product's sums has changed.
        only_feeds_sums = cache(_only_feeds_sums)
        instrs = function.body.instrs()
        if not [instr for instr in instrs if instr.op in _SUMS and instr.result.type in features.fuses]:
            return
        constants = Counter([arg for instr in instrs for arg in instr.args if arg.is_literal])

        def fused(instr: Instr) -> Value | None:
            if instr.result.type not in features.fuses or not _may_fuse(instr) or instr.args[0] is instr.args[1]:
                return None
            for index in (0, 1):
                product, modifiers = _product_under(instr.args[index])
                if product is None or not _may_fuse(product) or not only_feeds_sums(product.result):
                    continue
                # The multiply and the add can each hold a constant. Fused, both would need an instruction to set them.
                if not (constants[instr.args[1 - index]] == 1 and any(constants[arg] == 1 for arg in product.args)):
                    return _fuse(instr, index, product, modifiers)
            return _into_chain(instr)

        context.fired(expand(function, _SUMS, fused))

    return fuse_multiply_add


def _may_fuse(instr: Instr) -> bool:
    return "contract" in instr.fast_math


def _product_under(value: Value) -> tuple[Instr | None, list[ops.Op]]:
    """Returns the multiply behind a value, and the modifiers in between, innermost first."""
    modifiers: list[ops.Op] = []
    while value.instr is not None and value.instr.op in _MODIFIERS and len(modifiers) < _MAX_MODIFIERS:
        modifiers.insert(0, value.instr.op)
        value = value.instr.args[0]
    return value.defined_by(ops.FMUL), modifiers


def _only_feeds_sums(value: Value, depth: int = _MAX_MODIFIERS) -> bool:
    """Returns whether only sums use it. Otherwise the multiply stays, and fusing makes its arguments live longer."""
    return all(
        (user.op in _SUMS and _may_fuse(user))
        or (user.op in _MODIFIERS and depth > 0 and _only_feeds_sums(user.result, depth - 1))
        for user in value.uses
    )


def _into_chain(total: Instr) -> Value | None:
    """Adds to a dot product at its start, where a multiply is still alone."""
    for link, addend in (total.args, total.args[::-1]) if total.op is ops.FADD and not total.is_precise else ():
        chain: list[Instr] = []
        while len(chain) < _MAX_CHAIN and (step := link.defined_by(ops.FFMA)) and _is_used_once(step, total):
            chain.append(step)
            link = step.args[2]
        if chain and (product := link.defined_by(ops.FMUL)) and _is_used_once(product, total):
            code = Code.at(total)
            for step in (product, *reversed(chain)):
                addend = code(ops.FFMA, *step.args[:2], addend)
            return addend
    return None


def _is_used_once(instr: Instr, beside: Instr) -> bool:
    return instr.block is beside.block and len(instr.result.uses) == 1 and not instr.is_precise


def _fuse(total: Instr, index: int, product: Instr, modifiers: list[ops.Op]) -> Value:
    code = Code.at(total)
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
