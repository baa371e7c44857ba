"""Gives each vertex its place in the tree.

A vertex with one predecessor stands where that edge is taken. A join follows the if of its immediate dominator. That
alone would put everything after a loop inside it, on the way to a break, so some vertices are moved after the loop.
"""

from collections.abc import Mapping

from .flow import Flow, NaturalLoop, Vertex
from .graph import Node

_MAX_EXIT_PATH = 12
"""The longest exit path, in vertices, that stays inside its loop.

A longer one goes after it, even if that needs a flag.
"""


class Placement:
    def __init__(self, flow: Flow, vertices: Mapping[Node, Vertex]) -> None:
        self._flow = flow
        self._loop_before: dict[Vertex, Vertex] = {}
        self._frontiers: dict[Vertex, list[Vertex]] = {}
        self._leads_to_loop: set[Vertex] = set()
        """The vertices that dominate a loop's header."""
        if flow.loops:
            self._move_after_loops(vertices)
        self.after_loop: dict[Vertex, list[Vertex]] = {}
        """What follows the loop of each header, in order."""
        self.after_if: dict[Vertex, list[Vertex]] = {}
        """The joins that follow each vertex's if, in order."""
        for vertex, dominator in flow.idom.items():
            if vertex in self._loop_before:
                self.after_loop.setdefault(self._loop_before[vertex], []).append(vertex)
            elif len(flow.preds[vertex]) > 1:
                self.after_if.setdefault(dominator, []).append(vertex)

    def follows_loop(self, vertex: Vertex) -> bool:
        return vertex in self._loop_before

    def is_inline(self, source: Vertex, target: Vertex) -> bool:
        """Returns whether the target is placed where this edge is taken."""
        return self._flow.preds[target] == [source] and target not in self._loop_before

    def _move_after_loops(self, vertices: Mapping[Node, Vertex]) -> None:
        flow = self._flow
        self._frontiers = flow.frontiers()
        exit_paths: dict[NaturalLoop, list[Vertex]] = {loop: [] for loop in flow.loops}
        exit_targets: dict[NaturalLoop, set[Vertex]] = {loop: set() for loop in flow.loops}
        for vertex in flow.vertices:
            for loop in flow.loops_left(flow.idom.get(vertex, vertex), vertex):
                exit_paths[loop].append(vertex)
            for succ in vertex.succs:
                for loop in flow.loops_left(vertex, succ):
                    exit_targets[loop].add(succ)
        self._leads_to_loop.update(flow.latches)
        for vertex, dominator in reversed(flow.idom.items()):
            if vertex in self._leads_to_loop:
                self._leads_to_loop.add(dominator)

        for loop in flow.loops:
            header = loop.header
            named = header.node.loop_merge
            merge = vertices.get(named) if named else None
            if merge is not None and self._can_follow(loop, merge):
                moved = [merge]
            else:
                paths = [path for path in exit_paths[loop] if path not in self._loop_before]
                moved = self._choose_followers(paths, exit_targets[loop].difference(paths))
            while moved:
                vertex = moved.pop()
                if vertex is not header and vertex not in self._loop_before and flow.dominates(header, vertex):
                    self._loop_before[vertex] = header
                    moved += self._frontiers[vertex]

    def _can_follow(self, loop: NaturalLoop, vertex: Vertex) -> bool:
        """Returns whether a vertex lies outside the loop, and can move after it without splitting another loop."""
        flow = self._flow
        if vertex not in flow.idom or loop not in flow.loops_left(loop.header, vertex):
            return False
        if any(other.header is not vertex for other in flow.loops_left(vertex, loop.header)):
            return False
        while flow.order[vertex] > flow.order[loop.header] and vertex not in self._loop_before:
            vertex = flow.idom[vertex]
        return vertex is loop.header

    def _choose_followers(self, paths: list[Vertex], other_targets: set[Vertex]) -> list[Vertex]:
        """Picks the vertices to place after a loop, of those that only it leads to.

        Its other exits go to `other_targets`.
        """
        flow, frontiers = self._flow, self._frontiers
        # A path that leaves several loops needs a flag wherever it stands, so it is left out of the choice.
        depths = {path: flow.depth(path) - (path in flow.latches) for path in paths}
        deepest = max(depths.values(), default=0)
        paths = [path for path in paths if depths[path] == deepest]
        long = [path for path in paths if path in self._leads_to_loop or flow.weight(path) > _MAX_EXIT_PATH]
        reached = {target for path in paths for target in frontiers[path]}
        joins = [path for path in paths if path in reached]
        going_on = [path for path in paths if frontiers[path]]
        if joins:
            return [*long, joins[-1]]
        if len(going_on) == 1 and reached.isdisjoint(other_targets):
            return long + going_on
        if paths and not going_on and not other_targets:
            return [*long, max(paths, key=flow.weight)]
        return long
