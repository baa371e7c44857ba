"""The instructions beside arithmetic, and the control flow that needs masks, with full and with tiny register files."""

from functools import cache

import pytest

from shaderdelta.compiler.errors import UnsupportedError
from shaderdelta.compiler.ir import parse_module
from shaderdelta.compiler.ir.interface import ATOMIC_OPERATIONS
from tests.compiler.targets.amd.compiling import SHRUNK, assert_llvm_agrees, compile_module, mnemonics, verified
from tests.compiler.targets.gen9.compiling import shader
from tests.compiler.targets.gen9.test_execution import CASES as COMMON_CASES
from tests.compiler.targets.gen9.test_execution import OWN_WORD, outputs

FRAGMENT, VERTEX, TWO_WAVES = "fragment shader", "vertex shader", "compute shader workgroup=(100 1 1)"

OWN_CASES = {
    "masks that cross ifs and loops": (
        FRAGMENT,
        """
        %c: bool = flt %x, %y
        loop {
        head:
          %n: i32 = phi [start: 0], [skip: %m], [end: %m]
          %odd: bool = phi [start: %c], [skip: %even], [end: %mixed]
          %even: bool = not %odd
          %m: i32 = iadd %n, 1
          %bits: i32 = and %i, 7
          %done: bool = uge %n, %bits
          if %done {
          leave:
            break
          }
          %early: bool = ieq %n, 1
          %both: bool = and %early, %c
          if %both {
          skip:
            continue
          }
          if %odd {
          yes:
            %d: bool = flt %x, 0.5
          } else {
          no:
          }
        end:
          %mixed: bool = phi [yes: %d], [no: true]
        }
        output %odd
        output %even index=1
        """,
    ),
    "a uniform loop after the last lane has left an arm": (
        FRAGMENT,
        """
        %c: bool = flt %x, %y
        if %c {
        inner:
          discard true
          %limit: i32 = read_first %i
          loop {
          head:
            %n: i32 = phi [inner: 0], [end: %m]
            %m: i32 = iadd %n, 1
            %done: bool = ult %limit, %m
            if %done {
              break
            }
          end:
          }
        }
        output %x
        """,
    ),
    "every lane is demoted": (FRAGMENT, "demote true\n%a: f32 = ddx %x\noutput %a"),
    "values that trade places": (
        FRAGMENT,
        """
        %p: i32 = load @settings
        %q: i32 = load @settings offset=64
        loop {
        head:
          %n: i32 = phi [start: 0], [end: %m]
          %a: f32 = phi [start: %x], [end: %b]
          %b: f32 = phi [start: %y], [end: %a]
          %r: i32 = phi [start: %p], [end: %s]
          %s: i32 = phi [start: %q], [end: %r]
          %m: i32 = iadd %n, 1
          %done: bool = ieq %m, 4
          if %done {
            break
          }
        end:
        }
        """
        + outputs(*"abrs"),
    ),
    "a cube, a layer and a derivative of doubles": (
        FRAGMENT,
        """
        %a: f32 = sample @texture, %x, %y, 0.5, %y, %x dim=cube roles=(image coord coord coord layer compare)
        %b: f32 = sample @texture, %x, %y, %y, %x dim=2d roles=(image coord coord bias min_lod)
        %wide: f64 = fconvert %x
        %c: f64 = ddy %wide
        """
        + outputs(*"abc"),
    ),
    "offsets beyond an instruction's reach": (
        TWO_WAVES,
        OWN_WORD
        + """
        %base: global = argument offset=0
        %mine: buffer = ptradd @data, %byte
        %a: i32 = load %mine offset=70000
        %b: i32 = load %mine offset=-4
        %c: i32 = load %base offset=-8
        %d: i32 = load %base offset=3000000
        %e: i8 = load %base offset=-5000
        %f: i32 = load @settings offset=2000000
        """
        + outputs(*"abcdef"),
    ),
    "each lane chooses a buffer": (
        TWO_WAVES,
        """
        var @many: buffer size=16 binding=(1 0) count=4
        %bits: i32 = and %i, 3
        %one: buffer = element @many, %bits
        %a: i32 = load %one offset=4
        %b: i32 = buffer_size %one
        """
        + outputs(*"ab"),
    ),
    "push constants and a table": (
        VERTEX,
        """
        var @pushed: uniform size=64
        var @table: constant size=16 initializer=x000102030405060708090a0b0c0d0e0f
        %byte: i32 = and %i, 12
        %setting: uniform = ptradd @pushed, %byte
        %wide: i64 = sext %byte
        %entry: constant = ptradd @table, %wide
        %a: f32 = load @pushed offset=8
        %b: f32 = load %setting offset=4
        %c: i32 = load %entry
        %d: i32 = load @table offset=4
        %e: i32 = system name=instance_index
        output %x name=position
        output %y name=point_size
        output %y name=clip_distance index=1 component=2
        """
        + outputs(*"abcde"),
    ),
}


