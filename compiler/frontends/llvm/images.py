"""Translates AMDGPU's image intrinsics, whose names say which arguments they have: `image.sample.c.l.2darray`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from ...errors import CompileError
from ...ir import Type, Value, const, ops, undef
from ...ir.interface import IMAGE_ROLES
from ...ir.types import F32, I32, float_type, int_type
from .. import mathlib
from .call import Call, Intrinsic
from .errors import unsupported
from .types import Scalar, Vector


class _Shape(NamedTuple):
    dim: str
    axes: int
    further: tuple[str, ...] = ()
    """The roles that follow the coordinates."""


_SHAPES = {
    "1d": _Shape("1d", 1),
    "2d": _Shape("2d", 2),
    "3d": _Shape("3d", 3),
    "cube": _Shape("2d", 2, ("layer",)),  # the face has been chosen already
    "1darray": _Shape("1d", 1, ("layer",)),
    "2darray": _Shape("2d", 2, ("layer",)),
    "2dmsaa": _Shape("2d", 2, ("sample",)),
    "2darraymsaa": _Shape("2d", 2, ("layer", "sample")),
}
_NAME = re.compile(rf"amdgcn\.image\.(\w+)((?:\.\w+)*?)\.({'|'.join(_SHAPES)})")
_SAMPLE_MODIFIERS = ("c", "b", "l", "lz", "d", "cd", "cl", "o")
_ATOMICS = {
    **{name: name for name in ("add", "and", "or", "xor", "smin", "smax", "umin", "umax", "fmin", "fmax")},
    "swap": "exchange",
    "cmpswap": "compare_exchange",
}
_CHANNELS = 4


class _Access:
    """Takes a call's arguments from left to right, and gives them their roles."""

    def __init__(self, call: Call, shape: _Shape, modifiers: list[str]) -> None:
        self.call = call
        self.shape = shape
        self.modifiers = modifiers
        self.roles: dict[str, list[Value]] = {}
        self.indices: Iterator[int] = count()

    def take(self, role: str, number: int = 1) -> None:
        self.roles[role] = [self.resized(self.call.scalar(next(self.indices)), 32) for _ in range(number)]

    def resized(self, value: Value, bits: int) -> Value:
        """Converts a value to a bit width. The IR's image instructions take and return only 32 bits."""
        if value.type.kind == "float":
            return self.call.b.convert(ops.FCONVERT, value, float_type(bits))
        return mathlib.resize(self.call.b, value, int_type(bits))

    def take_if(self, modifier: str, role: str) -> None:
        if modifier in self.modifiers:
            self.take(role)

    def take_position(self) -> None:
        self.take("coord", self.shape.axes)
        for role in self.shape.further:
            self.take(role)
        self.take_if("mip", "lod")

    def take_descriptor(self, role: str) -> None:
        self.roles[role] = [self.call.context.resources.handle(self.call.values(next(self.indices)))]

    def take_channels(self) -> list[int]:
        mask = self.call.constant(next(self.indices))
        return [channel for channel in range(_CHANNELS) if mask >> channel & 1]

    def emit(self, op: ops.Op, types: list[Type], **attrs: Any) -> list[Value]:
        ordered = [(role, value) for role in IMAGE_ROLES for value in self.roles.get(role, ())]
        roles, args = zip(*ordered, strict=True)
        return self.call.b.add(op, args, types, dim=self.shape.dim, roles=roles, **attrs).results

    @property
    def texel_type(self) -> Type:
        type = self.call.type
        if not isinstance(type, Scalar | Vector) or type.lane.bits not in (16, 32):
            raise unsupported(f"an image access that returns {type}")
        return F32 if type.lane.type.kind == "float" else I32

    def results(self, texel: list[Value], channels: Iterable[int]) -> list[Value]:
        """Returns the chosen channels of a texel, packed at the front of the call's result."""
        types = self.call.type.held_as
        chosen = [self.call.b.bitcast(texel[channel], self.texel_type) for channel in channels if channel < len(texel)]
        chosen = [self.resized(value, self.call.type.lane.bits) for value in chosen]
        return (chosen + list(map(undef, types)))[: len(types)]


