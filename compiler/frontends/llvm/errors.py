"""Adds line numbers to errors, so that the code which finds a problem need not know where it is."""

from ...errors import CompileError, UnsupportedError


def unsupported(construct: str) -> UnsupportedError:
    return UnsupportedError(f"{construct} is not supported")


def at_line(line: int, error: CompileError | RecursionError) -> CompileError:
    """Returns the error with a line number.

    One that has a line keeps it, since the innermost place is the most exact.
    """
    if isinstance(error, RecursionError):
        error = UnsupportedError("types, constants or calls are nested too deeply")
    return error if str(error).startswith("line ") else type(error)(f"line {line}: {error}")
