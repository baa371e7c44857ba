"""The instructions that small programs become. Each is also run at every width."""

import pytest

from tests.compiler.targets.gen9.compiling import mnemonics, shader, verified

FOLDS = {
    "modifiers and saturation": (
        """
        %a: f32 = fabs %x
        %b: f32 = fneg %a
        %c: f32 = fmul %b, %y
        %r: f32 = fsat %c
        """,
        ["mul.sat"],
    ),
    "frc cannot saturate": ("%a: f32 = ffract %x\n%r: f32 = fsat %a", ["frc", "mov.sat"]),
    "a comparison with zero joins the add": (
        """
        %a: f32 = fadd %x, %y
        %c: bool = flt 0.0, %a
        %r: f32 = select %c, %a, %y
        """,
        ["add.g.f0.0", "sel"],
    ),
    "math cannot set the flag": (
        """
        %a: f32 = fsin %x
        %c: bool = flt %a, 0.0
        %r: f32 = select %c, %x, %y
        """,
        ["math sin", "cmp.l.f0.0", "sel"],
    ),
    "the flag is set again once it is lost": (
        """
        %c: bool = flt %x, %y
        %d: bool = fge %x, 1.0
        %a: f32 = select %c, %x, %y
        %b: f32 = select %d, %a, 2.0
        %r: f32 = select %c, 3.0, %b
        """,
        ["cmp.l.f0.0", "sel", "cmp.ge.f0.0", "sel", "cmp.l.f0.0", "sel"],
    ),
    "logic takes an inversion and sets the flag": (
        """
        %c: bool = flt %x, %y
        %d: bool = fge %x, 1.0
        %e: bool = not %d
        %f: bool = and %c, %e
        %r: f32 = select %f, %x, %y
        """,
        ["cmp.ge.f0.0", "cmp.l.f0.0", "and.nz.f0.0", "sel"],
    ),
    "mad takes no immediate, and opposite constants share a word": (
        "%a: f32 = ffma %x, 3.0, %y\n%r: f32 = ffma %a, %y, -3.0",
        ["mov", "mad", "mad"],
    ),
    "a dot product takes its addend first": (
        """
        %a: f32 = fmul %x, %x
        %b: f32 = fmul %y, %y
        %c: f32 = fadd %b, %a
        %r: f32 = fadd %c, %x
        """,
        ["mad", "mad"],
    ),
    "a pushed constant needs no load": ("%a: f32 = load @settings offset=36\n%r: f32 = ffma %a, %x, %y", ["mad"]),
    "two constants of one cache line are pulled together": (
        """
        %a: f32 = load @settings offset=4100
        %b: f32 = load @settings offset=4140
        %c: f32 = fmin %a, %x
        %d: f32 = fmin %b, %y
        %r: f32 = fmax %c, %d
        """,
        ["mov", "mov", "send", "sel.l", "sel.l", "sel.ge"],
    ),
    "an empty arm takes no else": (
        """
        %c: bool = flt %x, %y
        if %c {
        a:
        } else {
        b:
          %z: f32 = fadd %x, 1.0
        }
        %r: f32 = phi [a: %x], [b: %z]
        """,
        ["cmp.l.f0.0", "if", "add", "endif"],
    ),
    "a loop's last test joins the while": (
        """
        loop {
        head:
          %a: f32 = phi [start: %x], [end: %r]
          %b: f32 = fmax %a, %y
          %r: f32 = fmul %b, 0.5
          %c: bool = fge %y, %r
          %d: bool = flt 0.0, %r
          %e: bool = not %d
          %f: bool = or %c, %e
          if %f {
            break
          }
        end:
        }
        """,
        ["sel.ge", "mul", "cmp.g.f0.0", "cmp.ge.f0.0", "or.nz.f0.0", "while"],
    ),
}


@pytest.mark.parametrize("name", FOLDS)
def test_fold(name):
    body, expected = FOLDS[name]
    narrowest, *_ = verified(shader(body + "\noutput %r"))
    assert [word for word in mnemonics(narrowest)[:-1] if word != "pln"] == expected


def test_only_instructions_with_common_fields_are_compacted():
    def size(line):
        return verified(shader(f"{line}\noutput %r"))[0].metrics["code_size"]

    assert size("%r: f32 = fadd %x, %x") == 8 + 8 + 16  # pln, add, send
    assert size("%r: f32 = fadd %x, 1.5") == 8 + 16 + 16
    assert size("%r: i32 = iadd %i, 4095") + 8 == size("%r: i32 = iadd %i, 4096")


def test_wide_variants_split_what_the_hardware_cannot_do_at_once():
    body = "%j: i32 = or %i, 1\n%r: i32 = udiv 1000, %j\noutput %r"
    variants = verified(shader(body, "compute shader"))
    assert [mnemonics(code).count("math intdiv") for code in variants] == [1, 2, 4]
    assert [mnemonics(code).count("or") for code in variants] == [1, 1, 2]
