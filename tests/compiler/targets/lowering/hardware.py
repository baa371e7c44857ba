"""A target with as little as the lowering passes allow, and a check of what they promise to leave."""

from shaderdelta.compiler.ir import Const, ops
from shaderdelta.compiler.ir.types import BOOL, BUFFER, F16, F32, F64, GENERIC, I8, I16, I32, UNIFORM
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.runner import Runner
from shaderdelta.compiler.targets.lowering import Features, is_address_part, lowering_steps

_MISSING = (ops.FPOW, ops.FLERP, ops.FSIGN, ops.FCEIL, ops.FLDEXP, ops.FMANTISSA, ops.FEXPONENT)
_MISSING_ON_DOUBLES = (ops.FRCP, ops.FSQRT, ops.FRSQ, ops.FFLOOR, ops.FTRUNC, ops.FROUND, ops.FFRACT)
BARE = Features(
    lacks={F32: _MISSING, F64: _MISSING + _MISSING_ON_DOUBLES, I32: ops.DIVISIONS},
    fuses=(F32,),
    access_words={UNIFORM: (2, 4, 8), BUFFER: (2, 3, 4)},
    sinks=(ops.LOAD, ops.INPUT, ops.FLT),
)

_CONVERSIONS = (ops.ZEXT, ops.SEXT, ops.TRUNC, ops.FCONVERT)
_REPACKING = (ops.BITCAST, ops.PACK, ops.LOW, ops.HIGH)


def lower(module, features=BARE, observer=None):
    Runner(module, Knobs({}), observer, validate_each_pass=True).run(lowering_steps(features))
    for instr in module.entry.body.instrs():
        assert _may_remain(instr, features), instr.op
    return module


def _may_remain(instr, features):
    op, types = instr.op, {value.type for value in (*instr.args, *instr.results)}
    if op in (ops.FDIV, ops.COPY, ops.SPACECAST) or (op in ops.DIVISIONS and isinstance(instr.args[1], Const)):
        return False
    if op in (ops.PHI, ops.SELECT, ops.READ_FIRST, ops.READ_LANE):
        return all(type is BOOL or type.bits == 32 for type in types)
    if op in (ops.LOAD, ops.STORE):
        return instr.args[0].type is not GENERIC and all(
            8 <= v.type.bits <= 32 for v in instr.results or instr.args[1:]
        )
    if op.function is None or op in _REPACKING or is_address_part(instr):
        return True
    if types & {I8, I16, F16}:
        return op in _CONVERSIONS and any(type.bits == 32 for type in types)
    return features.has(op, instr.args[0].type) and all(type.bits < 64 or type is F64 for type in types)
