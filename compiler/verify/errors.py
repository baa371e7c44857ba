"""Defines the two ways in which a check ends without a match."""

from ..errors import CompileError


class MiscompileError(CompileError):
    """The compiled program does something that the source does not allow."""

    status = "miscompiled"


class InconclusiveError(Exception):
    """A run proves nothing either way. The message says why."""


class EndlessLoopError(InconclusiveError):
    """A run is in a loop that it can never leave, so more steps would not help."""

    def __init__(self, steps: int) -> None:
        super().__init__("it enters a loop that never ends")
        self.steps = steps
