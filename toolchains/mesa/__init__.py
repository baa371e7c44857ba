"""Reads what Mesa's drivers print about a compile: NIR after each pass, and each program's assembly."""

from . import dumps
from .skips import passes_to_skip

__all__ = ["dumps", "passes_to_skip"]
