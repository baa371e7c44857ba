"""Turns any reducible control-flow graph into the IR's tree of ifs and loops, without copying code.

`graph` is what a front end describes, `flow` analyses it, `placement` gives each node its place in the tree, `plan`
turns the remaining edges into jumps and flags, and `emit` writes the result.
"""

from .emit import structurize
from .graph import Branch, Exit, Goto, Node, Return, Source, Switch, Unreachable

__all__ = ["Branch", "Exit", "Goto", "Node", "Return", "Source", "Switch", "Unreachable", "structurize"]
