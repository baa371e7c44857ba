"""The structuriser: the shapes that it gives ordinary code, and the paths that lanes take through generated graphs."""

import os
import random
from itertools import islice, repeat

import numpy as np
import pytest

from shaderdelta.compiler.errors import UnsupportedError
from shaderdelta.compiler.frontends.structurize import Branch, Goto, Node, Return, Switch, structurize
from shaderdelta.compiler.ir import Block, Builder, Function, If, Module, const, ops, validate
from shaderdelta.compiler.ir.types import BOOL, I32
from shaderdelta.compiler.verify import run_module

GRAPHS = int(os.environ.get("SHADERDELTA_TESTS_GRAPHS", "150"))


def make_nodes(edges):
    nodes = {name: Node(name) for name in edges}
    for name, targets in edges.items():
        targets = [nodes[target] for target in targets]
        if len(targets) > 2:
            nodes[name].exit = Switch(targets[-1], list(enumerate(targets[:-1])))
        else:
            nodes[name].exit = (Return, Goto, Branch)[len(targets)](*targets)
    return nodes


class Marks:
    """Each node's code is one input, whose location names the node."""

    def __init__(self, builder, names):
        self.builder, self.names = builder, names

    def emit_node(self, node, phis):
        type = I32 if isinstance(node.exit, Switch) else BOOL
        mark = self.builder.emit(ops.INPUT, type=type, location=self.names[node.key])
        return [] if isinstance(node.exit, Return | Goto) else [mark]


def build(edges, merges=None):
    nodes, function = make_nodes(edges), Function("f")
    for header, merge in (merges or {}).items():
        nodes[header].loop_merge = nodes[merge]
    builder = Builder(function.body.first)
    structurize(function, builder, next(iter(nodes.values())), Marks(builder, {n: i for i, n in enumerate(edges)}))
    return function


def sketch(region, names):
    words = []
    for item in region:
        if isinstance(item, Block):
            words += [names[instr.attrs["location"]] for instr in item.instrs() if instr.op is ops.INPUT]
            words += [item.jump.op.name] if item.jump else []
        elif isinstance(item, If):
            is_guard = item.condition.defined_by(ops.LOAD)
            words.append(f"{'flag' if is_guard else 'if'}({sketch(item.then, names)}|{sketch(item.orelse, names)})")
        else:
            words.append(f"loop({sketch(item.body, names)})")
    return " ".join(words)


def parse(text):
    return {word[0]: word[2:] for word in text.split()}


