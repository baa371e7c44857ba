"""The built-in inputs, in terms of the IR's system values."""

from collections.abc import Callable
from functools import partial

from ...errors import CompileError, UnsupportedError
from ...ir import Builder, Value, Variable, const, ops
from ...ir.interface import SYSTEM_VALUES
from ...ir.types import BOOL, F32, I32, I64, PRIVATE

_SYSTEM_VALUES = {
    "VertexIndex": "vertex_index",
    "VertexId": "vertex_index",
    "InstanceIndex": "instance_index",
    "BaseVertex": "base_vertex",
    "BaseInstance": "base_instance",
    "DrawIndex": "draw_index",
    "ViewIndex": "view_index",
    "FragCoord": "frag_coord",
    "PointCoord": "point_coord",
    "FrontFacing": "front_facing",
    "SampleId": "sample_id",
    "SamplePosition": "sample_position",
    "SampleMask": "sample_mask",
    "PrimitiveId": "primitive_id",
    "Layer": "layer",
    "ViewportIndex": "viewport",
    "WorkgroupId": "workgroup_id",
    "NumWorkgroups": "workgroup_count",
    "SubgroupLocalInvocationId": "lane_id",
    "SubgroupSize": "subgroup_size",
}

_CLIP_DISTANCE_LOCATION, _CULL_DISTANCE_LOCATION = 32, 34
"""A fragment shader reads the distances as varyings, from the locations after those that Vulkan drivers offer."""


def system(b: Builder, name: str, component: int = 0) -> Value:
    if component >= SYSTEM_VALUES[name].components:
        raise CompileError(f"the built-in {name} has no component {component}")
    return b.emit(ops.SYSTEM, type=SYSTEM_VALUES[name].type, name=name, component=component)


class BuiltIns:
    def __init__(self, workgroup_size: tuple[int, int, int] | None) -> None:
        self._size = workgroup_size or (1, 1, 1)
        self.demoted = Variable("demoted", PRIVATE, BOOL.size, initializer=bytes(BOOL.size))

    def read(self, b: Builder, name: str, component: int) -> Value:
        if name in _SYSTEM_VALUES:
            return system(b, _SYSTEM_VALUES[name], component)
        if name not in _DERIVED:
            raise UnsupportedError(f"the built-in input {name} is not supported")
        return _DERIVED[name](self, b, component)

    def is_helper(self, b: Builder, component: int = 0) -> Value:
        return b.emit(ops.OR, system(b, "helper_invocation"), b.load(BOOL, self.demoted))

    def _workgroup_size(self, b: Builder, component: int) -> Value:
        return const(I32, self._size[component])

    def _global_id(self, b: Builder, component: int) -> Value:
        first = b.emit(ops.IMUL, system(b, "workgroup_id", component), self._workgroup_size(b, component))
        return b.emit(ops.IADD, first, self._local_id(b, component))

    def _local_id(self, b: Builder, component: int) -> Value:
        return system(b, "local_id", component) if self._size[component] > 1 else const(I32, 0)

    def _local_index(self, b: Builder, component: int) -> Value:
        index = self._local_id(b, 2)
        for axis in (1, 0):
            index = b.emit(ops.IADD, b.emit(ops.IMUL, index, self._workgroup_size(b, axis)), self._local_id(b, axis))
        return index

    def _subgroup_id(self, b: Builder, component: int) -> Value:
        return b.emit(ops.READ_FIRST, _in_subgroups(b, self._local_index(b, 0)))  # so that it is seen to be uniform

    def _subgroup_count(self, b: Builder, component: int) -> Value:
        x, y, z = self._size
        return b.emit(ops.IADD, _in_subgroups(b, const(I32, x * y * z - 1)), const(I32, 1))


def _in_subgroups(b: Builder, lanes: Value) -> Value:
    return b.emit(ops.LSHR, lanes, b.emit(ops.FIND_LSB, system(b, "subgroup_size")))


def lanes_below(b: Builder, inclusive: bool = False) -> Value:
    """A 64-bit mask."""
    return b.emit(ops.NOT, b.emit(ops.SHL, const(I64, -2 if inclusive else -1), system(b, "lane_id")))


def all_lanes(b: Builder) -> Value:
    return b.emit(ops.LSHR, const(I64, -1), b.emit(ops.ISUB, const(I32, 64), system(b, "subgroup_size")))


def _lane_mask(mask: Callable[[Builder], Value], _: BuiltIns, b: Builder, component: int) -> Value:
    return b.emit((ops.LOW, ops.HIGH)[component], mask(b)) if component < 2 else const(I32, 0)


def _distance(location: int, _: BuiltIns, b: Builder, index: int) -> Value:
    return b.emit(ops.INPUT, type=F32, location=location + index // 4, component=index % 4, interpolation="smooth")


_DERIVED: dict[str, Callable[[BuiltIns, Builder, int], Value]] = {
    "InstanceId": lambda _, b, __: b.emit(ops.ISUB, system(b, "instance_index"), system(b, "base_instance")),
    "DeviceIndex": lambda *_: const(I32, 0),
    "HelperInvocation": BuiltIns.is_helper,
    "ClipDistance": partial(_distance, _CLIP_DISTANCE_LOCATION),
    "CullDistance": partial(_distance, _CULL_DISTANCE_LOCATION),
    "WorkgroupSize": BuiltIns._workgroup_size,
    "GlobalInvocationId": BuiltIns._global_id,
    "LocalInvocationId": BuiltIns._local_id,
    "LocalInvocationIndex": BuiltIns._local_index,
    "SubgroupId": BuiltIns._subgroup_id,
    "NumSubgroups": BuiltIns._subgroup_count,
    "SubgroupEqMask": partial(_lane_mask, lambda b: b.emit(ops.SHL, const(I64, 1), system(b, "lane_id"))),
    "SubgroupLtMask": partial(_lane_mask, lanes_below),
    "SubgroupLeMask": partial(_lane_mask, lambda b: lanes_below(b, inclusive=True)),
    "SubgroupGeMask": partial(_lane_mask, lambda b: b.emit(ops.XOR, all_lanes(b), lanes_below(b))),
    "SubgroupGtMask": partial(_lane_mask, lambda b: b.emit(ops.XOR, all_lanes(b), lanes_below(b, inclusive=True))),
}
