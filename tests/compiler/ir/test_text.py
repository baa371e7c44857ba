import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shaderdelta.compiler import limits
from shaderdelta.compiler.errors import CompileError, UnsupportedError
from shaderdelta.compiler.ir import Builder, Function, Module, const_bits, format_module, ops, parse_module, validate
from shaderdelta.compiler.ir.clone import clone_module
from shaderdelta.compiler.ir.types import TYPES

PRINTED = """\
compute shader workgroup=(64 1 1)
var @data: buffer size=16 binding=(0 1)
var @textures: resource binding=(0 2) count=4 uniform_index=true
var @table: constant size=2 initializer=x00ff read_only=true array_lengths=(1 2 2 1)

func "scale(f1;"(%0: f32) -> f32 {
  var @unused: private size=4
b0:
  %1: f32 = fmul %0, 1e-05 precise=true allows=(contract nsz)
  return %1
}

entry main() {
b0:
  %0: i32 = system name=local_id
  %1: resource = element @textures, 3
  loop unroll 4 {
  b1:
    %2: i32 = phi [b0: 0], [b4: %4]
    %3: bool = sge %2, %0
    if %3 flatten {
    b2:
      break
    } else {
    b3:
    }
  b4:
    %4: i32 = iadd %2, 1
    %5: f32, %6: f32 = sample %1, -0.0, 0x7fc00001:f32 dim=2d roles=(image coord coord)
    %7: f32 = call %5 function="scale(f1;"
    %8: i32 = bitcast %7
    %9: i32 = select %3, %8, undef:i32
    store @data, %9 offset=4 volatile=true
  }
b5:
}
"""


def test_text_round_trips_and_so_does_a_clone():
    module = parse_module(PRINTED)
    copy = clone_module(module)

    validate(module)
    validate(copy)
    assert format_module(module) == format_module(copy) == PRINTED


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(list(TYPES.values())), st.integers(0, 2**64 - 1), st.integers(0, 63))
def test_every_constant_keeps_its_bits(type, bits, shift):
    constant = const_bits(type, bits << shift)
    module = Module("vertex", Function("main"))
    Builder(module.entry.body.first).add(ops.OUTPUT, [constant])

    assert parse_module(format_module(module)).entry.body.first.first.args == [constant]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("iadd %2", "iadd %99", "line 28: %99 is not defined"),
        ("iadd", "plus", "line 28: unknown opcode plus"),
        ("%8: i32", "%8", "line 31: %8 needs a type"),
        ("%8: i32", "%8: i33", "line 31: unknown type i33"),
        ("[b4:", "[b9:", "line 19: b9 is not defined"),
        ("break", "break\nbreak", "line 24: break follows a jump"),
        ("return %1", "break", "line 10: break is outside any loop"),
        ("offset=4", "offset=99999999999999999999", "line 33: bad value for offset"),
        ("x00ff", "x00", "line 4: .* initializer, which must fill it"),
        ("table: constant", "table: shared", "line 4: only a private, constant or global variable"),
        ("b5:\n}\n", "", "the text ends too soon"),
    ],
)
def test_a_syntax_error_names_its_line(old, new, message):
    with pytest.raises(CompileError, match=message):
        parse_module(PRINTED.replace(old, new))


def test_reading_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INSTRUCTIONS", 100)
    with pytest.raises(UnsupportedError, match="line 103: instructions: 101 is over the limit"):
        parse_module("compute shader\nentry main() {\n" + "fence\n" * 200 + "}\n")


def test_pasted_text_may_have_no_break_spaces():
    assert format_module(parse_module(PRINTED.replace(" ", "\xa0"))) == PRINTED
