"""The AMD GPUs: one back end in the manner of ACO, and a description of each chip. See docs/internals/amd.md."""

from .rdna2 import RDNA2
from .vega import VEGA

__all__ = ["RDNA2", "VEGA"]
