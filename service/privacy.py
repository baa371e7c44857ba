"""Withholds private shaders' text from outsiders. tracker/privacy/ does it where the text is read."""

from ..tracker.privacy.audience import PrivateError, outsiders
from ..tracker.privacy.public import is_withheld, withholding

__all__ = ["PrivateError", "is_withheld", "is_withholding", "withholding"]


def is_withholding() -> bool:
    """Returns whether anything is withheld from the current audience. Whatever is cached must be keyed by this."""
    return outsiders() is not None
