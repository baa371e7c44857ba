"""Follows a program through the passes and into machine code, and checks that its behaviour stays the same."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from ..ir import Module, ops
from ..ir.clone import clone_module
from ..runner import Pass
from .batching import can_batch, interpret_batch
from .compare import difference, observations
from .decoding import DecodedModule
from .errors import InconclusiveError, MiscompileError
from .execution import Execution
from .input_selection import NOTHING_OBSERVED, reference_run, select_inputs
from .inputs import SeededInputs
from .interpreter import DEFAULT_SUBGROUP_SIZE, Interpretation
from .noise import DEFAULT_SEEDS

_SUBGROUP_VALUES = ("lane_id", "subgroup_size")

_Runs = dict[SeededInputs, Interpretation]


class Verdict(NamedTuple):
    """The result of a check that found no difference. A difference raises MiscompileError instead."""

    name: Literal["match", "inconclusive"]
    reason: str | None = None


class Checker:
    """Observes the runner, and compares the program's behaviour at the two ends of each stretch of exact passes.

    With `check_each_pass` it compares after every change, and so can name the pass at fault.
    """

    def __init__(self, module: Module, check_each_pass: bool = False, seeds: int = DEFAULT_SEEDS) -> None:
        """Takes the module as the front end left it, and how many seeds to choose inputs from."""
        self.verdict = Verdict("match")
        self._check_each_pass = check_each_pass
        self._unchecked: tuple[str, ...] = ()
        """The passes that have changed the module since the baseline."""
        self._baseline: _Runs | None = {}
        """The runs at the start of the stretch. After an inexact change there are none until an exact pass begins."""
        self._before_inexact: Module | None = None
        """The end of the stretch, in case the inexact pass that is running changes anything."""
        self._input_sets: list[SeededInputs] = []
        try:
            self._baseline = {run.inputs: run for run in select_inputs(module, seeds)}
            self._input_sets = list(self._baseline)
        except InconclusiveError as error:
            self._mark_inconclusive(str(error))

    def fork(self, check_each_pass: bool = False) -> Checker:
        """Returns a checker that continues from here, for a copy of the module. This one stays as it is."""
        twin = copy.copy(self)
        twin._check_each_pass |= check_each_pass
        return twin

    def before_pass(self, step: Pass, module: Module) -> None:
        if not step.inexact:
            self._baseline_runs(module)
        elif self._unchecked and self._before_inexact is None:
            # Most passes change nothing, and a copy costs far less than the runs.
            self._before_inexact = clone_module(module)

    def after_change(self, step: Pass, module: Module) -> None:
        before, self._before_inexact = self._before_inexact, None
        if step.inexact:
            if before is not None:
                self.check(before)
            self._baseline = None
            return
        self._unchecked += (step.name,)
        if self._check_each_pass:
            self.check(module)

    def check(self, module: Module) -> None:
        """Compares the module with the baseline, and makes it the new baseline. Call it after the last pass."""
        if self._unchecked:
            names = list(dict.fromkeys(self._unchecked))
            culprit = names[0] if len(names) == 1 else f"one of {', '.join(names)}"
            before, after = self._baseline_runs(module), self._runs_of(module)
            self._baseline, self._unchecked = after, ()
            self._compare(before, after, culprit)

    def check_code(
        self, module: Module, simulate: Callable[[SeededInputs], Execution], name: str = "the back end"
    ) -> Verdict:
        """Compares machine code with the lowered module that it was made from. The verdict covers the passes too."""
        self.check(module)
        before, after = self._baseline_runs(module), {}
        for inputs in before:
            try:
                after[inputs] = simulate(inputs)
            except InconclusiveError:
                continue
        for size in {run.subgroup_size for run in after.values()} - {DEFAULT_SUBGROUP_SIZE}:
            if _depends_on_subgroup_size(module):
                before = self._runs_of(module, size)
        variant = self.fork()
        variant._compare(before, after, name)
        return variant.verdict

    def _baseline_runs(self, module: Module) -> _Runs:
        if self._baseline is None:
            self._baseline = self._runs_of(module)
        return self._baseline

    def _runs_of(self, module: Module, subgroup_size: int = DEFAULT_SUBGROUP_SIZE) -> _Runs:
        """Runs a module on each set of inputs, leaving out those on which it reaches a limit.

        An inexact pass can make a loop do that.
        """
        decoded, runs = DecodedModule(module), {}
        is_batched = len(self._input_sets) > 1 and can_batch(decoded)
        if is_batched and (batch := interpret_batch(decoded, self._input_sets, subgroup_size)):
            return {run.inputs: run for run in batch}
        for inputs in self._input_sets:
            try:
                runs[inputs] = reference_run(decoded, inputs, subgroup_size)
            except InconclusiveError:
                continue
        return runs

    def _compare(self, before: _Runs, after: Mapping[SeededInputs, Execution], culprit: str) -> None:
        for inputs, expected in before.items():
            if inputs not in after:
                self._mark_inconclusive(f"it reaches a limit after {culprit}, but did not before (seed {inputs.seed})")
            elif found := difference(expected, after[inputs]):
                raise MiscompileError(f"miscompiled by {culprit}: {found}")
        if not any(map(observations, before.values())):
            self._mark_inconclusive(f"before {culprit}, {NOTHING_OBSERVED if before else 'it reaches a limit'}")

    def _mark_inconclusive(self, reason: str) -> None:
        """Records the first reason why the check is inconclusive.

        Checking goes on, since a later difference is still real.
        """
        if self.verdict.name == "match":
            self.verdict = Verdict("inconclusive", reason)


def _depends_on_subgroup_size(module: Module) -> bool:
    return any(
        instr.op.effect is ops.Effect.SUBGROUP or (instr.op is ops.SYSTEM and instr.attrs["name"] in _SUBGROUP_VALUES)
        for function in module.functions
        for instr in function.body.instrs()
    )
