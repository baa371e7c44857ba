"""SPIR-V's types, each with its layout in memory. A value of any type is a flat list of scalars."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ... import limits
from ...errors import CompileError, UnsupportedError
from ...ir import Type
from ...ir.types import BOOL, BUFFER, GLOBAL, PRIVATE, RESOURCE, SHARED, UNIFORM, round_up
from .decorations import Decorations

_SPACES = {
    "Function": PRIVATE,
    "Private": PRIVATE,
    "Input": PRIVATE,
    "Output": PRIVATE,
    "Workgroup": SHARED,
    "Uniform": UNIFORM,
    "UniformConstant": UNIFORM,
    "PushConstant": UNIFORM,
    "StorageBuffer": BUFFER,
    "AtomicCounter": BUFFER,
    "PhysicalStorageBuffer": GLOBAL,
    "Image": RESOURCE,
}
_OPAQUE_KINDS = ("image", "sampler", "sampled image")


class ImageShape(NamedTuple):
    dim: str
    arrayed: bool
    multisampled: bool
    channels: int = 4
    """That its format has, if the shader names one."""


class Member(NamedTuple):
    type: SpirvType
    offset: int
    decorations: Decorations


@dataclass(eq=False, repr=False)
class SpirvType:
    kind: str
    scalar: Type | None = None
    """For a number, a bool, a pointer, an image or a sampler."""
    size: int = 0
    alignment: int = 1
    width: int = 0
    """Scalars in a value."""
    depth: int = 0
    has_opaque: bool = False

    element: SpirvType | None = None
    """For a vector, a matrix or an array."""
    count: int = 0
    """Zero for a runtime array."""
    stride: int = 0
    members: Sequence[Member] = ()
    decorations: Decorations | None = None

    storage: str = ""
    pointee: SpirvType | None = None
    image: ImageShape | None = None

    @cached_property
    def leaves(self) -> list[tuple[Type, int]]:
        """Each scalar of a value, with its offset in memory."""
        limits.enforce(self.width, limits.MAX_AGGREGATE_SCALARS, "scalars in one value")
        leaves = []
        pending = [(self, 0)]
        while pending:
            type, offset = pending.pop()
            if type.scalar is not None:
                leaves.append((type.scalar, offset))
            elif type.width:
                pending += [(part, offset + start) for part, start in reversed(type.parts())]
        return leaves

    @cached_property
    def scalars(self) -> list[Type]:
        return [scalar for scalar, _ in self.leaves]

    @cached_property
    def innermost(self) -> SpirvType:
        """What is left without the arrays round it."""
        type = self
        while type.kind == "array" and type.element:
            type = type.element
        return type

    @property
    def is_opaque(self) -> bool:
        """An image or a sampler, or an array of them."""
        return self.innermost.kind in _OPAQUE_KINDS

    def is_decorated(self, name: str) -> bool:
        return name in (self.decorations or ())

    def parts(self) -> list[tuple[SpirvType, int]]:
        """The elements or members, each with its offset in memory."""
        if self.element is None:
            return [(member.type, member.offset) for member in self.members]
        return [(self.element, index * self.stride) for index in range(self.count)]

    def find_part(self, indices: Sequence[int]) -> tuple[SpirvType, int]:
        """The part that these indices lead to, and where its scalars start."""
        type, start = self, 0
        for index in indices:
            if index >= (type.count or len(type.members)):
                raise CompileError(f"the index {index} is outside the {type.kind}")
            if type.element is None:
                type, start = type.members[index].type, start + type._member_starts[index]
            else:
                start += index * type.element.width
                type = type.element
        return type, start

    @cached_property
    def _member_starts(self) -> list[int]:
        return list(accumulate((member.type.width for member in self.members), initial=0))


def scalar_type(kind: str, scalar: Type, image: ImageShape | None = None) -> SpirvType:
    size = 4 if scalar is BOOL else scalar.size  # as a word, wherever other lanes or the application see it
    return SpirvType(kind, scalar, size, size, width=1, has_opaque=kind in _OPAQUE_KINDS, image=image)


def sampled_image_type(image: SpirvType) -> SpirvType:
    """Two scalars: the image and the sampler, which are the same where they were bound together."""
    return replace(struct_type([(image, {}), (image, {})], {}), kind="sampled image", image=image.image)


def pointer_type(storage: str, pointee: SpirvType | None, stride: int) -> SpirvType:
    if storage not in _SPACES:
        raise UnsupportedError(f"the storage class {storage} is not supported")
    space = _SPACES[storage]
    if storage == "UniformConstant" and pointee and pointee.is_opaque:
        space = RESOURCE
    elif storage == "Uniform" and pointee and pointee.innermost.is_decorated("BufferBlock"):
        space = BUFFER
    return replace(scalar_type("pointer", space), storage=storage, pointee=pointee, stride=stride)


def sequence_type(kind: str, element: SpirvType, count: int, stride: int | None = None) -> SpirvType:
    if stride is None:
        stride = round_up(element.size, element.alignment)
    size = (count - 1) * stride + element.size if count else 0
    type = SpirvType(kind, None, size, element.alignment, count * element.width, element=element, count=count)
    type.stride = stride
    return _holding(type, [element])


def struct_type(parts: Sequence[tuple[SpirvType, Decorations]], decorations: Decorations) -> SpirvType:
    members = []
    size = 0
    # An output may give some members an Offset, for transform feedback. That is no layout.
    is_explicit = all("Offset" in own for _, own in parts)
    for part, own in parts:
        if "MatrixStride" in own:
            part = _with_matrix_layout(part, own["MatrixStride"], "RowMajor" in own)
        members.append(Member(part, own["Offset"] if is_explicit else round_up(size, part.alignment), own))
        size = max(size, members[-1].offset + part.size)
    types = [member.type for member in members]
    alignment = max((type.alignment for type in types), default=1)
    width = sum(type.width for type in types)
    return _holding(SpirvType("struct", None, size, alignment, width, members=members, decorations=decorations), types)


def _holding(type: SpirvType, parts: Sequence[SpirvType]) -> SpirvType:
    type.depth = 1 + max((part.depth for part in parts), default=0)
    type.has_opaque = any(part.has_opaque for part in parts)
    limits.enforce(type.depth, limits.MAX_NESTING, "levels of types")
    limits.enforce(type.size, limits.MAX_VARIABLE_BYTES, "bytes in one type")
    return type


def _with_matrix_layout(type: SpirvType, stride: int, row_major: bool) -> SpirvType:
    """A member's decorations lay out the matrix inside its arrays. A row-major one has columns with gaps."""
    arrays = []
    while type.kind == "array" and type.element:
        arrays.append(type)
        type = type.element
    column = type.element
    if type.kind == "matrix" and column and column.element:
        if row_major:
            column, stride = sequence_type("vector", column.element, column.count, stride), column.stride
        type = sequence_type("matrix", column, type.count, stride)
    for array in reversed(arrays):
        type = sequence_type("array", type, array.count, array.stride)
    return type
