"""Turns the edges of a placed graph into falling through, jumps and flags.

An edge out of a loop is a break, and one to its header a continue. Any other edge falls out of the ifs round it until
it meets its target. Where control arrives bound for several targets, a flag tells them apart:

    if a { if b { goto end }  x }        if a { if b { } else { x; run_y = true } } else { run_y = true }
    y                                    if run_y { y }
    end:
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...ir import ops
from .flow import Flow, ShortCircuit, Vertex
from .graph import Node, Return
from .placement import Placement


@dataclass(eq=False)
class Label:
    """Where an edge leads: to a vertex, or to the next trip of its loop."""

    loop: Vertex | None
    """The header of the innermost loop of the tree that holds it."""
    has_flag: bool = False


class SetFlag(NamedTuple):
    """Sets a label's flag. It emits nothing if the label turns out to need none."""

    label: Label
    value: bool


class Choice(NamedTuple):
    condition: Vertex | Label
    then: Step
    orelse: Step


class Repeat(NamedTuple):
    header: Vertex
    body: Step


class Jump(NamedTuple):
    op: ops.Op
    returning: Vertex | None = None


Step = Vertex | SetFlag | Choice | Repeat | Jump | list["Step"]
"""A vertex stands for its own code."""

_Labels = dict[Label, None]


class _Piece(NamedTuple):
    steps: Step
    pending: _Labels
    """The labels that control may be heading for when it falls out of the end."""


class _Context(NamedTuple):
    loop: Vertex | None
    ends_trip: bool
    """Falling out of the end starts the loop's next trip."""


def make_plan(entry: Vertex, vertices: Mapping[Node, Vertex]) -> Plan:
    plan = Plan(entry, vertices)
    return Plan(entry, vertices) if plan.join_short_circuits() else plan


