"""Defines a pass, and the runner that executes passes, validates the IR and records what fired."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from .errors import CompileError, InvalidIRError
from .ir import Function, Module, edit, validate
from .knobs import Knob, Knobs
from .timers import is_timing, timed

STALE_PHI_SOURCES = Knob(
    "faults.stale_phi_sources",
    False,
    "Bring back the bug where a block that gains a jump stays in its old successors' phis, to see a broken commit.",
)
MAX_ROUNDS = Knob("pipeline.max_rounds", 40, "Rounds after which a repeated group of passes is stopped.", minimum=1)


@dataclass
class Context:
    """The module and knobs that a pass works with, and its record of what it did."""

    module: Module
    knobs: Knobs
    changes: int = 0
    refusals: dict[str, int] = field(default_factory=dict)

    def fired(self, times: int = 1) -> None:
        """Records a change. A pass must call this if, and only if, it changes anything."""
        self.changes += times

    def refused(self, reason: str) -> None:
        """Records why a place that matched the pattern was left unchanged."""
        self.refusals[reason] = self.refusals.get(reason, 0) + 1


@dataclass(frozen=True)
class Pass:
    name: str
    help: str
    run: Callable[[Context], None]
    knobs: tuple[Knob[Any], ...] = ()
    inexact: bool = False
    """Whether it may change a float result. Every other pass must keep all results bit for bit."""
    enabled_by_default: bool = True
    required: bool = False
    """Whether it is part of a target's lowering, and so has no `enabled` knob."""

    @cached_property
    def enabled(self) -> Knob[bool]:
        return Knob(f"{self.name}.enabled", self.enabled_by_default, self.help)


Steps = Sequence["Pass | Steps"]
"""A pipeline. A nested sequence repeats until none of its passes changes anything."""


def module_pass(*knobs: Knob[Any], **properties: bool) -> Callable[[Callable[[Context], None]], Pass]:
    """Makes a pass of a function, which gives it its name and, as the docstring, its help."""
    return lambda run: Pass(run.__name__, _summary(run), run, knobs, **properties)


def function_pass(*knobs: Knob[Any], **properties: bool) -> Callable[[Callable[[Function, Context], None]], Pass]:
    """Makes a pass as `module_pass` does, of a function that takes one IR function at a time."""

    def decorate(run: Callable[[Function, Context], None]) -> Pass:
        def run_on_each(context: Context) -> None:
            for function in context.module.functions:
                run(function, context)

        return Pass(run.__name__, _summary(run), run_on_each, knobs, **properties)

    return decorate


def _summary(run: Callable[..., None]) -> str:
    return " ".join((run.__doc__ or "").split("\n\n")[0].split())


class Observer(Protocol):
    def before_pass(self, step: Pass, module: Module) -> None: ...

    def after_change(self, step: Pass, module: Module) -> None: ...


@dataclass
class Record:
    """What the passes did to one program."""

    fired: Counter[str] = field(default_factory=Counter)
    refused: dict[str, dict[str, int]] = field(default_factory=dict)
    """Each pass's reasons for refusing, from the last time that it ran."""
    warnings: list[str] = field(default_factory=list)


class Runner:
    """Runs passes and validates the result. With `validate_each_pass`, an error names the pass at fault."""

    def __init__(
        self, module: Module, knobs: Knobs, observer: Observer | None = None, validate_each_pass: bool = False
    ) -> None:
        self.record = Record(warnings=list(module.warnings))
        self._module = module
        self._knobs = knobs
        self._observer = observer
        self._has_fault = knobs[STALE_PHI_SOURCES]
        self._validate_each_pass = validate_each_pass or self._has_fault
        self._idle: set[str] = set()
        """The passes that have found nothing to do since the last change."""
        self._stopped: list[Steps] = []
        """The groups that have run out of rounds. Whenever one is reached again, it gets a single round."""

    def run(self, steps: Steps) -> None:
        if self._validate_each_pass:
            validate(self._module)  # or else the first pass would take the blame for its input
        with edit.stale_phi_sources(self._has_fault):
            self._run_steps(steps)
        if self.record.fired and not self._validate_each_pass:
            validate(self._module)

    def _run_steps(self, steps: Steps) -> list[str]:
        """Runs steps once, and returns the names of the passes that changed something."""
        changed = []
        for step in steps:
            changed += self._run_pass(step) if isinstance(step, Pass) else self._repeat(step)
        return changed

    def _repeat(self, steps: Steps) -> list[str]:
        """Repeats a group until it changes nothing.

        A group that ran out of rounds reports no change, or each enclosing group would multiply its rounds.
        """
        changed = []
        rounds = 0
        while latest := self._run_steps(steps):
            if steps in self._stopped:
                return []
            changed += latest
            rounds += 1
            if not self._knobs.allows(MAX_ROUNDS, rounds + 1):
                names = ", ".join(dict.fromkeys(latest))
                self.record.warnings.append(
                    f"no fixed point after {rounds} rounds; these may be undoing each other: {names}"
                )
                self._stopped.append(steps)
                return []
        return changed

    def _run_pass(self, step: Pass) -> list[str]:
        if step.name in self._idle or not (step.required or self._knobs[step.enabled]):
            return []
        if self._observer:
            self._observer.before_pass(step, self._module)
        context = Context(self._module, self._knobs)
        try:
            self._execute(step, context)
            if context.changes and self._validate_each_pass:
                validate(self._module)
        except InvalidIRError as error:
            raise InvalidIRError(f"invalid IR after {step.name}: {error}") from error
        except (CompileError, MemoryError, RecursionError):
            raise
        except Exception as error:
            raise InvalidIRError(f"{step.name} crashed: {error!r}") from error
        self.record.refused[step.name] = context.refusals
        if not context.changes:
            self._idle.add(step.name)
            return []
        self._idle.clear()
        self.record.fired[step.name] += context.changes
        if self._observer:
            self._observer.after_change(step, self._module)
        return [step.name]

    def _execute(self, step: Pass, context: Context) -> None:
        if is_timing():
            with timed(step.name):
                step.run(context)
        else:
            step.run(context)
