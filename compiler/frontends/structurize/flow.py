"""Analyses the order, dominators and loops of a graph in which no vertex has more than two successors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ... import limits
from ...errors import UnsupportedError
from ...ir.cfg import IfHint
from ...ir.dominance import DominatorTree
from .graph import Branch, Node, Switch

_MAX_CHAIN_LENGTH = 64
"""A switch with more targets is first halved by value, which keeps its nesting shallow."""


@dataclass(frozen=True)
class CaseTest:
    """Whether a switch's selector is one of the values, or else lies below a bound."""

    switch: Node
    values: Sequence[int] = ()
    below: int = 0


@dataclass(frozen=True)
class ShortCircuit:
    """A further test, made only where the condition so far equals `when`. Elsewhere the result is `otherwise`."""

    test: Vertex
    when: bool
    otherwise: bool
    hint: IfHint | None


@dataclass(eq=False, repr=False)
class Vertex:
    code: Node | CaseTest
    succs: list[Vertex] = field(default_factory=list)
    """Of two, the first is taken on true."""
    hint: IfHint | None = None
    further_tests: list[ShortCircuit] = field(default_factory=list)

    @property
    def node(self) -> Node:
        return self.code if isinstance(self.code, Node) else self.code.switch


@dataclass(eq=False, repr=False)
class NaturalLoop:
    header: Vertex
    parent: NaturalLoop | None = None
    depth: int = 1


def make_vertices(entry: Node) -> dict[Node, Vertex]:
    """Returns a vertex for each reachable node. A switch leads to a chain of tests."""
    vertices = {entry: Vertex(entry)}
    nodes = [entry]
    for node in nodes:  # grows as it goes
        successors = node.successors()
        for successor in successors:
            if successor not in vertices:
                vertices[successor] = Vertex(successor)
                nodes.append(successor)
        vertex, exit = vertices[node], node.exit
        if isinstance(exit, Switch):
            cases = [(value, vertices[target]) for value, target in exit.cases if target is not exit.default]
            vertex.succs = [_test_cases(node, cases, vertices[exit.default], exit.hint)]
        else:
            vertex.succs = [vertices[successor] for successor in successors]
            vertex.hint = exit.hint if isinstance(exit, Branch) else None
    return vertices


def _test_cases(switch: Node, cases: list[tuple[int, Vertex]], default: Vertex, hint: IfHint | None) -> Vertex:
    values_of: dict[Vertex, list[int]] = {}
    for value, target in cases:
        values_of.setdefault(target, []).append(value)
    if len(values_of) > _MAX_CHAIN_LENGTH:
        # Negative values go last, as they do when compared without sign.
        cases = sorted(cases, key=lambda case: (case[0] < 0, case[0]))
        middle = len(cases) // 2
        halves = [_test_cases(switch, half, default, hint) for half in (cases[:middle], cases[middle:])]
        return Vertex(CaseTest(switch, below=cases[middle][0]), halves, hint)
    chain = default
    for target, values in reversed(values_of.items()):
        chain = Vertex(CaseTest(switch, values), [target, chain], hint)
    return chain


class Flow:
    """The analyses of a graph. They go stale when the graph changes."""

    def __init__(self, entry: Vertex) -> None:
        self.vertices = _reverse_postorder(entry)
        self.order = {vertex: index for index, vertex in enumerate(self.vertices)}
        self.preds: dict[Vertex, list[Vertex]] = {vertex: [] for vertex in self.vertices}
        """Each vertex's predecessors, over forward edges only."""
        self.latches: dict[Vertex, list[Vertex]] = {}
        """The sources of each loop header's back edges."""
        for vertex in self.vertices:
            for succ in vertex.succs:
                edges = self.latches if self.is_back_edge(vertex, succ) else self.preds
                edges.setdefault(succ, []).append(vertex)
        self._tree = DominatorTree(self.vertices, lambda vertex: self.preds[vertex] + self.latches.get(vertex, []))
        self.idom = {vertex: dominator for vertex, dominator in self._tree.idom.items() if dominator is not None}
        self.loop_of: dict[Vertex, NaturalLoop] = {}
        """The innermost loop of each vertex that is in one."""
        self.loops = self._find_loops()
        """All loops, with outer ones first."""

    def is_back_edge(self, source: Vertex, target: Vertex) -> bool:
        return self.order[target] <= self.order[source]

    def dominates(self, dominator: Vertex, vertex: Vertex) -> bool:
        return self._tree.dominates(dominator, vertex)

    def weight(self, vertex: Vertex) -> int:
        """Returns the number of vertices that a vertex dominates."""
        return self._tree.size(vertex)

    def depth(self, vertex: Vertex) -> int:
        """Returns the loop depth of a vertex."""
        return self.loop_of[vertex].depth if vertex in self.loop_of else 0

    def loops_left(self, source: Vertex, target: Vertex) -> list[NaturalLoop]:
        """Returns the loops that hold the source but not the target, from the inside out."""
        left = []
        inner, other = self.loop_of.get(source), self.loop_of.get(target)
        while inner is not None and inner is not other:
            if other is not None and other.depth > inner.depth:
                other = other.parent
            else:
                left.append(inner)
                inner = inner.parent
        return left

    def frontiers(self) -> dict[Vertex, list[Vertex]]:
        """Returns each vertex's dominance frontier, without the vertex itself."""
        frontiers = self._tree.frontiers.items()
        return {vertex: [join for join in joins if join is not vertex] for vertex, joins in frontiers}

    def _find_loops(self) -> list[NaturalLoop]:
        loops = [NaturalLoop(vertex) for vertex in self.vertices if vertex in self.latches]
        for loop in reversed(loops):
            pending = list(self.latches[loop.header])
            if not all(self.dominates(loop.header, latch) for latch in pending):
                name = loop.header.node.key
                raise UnsupportedError(f"irreducible control flow: the loop through {name} has more than one entry")
            self.loop_of[loop.header] = loop
            while pending:
                vertex = pending.pop()
                inner = self.loop_of.get(vertex)
                if inner is None:
                    self.loop_of[vertex] = loop
                    pending += self.preds[vertex]
                    continue
                while inner.parent is not None:
                    inner = inner.parent
                if inner is not loop:
                    inner.parent = loop
                    pending += self.preds[inner.header]
        for loop in loops:
            if loop.parent is not None:
                loop.depth = loop.parent.depth + 1
                limits.enforce(loop.depth, limits.MAX_NESTING, "levels of loops")
        return loops


def _reverse_postorder(entry: Vertex) -> list[Vertex]:
    finished = []
    seen = {entry}
    stack = [(entry, reversed(entry.succs))]
    while stack:
        vertex, succs = stack[-1]
        succ = next(succs, None)
        if succ is None:
            finished.append(vertex)
            stack.pop()
        elif succ not in seen:
            seen.add(succ)
            stack.append((succ, reversed(succ.succs)))
    return finished[::-1]
