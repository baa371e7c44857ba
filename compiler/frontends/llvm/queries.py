"""Translates the intrinsics and OpenCL functions that query the launch, and lays out AMDGPU's dispatch packet."""

from functools import partial

from ...ir import Value, Variable, const, ops
from ...ir.types import I32
from .arithmetic import widen
from .call import Call, Intrinsic, effect
from .launch import Fields, Launch

_AXES = "xyz"


def _per_axis(start: int, size: int, name: str) -> Fields:
    return [(start + axis * size, size, partial(Launch.query, name=name, axis=axis)) for axis in range(3)]


def _fixed(start: int, size: int, number: int) -> Fields:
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
    return _in_result_space(call, call.context.launch.packet("dispatch", 64, _DISPATCH_PACKET))


def _implicit_pointer(call: Call) -> list[Value]:
    fields = _IMPLICIT_ARGUMENTS if call.context.source.code_object_version >= 500 else _GLOBAL_OFFSETS
    return _in_result_space(call, call.context.launch.packet("implicit_arguments", 256, fields))


def _argument_pointer(call: Call) -> list[Value]:
    return _in_result_space(call, call.context.launch.arguments(0, call.context.argument_size))


def _query(name: str, axis: int, call: Call) -> list[Value]:
    return [call.context.launch.query(name, axis)]


def _query_dimension(name: str, call: Call) -> list[Value]:
    """Translates a query whose dimension is an argument. Past the third dimension, an id is 0 and a size is 1."""
    b, dimension = call.b, call.scalar(0)
    value: Value = const(I32, not name.endswith("_id"))
    for axis in range(3):
        value = b.emit(
            ops.SELECT, b.with_number(ops.IEQ, dimension, axis), call.context.launch.query(name, axis), value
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
