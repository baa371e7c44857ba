"""Says who will see what the current thread reads from the database."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Protocol

from ...support.errors import UserError


class PrivateError(UserError):
    """An outsider asked for the code of a private shader."""

    def __init__(self) -> None:
        super().__init__("The shader is private. Sign in to see its code.")


class _PublicShaders(Protocol):
    """What public.py provides. That needs the database, which needs this module."""

    @property
    def are_all(self) -> bool: ...

    def have(self, name: str, content_hash: str | None) -> bool: ...

    def of_run(self, run: Any) -> Callable[[str], bool]: ...


@dataclass(frozen=True)
class Outsiders:
    """Readers who may see numbers and names, and the text of public shaders only."""

    public: _PublicShaders
    counts_code: bool = False
    """Whether assembly is still read, by code that reports only counts of it."""


_OUTSIDERS: ContextVar[Outsiders | None] = ContextVar("outsiders", default=None)


def outsiders() -> Outsiders | None:
    """Returns the current audience, or None if nothing has to be withheld from it."""
    current = _OUTSIDERS.get()
    return current if current and not current.public.are_all else None


@contextmanager
def reading_for(audience: Outsiders | None) -> Iterator[None]:
    token = _OUTSIDERS.set(audience)
    try:
        yield
    finally:
        _OUTSIDERS.reset(token)


def unrestricted() -> AbstractContextManager[None]:
    """Reads everything, for code that passes on only numbers, or that withholds shader by shader."""
    return reading_for(None)


def counting_code() -> AbstractContextManager[None]:
    """Lets assembly be read for the current audience, by code that passes on only counts of it."""
    current = _OUTSIDERS.get()
    return reading_for(current and replace(current, counts_code=True))
