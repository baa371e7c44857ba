"""The errors that reach users as a message and an exit status, never as a traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Bad usage or input. The message names the file, the place and the cause."""

    exit_status = 2


class UnreachableError(UserError):
    """The database or the broker cannot be reached."""

    exit_status = 3


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, with the nearest known one or a short list of them."""
    choices = sorted(known)
    by_folded_case = {choice.casefold(): choice for choice in choices}
    message = f"unknown {kind} '{name}'."
    if nearest := difflib.get_close_matches(name.casefold(), by_folded_case, n=1):
        return UserError(f"{message} Did you mean '{by_folded_case[nearest[0]]}'?")
    if 0 < len(choices) <= 12:
        return UserError(f"{message} Choose from: {', '.join(choices)}.")
    return UserError(message)
