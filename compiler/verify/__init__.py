"""Checks that a compiled program still does what its source does. See docs/internals/verification.md."""

from .addresses import APERTURES
from .checker import Checker, Verdict
from .dispatch import run_module
from .errors import InconclusiveError, MiscompileError
from .execution import Execution
from .inputs import SeededInputs

__all__ = [
    "APERTURES",
    "Checker",
    "Execution",
    "InconclusiveError",
    "MiscompileError",
    "SeededInputs",
    "Verdict",
    "run_module",
]
