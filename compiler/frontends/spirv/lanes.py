"""What reaches across lanes: derivatives, helper lanes and subgroup operations."""

from collections.abc import Callable
from functools import partial, reduce

from ...errors import CompileError, UnsupportedError
from ...ir import TRUE, Builder, Const, Value, const, ops
from ...ir.interface import MAX_SUBGROUP_SIZE, REDUCTIONS
from ...ir.types import I32, I64
from .alu import as_i32, reinterpret
from .binary import Words
from .builtins import all_lanes, lanes_below, system
from .function_scope import Effect, FunctionScope
from .scope import Handler, Handlers, Scalars, per_component
from .types import SpirvType

_REDUCE, _INCLUSIVE_SCAN, _EXCLUSIVE_SCAN, _CLUSTERED_REDUCE = range(4)


def _derivative(op: ops.Op, fine: bool, b: Builder, x: Value) -> Value:
    return b.emit(op, x, fine=fine)


def _width(fine: bool, b: Builder, x: Value) -> Value:
    return b.emit(ops.FADD, *(b.emit(ops.FABS, b.emit(op, x, fine=fine)) for op in (ops.DDX, ops.DDY)))


HANDLERS = Handlers[FunctionScope]()
for _suffix in ("", "Fine", "Coarse"):
    HANDLERS[f"DPdx{_suffix}"] = per_component(partial(_derivative, ops.DDX, _suffix == "Fine"), 1)
    HANDLERS[f"DPdy{_suffix}"] = per_component(partial(_derivative, ops.DDY, _suffix == "Fine"), 1)
    HANDLERS[f"Fwidth{_suffix}"] = per_component(partial(_width, _suffix == "Fine"), 1)


