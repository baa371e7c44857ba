"""Short shaders for these tests, written as the body of an entry point."""

from shaderdelta.compiler.ir import parse_module, validate
from shaderdelta.compiler.runner import Pass
from shaderdelta.compiler.verify import Checker

# `%own` is the lane's own 64 bytes of `@out`.
PRELUDE = """
%lane: i32 = system name=lane_id
%word = shl %lane, 2
%bytes = shl %lane, 6
%own = ptradd @out, %bytes
%bit = and %lane, 1
%odd = ine %bit, 0
%x: f32 = input location=0
start:
"""


def shader(body, outside="", stage="compute"):
    lines = body.splitlines()
    variables = [line for line in lines if line.strip().startswith("var ")]
    text = [
        f"{stage} shader",
        "var @out: buffer binding=(0 0)",
        "var @other: buffer binding=(0 1)",
        "var @u: uniform size=64 binding=(0 2)",
        "var @image: resource binding=(0 3)",
        "var @tile: shared size=256",
        "var @table: constant size=4 initializer=x2a000000",
        outside,
        "entry main() {",
        *variables,
        PRELUDE,
        *(line for line in lines if line not in variables),
        "}",
    ]
    module = parse_module("\n".join(text))
    validate(module)
    return module


def check_rewrite(before, after, inexact=False, **options):
    """The verdict on a pass named `rewrite` that turns one body into the other."""
    step = Pass("rewrite", "", lambda context: None, inexact=inexact)
    before, after = shader(before, **options), shader(after, **options)
    checker = Checker(before)
    checker.before_pass(step, before)
    checker.after_change(step, after)
    checker.check(after)
    return checker.verdict
