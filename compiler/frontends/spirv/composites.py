"""Building and taking apart vectors, matrices, arrays and structs, and multiplying matrices."""

from ...errors import CompileError
from ...ir import Builder, Value, const, const_bits, ops, undef
from .. import mathlib
from .binary import Words
from .scope import Handlers, Scalars, Scope
from .types import SpirvType

_UNDEFINED_COMPONENT = 0xFFFFFFFF

HANDLERS = Handlers[Scope]()


@HANDLERS.register("Undef")
def _undefined(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return [undef(scalar) for scalar in type.scalars]


@HANDLERS.register("ConstantNull")
def _null(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return [const_bits(scalar, 0) for scalar in type.scalars]


@HANDLERS.register("CopyObject", "CopyLogical", "ExpectKHR")
def _copy(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return scope.value(operands[0])


@HANDLERS.register("CompositeConstruct", "ConstantComposite", "SpecConstantComposite")
def _construct(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    parts = [scope.value(id) for id in operands]
    if sum(map(len, parts)) != len(type.scalars):
        raise CompileError(f"its parts do not add up to the {type.kind}")
    return [scalar for part in parts for scalar in part]


@HANDLERS.register("CompositeExtract")
def _extract(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    part, start = scope.type_of(operands[0]).find_part(operands[1:])
    return scope.value(operands[0])[start : start + part.width]


@HANDLERS.register("CompositeInsert")
def _insert(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    part, start = type.find_part(operands[2:])
    whole = scope.value(operands[1])
    return whole[:start] + scope.value(operands[0]) + whole[start + part.width :]


@HANDLERS.register("VectorShuffle")
def _shuffle(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    both = scope.value(operands[0]) + scope.value(operands[1])
    return [undef(both[0].type) if index == _UNDEFINED_COMPONENT else both[index] for index in operands[2:]]


def _is_index(b: Builder, index: Value, number: int) -> Value:
    return b.emit(ops.IEQ, index, const(index.type, number))


@HANDLERS.register("VectorExtractDynamic")
def _extract_dynamic(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    b, index = scope.b, scope.scalar(operands[1], "int")
    result, *others = scope.value(operands[0])
    for number, component in enumerate(others, 1):
        result = b.emit(ops.SELECT, _is_index(b, index, number), component, result)
    return [result]


@HANDLERS.register("VectorInsertDynamic")
def _insert_dynamic(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    b, new, index = scope.b, scope.scalar(operands[1]), scope.scalar(operands[2], "int")
    vector = scope.value(operands[0])
    return [b.emit(ops.SELECT, _is_index(b, index, number), new, old) for number, old in enumerate(vector)]


def columns_of(scope: Scope, id: int) -> list[Scalars]:
    type, scalars = scope.type_of(id), scope.value(id)
    if type.kind != "matrix":
        raise CompileError(f"%{id} is not a matrix")
    height = type.width // type.count
    return [scalars[start : start + height] for start in range(0, type.width, height)]


def _rows_of(scope: Scope, id: int) -> list[tuple[Value, ...]]:
    return list(zip(*columns_of(scope, id), strict=True))


@HANDLERS.register("Transpose")
def _transpose(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return [scalar for row in _rows_of(scope, operands[0]) for scalar in row]


@HANDLERS.register("Dot")
def _dot(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return [mathlib.dot(scope.b, scope.value(operands[0]), scope.value(operands[1]))]


@HANDLERS.register("OuterProduct")
def _outer_product(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    xs, ys = scope.value(operands[0]), scope.value(operands[1])
    if len(xs) * len(ys) != len(type.scalars):
        raise CompileError("the vectors do not fit the matrix")
    return [scope.b.emit(ops.FMUL, x, y) for y in ys for x in xs]


def _combine_columns(scope: Scope, matrix: int, weights: Scalars) -> Scalars:
    """Multiplies a matrix by a vector a column at a time, last first, as Mesa does. Neighbours are then independent."""
    b, totals = scope.b, list[Value]()
    for column, weight in reversed(list(zip(columns_of(scope, matrix), weights, strict=True))):
        products = [b.emit(ops.FMUL, x, weight) for x in column]
        totals = [b.emit(ops.FADD, *pair) for pair in zip(products, totals, strict=True)] if totals else products
    return totals


@HANDLERS.register("MatrixTimesVector")
def _matrix_times_vector(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return _combine_columns(scope, operands[0], scope.value(operands[1]))


@HANDLERS.register("VectorTimesMatrix")
def _vector_times_matrix(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return [mathlib.dot(scope.b, scope.value(operands[0]), column) for column in columns_of(scope, operands[1])]


@HANDLERS.register("MatrixTimesMatrix")
def _matrix_times_matrix(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
    return [x for column in columns_of(scope, operands[1]) for x in _combine_columns(scope, operands[0], column)]