def atomics(space, type):
    """Each lane works on a word of its own, so the order does not matter."""
    lines = [OWN_WORD, "%step: i32 = shl %byte, 1", f"%mine: {space} = ptradd @target, %step"]
    making = {"i32": "copy %i", "i64": "sext %i", "f32": "copy %x", "f64": "fconvert %x"}[type]
    lines += [f"%data: {type} = {making}", "store %mine, %data"]
    operations = [name for name in ATOMIC_OPERATIONS if name.startswith("f") == type.startswith("f")]
    for name in operations:
        expected = ", %data" if name == "compare_exchange" else ""
        lines.append(f"%{name}: {type} = atomic %mine, 3:{type}{expected} operation={name}")
    binding = " binding=(1 0)" if space == "buffer" else ""
    return "\n".join([f"var @target: {space} size=800{binding}", *lines]) + outputs(*operations)


OWN_CASES |= {
    f"{type} atomics in {space}": (TWO_WAVES, atomics(space, type))
    for space in ("buffer", "shared", "private")
    for type in ("i32", "i64", "f32", "f64")
}
CASES = [*COMMON_CASES, *(pytest.param(body, header, id=name) for name, (header, body) in OWN_CASES.items())]


def module_of(body, header):
    """The body may declare further variables."""
    lines = body.splitlines()
    variables = [line for line in lines if line.strip().startswith("var ")]
    return shader("\n".join(line for line in lines if line not in variables), "\n".join([header, *variables]))


@cache
def checked(body, header, chip, is_shrunk):
    return verified(module_of(body, header), chip=chip, **SHRUNK if is_shrunk else {})


FORMS = [("vega", False), ("vega", True), ("wave64", False), ("wave32", True)]


@pytest.mark.parametrize(("chip", "is_shrunk"), FORMS)
@pytest.mark.parametrize(("body", "header"), CASES)
def test_runs(body, header, chip, is_shrunk):
    checked(body, header, chip, is_shrunk)


@pytest.mark.parametrize(("chip", "is_shrunk"), FORMS)
def test_llvm_agrees_on_their_encodings(chip, is_shrunk):
    assert_llvm_agrees([checked(*case.values, chip, is_shrunk) for case in CASES], chip)


def test_an_endless_loop_and_the_code_after_it():
    code = compile_module(shader("loop {\nstore @data, %x\n}\noutput %y"))
    assert code.metrics["loops"] == 1
    assert "exp" not in mnemonics(code)


def test_an_empty_program_only_ends():
    assert mnemonics(compile_module(parse_module("compute shader\nentry main() {\n}"))) == ["s_endpgm"]


@pytest.mark.parametrize(
    ("body", "header", "message"),
    [
        ("var @big: shared size=70000\nstore @big, %x", TWO_WAVES, "bytes of shared memory"),
        ("%a: i8 = atomic @data, 1:i8 operation=add", TWO_WAVES, "an atomic on i8"),
    ],
)
def test_what_the_hardware_cannot_do_is_unsupported(body, header, message):
    with pytest.raises(UnsupportedError, match=message):
        compile_module(module_of(body, header))
