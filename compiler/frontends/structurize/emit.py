"""Writes a plan as IR. Phis and flags pass through private variables, which a later pass promotes."""

from collections.abc import Iterator, Sequence
from functools import reduce

from ... import limits
from ...ir import Builder, Function, Value, Variable, const, ops, ssa, undef
from ...ir.types import BOOL, PRIVATE, Type
from .flow import CaseTest, Vertex, make_vertices
from .graph import Node, Source
from .plan import Choice, Jump, Label, Plan, Repeat, SetFlag, Step, make_plan


def structurize(function: Function, builder: Builder, entry: Node, source: Source, *, repair: bool = False) -> None:
    """Writes the graph at the builder's cursor, which stands at the end of the function.

    `repair` is for a graph with edges that no execution follows, so that a definition may not dominate its uses.
    """
    vertices = make_vertices(entry)
    plan = make_plan(vertices[entry], vertices)
    _Emitter(function, builder, source, plan).run()
    if repair or not plan.keeps_edges or any(vertex.further_tests for vertex in plan.flow.vertices):
        ssa.repair(function)


class _Emitter:
    def __init__(self, function: Function, builder: Builder, source: Source, plan: Plan) -> None:
        self._function = function
        self._builder = builder
        self._source = source
        self._plan = plan
        self._operands: dict[Node | Vertex, Sequence[Value]] = {}
        self._flags: dict[Label, Variable] = {}
        self._phi_variables: dict[Node, list[Variable]] = {}
        self._depth = 0
        self._phis_below: dict[Node, list[Node]] = {}
        if not plan.keeps_edges:
            for vertex, dominator in plan.flow.idom.items():
                if isinstance(vertex.code, Node) and vertex.code.phi_types:
                    self._phis_below.setdefault(dominator.node, []).append(vertex.code)

    def run(self) -> None:
        # Steps nest as deeply as the function is long, which is too deep for recursion.
        stack: list[Iterator[Step]] = [iter([self._plan.steps])]
        while stack:
            match step := next(stack[-1], None):
                case None:
                    stack.pop()
                case list():
                    stack.append(iter(step))
                case SetFlag(label, value):
                    if label.has_flag:
                        self._builder.store(self._flag(label), const(BOOL, value))
                case Vertex():
                    stack.append(self._vertex(step))
                case Choice():
                    stack.append(self._choice(step))
                case Repeat():
                    stack.append(self._repeat(step))
                case Jump():
                    self._jump(step)

    def _vertex(self, vertex: Vertex) -> Iterator[Step]:
        builder, code = self._builder, vertex.code
        self._operands[vertex] = self._node(code) if isinstance(code, Node) else [self._case_test(code)]
        for further in vertex.further_tests:
            node = builder.begin_if(self._operands[vertex][0], further.hint)
            if not further.when:
                builder.begin_else(node)
            yield from self._nested(further.test)
            builder.end(node)
            results = [self._operands[further.test][0], const(BOOL, further.otherwise)]
            self._operands[vertex] = [builder.join(node, *(results if further.when else results[::-1]))]

    def _node(self, node: Node) -> Sequence[Value]:
        builder = self._builder
        # On the paths that flags add, a phi should get undef rather than what an earlier trip left behind.
        for below in self._phis_below.get(node, ()):
            for variable, type in zip(self._variables_of(below), below.phi_types, strict=True):
                builder.store(variable, undef(type))
        phis = list(map(builder.load, node.phi_types, self._variables_of(node)))
        self._operands[node] = self._source.emit_node(node, phis)
        # Whichever successor is reached, this node was the last to store to its variables.
        for target in node.successors():
            if target.phi_types:
                inputs = self._source.phi_inputs(node, target)
                for variable, value in zip(self._variables_of(target), inputs, strict=True):
                    builder.store(variable, value)
        return self._operands[node]

    def _case_test(self, test: CaseTest) -> Value:
        emit, selector = self._builder.emit, self._operands[test.switch][0]
        if not test.values:
            return emit(ops.ULT, selector, const(selector.type, test.below))
        matches = [emit(ops.IEQ, selector, const(selector.type, value)) for value in test.values]
        return reduce(lambda first, second: emit(ops.OR, first, second), matches)

    def _choice(self, choice: Choice) -> Iterator[Step]:
        builder = self._builder
        if isinstance(choice.condition, Label):
            node = builder.begin_if(builder.load(BOOL, self._flag(choice.condition)))
        else:
            node = builder.begin_if(self._operands[choice.condition][0], choice.condition.hint)
        yield from self._nested(choice.then)
        builder.begin_else(node)
        yield from self._nested(choice.orelse)
        builder.end(node)

    def _repeat(self, repeat: Repeat) -> Iterator[Step]:
        header = repeat.header.node
        loop = self._builder.begin_loop(header.loop_hint, header.unroll_factor)
        yield from self._nested(repeat.body)
        self._builder.end(loop)

    def _nested(self, step: Step) -> Iterator[Step]:
        self._depth += 1
        limits.enforce(self._depth, limits.MAX_NESTING, "levels of ifs and loops")
        yield step
        self._depth -= 1

    def _jump(self, jump: Jump) -> None:
        values = self._operands[jump.returning] if jump.returning else ()
        if values or self._depth:
            self._builder.jump(jump.op, values)

    def _flag(self, label: Label) -> Variable:
        if label not in self._flags:
            self._flags[label] = self._new_variable("flag", BOOL)
        return self._flags[label]

    def _variables_of(self, node: Node) -> list[Variable]:
        if node not in self._phi_variables:
            self._phi_variables[node] = [self._new_variable("phi", type) for type in node.phi_types]
        return self._phi_variables[node]

    def _new_variable(self, name: str, type: Type) -> Variable:
        self._function.variables.append(Variable(name, PRIVATE, type.size))
        return self._function.variables[-1]
