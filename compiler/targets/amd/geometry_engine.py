"""Simulates the unit that launches a primitive shader's workgroup and takes its triangles."""

from collections.abc import Mapping

import numpy as np

from ...ir.arithmetic import Lanes, raw_bits
from ...verify import Execution, MiscompileError
from . import ngg_abi as abi
from .abi import Preload
from .ngg_abi import Field
from .wave import Fault, Wave

_VIEWPORT = int(raw_bits(np.array([64], np.float32))[0])
"""Half the width and height of a viewport so small that some triangles miss every pixel."""

CULLING: Mapping[Field, int] = {
    **dict.fromkeys((abi.CULLS_BACK, abi.CULLS_SMALL, abi.FRONT_IS_CCW), 1),
    **dict.fromkeys((*abi.VIEWPORT_SCALE, *abi.VIEWPORT_OFFSET), _VIEWPORT),
    abi.PRECISION: -8 % 2**abi.PRECISION.bits,
}
"""The driver's settings for a draw that culls."""

_SHIFTS = abi.CORNER_SPACING * np.arange(3)


def random_triangles(vertices: int, seed: int) -> Lanes:
    """Returns a row of three vertices for each triangle. There are fewer of them, so that the two counts differ."""
    return np.random.default_rng(seed).integers(vertices, size=(vertices - vertices // 8, 3))


class GeometryEngine:
    def __init__(self, run: Execution, triangles: Lanes, settings: Mapping[Field, int]) -> None:
        self._run, self._triangles, self._settings = run, triangles, settings
        self._allocation: tuple[int, int] | None = None
        """The vertices and the triangles for which the shader has reserved room."""
        self._exported: dict[int, int] = {}
        """The triangle of each lane that has exported one."""

    def preloaded(self, preload: Preload, wave: Wave) -> Lanes:
        vertices, primitives = self._run.inputs.lane_count, len(self._triangles)
        corners = self._triangles[(wave.first_lane + np.arange(wave.size)) % primitives]
        fields: dict[Field, Lanes | int] = {
            abi.GROUP_VERTICES: vertices,
            abi.GROUP_PRIMITIVES: primitives,
            abi.WAVE_VERTICES: wave.lane_count,
            abi.WAVE_PRIMITIVES: min(max(primitives - wave.first_lane, 0), wave.size),
            abi.WAVE_ID: wave.first_lane // wave.size,
            abi.WAVE_COUNT: -(-vertices // wave.size),
            abi.PACKED_PRIMITIVE: (corners << _SHIFTS).sum(axis=1),
            **dict(zip(abi.CORNERS, corners.T, strict=True)),
            **self._settings,
        }
        word = sum(value << field.offset for field, value in fields.items() if field.preload == preload)
        return np.atleast_1d(word).astype(np.uint32)

    def allocate(self, message: int) -> None:
        if self._allocation is not None:
            raise Fault("reserves room a second time")
        primitives, vertices = divmod(message, 2**abi.PRIMITIVE_COUNT_SHIFT)
        self._allocation = vertices, primitives

    def export_primitives(self, lanes: Lanes, words: Lanes) -> None:
        if self._allocation is None:
            raise Fault("comes before room is reserved")
        self._exported.update(zip(lanes.tolist(), words.tolist(), strict=True))

    def kept(self) -> list[int]:
        """Returns the triangles that were not culled."""
        return [lane for lane, word in sorted(self._exported.items()) if not word & abi.NULL_PRIMITIVE]

    def vertex_of_each_lane(self) -> Lanes:
        """Returns which vertex each exporting lane had in the end, after checking that the exports fit together."""
        vertices, primitives = self._allocation or (-1, -1)
        if primitives != len(self._triangles) * bool(vertices) or sorted(self._exported) != list(range(primitives)):
            raise MiscompileError("miscompiled by the back end: it does not export the triangles that it should")
        if any((has != (self._run.inputs.lanes < vertices)).any() for has in self._run.has_output.values()):
            raise MiscompileError("miscompiled by the back end: it does not export the vertices that it has room for")
        kept = self.kept()
        before = self._triangles[kept]
        after = np.array([self._exported[lane] for lane in kept], int)[:, None] >> _SHIFTS & 2**abi.CORNER_SPACING - 1
        survivors = np.unique(before) if self._settings else self._run.inputs.lanes
        is_whole = self._settings or len(kept) == primitives
        if not is_whole or len(survivors) != vertices or (np.searchsorted(survivors, before) != after).any():
            raise MiscompileError("miscompiled by the back end: its triangles have the wrong vertices")
        return survivors
