"""A function's control flow, as a front end describes it."""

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
    """This and the following count only where the node turns out to head a loop."""
    unroll_factor: int = 1
    loop_merge: Node | None = None
    """The first node after the loop, where the source says so. Otherwise it is chosen from the loop's exits."""

    def successors(self) -> list[Node]:
        """Each of them once."""
        match self.exit:
            case Goto(target):
                return [target]
            case Branch(then, orelse):
                return [then] if then is orelse else [then, orelse]
            case Switch(default, cases):
                return list(dict.fromkeys([*(target for _, target in cases), default]))
        return []


class Source(Protocol):
    """Supplies the code. Each reachable node is asked for once, after all that lead to it other than round a loop."""

    def emit_node(self, node: Node, phis: list[Value]) -> Sequence[Value]:
        """Writes the node's code, and returns its exit's operands: the condition, the selector or the results."""

    def phi_inputs(self, source: Node, target: Node) -> Sequence[Value]:
        """What the target's phis take from the node that was just emitted."""
