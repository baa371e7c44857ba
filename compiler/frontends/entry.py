"""Defines the entry point, which every front end returns."""

from collections.abc import Callable
from dataclasses import dataclass

from ..ir import Module


@dataclass(frozen=True)
class EntryPoint:
    """One program of a shader. It is translated on its own, so that one bad kernel does not cost its neighbours."""

    name: str
    stage: str
    translate: Callable[[], Module]
    """Makes a new module on each call, or raises CompileError."""
