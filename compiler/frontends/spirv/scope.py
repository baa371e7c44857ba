"""What the ids of a module or a function stand for, and the builder that instructions are written through."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ... import limits
from ...errors import CompileError
from ...ir import Block, Builder, Const, Instr, Type, Value, ops
from ...ir.interface import FAST
from ...ir.typecheck import type_problem
from ...ir.types import BUFFER, GLOBAL
from ...ir.values import type_of
from .binary import Words
from .types import SpirvType

Scalars = list[Value]

_WRITES = frozenset((ops.STORE, ops.ATOMIC, ops.IMAGE_STORE, ops.IMAGE_ATOMIC))
_result_types: dict[tuple[object, ...], tuple[Type]] = {}


class CheckingBuilder(Builder):
    """Refuses ill-typed instructions while the place in the binary is still known, and counts the work done."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        self._instructions = 0
        self._scalars = 0
        self.writes_buffers = False
        """Some instruction so far may write to the memory of a storage buffer."""

    def charge(self, scalars: int) -> None:
        """Copying a composite takes time and memory, but no instruction, so it has an allowance of its own."""
        self._scalars += scalars
        if self._instructions > limits.MAX_INSTRUCTIONS or self._scalars > limits.MAX_SCALARS:
            limits.enforce(self._instructions, limits.MAX_INSTRUCTIONS, "instructions")
            limits.enforce(self._scalars, limits.MAX_SCALARS, "scalars in all values")

    def add(self, op: ops.Op, args: Sequence[Value] = (), types: Sequence[Type] = (), /, **attrs: Any) -> Instr:
        return self._insert(Instr(op, args, types, attrs))

    def _insert(self, instr: Instr) -> Instr:
        self._instructions += 1
        if instr.op in _WRITES:
            self.writes_buffers |= instr.args[0].type in (BUFFER, GLOBAL) or instr.attrs.get("dim") == "buffer"
        if self.fast_math is not FAST:
            instr.restrict(self.fast_math)
        self.block.insert(instr, self.before)
        return instr

    def emit(self, op: ops.Op, /, *args: Value, type: Type | None = None, **attrs: Any) -> Value:
        key = (op, type, args[0].type, args[1].type) if len(args) == 2 else (op, type, *map(type_of, args))
        types = _result_types.get(key)
        if types is None:
            inferred = type or op.signature.infer([arg.type for arg in args])
            assert inferred is not None
            instr = self.add_checked(op, args, (inferred,), attrs)
            _result_types[key] = (inferred,)
        else:
            instr = self._insert(Instr(op, args, types, attrs))
        return instr.results[0]

    def add_checked(self, op: ops.Op, args: Sequence[Value], types: Sequence[Type], attrs: Mapping[str, Any]) -> Instr:
        instr = self.add(op, args, types, **attrs)
        if problem := type_problem(instr):
            raise CompileError(problem)
        return instr


class Scope:
    def __init__(self, builder: CheckingBuilder, outer: Scope | None = None) -> None:
        self.b = builder
        self.types: dict[int, SpirvType] = outer.types if outer else {}
        self.refusals: dict[int, CompileError] = outer.refusals if outer else {}
        """Declarations that are not supported. They count only against an entry point that uses them."""
        self.values: dict[int, Scalars] = {}
        self.value_types: dict[int, SpirvType] = {}
        self._outer = outer

    def missing(self, id: int, what: str) -> CompileError:
        return self.refusals.get(id) or CompileError(f"%{id} is not {what} that is defined before this use")

    def type(self, id: int) -> SpirvType:
        if id not in self.types:
            raise self.missing(id, "a type")
        return self.types[id]

    def type_of(self, id: int) -> SpirvType:
        if id in self.value_types:
            return self.value_types[id]
        if self._outer is None:
            raise self.missing(id, "a value")
        return self._outer.type_of(id)

    def value(self, id: int) -> Scalars:
        """The list is shared, so don't change it."""
        found = self.values.get(id)
        return self._find_value(id) if found is None else found

    def _find_value(self, id: int) -> Scalars:
        if self._outer is None:
            raise self.missing(id, "a value")
        return self._outer.value(id)

    def scalar(self, id: int, kind: str | None = None) -> Value:
        scalars = self.value(id)
        if len(scalars) != 1 or kind not in (None, scalars[0].type.kind):
            raise CompileError(f"%{id} is not a single {kind or 'scalar'}")
        return scalars[0]

    def constants(self, id: int) -> list[int]:
        scalars = self.value(id)
        numbers = [scalar.bits for scalar in scalars if isinstance(scalar, Const) and scalar.type.kind == "int"]
        if len(numbers) != len(scalars):
            raise CompileError(f"%{id} is not an integer constant")
        return numbers

    def constant(self, id: int) -> int:
        (number,) = self.constants(id)
        return number

    def define(self, id: int, type: SpirvType, scalars: Scalars) -> None:
        check_fit(scalars, type.scalars, "the result")
        self.b.charge(len(scalars))
        self.values[id], self.value_types[id] = scalars, type


def check_fit(scalars: Scalars, expected: Sequence[Type], what: str) -> None:
    if list(map(type_of, scalars)) != expected:
        raise CompileError(f"{what} does not have the declared type")


_S = TypeVar("_S", bound=Scope, contravariant=True)
Handler = Callable[[_S, SpirvType, Words], Scalars]
"""Takes the result's type and the operands after the result's id."""


class Handlers(dict[str, Handler[_S]], Generic[_S]):
    """A table of instructions, by name."""

    def register(self, *names: str) -> Callable[[Handler[_S]], Handler[_S]]:
        def add(handler: Handler[_S]) -> Handler[_S]:
            self.update(dict.fromkeys(names, handler))
            return handler

        return add


def per_component(function: ops.Op | Callable[..., Value], arity: int | None = None) -> Handler[Scope]:
    """Applies an opcode, or a function of a builder and scalars, to each component. Scalar operands are repeated."""
    if isinstance(function, ops.Op):
        arity = len(function.signature.args)

    def handle(scope: Scope, type: SpirvType, operands: Words) -> Scalars:
        b, rows = scope.b, components(scope, type, operands, arity)
        if not isinstance(function, ops.Op):
            return [function(b, *row) for row in rows]
        if function.converts:
            return [b.emit(function, *row, type=type.scalars[0]) for row in rows]
        return [b.emit(function, *row) for row in rows]

    return handle


def components(scope: Scope, type: SpirvType, operands: Words, arity: int | None) -> list[tuple[Value, ...]]:
    """The operands of each of the result's components."""
    if len(operands) != arity:
        raise CompileError(f"it has {len(operands)} operands after its result, not {arity}")
    width = len(type.scalars)
    columns = []
    for id in operands:
        column = scope.value(id)
        columns.append(column * width if len(column) == 1 else column)
    return list(zip(*columns, strict=True))
