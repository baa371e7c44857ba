"""Defines what the hardware and the driver pass to a primitive shader (NGG), and the IR opcodes that reach them."""

from typing import Any, NamedTuple

from ...ir import ops
from ...ir.signatures import Signature
from .abi import Preload

GROUP_LANES = 128
"""In a workgroup that culls."""


class Field(NamedTuple):
    """Some bits of a register that a wave starts with."""

    preload: Preload
    offset: int = 0
    bits: int = 32


_GROUP, _WAVE, _SETTINGS = (Preload("ngg", (name,)) for name in ("group", "wave", "settings"))
GROUP_VERTICES, GROUP_PRIMITIVES = Field(_GROUP, 12, 9), Field(_GROUP, 22, 9)
WAVE_VERTICES, WAVE_PRIMITIVES = Field(_WAVE, 0, 8), Field(_WAVE, 8, 8)
WAVE_ID, WAVE_COUNT = Field(_WAVE, 24, 4), Field(_WAVE, 28, 4)

CULLS_ANY = Field(_SETTINGS, 0, 3)
CULLS_FRONT, CULLS_BACK, CULLS_SMALL, FRONT_IS_CCW = (Field(_SETTINGS, bit, 1) for bit in range(4))
PRECISION = Field(_SETTINGS, 24, 8)
"""The rasteriser's, as a signed power of two."""
VIEWPORT_SCALE, VIEWPORT_OFFSET = (
    [Field(Preload("ngg", (name, axis))) for axis in "xy"] for name in ("scale", "offset")
)

CORNERS = [Field(Preload("primitive", (corner // 2,)), 16 * (corner % 2), 16) for corner in range(3)]
"""The places in the workgroup of the vertices of a lane's triangle."""
PACKED_PRIMITIVE = Field(Preload("primitive", ("packed",)))
"""The same, ready to be exported. A shader that does not cull gets this."""

CORNER_SPACING = 10
"""Bits from one corner to the next in an exported triangle."""
NULL_PRIMITIVE = 1 << 31
PRIMITIVE_COUNT_SHIFT = 12
"""Within M0, above the count of vertices, in the message that reserves room for the exports."""


def _op(name: str, signature: str, effect: ops.Effect = ops.Effect.WRITE, **attrs: Any) -> ops.Op:
    return ops.Op(name, Signature(signature), effect, attrs, 1)


PRELOAD = _op("preload", "A ... -> A", ops.Effect.NONE, preload=ops.REQUIRED)
"""For a VGPR it takes the lane's number, only so that it counts as divergent."""
COUNT_BELOW = _op("count_below", "bool i32 -> i32", ops.Effect.SUBGROUP)
"""Adds the number of lower lanes in which the bool is true."""
ALLOCATE = _op("allocate", "i32 ->")
SET_VERTEX = _op("set_vertex", "i32 i32 ->")
"""Replaces the vertex and instance ids for the code that follows."""
EXPORT_PRIMITIVE = _op("export_primitive", "i32 ->")
EXPORT_VERTEX = _op("export_vertex", "->")
