"""In these programs, a value is named `d...` if it must be divergent and `u...` if it must be uniform."""

import re

import pytest

from shaderdelta.compiler.ir import parse_module, validate
from shaderdelta.compiler.targets.uniformity import Uniformity

START = """
compute shader
var @settings: uniform size=64
var @own: private size=64
entry main() {
start:
  %d: i32 = system name=lane_id
  %u: i32 = load @settings
  %dc: bool = ieq %d, 0
  %uc: bool = ieq %u, 0
"""


def loop(condition, jump, header="u", after="u"):
    """A loop with a jump of choice, and then a uniform break."""
    back_edge = "[first: %u2], " if jump == "continue" else ""
    return f"""
      loop {{
      head:
        %{header}i: i32 = phi [start: 0], {back_edge}[end: %{header}next]
        %{header}next: i32 = iadd %{header}i, 1
        %u2: i32 = iadd %u, 2
        if {condition} {{
        first:
          {jump}
        }}
        if %uc {{
          break
        }}
      end:
      }}
    after:
      %{after}left: i32 = iadd %u2, 1
    """


PROGRAMS = {
    "sources": """
      %d1: i32 = load @own
      %d2: f32 = input location=0
      %u1: i32 = system name=workgroup_id
      %d3: i32 = iadd %u1, %d
    """,
    "across lanes": """
      %u1: i32 = read_first %d
      %u2: i64 = ballot %dc
      %d1: i32 = read_lane %u, %d
    """,
    "joins": """
      if %dc {
      a:
        %u1: i32 = iadd %u, 1
      } else {
      b:
      }
    c:
      %d1: i32 = phi [a: %u1], [b: 2]
      if %uc {
      e:
      } else {
      f:
      }
    g:
      %u2: i32 = phi [e: 1], [f: %u]
    """,
    "uniform loop": loop("%uc", "continue"),
    "divergent break": loop("%dc", "break", after="d"),
    "divergent continue": loop("%dc", "continue", header="d", after="d"),
}


def analyse(body):
    text = START + body + "}"
    module = parse_module(text)
    validate(module)
    results = [result for instr in module.entry.body.instrs() for result in instr.results]
    values = dict(zip(re.findall(r"%(\w+): \w+ =", text), results, strict=True))
    return module.entry, values, Uniformity(module.entry)


@pytest.mark.parametrize("name", PROGRAMS)
def test_values(name):
    _, values, uniformity = analyse(PROGRAMS[name])
    assert [name for name, value in values.items() if uniformity.is_divergent(value)] == [
        name for name in values if name.startswith("d")
    ]


@pytest.mark.parametrize(
    ("name", "jumps"),
    [("uniform loop", [False, False]), ("divergent break", [True, False]), ("divergent continue", [True, True])],
)
def test_jumps_and_flow(name, jumps):
    function, _, uniformity = analyse(PROGRAMS[name])
    (node,) = function.body.loops()
    assert [uniformity.is_divergent_jump(block) for block in function.body.blocks() if block.jump] == jumps
    assert uniformity.is_divergent(node) == any(jumps)