class Plan:
    def __init__(self, entry: Vertex, vertices: Mapping[Node, Vertex]) -> None:
        self.flow = Flow(entry)
        self._placement = Placement(self.flow, vertices)
        self._contexts = {entry: _Context(None, False)}
        for vertex in self.flow.vertices:
            self._pass_context_down(vertex)
        self._entries = {vertex: Label(context.loop) for vertex, context in self._contexts.items()}
        self._next_trips = {header: Label(header) for header in self.flow.latches}
        self._breaks: dict[Vertex, _Labels] = {header: {} for header in self.flow.latches}
        self._pieces: dict[Vertex, _Piece] = {}
        self._always_jumps: set[Vertex] = set()
        self.keeps_edges = True
        """The tree has no edge that the graph lacked, so definitions still dominate their uses."""
        for vertex in reversed(self.flow.vertices):
            self._pieces[vertex] = self._plan_vertex(vertex)
            if not self._pieces[vertex].pending:
                self._always_jumps.add(vertex)
        self.steps = self._pieces[entry].steps

    def join_short_circuits(self) -> bool:
        """Makes one condition of `a && b` and `a || b`, where separate ifs come out badly. The plan is then stale."""
        flow = self.flow
        entries = {vertex: len(preds) + len(flow.latches.get(vertex, ())) for vertex, preds in flow.preds.items()}
        changed = False
        for vertex in reversed(flow.vertices):
            while len(vertex.succs) == 2:
                for test, shared in (vertex.succs, vertex.succs[::-1]):
                    is_chained = entries[test] == 1 and len(test.succs) == 2 and shared in test.succs
                    if is_chained and self._is_worth_joining(vertex, test, shared):
                        break
                else:
                    break
                when, otherwise = test is vertex.succs[0], shared is test.succs[0]
                vertex.further_tests.append(ShortCircuit(test, when, otherwise, vertex.hint))
                vertex.succs, vertex.hint = test.succs, test.hint
                entries[shared] -= 1
                changed = True
        return changed

    def _is_worth_joining(self, vertex: Vertex, test: Vertex, shared: Vertex) -> bool:
        flow = self.flow
        other = test.succs[test.succs[0] is shared]
        if flow.is_back_edge(vertex, test) or flow.is_back_edge(vertex, shared):
            return False
        if self._placement.follows_loop(test) or self._placement.follows_loop(shared):
            return False
        if self._entries[shared].has_flag or self._entries[other].has_flag:
            return True
        # `if (a || b) leave;` should not swallow all that comes after it.
        is_lesser = (flow.depth(shared), flow.weight(shared)) < (flow.depth(other), flow.weight(other))
        return is_lesser and other in self._always_jumps and len(flow.preds[other]) == 1

    def _pass_context_down(self, vertex: Vertex) -> None:
        placement = self._placement
        context = self._contexts[vertex]
        if vertex in self.flow.latches:
            self._share_context(context, placement.after_loop.get(vertex, []))
            context = _Context(vertex, True)
        self._share_context(context, placement.after_if.get(vertex, []))
        for succ in vertex.succs:
            if placement.is_inline(vertex, succ):
                self._contexts[succ] = self._context_of_exit(vertex)

    def _share_context(self, context: _Context, followers: list[Vertex]) -> None:
        for follower in followers:
            self._contexts[follower] = _Context(context.loop, context.ends_trip and follower is followers[-1])

    def _context_of_exit(self, vertex: Vertex) -> _Context:
        loop, ends_trip = _Context(vertex, True) if vertex in self.flow.latches else self._contexts[vertex]
        return _Context(loop, ends_trip and vertex not in self._placement.after_if)

    def _plan_vertex(self, vertex: Vertex) -> _Piece:
        piece = self._plan_exit(vertex)
        piece = self._followed_by(_Piece([vertex, piece.steps], piece.pending), self._placement.after_if.get(vertex))
        if vertex not in self.flow.latches:
            return piece
        followers = self._placement.after_loop.get(vertex)
        loop, ends_trip = self._contexts[vertex]
        body: Step = [SetFlag(self._next_trips[vertex], False), piece.steps]
        steps, pending = self._dispatch(self._breaks[vertex], _Context(loop, ends_trip and not followers))
        return self._followed_by(_Piece([Repeat(vertex, body), steps], pending), followers)

    def _plan_exit(self, vertex: Vertex) -> _Piece:
        if not vertex.succs:
            if isinstance(vertex.code, Node) and isinstance(vertex.code.exit, Return):
                return _Piece(Jump(ops.RETURN, vertex), {})
            self.keeps_edges = False  # nothing gets here, so it may as well fall through
            return _Piece([], {})
        if len(vertex.succs) == 1:
            return self._plan_edge(vertex, vertex.succs[0])
        then, orelse = (self._plan_edge(vertex, succ) for succ in vertex.succs)
        if then.pending and orelse.pending:
            return _Piece(Choice(vertex, then.steps, orelse.steps), _union(then.pending, orelse.pending))
        # One arm always jumps, so the other can stand after the if. If both do, the longer one.
        lengths = [self.flow.weight(succ) * self._placement.is_inline(vertex, succ) for succ in vertex.succs]
        if then.pending or (not orelse.pending and lengths[0] > lengths[1]):
            return _Piece([Choice(vertex, [], orelse.steps), then.steps], then.pending)
        return _Piece([Choice(vertex, then.steps, []), orelse.steps], orelse.pending)

    def _plan_edge(self, source: Vertex, target: Vertex) -> _Piece:
        if self._placement.is_inline(source, target):
            return self._pieces[target]
        label = (self._next_trips if self.flow.is_back_edge(source, target) else self._entries)[target]
        steps, pending = self._dispatch({label: None}, self._context_of_exit(source))
        return _Piece([SetFlag(label, True), steps], pending)

    def _dispatch(self, labels: _Labels, context: _Context) -> _Piece:
        """Plans a jump for each label that falling through does not reach."""
        jumps: list[tuple[Label, ops.Op]] = []
        pending: _Labels = {}
        for label in labels:
            if context.loop is None:
                pending[label] = None
            elif label.loop is not context.loop:
                self._breaks[context.loop][label] = None
                jumps.append((label, ops.BREAK))
            elif label is self._next_trips[context.loop] and not context.ends_trip:
                jumps.append((label, ops.CONTINUE))
            else:
                pending[label] = None
        last: list[Step] = [Jump(jumps.pop()[1])] if jumps and not pending else []
        steps: list[Step] = []
        for label, op in jumps:
            # Clearing a flag that is known to be clear keeps it from being carried round the loop.
            steps += (self._test_flag(label, Jump(op)), SetFlag(label, False))
        return _Piece(steps + last, pending)

    def _followed_by(self, piece: _Piece, followers: list[Vertex] | None) -> _Piece:
        if not followers:
            return piece
        steps: list[Step] = [SetFlag(self._entries[follower], False) for follower in followers]
        steps.append(piece.steps)
        pending = piece.pending
        for follower in followers:
            label, next_piece = self._entries[follower], self._pieces[follower]
            del pending[label]
            steps.append(self._test_flag(label, next_piece.steps) if pending else next_piece.steps)
            pending = _union(pending, next_piece.pending)
        return _Piece(steps, pending)

    def _test_flag(self, label: Label, then: Step) -> Choice:
        label.has_flag = True
        self.keeps_edges = False
        return Choice(label, then, [])


def _union(first: _Labels, second: _Labels) -> _Labels:
    """Returns the union of two label sets, reusing the larger one."""
    if len(first) < len(second):
        first, second = second, first
    first.update(second)
    return first
