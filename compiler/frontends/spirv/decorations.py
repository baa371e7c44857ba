"""The decorations that change what a shader means. All others are ignored."""

from collections.abc import Mapping

from .binary import Words

Decorations = Mapping[str, int]
"""Each with its first operand, or else zero."""

_NAMES = {
    2: "Block",
    3: "BufferBlock",
    4: "RowMajor",
    6: "ArrayStride",
    7: "MatrixStride",
    11: "BuiltIn",
    13: "NoPerspective",
    14: "Flat",
    15: "Patch",
    16: "Centroid",
    17: "Sample",
    19: "Restrict",
    20: "Aliased",
    21: "Volatile",
    24: "NonWritable",
    30: "Location",
    31: "Component",
    32: "Index",
    33: "Binding",
    34: "DescriptorSet",
    35: "Offset",
    42: "NoContraction",
    4999: "ExplicitInterpAMD",
    5271: "PerPrimitiveEXT",
    5285: "PerVertexKHR",
    5300: "NonUniform",
}


class DecorationTable:
    def __init__(self) -> None:
        self._found: dict[tuple[int, int | None], dict[str, int]] = {}

    def of(self, id: int, member: int | None = None) -> Decorations:
        return self._found.get((id, member), {})

    def decorate(self, operands: Words) -> None:
        self._add(operands[0], None, operands[1:])

    def decorate_member(self, operands: Words) -> None:
        self._add(operands[0], operands[1], operands[2:])

    def decorate_group(self, operands: Words) -> None:
        for id in operands[1:]:
            self._found.setdefault((id, None), {}).update(self.of(operands[0]))

    def decorate_group_members(self, operands: Words) -> None:
        for target in zip(operands[1::2], operands[2::2], strict=True):
            self._found.setdefault(target, {}).update(self.of(operands[0]))

    def _add(self, id: int, member: int | None, decoration: Words) -> None:
        if name := _NAMES.get(decoration[0]):
            self._found.setdefault((id, member), {})[name] = decoration[1] if len(decoration) > 1 else 0
