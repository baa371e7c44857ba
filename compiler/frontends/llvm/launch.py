"""Provides the ids, sizes and arguments of a kernel's launch, as values or as memory to load them from.

A launch is taken to have three dimensions, whole workgroups and no global offset.
"""

from collections.abc import Callable
from functools import partial

from ...ir import Type, Value, Variable, const, ops
from ...ir.types import CONSTANT, I32
from .arithmetic import widen
from .emitter import Emitter
from .memory import Memory

Fields = list[tuple[int, int, Callable[["Launch"], Value]]]
"""The offset, size and value of each field of a packet."""


class Launch:
    def __init__(self, b: Emitter, memory: Memory, workgroup_size: tuple[int, int, int] | None) -> None:
        self._b = b
        self._memory = memory
        self._workgroup_size = workgroup_size
        self._blocks: dict[str, Variable] = {}

    @property
    def variables(self) -> list[Variable]:
        return list(self._blocks.values())

    def query(self, name: str, axis: int) -> Value:
        """Returns a system value, or `global_id` or `global_size`, which are computed from system values."""
        b = self._b
        if name == "global_size":
            return b.emit(ops.IMUL, self.query("workgroup_count", axis), self.query("workgroup_size", axis))
        if name == "global_id":
            start = b.emit(ops.IMUL, self.query("workgroup_id", axis), self.query("workgroup_size", axis))
            return b.emit(ops.IADD, start, self.query("local_id", axis))
        if self._workgroup_size and name == "workgroup_size":
            return const(I32, self._workgroup_size[axis])
        if self._workgroup_size and name == "local_id" and self._workgroup_size[axis] == 1:
            return const(I32, 0)
        return b.system(name, axis)

    def arguments(self, start: int, size: int) -> Variable:
        """Returns a variable that holds the kernel's arguments from an offset on."""

        def read(offset: int, type: Type) -> Value | None:
            return self._b.emit(ops.ARGUMENT, type=type, offset=start + offset) if 0 <= offset < size else None

        return self._block(f"arguments.{start}", size, read)

    def packet(self, name: str, size: int, fields: Fields) -> Variable:
        return self._block(name, size, partial(self._read, fields))

    def _block(self, name: str, size: int, read: Callable[[int, Type], Value | None]) -> Variable:
        if name not in self._blocks:
            self._blocks[name] = Variable(name, CONSTANT, size)
            self._memory.fields[self._blocks[name]] = read
        return self._blocks[name]

    def _read(self, fields: Fields, offset: int, type: Type) -> Value | None:
        """Returns the value that a load from a packet gives. A load may span several fields, or take part of one."""
        overlapping = [field for field in fields if offset - field[1] < field[0] < offset + type.size]
        if type.kind != "int" or sum(size for _, size, _ in overlapping) < type.size:
            return None
        b = self._b
        total: Value = const(type, 0)
        for start, _, value_in in overlapping:
            value, shift = value_in(self), 8 * (start - offset)
            if shift > -value.type.bits:  # what lies past a field's value is zero
                value = b.emit(ops.LSHR, value, const(I32, max(-shift, 0)))
                value = b.emit(ops.SHL, widen(b, value, 32, type), const(I32, max(shift, 0)))
                total = b.emit(ops.OR, value, total)
        return total
