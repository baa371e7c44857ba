"""Chooses the worlds to check a program in: a few that, between them, run as much of it as they can."""

from collections.abc import Hashable

from ..ir import Module, ops
from ..ir.types import GENERIC, PRIVATE, SHARED
from .compare import excuse_differences, observations
from .errors import InconclusiveError
from .interpreter import USUAL_SUBGROUP_SIZE, Interpretation, interpret
from .noise import CLIMATE_COUNT
from .world import STEP_LIMIT, World

NOTHING_OBSERVED = "it has no defined output and makes no defined write"

SEEDS = 2 * CLIMATE_COUNT
_FEWEST_WORLDS, _MOST_WORLDS = 2, 4
_STEPS_FOR_MORE_WORLDS = 30_000
"""Once one world will do, the search goes on only while it has cost less than this."""
_STEPS_FOR_A_FIRST_TRY = 30_000
_SLACK, _LEAST_LIMIT = 8, 50_000
"""Later forms of the program may run so many times longer, or else for so many steps."""


def survey(module: Module, seeds: int = SEEDS) -> list[Interpretation]:
    """Returns the module's run in each chosen world. Raises InconclusiveError if no world will do."""
    block_count = sum(len(function.body.blocks()) for function in module.functions)
    chosen: list[Interpretation] = []
    covered: set[Hashable] = set()
    blocks_run: set[Hashable] = set()
    too_long: list[int] = []
    problem, spent = NOTHING_OBSERVED, 0
    for seed in range(seeds):
        is_complete = len(chosen) >= _FEWEST_WORLDS and len(blocks_run) == block_count
        if is_complete or len(chosen) == _MOST_WORLDS or (chosen and spent > _STEPS_FOR_MORE_WORLDS):
            break
        try:
            run = _try_world(module, seed, _STEPS_FOR_A_FIRST_TRY)
        except InconclusiveError as error:
            problem, spent = str(error), spent + _STEPS_FOR_A_FIRST_TRY
            too_long.append(seed)
            if len(too_long) == _MOST_WORLDS:
                break
            continue
        spent += run.steps
        seen = observations(run)
        if seen and (len(chosen) < _FEWEST_WORLDS or not seen | run.blocks_run <= covered):
            chosen.append(run)
            covered |= seen | run.blocks_run
            blocks_run |= run.blocks_run
    for seed in too_long[:_FEWEST_WORLDS] if not chosen else ():
        try:
            run = _try_world(module, seed, STEP_LIMIT)
        except InconclusiveError as error:
            problem = str(error)
            continue
        if observations(run):
            return [run]
        problem = NOTHING_OBSERVED
    if not chosen:
        raise InconclusiveError(problem)
    return chosen


def reference_run(module: Module, world: World, subgroup_size: int = USUAL_SUBGROUP_SIZE) -> Interpretation:
    """A run to compare others with. What depends on where the variables lie is undefined in it."""
    run = interpret(module, world, subgroup_size)
    if _may_reveal_addresses(module):
        excuse_differences(run, interpret(module, world, subgroup_size, layout_shift=0x111))
    return run


def _try_world(module: Module, seed: int, step_limit: int) -> Interpretation:
    world = World(module, seed)
    world.step_limit = step_limit
    run = reference_run(module, world)
    world.memory.is_surveyed = True
    world.step_limit = max(_LEAST_LIMIT, _SLACK * run.steps)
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
