"""Defines the two ways in which a check ends without a match."""

from ..errors import CompileError
from ..ir import Block


class MiscompileError(CompileError):
    """The compiled program does something that the source does not allow."""

    status = "miscompiled"


class InconclusiveError(Exception):
    """A run proves nothing either way. The message says why."""


class StepLimitError(InconclusiveError):
    """A run has used up its steps."""

    def __init__(self, limit: int, blocks_run: set[Block]) -> None:
        super().__init__(f"it did not end within {limit:,} steps")
        self.blocks_run = blocks_run


class EndlessLoopError(InconclusiveError):
    """A run is in a loop that it can never leave, so more steps would not help."""

    def __init__(self, steps: int) -> None:
        super().__init__("it enters a loop that never ends")
        self.steps = steps
