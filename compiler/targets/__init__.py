"""Lists the simulated GPUs. `target` says what one is, `lowering` and `machine` are the back end that they share."""

from .amd import RDNA2, VEGA
from .gen9 import GEN9
from .target import BlockCycles, Code, Listing, Target

TARGETS: dict[str, Target] = {target.name: target for target in (VEGA, GEN9, RDNA2)}

__all__ = ["TARGETS", "BlockCycles", "Code", "Listing", "Target"]
