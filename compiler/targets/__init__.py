"""The simulated GPUs. `target` says what one is, `lowering` and `machine` are the back end that they share."""

from .target import BlockCycles, Code, Target

TARGETS: dict[str, Target] = {}

__all__ = ["TARGETS", "BlockCycles", "Code", "Target"]
