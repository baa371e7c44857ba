"""Finds the values of a threshold at which each shader's code changes.

A result says up to which value it holds, so a shader is compiled once for each decision that flips, however wide the
range. The results stay in the toolchain's cache, for the runs that then measure those values.
"""

from collections.abc import Sequence
from typing import Any

from ..compiler.cache import intersection, within
from ..corpus import Shader
from ..reports.experiments.design import MAX_CANDIDATES
from ..toolchains import Measurement, Toolchain
from ..tracker.queue.jobs import JobOutput
from ..tracker.queue.orders import WorkOrder


def find_flips(toolchain: Toolchain, order: WorkOrder, shaders: Sequence[Shader]) -> JobOutput:
    """Returns a row for each shader: its `flips`, and if it was not followed to the end, the `last` value and `why`."""
    rows = [{"shader": shader.name, **_follow(toolchain, order, shader)} for shader in shaders]
    return JobOutput({order.inputs(0, order.targets[0]): rows})


def _follow(toolchain: Toolchain, order: WorkOrder, shader: Shader) -> dict[str, Any]:
    assert order.sweep
    knobs, highest = order.sweep["knobs"], order.sweep["highest"]
    value = order.configurations[0]["knobs"][knobs[0]]
    flips: list[int] = []
    previous = None
    for _ in range(MAX_CANDIDATES):
        values = order.configurations[0]["knobs"] | dict.fromkeys(knobs, value)
        programs = _compile(toolchain, order, shader, values)
        result = [(p.target, p.entry, p.stage, p.variant, p.status, p.code_hash, p.metrics) for p in programs]
        if previous not in (None, result):
            flips.append(value)
        if any(program.holds_for is None for program in programs):
            return {"flips": flips, "last": value, "why": "failed"}
        ranges = intersection(program.holds_for or {} for program in programs)
        ends = [ranges[knob][1] for knob in knobs if knob in ranges] if within(ranges, values) else [value]
        if (last := min([highest, *ends])) == highest:
            return {"flips": flips}
        value, previous = last + 1, result
    return {"flips": flips, "last": value - 1, "why": "too many"}


def _compile(toolchain: Toolchain, order: WorkOrder, shader: Shader, knobs: dict[str, Any]) -> list[Measurement]:
    """Compiles as a run would, with a second try after a crash or a timeout."""
    configuration = order.configurations[0] | {"knobs": knobs}
    emit = ["asm"] * toolchain.assembly_is_free
    for _ in range(2):
        (programs,) = toolchain.measure([shader], [configuration], order.targets, verify=order.verify, emit=emit)
        if not any(program.transient for program in programs):
            break
    return programs