@HANDLERS.register("IsHelperInvocationEXT")
def _is_helper(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return [scope.variables.builtins.is_helper(scope.b)]


def _demote(scope: FunctionScope, operands: Words) -> None:
    scope.b.add(ops.DEMOTE, (TRUE,))
    scope.b.store(scope.variables.builtins.demoted, TRUE)
    scope.forget_memory()


EFFECTS: dict[str, Effect] = {"DemoteToHelperInvocation": _demote}

# The GroupNonUniform instructions, without that prefix. Their first operand, the scope, is always the subgroup.
_SUBGROUP = Handlers[FunctionScope]()


def _nowhere(b: Builder, condition: Value) -> Value:
    return b.emit(ops.IEQ, b.emit(ops.BALLOT, condition), const(I64, 0))


def _mask(scope: FunctionScope, id: int) -> Value:
    low, high = scope.value(id)[:2]
    return scope.b.emit(ops.PACK, low, high)


def _has_lane(b: Builder, mask: Value, lane: Value) -> Value:
    bit = b.emit(ops.AND, b.emit(ops.LOW, b.emit(ops.LSHR, mask, as_i32(b, lane))), const(I32, 1))
    return b.emit(ops.INE, bit, const(I32, 0))


@_SUBGROUP.register("Elect")
def _elect(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    lane = system(scope.b, "lane_id")
    return [scope.b.emit(ops.IEQ, lane, scope.b.emit(ops.READ_FIRST, lane))]


@_SUBGROUP.register("All")
def _all(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return [_nowhere(scope.b, scope.b.emit(ops.NOT, scope.scalar(operands[0])))]


@_SUBGROUP.register("Any")
def _any(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return [scope.b.emit(ops.NOT, _nowhere(scope.b, scope.scalar(operands[0])))]


@_SUBGROUP.register("AllEqual")
def _all_equal(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, values = scope.b, scope.value(operands[0])
    differs = {"float": ops.FNE, "bool": ops.XOR}.get(values[0].type.kind, ops.INE)
    differences = [b.emit(differs, x, b.emit(ops.READ_FIRST, x)) for x in values]
    return [_nowhere(b, reduce(partial(b.emit, ops.OR), differences))]


@_SUBGROUP.register("BroadcastFirst")
def _broadcast_first(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return [scope.b.emit(ops.READ_FIRST, x) for x in scope.value(operands[0])]


@_SUBGROUP.register("Ballot")
def _ballot(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    mask = scope.b.emit(ops.BALLOT, scope.scalar(operands[0]))
    return [*reinterpret(scope.b, [mask], I32), const(I32, 0), const(I32, 0)]


@_SUBGROUP.register("InverseBallot", "BallotBitExtract")
def _ballot_bit(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    lane = scope.scalar(operands[1]) if len(operands) > 1 else system(scope.b, "lane_id")
    return [_has_lane(scope.b, _mask(scope, operands[0]), lane)]


@_SUBGROUP.register("BallotBitCount")
def _ballot_bit_count(scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    b, (operation, ballot) = scope.b, operands
    counted = all_lanes(b) if operation == _REDUCE else lanes_below(b, inclusive=operation == _INCLUSIVE_SCAN)
    return [b.emit(ops.BIT_COUNT, b.emit(ops.AND, _mask(scope, ballot), counted))]


def _ballot_find(op: ops.Op, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return [scope.b.emit(op, scope.b.emit(ops.AND, _mask(scope, operands[0]), all_lanes(scope.b)))]


_SUBGROUP.update(BallotFindLSB=partial(_ballot_find, ops.FIND_LSB), BallotFindMSB=partial(_ballot_find, ops.FIND_MSB))


def _from_own_lane(op: ops.Op) -> Callable[[Builder, Value], Value]:
    return lambda b, operand: b.emit(op, system(b, "lane_id"), operand)


# The lane that each shuffle reads, given its last operand.
_SOURCE_LANES: dict[str, Callable[[Builder, Value], Value]] = {
    "Broadcast": lambda b, lane: lane,
    "Shuffle": lambda b, lane: lane,
    "ShuffleXor": _from_own_lane(ops.XOR),
    "ShuffleUp": _from_own_lane(ops.ISUB),
    "ShuffleDown": _from_own_lane(ops.IADD),
    "QuadBroadcast": lambda b, index: b.emit(ops.OR, _from_own_lane(ops.AND)(b, const(I32, ~3)), index),
    "QuadSwap": lambda b, direction: _from_own_lane(ops.XOR)(b, b.emit(ops.IADD, direction, const(I32, 1))),
}


def _shuffle(name: str, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    lane = _SOURCE_LANES[name](scope.b, as_i32(scope.b, scope.scalar(operands[1], "int")))
    return [scope.b.emit(ops.READ_LANE, x, lane) for x in scope.value(operands[0])]


_SUBGROUP.update({name: partial(_shuffle, name) for name in _SOURCE_LANES})

_REDUCTIONS = {
    **{name: name.lower() for name in ("IAdd", "FAdd", "IMul", "FMul", "SMin", "UMin", "FMin", "SMax", "UMax", "FMax")},
    **{kind + name: name.lower() for kind in ("Bitwise", "Logical") for name in ("And", "Or", "Xor")},
}
_SCANS = {_REDUCE: None, _INCLUSIVE_SCAN: "inclusive", _EXCLUSIVE_SCAN: "exclusive", _CLUSTERED_REDUCE: None}


def _reduction(name: str, scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    operation, values, combine = operands[0], scope.value(operands[1]), _REDUCTIONS[name]
    if not REDUCTIONS[combine].op.signature.accepts([values[0].type] * 2, [values[0].type]):
        raise CompileError("the value has the wrong type")
    if operation not in _SCANS:
        raise UnsupportedError("partitioned subgroup operations are not supported")
    cluster = _cluster_size(scope.scalar(operands[2], "int")) if operation == _CLUSTERED_REDUCE else MAX_SUBGROUP_SIZE
    return [scope.b.emit(ops.REDUCE, x, combine=combine, scan=_SCANS[operation], cluster=cluster) for x in values]


def _cluster_size(size: Value) -> int:
    if not isinstance(size, Const) or size.bits.bit_count() != 1:
        raise CompileError("the size of a cluster must be a constant power of two")
    return min(size.bits, MAX_SUBGROUP_SIZE)


def _after_scope(handler: Handler[FunctionScope], scope: FunctionScope, type: SpirvType, operands: Words) -> Scalars:
    return handler(scope, type, operands[1:])


_SUBGROUP.update({name: partial(_reduction, name) for name in _REDUCTIONS})
HANDLERS.update({f"GroupNonUniform{name}": partial(_after_scope, handler) for name, handler in _SUBGROUP.items()})
HANDLERS.update(
    SubgroupBallotKHR=_ballot,
    SubgroupAllKHR=_all,
    SubgroupAnyKHR=_any,
    SubgroupAllEqualKHR=_all_equal,
    SubgroupFirstInvocationKHR=_broadcast_first,
    SubgroupReadInvocationKHR=_SUBGROUP["Broadcast"],
)
