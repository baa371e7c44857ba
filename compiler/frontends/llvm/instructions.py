"""Translates operands, and the instructions that are neither phis nor terminators. A value is a list of scalars."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from ... import limits
from ...errors import CompileError
from ...ir import Const, Undef, Value, Variable, const, const_bits, ops, undef
from ...ir.interface import FAST
from ...ir.types import GENERIC, I32, I64, PRIVATE, int_type
from . import arithmetic
from .context import Context
from .errors import at_line, unsupported
from .parse_instructions import BINARY
from .syntax import Aggregate, Expression, Instruction, Local, Operand, Symbol, Uniform
from .types import Array, LlvmType, Scalar

_Args = list[list[Value]]
_First = TypeVar("_First")
_Second = TypeVar("_Second")

_ARITHMETIC = frozenset(("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp", "select", "call"))
_SCALARS_PER_INSTRUCTION = 8
"""Moving a large aggregate about emits nothing, but counts towards the limit at this rate."""


class Scope:
    """One function's named values."""

    def __init__(self, context: Context, variables: list[Variable]) -> None:
        self._context = context
        self._b = context.emitter
        self._memory = context.memory
        self._variables = variables
        self.values: dict[str, list[Value]] = {}

    def run(self, instruction: Instruction) -> None:
        try:
            self.values[instruction.name] = self._evaluate(instruction)
        except (CompileError, RecursionError) as error:
            raise at_line(instruction.line, error) from None

    def operand(self, operand: Operand) -> list[Value]:
        if (scalars := len(operand.type.parts)) >= _SCALARS_PER_INSTRUCTION:
            self._b.charge(scalars // _SCALARS_PER_INSTRUCTION)
        if isinstance(operand, Local):
            return _checked(self.local(operand.name), operand.type, f"%{operand.name}")
        match operand:
            case Uniform(type, bits):
                return [undef(held) if bits is None else const_bits(held, bits) for held in type.held_as]
            case Symbol(type, name):
                return [self._b.convert(ops.SPACECAST, self._context.variable(name), type.lane.type)]
            case Aggregate(type, members):
                return [value for member in members for value in self.operand(member)]
        assert isinstance(operand, Expression)
        return _checked(self._evaluate(operand.instruction), operand.type, "the constant")

    def local(self, name: str) -> list[Value]:
        if name not in self.values:
            raise CompileError(f"%{name} is not defined here")
        return self.values[name]

    def allocate(self, name: str, type: LlvmType, pointer: LlvmType) -> Value:
        if pointer.lane.type not in (PRIVATE, GENERIC):
            raise unsupported(f"a local variable at {pointer}")
        limits.enforce(type.size, limits.MAX_PRIVATE_BYTES, "bytes in a private variable")
        self._variables.append(Variable(name, PRIVATE, type.size))
        return self._b.convert(ops.SPACECAST, self._variables[-1], pointer.lane.type)

    def _evaluate(self, instruction: Instruction) -> list[Value]:
        args = [self.operand(operand) for operand in instruction.operands]
        outer, self._b.fast_math = self._b.fast_math, _flags_of(instruction)
        results = _TRANSLATIONS[instruction.opcode](self, instruction, args)
        self._b.fast_math = outer
        self._b.charge(1)
        return _checked(results, instruction.type, "the result")

    def _lanewise(self, instruction: Instruction, args: _Args, function: Callable[..., Value]) -> list[Value]:
        operation, scalar = instruction.keyword or instruction.opcode, instruction.operands[0].type.lane
        if (scalar.type.kind == "float") != instruction.opcode.startswith("f"):
            raise CompileError(f"`{instruction.opcode}` cannot take {scalar}")
        return [function(self._b, operation, scalar, x, y) for x, y in _paired(*args)]

    def _cast(self, instruction: Instruction, args: _Args) -> list[Value]:
        source, target = instruction.operands[0].type.lane, instruction.type.lane
        cast, kinds = arithmetic.CASTS[instruction.opcode]
        if (_kind(source), _kind(target)) != kinds:
            raise CompileError(f"`{instruction.opcode}` cannot turn {source} into {target}")
        return [cast(self._b, value, source, target) for value in args[0]]

    def _bitcast(self, instruction: Instruction, args: _Args) -> list[Value]:
        return arithmetic.bitcast(self._b, args[0], instruction.operands[0].type, instruction.type)

    def _negate(self, instruction: Instruction, args: _Args) -> list[Value]:
        return [self._b.emit(ops.FNEG, value) for value in args[0]]

    def _freeze(self, instruction: Instruction, args: _Args) -> list[Value]:
        return [const(value.type, 0) if isinstance(value, Undef) else value for value in args[0]]

    def _select(self, instruction: Instruction, args: _Args) -> list[Value]:
        conditions, pairs = args[0], _paired(args[1], args[2])
        if len(conditions) == 1:
            conditions = conditions * len(pairs)
        return [self._b.emit(ops.SELECT, condition, *pair) for condition, pair in _paired(conditions, pairs)]

    def _index(self, instruction: Instruction, values: list[Value]) -> Value:
        """Returns the index of an `extractelement` or `insertelement`, as a 32-bit or 64-bit integer."""
        scalar = _integer(instruction.operands[-1].type)
        return arithmetic.widen(self._b, _single(values), scalar.bits, I64 if values[0].is_literal else I32)

    def _extract_element(self, instruction: Instruction, args: _Args) -> list[Value]:
        b, vector, index = self._b, args[0], self._index(instruction, args[1])
        if isinstance(index, Const):
            return [vector[index.bits] if index.bits < len(vector) else undef(vector[0].type)]
        chosen = vector[0]
        for position, value in enumerate(vector[1:], 1):
            chosen = b.emit(ops.SELECT, b.with_number(ops.IEQ, index, position), value, chosen)
        return [chosen]

    def _insert_element(self, instruction: Instruction, args: _Args) -> list[Value]:
        b, vector, new, index = self._b, args[0], _single(args[1]), self._index(instruction, args[2])
        if isinstance(index, Const):
            return [new if position == index.bits else old for position, old in enumerate(vector)]
        return [
            b.emit(ops.SELECT, b.with_number(ops.IEQ, index, position), new, old) for position, old in enumerate(vector)
        ]

    def _shuffle(self, instruction: Instruction, args: _Args) -> list[Value]:
        both, mask = args[0] + args[1], args[2]
        if not all(index.bits < len(both) if isinstance(index, Const) else index.is_literal for index in mask):
            raise CompileError("the mask of `shufflevector` must be constant, and within the two vectors")
        return [both[index.bits] if isinstance(index, Const) else undef(both[0].type) for index in mask]

    def _extract_value(self, instruction: Instruction, args: _Args) -> list[Value]:
        return args[0][_member(instruction)]

    def _insert_value(self, instruction: Instruction, args: _Args) -> list[Value]:
        values = list(args[0])
        values[_member(instruction)] = args[1]
        return values

    def _alloca(self, instruction: Instruction, args: _Args) -> list[Value]:
        return [self.allocate(instruction.name, instruction.pointee, instruction.type)]

    def _load(self, instruction: Instruction, args: _Args) -> list[Value]:
        return self._memory.load(instruction.type, _single(args[0]), instruction.volatile)

    def _store(self, instruction: Instruction, args: _Args) -> list[Value]:
        self._memory.store(instruction.operands[0].type, _single(args[1]), args[0], instruction.volatile)
        return []

    def _atomic(self, instruction: Instruction, args: _Args) -> list[Value]:
        pointer, parts = _single(args[0]), zip(instruction.type.parts, args[1], strict=True)
        memory = self._memory
        return [memory.atomic(instruction.keyword, memory.offset(pointer, part.offset), data) for part, data in parts]

    def _compare_exchange(self, instruction: Instruction, args: _Args) -> list[Value]:
        return self._memory.compare_exchange(*map(_single, args))

    def _fence(self, instruction: Instruction, args: _Args) -> list[Value]:
        return self._b.add(ops.FENCE).results

    def _element_pointer(self, instruction: Instruction, args: _Args) -> list[Value]:
        width = instruction.type.scalar_count
        if any(len(arg) not in (1, width) for arg in args):
            raise CompileError("the operands of `getelementptr` differ in length")
        return [self._address(instruction, [arg[lane % len(arg)] for arg in args]) for lane in range(width)]

    def _address(self, instruction: Instruction, args: list[Value]) -> Value:
        """Emits one lane of a `getelementptr`.

        The constant offset is added last, so that a load or store can fold it.
        """
        b, pointer, offset = self._b, args[0], 0
        if pointer.type.kind != "pointer":
            raise CompileError(f"expected a pointer, found {instruction.operands[0].type}")
        type: LlvmType = Array(0, instruction.pointee)
        for operand, value in zip(instruction.operands[1:], args[1:], strict=True):
            index = arithmetic.widen(b, value, _integer(operand.type).bits, int_type(pointer.type.bits), signed=True)
            if isinstance(type, Array):
                if isinstance(index, Const):
                    offset += index.number and index.number * type.stride
                else:
                    pointer = b.emit(ops.PTRADD, pointer, b.with_number(ops.IMUL, index, type.stride))
                type = type.element
            elif isinstance(index, Const):
                step, type = type.member(index.number)
                offset += step
            else:
                raise CompileError(f"an index into {type} must be constant")
        return self._memory.offset(pointer, offset)

    def _call(self, instruction: Instruction, args: _Args) -> list[Value]:
        return self._context.call(instruction, args)


def _flags_of(instruction: Instruction) -> frozenset[str]:
    """Returns the fast-math flags of the arithmetic that an instruction becomes."""
    if instruction.opcode == "call" and instruction.keyword.startswith("llvm.fmuladd."):
        return instruction.fast_math | {"contract"}
    return instruction.fast_math if instruction.opcode in _ARITHMETIC else FAST


def _checked(values: list[Value], type: LlvmType, what: str) -> list[Value]:
    if [value.type for value in values] != type.held_as:
        raise CompileError(f"{what} is not of type {type}")
    return values


def _single(values: list[Value]) -> Value:
    if len(values) != 1:
        raise CompileError("expected a scalar")
    return values[0]


def _paired(firsts: Sequence[_First], seconds: Sequence[_Second]) -> list[tuple[_First, _Second]]:
    if len(firsts) != len(seconds):
        raise CompileError("the operands differ in length")
    return list(zip(firsts, seconds, strict=True))


def _kind(scalar: Scalar) -> str:
    return "int" if scalar.type.kind == "bool" else scalar.type.kind


def _integer(type: LlvmType) -> Scalar:
    if _kind(type.lane) != "int":
        raise CompileError(f"expected an integer, found {type}")
    return type.lane


def _member(instruction: Instruction) -> slice:
    """Returns the range of scalars that the indices of `extractvalue` or `insertvalue` select."""
    type, start = instruction.operands[0].type, 0
    for index in instruction.indices:
        _, member = type.member(index)
        start, type = start + type.position(index), member
    return slice(start, start + type.scalar_count)


_TRANSLATIONS: dict[str, Callable[[Scope, Instruction, _Args], list[Value]]] = {
    **dict.fromkeys(BINARY, partial(Scope._lanewise, function=arithmetic.binary)),
    **dict.fromkeys(arithmetic.CASTS, Scope._cast),
    "icmp": partial(Scope._lanewise, function=arithmetic.compare_integers),
    "fcmp": partial(Scope._lanewise, function=arithmetic.compare_floats),
    "bitcast": Scope._bitcast,
    "fneg": Scope._negate,
    "freeze": Scope._freeze,
    "select": Scope._select,
    "extractelement": Scope._extract_element,
    "insertelement": Scope._insert_element,
    "shufflevector": Scope._shuffle,
    "extractvalue": Scope._extract_value,
    "insertvalue": Scope._insert_value,
    "alloca": Scope._alloca,
    "load": Scope._load,
    "store": Scope._store,
    "atomicrmw": Scope._atomic,
    "cmpxchg": Scope._compare_exchange,
    "fence": Scope._fence,
    "getelementptr": Scope._element_pointer,
    "call": Scope._call,
}
