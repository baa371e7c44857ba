"""Lowering of pointers, variables and accesses: the shape that comes out, and that it behaves as before."""

import pytest

from shaderdelta.compiler.errors import UnsupportedError
from shaderdelta.compiler.ir import If, Variable, ops, parse_module
from shaderdelta.compiler.ir.types import CONSTANT, GLOBAL, PRIVATE, SHARED
from shaderdelta.compiler.targets.lowering import address_of, lay_out
from shaderdelta.compiler.verify import Checker
from tests.compiler.targets.lowering.hardware import lower

START = """
compute shader workgroup=(16 1 1)
var @settings: uniform size=64 binding=(0 0)
var @a: buffer size=1024 binding=(0 1)
var @b: buffer size=1024 binding=(0 2) count=4
var @tile: shared size=64
var @table: private size=16 initializer=x01000000020000000300000004000000
entry main() {
start:
  %lane: i32 = system name=local_id
  %bit: i32 = and %lane, 1
  %odd: bool = ine %bit, 0
  %word: i32 = shl %lane, 2
  %row: i32 = shl %lane, 5
  %mine: buffer = ptradd @a, %row
"""


def lowered(body):
    module = parse_module(START + body + "}")
    checker = Checker(module)
    checker.check(lower(module, observer=checker))
    assert checker.verdict.name == "match"
    return module


def find(module, op):
    return [instr for instr in module.entry.body.instrs() if instr.op is op]


def widths(module, op):
    return [len(instr.results or instr.args[1:]) for instr in find(module, op)]


def test_a_choice_between_buffers_becomes_an_if():
    module = lowered("""
      %second: buffer = element @b, 2
      %theirs: buffer = ptradd %second, %word
      %either: buffer = select %odd, %mine, %theirs
      %next: buffer = ptradd %either, 8
      %x: i32 = load %next
      output %x
    """)
    loads = find(module, ops.LOAD)
    assert [address_of(load.args[0]).root.name for load in loads] == ["a", "b"]
    assert [load.attrs["offset"] for load in loads] == [8, 8]


def test_an_offset_and_an_element_that_come_straight_from_a_load():
    module = lowered("""
      %index: i32 = load %mine
      %chosen: buffer = element @b, %index
      %place: buffer = ptradd %chosen, %index
      %x: i32 = load %place
      output %x
    """)
    index, dependent = find(module, ops.LOAD)
    assert address_of(dependent.args[0])[1:] == (index.result, index.result)


def test_a_pointer_that_walks_one_buffer_becomes_an_offset():
    module = lowered("""
      loop {
      head:
        %p: buffer = phi [start: %mine], [end: %q]
        %i: i32 = phi [start: 0], [end: %j]
        store %p, %i
        %q: buffer = ptradd %p, 4
        %j: i32 = iadd %i, 1
        %done: bool = ult %bit, %j
        if %done {
          break
        }
      end:
      }
    """)
    (store,) = find(module, ops.STORE)
    assert isinstance(address_of(store.args[0]).root, Variable)
    assert len(find(module, ops.PHI)) == 2


def test_a_descriptor_cannot_be_stored():
    with pytest.raises(UnsupportedError, match="buffer pointer as an argument of `store`"):
        lower(parse_module(START + "store @tile, %mine\n}"))


def test_a_generic_access_tests_for_the_spaces_that_can_reach_it():
    module = lowered("""
      %place: shared = ptradd @tile, %word
      %near: generic = spacecast %place
      %base: global = argument offset=0
      %step: i64 = zext %row
      %address: global = ptradd %base, %step
      %far: generic = spacecast %address
      %either: generic = select %odd, %near, %far
      store %either, %lane
      %x: i32 = load %either
      output %x
    """)
    assert [store.args[0].type for store in find(module, ops.STORE)] == [SHARED, GLOBAL]


READ_TABLE = """
  %index: i32 = and %word, 12
  %entry: private = ptradd @table, %index
  %x: i32 = load %entry
  output %x
"""


def test_a_table_becomes_constant_data():
    layout = lay_out(lowered(READ_TABLE))
    assert layout.sizes == {PRIVATE: 0, SHARED: 0, CONSTANT: 16}
    assert [table.initializer[::4] for table in layout.offsets] == [bytes([1, 2, 3, 4])]


def test_the_initializer_of_a_written_variable_becomes_stores():
    module = lowered("store @table, %lane offset=4" + READ_TABLE)
    assert len(find(module, ops.STORE)) == 5
    assert lay_out(module).sizes[PRIVATE] == 16


def test_wide_values_and_bools_are_stored_as_words_and_bytes():
    module = lowered("""
      %wide: f64 = load %mine offset=16
      store %mine, %wide
      store %mine, %odd offset=9
      %back: bool = load %mine offset=9
      output %back
    """)
    assert widths(module, ops.STORE) == [2, 1]


def copy_words(source, offsets, between=""):
    lines = [f"%x{index}: i32 = load {source} offset={offset}\n{between}" for index, offset in enumerate(offsets)]
    return "\n".join([*lines, *(f"output %x{index} index={index}" for index in range(len(offsets))), ""])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (copy_words("@settings", [8, 0, 4]), [4]),
        (copy_words("@settings", [52, 56, 60]), [2, 1]),  # four words would pass the end
        (copy_words("@settings", [0, 28]), [1, 1]),
        (copy_words("@settings", [0, 4], between="store %mine, 1"), [2]),
        (copy_words("%mine", [0, 4, 8, 12, 16]), [4, 1]),
        (copy_words("%mine", [0, 4], between="store %mine, 1 offset=4"), [1, 1]),
        (copy_words("%mine", [0, 4], between="barrier"), [1, 1]),
    ],
)
def test_loads_merge(body, expected):
    assert widths(lowered(body), ops.LOAD) == expected


@pytest.mark.parametrize(
    ("between", "expected"),
    [("", [3]), ("%x: i32 = load %mine\noutput %x", [1, 2]), ("store %mine, 7", [1, 3])],
)
def test_stores_merge(between, expected):
    module = lowered(f"store %mine, 1\n{between}\nstore %mine, 2 offset=8\nstore %mine, 3.0 offset=4\n")
    assert widths(module, ops.STORE) == expected


def test_a_load_sinks_into_an_arm_but_not_into_a_loop():
    module = lowered("""
      %x: i32 = load @settings
      if %odd {
        loop {
          store %mine, %x
          break
        }
      }
    """)
    (load,) = find(module, ops.LOAD)
    assert isinstance(load.block.region.owner, If)


@pytest.mark.parametrize(("also", "fused"), [("", 1), ("output %product index=1", 0)])
def test_a_product_is_fused_only_if_that_removes_it(also, fused):
    module = lowered(f"""
      %x: f32 = u2f %lane
      %product: f32 = fmul %x, %x
      %sum: f32 = fsub %x, %product
      output %sum
      {also}
    """)
    assert (len(find(module, ops.FFMA)), len(find(module, ops.FMUL))) == (fused, 1 - fused)