def _sample(op: ops.Op, access: _Access) -> list[Value]:
    b, axes, modifiers = access.call.b, access.shape.axes, access.modifiers
    channels = access.take_channels()
    access.take_if("o", "offset")
    if "o" in modifiers:
        (packed,) = access.roles["offset"]
        access.roles["offset"] = [b.emit(ops.SBFE, packed, const(I32, 8 * axis), const(I32, 6)) for axis in range(axes)]
    access.take_if("b", "bias")
    access.take_if("c", "compare")
    if "d" in modifiers or "cd" in modifiers:
        access.take("ddx", axes)
        access.take("ddy", axes)
    access.take_position()
    access.take_if("l", "lod")
    access.take_if("cl", "min_lod")
    if "lz" in modifiers and op is ops.SAMPLE:
        access.roles["lod"] = [const(F32, 0)]
    access.take_descriptor("image")
    access.take_descriptor("sampler")
    if op is ops.GATHER:
        if len(channels) != 1:
            raise CompileError("a gather takes one channel")
        corners = access.emit(op, [access.texel_type] * _CHANNELS, component=channels[0])
        return access.results(corners, range(_CHANNELS))
    return access.results(access.emit(op, [access.texel_type] * (1 if "c" in modifiers else _CHANNELS)), channels)


def _load(access: _Access) -> list[Value]:
    channels = access.take_channels()
    access.take_position()
    access.take_descriptor("image")
    return access.results(access.emit(ops.IMAGE_LOAD, [access.texel_type] * _CHANNELS), channels)


def _store(access: _Access) -> list[Value]:
    data = access.call.values(next(access.indices))
    channels = access.take_channels()
    if not channels or channels != list(range(len(channels))):
        raise unsupported("an image store that skips a channel")
    access.roles["data"] = [access.resized(value, 32) for value in data[: len(channels)]]
    access.take_position()
    access.take_descriptor("image")
    return access.emit(ops.IMAGE_STORE, [])


def _atomic(access: _Access) -> list[Value]:
    operation = _ATOMICS[access.modifiers[0]]
    for role in ("data", "expected") if operation == "compare_exchange" else ("data",):
        access.take(role)
    access.take_position()
    access.take_descriptor("image")
    return access.emit(ops.IMAGE_ATOMIC, [access.texel_type], operation=operation)


def _size(access: _Access) -> list[Value]:
    """Translates `getresinfo`. Its channels are the width, height, depth or layers, and the number of levels."""
    channels = access.take_channels()
    access.take("lod")
    access.take_descriptor("image")
    sizes = access.emit(ops.IMAGE_SIZE, [I32] * (access.shape.axes + ("layer" in access.shape.further)))
    del access.roles["lod"]
    levels = access.emit(ops.IMAGE_LEVELS, [I32])
    return access.results([*sizes, *[const(I32, 0)] * (3 - len(sizes)), *levels], channels)


# Each kind of access, with the modifiers that it may have.
_KINDS: dict[str, tuple[Callable[[_Access], list[Value]], tuple[str, ...]]] = {
    "sample": (partial(_sample, ops.SAMPLE), _SAMPLE_MODIFIERS),
    "gather4": (partial(_sample, ops.GATHER), _SAMPLE_MODIFIERS),
    "load": (_load, ("mip",)),
    "store": (_store, ("mip",)),
    "atomic": (_atomic, tuple(_ATOMICS)),
    "getresinfo": (_size, ()),
}


def find(name: str) -> Intrinsic | None:
    match = _NAME.fullmatch(name)
    if match is None or match[1] not in _KINDS:
        return None
    (translate, known), modifiers = _KINDS[match[1]], match[2].split(".")[1:]
    if not set(modifiers).issubset(known) or (translate is _atomic and not modifiers):
        return None
    return lambda call: translate(_Access(call, _SHAPES[match[3]], modifiers))
