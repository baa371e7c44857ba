"""Defines what timing two compilers records."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    retired: int | None = None
    """The instructions that the CPU retired, where the kernel counts them."""


class Pair(NamedTuple):
    """One shader, compiled by each side, one straight after the other."""

    shader: str
    before: Cost
    after: Cost


@dataclass
class Round:
    """The pairs that one process of each compiler gave."""

    pairs: list[Pair] = field(default_factory=list)
    suspects: list[Pair] = field(default_factory=list)
    """Shaders that were timed again because they had looked slower. They would bias the total, and are not in it."""
    passes: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Each pass's CPU seconds over `pairs`, before and after."""


@dataclass
class Samples:
    target: str
    shaders: int
    """The number of shaders that both sides compile."""
    rounds: list[Round] = field(default_factory=list)
    seconds: float = 0
    """How much of the budget has been spent."""
