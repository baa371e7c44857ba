"""How long instructions take, by the two tables in Intel's Mesa driver. Neither is a measurement of ours.

The scheduler's latencies also gave the cycle estimate until 2020. The table of units has given it since.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from ...ir import ops
from .. import machine
from . import isa
from .isa import Action, Form, Instruction, Port

ISSUE_CYCLES = 2
"""For each GRF of the result, in the scheduler's model."""

_DEFAULT_LATENCY = 14
_LATENCIES = {Form.MAD: 18, Form.MATH: 16, Form.POWER: 24, Form.CONTROL: 0, Form.PSEUDO: 0}
_PORT_LATENCIES = {
    Port.SAMPLER: 200,
    Port.CONSTANT_CACHE: 200,
    Port.DATA_CACHE: 600,
    Port.SCRATCH: 600,
    Port.ATOMIC: 14_000,
}
_SIZE_QUERIES = (ops.IMAGE_SIZE, ops.IMAGE_LEVELS, ops.IMAGE_SAMPLES, ops.BUFFER_SIZE)
_SIZE_LATENCY, _FILL_LATENCY = 100, 50


def scheduler_latency(instr: machine.Instr[Any]) -> int:
    if instr.op.form is not Form.SEND:
        return _LATENCIES.get(instr.op.form, _DEFAULT_LATENCY)
    assert isinstance(instr, Instruction) and instr.message is not None
    message = instr.message
    if message.action is Action.FILL:
        return _FILL_LATENCY
    if message.action is Action.SPILL:
        return _DEFAULT_LATENCY
    if message.origin and message.origin.op in _SIZE_QUERIES:
        return _SIZE_LATENCY
    return _PORT_LATENCIES.get(message.port, _DEFAULT_LATENCY)


def latency_in_2018(instr: Instruction) -> int:
    """Gathers and biased samples were missing from the table then."""
    origin = instr.message.origin if instr.message else None
    if origin and (origin.op is ops.GATHER or "bias" in origin.attrs.get("roles", ())):
        return _DEFAULT_LATENCY
    return scheduler_latency(instr)


SCHEDULER_TIMING = machine.Timing(lambda instr: 0 if instr.op.is_copy else ISSUE_CYCLES, scheduler_latency)


class Cycles(NamedTuple):
    fixed: int = 0
    per_grf: int = 0


@dataclass(frozen=True, eq=False)
class Cost:
    unit: str | None
    issue: Cycles
    busy: Cycles
    """How long the unit takes no other instruction."""
    latency: Cycles


@cache
def cycles_at(cost: Cost, grfs: int) -> tuple[int, ...]:
    """Returns the issue, busy and latency cycles for a result of that size."""
    return tuple(fixed + per_grf * grfs for fixed, per_grf in (cost.issue, cost.busy, cost.latency))


FLAG_DELAY = 4
"""A flag is ready this much later than the result."""
SAMPLER_CYCLES_PER_PARAMETER = 2

_ALU = Cost("fpu", Cycles(0, 2), Cycles(0, 2), Cycles(8))
_SLOW_ALU = Cost("fpu", Cycles(0, 4), Cycles(0, 4), Cycles(12))
_FORM_COSTS = {
    Form.ALU: _ALU,
    Form.MAD: _ALU,
    Form.SLOW_ALU: _SLOW_ALU,
    Form.MATH: Cost("math", Cycles(-2, 4), Cycles(0, 4), Cycles(16)),
    Form.POWER: Cost("math", Cycles(-2, 4), Cycles(0, 8), Cycles(24)),
    Form.DIVIDE: Cost("math", Cycles(2), Cycles(26), Cycles(28)),
    Form.CONTROL: Cost(None, Cycles(8), Cycles(), Cycles()),
}
_PORT_COSTS = {
    Port.SAMPLER: Cost("sampler", Cycles(2), Cycles(0, 16), Cycles(750)),
    Port.CONSTANT_CACHE: Cost("constant cache", Cycles(2), Cycles(0, 16), Cycles(100)),
    Port.DATA_CACHE: Cost("data cache", Cycles(2), Cycles(0, 20), Cycles(100)),
    Port.SCRATCH: Cost("data cache", Cycles(2), Cycles(0, 8), Cycles(100)),
    Port.ATOMIC: Cost("data cache", Cycles(2), Cycles(30, 400), Cycles(100, 400)),
    Port.INTERPOLATOR: Cost("interpolator", Cycles(2), Cycles(0, 14), Cycles(90)),
    Port.URB: Cost("urb", Cycles(2), Cycles(0, 6), Cycles(200)),
    Port.RENDER: Cost("render cache", Cycles(2), Cycles(0, 450), Cycles(300)),
    Port.GATEWAY: Cost(None, Cycles(90), Cycles(), Cycles()),
    Port.SPAWNER: Cost(None, Cycles(2), Cycles(), Cycles()),
}


def cost_of(instr: Instruction) -> Cost:
    if instr.message:
        return _PORT_COSTS[instr.message.port]
    is_word_product = instr.op is isa.MUL and instr.kind.type.kind == "int"
    return _SLOW_ALU if instr.is_64_bit or is_word_product else _FORM_COSTS[instr.op.form]
