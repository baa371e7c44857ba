"""Selects the inputs to check a program on: a few seeds that, between them, cover as much of it as they can."""

from collections.abc import Hashable

from ..ir import Block, Module, ops
from ..ir.types import READ_ONLY_SPACES
from .batching import can_batch, interpret_batch
from .compare import mark_differences_undefined, observations
from .decoding import DecodedModule
from .errors import EndlessLoopError, InconclusiveError, StepLimitError
from .inputs import MAX_STEPS, SeededInputs
from .interpreter import DEFAULT_SUBGROUP_SIZE, Interpretation, interpret
from .noise import DEFAULT_SEEDS, FALLBACK_SEEDS, SEED_FOR_SIZE

NOTHING_OBSERVED = "it has no defined output and makes no defined write"

_MIN_INPUT_SETS, _MAX_INPUT_SETS = 2, 6
_MAX_SEED_STEPS, _MAX_SEARCH_STEPS = 30_000, 120_000
"""The steps for one seed, and for all seeds until one is chosen. After that, the search ends at one seed's worth."""
_MAX_LONG_RUNS = 2
_MAX_SLOWDOWN, _MIN_STEP_LIMIT = 8, 50_000
"""Later forms of the program may take this many times more steps than the first, and never fewer than the minimum."""


def select_inputs(module: Module, seeds: int = DEFAULT_SEEDS) -> list[Interpretation]:
    """Returns the module's run on each chosen set of inputs. Raises InconclusiveError if no seed is usable."""
    decoded = DecodedModule(module)
    search = _Search(decoded)
    search.try_seeds(seeds)
    if ((module.stage == "compute" and seeds >= DEFAULT_SEEDS) or not search.chosen) and _has_integer_settings(decoded):
        search.try_sizes()
    search.finish_long_runs()
    if not search.chosen:
        raise InconclusiveError(search.problem)
    return search.chosen


