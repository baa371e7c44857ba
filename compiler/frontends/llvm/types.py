"""Defines LLVM's types: where their scalars lie in memory, and which IR types hold them."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from ... import limits
from ...errors import CompileError
from ...ir import Type
from ...ir.types import round_up
from .errors import unsupported


class Part(NamedTuple):
    offset: int
    scalar: Scalar


class LlvmType:
    """The base of all types. By itself it is a type without a size, such as a function or an opaque struct."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __str__(self) -> str:
        return self.name

    @cached_property
    def size(self) -> int:
        """The allocation size: the bytes from one element of an array to the next."""
        raise CompileError(f"the type {self} has no size")

    @cached_property
    def alignment(self) -> int:
        return self.size

    @cached_property
    def scalar_count(self) -> int:
        raise unsupported(f"a value of type {self}")

    @cached_property
    def parts(self) -> list[Part]:
        """The scalars of this type. A value is translated into one IR value for each."""
        limits.enforce(self.scalar_count, limits.MAX_AGGREGATE_SCALARS, "scalars in one value")
        return self._flatten() if self.scalar_count else []

    @cached_property
    def held_as(self) -> list[Type]:
        return [part.scalar.type for part in self.parts]

    @property
    def lane(self) -> Scalar:
        """What an arithmetic instruction works on: the type itself, or a vector's element."""
        raise CompileError(f"expected a scalar or a vector, found {self}")

    def member(self, index: int) -> tuple[int, LlvmType]:
        """Returns a field's or element's offset and type."""
        raise CompileError(f"the type {self} cannot be indexed")

    def position(self, index: int) -> int:
        """Returns the index of a member's first scalar in `parts`."""
        return index * self.member(index)[1].scalar_count

    def _flatten(self) -> list[Part]:
        raise NotImplementedError


class Scalar(LlvmType):
    """An integer, a float or a pointer. An integer of an odd width is held zero-extended in the next wider type."""

    scalar_count = 1

    def __init__(self, name: str, bits: int, type: Type | None, alignment: int, pointee: LlvmType | None = None):
        super().__init__(name)
        self.bits = bits
        self.alignment = alignment
        self.size = round_up(self.stored_size, alignment)
        self.pointee = pointee
        """Known only for typed pointers."""
        self._type = type

    @property
    def type(self) -> Type:
        if self._type is None:
            raise unsupported(f"the type {self}")
        return self._type

    @property
    def stored_size(self) -> int:
        return (self.bits + 7) // 8

    @property
    def lane(self) -> Scalar:
        return self

    def _flatten(self) -> list[Part]:
        return [Part(0, self)]


class Array(LlvmType):
    def __init__(self, count: int, element: LlvmType, brackets: str = "[]") -> None:
        super().__init__(f"{brackets[0]}{count} x {element}{brackets[1]}")
        self.count = count
        self.element = element

    @cached_property
    def size(self) -> int:
        return self.count * self.stride

    @cached_property
    def stride(self) -> int:
        return self.element.size

    @cached_property
    def alignment(self) -> int:
        return self.element.alignment

    @cached_property
    def scalar_count(self) -> int:
        return self.count * self.element.scalar_count

    def member(self, index: int) -> tuple[int, LlvmType]:
        if not 0 <= index < self.count:
            raise CompileError(f"the type {self} has no element {index}")
        return index * self.stride, self.element

    def _flatten(self) -> list[Part]:
        inner = self.element.parts
        return [Part(index * self.stride + offset, scalar) for index in range(self.count) for offset, scalar in inner]


class Vector(Array):
    def __init__(self, count: int, element: Scalar, alignment: int) -> None:
        super().__init__(count, element, "<>")
        self.alignment = alignment
        self.stride = element.stored_size
        self.size = round_up((count * element.bits + 7) // 8, alignment)

    @property
    def lane(self) -> Scalar:
        return self.element.lane


class Struct(LlvmType):
    def __init__(self, name: str, fields: list[LlvmType], packed: bool) -> None:
        super().__init__(name)
        self.fields = fields
        self.packed = packed

    @cached_property
    def size(self) -> int:
        return round_up(self._offsets[-1] + self.fields[-1].size, self.alignment) if self.fields else 0

    @cached_property
    def alignment(self) -> int:
        return 1 if self.packed else max([field.alignment for field in self.fields], default=1)

    @cached_property
    def scalar_count(self) -> int:
        return self._positions[-1]

    def member(self, index: int) -> tuple[int, LlvmType]:
        if not 0 <= index < len(self.fields):
            raise CompileError(f"the type {self} has no field {index}")
        return self._offsets[index], self.fields[index]

    def position(self, index: int) -> int:
        return self._positions[index]

    @cached_property
    def _offsets(self) -> list[int]:
        offsets, end = [], 0
        for field in self.fields:
            offsets.append(end if self.packed else round_up(end, field.alignment))
            end = offsets[-1] + field.size
        return offsets

    @cached_property
    def _positions(self) -> list[int]:
        positions = [0]
        for field in self.fields:
            positions.append(positions[-1] + field.scalar_count)
        return positions

    def _flatten(self) -> list[Part]:
        placed = zip(self._offsets, self.fields, strict=True)
        return [Part(start + offset, scalar) for start, field in placed for offset, scalar in field.parts]


class FunctionType(LlvmType):
    def __init__(self, result: LlvmType) -> None:
        super().__init__(f"{result} (...)")
        self.result = result


VOID = Struct("void", [], packed=False)
METADATA = Struct("metadata", [], packed=False)
"""Like `void`, it has no parts."""
