"""The two ways in which a check ends without a match."""

from ..errors import CompileError


class MiscompileError(CompileError):
    """The compiled program does something that the source does not allow."""

    status = "miscompiled"


class InconclusiveError(Exception):
    """A run proves nothing either way. The message says why."""
