"""Chooses the worlds to check a program in: a few that, between them, run as much of it as they can."""

from collections.abc import Hashable

from ..ir import Module, ops
from ..ir.types import GENERIC, PRIVATE, SHARED
from .compare import excuse_differences, observations
from .errors import EndlessLoopError, InconclusiveError
from .inputs import STEP_LIMIT, SeededInputs
from .interpreter import USUAL_SUBGROUP_SIZE, Interpretation, interpret
from .noise import USUAL_SEEDS

NOTHING_OBSERVED = "it has no defined output and makes no defined write"

_FEWEST_WORLDS, _MOST_WORLDS = 2, 6
_FIRST_TRY, _SEARCH_BUDGET = 30_000, 120_000
"""Steps for each seed, and for all of them while no world will do. After that, the budget is one try's worth."""
_SLACK, _LEAST_LIMIT = 8, 50_000
"""Later forms of the program may run so many times longer, or else for so many steps."""
_LAST_RESORT_SEEDS = 48


def survey(module: Module, seeds: int = USUAL_SEEDS) -> list[Interpretation]:
    """Returns the module's run in each chosen world. Raises InconclusiveError if no world will do."""
    blocks = {block for function in module.functions for block in function.body.blocks()}
    chosen: list[Interpretation] = []
    covered: set[Hashable] = set()
    too_long, spent, problem = [], 0, NOTHING_OBSERVED
    for seed in range(seeds + _LAST_RESORT_SEEDS):
        has_enough = len(chosen) == _MOST_WORLDS or (len(chosen) >= _FEWEST_WORLDS and blocks <= covered)
        if has_enough or (chosen and seed >= seeds) or spent >= (_FIRST_TRY if chosen else _SEARCH_BUDGET):
            break
        try:
            run = _try_world(module, seed, _FIRST_TRY)
        except EndlessLoopError as error:
            problem = str(error)
            spent += error.steps
            continue
        except InconclusiveError:
            too_long.append(seed)
            spent += _FIRST_TRY
            continue
        spent += run.steps
        seen = observations(run)
        if seen and (len(chosen) < _FEWEST_WORLDS or not seen | run.blocks_run <= covered):
            chosen.append(run)
            covered |= seen | run.blocks_run
    return chosen or [_long_run(module, too_long[:_FEWEST_WORLDS], problem)]


def _long_run(module: Module, seeds: list[int], problem: str) -> Interpretation:
    for seed in seeds:
        try:
            run = _try_world(module, seed, STEP_LIMIT)
        except InconclusiveError as error:
            problem = str(error)
            continue
        if observations(run):
            return run
    raise InconclusiveError(problem)


def reference_run(module: Module, inputs: SeededInputs, subgroup_size: int = USUAL_SUBGROUP_SIZE) -> Interpretation:
    """A run to compare others with. What depends on where the variables lie is undefined in it."""
    run = interpret(module, inputs, subgroup_size)
    if _may_reveal_addresses(module):
        excuse_differences(run, interpret(module, inputs, subgroup_size, layout_shift=0x111))
    return run


def _try_world(module: Module, seed: int, step_limit: int) -> Interpretation:
    inputs = SeededInputs(module, seed)
    inputs.step_limit = step_limit
    run = reference_run(module, inputs)
    inputs.memory.is_surveyed = True
    inputs.step_limit = max(_LEAST_LIMIT, _SLACK * run.steps)
    return run


def _may_reveal_addresses(module: Module) -> bool:
    for function in module.functions:
        for instr in function.body.instrs():
            if instr.op is ops.BITCAST or instr.op is ops.OUTPUT:
                shown = instr.args
            elif instr.op is ops.STORE and instr.args[0].type is not PRIVATE:
                shown = instr.args[1:]
            else:
                continue
            if any(value.type in (PRIVATE, SHARED, GENERIC) for value in shown):
                return True
    return False
