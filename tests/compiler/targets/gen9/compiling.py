"""Compiles IR text for gen9, and runs every variant against the interpreter."""

import textwrap

from shaderdelta.compiler.ir import parse_module
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.runner import Runner
from shaderdelta.compiler.targets.gen9 import GEN9
from shaderdelta.compiler.verify import Checker

_START = """
var @settings: uniform size=8192 binding=(0 0)
var @data: buffer size=4096 binding=(0 1)
var @source: buffer size=4096 binding=(0 3) read_only=true
var @texture: resource binding=(0 2) count=4
var @tile: shared size=256
var @own: private size=64
entry main() {
start:
  %x: f32 = input location=0 interpolation=smooth
  %y: f32 = input location=0 component=1 interpolation=smooth
  %i: i32 = input location=1 interpolation=flat
"""


def shader(body, header="fragment shader"):
    """The body can use the floats %x and %y, the integer %i, and a variable in each address space."""
    start = _START if header.startswith("fragment") else _START.replace(" interpolation=smooth", "")
    return parse_module(f"{header}{start}{textwrap.dedent(body)}\n}}")


def compile_module(module, checker=None, **settings):
    knobs = Knobs({f"gen9.{name}": value for name, value in settings.items()})
    Runner(module, knobs, checker, validate_each_pass=True).run(GEN9.lowering)
    return GEN9.generate(module, knobs)


def verified(module, **settings):
    checker = Checker(module)
    variants = compile_module(module, checker, **settings)
    for code in variants:
        assert checker.check_code(module, code.simulate).name == "match"
    return variants


def mnemonics(code):
    """Without predicates, execution sizes or operands."""
    lines = [line.text for block in code.blocks for line in block.lines]
    return [(text.split(") ", 1)[1] if text.startswith("(") else text).split("(")[0] for text in lines]


def many_live_values(count):
    """A body that keeps so many values alive through a loop."""
    lines = ["loop {", "head:", "%n: i32 = phi [start: 0], [end: %next]"]
    lines += [f"%v{k}: f32 = phi [start: {k}.0], [end: %w{k}]" for k in range(count)]
    lines += [f"%w{k}: f32 = fadd %v{k}, {f'%w{k - 1}' if k else '%x'}" for k in range(count)]
    lines += ["%next: i32 = iadd %n, 1", "%bound: i32 = and %i, 3", "%done: bool = ult %bound, %next"]
    return "\n".join([*lines, "if %done {", "break", "}", "end:", "}", f"output %w{count - 1}"])
