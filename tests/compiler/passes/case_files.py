"""Reads the files in `cases/`. Each holds several cases of this form:

    == what the case shows
    run: merge_ifs merge_ifs.across_phis=true
    <code>
    -- gives
    <code>

`run` lists passes and knob settings, and carries over to the next cases; `repeat` among them runs them to a fixed
point. In place of `gives`, a case may end in `-- refused: <reason>` or `-- unchanged`. The code is the body of a
fragment shader that has the prelude below. Lines before a `-- entry` line go outside it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from shaderdelta.compiler.ir import parse_module

VARIABLES = """
var @out: buffer size=64 binding=(0 0)
var @u: uniform size=64 binding=(0 1)
var @tex: resource binding=(0 2)
"""
# `%p` is the lane's own part of the buffer, so that the cases are free of races.
PRELUDE = """
%x: f32 = input location=0 interpolation=smooth
%y: f32 = input location=1 interpolation=smooth
%i: i32 = input location=2 interpolation=flat
%j: i32 = input location=3 interpolation=flat
%lane: i32 = system name=lane_id
%lane_offset = shl %lane, 6
%p = ptradd @out, %lane_offset
%lane_bit_0 = and %lane, 1
%lane_bit_1 = and %lane, 2
%c = ine %lane_bit_0, 0
%d = ine %lane_bit_1, 0
start:
"""


def build(code):
    outside, _, body = code.rpartition("-- entry\n")
    lines = body.splitlines()
    variables = [line for line in lines if line.startswith("var ")]
    rest = [line for line in lines if line not in variables]
    return parse_module(
        "\n".join(["fragment shader", VARIABLES, outside, "entry main() {", *variables, PRELUDE, *rest, "}"])
    )


@dataclass
class Case:
    name: str
    passes: list
    knobs: dict
    before: str
    after: str
    refusal: str | None


def read_cases(folder=Path(__file__).parent / "cases"):
    for path in sorted(folder.glob("*.ir")):
        words = []
        for section in re.split(r"(?m)^== ", path.read_text())[1:]:
            title, text = section.split("\n", 1)
            if text.startswith("run:"):
                line, text = text.split("\n", 1)
                words = line.split()[1:]
            before, outcome, after = re.split(r"(?m)^-- (gives|unchanged|refused: .*)\n", text)
            passes = [word for word in words if "=" not in word and word != "repeat"]
            yield Case(
                name=f"{path.stem}: {title}",
                passes=[passes] if "repeat" in words else passes,
                knobs=dict(word.split("=") for word in words if "=" in word),
                before=before,
                after=after if outcome == "gives" else before,
                refusal=outcome.partition("refused: ")[2] or None,
            )
