"""Checks that a compiled program still does what its source does. See docs/internals/verification.md."""

from .addresses import PRIVATE_APERTURE, SHARED_APERTURE
from .checker import Checker, Verdict
from .dispatch import run_module
from .errors import InconclusiveError, MiscompileError
from .execution import Execution, derivative
from .world import World

__all__ = [
    "PRIVATE_APERTURE",
    "SHARED_APERTURE",
    "Checker",
    "Execution",
    "InconclusiveError",
    "MiscompileError",
    "Verdict",
    "World",
    "derivative",
    "run_module",
]
