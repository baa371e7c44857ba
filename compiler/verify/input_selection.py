"""Selects the inputs to check a program on: a few seeds that, between them, cover as much of it as they can."""

from collections.abc import Hashable

from ..ir import Module
from .compare import mark_differences_undefined, observations
from .decoding import DecodedModule
from .errors import EndlessLoopError, InconclusiveError
from .inputs import MAX_STEPS, SeededInputs
from .interpreter import DEFAULT_SUBGROUP_SIZE, Interpretation, interpret
from .noise import DEFAULT_SEEDS

NOTHING_OBSERVED = "it has no defined output and makes no defined write"

_MIN_INPUT_SETS, _MAX_INPUT_SETS = 2, 6
_MAX_SEED_STEPS, _MAX_SEARCH_STEPS = 30_000, 120_000
"""The steps for one seed, and for all seeds until one is chosen. After that, the search ends at one seed's worth."""
_MAX_SLOWDOWN, _MIN_STEP_LIMIT = 8, 50_000
"""Later forms of the program may take this many times more steps than the first, and never fewer than the minimum."""
_FALLBACK_SEEDS = 48


def select_inputs(module: Module, seeds: int = DEFAULT_SEEDS) -> list[Interpretation]:
    """Returns the module's run on each chosen set of inputs. Raises InconclusiveError if no seed is usable."""
    decoded = DecodedModule(module)
    blocks = set(decoded.blocks)
    chosen: list[Interpretation] = []
    covered: set[Hashable] = set()
    too_long, spent, problem = [], 0, NOTHING_OBSERVED
    for seed in range(seeds + _FALLBACK_SEEDS):
        has_enough = len(chosen) == _MAX_INPUT_SETS or (len(chosen) >= _MIN_INPUT_SETS and blocks <= covered)
        if has_enough or (chosen and seed >= seeds) or spent >= (_MAX_SEED_STEPS if chosen else _MAX_SEARCH_STEPS):
            break
        try:
            run = _try_seed(decoded, seed, _MAX_SEED_STEPS)
        except EndlessLoopError as error:
            problem = str(error)
            spent += error.steps
            continue
        except InconclusiveError:
            too_long.append(seed)
            spent += _MAX_SEED_STEPS
            continue
        spent += run.steps
        seen = observations(run)
        if seen and (len(chosen) < _MIN_INPUT_SETS or not seen | run.blocks_run <= covered):
            chosen.append(run)
            covered |= seen | run.blocks_run
    return chosen or [_long_run(decoded, too_long[:_MIN_INPUT_SETS], problem)]


def _long_run(decoded: DecodedModule, seeds: list[int], problem: str) -> Interpretation:
    for seed in seeds:
        try:
            run = _try_seed(decoded, seed, MAX_STEPS)
        except InconclusiveError as error:
            problem = str(error)
            continue
        if observations(run):
            return run
    raise InconclusiveError(problem)


def reference_run(
    decoded: DecodedModule, inputs: SeededInputs, subgroup_size: int = DEFAULT_SUBGROUP_SIZE
) -> Interpretation:
    """Returns a run to compare others with. Whatever depends on the addresses of variables is undefined in it."""
    run = interpret(decoded, inputs, subgroup_size)
    if decoded.may_reveal_addresses:
        mark_differences_undefined(run, interpret(decoded, inputs, subgroup_size, layout_shift=0x111))
    return run


def _try_seed(decoded: DecodedModule, seed: int, step_limit: int) -> Interpretation:
    inputs = SeededInputs(decoded.module, seed)
    inputs.step_limit = step_limit
    run = reference_run(decoded, inputs)
    inputs.memory.is_frozen = True
    inputs.step_limit = max(_MIN_STEP_LIMIT, _MAX_SLOWDOWN * run.steps)
    return run
