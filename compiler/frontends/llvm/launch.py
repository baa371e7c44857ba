"""What a kernel can ask about its launch: ids and sizes, directly or through AMDGPU's dispatch packet.

A launch is taken to have three dimensions, whole workgroups and no global offset.
"""

from collections.abc import Callable
from functools import partial

from ...ir import Type, Value, Variable, const, ops
from ...ir.types import CONSTANT, I32
from .arithmetic import widen
from .call import Call, Intrinsic, effect
from .emitter import Emitter
from .memory import Memory

_AXES = "xyz"
_Fields = list[tuple[int, int, Callable[["Launch"], Value]]]
"""Each one's offset, size and value."""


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
        """A system value, or one of the two that follow from them."""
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
        """The kernel's arguments from an offset on, as memory."""

        def read(offset: int, type: Type) -> Value | None:
            return self._b.emit(ops.ARGUMENT, type=type, offset=start + offset) if 0 <= offset < size else None

        return self._block(f"arguments.{start}", size, read)

    def packet(self, name: str, size: int, fields: _Fields) -> Variable:
        return self._block(name, size, partial(self._read, fields))

    def _block(self, name: str, size: int, read: Callable[[int, Type], Value | None]) -> Variable:
        if name not in self._blocks:
            self._blocks[name] = Variable(name, CONSTANT, size)
            self._memory.fields[self._blocks[name]] = read
        return self._blocks[name]

    def _read(self, fields: _Fields, offset: int, type: Type) -> Value | None:
        """A load may take several fields at once, or a part of one."""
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


def _per_axis(start: int, size: int, name: str) -> _Fields:
    return [(start + axis * size, size, partial(Launch.query, name=name, axis=axis)) for axis in range(3)]


def _fixed(start: int, size: int, number: int) -> _Fields:
    return [(start, size, lambda _: const(I32, number))]


_DISPATCH_PACKET = [
    *_fixed(2, 2, len(_AXES)),
    *_per_axis(4, 2, "workgroup_size"),
    *_fixed(10, 2, 0),
    *_per_axis(12, 4, "global_size"),
]
_GLOBAL_OFFSETS = _fixed(0, 24, 0)
_IMPLICIT_ARGUMENTS = [
    *_per_axis(0, 4, "workgroup_count"),
    *_per_axis(12, 2, "workgroup_size"),
    *_fixed(18, 6, 0),  # the size of a partial workgroup
    *_fixed(40, 24, 0),  # the global offsets
    *_fixed(64, 2, len(_AXES)),
]


def _in_result_space(call: Call, variable: Variable) -> list[Value]:
    return [call.b.convert(ops.SPACECAST, variable, call.type.lane.type)]


def _dispatch_pointer(call: Call) -> list[Value]:
    return _in_result_space(call, call.program.launch.packet("dispatch", 64, _DISPATCH_PACKET))


def _implicit_pointer(call: Call) -> list[Value]:
    fields = _IMPLICIT_ARGUMENTS if call.program.source.code_object_version >= 500 else _GLOBAL_OFFSETS
    return _in_result_space(call, call.program.launch.packet("implicit_arguments", 256, fields))


def _argument_pointer(call: Call) -> list[Value]:
    return _in_result_space(call, call.program.launch.arguments(0, call.program.argument_size))


def _query(name: str, axis: int, call: Call) -> list[Value]:
    return [call.program.launch.query(name, axis)]


def _query_dimension(name: str, call: Call) -> list[Value]:
    """Past the third dimension, an id is 0 and a size is 1."""
    b, dimension = call.b, call.scalar(0)
    value: Value = const(I32, not name.endswith("_id"))
    for axis in range(3):
        value = b.emit(
            ops.SELECT, b.with_number(ops.IEQ, dimension, axis), call.program.launch.query(name, axis), value
        )
    return [widen(b, value, 32, call.type.lane.type)]


_QUERIES = {
    "amdgcn.workitem.id": "local_id",
    "amdgcn.workgroup.id": "workgroup_id",
    "r600.read.tidig": "local_id",
    "r600.read.tgid": "workgroup_id",
    "r600.read.local.size": "workgroup_size",
    "r600.read.ngroups": "workgroup_count",
    "r600.read.global.size": "global_size",
    "nvvm.read.ptx.sreg.tid": "local_id",
    "nvvm.read.ptx.sreg.ctaid": "workgroup_id",
    "nvvm.read.ptx.sreg.ntid": "workgroup_size",
    "nvvm.read.ptx.sreg.nctaid": "workgroup_count",
}
INTRINSICS: dict[str, Intrinsic] = {
    **{
        f"{prefix}.{letter}": partial(_query, name, axis)
        for prefix, name in _QUERIES.items()
        for axis, letter in enumerate(_AXES)
    },
    "amdgcn.dispatch.ptr": _dispatch_pointer,
    "amdgcn.implicitarg.ptr": _implicit_pointer,
    "amdgcn.kernarg.segment.ptr": _argument_pointer,
    "amdgcn.s.barrier": effect(ops.BARRIER),
    "nvvm.barrier0": effect(ops.BARRIER),
}
OPENCL_FUNCTIONS: dict[str, Intrinsic] = {
    "get_global_id": partial(_query_dimension, "global_id"),
    "get_global_size": partial(_query_dimension, "global_size"),
    "get_local_id": partial(_query_dimension, "local_id"),
    "get_local_size": partial(_query_dimension, "workgroup_size"),
    "get_group_id": partial(_query_dimension, "workgroup_id"),
    "get_num_groups": partial(_query_dimension, "workgroup_count"),
    "barrier": effect(ops.BARRIER),
    "work_group_barrier": effect(ops.BARRIER),
    "mem_fence": effect(ops.FENCE),
}
