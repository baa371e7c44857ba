"""The AMD GPUs: one back end in the manner of ACO, and a description of each chip. See docs/internals/amd.md."""

from .vega import VEGA

__all__ = ["VEGA"]
