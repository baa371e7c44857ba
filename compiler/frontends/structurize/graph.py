"""Defines the control-flow graph that a front end hands to the structuriser."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ...ir import Type, Value
from ...ir.cfg import IfHint, LoopHint


@dataclass(frozen=True)
class Goto:
    target: Node


@dataclass(frozen=True)
class Branch:
    then: Node
    orelse: Node
    hint: IfHint | None = None


@dataclass(frozen=True)
class Switch:
    default: Node
    cases: Sequence[tuple[int, Node]]
    hint: IfHint | None = None


@dataclass(frozen=True)
class Return:
    pass


@dataclass(frozen=True)
class Unreachable:
    pass


Exit = Goto | Branch | Switch | Return | Unreachable
_UNREACHABLE = Unreachable()


@dataclass(eq=False, repr=False)
class Node:
    """A basic block."""

    key: Any
    """The front end's own handle. Messages show it with `str`."""
    exit: Exit = _UNREACHABLE
    phi_types: Sequence[Type] = ()
    loop_hint: LoopHint | None = None
    """This field and the next two apply only if the node is a loop header."""
    unroll_factor: int = 1
    loop_merge: Node | None = None
    """The first node after the loop, where the source says so. Otherwise it is chosen from the loop's exits."""

    def successors(self) -> list[Node]:
        """Returns the distinct successors."""
        match self.exit:
            case Goto(target):
                return [target]
            case Branch(then, orelse):
                return [then] if then is orelse else [then, orelse]
            case Switch(default, cases):
                return list(dict.fromkeys([*(target for _, target in cases), default]))
        return []


class Source(Protocol):
    """Supplies each node's code. A reachable node is asked for once, after its predecessors on forward edges."""

    def emit_node(self, node: Node, phis: list[Value]) -> Sequence[Value]:
        """Writes the node's code, and returns its exit's operands: the condition, the selector or the results."""

    def phi_inputs(self, source: Node, target: Node) -> Sequence[Value]:
        """Returns the inputs of the target's phis from the node that was just emitted."""
