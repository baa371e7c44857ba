"""Defines what a target is, and the code that it gives back for a module."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..ir import Module
from ..knobs import Knob, Knobs
from ..runner import Steps
from ..verify import Execution, SeededInputs


class BlockCycles(NamedTuple):
    """One block's part in the cycle estimate."""

    label: str
    issue: int
    """Cycles spent issuing its instructions, each time that it runs."""
    stalls: int
    """Cycles spent waiting for results or for a busy unit, each time that it runs."""
    weight: float
    """How often it is assumed to run."""

    @property
    def cycles(self) -> float:
        return (self.issue + self.stalls) * self.weight


class Line(NamedTuple):
    """One machine instruction."""

    text: str
    stall: int = 0
    """Cycles that the estimate waits here."""


class BlockListing(NamedTuple):
    cycles: BlockCycles
    lines: Sequence[Line]


@dataclass(frozen=True)
class Listing:
    """One variant of a program, as the text and the figures of its machine code."""

    variant: str | None
    """Such as SIMD16. None on a target that has only one."""
    metrics: dict[str, int]
    blocks: Sequence[BlockListing]

    @cached_property
    def assembly(self) -> str:
        """The text of the code, which nothing but a change in the code changes."""
        lines = []
        for block in self.blocks:
            lines += [f"{block.cycles.label}:", *(f"    {line.text}" for line in block.lines)]
        return "\n".join([*lines, ""])

    @cached_property
    def code_hash(self) -> str:
        return hashlib.sha256(self.assembly.encode()).hexdigest()[:16]

    @property
    def breakdown(self) -> list[BlockCycles]:
        """The cycles of each block, which add up to the `cycles` metric but for rounding."""
        return [block.cycles for block in self.blocks]

    def annotated_assembly(self) -> str:
        """Returns the assembly with each block's cycles, and each stall at the instruction that waits."""
        lines = []
        for cycles, listed in self.blocks:
            sum_text = f"({cycles.issue} issue + {cycles.stalls} stalls) x {cycles.weight:g} = {cycles.cycles:g} cycles"
            lines.append(_commented(f"{cycles.label}:", sum_text))
            lines += [_commented(f"    {text}", f"stalls {stall}" if stall else "") for text, stall in listed]
        return "\n".join([*lines, ""])


@dataclass(frozen=True)
class Code(Listing):
    simulate: Callable[[SeededInputs], Execution]
    """Executes the code, with its physical registers, on one of the verifier's sets of inputs."""


def _commented(text: str, comment: str) -> str:
    return f"{text:<63} ; {comment}" if comment else text


@dataclass(frozen=True)
class Target:
    name: str
    help: str
    knobs: tuple[Knob[Any], ...]
    """Its own, each named `<target>.<knob>`."""
    lowering: Steps
    """Required passes that leave only what the target can select. The inexact ones come first."""
    generate: Callable[[Module, Knobs], list[Code]]
    """Compiles a lowered module of one function, and leaves it unchanged. A dropped variant is left out."""
    metrics: tuple[str, ...]
    """The names of the metrics that `generate` gives."""
