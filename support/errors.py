"""The errors that reach users as a message and an exit status, never as a traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """The base of all errors whose message is written for users."""

    exit_status = 2


class InputError(UserError):
    """Bad usage or input. The message names the file, the place and the cause."""


class NotFoundError(UserError):
    """The project has no such run, experiment, review or regression."""


class UnreachableError(UserError):
    """The database, the broker or a remote cannot be reached, or a run's jobs could not be executed."""

    exit_status = 3


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Returns the error for a misspelt name."""
    return InputError(f"unknown {kind} '{name}'. {suggestion(name, known)}".rstrip())


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a sentence with the nearest known name or a short list of them, or else an empty string."""
    choices = sorted(known)
    by_folded_case = {choice.casefold(): choice for choice in choices}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded_case, n=1):
        return f"Did you mean '{by_folded_case[nearest[0]]}'?"
    return f"Choose from: {', '.join(choices)}." if 0 < len(choices) <= 12 else ""
