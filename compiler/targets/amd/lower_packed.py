"""Pairs 16-bit operations into packed ones.

Mesa packs the vectors of the source. Our IR is scalar, but a vector's components are still neighbours in it:

    %x = fadd %a, %c               %w = packed_fadd %a, %b, %c, %d
    %y = fadd %b, %d      ->       %x = trunc %w
                                   %y = trunc (lshr %w, 16)

Two phis that such an operation reads become one too, so that a sum stays packed round a loop.
"""

from ...ir import Function, Instr, Phi, Value, ops
from ...ir.types import I16, I32
from ...runner import Context, function_pass
from ..lowering.code import Code
from .isa_compute import PACKED_OPS

HALF_BITS = 16


@function_pass(required=True)
def pack_halves(function: Function, context: Context) -> None:
    """Compute two neighbouring 16-bit operations of one kind with one instruction."""
    pairs: list[tuple[Value, Value]] = []
    for block in function.body.blocks():
        first: Instr | None = None
        for instr in block.instrs():
            if instr.op is ops.FNEG and not (first and first.result in instr.args):
                continue
            if (
                first
                and instr.op is first.op
                and instr.result.type is first.result.type
                and first.result not in instr.args
            ):
                packed = _pack(first, instr)
                pairs += zip(packed.args[::2], packed.args[1::2], strict=True)
                first = None
                context.fired()
            else:
                first = instr if _packed_op(instr) else None
    for low, high in pairs:  # grows as it goes
        pairs += _pack_phis(without_negation(low)[0].instr, without_negation(high)[0].instr)


def _packed_op(instr: Instr) -> ops.Op | None:
    if instr.op.function is None or instr.result.type.bits != HALF_BITS:
        return None
    return PACKED_OPS.get((ops.FADD if instr.op is ops.FSUB else instr.op, instr.result.type))


def _pack(low: Instr, high: Instr) -> Instr:
    code, op = Code.at(high), _packed_op(low)
    assert op is not None
    args = [arg for pair in zip(low.args, high.args, strict=True) for arg in pair]
    if low.op is ops.FSUB:
        args[2:] = [code(ops.FNEG, arg) for arg in args[2:]]
    packed = code.add(op, args, [I32])
    _replace_with_halves(packed.result, low, high)
    return packed


def _pack_phis(low: Instr | None, high: Instr | None) -> list[tuple[Value, Value]]:
    """Makes one phi of two in the same block, and returns the pairs of their inputs."""
    if not (isinstance(low, Phi) and isinstance(high, Phi) and low is not high and low.block is high.block):
        return []
    if not low.args or not high.args:  # one has been paired already
        return []
    pairs = [(value, high.input_from(source)) for source, value in low.inputs()]
    whole = low.block.add_phi(Phi(I32))
    for source, pair in zip(low.sources, pairs, strict=True):
        whole.add_input(source, _joined(Code(source), *pair))
    _replace_with_halves(whole.result, low, high)
    return pairs


def _replace_with_halves(word: Value, low: Instr, high: Instr) -> None:
    """Extracts the halves at each user, so that only the word stays live."""
    for instr, shift in ((low, 0), (high, HALF_BITS)):
        for user in list(instr.result.uses):
            for index in [index for index, arg in enumerate(user.args) if arg is instr.result]:
                code = Code(user.sources[index]) if isinstance(user, Phi) else Code.at(user)
                half = code(ops.TRUNC, code(ops.LSHR, word, shift) if shift else word, type=I16)
                user.set_arg(index, code.cast(half, instr.result.type))
    low.remove()
    high.remove()


def _joined(code: Code, low: Value, high: Value) -> Value:
    low_word, high_word = (code(ops.ZEXT, code.cast(half, I16), type=I32) for half in (low, high))
    return code(ops.OR, low_word, code(ops.SHL, high_word, HALF_BITS))


def without_negation(value: Value) -> tuple[Value, bool]:
    negation = value.defined_by(ops.FNEG)
    return (negation.args[0], True) if negation else (value, False)
