"""Checks that a compiled program still does what its source does. See docs/internals/verification.md."""

from .addresses import APERTURES
from .checker import Checker, Verdict
from .dispatch import run_module
from .errors import InconclusiveError, MiscompileError
from .execution import Execution
from .world import World

__all__ = [
    "APERTURES",
    "Checker",
    "Execution",
    "InconclusiveError",
    "MiscompileError",
    "Verdict",
    "World",
    "run_module",
]