SHAPES = {
    "if else": ("a>bc b>d c>d d", "a if(b|c) d"),
    "nested ifs with one join": ("a>bd b>cd c>d d", "a if(b if(c|)|) d"),
    "early return": ("a>bc b c>d d", "a if(b return|) c d"),
    "while": ("a>b b>cd c>b d", "a loop(b if(|break) c) d"),
    "do while": ("a>b b>bc c", "a loop(b if(|break)) c"),
    "code before a break": ("a>b b>cf c>de d>f e>b f", "a loop(b if(|break) c if(d break|) e) f"),
    "code before both exits": ("a>b b>cg c>de d>f e>b g>f f", "a loop(b if(|g break) c if(d break|) e) f"),
    "return in a loop": ("a>b b>cf c>de d e>b f>g g", "a loop(b if(|break) c if(d return|) e) f g"),
    "continue": ("a>b b>cf c>ed d>e e>b f", "a loop(b if(|break) c if(|d) e) f"),
    "loop in an arm": ("a>be b>cd c>b d>e e", "a if(loop(b if(|break) c) d|) e"),
    "nested loops": ("a>b b>cf c>de d>c e>b f", "a loop(b if(|break) loop(c if(|break) d) e) f"),
    "or": ("a>cb b>cd c>d d", "a if(|b) if(c|) d"),
    "and with else": ("a>bd b>cd c>e d>e e", "a if(b|) if(c|d) e"),
    "and then or": ("a>bc b>dc c>de d>e e", "a if(b|) if(|c) if(d|) e"),
    "or of an and": ("a>db b>ce c>de d>e e", "a if(|b if(c|)) if(d|) e"),
    "while with and": ("a>b b>ce c>de d>b e", "a loop(b if(|break) c if(|break) d) e"),
    "or before a break": ("a>b b>cg c>ed d>ef e>g f>b g", "a loop(b if(|break) c if(|d) if(e break|) f) g"),
    "switch": ("a>bcd b>e c>e d>e e", "a if(b|if(c|d)) e"),
    "switch falling through": ("a>bcd b>c c>e d>e e", "a if(b|if(|d)) flag(c|) e"),
    "leaving two loops": (
        "a>b b>cf c>de d>fc e>b f",
        "a loop(b if(|break) loop(c if(|break) d if(break|)) flag(break|) e) f",
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_ordinary_code_keeps_its_shape(name):
    edges = parse(SHAPES[name][0])
    function = build(edges)
    validate(Module("compute", function))
    assert sketch(function.body, list(edges)) == SHAPES[name][1]


def test_a_named_merge_decides_what_stays_in_the_loop():
    edges = parse("a>b b>cd c>e d>b e")
    assert sketch(build(edges, {"b": "e"}).body, list(edges)) == "a loop(b if(c break|) d) e"


def test_irreducible_flow_is_refused():
    with pytest.raises(UnsupportedError, match="irreducible control flow: the loop through c"):
        build(parse("a>bc b>c c>bd d"))


def test_long_functions_stay_shallow():
    count = 2000
    early_returns = {i: (i + 1, i + 2) if i % 2 == 0 else () for i in range(count)} | {count: ()}
    wide_switch = {0: range(1, count)} | dict.fromkeys(range(1, count), (count,)) | {count: ()}
    for edges in (early_returns, wide_switch):
        validate(Module("compute", build(edges)))


def test_deep_nesting_is_refused():
    ladder = {i: (i + 1, 1200 - i) for i in range(600)} | {i: (i + 1,) for i in range(600, 1200)} | {1200: ()}
    with pytest.raises(UnsupportedError, match="levels of ifs and loops"):
        build(ladder)


def generate(rng):
    """Forward edges at random, then back edges to dominators, which keeps the graph reducible."""
    count = rng.randint(3, 18)
    reach = rng.choice((2, 4, count))
    edges = {}
    for node in range(count):
        later = range(node + 1, min(node + 1 + reach, count))
        edges[node] = rng.choices(later, k=rng.choice((0, 1, 1, 2, 2, 2, 2, 2, 4)) or node < 3) if later else []
    dominators = {0: {0}}
    for node in filter(dominators.__contains__, range(count)):
        for target in edges[node]:
            dominators[target] = dominators.get(target, dominators[node] | {target}) & (dominators[node] | {target})
    for node, above in dominators.items():
        if node and edges[node] and rng.random() < 0.35:
            edges[node].insert(rng.randint(0, len(edges[node])), rng.choice(sorted(above - {0})))
    idoms = {node: max(above - {node}) for node, above in dominators.items() if node}
    return edges, idoms


def mix(state, above, node):
    return ((state ^ above >> 7) * 1664525 + node) & 0xFFFFFFFF


def walk(edges, idoms, state):
    """A hash of the path taken, which also decides the branches. Each node reads a value of its dominator.

    None where the walk takes too long.
    """
    node, states = 0, {}
    for _ in range(100):
        state = states[node] = mix(state, states[idoms[node]] if node else 0, node)
        targets = edges[node]
        if not targets:
            return state
        node = targets[(state >> 12) % len(targets)]
        state += node
    return None


class Hashes:
    def __init__(self, function, edges, idoms):
        self.builder, self.seed = Builder(function.body.first), function.params[0]
        self.edges, self.idoms, self.states = edges, idoms, {}

    def emit_node(self, node, phis):
        def apply(op, value, number):
            return self.builder.emit(op, value, const(I32, number))

        key, count = node.key, len(self.edges[node.key])
        state = (
            self.builder.emit(ops.XOR, *phis, apply(ops.LSHR, self.states[self.idoms[key]], 7)) if key else self.seed
        )
        state = self.states[key] = apply(ops.IADD, apply(ops.IMUL, state, 1664525), key)
        if count < 2:
            return [] if count else [state]
        choice = apply(ops.UREM, apply(ops.LSHR, state, 12), count)
        return [choice if count > 2 else apply(ops.IEQ, choice, 0)]

    def phi_inputs(self, source, target):
        return [self.builder.emit(ops.IADD, self.states[source.key], const(I32, target.key))]


@pytest.mark.parametrize("batch", range(5))
def test_generated_graphs_take_the_same_paths(batch):
    for seed in range(batch, GRAPHS, 5):
        rng = random.Random(seed)
        edges, idoms = generate(rng)
        nodes, function = make_nodes(edges), Function("walk", [I32], [I32])
        for node in list(nodes.values())[1:]:
            # Even a merge that makes no sense must not change what the code does.
            node.phi_types, node.loop_merge = [I32], rng.choice([None, rng.choice(list(nodes.values()))])
        source = Hashes(function, edges, idoms)
        structurize(function, source.builder, nodes[0], source)
        module = Module("vertex", Function("main"), {"walk": function})
        b = Builder(module.entry.body.first)
        b.add(ops.OUTPUT, [b.emit(ops.CALL, b.emit(ops.INPUT, type=I32, location=0), type=I32, function="walk")])
        validate(module)
        walks = ((state, walk(edges, idoms, state)) for state in map(rng.getrandbits, repeat(32)))
        states, expected = np.array(list(islice((pair for pair in walks if pair[1] is not None), 64)), np.uint32).T
        found = run_module(module, inputs={(0, 0): states.copy()}, step_limit=100_000).outputs["location", 0, 0]
        assert (found == expected).all(), f"seed {seed}"
