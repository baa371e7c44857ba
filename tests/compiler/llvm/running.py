"""Runs LLVM functions in the reference interpreter, and in LLVM's own `lli`."""

import random
import subprocess

import numpy as np

from shaderdelta.compiler.frontends.llvm import read_llvm
from shaderdelta.compiler.ir import format_module, validate
from shaderdelta.compiler.knobs import Knobs
from shaderdelta.compiler.pipeline import configure
from shaderdelta.compiler.runner import Runner
from shaderdelta.compiler.verify import SeededInputs
from shaderdelta.compiler.verify.decoding import DecodedModule
from shaderdelta.compiler.verify.interpreter import interpret
from testkit.programs import require_program

LANES = 64
EDGES = [0, 1, 2, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 2**63, 2**64 - 1]
FLOAT_EDGES = [0x3F800000, 0xBF800000, 0x7F800000, 0xFF800000, 0x7FC00000, 0x3F000000, 0x40200000, 0x00800000]

_MAIN = """
@format = constant [6 x i8] c"%llu\\0A\\00"
declare i32 @printf(ptr, ...)
define i32 @main() {{
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %function = udiv i32 %i, {lanes}
  %lane = urem i32 %i, {lanes}
  %at = getelementptr ptr, ptr @functions, i32 %function
  %f = load ptr, ptr %at
  %row = getelementptr [3 x i64], ptr @inputs, i32 %lane
  %args = load [3 x i64], ptr %row
  %a = extractvalue [3 x i64] %args, 0
  %b = extractvalue [3 x i64] %args, 1
  %c = extractvalue [3 x i64] %args, 2
  %result = call i64 %f(i64 %a, i64 %b, i64 %c)
  call i32 (ptr, ...) @printf(ptr @format, i64 %result)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, {calls}
  br i1 %more, label %loop, label %end
end:
  ret i32 0
}}
"""


def translate(text, name=None):
    """The named program, or else the last."""
    entries = read_llvm(text)
    module = next(entry for entry in reversed(entries) if name in (None, entry.name)).translate()
    validate(module)
    return module


def optimize(module):
    configuration = configure(settings={"fast_math.enabled": False})
    Runner(module, Knobs(configuration.knobs)).run(configuration.steps)
    return module


def optimized_text(text, name=None):
    return format_module(optimize(translate(text, name)))


def run(module, rows):
    """Each output's raw bits, lane by lane, given each lane's arguments."""
    inputs = SeededInputs(module)
    for location, column in enumerate(zip(*rows, strict=True)):
        inputs.given_inputs[location, 0] = np.array(column, np.uint64)
    return [lanes.tolist() for lanes in interpret(DecodedModule(module), inputs).outputs.values()]


def seeded_rows(seed):
    """Three 64-bit arguments for each lane, often at an edge or equal to one another."""
    rng = random.Random(seed)

    def number():
        return rng.choice(EDGES + FLOAT_EDGES) if rng.random() < 0.5 else rng.getrandbits(64)

    rows = [[number(), number(), number()] for _ in range(LANES)]
    return [[a, a if lane % 8 == 0 else b, c] for lane, (a, b, c) in enumerate(rows)]


def run_lli(text, names, rows):
    """What each function of type `i64 (i64, i64, i64)` gives for each row."""
    lli = require_program("lli-19", "lli", package="llvm-19")
    table = ", ".join(f"[3 x i64] [i64 {a}, i64 {b}, i64 {c}]" for a, b, c in rows)
    text += f"@inputs = constant [{LANES} x [3 x i64]] [{table}]\n"
    text += f"@functions = constant [{len(names)} x ptr] [{', '.join(f'ptr @{name}' for name in names)}]\n"
    text += _MAIN.format(lanes=LANES, calls=LANES * len(names))
    done = subprocess.run([lli, "-O0"], input=text, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    numbers = list(map(int, done.stdout.split()))
    return {name: numbers[index * LANES : (index + 1) * LANES] for index, name in enumerate(names)}
