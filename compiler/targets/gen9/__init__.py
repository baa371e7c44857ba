"""Intel Gen9 (Skylake), as Mesa compiles for it. docs/internals/gen9.md describes the model."""

from ...ir import ops
from ...ir.types import BUFFER, CONSTANT, F16, F32, F64, GLOBAL, SHARED, UNIFORM
from ..lowering import Features, lowering_steps
from ..target import Target
from .select_alu import COMPARISONS
from .subgroups import bound_subgroup_count
from .variants import ESTIMATOR, METRICS, REGISTERS, generate

_NEVER = (ops.FCEIL, ops.FLDEXP, ops.FMANTISSA, ops.FEXPONENT)
_SINGLE_ONLY = (ops.FLERP, ops.FSIGN, ops.FRCP, ops.FSQRT, ops.FRSQ, ops.FFLOOR, ops.FTRUNC, ops.FROUND, ops.FFRACT)

FEATURES = Features(
    lacks={F32: _NEVER, F64: _NEVER + _SINGLE_ONLY},
    half=(ops.FNEG, ops.FABS, ops.FSAT, ops.FADD, ops.FSUB, ops.FMUL, ops.FFMA, ops.FMIN, ops.FMAX, *COMPARISONS),
    int64=(
        *(ops.IADD, ops.ISUB, ops.INEG, ops.SHL, ops.LSHR, ops.ASHR, *COMPARISONS),
        *(ops.ZEXT, ops.SEXT, ops.S2F, ops.U2F, ops.F2S, ops.F2U),
    ),
    fuses=(F16, F32, F64),
    access_words=dict.fromkeys((UNIFORM, BUFFER, SHARED, GLOBAL, CONSTANT), (2, 3, 4)),
    sinks=COMPARISONS,
)

_LOWERING = [bound_subgroup_count, *lowering_steps(FEATURES)]

GEN9 = Target("gen9", "Intel Gen9 (Skylake)", (ESTIMATOR, REGISTERS), _LOWERING, generate, METRICS)
