"""Moves a uniform result of the vector unit into an SGPR where the scalar unit can go on with it, as ACO does."""

from ...ir import Value, ops
from ..machine import Operand
from .emitter import Emitter
from .operands import is_vector

_REINTERPRETATIONS = (ops.BITCAST, ops.TRUNC, ops.ZEXT, ops.PACK)


def settle(e: Emitter, value: Value, operand: Operand) -> None:
    """Gives a value its place: that of the operand, or an SGPR."""
    is_better_scalar = is_vector(operand) and not e.is_divergent(value) and _has_scalar_user(e, value)
    e.values[value] = e.scalar(operand) if is_better_scalar else operand


def _has_scalar_user(e: Emitter, value: Value) -> bool:
    for user in value.uses:
        if user.op.function is None or e.is_divergent(user.result):
            continue
        if user.op in _REINTERPRETATIONS:
            if _has_scalar_user(e, user.result):
                return True
        elif value.type.kind != "float" and user.result.type.kind != "float":
            return True
    return False
