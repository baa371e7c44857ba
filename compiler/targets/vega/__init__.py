"""AMD Vega (GCN5, gfx900) with waves of 64 lanes, compiled in the manner of ACO. See docs/internals/vega.md."""

from ..target import Target
from .generate import KNOBS, generate
from .lowering import LOWERING

VEGA = Target("vega", "AMD Vega (GCN5), in waves of 64 lanes.", KNOBS, LOWERING, generate)