class _Search:
    def __init__(self, decoded: DecodedModule) -> None:
        self.chosen: list[Interpretation] = []
        self.problem = NOTHING_OBSERVED
        self._decoded = decoded
        self._covered: set[Hashable] = set()
        """The blocks that the chosen runs reach, and what they let a comparison observe."""
        self._unfinished: dict[int, set[Block]] = {}
        """The seeds that ran out of steps, and the blocks that they had reached."""
        self._run_ahead: dict[int, Interpretation] = {}
        self._spent = 0
        self._has_ended = False
        """Whether a long run has ended, so that more steps are not what is missing."""

    def try_seeds(self, seeds: int) -> None:
        """Tries seeds until they cover every block, or have taken too many steps."""
        chosen, is_batched = self.chosen, can_batch(self._decoded)
        for seed in range(seeds + FALLBACK_SEEDS):
            if is_batched and seed < seeds and seed not in self._run_ahead:
                is_batched = self._run_batch(seed, seeds)
            if run := self._run(seed, _MAX_SEED_STEPS):
                self._consider(run, is_wanted=len(chosen) < _MIN_INPUT_SETS)
            is_covered = len(chosen) >= _MIN_INPUT_SETS and self._covered.issuperset(self._decoded.blocks)
            has_enough = is_covered or len(chosen) == _MAX_INPUT_SETS or (chosen and seed + 1 >= seeds)
            if has_enough or self._spent >= (_MAX_SEED_STEPS if chosen else _MAX_SEARCH_STEPS):
                return

    def try_sizes(self) -> None:
        """Tries problems whose sizes and strides are all equal, each larger than the last while that stays cheap.

        Reaching a block is not enough in a kernel: on a small problem a matrix multiply stores few of its sums, and
        small integers leave most packed fields zero. So these runs have a coverage of their own.
        """
        smallest, *sizes = SEED_FOR_SIZE.values()
        reached: set[Block] = set()
        for seed in sizes:
            run = self._run(seed, MAX_STEPS if seed == sizes[0] else _MAX_SEED_STEPS)
            if run and self._consider(run, is_wanted=not run.blocks_run <= reached):
                reached |= run.blocks_run
            if not run or run.steps > _MAX_SEED_STEPS // 4 or reached.issuperset(self._decoded.blocks):
                break
        if not reached and (run := self._run(smallest, _MAX_SEED_STEPS)):
            self._consider(run, is_wanted=True)

    def finish_long_runs(self) -> None:
        """Gives more steps to seeds that ran out of them, if a tenth of the code that they reached is not covered.

        Otherwise a program could match only on inputs that skip its main loop.
        """
        long_runs = 0
        for seed, blocks in self._unfinished.items():
            sizes = {block: len(self._decoded.steps(block)) + 1 for block in blocks}
            missed = sum(size for block, size in sizes.items() if block not in self._covered)
            if long_runs < _MAX_LONG_RUNS and 10 * missed >= sum(sizes.values()):
                long_runs += 1
                if run := self._run(seed, MAX_STEPS):
                    self._consider(run)

    def _run_batch(self, first: int, seeds: int) -> bool:
        """Runs as many seeds again as have been tried, if their steps allow, and returns whether all of them ended.

        The first two may run long, since `finish_long_runs` would most likely want them.
        """
        affordable = _MAX_SEED_STEPS * first // self._spent + 1 if first else _MIN_INPUT_SETS
        batch = range(first, min(seeds, affordable, max(2 * first, _MIN_INPUT_SETS)))
        if len(batch) < _MIN_INPUT_SETS:
            return False
        input_sets = [_inputs(self._decoded, seed, _MAX_SEED_STEPS if first else MAX_STEPS) for seed in batch]
        runs = interpret_batch(self._decoded, input_sets)
        self._run_ahead.update({run.inputs.seed: run for run in runs})
        return bool(runs)

    def _consider(self, run: Interpretation, is_wanted: bool = False) -> bool:
        """Chooses a run if it shows something, and is wanted or covers something new. Returns whether it did."""
        seen = observations(run)
        if not seen or (not is_wanted and seen | run.blocks_run <= self._covered):
            return False
        self.chosen.append(run)
        self._covered |= seen | run.blocks_run
        return True

    def _run(self, seed: int, step_limit: int) -> Interpretation | None:
        """Returns the run on a seed's inputs, unless it reaches a limit."""
        run = None
        try:
            run = self._try_seed(seed, step_limit)
            spent = run.steps
            if step_limit == MAX_STEPS:
                self.problem, self._has_ended = NOTHING_OBSERVED, True
        except StepLimitError as error:
            spent = step_limit
            if step_limit < MAX_STEPS:
                self._unfinished[seed] = error.blocks_run
            elif not self._has_ended:
                self.problem = str(error)
        except InconclusiveError as error:
            spent = error.steps if isinstance(error, EndlessLoopError) else step_limit
            self.problem = str(error)
        self._spent += min(spent, _MAX_SEED_STEPS)
        return run

    def _try_seed(self, seed: int, step_limit: int) -> Interpretation:
        run = self._run_ahead.get(seed) or reference_run(self._decoded, _inputs(self._decoded, seed, step_limit))
        if run.steps > step_limit:
            raise StepLimitError(step_limit, run.blocks_run)
        run.inputs.memory.is_frozen = True
        run.inputs.step_limit = max(_MIN_STEP_LIMIT, _MAX_SLOWDOWN * run.steps)
        return run


def _inputs(decoded: DecodedModule, seed: int, step_limit: int) -> SeededInputs:
    inputs = SeededInputs(decoded.module, seed)
    inputs.step_limit = step_limit
    return inputs


def _has_integer_settings(decoded: DecodedModule) -> bool:
    return any(
        (instr.op is ops.ARGUMENT or (instr.op is ops.LOAD and instr.args[0].type in READ_ONLY_SPACES))
        and instr.result.type.kind == "int"
        for instr in decoded.instrs
    )


def reference_run(
    decoded: DecodedModule, inputs: SeededInputs, subgroup_size: int = DEFAULT_SUBGROUP_SIZE
) -> Interpretation:
    """Returns a run to compare others with. Whatever depends on the addresses of variables is undefined in it."""
    run = interpret(decoded, inputs, subgroup_size)
    if decoded.may_reveal_addresses:
        mark_differences_undefined(run, interpret(decoded, inputs, subgroup_size, layout_shift=0x111))
    return run
